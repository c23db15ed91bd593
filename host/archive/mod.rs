//! The crawl's truth: WARC files with what was fetched, and a journal with what they cannot hold.
//!
//! A capture is two records in a row: the request, which also carries our own fields, then the
//! response or a revisit. A rendered page has a conversion as its third. Each record is compressed by itself.

mod capture;
mod codec;
mod excerpt;
mod files;
mod gzip;
pub mod journal;
mod layout;
mod members;
mod reader;
mod record;
mod rendering;
mod writer;

use std::fmt;

pub use capture::{Annotations, Capture, Cut, Exchange, Packed, Response};
pub use codec::{Codec, Packer};
pub use excerpt::Source;
use files::file_name;
pub use files::{Archive, Opened, Shelf, Unreachable, file_number};
pub use reader::{Scan, Scanned, read_as_stored, read_capture, recall, referrer_at, versions};
pub use rendering::Rendering;
use serde::{Deserialize, Serialize};
pub use writer::Writer;

use crate::link::Key;

/// Where a capture started when it was written. Every run starts a new file, so no place is ever used twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place {
    pub file: u32,
    /// Files are closed long before this could overflow.
    pub offset: u32,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.offset)
    }
}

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

impl Place {
    /// Mixed as a table needs its keys to be, in steps that each have an inverse.
    pub fn key(self) -> Key {
        let spread = (u64::from(self.file) << 32 | u64::from(self.offset)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Key::new(self.file, spread ^ spread >> 32)
    }

    fn parse(text: &str) -> Option<Self> {
        let (file, offset) = text.split_once(':')?;
        Some(Self { file: file.parse().ok()?, offset: offset.parse().ok()? })
    }
}

#[cfg(test)]
mod tests;
