//! Measures how much of a page's text is its own, even where another page has it in other markup.
//!
//! A fixed table remembers a sample of the shingles that each domain has lately shown, with the
//! shape of the URL that had each first. Forgetting one is safe: it makes a page look newer than it
//! is, which never causes a URL to be held.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crawlhost_model::link::shape::{MAX_TAG, ShapeTag};
use crawlhost_model::link::{Link, names};
use crawlhost_model::site::Retraction;
use crawlhost_util::memory::Slots;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::fingerprint::{BOILERPLATE_PAGES, CountedText};
use super::shingles;
use super::stamps::without_stamps;

const SLOTS: usize = 1 << 19;
/// One shingle in this many is remembered.
const SAMPLING_RATE: u64 = 4;
/// Shingles are taken from this much of a page's text. Beyond it, a line must recur exactly.
const MAX_SHINGLED_BYTES: usize = 2048;
/// A shorter line is a heading, a label or a cell.
const MIN_PROSE_BYTES: usize = 48;
/// A page that repeats this much prose of a page of another shape is a rendering of it, whose short
/// lines differ only by their markup.
const MIN_REPEATED_BYTES: usize = 100;
/// With this many bytes of its own, a page need not be measured any further.
const PLENTY: usize = 1024;
const MAX_SHORT_LINES: usize = 256;
const MAX_RETRACTIONS: usize = 8;

/// The URL that first showed a shingle.
#[derive(Clone, Copy, PartialEq)]
struct Owner {
    /// 0 if the URL has no shape.
    tag: ShapeTag,
    /// The parameters of its query, up to three. The fewer, the better its claim to the text.
    parameters: u16,
}

impl Owner {
    /// The owner of text that has turned out to be no page's own.
    const NOBODY: Owner = Owner {
        tag: MAX_TAG,
        parameters: 0,
    };

    fn from_bits(bits: u16) -> Self {
        Self {
            tag: bits & MAX_TAG,
            parameters: bits >> MAX_TAG.count_ones(),
        }
    }

    fn to_bits(self) -> u16 {
        self.tag | (self.parameters << MAX_TAG.count_ones())
    }
}

/// How a page's text compares with the earlier pages of its domain. Sizes are in bytes.
#[derive(Default)]
pub struct Novelty {
    pub template_size: usize,
    pub own_size: usize,
    /// The prose that it repeats from pages of other shapes.
    repeated_size: usize,
    /// The sampled shingles that are now credited to its shape.
    pub own_shingles: u16,
    pub retractions: Vec<Retraction>,
}

impl Novelty {
    fn repeats_another_page(&self) -> bool {
        self.repeated_size >= MIN_REPEATED_BYTES
    }

    fn retract(&mut self, tag: ShapeTag) {
        let retractions = &mut self.retractions;
        if let Some(known) = retractions.iter_mut().find(|known| known.tag == tag) {
            known.shingles += 1;
        } else if tag != 0 && retractions.len() < MAX_RETRACTIONS {
            retractions.push(Retraction { tag, shingles: 1 });
        }
    }
}

/// What else a domain is remembered to have shown.
#[derive(Clone, Copy)]
pub enum Label {
    Title,
    LinkText,
    /// The name in a page's URL.
    Name,
    /// The whole main content of a revisited page.
    Content,
    /// These two have no text. They say that the domain has had such a page.
    IndexablePage,
    ProseBehindQuery,
}

/// What the pages of all domains have lately shown. All workers share one.
#[derive(Default)]
pub struct SeenText {
    /// Each has 16 bits of a hash, and then its [`Owner`].
    slots: Slots<AtomicU32, SLOTS>,
}

impl SeenText {
    /// Remembers that a domain has shown a label, and returns whether that is new.
    pub fn remember(&self, domain: u64, kind: Label, label: &str) -> bool {
        let hash = label_hash(domain, kind, label);
        let is_first = self.owner_of(hash).is_none();
        self.set_owner(hash, Owner::NOBODY);
        is_first
    }

    pub fn has_seen(&self, domain: u64, kind: Label, label: &str) -> bool {
        self.owner_of(label_hash(domain, kind, label)).is_some()
    }

    /// Measures a page, and remembers its text. `tag` is that of its shape, or else 0.
    pub fn measure(&self, link: &Link, tag: ShapeTag, words: &str, text: &CountedText) -> Novelty {
        let page = Owner {
            tag,
            parameters: names::parameters(&link.parts()).take(3).count() as u16,
        };
        let mut novelty = Novelty::default();
        let file_name = names::file_name(&link.parts());
        let mut short_lines = Vec::new();
        let mut bytes_left = MAX_SHINGLED_BYTES;
        let mut reclaimed = 0;
        let may_follow_views = self.has_seen(text.domain, Label::ProseBehindQuery, "");
        let mut later_counts = text.counts.as_slice();
        for chunks in text.chunks.chunk_by(|left, right| left.line == right.line) {
            if bytes_left == 0 && novelty.own_size >= PLENTY {
                break;
            }
            let (counts, rest) = later_counts.split_at(chunks.len());
            later_counts = rest;
            // Line 0 is the title, which is not among the words.
            if chunks[0].line == 0 {
                continue;
            }
            let range = chunks[0].range_to(&chunks[chunks.len() - 1]);
            let line = words.get(range).unwrap_or_default();
            if counts.iter().all(|pages| *pages >= BOILERPLATE_PAGES) {
                novelty.template_size += line.len();
                // A page's own text counts as boilerplate if three of its views came before it.
                if may_follow_views
                    && line.len() >= MIN_PROSE_BYTES
                    && reclaimed < MAX_SHINGLED_BYTES
                {
                    reclaimed += line.len();
                    self.reclaim(
                        start_of(line, MAX_SHINGLED_BYTES),
                        text.domain,
                        page,
                        &mut novelty,
                    );
                }
                continue;
            }
            let is_new = counts.iter().all(|pages| *pages == 0);
            let is_prose = line.len() >= MIN_PROSE_BYTES && !is_record(line, file_name);
            if is_prose && bytes_left > 0 {
                let start = start_of(line, bytes_left);
                bytes_left = bytes_left.saturating_sub(line.len());
                if self.measure_prose(start, text.domain, page, &mut novelty) {
                    continue;
                }
            } else if is_prose && is_new {
                novelty.own_size += line.len();
                continue;
            }
            if is_new
                && short_lines.len() < MAX_SHORT_LINES
                && chunks.iter().any(|chunk| chunk.weight > 0)
            {
                short_lines.push(line);
            }
        }
        if !novelty.repeats_another_page() && novelty.own_size < PLENTY {
            short_lines.sort_unstable();
            short_lines.dedup();
            novelty.own_size +=
                self.size_without_names(&short_lines, link, text.domain, novelty.own_size);
        }
        // Other numbers in a known sentence are content too, as in a catalogue of parts.
        if text.has_own_figures && !novelty.repeats_another_page() {
            novelty.own_size += 1;
        }
        if page.parameters > 0 && novelty.own_shingles > 0 {
            self.remember(text.domain, Label::ProseBehindQuery, "");
        }
        novelty
    }

    /// Takes over those of a line's shingles that a URL with a worse claim has.
    fn reclaim(&self, line: &str, domain: u64, page: Owner, novelty: &mut Novelty) {
        for hash in self.sampled_shingles(line, domain) {
            if let Some(owner) = self.owner_of(hash)
                && owner.parameters > page.parameters
            {
                novelty.retract(owner.tag);
                self.set_owner(hash, page);
            }
        }
    }

    /// Adds a line to `novelty`. Returns false if it has no sampled shingle to go by.
    fn measure_prose(&self, line: &str, domain: u64, page: Owner, novelty: &mut Novelty) -> bool {
        let (mut own, mut repeated, mut total) = (0, 0, 0);
        for hash in self.sampled_shingles(line, domain) {
            total += 1;
            match self.owner_of(hash) {
                None => {}
                Some(owner) if owner.parameters > page.parameters => novelty.retract(owner.tag),
                // What two pages of one shape both say belongs to neither.
                Some(owner) if owner.tag == page.tag && owner.tag != 0 => {
                    novelty.retract(owner.tag);
                    self.set_owner(hash, Owner::NOBODY);
                    continue;
                }
                Some(owner) => {
                    repeated += usize::from(owner != Owner::NOBODY);
                    continue;
                }
            }
            own += 1;
            self.set_owner(hash, page);
        }
        novelty.own_shingles = novelty.own_shingles.saturating_add(own as u16);
        if 2 * own > total {
            novelty.own_size += line.len();
        } else if 2 * repeated >= total && total > 0 {
            novelty.repeated_size += line.len();
        }
        total > 0
    }

    /// Returns the size, without stamps, of the lines that mention no name in the URL, and no file of the site. One
    /// such as "History of Tides" is new on each view, and says nothing.
    fn size_without_names(
        &self,
        lines: &[&str],
        link: &Link,
        domain: u64,
        known_size: usize,
    ) -> usize {
        let size: usize = lines.iter().map(|line| line.len()).sum();
        if size == 0 || size + known_size >= PLENTY {
            return size;
        }
        let names: Vec<String> = names::all(&link.parts())
            .filter(|name| !name.bytes().all(|byte| byte.is_ascii_digit()))
            .map(names::letters_of)
            .filter(|name| name.len() > 2)
            .collect();
        let is_file = |word: &str| {
            word.contains('.') && self.has_seen(domain, Label::Name, &names::letters_of(word))
        };
        let lacks_name = |line: &&&str| {
            let letters = names::letters_of(line);
            !names.iter().any(|name| letters.contains(name)) && !line.split(' ').any(is_file)
        };
        let words = lines
            .iter()
            .filter(lacks_name)
            .flat_map(|line| without_stamps(line));
        words.map(str::len).sum()
    }

    /// Returns the hashes of a line's sampled shingles. Each slot is a cache miss, so all are
    /// prefetched first.
    fn sampled_shingles(&self, line: &str, domain: u64) -> Vec<u64> {
        let sampled =
            shingles::of_line(line).filter(|hash| (hash >> 40).is_multiple_of(SAMPLING_RATE));
        let hashes = sampled.map(|hash| hash ^ domain);
        hashes.inspect(|hash| self.slots.prefetch(*hash)).collect()
    }

    fn owner_of(&self, hash: u64) -> Option<Owner> {
        let stored = self.slots.at(hash).load(Relaxed);
        (stored >> 16 == check_bits(hash)).then(|| Owner::from_bits(stored as u16))
    }

    fn set_owner(&self, hash: u64, owner: Owner) {
        let stored = check_bits(hash) << 16 | u32::from(owner.to_bits());
        self.slots.at(hash).store(stored, Relaxed);
    }
}

fn label_hash(domain: u64, kind: Label, label: &str) -> u64 {
    let seed = xxh3_64_with_seed(&[kind as u8], domain);
    xxh3_64_with_seed(label.as_bytes(), seed)
}

fn start_of(line: &str, max_bytes: usize) -> &str {
    &line[..line.floor_char_boundary(max_bytes)]
}

/// Returns the bits of a hash that its slot keeps. They are never 0, which an empty slot has.
fn check_bits(hash: u64) -> u32 {
    ((hash >> 48) as u32).max(1)
}

/// Whether a line is like a row of a log, and so is no prose: it is short, and has many figures or
/// the page's file name.
fn is_record(line: &str, file_name: Option<&str>) -> bool {
    const MAX_BYTES: usize = 160;
    if line.len() > MAX_BYTES {
        return false;
    }
    6 * line.bytes().filter(u8::is_ascii_digit).count() > line.len()
        || file_name.is_some_and(|name| line.contains(name))
}
