//! URLs that the core is known to have, so that workers need not send them again.
//!
//! Most links on a page were on an earlier page too. Only the core adds a URL, once its state has it. So
//! any commit that includes a page also includes the links that were left out of it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const SLOTS: usize = 1 << 17;
const DEPTH_BITS: u64 = 0x3ff;

pub struct Met {
    /// A slot has a URL's hash but for its lowest bits, which are its depth.
    slots: Box<[AtomicU64]>,
    /// So that no page can craft a link that passes for another.
    seed: u64,
}

impl Met {
    pub fn new() -> Self {
        Self { slots: (0..SLOTS).map(|_| AtomicU64::new(0)).collect(), seed: fastrand::u64(..) }
    }

    fn slot(&self, url: &str) -> (&AtomicU64, u64) {
        let hash = xxhash_rust::xxh3::xxh3_128_with_seed(url.as_bytes(), self.seed);
        (&self.slots[(hash >> 64) as usize % SLOTS], hash as u64 & !DEPTH_BITS)
    }

    pub fn add(&self, url: &str, depth: u16) {
        let (slot, tag) = self.slot(url);
        if u64::from(depth) <= DEPTH_BITS {
            slot.store(tag | u64::from(depth), Relaxed);
        }
    }

    /// Whether the core has it at this depth or less.
    pub fn has(&self, url: &str, depth: u16) -> bool {
        let (slot, tag) = self.slot(url);
        slot.load(Relaxed) ^ tag <= u64::from(depth).min(DEPTH_BITS)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_shorter_way_to_a_url_is_still_news() {
        let met = super::Met::new();
        met.add("http://a.test/", 3);
        met.add("http://a.test/deep", 5000);
        assert_eq!([2, 3, 9999].map(|depth| met.has("http://a.test/", depth)), [false, true, true]);
        assert!(!met.has("http://a.test/b", 9999) && !met.has("http://a.test/deep", 9999));
    }
}
