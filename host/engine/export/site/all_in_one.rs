//! Recognises a page that only puts others together, as a manual's edition for printing does.
//!
//! Leaving such a page out must lose no text. So each part is read and must be a document, and the page
//! may have no passage that they lack.

use anyhow::Result;
use crawlhost_plugin::Output;
use foldhash::HashSet;

use super::claim::Claim;
use super::reader::SiteReader;
use super::survey::{self, Indexed};
use crate::export::row::ExportedCapture;
use crate::process::shingles;

const MIN_PARTS: usize = 3;
/// A shorter page is not worth the search.
const MIN_BYTES: usize = 4096;
/// The survey's estimate of a page's own prose is rough. With more than this, there is no search.
const MAX_ESTIMATED_OWN_SHARE: f32 = 0.5;
/// A page with more of the text than this is another edition, and no part.
const MAX_PART_SHARE: f32 = 0.8;
/// The whole has this share of a part's prose. It may lack the part's own contents and links.
const MIN_CONTAINED: f32 = 0.7;
/// The whole may have this share of text of its own, such as numbered headings.
const MAX_OWN_SHARE: f32 = 0.03;
/// It may have this many bytes of its own in a row, such as a title page.
const MAX_OWN_PASSAGE: usize = 300;
/// The search ends once it has read this many times the page's text. Each part has its menus too.
const MAX_READING: usize = 16;
/// It ends sooner if the pages that it reads are no distinct parts.
const MAX_WASTED_READING: usize = 2;
/// What reading any page is taken to cost, in bytes of text.
const READING_OVERHEAD_BYTES: usize = 1024;

/// The text of the parts that have been found.
#[derive(Default)]
struct Parts {
    first_url: Option<String>,
    /// How many were mostly new text when they were found, and how many shingles those brought. Pages
    /// that share a long boilerplate are each in the longest of them, but they are not distinct.
    distinct: usize,
    distinct_shingles: usize,
    shingles: HashSet<u64>,
    lines: HashSet<u64>,
}

impl Parts {
    fn add(&mut self, part: &ExportedCapture, whole: &HashSet<u64>) {
        let output = &part.result.handled.output;
        let own: HashSet<_> = shingles_of(output.content_or_words()).collect();
        let contained = own.intersection(whole);
        let is_new = |shingle: &&u64| !self.shingles.contains(shingle);
        let new = contained.clone().filter(is_new).count();
        if 2 * new > contained.count() {
            self.distinct += 1;
            self.distinct_shingles += new;
        }
        for text in [output.words(), output.content_or_words()] {
            self.shingles.extend(shingles_of(text));
            self.lines.extend(text.lines().map(line_hash));
        }
        self.first_url.get_or_insert_with(|| part.row.url.clone());
    }

    fn have(&self, line: &str) -> bool {
        let (mut known, mut all) = (0, 0);
        for shingle in shingles::of_line(line) {
            known += usize::from(self.shingles.contains(&shingle));
            all += 1;
        }
        4 * known > 3 * all || self.lines.contains(&line_hash(line))
    }

    /// Whether they have all of a page's text that matters. A line that is a link is in a table of
    /// contents.
    fn cover(&self, whole: &Output) -> bool {
        let links = whole.links.iter();
        let link_texts: HashSet<_> = links.map(|(_, link)| line_hash(&link.text)).collect();
        let content = whole.content_or_words();
        let (mut own, mut passage) = (0, 0);
        for line in content.lines() {
            if self.have(line) || link_texts.contains(&line_hash(line)) {
                passage = 0;
                continue;
            }
            own += line.len();
            passage += line.len();
            if passage > MAX_OWN_PASSAGE {
                return false;
            }
        }
        own as f32 <= MAX_OWN_SHARE * content.len() as f32
    }
}

fn is_contained(content: &str, whole: &HashSet<u64>) -> bool {
    let own: HashSet<_> = shingles_of(content).collect();
    own.intersection(whole).count() as f32 >= MIN_CONTAINED * own.len() as f32
}

fn shingles_of(text: &str) -> impl Iterator<Item = u64> {
    text.lines().flat_map(shingles::of_line)
}

fn line_hash(line: &str) -> u64 {
    shingles::hash_of(&shingles::words(line).collect::<Vec<_>>())
}

/// If a page is only other documents put together, returns the URL of the first of them.
///
/// `own_size` is the survey's estimate. `is_document` classifies a possible part.
pub fn first_part(
    whole: &Output,
    claim: Claim,
    own_size: usize,
    reader: &mut SiteReader,
    is_document: impl Fn(&mut ExportedCapture, &mut SiteReader) -> Result<bool>,
) -> Result<Option<String>> {
    let content = whole.content_or_words();
    if content.len() < MIN_BYTES || own_size as f32 > MAX_ESTIMATED_OWN_SHARE * content.len() as f32
    {
        return Ok(None);
    }
    let size = whole.words().len();
    // A marked page may be left out by `--skip`, so it cannot stand in for one that is not.
    let may_be_part = |page: &Indexed| {
        page.size as f32 <= MAX_PART_SHARE * size as f32
            && !page.is_gone
            && (claim.is_marked || !page.claim.is_marked)
    };
    let in_whole: HashSet<_> = shingles_of(content).collect();
    let mut parts = Parts::default();
    let mut tried = HashSet::default();
    let (mut read, mut wasted) = (0, 0);
    for shingle in shingles_of(content) {
        if parts.shingles.contains(&shingle) {
            continue;
        }
        let key = survey::shingle_key(reader.site, shingle);
        let holders = reader.survey().holders(key)?.best;
        for page in holders.into_iter().flatten().filter(may_be_part) {
            if parts.shingles.contains(&shingle) || !tried.insert(page.location.key()) {
                continue;
            }
            let distinct_before = parts.distinct;
            let excerpt = reader.excerpt_at(page.location);
            if excerpt.is_some_and(|excerpt| is_contained(&excerpt.content, &in_whole))
                && let Some(mut part) = reader.parse_at(page.location)
                && is_document(&mut part, reader)?
            {
                parts.add(&part, &in_whole);
            }
            let cost = page.size as usize + READING_OVERHEAD_BYTES;
            read += cost;
            if parts.distinct == distinct_before {
                wasted += cost;
            }
            if read > MAX_READING * size || wasted > MAX_WASTED_READING * size {
                return Ok(None);
            }
        }
    }
    let is_all_in_one = parts.distinct >= MIN_PARTS
        && 2 * parts.distinct_shingles >= in_whole.len()
        && parts.cover(whole);
    Ok(parts.first_url.filter(|_| is_all_in_one))
}
