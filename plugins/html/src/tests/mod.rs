mod cases;
mod generated;
mod oracle;

use crawlhost_sdk::testing::{FakePage, Found};

use crate::{HTML, Html};

fn handle(html: impl AsRef<[u8]>) -> Found {
    FakePage::new(HTML, html).handle(&mut Html).unwrap()
}
