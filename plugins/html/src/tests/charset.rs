//! Tests of which encoding a page is taken to declare.

use super::support::handle;

#[test]
fn the_declared_encoding_goes_to_the_host() {
    let after_prescan = format!("<!--{}--><meta charset=koi8-r>", " ".repeat(2_000));
    for (html, expected) in [
        ("<META Charset=' KOI8-R '>", Some("KOI8-R")),
        (
            "<meta content='text/html; charset x charset = \"cp1251\"' http-equiv=Content-Type>",
            Some("windows-1251"),
        ),
        (
            "<!-- <meta charset=gbk> --><p title='<meta charset=gbk>'><meta charset=bogus><meta/charset=sjis>",
            Some("Shift_JIS"),
        ),
        (
            "<?xml version='1.0' encoding='euc-jp'?><html>",
            Some("EUC-JP"),
        ),
        ("<meta charset=x-user-defined>", Some("windows-1252")),
        ("<meta content='charset=gbk'>", None),
        (&after_prescan, Some("KOI8-R")),
    ] {
        assert_eq!(
            handle(html).declared_encoding.as_deref(),
            expected,
            "{html}"
        );
    }
}
