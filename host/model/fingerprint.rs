//! A page's text in brief, for finding duplicates and traps.

use xxhash_rust::xxh3::xxh3_64_with_seed;

const BINS: usize = 64;
pub const BANDS: usize = 6;

pub struct Fingerprint {
    pub stale: bool,
    /// It is stale, was served before under another path, and its relative links lead to yet more such paths.
    pub is_echo: bool,
    /// It has a sentence of an earlier page with other numbers, and so is no copy of that.
    pub has_own_numbers: bool,
    /// Of its text with the numbers, if it has some and no words that are new. Such pages share their outline.
    pub exact: Option<u64>,
    /// Of the title as it is, and the text but for its digits. `None` if there is no text.
    pub outline: Option<u64>,
    /// Of what is not boilerplate.
    pub sketch: Option<MinHash>,
    /// It shares much with earlier pages of its domain, but says something of its own.
    pub has_own_passage: bool,
    /// Nothing is known of its template, so on its own domain a likeness may be only that.
    pub template_unknown: bool,
}

/// MinHash, by one permutation.
pub struct MinHash {
    /// Similar pages probably share one of these.
    pub bands: [u64; BANDS],
    /// Two bits of each bin.
    pub signature: u128,
}

impl MinHash {
    pub fn of(hashes: impl Iterator<Item = u64>) -> Option<Self> {
        let mut bins = [u64::MAX; BINS];
        hashes.for_each(|hash| bins[hash as usize % BINS] = hash.min(bins[hash as usize % BINS]));
        let mut filled = [0; BINS];
        for (bin, value) in filled.iter_mut().enumerate() {
            // An empty bin borrows from the next, or all short texts would look alike.
            let lender = (bin..bin + BINS)
                .map(|bin| bins[bin % BINS])
                .find(|value| *value != u64::MAX)?;
            *value = xxh3_64_with_seed(&lender.to_le_bytes(), bin as u64);
        }
        let band = |band: usize| (0..4).fold(0, |key, row| key ^ filled[band + row * BINS / 4]);
        let signature = filled
            .iter()
            .fold(0, |bits, value| bits << 2 | u128::from(value & 3));
        Some(Self {
            bands: std::array::from_fn(band),
            signature,
        })
    }

    /// Whether about three quarters of the pieces, or more, are shared.
    pub fn resembles(&self, signature: u128) -> bool {
        let differing = self.signature ^ signature;
        ((differing | differing >> 1) & (u128::MAX / 3)).count_ones() <= 12
    }
}
