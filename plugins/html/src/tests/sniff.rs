//! Tests of which bodies are recognised as HTML.

use crawlhost_sdk::{Handler, Kind};

use crate::Html;
use crate::mime::{HTML, XHTML};

#[test]
fn sniffing_claims_only_html() {
    let html = Html::default();
    let sniff = |head: &str, found_as| html.sniff(head.as_bytes(), found_as);
    for head in [
        "\u{feff} <!DOCTYPE html>",
        "<HTML\nlang=en>",
        "<p>",
        "<!-- a --><meta charset=utf-8>",
        "<!-- cut",
    ] {
        assert_eq!(sniff(head, Kind::Page), Some(HTML), "{head}");
    }
    for head in [
        "",
        "text <p>",
        "<pre>",
        "<!-- a --><rss>",
        "<!-- a --><?xml ?><urlset>",
        "<!-- a --><svg>",
        "<?xml ?><a>",
    ] {
        assert_eq!(sniff(head, Kind::Page), None, "{head}");
    }
    assert_eq!(sniff("<!-- cut", Kind::Sitemap), None);
    assert_eq!(
        sniff("<?xml version='1.0'?>\n<html xmlns='x'>", Kind::Feed),
        Some(XHTML)
    );
    assert_eq!(html.sniff(b"\xfe\xff\0<\0p\0>", Kind::Page), Some(HTML));
}
