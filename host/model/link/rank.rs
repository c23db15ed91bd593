//! Running estimates of how much each URL is linked to, in fixed memory.
//!
//! A page shares out its own rank among its links when it is fetched, as in OPIC. A little-linked
//! URL gives its slot up to a newcomer, so in a large crawl the slots hold the URLs that matter.

use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use crawlhost_util::memory::Slots;

use super::Link;

const SLOTS: usize = 1 << 19;
const DAMPING: f32 = 0.85;

pub struct Estimate {
    pub in_links: u32,
    pub rank: f32,
}

/// A slot packs a tag, a count and a sum, so that threads need no lock. A race only loses one update.
pub struct Ranks(Slots<AtomicU64, SLOTS>);

fn unpack(slot: u64) -> (u16, u16, f32) {
    (
        (slot >> 48) as u16,
        (slot >> 32) as u16,
        f32::from_bits(slot as u32),
    )
}

impl Ranks {
    pub fn new() -> Self {
        Self(Slots::new())
    }

    /// Without a sound file it starts afresh, which loses no page.
    pub fn load(path: &Path) -> Self {
        let bytes =
            std::fs::read(path).and_then(|packed| zstd::bulk::decompress(&packed, 8 * SLOTS));
        let (ranks, bytes) = (
            Self::new(),
            bytes
                .ok()
                .filter(|bytes| bytes.len() == 8 * SLOTS)
                .unwrap_or_default(),
        );
        for (slot, saved) in ranks.0.all().iter().zip(bytes.as_chunks().0) {
            slot.store(u64::from_le_bytes(*saved), Relaxed);
        }
        ranks
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        let slots: Vec<_> = self
            .0
            .all()
            .iter()
            .map(|slot| slot.load(Relaxed).to_le_bytes())
            .collect();
        crawlhost_util::disk::replace(path, &zstd::bulk::compress(slots.as_flattened(), -1)?)
    }

    fn slot(&self, url: &str) -> (&AtomicU64, u16) {
        let hash = xxhash_rust::xxh3::xxh3_64(url.as_bytes());
        self.0.expect(hash);
        (self.0.at(hash), (hash >> 48) as u16)
    }

    pub fn of(&self, url: &str) -> Estimate {
        let (slot, tag) = self.slot(url);
        let (_, in_links, received) = Some(unpack(slot.load(Relaxed)))
            .filter(|held| held.0 == tag)
            .unwrap_or_default();
        Estimate {
            in_links: in_links.into(),
            rank: 1.0 - DAMPING + received,
        }
    }

    /// Marks the links whose URLs have grown enough to be scored again.
    pub fn share(&self, source: &str, links: &mut [Link]) {
        let slots: Vec<_> = links.iter().map(|link| self.slot(&link.url)).collect();
        let share = DAMPING * self.of(source).rank.max(1.0) / links.len() as f32;
        for (link, (slot, tag)) in links
            .iter_mut()
            .zip(slots)
            .filter(|(link, _)| !link.nofollow && link.url != source)
        {
            let (tag, count, received) = match unpack(slot.load(Relaxed)) {
                (held, count, received) if held == tag => {
                    link.promoted =
                        level(count.saturating_add(1), received + share) > level(count, received);
                    (tag, count.saturating_add(1), received + share)
                }
                (held, count @ 2.., received) => (held, count - 1, received),
                _ => (tag, 1, share),
            };
            slot.store(
                u64::from(tag) << 48 | u64::from(count) << 32 | u64::from(received.to_bits()),
                Relaxed,
            );
        }
    }
}

/// Rises each time that in-links times rank grows fourfold, so a URL is scored only a few times in all.
fn level(in_links: u16, received: f32) -> u32 {
    let growth = f32::from(in_links) * (1.0 + received / (1.0 - DAMPING));
    (growth as u64).max(1).ilog2() / 2
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::link::LinkKind;

    #[test]
    fn a_much_linked_url_is_promoted_a_few_times_and_remembered() {
        let (ranks, folder) = (Ranks::new(), tempfile::tempdir().unwrap());
        let promotions = (0..1000).filter(|page| {
            let urls = (0..20)
                .map(|n| format!("http://a.test/{}", if n == 0 { 0 } else { 20 * page + n }));
            let mut links: Vec<_> = urls.map(|url| Link::new(url, LinkKind::Page)).collect();
            ranks.share(&format!("http://b.test/{page}"), &mut links);
            links[0].promoted
        });
        assert_eq!(promotions.count(), 9);
        ranks.save(&folder.path().join("ranks")).unwrap();
        let Estimate { in_links, rank } =
            Ranks::load(&folder.path().join("ranks")).of("http://a.test/0");
        assert!(
            in_links == 1000 && (rank - 42.65).abs() < 0.01,
            "{in_links} {rank}"
        );
    }
}
