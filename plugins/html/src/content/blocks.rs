//! Gives each run of text a key, by which the host learns what recurs on a site's pages.
//!
//! A key stands for the text and for its place, which is the names of the elements above it. Stamps
//! are left out, so "Updated 2031-05-04" recurs on pages that were updated on other days.

use std::ops::Range;

use crawlhost_sdk::Output;

use super::node_set::NodeSet;
use super::typed;
use crate::tree::Node;

const GOOD_SHARE: f32 = 0.4;
pub const MOST: f32 = 0.75;
/// Pages of different origins have fewer blocks in common than this, such as "Skip to content".
const MIN_TEMPLATE_BLOCKS: usize = 6;
const MONTHS: [&str; 12] = [
    "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
];
const DOWNLOADS: [&str; 14] = [
    "pdf", "zip", "gz", "xz", "doc", "docx", "xls", "xlsx", "ppt", "pptx", "csv", "epub", "mp3",
    "mp4",
];
const FNV_OFFSET: u64 = 0xcbf2_9ce4_8422_2325;
const FNV_PRIME: u64 = 0x0100_0000_01b3;

/// A text node that is not blank.
pub struct Block<'a> {
    pub node: Node<'a>,
    pub key: u64,
    /// The key of its place alone.
    pub place: u64,
    /// The size in bytes of its words, without stamps.
    pub size: u32,
    /// True if it is the text of a link to a file for download. Its key then has the link's target.
    pub is_download: bool,
    pub has_stamp: bool,
    /// True if a stamp is a date, a time or a version, and so may be what the page is about.
    pub has_date: bool,
}

/// How many of a site's pages have a block.
#[derive(Clone, Copy, PartialEq)]
pub enum Recurrence {
    Own,
    /// A good share of them, or most of those that have any text in its place. A site may have
    /// several kinds of page.
    Some,
    Most,
}

/// A page's blocks, and how far each recurs on its site.
pub struct SiteBlocks<'a> {
    /// In document order.
    pub blocks: Vec<Block<'a>>,
    pub recurrences: Vec<Recurrence>,
    /// The template, if the page is [typed out](typed). In document order.
    pub typed_template: Vec<Node<'a>>,
}

impl<'a> SiteBlocks<'a> {
    /// Tells the host a page's blocks. Returns `None` if it does not know the page's site.
    pub fn ask(page: Node<'a>, visible: &NodeSet, out: &mut Output) -> Option<Self> {
        let blocks = blocks(page, visible);
        let recurrences = recurrences(&blocks, out);
        let typed_template = typed::template(page, visible, out);
        Some(Self {
            blocks,
            recurrences: recurrences?,
            typed_template,
        })
    }

    /// Whether the page is like its site's others. A host may also serve pages that share nothing.
    pub fn has_template(&self) -> bool {
        let recurring = self
            .recurrences
            .iter()
            .filter(|&&recurrence| recurrence != Recurrence::Own);
        self.recurrences.contains(&Recurrence::Most) || recurring.count() >= MIN_TEMPLATE_BLOCKS
    }

    /// Whether any block among these nodes is the page's own.
    pub fn is_own(&self, ids: &Range<usize>) -> bool {
        let position = |id| self.blocks.partition_point(|block| block.node.id < id);
        self.recurrences[position(ids.start)..position(ids.end)].contains(&Recurrence::Own)
    }
}

fn recurrences(blocks: &[Block], out: &mut Output) -> Option<Vec<Recurrence>> {
    let keys = blocks.iter().flat_map(|block| [block.key, block.place]);
    let shares = out.recurrence(&keys.collect::<Vec<_>>());
    let recurrence = |&[text, place]: &[f32; 2]| {
        if text >= MOST {
            Recurrence::Most
        } else if text >= GOOD_SHARE || (text > 0.0 && text >= MOST * place) {
            Recurrence::Some
        } else {
            Recurrence::Own
        }
    };
    (!shares.is_empty()).then(|| shares.as_chunks().0.iter().map(recurrence).collect())
}

/// Returns the visible blocks of a page, in document order.
fn blocks<'a>(page: Node<'a>, visible: &NodeSet) -> Vec<Block<'a>> {
    let mut places = vec![FNV_OFFSET; page.span().end];
    let mut blocks = Vec::new();
    for node in page.descendants().filter(|&node| visible.contains(node)) {
        let parent = node.parent().unwrap_or(page);
        if !node.is_text() {
            places[node.id] = hash(places[parent.id], node.name());
        } else if !node.is_blank_text() {
            let mut block = block(node, places[parent.id], parent.name() == "time");
            if parent.name() == "a"
                && let Some(href) = parent.attribute("href").filter(|href| is_download(href))
            {
                block.key = hash(block.key, href.rsplit('/').next().unwrap_or_default());
                block.is_download = true;
            }
            blocks.push(block);
        }
    }
    blocks
}

fn block(node: Node, place: u64, is_time: bool) -> Block {
    let words = Words::of(node.text(), place, is_time);
    Block {
        node,
        key: words.key,
        place,
        size: words.size,
        is_download: false,
        has_stamp: words.has_stamp,
        has_date: words.has_date,
    }
}

/// What a text has that may recur. The fields are those of [`Block`].
pub struct Words {
    pub key: u64,
    pub size: u32,
    has_stamp: bool,
    has_date: bool,
}

impl Words {
    pub fn of(text: &str, place: u64, is_time: bool) -> Self {
        let words = || text.split_ascii_whitespace();
        let has_digit = text.bytes().any(|byte| byte.is_ascii_digit());
        let has_date = has_digit && words().any(is_year) && words().any(is_month);
        let mut found = Self {
            key: hash(place, ""),
            size: 0,
            has_stamp: false,
            has_date: false,
        };
        for word in words() {
            let is_in_date =
                has_date && (is_month(word) || word.starts_with(|c: char| c.is_ascii_digit()));
            if is_time || is_in_date || is_stamp(word, has_digit) {
                found.has_stamp = true;
                found.has_date |= is_time || is_in_date || is_figures(word);
                continue;
            }
            // The last page's "Previous:" lacks the separator that follows "Next" on the others.
            if !matches!(word, "," | "|" | "·" | "•") {
                found.key = hash(found.key, word);
            }
            found.size += word.len() as u32;
        }
        found
    }
}

fn hash(seed: u64, text: &str) -> u64 {
    // No text has the byte 0xff, so it marks the end.
    let bytes = text.bytes().chain([0xff]);
    bytes.fold(seed, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(FNV_PRIME)
    })
}

/// Matches a path, a clock time, a date in figures, or a hash. A price or a count is no stamp.
fn is_stamp(word: &str, may_have_digit: bool) -> bool {
    let word = word.trim_matches(|c: char| matches!(c, '.' | ',' | '(' | ')'));
    if word.len() > 8 && word.contains('/') && word.contains('.') {
        return true;
    }
    if !may_have_digit || !word.bytes().any(|byte| byte.is_ascii_digit()) {
        return false;
    }
    let is_hash = word.len() >= 7
        && word.bytes().all(|byte| byte.is_ascii_hexdigit())
        && word.bytes().any(|byte| byte.is_ascii_alphabetic());
    is_hash || is_figures(word)
}

/// Matches a clock time, a date in figures, or a version.
fn is_figures(word: &str) -> bool {
    let word = word.trim_matches(['.', ',', '(', ')']);
    let count = |wanted: char| word.matches(wanted).count();
    word.starts_with(|c: char| c.is_ascii_digit())
        && (count(':') > 0
            || ['-', '/', '.']
                .into_iter()
                .any(|separator| count(separator) >= 2))
}

fn is_download(href: &str) -> bool {
    let path = href.split(['?', '#']).next().unwrap_or_default();
    let (_, extension) = path.rsplit_once('.').unwrap_or_default();
    DOWNLOADS
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known))
}

fn is_year(word: &str) -> bool {
    let word = word.trim_end_matches(['.', ',']);
    word.len() == 4 && matches!(word.parse(), Ok(1900..=2100_u16))
}

fn is_month(word: &str) -> bool {
    let start = word.get(..3).unwrap_or_default();
    word.len() <= "September,".len() && MONTHS.iter().any(|month| start.eq_ignore_ascii_case(month))
}
