//! Runs the handler on a page, in each of the ways that the host may.

use crawlhost_sdk::Kind;
use crawlhost_sdk::testing::{FakePage, Found};

use crate::Html;
use crate::mime::HTML;

/// Handles a page in a crawl that wants assets too. The scan then never takes its fast path.
pub fn handle(html: impl AsRef<[u8]>) -> Found {
    FakePage::new(HTML, html)
        .handle(&mut Html::default())
        .unwrap()
}

/// Handles a page as most crawls do, so that the scan takes its fast path.
pub fn handle_without_assets(html: &str) -> Found {
    FakePage::new(HTML, html)
        .without_links(Kind::Asset)
        .handle(&mut Html::default())
        .unwrap()
}

/// Handles a page as an export does, for its content and fields.
pub fn export(html: &str) -> Found {
    FakePage::new(HTML, html)
        .url("https://example.test/guide/page")
        .exporting()
        .handle(&mut Html::default())
        .unwrap()
}

/// Returns each asset of a page as its href, a space and its `as`.
pub fn assets(html: &str) -> Vec<String> {
    handle(html)
        .links(Kind::Asset)
        .iter()
        .map(|link| format!("{} {}", link.href, link.attribute("as").unwrap()))
        .collect()
}

/// Returns a sentence about `topic` that is long enough to count as prose.
pub fn prose(topic: &str) -> String {
    format!(
        "{topic} came up at the meeting of the harbour trust on Monday, where it was discussed until the tide had turned."
    )
}

pub fn paragraphs(topic: &str, count: usize) -> String {
    format!("<p>{}</p>", prose(topic)).repeat(count)
}

pub fn text(html: &str) -> String {
    export(html).content.unwrap()
}

/// Asserts that the content has all of `kept` and none of `dropped`.
#[track_caller]
pub fn check(html: &str, kept: &[&str], dropped: &[&str]) {
    let text = text(html);
    for part in kept {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
    for part in dropped {
        assert!(!text.contains(part), "{part:?} is in:\n{text}");
    }
}
