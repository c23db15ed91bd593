use crawlhost_sdk::testing::{FakePage, Found, start};

use super::Extract;
use crate::number::Number;

fn run(rules: &str, html: &str) -> Found {
    let mut plugin = start::<Extract>(&[("rules", rules)]).unwrap();
    let page = FakePage::new("text/html", html).url("https://shop.test/tools/all");
    page.exporting()
        .analyse(&mut plugin, &Found::default())
        .unwrap()
}

#[track_caller]
fn check(field: &str, html: &str, expected: &str) {
    let rules = format!(
        "[[record]]\ntype = 't'\neach = '#it'\n[record.fields]\nx = {field}\nid = '::attr(id)'"
    );
    let found = run(&rules, html);
    assert_eq!(
        found.records("t"),
        [format!(r#"{{"x":{expected},"id":"it"}}"#)]
    );
}

#[test]
fn a_field_reads_text_or_attributes_as_scrapy_does() {
    let html = "<div id=it><p> Awl <b>&amp;</b>\n thread<script>x</script></p><p>Saw<br>blade<img alt=A></div>";
    check("'p'", html, r#""Awl & thread""#);
    check("'div'", html, r#""Awl & thread Saw blade""#);
    check("'p::text'", html, r#""Awl""#);
    check(
        "{css='p::text', all=true}",
        html,
        r#"["Awl","thread","Saw","blade"]"#,
    );
    check(
        "{css='b ::text, img::attr(alt)', all=true}",
        html,
        r#"["&","A"]"#,
    );
    check("'p ::attr(alt)'", html, r#""A""#);
    check("'h1'", html, "null");
    check("{css='h1', all=true}", html, "[]");
    check("'+ dd'", "<dl><dt id=it>Size<dd>5<dt>Weight<dd>6", r#""5""#);
    check("'tbody > tr > td'", "<table id=it><tr><td>1", r#""1""#);
}

#[test]
fn values_get_their_types() {
    let link = "{css='a::attr(href)', as='url'}";
    check(
        link,
        "<a id=it href='../a b'>",
        r#""https://shop.test/a%20b""#,
    );
    check(
        link,
        "<base href=/x/><a id=it href=y>",
        r#""https://shop.test/x/y""#,
    );
    check(link, "<a id=it href='JavaScript:go()'>", "null");
    check("{css='i', as='boolean'}", "<p id=it><i></i>", "true");
    check("{css='b', as='boolean'}", "<p id=it><i></i>", "false");
    check(
        "{css='p', as='number'}",
        "<p id=it>$19<sup>99</sup>",
        "19.99",
    );
    check(
        "{css='p', as='number'}",
        "<p id=it>$19<sup>.99</sup>",
        "19.99",
    );
    check("{css='p', as='number'}", "<p id=it>19<sup>1</sup>", "19");
    check(
        "{css='i', as='integer', all=true}",
        "<p id=it><i>1.5</i><i>2.000</i>",
        "[null,2000]",
    );
    check(
        r"{css='p', regex='of (\d+)', as='integer'}",
        "<p id=it>1 of 12",
        "12",
    );
    check(
        r"{css='p', regex='\d+', all=true}",
        "<p id=it>1 of 12",
        r#"["1","12"]"#,
    );
    check(
        "{css='script', as='json'}",
        r#"<p id=it><script>{"a": "b  c"}</script>"#,
        r#"{"a":"b  c"}"#,
    );
}

#[test]
fn numbers_are_read_in_any_locale() {
    let read =
        |text, decimal| Number::find(text, decimal).map_or("null".into(), |it| it.to_string());
    for (text, expected) in [
        ("$1,299.50", "1299.5"),
        ("1.299,50 €", "1299.5"),
        ("1\u{202f}299,50\u{a0}€", "1299.5"),
        ("CHF 1’299.50", "1299.5"),
        ("Rs.12,34,567.5", "1234567.5"),
        ("1.234.567", "1234567"),
        ("١٬٢٩٩٫٥", "1299.5"),
        ("１，２９９円", "1299"),
        ("१२.५", "12.5"),
        ("19€99", "19.99"),
        ("12,- Kč", "12"),
        ("0,125", "0.125"),
        ("1234.567", "1234.567"),
        ("$.50", "0.5"),
        ("−3,5 °C", "-3.5"),
        ("-$5", "-5"),
        ("Model A-5", "5"),
        ("10-20", "10"),
        ("4.5 out of 5", "4.5"),
        ("007", "7"),
        ("5k stars", "5000"),
        ("1.2345K", "1234.5"),
        ("$0.5M", "500000"),
        ("1,5 Millionen", "1500000"),
        ("5kg", "5"),
        ("5m", "5"),
        ("300 K", "300"),
        ("-0.00", "0"),
        ("1.5e-3", "1.5e-3"),
        ("31.12.2030", "null"),
        ("123456789012345678901", "null"),
        ("sold out", "null"),
    ] {
        assert_eq!(read(text, None), expected, "{text}");
    }
    assert_eq!(read("1.250", Some('.')), "1.25");
    assert_eq!(read("1.250", Some(',')), "1250");
    assert_eq!(read("1.25", Some(',')), "null");
}

#[test]
fn what_matched_nothing_or_was_guessed_is_reported() {
    let rules = "[[record]]\ntype='a'\nurl='/shop/'\nfields.x='p'\n\
        [[record]]\ntype='b'\neach='li'\nfields.x='p'\n\
        [[record]]\ntype='c'\nfields.x='h1'\nfields.y={css='i',as='number'}\nfields.z={css='b',as='number'}";
    let warnings = run(rules, "<i>none</i><b>1.250</b>").warnings;
    let expected = [
        "rule 'a' at line 1: url '/shop/' matched nothing",
        "rule 'b' at line 5: each 'li' matched nothing",
        "rule 'c' at line 9: field x = 'h1' matched nothing",
        "rule 'c' at line 9: field y = 'i' matched, but not what its 'as' asks for",
    ];
    assert_eq!(warnings[..4], expected);
    assert!(warnings[4].contains("read as 1250"));
    assert_eq!(
        run(rules, "<html lang=de><i>none</i><b>1.250</b>").warnings,
        expected
    );
}

#[test]
fn an_element_with_none_of_the_fields_gives_no_record() {
    let found = run(
        "[record]\ntype='t'\neach='tr'\nfields.x='td'",
        "<table><tr><th>H<tr><td>1",
    );
    assert_eq!(found.records("t"), [r#"{"x":"1"}"#]);
}

#[test]
fn a_slip_in_the_rules_is_named_with_its_line() {
    for (line, expected) in [
        ("eech = 'li'", "a rule has no key 'eech'"),
        (
            "each = 'li[tool'",
            "each: cannot use the selector 'li[tool'",
        ),
        ("each = “li”", "curly"),
        ("url = '('", "regular expression '('"),
        (r#"url = "\d""#, "single quotes"),
        ("fields.y = 5", "y must be text"),
        ("fields.y = 'a::href'", "'::href' is neither"),
        ("fields.y = {as = 'url'}", "y needs a selector"),
        ("fields.y = {css = 'a', as = 'float'}", "\"number\""),
        ("fields.y = {css = 'a', all = 'yes'}", "true or false"),
        ("fields._url = 'a'", "another name"),
    ] {
        let rules = format!("[[record]]\ntype = 't'\n{line}\nfields.x = 'p'");
        let error = start::<Extract>(&[("rules", &rules)]).err().expect(line);
        let message = error.message();
        assert!(
            message.starts_with("rules:3: ") && message.contains(expected),
            "{message}"
        );
    }
}

#[test]
fn the_numbers_of_two_elements_are_not_joined() {
    let field = "{css='.n', as='number'}";
    check(
        field,
        "<div id=it><div class=n><div>12</div> <div>345 reviews</div></div></div>",
        "12",
    );
    check(
        field,
        "<div id=it><p class=n><span>$12</span><span>99</span></div>",
        "12.99",
    );
    check(
        field,
        "<div id=it><p class=n><span>1</span> <span>299</span> kr</div>",
        "1299",
    );
}
