//! Where a URL's capture is in the archive.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::id::Key;

/// The file number and offset at which a capture was written. Every run starts a new file, so no
/// location is ever used twice.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct CaptureLocation {
    pub file: u32,
    /// The offset in bytes. Files are closed long before this could overflow.
    pub offset: u32,
}

impl fmt::Display for CaptureLocation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.offset)
    }
}

impl CaptureLocation {
    /// Returns a map key for the location. The bits are mixed, as a map needs, in reversible steps,
    /// so no two locations share a key.
    pub fn key(self) -> Key {
        let packed = (u64::from(self.file) << 32) | u64::from(self.offset);
        let spread = packed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Key::new(self.file, spread ^ (spread >> 32))
    }

    /// Parses `FILE:OFFSET`, which is how a location is displayed.
    pub fn parse(text: &str) -> Option<Self> {
        let (file, offset) = text.split_once(':')?;
        Some(Self {
            file: file.parse().ok()?,
            offset: offset.parse().ok()?,
        })
    }
}
