//! What a page's words add to its domain, and what they resemble.
//!
//! A piece of text that three pages of a domain have shown, digits aside, is boilerplate.

use std::hint::select_unpredictable;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::pieces::{Piece, pieces};
use crate::link::{Link, domain_of};
use crate::memory::Slots;

const SLOTS: usize = 1 << 23;
/// A domain's pieces share this many slots in a row, so that a page touches few pages of memory.
const DOMAIN_SLOTS: u64 = 1 << 20;
const BOILERPLATE: u16 = 3;
/// A page with fewer bytes than this beyond its boilerplate is stale.
const NEXT_TO_NOTHING: usize = 12;
/// New lines of this many bytes make a page its own, however much else it shares.
const PASSAGE: usize = 40;
/// And so does a run of this many new pieces within a line.
const PASSAGE_PIECES: usize = 4;
const BINS: usize = 64;
pub const BANDS: usize = 6;

pub struct Fingerprint {
    pub stale: bool,
    /// Of the title as it is, and the text but for its digits. `None` if there is no text.
    pub outline: Option<u64>,
    /// Of what is not boilerplate.
    pub sketch: Option<Sketch>,
    /// It shares much with earlier pages of its domain, but says something of its own.
    pub has_own_passage: bool,
    /// Nothing is known of its template, so on its own domain a likeness may be only that.
    pub template_unknown: bool,
}

/// MinHash, by one permutation.
pub struct Sketch {
    /// Similar pages probably share one of these.
    pub bands: [u64; BANDS],
    /// Two bits of each bin.
    pub signature: u128,
}

impl Sketch {
    fn of(hashes: impl Iterator<Item = u64>) -> Option<Self> {
        let mut bins = [u64::MAX; BINS];
        hashes.for_each(|hash| bins[hash as usize % BINS] = hash.min(bins[hash as usize % BINS]));
        let mut filled = [0; BINS];
        for (bin, value) in filled.iter_mut().enumerate() {
            // An empty bin borrows from the next, or all short texts would look alike.
            let lender = (bin..bin + BINS).map(|bin| bins[bin % BINS]).find(|value| *value != u64::MAX)?;
            *value = xxh3_64_with_seed(&lender.to_le_bytes(), bin as u64);
        }
        let band = |band: usize| (0..4).fold(0, |key, row| key ^ filled[band + row * BINS / 4]);
        let signature = filled.iter().fold(0, |bits, value| bits << 2 | u128::from(value & 3));
        Some(Self { bands: std::array::from_fn(band), signature })
    }

    /// Whether about three quarters of the pieces, or more, are shared.
    pub fn resembles(&self, signature: u128) -> bool {
        let differing = self.signature ^ signature;
        ((differing | differing >> 1) & (u128::MAX / 3)).count_ones() <= 12
    }
}

/// Counts of the pieces seen lately, by domain, in fixed memory. Forgetting one only makes a page look
/// newer than it is, which never holds a link.
pub struct Familiar(Slots<AtomicU16, SLOTS>);

impl Familiar {
    pub fn new() -> Self {
        Self(Slots::new())
    }

    /// A slot has a 14-bit tag and a 2-bit count.
    fn slot(&self, domain: u64, piece: &Piece) -> (&AtomicU16, u16) {
        (self.0.at(position(domain, piece)), ((domain ^ piece.blurred) >> 48) as u16 & !3)
    }

    /// `learn` is false for a page that was studied before, so that it does not count twice.
    pub fn study(&self, link: &Link, title: &str, words: &str, learn: bool) -> Fingerprint {
        let domain = xxh3_64(domain_of(link.parts().host).as_bytes());
        // Nearly every slot is a cache miss, and is fetched while the cutting goes on.
        let pieces = pieces(title, words, |piece| self.0.expect(position(domain, piece)));
        let slots = pieces.iter().map(|piece| self.slot(domain, piece));
        let mut counts: Vec<_> = slots.map(|(slot, tag)| slot.load(Relaxed) ^ tag).collect();
        counts.iter_mut().for_each(|pages| *pages = if *pages <= BOILERPLATE { *pages } else { 0 });
        let counted = || pieces.iter().zip(counts.iter().copied());
        // Only now, so that a piece repeated within the page counts once.
        for (piece, pages) in counted().filter(|_| learn) {
            let (slot, tag) = self.slot(domain, piece);
            let held = slot.load(Relaxed);
            let defended = (held & !3 != tag) & (held & 3 > 1);
            // One newcomer in four wears a count down, so that boilerplate outlasts the pages between its uses.
            let worn = held.wrapping_sub(u16::from(tag & 0xc == 0));
            slot.store(select_unpredictable(defended, worn, tag | BOILERPLATE.min(pages + 1)), Relaxed);
        }
        let weight = |below: u16| -> usize {
            counted().map(|(piece, pages)| piece.weight as usize * usize::from(pages < below)).sum()
        };
        let (all, own, new) = (weight(BOILERPLATE + 1), weight(BOILERPLATE), weight(1));
        let (stale, mostly_new) = (own < NEXT_TO_NOTHING, 2 * new > own);
        let outline = pieces.iter().fold(xxh3_64(title.as_bytes()), |hash, piece| hash.rotate_left(5) ^ piece.blurred);
        let own_pieces = counted().filter(|(_, pages)| *pages < BOILERPLATE && !stale);
        Fingerprint {
            stale,
            outline: (all > title.len()).then_some(outline),
            sketch: Sketch::of(own_pieces.map(|(piece, _)| piece.exact)),
            has_own_passage: !mostly_new && has_passage(&counted().collect::<Vec<_>>()),
            template_unknown: mostly_new && all - own < PASSAGE,
        }
    }
}

fn position(domain: u64, piece: &Piece) -> u64 {
    domain.wrapping_add(piece.blurred % DOMAIN_SLOTS)
}

/// Each piece comes with the number of earlier pages that showed it.
fn has_passage(pieces: &[(&Piece, u16)]) -> bool {
    let is_new = |pieces: &&[(&Piece, u16)]| pieces.iter().all(|(_, pages)| *pages == 0);
    let new_lines = pieces.chunk_by(|a, b| a.0.line == b.0.line).filter(is_new).flatten();
    // A title of its own says more than a line of the same length.
    let weight: usize = new_lines.map(|(piece, _)| piece.weight as usize * if piece.line == 0 { 2 } else { 1 }).sum();
    weight >= PASSAGE
        || pieces.windows(PASSAGE_PIECES).any(|run| is_new(&run) && run[0].0.line == run[PASSAGE_PIECES - 1].0.line)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::link::Kind;

    fn prose(seed: u64, words: usize) -> String {
        let mut rng = fastrand::Rng::with_seed(seed);
        (0..words).map(|_| (0..rng.usize(3..9)).map(|_| rng.lowercase()).collect()).collect::<Vec<String>>().join(" ")
    }

    fn study(familiar: &Familiar, host: &str, words: &str) -> Fingerprint {
        familiar.study(&Link::new(format!("http://{host}/"), Kind::Page), "Title", words, true)
    }

    #[test]
    fn a_page_is_stale_if_only_numbers_and_tokens_set_it_apart() {
        let (familiar, footer) = (Familiar::new(), prose(1, 200));
        let day = |n| format!("No events on 2031-04-{n} at /cal/x{n}\n{n}日の予定はありません\n{footer}");
        let stale = (0..6).map(|n| study(&familiar, &format!("s{n}.a.test"), &day(n)).stale);
        assert_eq!(stale.collect::<Vec<_>>(), [false, false, false, true, true, true]);
        assert!(!study(&familiar, "a.test", &format!("Village fete today\n{}", day(7))).stale);
        assert!(!study(&familiar, "b.test", &day(7)).stale);
    }

    #[test]
    fn small_edits_keep_a_likeness_and_other_texts_have_none() {
        let alike = |a: &str, b: &str| {
            let [a, b] =
                [a, b].map(|text| Sketch::of(pieces("", text, |_| ()).iter().map(|piece| piece.exact)).unwrap());
            a.resembles(b.signature) && a.bands.iter().zip(b.bands).any(|(a, b)| *a == b)
        };
        for seed in 0..30 {
            let article = prose(seed, 1000);
            let edited = format!("{} so {} Printed today.", &article[..900], &article[900..]);
            assert!(alike(&article, &edited), "{seed}");
            assert!(!alike(&article, &format!("{} {}", &article[..2000], prose(seed + 100, 700))), "{seed}");
            assert!(!alike(&prose(seed, 5), &prose(seed + 100, 5)), "{seed}");
        }
    }
}
