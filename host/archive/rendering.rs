//! The `conversion` record that follows a rendered page's response.

use crawlhost_model::response::Rendering;

use crate::record::{RecordBuilder, WarcRecord, new_id};

/// Builds the record. `response_id` is the ID of the response's record.
pub(super) fn to_record(
    rendering: &Rendering,
    url: &str,
    response_id: &str,
    date: &str,
) -> Vec<u8> {
    let mut record = RecordBuilder::new("conversion", &new_id(), date, rendering.dom.len());
    record
        .field("WARC-Target-URI", url)
        .field("WARC-Refers-To", response_id);
    record.optional("Crawlhost-Moves-To", rendering.moves_to.as_ref());
    for note in &rendering.not_loaded {
        record.field("Crawlhost-Not-Loaded", note);
    }
    record.finish("text/html; charset=utf-8", &[&rendering.dom])
}

/// Reads the record back. Returns `None` if it belongs to another response than `response_id`.
pub(super) fn from_record(record: WarcRecord, response_id: &str) -> Option<Rendering> {
    if record.field("WARC-Refers-To")? != response_id {
        return None;
    }
    let moves_to = record.field("Crawlhost-Moves-To").map(String::from);
    let not_loaded = record
        .fields("Crawlhost-Not-Loaded")
        .map(String::from)
        .collect();
    Some(Rendering {
        dom: record.block.into(),
        moves_to,
        not_loaded,
    })
}
