//! Tests the style sheet handler.

use crawlhost_sdk::testing::FakePage;

use super::*;

#[test]
fn urls_become_assets() {
    let page = FakePage::new(
        "text/css",
        r#"@import "more.css"; p { background: url( "../c.png" ) }"#,
    );
    let found = page.handle(&mut Css).unwrap();
    let assets: Vec<_> = found
        .links(Kind::Asset)
        .iter()
        .map(|link| (link.href.as_str(), link.attribute("as")))
        .collect();
    assert_eq!(
        assets,
        [("more.css", Some("style")), ("../c.png", Some("image"))]
    );

    let found = page.without_links(Kind::Asset).handle(&mut Css).unwrap();
    assert!(found.links.is_empty());
}

#[test]
fn only_an_exact_charset_rule_counts() {
    let declared = |css| {
        FakePage::new("text/css", css)
            .handle(&mut Css)
            .unwrap()
            .declared_encoding
    };
    assert_eq!(declared("@charset \"koi8-r\";").as_deref(), Some("koi8-r"));
    for css in [
        " @charset \"koi8-r\";",
        "@charset 'koi8-r';",
        "@charset \"koi8-r\" ;",
        "@charset \"koi",
    ] {
        assert_eq!(declared(css), None, "{css}");
    }
}
