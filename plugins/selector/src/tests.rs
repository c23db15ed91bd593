use super::*;

/// Builds a tree from words: `name#id` opens an element, `/` closes one, and `'text` is text.
fn dom(words: &str) -> Dom<'_> {
    let mut builder = DomBuilder::default();
    for word in words.split(' ') {
        if let Some((name, id)) = word.split_once('#') {
            builder.open(name.into(), vec![("id".into(), id.into())]);
        } else if let Some(text) = word.strip_prefix('\'') {
            builder.text(text.into());
        } else {
            builder.close();
        }
    }
    builder.finish()
}

#[track_caller]
fn check(scope: &str, selector: &str, expected: &str) {
    let dom = dom("dl#list dt#a 'Size / dd#b b#c '5 / / 'and dt#d 'a:has(b / dd#e / /");
    let scope = Selector::parse(scope).unwrap();
    let scope = scope.select(dom.root().unwrap()).next().unwrap();
    let selector = Selector::parse(selector).unwrap();
    let ids = selector.select(scope).filter_map(|it| it.attribute("id"));
    assert_eq!(ids.collect::<Vec<_>>().join(" "), expected);
}

#[test]
fn selectors_match_in_document_order() {
    check("dl", "DD, dt", "a b d e");
    check("dl", "dl > :nth-child(2n+1)", "a d");
    check("dl", "dd:last-child, dt:first-of-type", "a e");
    check("dl", "dd:not(:empty)", "b");
    check("dl", "[ID^=li]", "list");
    check("dl", "dt:contains(Size) + dd", "b");
    check("dl", "dt:contains('a:has(b')", "d");
    check("dl", "dd:has(b)", "b");
    check("dl", "dd:not(:HAS(> b, i))", "e");
    check("dl", "dt:has(+ dd:has(b))", "a");
    check("dl", "dt:has(~ dt)", "a");
}

#[test]
fn a_selector_stays_in_its_scope_unless_it_starts_from_it() {
    check("#b", "dd, dt, b", "b c");
    check("#b", "dl b", "");
    check("#a", "+ dd b", "c");
    check("#a", ":scope ~ dd, dt", "a b e");
    check("dl", "> b", "");
}

#[test]
fn what_is_wrong_with_a_selector_is_named() {
    for (source, cause) in [
        ("li[tool", "[ is never closed"),
        ("a[href='x]", "' is never closed"),
        ("a)", "closes nothing"),
        ("", "missing"),
        ("a,", "missing"),
        ("a >", "must follow"),
        ("a:hover", "':hover'"),
        (":is(a, :frist)", "':frist'"),
        ("a::text", "'::text'"),
        ("a:not(:nth-child(1 of b))", "not supported"),
        ("td:nth-col(1)", "nth-col"),
        ("[width=5]", "quotes"),
        ("//div", "XPath"),
        ("ul\u{a0}li", "no-break"),
    ] {
        let error = Selector::parse(source).err().expect(source);
        assert!(error.contains(cause), "{source}: {error}");
    }
}
