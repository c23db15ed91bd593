//! The settings `markup`, `whole`, `meta` and `images`.

use crawlhost_sdk::testing::{FakePage, Found, start};
use serde_json::{Value, json};

use super::support::{paragraphs, prose};
use crate::Html;
use crate::mime::HTML;

const MARKUP: (&str, &str) = ("markup", "true");
const WHOLE: (&str, &str) = ("whole", "true");
const FRAMED: &str = "<title>T</title><nav><a href=/>Home</a><svg></svg></nav>\
    <main id=m><h2>Tides</h2><p>High water.<p class=ad>Buy.<p hidden>Secret.</main>\
    <div hidden>Later.</div><noscript>Enable.</noscript><footer>Imprint</footer>";

fn page(html: &str) -> FakePage {
    FakePage::new(HTML, html)
        .url("https://example.test/guide/page")
        .exporting()
}

fn export(html: &str, settings: &[(&str, &str)]) -> Found {
    let mut plugin = start::<Html>(settings).unwrap();
    page(html).handle(&mut plugin).unwrap()
}

fn field(found: &Found, name: &str) -> Value {
    serde_json::from_str(&found.fields[name]).unwrap()
}

/// Returns what the field `html` has in its `<body>`.
fn body(found: &Found) -> String {
    let html = field(found, "html");
    let rest = html.as_str().unwrap().split_once("<body>").unwrap().1;
    rest.strip_suffix("</body></html>").unwrap().into()
}

#[track_caller]
fn check_cleaning(html: &str, expected: &str) {
    assert_eq!(body(&export(html, &[MARKUP, WHOLE])), expected);
}

#[test]
fn nothing_is_added_by_default() {
    let found = export(
        "<meta name=a content=b><link rel=icon href=i><img src=a>",
        &[],
    );
    assert!(found.fields.is_empty());
    assert!(start::<Html>(&[("markup", "yes")]).is_err());
}

#[test]
fn the_html_has_the_main_content_and_its_ancestors() {
    assert_eq!(
        body(&export(FRAMED, &[MARKUP, ("drop", ".ad")])),
        r#"<main id="m"><h2>Tides</h2><p>High water.</p></main>"#
    );
    let found = export(
        "<HTML lang=en><body class=a onload=x()><P data-N=1>A",
        &[MARKUP],
    );
    assert_eq!(
        field(&found, "html"),
        r#"<!DOCTYPE html><html lang="en"><body class="a"><p data-n="1">A</p></body></html>"#
    );
}

#[test]
fn the_html_lacks_the_template() {
    let html = |topic| {
        format!(
            "<div>Harbour Trust</div><div>{}</div>",
            paragraphs(topic, 2)
        )
    };
    let site = ["Tides", "Dues", "Buoys", "Locks"].map(|topic| export(&html(topic), &[]));
    let mut plugin = start::<Html>(&[MARKUP]).unwrap();
    let found = page(&html("Tides")).among(&site).handle(&mut plugin);
    let expected = format!("<div>{}</div>", paragraphs("Tides", 2));
    assert_eq!(body(&found.unwrap()), expected);
}

#[test]
fn nothing_in_the_html_runs() {
    check_cleaning(
        "<base href=/><style>a{}</style><p ONCLICK=x() id=a id=b>A<!-- c --><script>x()</script>",
        r#"<p id="a">A</p>"#,
    );
    check_cleaning(
        "<a href=' Java&#9;Script:x()' data-href=javascript:x() title='JavaScript: a book'>A</a>",
        r#"<a title="JavaScript: a book">A</a>"#,
    );
    check_cleaning(
        "<iframe srcdoc='<b>' src='data:text/html,x'><b></iframe><form action=javascript:x()></form>",
        "<iframe></iframe><form></form>",
    );
    check_cleaning(
        "<svg><script>x()</script><a xlink:href=javascript:x()><set to=x /></a></svg>",
        "<svg><a></a></svg>",
    );
    check_cleaning(
        "<a\"b>&lt;i&gt;\x01</a\"b><p title='\"><&' x\"y=1>\"</p><xmp><b></xmp>",
        r#"&lt;i&gt; <p title="&quot;&gt;&lt;&amp;">"</p><pre>&lt;b&gt;</pre>"#,
    );
}

#[test]
fn urls_in_the_html_are_absolute() {
    check_cleaning(
        "<base href=/x/><a href=../a?b&c>A</a><img src='data:image/gif,0' data-src=b srcset='c,d 1x,/e 2x, f'>",
        "<a href=\"https://example.test/a?b&amp;c\">A</a><img src=\"data:image/gif,0\" \
         data-src=\"https://example.test/x/b\" \
         srcset=\"https://example.test/x/c,d 1x, https://example.test/e 2x, https://example.test/x/f\">",
    );
    check_cleaning(
        "<a href=#t><svg><use href=#i /></svg></a>",
        r##"<a href="https://example.test/guide/page#t"><svg><use href="#i"></use></svg></a>"##,
    );
}

#[test]
fn the_html_keeps_words_apart_and_formulas() {
    let found = export(
        "<b>High</b> tide at <b>noon</b>",
        &[MARKUP, ("select", "b")],
    );
    assert_eq!(body(&found), "<b>High</b> <b>noon</b>");
    check_cleaning("<script type=math/tex>a<b</script>", r"\(a&lt;b\)");
    check_cleaning("<pre>a<i hidden></i>\n\n</pre>", "<pre>a\n\n</pre>");
}

#[test]
fn embeds_follow_the_selection() {
    let html = "<nav>Home<iframe src=/n></iframe>Up</nav>\
        <main><p>A</p><video src=/v></video><iframe hidden></iframe></main>";
    let video = r#"<video src="https://example.test/v"></video>"#;
    let with = |setting| body(&export(html, &[MARKUP, setting]));
    assert_eq!(with(MARKUP), format!("<main><p>A</p>{video}</main>"));
    assert_eq!(with(("select", "video")), format!("<main>{video}</main>"));
    assert_eq!(with(("select", "p")), "<main><p>A</p></main>");
    assert_eq!(with(("drop", "video")), "<main><p>A</p></main>");
}

#[test]
fn whole_is_all_that_is_visible() {
    let text = |settings: &[_]| export(FRAMED, settings).content.unwrap();
    assert_eq!(text(&[WHOLE]), "Home\nTides\nHigh water.\nBuy.\nImprint");
    assert_eq!(text(&[WHOLE, ("drop", "main")]), "Home\nImprint");
    assert!(!text(&[("select", "body")]).contains("Later."));

    let found = export(
        FRAMED,
        &[
            WHOLE,
            MARKUP,
            ("select", "footer"),
            ("select", "main, h2"),
            ("drop", "p"),
        ],
    );
    assert_eq!(found.markdown.as_deref(), Some("## Tides\n\nImprint\n"));
    assert_eq!(
        body(&found),
        r#"<main id="m"><h2>Tides</h2></main><footer>Imprint</footer>"#
    );
}

#[test]
fn whole_keeps_a_noscript_that_is_the_page() {
    let html = format!("<p>Forum</p><noscript>{}</noscript>", prose("Tides"));
    check_cleaning(&html, &format!("<p>Forum</p>{}", prose("Tides")));
}

#[test]
fn meta_has_every_name() {
    let html = "<meta charset=utf-8><meta name=OG:Title property=og:title content='A &amp; B'>\
        <meta property=tag content=1><meta name=tag content=2><meta name=tag itemprop=N content=3>\
        <link rel=icon href=data:,><link rel='Shortcut Icon' href=i.png>";
    let found = export(html, &[("meta", "true")]);
    assert_eq!(
        field(&found, "meta"),
        json!({"og:title": "A & B", "tag": ["1", "2", "3"], "n": "3"})
    );
    assert_eq!(field(&found, "favicon"), "https://example.test/guide/i.png");
    let bare = export("<link rel=icon>", &[("meta", "true")]);
    assert_eq!(field(&bare, "meta"), json!({}));
    assert!(!bare.fields.contains_key("favicon"));
}

#[test]
fn images_are_distinct_and_in_order() {
    let html = "<nav><img src=/b></nav><img src=blank.gif data-src=/a><img src=../b><img src=''>\
        <img src='data:image/gif,0' srcset='//cdn.test/c 2x'><img src=ftp://x.test/d>\
        <template><img src=/e></template>";
    assert_eq!(
        field(&export(html, &[("images", "true")]), "images"),
        json!([
            "https://example.test/b",
            "https://example.test/a",
            "https://cdn.test/c"
        ])
    );
}

#[test]
fn each_field_is_bounded_and_says_so() {
    let tags = |n| format!("<meta name=name{n} content=x><a href=a><img src={n}></a>");
    let html = format!("<base href=/{}/>", "x".repeat(2000));
    let html = html + &(0..9000).map(tags).collect::<String>();
    for (setting, name, most) in [
        ("meta", "meta", 128),
        ("images", "images", 257),
        ("markup", "html", 0),
    ] {
        let found = export(&html, &[(setting, "true"), WHOLE]);
        assert!(found.fields.contains_key("incomplete"), "{name}");
        assert!(found.fields.get(name).map_or(0, String::len) <= most << 10);
    }
}
