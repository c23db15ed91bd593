//! The byte range of a capture in its file.

use std::ops::Range;

/// A page may have a screenshot and a thumbnail.
pub const MAX_PICTURES: usize = 2;

/// The offsets at which a capture's records start in its file. Unlike the capture's location, they
/// change when the file is pruned.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub request: u64,
    /// The start of the response or revisit record.
    pub response: u64,
    /// The start of the conversion record. Equal to `end` if there is none.
    pub conversion: u64,
    /// The starts of the records of the pictures. Equal to `end` for each that there is not.
    pub pictures: [u64; MAX_PICTURES],
    pub end: u64,
}

impl Extent {
    pub fn size(self) -> u64 {
        self.end - self.request
    }

    /// Returns the byte range of each picture's record.
    pub fn picture_ranges(self) -> impl Iterator<Item = Range<u64>> {
        let [first, second] = self.pictures;
        [first..second, second..self.end]
            .into_iter()
            .filter(|range| !range.is_empty())
    }
}
