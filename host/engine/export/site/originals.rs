//! Finds the page that another may be a view of, by its URL and by its text.

use std::cmp::Reverse;

use anyhow::Result;
use crawlhost_model::link::{UrlParts, names};
use crawlhost_plugin::{Comparison, Output};
use foldhash::HashSet;

use super::claim::Claim;
use super::reader::SiteReader;
use super::survey::{self, Indexed, SKETCH_SIZE};
use crate::export::row::ExportedCapture;
use crate::process::{comparison, links, shingles};

/// A page is looked up by more shingles than it is indexed by, so as to find a shorter original.
const LOOK_UPS: usize = 3 * SKETCH_SIZE;
/// A page that has this many of another's shingles may be its view.
const MIN_COMMON_SHINGLES: usize = 2;
/// A shingle that more pages have is in the template.
const MAX_HOLDERS: u32 = 64;
/// How many pages with common shingles a page is compared with.
const MAX_TEXT_CANDIDATES: usize = 2;
/// How many of a URL's parameters are left out in turn, to find the page that it is made from.
const MAX_PARAMETERS: usize = 6;
/// A page with less main content than this may be an extract of the page that links to it.
const MAX_EXTRACT_BYTES: usize = 800;
/// A page shows most of another if it has this share of its text.
const MOST: f32 = 0.7;

/// What the rest of its site has of a page's text.
pub struct Overlap {
    /// The share of its prose that no other page has.
    pub own_share: f32,
    pub original: Option<Comparison>,
}

/// Compares a page with those that have a better claim. Only if `with_deleted` do deleted pages count.
pub fn find(
    parsed: &ExportedCapture,
    claim: Claim,
    has_new_title: bool,
    with_deleted: bool,
    reader: &mut SiteReader,
) -> Result<Overlap> {
    let link = &parsed.capture.link;
    let output = &parsed.result.handled.output;
    let (own_share, mut candidates) = look_up_text(output, claim, with_deleted, reader)?;

    let mut urls = Vec::from_iter(links::other_canonical(link, output));
    let is_short = output.content_or_words().len() <= MAX_EXTRACT_BYTES;
    if claim.is_marked || own_share < 1.0 || is_short {
        urls.extend(plainer_urls(&link.url));
    }
    if is_short && !has_new_title {
        urls.extend(link.referrer.as_deref().map(String::from));
    }
    for url in urls {
        candidates.extend(reader.survey().page_at(&url)?);
    }
    candidates.retain(|other| other.claim < claim && (with_deleted || !other.is_gone));
    candidates.sort_unstable();
    candidates.dedup();
    Ok(Overlap {
        own_share,
        original: likest(output, candidates, reader),
    })
}

/// Returns the share of a page's prose that is its own, and the pages that have most of the rest.
fn look_up_text(
    output: &Output,
    claim: Claim,
    with_deleted: bool,
    reader: &SiteReader,
) -> Result<(f32, Vec<Indexed>)> {
    let sketch = survey::sketch(output, LOOK_UPS);
    let content = output
        .content_or_words()
        .lines()
        .flat_map(shingles::of_line);
    let indexed = &sketch[..sketch.len().min(SKETCH_SIZE)];
    let is_indexed = |shingle: &u64| indexed.last().is_some_and(|highest| shingle <= highest);
    let in_content: HashSet<_> = content.filter(is_indexed).collect();

    let mut survey = reader.survey();
    let mut others = Vec::new();
    let mut shared = 0;
    for shingle in &sketch {
        let holders = survey.holders(survey::shingle_key(reader.site, *shingle))?;
        let pages = holders.best.into_iter().flatten();
        let other_pages = pages.filter(|page| page.claim != claim);
        shared += usize::from(in_content.contains(shingle) && other_pages.clone().count() > 0);
        if holders.count <= MAX_HOLDERS {
            others.extend(
                other_pages.filter(|page| page.claim < claim && (with_deleted || !page.is_gone)),
            );
        }
    }
    others.sort_unstable();
    let mut groups: Vec<_> = others.chunk_by(|left, right| left == right).collect();
    groups.retain(|same| same.len() >= MIN_COMMON_SHINGLES.min(sketch.len()));
    groups.sort_by_key(|same| Reverse(same.len()));
    groups.truncate(MAX_TEXT_CANDIDATES);

    let sampled = indexed
        .iter()
        .filter(|shingle| in_content.contains(shingle));
    let own_share = 1.0 - shared as f32 / sampled.count().max(1) as f32;
    Ok((own_share, groups.into_iter().map(|same| same[0]).collect()))
}

/// Returns the comparison with the first candidate that the page shows most of. Failing that, returns
/// the closest.
fn likest(
    output: &Output,
    candidates: Vec<Indexed>,
    reader: &mut SiteReader,
) -> Option<Comparison> {
    let likeness = |comparison: &Comparison| comparison.shared * comparison.covered;
    let mut best: Option<Comparison> = None;
    for candidate in candidates {
        let Some(other) = reader.excerpt_at(candidate.location) else {
            continue;
        };
        let found = comparison::compare(output, &other);
        if found.covered >= MOST {
            return Some(found);
        }
        if best
            .as_ref()
            .is_none_or(|best| likeness(&found) > likeness(best))
        {
            best = Some(found);
        }
    }
    best
}

/// Returns a URL without an action in its path, without its query, and without each parameter.
fn plainer_urls(url: &str) -> Vec<String> {
    let parts = UrlParts::of(url);
    let Some((base, query)) = url.split_once('?') else {
        let parent = names::parent_of_action(&parts).map(|path| format!("{}{path}", parts.origin));
        return parent.map_or(Vec::new(), |parent| vec![format!("{parent}/"), parent]);
    };
    let mut urls = vec![base.to_owned()];
    let count = names::parameters(&parts).count();
    if (2..=MAX_PARAMETERS).contains(&count) {
        let separator = if query.contains('&') { "&" } else { ";" };
        for left_out in 0..count {
            let pairs = query.split(separator).enumerate();
            let kept = pairs.filter(|(index, _)| *index != left_out);
            let kept: Vec<_> = kept.map(|(_, pair)| pair).collect();
            urls.push(format!("{base}?{}", kept.join(separator)));
        }
    }
    urls
}
