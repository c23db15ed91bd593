//! The crawl's truth: WARC files with what was fetched, and a journal with what they cannot hold.
//!
//! A capture is two records in a row: the request, which also carries our own fields, then the
//! response or a revisit. A rendered page has a conversion as its third. Each record is compressed by itself.

mod capture;
mod codec;
mod encode;
mod error;
mod extract;
mod files;
mod gzip;
pub mod journal;
mod layout;
mod members;
mod reader;
mod record;
mod rendering;
pub mod secrets;
mod writer;

pub use capture::Capture;
pub use codec::{Codec, Compressor};
pub use encode::EncodedCapture;
pub use error::ArchiveTooShort;
pub use extract::Source;
use files::file_name;
pub use files::{Archive, ArchiveFile, RemoteFiles, StoreUnavailable, file_number};
pub use reader::{
    Scan, Scanned, read_as_stored, read_capture, recall, referrer_at, request_header, versions,
};
pub use writer::{StoredRequest, WarcWriter, read_request_at, sync};

/// Where a capture's records lie in its file now.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub request: u64,
    pub answer: u64,
    /// The same as the end if it has none.
    pub conversion: u64,
    pub end: u64,
}

impl Extent {
    pub fn size(self) -> u64 {
        self.end - self.request
    }
}

#[cfg(test)]
mod tests;
