//! Other tools' WARC files, plain or in gzip.

use std::io::Write;

use crate::private::records::{Item, Records};
use crate::private::section::Section;

const WHOLE_RECORD: &[u8] =
    b"WARC/1.1\r\nWARC-Type: resource\r\nWARC-Target-URI: http://last.test/\r\n\
    Content-Length: 4\r\n\r\nlast\r\n\r\n";

/// Returns the URL of each record that can be read.
fn urls_in(content: &[u8]) -> Vec<String> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(content).unwrap();
    let mut records = Records::new(Section::whole(file).unwrap(), 1 << 16).unwrap();
    let mut urls = Vec::new();
    while let Some(item) = records.next().unwrap() {
        if let Item::Record(record) = item {
            record.time("warc-date");
            record.digest("warc-payload-digest");
            urls.extend(record.url("warc-target-uri"));
            record.into_visit();
        }
    }
    urls
}

pub fn import(data: &[u8]) {
    urls_in(data);
    let members = [super::gzip(data), super::gzip(WHOLE_RECORD)].concat();
    let urls = urls_in(&members);
    // A record's block may go on in the next member, so one that claims a length can swallow it.
    let claims_a_length = String::from_utf8_lossy(data)
        .to_lowercase()
        .contains("content-length");
    assert!(
        claims_a_length || urls.last().is_some_and(|url| url == "http://last.test/"),
        "{urls:?}"
    );
}
