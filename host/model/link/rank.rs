//! Running estimates of how much each URL is linked to, in fixed memory.
//!
//! A page shares out its own rank among its links when it is fetched, as in OPIC. A little-linked
//! URL gives its slot up to a newcomer, so in a large crawl the slots hold the URLs that matter.

use std::io::Write;
use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use crawlhost_util::memory::Slots;

use super::types::Link;

const SLOTS: usize = 1 << 19;
const TABLE_BYTES: usize = SLOTS * size_of::<u64>();
const DAMPING: f32 = 0.85;

/// What is known so far of the links to a URL.
pub struct Estimate {
    pub in_links: u32,
    pub rank: f32,
}

/// The table of estimates. Each entry is packed into one atomic, so that threads need no lock. A
/// race only loses one update.
#[derive(Default)]
pub struct Ranks {
    slots: Slots<AtomicU64, SLOTS>,
}

/// The content of a slot.
#[derive(Clone, Copy, Default)]
struct Entry {
    /// The top bits of the URL's hash, to tell it from others that map to the slot.
    tag: u16,
    in_links: u16,
    /// The sum of the shares of rank that the URL has received.
    received: f32,
}

impl Entry {
    fn load(slot: &AtomicU64) -> Self {
        Self::from_bits(slot.load(Relaxed))
    }

    fn from_bits(bits: u64) -> Self {
        Self {
            tag: (bits >> 48) as u16,
            in_links: (bits >> 32) as u16,
            received: f32::from_bits(bits as u32),
        }
    }

    fn store(self, slot: &AtomicU64) {
        let bits = (u64::from(self.tag) << 48)
            | (u64::from(self.in_links) << 32)
            | u64::from(self.received.to_bits());
        slot.store(bits, Relaxed);
    }

    /// Returns a number that rises each time that in-links times rank grows fourfold. A URL is
    /// scored again when it rises, and so only a few times in all.
    fn level(self) -> u32 {
        let growth = f32::from(self.in_links) * (1.0 + self.received / (1.0 - DAMPING));
        (growth as u64).max(1).ilog2() / 2
    }
}

impl Ranks {
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a saved table. A missing or damaged file gives an empty one, which loses no page.
    pub fn load(path: &Path) -> Self {
        let ranks = Self::new();
        if let Ok(encoded) = std::fs::read(path) {
            ranks.merge(&encoded);
        }
        ranks
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        crawlhost_util::disk::replace(path, &self.encode()?)
    }

    pub fn encode(&self) -> Result<Vec<u8>> {
        let mut encoder = zstd::Encoder::new(Vec::new(), -1)?;
        for slots in self.slots.all().chunks(1 << 12) {
            let words: Vec<_> = slots
                .iter()
                .map(|slot| slot.load(Relaxed).to_le_bytes())
                .collect();
            encoder.write_all(words.as_flattened())?;
        }
        Ok(encoder.finish()?)
    }

    /// Takes in an encoded table, unless it is damaged. In each slot, the entry with more in-links
    /// wins. Adding them up would count links twice, since one table may descend from the other.
    pub fn merge(&self, encoded: &[u8]) {
        let Ok(bytes) = zstd::bulk::decompress(encoded, TABLE_BYTES) else {
            return;
        };
        let (words, _) = bytes.as_chunks();
        for (slot, word) in self.slots.all().iter().zip(words) {
            let other = Entry::from_bits(u64::from_le_bytes(*word));
            if other.in_links > Entry::load(slot).in_links {
                other.store(slot);
            }
        }
    }

    /// Returns a URL's slot and tag, and prefetches the slot.
    fn slot(&self, url: &str) -> (&AtomicU64, u16) {
        let hash = xxhash_rust::xxh3::xxh3_64(url.as_bytes());
        self.slots.prefetch(hash);
        (self.slots.at(hash), (hash >> 48) as u16)
    }

    /// Returns the current estimate for a URL.
    pub fn estimate(&self, url: &str) -> Estimate {
        let (slot, tag) = self.slot(url);
        let mut entry = Entry::load(slot);
        if entry.tag != tag {
            entry = Entry::default();
        }
        Estimate {
            in_links: entry.in_links.into(),
            rank: 1.0 - DAMPING + entry.received,
        }
    }

    /// Returns the share of its rank that the page `source` gives to each of its links.
    pub fn share_of(&self, source: &str, link_count: usize) -> f32 {
        DAMPING * self.estimate(source).rank.max(1.0) / link_count as f32
    }

    /// Gives `share` to each link on the page `source`, and marks as promoted those that have grown
    /// enough to be scored again.
    pub fn distribute(&self, source: &str, share: f32, links: &mut [Link]) {
        // All slots are found first, so that their prefetches overlap.
        let slots: Vec<_> = links.iter().map(|link| self.slot(&link.url)).collect();
        for (link, (slot, tag)) in links.iter_mut().zip(slots) {
            if !link.nofollow && link.url != source {
                link.promoted = add_in_link(slot, tag, share);
            }
        }
    }

    /// Like [`Self::distribute`], for one link.
    pub fn credit(&self, link: &mut Link, share: f32) {
        let (slot, tag) = self.slot(&link.url);
        link.promoted = add_in_link(slot, tag, share);
    }
}

/// Counts a link to the URL that has this slot and tag. Returns whether its level has risen.
fn add_in_link(slot: &AtomicU64, tag: u16, share: f32) -> bool {
    let mut entry = Entry::load(slot);
    let mut has_risen = false;
    if entry.tag == tag {
        let old_level = entry.level();
        entry.in_links = entry.in_links.saturating_add(1);
        entry.received += share;
        has_risen = entry.level() > old_level;
    } else if entry.in_links >= 2 {
        // Another URL has the slot. Each collision weakens its hold.
        entry.in_links -= 1;
    } else {
        entry = Entry {
            tag,
            in_links: 1,
            received: share,
        };
    }
    entry.store(slot);
    has_risen
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::link::kind::LinkKind;

    #[test]
    fn a_much_linked_url_is_promoted_a_few_times_and_remembered() {
        let link = |n: u32| Link::new(format!("http://a.test/{n}"), LinkKind::Page);
        let ranks = Ranks::new();
        let mut promotions = 0;
        for page in 0..1000 {
            let mut links = vec![link(0)];
            links.extend((1..20).map(|n| link(20 * page + n)));
            let source = format!("http://b.test/{page}");
            ranks.distribute(&source, ranks.share_of(&source, links.len()), &mut links);
            if links[0].promoted {
                promotions += 1;
            }
        }
        assert_eq!(promotions, 9);

        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("ranks");
        ranks.save(&path).unwrap();
        let Estimate { in_links, rank } = Ranks::load(&path).estimate("http://a.test/0");
        assert_eq!(in_links, 1000);
        assert!((rank - 42.65).abs() < 0.01, "{rank}");

        let other = Ranks::new();
        let mut elsewhere = link(u32::MAX);
        for _ in 0..5 {
            other.credit(&mut link(0), 0.1);
            other.credit(&mut elsewhere, 0.1);
        }
        ranks.merge(&other.encode().unwrap());
        assert_eq!(ranks.estimate("http://a.test/0").in_links, 1000);
        assert_eq!(ranks.estimate(&elsewhere.url).in_links, 5);
    }
}
