mod cases;
mod content;
mod generated;
mod markdown;
mod metadata;
mod oracle;
mod scripted;

use crawlhost_sdk::testing::{FakePage, Found};

use crate::{HTML, Html};

fn handle(html: impl AsRef<[u8]>) -> Found {
    FakePage::new(HTML, html).handle(&mut Html).unwrap()
}

fn export(html: &str) -> Found {
    FakePage::new(HTML, html)
        .url("https://example.test/guide/page")
        .exporting()
        .handle(&mut Html)
        .unwrap()
}
