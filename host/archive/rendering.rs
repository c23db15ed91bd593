//! What a browser made of a page, which is a `conversion` record after the page's response.

use bytes::Bytes;

use super::record::{Record, RecordBuilder, new_id};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rendering {
    /// HTML, in UTF-8.
    pub dom: Bytes,
    /// Where a script tried to take the browser.
    pub moves_to: Option<String>,
    /// URLs that the page asked for in vain, each with the reason.
    pub not_loaded: Vec<String>,
}

impl Rendering {
    /// `source` is the ID of the response's record.
    pub(super) fn record(&self, url: &str, source: &str, date: &str) -> Vec<u8> {
        let mut record = RecordBuilder::new("conversion", &new_id(), date, self.dom.len());
        record.field("WARC-Target-URI", url).field("WARC-Refers-To", source);
        record.optional("Crawlhost-Moves-To", self.moves_to.as_ref());
        self.not_loaded.iter().for_each(|note| _ = record.field("Crawlhost-Not-Loaded", note));
        record.finish("text/html; charset=utf-8", &[&self.dom])
    }

    pub(super) fn parse(record: Record, source: &str) -> Option<Self> {
        let moves_to = record.field("Crawlhost-Moves-To").map(String::from);
        let not_loaded = record.fields("Crawlhost-Not-Loaded").map(String::from).collect();
        (record.field("WARC-Refers-To")? == source).then(|| Self { dom: record.block.into(), moves_to, not_loaded })
    }
}
