//! Summaries of a page's text, for finding duplicates and traps.

use xxhash_rust::xxh3::xxh3_64_with_seed;

const BINS: usize = 64;
pub const BANDS: usize = 6;
const BINS_PER_BAND: usize = 4;
/// Two signatures that differ in no more bins than this are similar.
const MAX_DIFFERING_BINS: u32 = 12;

/// Hashes of a page's text, and how the text compares with earlier pages of its domain.
pub struct Fingerprint {
    /// True if the page has nothing new.
    pub stale: bool,
    /// True if the page is stale, was served before under another path, and has relative links that
    /// lead to yet more such paths.
    pub is_echo: bool,
    /// True if the page has a sentence of an earlier page with other numbers, and so is no copy of
    /// that page.
    pub has_own_numbers: bool,
    /// A hash of the text with its numbers, if it has some and has no new words. Such pages share
    /// their `outline`.
    pub exact: Option<u64>,
    /// A hash of the title as it is, and of the text without its digits. `None` if there is no
    /// text.
    pub outline: Option<u64>,
    /// The MinHash of the text that is not boilerplate.
    pub min_hash: Option<MinHash>,
    /// True if the page shares much with earlier pages of its domain, but has a passage of its own.
    pub has_own_passage: bool,
    /// True if nothing is known of the page's template, so that a similarity to another page of its
    /// domain may be only the template.
    pub template_unknown: bool,
}

/// A one-permutation MinHash of a set of text chunks.
pub struct MinHash {
    /// Keys for locality-sensitive hashing: similar pages probably share one of them.
    pub bands: [u64; BANDS],
    /// Two bits of each bin.
    pub signature: u128,
}

impl MinHash {
    /// Computes the MinHash of the chunks that have these hashes. Returns `None` if there are none.
    pub fn of(hashes: impl Iterator<Item = u64>) -> Option<Self> {
        const EMPTY: u64 = u64::MAX;
        let mut minima = [EMPTY; BINS];
        for hash in hashes {
            let minimum = &mut minima[hash as usize % BINS];
            *minimum = hash.min(*minimum);
        }
        let mut bins = [0; BINS];
        for (index, bin) in bins.iter_mut().enumerate() {
            // An empty bin borrows from the next, or all short texts would look alike.
            let minimum = (index..index + BINS)
                .map(|index| minima[index % BINS])
                .find(|minimum| *minimum != EMPTY)?;
            *bin = xxh3_64_with_seed(&minimum.to_le_bytes(), index as u64);
        }
        let mut bands = [0; BANDS];
        for (index, band) in bands.iter_mut().enumerate() {
            for row in 0..BINS_PER_BAND {
                *band ^= bins[index + row * BINS / BINS_PER_BAND];
            }
        }
        let mut signature = 0;
        for bin in bins {
            signature = (signature << 2) | u128::from(bin & 3);
        }
        Some(Self { bands, signature })
    }

    /// Whether the page with this signature shares about three quarters of the chunks, or more.
    pub fn resembles(&self, signature: u128) -> bool {
        const LOW_BIT_OF_EACH_BIN: u128 = u128::MAX / 3;
        let differing_bits = self.signature ^ signature;
        let differing_bins = (differing_bits | (differing_bits >> 1)) & LOW_BIT_OF_EACH_BIN;
        differing_bins.count_ones() <= MAX_DIFFERING_BINS
    }
}
