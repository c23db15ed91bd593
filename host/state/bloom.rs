//! A split-block Bloom filter: all of a key's bits lie in one cache line, one in each of its words.
//!
//! A new URL is looked for in the filter of every run, and each look is a wait for main memory.
//! Knowing the one line in advance lets all those waits overlap, which libraries do not offer.

use anyhow::{Context, Result};
use crawlhost_model::link::Key;
use crawlhost_util::lines::{LINE_BYTES, Lines, prefetch};

/// About one in 240 absent keys then passes.
const BITS_PER_KEY: usize = 12;
const WORDS_PER_LINE: usize = LINE_BYTES / 8;

pub struct BloomFilter(Lines);

impl BloomFilter {
    pub fn with_capacity(keys: usize) -> Result<Self> {
        Self::with_lines((keys * BITS_PER_KEY).div_ceil(8 * LINE_BYTES))
    }

    pub fn with_lines(count: usize) -> Result<Self> {
        let lines =
            Lines::new(count.max(1)).context("no memory is left for the state's filters")?;
        Ok(Self(lines))
    }

    pub fn bytes(&self) -> &[u8] {
        self.0.all().as_flattened()
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        self.0.all_mut().as_flattened_mut()
    }

    /// The index grows with the hash, so sorted keys fill the filter in sweeps.
    #[inline]
    fn line_of(&self, key: Key) -> usize {
        ((u128::from(key.mixed_bits()) * self.0.all().len() as u128) >> 64) as usize
    }

    #[inline]
    pub fn prefetch(&self, key: Key) {
        prefetch(&self.0.all()[self.line_of(key)]);
    }

    pub fn insert(&mut self, key: Key) {
        let index = self.line_of(key);
        let (words, _) = self.0.all_mut()[index].as_chunks_mut();
        for (word, bit) in words.iter_mut().zip(bits_of(key)) {
            *word = (u64::from_le_bytes(*word) | bit).to_le_bytes();
        }
    }

    #[inline]
    pub fn may_contain(&self, key: Key) -> bool {
        let (words, _) = self.0.all()[self.line_of(key)].as_chunks();
        let mut missing = 0;
        for (word, bit) in words.iter().zip(bits_of(key)) {
            missing |= bit & !u64::from_le_bytes(*word);
        }
        missing == 0
    }
}

/// Returns the key's bit in each word of its line.
#[inline]
fn bits_of(key: Key) -> [u64; WORDS_PER_LINE] {
    // Keys that share a line share the top of their hash, so that is mixed with the rest.
    let product = u128::from(key.mixed_bits()) * 0x9e37_79b9_7f4a_7c15;
    let hash = (product >> 64) as u64 ^ product as u64;
    std::array::from_fn(|word| 1 << ((hash >> (6 * word)) % 64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_passes_and_few_others_do() {
        let key = |n: u64| Key::new(0, xxhash_rust::xxh3::xxh3_64(&n.to_le_bytes()));
        let mut filter = BloomFilter::with_capacity(100_000).unwrap();
        for n in 0..100_000 {
            filter.insert(key(n));
        }
        assert!((0..100_000).all(|n| filter.may_contain(key(n))));
        let others = (100_000..200_000).filter(|n| filter.may_contain(key(*n)));
        assert!((350..500).contains(&others.count()));
    }
}
