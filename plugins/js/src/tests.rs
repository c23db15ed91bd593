//! Tests the script handler.

use crawlhost_sdk::testing::FakePage;

use super::*;

#[test]
fn each_import_becomes_one_asset() {
    let page = FakePage::new(
        "text/javascript",
        r#"import{a}from"./a.js";import("../b.mjs");export*from"./a.js""#,
    );
    let found = page.handle(&mut Js).unwrap();
    let assets: Vec<_> = found
        .links(Kind::Asset)
        .iter()
        .map(|link| (link.href.as_str(), link.attribute("as")))
        .collect();
    assert_eq!(
        assets,
        [("./a.js", Some("script")), ("../b.mjs", Some("script"))]
    );
    assert_eq!(found.words, "");

    let found = page.without_links(Kind::Asset).handle(&mut Js).unwrap();
    assert!(found.links.is_empty());
}
