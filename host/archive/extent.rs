//! The byte range of a capture in its file.

/// The offsets at which a capture's records start in its file. Unlike the capture's location, they
/// change when the file is pruned.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub request: u64,
    /// The start of the response or revisit record.
    pub response: u64,
    /// The start of the conversion record. Equal to `end` if there is none.
    pub conversion: u64,
    pub end: u64,
}

impl Extent {
    pub fn size(self) -> u64 {
        self.end - self.request
    }
}
