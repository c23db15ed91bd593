//! What a page's words add to its domain, and what they resemble.
//!
//! A piece of text that three pages of a domain have shown, digits aside, is boilerplate.

use std::hint::select_unpredictable;
use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;

use crawlhost_model::fingerprint::{Fingerprint, MinHash};
use crawlhost_model::link::{Link, LinkKind, domain_of};
use crawlhost_plugin::RawLink;
use crawlhost_util::memory::Slots;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::chunks::{Chunk, pieces};
use super::numbers::{Budgets, UrlNumbers, is_no_part_of_a_date};
use super::stamps;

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
/// Counts of the pieces seen lately, by domain, in fixed memory. Forgetting one only makes a page look
/// newer than it is, which never holds a link.
pub struct BoilerplateCounts {
    slots: Slots<AtomicU16, SLOTS>,
    budgets: Budgets,
}

/// What a handler found in a page.
#[derive(Clone, Copy)]
pub struct Study<'a> {
    pub link: &'a Link,
    pub title: &'a str,
    pub words: &'a str,
    pub links: &'a [(LinkKind, RawLink)],
    /// False for a page that was studied before, so that it does not count twice.
    pub learn: bool,
}

impl BoilerplateCounts {
    pub fn new() -> Self {
        Self {
            slots: Slots::new(),
            budgets: Budgets::default(),
        }
    }

    /// A slot has a 14-bit tag and a 2-bit count.
    fn slot(&self, domain: u64, hash: u64) -> (&AtomicU16, u16) {
        (
            self.slots.at(position(domain, hash)),
            ((domain ^ hash) >> 48) as u16 & !3,
        )
    }

    /// For each hash, the number of earlier pages that showed it. With `learn`, this page is then counted.
    #[inline(always)]
    fn count(
        &self,
        domain: u64,
        hashes: impl Iterator<Item = u64> + Clone,
        learn: bool,
    ) -> Vec<u16> {
        let slots = hashes.map(|hash| self.slot(domain, hash));
        let mut counts: Vec<_> = slots
            .clone()
            .map(|(slot, tag)| slot.load(Relaxed) ^ tag)
            .collect();
        counts
            .iter_mut()
            .for_each(|pages| *pages = if *pages <= BOILERPLATE { *pages } else { 0 });
        // Only now, so that a piece repeated within the page counts once.
        for ((slot, tag), pages) in slots.zip(&counts).filter(|_| learn) {
            let held = slot.load(Relaxed);
            let defended = (held & !3 != tag) & (held & 3 > 1);
            // One newcomer in four wears a count down, so that boilerplate outlasts the pages between its uses.
            let worn = held.wrapping_sub(u16::from(tag & 0xc == 0));
            slot.store(
                select_unpredictable(defended, worn, tag | BOILERPLATE.min(pages + 1)),
                Relaxed,
            );
        }
        counts
    }

    fn is_new(&self, domain: u64, hash: u64, learn: bool) -> bool {
        self.count(domain, [hash].into_iter(), learn) == [0]
    }

    pub fn study(&self, page: Study) -> Fingerprint {
        let Study {
            link,
            title,
            words,
            learn,
            ..
        } = page;
        let domain = xxh3_64(domain_of(link.parts().host).as_bytes());
        // Nearly every slot is a cache miss, and is fetched while the cutting goes on.
        let pieces = pieces(title, words, |piece| {
            self.slots.expect(position(domain, piece.blurred));
            if piece.has_numbers() {
                self.slots.expect(position(domain, piece.exact));
            }
        });
        let counts = self.count(domain, pieces.iter().map(|piece| piece.blurred), learn);
        let counted = || pieces.iter().zip(counts.iter().copied());
        let numbered: Vec<_> = counted().filter(|(piece, _)| piece.has_numbers()).collect();
        let exact_counts = self.count(domain, numbered.iter().map(|(piece, _)| piece.exact), learn);
        let is_renumbered = |((piece, shaped), exact): (&(&Chunk, u16), &u16)| {
            *shaped > 0
                && *exact == 0
                && stamps::numbers(&piece.text(title, words)).next().is_some()
        };
        let has_own_numbers = numbered.iter().zip(&exact_counts).any(is_renumbered);
        let weight = |below: u16| -> usize {
            counted()
                .map(|(piece, pages)| piece.weight as usize * usize::from(pages < below))
                .sum()
        };
        let (all, own, new) = (weight(BOILERPLATE + 1), weight(BOILERPLATE), weight(1));
        let (lacks_words, mostly_new) = (own < NEXT_TO_NOTHING, 2 * new > own);
        let digest = |part: fn(&Chunk) -> u64| {
            pieces
                .iter()
                .fold(xxh3_64(title.as_bytes()), |hash, piece| {
                    hash.rotate_left(5) ^ part(piece)
                })
        };
        let outline = digest(|piece| piece.blurred);
        let numbered = numbered.iter().map(|(piece, _)| *piece).zip(exact_counts);
        let is_echo = lacks_words && self.is_echo(domain, page, outline);
        let own_pieces = counted().filter(|(_, pages)| *pages < BOILERPLATE && !lacks_words);
        Fingerprint {
            stale: is_echo || lacks_words && !self.is_new_by_numbers(domain, page, numbered),
            is_echo,
            has_own_numbers,
            exact: (new == 0 && pieces.iter().any(Chunk::has_numbers))
                .then(|| digest(|piece| piece.exact)),
            outline: (all > title.len()).then_some(outline),
            sketch: MinHash::of(own_pieces.map(|(piece, _)| piece.exact)),
            has_own_passage: !mostly_new && has_passage(&counted().collect::<Vec<_>>()),
            template_unknown: mostly_new && all - own < PASSAGE,
        }
    }

    /// For a page with no words of its own. Each piece comes with the number of earlier pages that had just that.
    fn is_new_by_numbers<'a>(
        &self,
        domain: u64,
        page: Study,
        pieces: impl Iterator<Item = (&'a Chunk, u16)>,
    ) -> bool {
        let in_urls = UrlNumbers::of(&page.link.url, page.links.iter().map(|(_, link)| link));
        let mut all = None;
        let mut convincing = foldhash::HashSet::default();
        for (piece, earlier_pages) in pieces {
            let text = piece.text(page.title, page.words);
            for number in stamps::numbers(&text).filter(|number| !in_urls.explain(number)) {
                // With a seed of 0, a lone number would have the hash of its piece, which has been counted already.
                all = Some(xxh3_64_with_seed(number.as_bytes(), all.unwrap_or(1)));
                if earlier_pages == 0 && is_no_part_of_a_date(number) {
                    convincing.insert(xxh3_64(number.as_bytes()));
                }
            }
        }
        all.is_some_and(|all| self.is_new(domain, all, page.learn))
            && self.budgets.spend(domain, page.link, convincing.len() >= 2)
    }

    /// As when a site answers every path with its home page: `/a/` then links to `/a/a/`, and so on for each link.
    fn is_echo(&self, domain: u64, page: Study, outline: u64) -> bool {
        let hrefs = page
            .links
            .iter()
            .map(|(_, link)| link.href.trim_start_matches("./"));
        let deeper = hrefs.filter(|href| {
            href.contains('/') && !href.starts_with(['/', '.']) && !href.contains(':')
        });
        let led_here = |href: &str| {
            page.link
                .url
                .strip_suffix(href)
                .is_some_and(|start| start.ends_with('/'))
        };
        let document = || {
            deeper.clone().fold(outline, |hash, href| {
                xxh3_64_with_seed(href.as_bytes(), hash)
            })
        };
        deeper.clone().any(led_here) && !self.is_new(domain, document(), page.learn)
    }
}

fn position(domain: u64, hash: u64) -> u64 {
    domain.wrapping_add(hash % DOMAIN_SLOTS)
}

/// Each piece comes with the number of earlier pages that showed it.
fn has_passage(pieces: &[(&Chunk, u16)]) -> bool {
    let is_new = |pieces: &&[(&Chunk, u16)]| pieces.iter().all(|(_, pages)| *pages == 0);
    let new_lines = pieces
        .chunk_by(|a, b| a.0.line == b.0.line)
        .filter(is_new)
        .flatten();
    // A title of its own says more than a line of the same length.
    let weight: usize = new_lines
        .map(|(piece, _)| piece.weight as usize * if piece.line == 0 { 2 } else { 1 })
        .sum();
    weight >= PASSAGE
        || pieces
            .windows(PASSAGE_PIECES)
            .any(|run| is_new(&run) && run[0].0.line == run[PASSAGE_PIECES - 1].0.line)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prose(seed: u64, words: usize) -> String {
        let mut rng = fastrand::Rng::with_seed(seed);
        (0..words)
            .map(|_| (0..rng.usize(3..9)).map(|_| rng.lowercase()).collect())
            .collect::<Vec<String>>()
            .join(" ")
    }

    fn study(familiar: &BoilerplateCounts, host: &str, words: &str) -> Fingerprint {
        let link = &Link::new(format!("http://{host}/"), LinkKind::Page);
        familiar.study(Study {
            link,
            title: "Title",
            words,
            links: &[],
            learn: true,
        })
    }

    #[test]
    fn a_page_is_stale_if_only_dates_and_the_numbers_in_its_url_set_it_apart() {
        let (familiar, footer) = (BoilerplateCounts::new(), prose(1, 200));
        let day =
            |n| format!("No events on 2031-04-{n} at /cal/x{n}\n{n}日の予定はありません\n{footer}");
        let stale = (0..6).map(|n| study(&familiar, &format!("s{n}.a.test"), &day(n)).stale);
        assert_eq!(
            stale.collect::<Vec<_>>(),
            [false, false, false, true, true, true]
        );
        assert!(
            !study(
                &familiar,
                "a.test",
                &format!("Village fete today\n{}", day(7))
            )
            .stale
        );
        assert!(!study(&familiar, "b.test", &day(7)).stale);
        assert!(study(&familiar, "s8.a.test", &day(8)).stale);
        assert!(!study(&familiar, "s9.a.test", &format!("{}\n14.50", day(9))).stale);
    }

    #[test]
    fn small_edits_keep_a_likeness_and_other_texts_have_none() {
        let alike = |a: &str, b: &str| {
            let [a, b] = [a, b].map(|text| {
                MinHash::of(pieces("", text, |_| ()).iter().map(|piece| piece.exact)).unwrap()
            });
            a.resembles(b.signature) && a.bands.iter().zip(b.bands).any(|(a, b)| *a == b)
        };
        for seed in 0..30 {
            let article = prose(seed, 1000);
            let edited = format!("{} so {} Printed today.", &article[..900], &article[900..]);
            assert!(alike(&article, &edited), "{seed}");
            assert!(
                !alike(
                    &article,
                    &format!("{} {}", &article[..2000], prose(seed + 100, 700))
                ),
                "{seed}"
            );
            assert!(!alike(&prose(seed, 5), &prose(seed + 100, 5)), "{seed}");
        }
    }
}
