//! Fingerprints a page: what its text adds to its domain, and what the text resembles.
//!
//! A chunk of text that three pages of a domain have shown, digits aside, is boilerplate.

use std::hint::select_unpredictable;
use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;

use crawlhost_model::fingerprint::{Fingerprint, MinHash};
use crawlhost_model::link::{Link, LinkKind, domain_of};
use crawlhost_plugin::RawLink;
use crawlhost_util::memory::Slots;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::chunks::{self, Chunk};
use super::numbers::{PatternBudgets, UrlNumbers, could_be_date_part};
use super::stamps;

const SLOTS: usize = 1 << 23;
/// A domain's chunks share this many adjacent slots, so that a web page touches few memory pages.
const DOMAIN_SLOTS: u64 = 1 << 20;
/// A slot holds a count of pages in these two bits, and a tag from the hash in the other 14.
const COUNT_MASK: u16 = 3;
/// A chunk that this many pages have shown is boilerplate. Counts stop here.
pub const BOILERPLATE_PAGES: u16 = 3;
/// A page with fewer bytes than this beyond its boilerplate is stale.
const MIN_OWN_BYTES: usize = 12;
/// New lines of this many bytes make a page original, however much else it shares.
const PASSAGE_BYTES: usize = 40;
/// A run of this many new chunks within a line also makes a page original.
const PASSAGE_CHUNKS: usize = 4;

/// Counts the pages of each domain that have lately shown each chunk, in a fixed amount of memory.
///
/// Forgetting a chunk is safe: it only makes a page look newer than it is, which never causes a
/// link to be held.
pub struct BoilerplateCounts {
    slots: Slots<AtomicU16, SLOTS>,
    budgets: PatternBudgets,
}

/// A page to fingerprint, as its handler extracted it.
#[derive(Clone, Copy)]
pub struct FingerprintInput<'a> {
    pub link: &'a Link,
    pub title: &'a str,
    /// All visible text.
    pub words: &'a str,
    pub links: &'a [(LinkKind, RawLink)],
    /// Whether to add the page to the counts. False if it has been counted before.
    pub learn: bool,
}

/// A page's text, with how often its domain has shown each part.
pub struct CountedText {
    pub domain: u64,
    pub chunks: Vec<Chunk>,
    /// For each chunk, the number of earlier pages that showed it, up to [`BOILERPLATE_PAGES`].
    pub counts: Vec<u16>,
    /// True if it has a sentence of an earlier page with another price, size or count.
    pub has_own_figures: bool,
}

/// A chunk that has numbers, with the counts of the earlier pages that showed it.
struct NumberedChunk<'a> {
    chunk: &'a Chunk,
    pages_with_any_numbers: u16,
    pages_with_same_numbers: u16,
}

impl NumberedChunk<'_> {
    /// Returns whether earlier pages had this chunk only with other numbers, stamps aside.
    fn is_renumbered(&self, page: FingerprintInput) -> bool {
        if self.pages_with_any_numbers == 0 || self.pages_with_same_numbers > 0 {
            return false;
        }
        let text = self.chunk.text(page.title, page.words);
        stamps::numbers(&text).next().is_some()
    }

    /// Like [`Self::is_renumbered`], but the start of a hash is no number.
    fn has_own_figure(&self, page: FingerprintInput) -> bool {
        const SHORT_HASH_BYTES: usize = 7;
        let is_hash = |word: &str| {
            let mut runs = word.split(|c: char| !c.is_ascii_hexdigit());
            runs.any(|run| run.len() >= SHORT_HASH_BYTES && run.parse::<u64>().is_err())
        };
        self.is_renumbered(page)
            && stamps::numbers(&self.chunk.text(page.title, page.words)).any(|word| !is_hash(word))
    }
}

/// The sizes of a page's text, in bytes.
#[derive(Default)]
struct Weights {
    total: usize,
    /// The part that is not boilerplate.
    own: usize,
    /// The part that no earlier page showed.
    new: usize,
}

impl Weights {
    fn new(chunks: &[Chunk], counts: &[u16]) -> Self {
        let mut weights = Self::default();
        for (chunk, &pages) in chunks.iter().zip(counts) {
            let weight = chunk.weight as usize;
            weights.total += weight;
            // Multiplying avoids branches, which would be unpredictable.
            weights.own += weight * usize::from(pages < BOILERPLATE_PAGES);
            weights.new += weight * usize::from(pages == 0);
        }
        weights
    }
}

impl BoilerplateCounts {
    pub fn new() -> Self {
        Self {
            slots: Slots::new(),
            budgets: PatternBudgets::default(),
        }
    }

    /// Fingerprints a page against the earlier pages of its domain.
    pub fn fingerprint(&self, page: FingerprintInput) -> (Fingerprint, CountedText) {
        let domain = xxh3_64(domain_of(page.link.parts().host).as_bytes());
        // Nearly every slot is a cache miss, so each is prefetched while the splitting goes on.
        let chunks = chunks::split_and_inspect(page.title, page.words, |chunk| {
            self.slots.prefetch(slot_index(domain, chunk.masked_hash));
            if chunk.has_numbers() {
                self.slots.prefetch(slot_index(domain, chunk.exact_hash));
            }
        });
        let masked_hashes = chunks.iter().map(|chunk| chunk.masked_hash);
        let counts = self.count(domain, masked_hashes.clone(), page.learn);
        let numbered = self.count_numbered(domain, &chunks, &counts, page.learn);

        let weights = Weights::new(&chunks, &counts);
        let is_all_boilerplate = weights.own < MIN_OWN_BYTES;
        let is_mostly_new = 2 * weights.new > weights.own;
        let outline = combined_hash(page.title, masked_hashes);
        let is_echo = is_all_boilerplate && self.is_echo(domain, page, outline);
        let is_stale =
            is_echo || (is_all_boilerplate && !self.is_new_by_numbers(domain, page, &numbered));

        let exact_hashes = chunks.iter().map(|chunk| chunk.exact_hash);
        let exact = if weights.new == 0 && !numbered.is_empty() {
            Some(combined_hash(page.title, exact_hashes.clone()))
        } else {
            None
        };
        let min_hash = if is_all_boilerplate {
            None
        } else {
            let own = exact_hashes
                .zip(&counts)
                .filter(|(_, pages)| **pages < BOILERPLATE_PAGES);
            MinHash::of(own.map(|(hash, _)| hash))
        };
        let has_text = weights.total > page.title.len();
        let fingerprint = Fingerprint {
            stale: is_stale,
            is_echo,
            has_own_numbers: numbered.iter().any(|chunk| chunk.is_renumbered(page)),
            exact,
            outline: has_text.then_some(outline),
            min_hash,
            has_own_passage: !is_mostly_new && has_new_passage(&chunks, &counts),
            template_unknown: is_mostly_new && weights.total - weights.own < PASSAGE_BYTES,
        };
        let has_own_figures =
            fingerprint.has_own_numbers && numbered.iter().any(|chunk| chunk.has_own_figure(page));
        let text = CountedText {
            domain,
            has_own_figures,
            chunks,
            counts,
        };
        (fingerprint, text)
    }

    /// Returns the slot for a hash, and the tag that the slot has if it is counting that hash.
    fn slot(&self, domain: u64, hash: u64) -> (&AtomicU16, u16) {
        let tag = ((domain ^ hash) >> 48) as u16 & !COUNT_MASK;
        (self.slots.at(slot_index(domain, hash)), tag)
    }

    /// Returns the number of earlier pages that showed each hash. With `learn`, this page is then
    /// added to the counts.
    #[inline(always)]
    fn count(
        &self,
        domain: u64,
        hashes: impl Iterator<Item = u64> + Clone,
        learn: bool,
    ) -> Vec<u16> {
        let slots = hashes.map(|hash| self.slot(domain, hash));
        // XOR leaves just the count if the tag matches, and a larger number if it does not.
        let mut counts: Vec<_> = slots
            .clone()
            .map(|(slot, tag)| slot.load(Relaxed) ^ tag)
            .collect();
        for pages in &mut counts {
            *pages = if *pages <= COUNT_MASK { *pages } else { 0 };
        }
        if !learn {
            return counts;
        }
        // Writing only after all reads makes a chunk that the page repeats count once.
        for ((slot, tag), pages) in slots.zip(&counts) {
            let stored = slot.load(Relaxed);
            // A colliding chunk does not evict one that several pages have shown. One collision in
            // four lowers its count, so that boilerplate outlasts the pages between its uses.
            let keeps_other_chunk = (stored & !COUNT_MASK != tag) & (stored & COUNT_MASK > 1);
            let decayed = stored.wrapping_sub(u16::from(tag & 0xc == 0));
            let incremented = tag | BOILERPLATE_PAGES.min(pages + 1);
            let updated = select_unpredictable(keeps_other_chunk, decayed, incremented);
            slot.store(updated, Relaxed);
        }
        counts
    }

    /// Counts the chunks that have numbers again, by their exact hashes. `counts` has the count of
    /// each chunk's masked hash.
    fn count_numbered<'a>(
        &self,
        domain: u64,
        chunks: &'a [Chunk],
        counts: &[u16],
        learn: bool,
    ) -> Vec<NumberedChunk<'a>> {
        let mut numbered = Vec::new();
        for (chunk, &pages) in chunks.iter().zip(counts) {
            if chunk.has_numbers() {
                numbered.push(NumberedChunk {
                    chunk,
                    pages_with_any_numbers: pages,
                    pages_with_same_numbers: 0,
                });
            }
        }
        let exact_hashes = numbered.iter().map(|entry| entry.chunk.exact_hash);
        let exact_counts = self.count(domain, exact_hashes, learn);
        for (entry, pages) in numbered.iter_mut().zip(exact_counts) {
            entry.pages_with_same_numbers = pages;
        }
        numbered
    }

    fn is_new(&self, domain: u64, hash: u64, learn: bool) -> bool {
        self.count(domain, std::iter::once(hash), learn) == [0]
    }

    /// Returns whether a page that has no words of its own counts as new because of its numbers.
    fn is_new_by_numbers(
        &self,
        domain: u64,
        page: FingerprintInput,
        numbered: &[NumberedChunk],
    ) -> bool {
        let url_numbers = UrlNumbers::new(&page.link.url, page.links.iter().map(|(_, link)| link));
        let mut hash_of_numbers = None;
        let mut convincing_numbers = foldhash::HashSet::default();
        for entry in numbered {
            let text = entry.chunk.text(page.title, page.words);
            for number in stamps::numbers(&text) {
                if url_numbers.account_for(number) {
                    continue;
                }
                // With a first seed of 0, a lone number would have the hash of its chunk, which has
                // been counted already.
                let seed = hash_of_numbers.unwrap_or(1);
                hash_of_numbers = Some(xxh3_64_with_seed(number.as_bytes(), seed));
                if entry.pages_with_same_numbers == 0 && !could_be_date_part(number) {
                    convincing_numbers.insert(xxh3_64(number.as_bytes()));
                }
            }
        }
        let Some(hash) = hash_of_numbers else {
            return false;
        };
        let is_convincing = convincing_numbers.len() >= 2;
        self.is_new(domain, hash, page.learn)
            && self.budgets.spend(domain, page.link, is_convincing)
    }

    /// Returns whether a page was served before under another path, and one of its own relative
    /// links led to it.
    ///
    /// This happens when a site answers every path with its home page: `/a/` then links to `/a/a/`,
    /// and so on for each link.
    fn is_echo(&self, domain: u64, page: FingerprintInput, outline: u64) -> bool {
        let descending_hrefs = page
            .links
            .iter()
            .map(|(_, link)| link.href.trim_start_matches("./"))
            .filter(|href| leads_to_subfolder(href));
        let led_here = |href: &str| {
            let parent = page.link.url.strip_suffix(href);
            parent.is_some_and(|parent| parent.ends_with('/'))
        };
        if !descending_hrefs.clone().any(led_here) {
            return false;
        }
        let document_hash = descending_hrefs.fold(outline, |hash, href| {
            xxh3_64_with_seed(href.as_bytes(), hash)
        });
        !self.is_new(domain, document_hash, page.learn)
    }
}

fn slot_index(domain: u64, hash: u64) -> u64 {
    domain.wrapping_add(hash % DOMAIN_SLOTS)
}

/// Returns one hash for a title and a sequence of chunks.
fn combined_hash(title: &str, chunk_hashes: impl Iterator<Item = u64>) -> u64 {
    let title_hash = xxh3_64(title.as_bytes());
    chunk_hashes.fold(title_hash, |combined, hash| combined.rotate_left(5) ^ hash)
}

fn leads_to_subfolder(href: &str) -> bool {
    href.contains('/') && !href.starts_with(['/', '.']) && !href.contains(':')
}

/// Returns whether a page has a passage that no earlier page showed. `counts` has the number of
/// earlier pages that showed each chunk.
fn has_new_passage(chunks: &[Chunk], counts: &[u16]) -> bool {
    let all_new = |counts: &[u16]| counts.iter().all(|pages| *pages == 0);
    let mut new_line_bytes = 0;
    let mut later_counts = counts;
    for line in chunks.chunk_by(|left, right| left.line == right.line) {
        let (line_counts, rest) = later_counts.split_at(line.len());
        later_counts = rest;
        if all_new(line_counts) {
            let bytes: usize = line.iter().map(|chunk| chunk.weight as usize).sum();
            // A new title says more than a new line of the same length.
            let is_title = line[0].line == 0;
            new_line_bytes += if is_title { 2 * bytes } else { bytes };
        }
        if line_counts.windows(PASSAGE_CHUNKS).any(all_new) {
            return true;
        }
    }
    new_line_bytes >= PASSAGE_BYTES
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prose(seed: u64, word_count: usize) -> String {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut words = Vec::<String>::new();
        for _ in 0..word_count {
            let length = rng.usize(3..9);
            words.push((0..length).map(|_| rng.lowercase()).collect());
        }
        words.join(" ")
    }

    fn is_stale(counts: &BoilerplateCounts, host: &str, words: &str) -> bool {
        let page = FingerprintInput {
            link: &Link::new(format!("http://{host}/"), LinkKind::Page),
            title: "Title",
            words,
            links: &[],
            learn: true,
        };
        counts.fingerprint(page).0.stale
    }

    fn min_hash(text: &str) -> MinHash {
        let chunks = chunks::split("", text);
        MinHash::of(chunks.iter().map(|chunk| chunk.exact_hash)).unwrap()
    }

    fn are_similar(left: &str, right: &str) -> bool {
        let left = min_hash(left);
        let right = min_hash(right);
        let share_a_band = left.bands.iter().zip(&right.bands).any(|(a, b)| a == b);
        share_a_band && left.resembles(right.signature)
    }

    #[test]
    fn a_page_is_stale_if_only_dates_and_the_numbers_in_its_url_set_it_apart() {
        let counts = BoilerplateCounts::new();
        let footer = prose(1, 200);
        let day =
            |n| format!("No events on 2031-04-{n} at /cal/x{n}\n{n}日の予定はありません\n{footer}");
        for n in 0..6 {
            let host = format!("s{n}.a.test");
            assert_eq!(is_stale(&counts, &host, &day(n)), n >= 3, "{n}");
        }
        let with_event = format!("Village fete today\n{}", day(7));
        assert!(!is_stale(&counts, "a.test", &with_event));
        assert!(!is_stale(&counts, "b.test", &day(7)));
        assert!(is_stale(&counts, "s8.a.test", &day(8)));
        let with_price = format!("{}\n14.50", day(9));
        assert!(!is_stale(&counts, "s9.a.test", &with_price));
    }

    #[test]
    fn small_edits_keep_a_text_similar_and_other_texts_are_not() {
        for seed in 0..30 {
            let article = prose(seed, 1000);
            let edited = format!("{} so {} Printed today.", &article[..900], &article[900..]);
            assert!(are_similar(&article, &edited), "{seed}");
            let rewritten = format!("{} {}", &article[..2000], prose(seed + 100, 700));
            assert!(!are_similar(&article, &rewritten), "{seed}");
            assert!(
                !are_similar(&prose(seed, 5), &prose(seed + 100, 5)),
                "{seed}"
            );
        }
    }
}
