//! The crawl's source of truth: WARC files with what was fetched, and a journal with what they
//! cannot hold.
//!
//! A capture is two records in a row: the request, which also carries our own fields, and then the
//! response or a revisit. A rendered page has a conversion record as its third, and then a
//! resource record for each picture of it. Each record is
//! compressed by itself, as one *member* of its file: a gzip member or a zstd frame.

mod appender;
mod capture;
mod codec;
mod digest;
mod encode;
mod error;
mod extent;
mod extract;
mod files;
mod gzip;
pub mod journal;
mod members;
mod offset_map;
mod reader;
mod record;
mod rendering;
mod scan;
pub mod secrets;
#[cfg(test)]
mod tests;
mod writer;

pub use capture::Capture;
pub use codec::{Codec, Compressor};
pub use digest::{Digest, DigestQueue, PendingDigest};
pub use encode::EncodedCapture;
pub use error::{ArchiveTooShort, StoreUnavailable};
pub use extent::Extent;
pub use extract::Source;
pub use files::{Archive, ArchiveFile, RemoteFiles, file_number};
pub use gzip::GzipEncoder;
pub use reader::{
    is_pruned, read_as_stored, read_capture, read_unless_lost, referrer_at, request_header,
    revisit_link, versions,
};
pub use record::sha1_label;
pub use rendering::Picture;
pub use scan::{Scan, Scanned};
pub use writer::{StoredRequest, WarcWriter, read_request_at, sync};
