//! The crawl's truth: WARC files with what was fetched, and a journal with what they cannot hold.
//!
//! A capture is two records in a row: the request, which also carries our own fields, then the
//! response or a revisit. Each record is compressed by itself.

mod capture;
mod codec;
mod excerpt;
mod gzip;
pub mod journal;
mod layout;
mod members;
mod reader;
mod record;
mod writer;

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
pub use capture::{Annotations, Capture, Cut, Exchange, Packed, Response};
pub use codec::{Codec, Packer};
pub use excerpt::Source;
pub use reader::{Scan, Scanned, read_as_stored, read_capture, recall, referrer_at, versions};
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

/// Where a capture's two records lie in its file now.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub request: u64,
    pub answer: u64,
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

fn file_name(number: u32, codec: Codec) -> String {
    format!("crawl-{number:05}.{}", codec.extension())
}

fn locate(folder: &Path, number: u32) -> Result<(PathBuf, Codec)> {
    let mut candidates = Codec::ALL.into_iter().map(|codec| (folder.join(file_name(number, codec)), codec));
    let missing = || format!("{} is missing", folder.join(file_name(number, Codec::Gzip)).display());
    candidates.find(|(path, _)| path.exists()).with_context(missing)
}

/// The numbers of the archive's files, in order.
fn list(folder: &Path) -> Result<Vec<u32>> {
    let mut numbers = Vec::new();
    for entry in folder.read_dir().with_context(|| format!("cannot read {}", folder.display()))? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let number = name.strip_prefix("crawl-").and_then(|rest| rest.split('.').next()?.parse().ok());
        numbers.extend(number.filter(|number| Codec::ALL.iter().any(|codec| file_name(*number, *codec) == name)));
    }
    numbers.sort_unstable();
    Ok(numbers)
}

pub fn size(folder: &Path) -> Result<u64> {
    list(folder)?.into_iter().map(|number| Ok(locate(folder, number)?.0.metadata()?.len())).sum()
}

/// Whether the archive is at least as long as the state believes.
pub fn reaches(folder: &Path, end: Place) -> bool {
    let length = || Some(locate(folder, end.file).ok()?.0.metadata().ok()?.len());
    end.offset == 0 || length().is_some_and(|length| length >= end.offset.into())
}

#[cfg(test)]
mod tests;
