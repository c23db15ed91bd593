//! Running estimates of how much each URL is linked to, in fixed memory.
//!
//! A page shares out its own rank among its links when it is fetched, as in OPIC. Estimates are
//! forgotten at a restart, and a little-linked URL gives its slot up to a newcomer.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const SLOTS: usize = 1 << 19;
const DAMPING: f32 = 0.85;

pub struct Estimate {
    pub in_links: u32,
    pub rank: f32,
}

/// A slot packs a tag, a count and a sum, so that threads need no lock. A race only loses one update.
pub struct Ranks(Box<[AtomicU64]>);

fn unpack(slot: u64) -> (u16, u16, f32) {
    ((slot >> 48) as u16, (slot >> 32) as u16, f32::from_bits(slot as u32))
}

impl Ranks {
    pub fn new() -> Self {
        Self((0..SLOTS).map(|_| AtomicU64::new(0)).collect())
    }

    fn slot(&self, url: &str) -> (&AtomicU64, u16) {
        let hash = xxhash_rust::xxh3::xxh3_64(url.as_bytes());
        (&self.0[hash as usize % SLOTS], (hash >> 48) as u16)
    }

    pub fn of(&self, url: &str) -> Estimate {
        let (slot, tag) = self.slot(url);
        let (_, in_links, received) = Some(unpack(slot.load(Relaxed))).filter(|held| held.0 == tag).unwrap_or_default();
        Estimate { in_links: in_links.into(), rank: 1.0 - DAMPING + received }
    }

    pub fn share<'a>(&self, source: &str, targets: impl ExactSizeIterator<Item = &'a str>) {
        let share = DAMPING * self.of(source).rank.max(1.0) / targets.len() as f32;
        for (slot, tag) in targets.map(|target| self.slot(target)) {
            let (tag, count, received) = match unpack(slot.load(Relaxed)) {
                (held, count, received) if held == tag => (tag, count.saturating_add(1), received + share),
                (held, count @ 2.., received) => (held, count - 1, received),
                _ => (tag, 1, share),
            };
            slot.store(u64::from(tag) << 48 | u64::from(count) << 32 | u64::from(received.to_bits()), Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rank_flows_along_links() {
        let ranks = Ranks::new();
        (0..10).for_each(|n| ranks.share(&format!("page {n}"), ["hub", "other"].into_iter()));
        ranks.share("hub", ["favourite"].into_iter());
        ranks.share("page 0", ["obscure"].into_iter());
        assert_eq!(["hub", "favourite", "unknown"].map(|url| ranks.of(url).in_links), [10, 1, 0]);
        assert!(ranks.of("favourite").rank > 3.0 * ranks.of("obscure").rank);
    }
}
