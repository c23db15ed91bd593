//! URLs that the core is known to have, so that workers need not send them again.
//!
//! Most links on a page were on an earlier page too. Only the core adds a URL, once its state has
//! it. So any commit that includes a page also includes the links that were left out of it.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crawlhost_util::memory::Slots;

const SLOTS: usize = 1 << 18;
/// The bits of a slot that hold the depth. It is also the greatest depth that fits.
const DEPTH_MASK: u64 = 0x3ff;

/// A lossy, lock-free set of URLs, each with its depth.
pub struct SeenCache {
    /// Each slot has a URL's hash, with the lowest bits replaced by the URL's depth.
    slots: Slots<AtomicU64, SLOTS>,
    /// The hash's seed. It is random, so that no page can craft a link that passes for another.
    seed: AtomicU64,
}

/// A hashed URL, ready to be looked up.
pub struct SeenCacheKey {
    slot: u64,
    tag: u64,
}

impl Default for SeenCache {
    fn default() -> Self {
        Self::new()
    }
}

impl SeenCache {
    pub fn new() -> Self {
        Self {
            slots: Slots::new(),
            seed: fastrand::u64(..).into(),
        }
    }

    /// Forgets all URLs, by changing the seed. Call it when finding a known URL again might have an
    /// effect after all.
    pub fn clear(&self) {
        self.seed.store(fastrand::u64(..), Relaxed);
    }

    /// Hashes a URL and prefetches its slot. Make the keys of all of a page's links before looking
    /// any up, so that the prefetches overlap.
    pub fn key_of(&self, url: &str) -> SeenCacheKey {
        let hash = xxhash_rust::xxh3::xxh3_128_with_seed(url.as_bytes(), self.seed.load(Relaxed));
        let key = SeenCacheKey {
            slot: (hash >> 64) as u64,
            tag: hash as u64 & !DEPTH_MASK,
        };
        self.slots.prefetch(key.slot);
        key
    }

    /// Records that the core has a URL at this depth.
    pub fn add(&self, url: &str, depth: u16) {
        let key = self.key_of(url);
        let depth = u64::from(depth);
        if depth <= DEPTH_MASK {
            self.slots.at(key.slot).store(key.tag | depth, Relaxed);
        }
    }

    /// Whether the core is known to have the URL at this depth or less.
    pub fn contains(&self, key: SeenCacheKey, depth: u16) -> bool {
        // If the tags match this leaves the stored depth, and otherwise more than any depth.
        let stored_depth = self.slots.at(key.slot).load(Relaxed) ^ key.tag;
        stored_depth <= u64::from(depth).min(DEPTH_MASK)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_seen_only_at_its_depth_or_deeper() {
        let cache = SeenCache::new();
        cache.add("http://a.test/", 3);
        cache.add("http://a.test/deep", 5000);
        let is_seen = |url, depth| cache.contains(cache.key_of(url), depth);
        assert!(!is_seen("http://a.test/", 2));
        assert!(is_seen("http://a.test/", 3));
        assert!(is_seen("http://a.test/", 9999));
        assert!(!is_seen("http://a.test/b", 9999));
        assert!(!is_seen("http://a.test/deep", 9999));
    }
}
