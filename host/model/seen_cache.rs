//! URLs that the core is known to have, so that workers need not send them again.
//!
//! Most links on a page were on an earlier page too. Only the core adds a URL, once its state has it. So
//! any commit that includes a page also includes the links that were left out of it.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crawlhost_util::memory::Slots;

const SLOTS: usize = 1 << 18;
const DEPTH_BITS: u64 = 0x3ff;

pub struct SeenCache {
    /// A slot has a URL's hash but for its lowest bits, which are its depth.
    slots: Slots<AtomicU64, SLOTS>,
    /// So that no page can craft a link that passes for another.
    seed: AtomicU64,
}

pub struct SeenCacheKey {
    slot: u64,
    tag: u64,
}

impl SeenCache {
    pub fn new() -> Self {
        Self {
            slots: Slots::new(),
            seed: fastrand::u64(..).into(),
        }
    }

    /// For when meeting a URL again might change something after all.
    pub fn clear(&self) {
        self.seed.store(fastrand::u64(..), Relaxed);
    }

    /// Marking all of a page's links before asking about any lets their slots be fetched together.
    pub fn mark(&self, url: &str) -> SeenCacheKey {
        let hash = xxhash_rust::xxh3::xxh3_128_with_seed(url.as_bytes(), self.seed.load(Relaxed));
        let mark = SeenCacheKey {
            slot: (hash >> 64) as u64,
            tag: hash as u64 & !DEPTH_BITS,
        };
        self.slots.expect(mark.slot);
        mark
    }

    pub fn add(&self, url: &str, depth: u16) {
        let SeenCacheKey { slot, tag } = self.mark(url);
        if u64::from(depth) <= DEPTH_BITS {
            self.slots.at(slot).store(tag | u64::from(depth), Relaxed);
        }
    }

    /// Whether the core has it at this depth or less.
    pub fn has(&self, SeenCacheKey { slot, tag }: SeenCacheKey, depth: u16) -> bool {
        self.slots.at(slot).load(Relaxed) ^ tag <= u64::from(depth).min(DEPTH_BITS)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_shorter_way_to_a_url_is_still_news() {
        let met = super::SeenCache::new();
        met.add("http://a.test/", 3);
        met.add("http://a.test/deep", 5000);
        assert_eq!(
            [2, 3, 9999].map(|depth| met.has(met.mark("http://a.test/"), depth)),
            [false, true, true]
        );
        assert!(
            ["http://a.test/b", "http://a.test/deep"]
                .iter()
                .all(|url| !met.has(met.mark(url), 9999))
        );
    }
}
