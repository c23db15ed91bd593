//! Tests the handler for plain text and Markdown.

mod hostile;
mod markdown;
mod plain;

use crawlhost_sdk::testing::{FakePage, Found};

use crate::Text;

fn export(mime: &str, body: &str) -> Found {
    let page = FakePage::new(mime, body).url("https://example.test/docs/page");
    page.exporting().handle(&mut Text).unwrap()
}
