//! Where a URL's capture is in the archive.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Key;

/// Where a capture started when it was written. Every run starts a new file, so no place is ever used twice.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct CaptureLocation {
    pub file: u32,
    /// Files are closed long before this could overflow.
    pub offset: u32,
}

impl fmt::Display for CaptureLocation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.offset)
    }
}

impl CaptureLocation {
    /// Mixed as a table needs its keys to be, in steps that each have an inverse.
    pub fn key(self) -> Key {
        let spread = (u64::from(self.file) << 32 | u64::from(self.offset))
            .wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Key::new(self.file, spread ^ spread >> 32)
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (file, offset) = text.split_once(':')?;
        Some(Self {
            file: file.parse().ok()?,
            offset: offset.parse().ok()?,
        })
    }
}
