//! Reads every page once, and indexes what is needed to compare it with the others later.

use anyhow::Result;
use crawlhost_archive::Capture;
use crawlhost_model::link::{CaptureLocation, Key, UrlParts, names};
use crawlhost_model::web::mime;
use crawlhost_plugin::{Output, Wants};
use crawlhost_state::TempMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::claim::{Claim, parameter_count};
use super::lowest::keep_lowest;
use super::samples::{Sample, Samples};
use super::versions;
use super::view_shapes::ViewShapes;
use crate::export::context::ExportContext;
use crate::export::corrections::Corrections;
use crate::export::in_order::map_in_order;
use crate::export::pipeline::{self, Pass};
use crate::export::row::ExportedCapture;
use crate::process::{Parser, evidence, links, shingles};

/// A page is indexed by this many of its shingles: those with the lowest hashes.
pub const SKETCH_SIZE: usize = 16;
/// A page with more shingles than this, its template's included, is no notice.
const MAX_NOTICE_SHINGLES: usize = 100;
const MAX_NOTICE_LINES: usize = 256;
/// For each shingle, the index keeps this many of the pages that have it.
const HOLDERS_KEPT: usize = 2;

/// A page that could be the original of another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Indexed {
    pub claim: Claim,
    /// True if the page has been deleted, and this is its last version.
    pub is_gone: bool,
    pub location: CaptureLocation,
    /// The length of its visible text.
    pub size: u32,
}

/// The pages that have some shingle, title or name.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Holders {
    pub count: u32,
    /// Those with the best claims, best first.
    pub best: [Option<Indexed>; HOLDERS_KEPT],
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct SiteStats {
    /// True if some page lacks `noindex`.
    pub has_indexable_page: bool,
    /// How many different titles its pages have.
    pub titles: u32,
}

/// What the survey keeps of one page.
struct SurveyedPage {
    page: Indexed,
    url: Key,
    site: u64,
    /// The keys of its sketch, its title and its name.
    texts: Vec<Key>,
    title: Option<Key>,
    /// If it may be a notice, the keys of its lines, and a hash of the name in its URL.
    notice_lines: Vec<Key>,
    name: u64,
    sample: Option<Sample>,
    is_indexable: bool,
}

/// What the survey finds in one capture.
struct Findings {
    /// Its URL, if the site says that there is no such page.
    missing: Option<Key>,
    page: Option<SurveyedPage>,
}

/// An index of the pages of all sites, in bounded memory.
#[derive(Default)]
pub struct Survey {
    by_url: TempMap<Indexed>,
    by_text: TempMap<Holders>,
    samples: Samples,
    /// For each line of a possible notice, the name of its page, or `None` if it is on several.
    notice_lines: TempMap<Option<u64>>,
    /// The URLs that the site says do not exist.
    missing: TempMap<()>,
    stats: TempMap<SiteStats>,
}

impl Survey {
    pub fn read(
        context: &ExportContext,
        corrections: &mut Corrections,
        shapes: &ViewShapes,
    ) -> Result<Self> {
        let mut survey = Self::default();
        pipeline::map_captures(
            context,
            Pass::Learning,
            corrections,
            &|_| true,
            |capture, parser| examine(context, shapes, capture, parser),
            |findings| survey.add_findings(findings),
        )?;
        Ok(survey)
    }

    /// Adds the captures that `next` yields, which may be later versions of pages that it has.
    pub fn extend(
        &mut self,
        context: &ExportContext,
        shapes: &ViewShapes,
        next: impl FnMut() -> Result<Option<Capture>> + Send,
    ) -> Result<()> {
        let examine = |capture, parser: &mut Parser| examine(context, shapes, capture, parser);
        map_in_order(context, next, examine, |findings| {
            self.add_findings(findings)
        })
    }

    fn add_findings(&mut self, findings: Findings) -> Result<()> {
        if let Some(url) = findings.missing {
            self.missing.put(url, ())?;
        }
        findings.page.map_or(Ok(()), |page| self.add(page))
    }

    fn add(&mut self, surveyed: SurveyedPage) -> Result<()> {
        let page = surveyed.page;
        self.by_url.put(surveyed.url, page)?;
        for key in surveyed.texts {
            let mut holders = self.holders(key)?;
            // A page does not share its text with its own earlier version.
            let mut best = holders.best.iter_mut().flatten();
            if let Some(earlier) = best.find(|other| other.claim == page.claim) {
                *earlier = page;
            } else {
                holders.count = holders.count.saturating_add(1);
                keep_lowest(&mut holders.best, page);
            }
            self.by_text.put(key, holders)?;
        }
        for key in surveyed.notice_lines {
            let name = Some(surveyed.name);
            let is_only_page = self
                .notice_lines
                .get(key)?
                .is_none_or(|other| other == name);
            self.notice_lines.put(key, name.filter(|_| is_only_page))?;
        }
        let mut stats = self.stats(surveyed.site)?;
        stats.has_indexable_page |= surveyed.is_indexable;
        if let Some(title) = surveyed.title {
            stats.titles = stats
                .titles
                .saturating_add((self.holders(title)?.count == 1).into());
        }
        self.stats.put(Key::new(0, surveyed.site), stats)?;
        if let Some(sample) = surveyed.sample {
            self.samples.add(surveyed.site, sample)?;
        }
        Ok(())
    }

    pub fn page_at(&mut self, url: &str) -> Result<Option<Indexed>> {
        self.by_url.get(Key::of_url(url))
    }

    pub fn is_missing(&mut self, url: &str) -> Result<bool> {
        Ok(self.missing.get(Key::of_url(url))?.is_some())
    }

    /// Whether several unrelated pages have changed into short ones with this line.
    pub fn is_common_notice(&mut self, site: u64, line: &str) -> Result<bool> {
        Ok(self.notice_lines.get(line_key(site, line))? == Some(None))
    }

    pub fn stats(&mut self, site: u64) -> Result<SiteStats> {
        Ok(self.stats.get(Key::new(0, site))?.unwrap_or_default())
    }

    pub fn holders(&mut self, text: Key) -> Result<Holders> {
        Ok(self.by_text.get(text)?.unwrap_or_default())
    }

    /// Returns the pages to learn a site's template from.
    pub fn template_samples(&mut self, site: u64) -> Result<Vec<CaptureLocation>> {
        self.samples.of(site)
    }
}

fn examine(
    context: &ExportContext,
    shapes: &ViewShapes,
    capture: Capture,
    parser: &mut Parser,
) -> Result<Findings> {
    let is_gone = matches!(capture.response.status, 404 | 410) || capture.annotations.soft_404;
    let has_view_shape = shapes.covers(&capture.link.url)?;
    Ok(Findings {
        missing: is_gone.then(|| Key::of_url(&capture.link.url)),
        page: last_good_version(capture, context)
            .filter(|capture| !capture.link.is_request())
            .and_then(|capture| describe(context, capture, has_view_shape, is_gone, parser)),
    })
}

/// For a page that has turned into a 404, returns what it was before.
fn last_good_version(capture: Capture, context: &ExportContext) -> Option<Capture> {
    if matches!(capture.response.status, 404 | 410) {
        return versions::last_version(&capture, &context.dir.archive());
    }
    Some(capture)
}

/// Returns `None` for a capture that can be nobody's original.
fn describe(
    context: &ExportContext,
    capture: Capture,
    has_view_shape: bool,
    is_gone: bool,
    parser: &mut Parser,
) -> Option<SurveyedPage> {
    let may_be_page = capture.response.is_success() || capture.is_unmodified();
    if !may_be_page || !capture.link.kind.is_page() {
        return None;
    }
    let wants = Wants {
        pages: true,
        ..Wants::default()
    };
    let parsed = ExportedCapture::new(capture, &context.dir.archive(), parser, wants, None);
    let ExportedCapture {
        result, capture, ..
    } = parsed;
    let link = &capture.link;
    let original = capture.duplicate_of.as_deref();
    let is_copy = original.is_some_and(|original| !is_plainer(&link.url, original));
    let output = &result.handled.output;
    let mime = &result.page.mime;
    if is_copy || output.words().is_empty() || mime::is_index(mime) {
        return None;
    }

    let site = site_of(&link.url);
    let claim = Claim::of(link, mime, output, has_view_shape);
    let name_key = name_key(site, &link.url);
    let sketch = sketch(output, SKETCH_SIZE).into_iter();
    let mut texts: Vec<_> = sketch.map(|shingle| shingle_key(site, shingle)).collect();
    let title = title_key(site, output).filter(|_| !is_gone);
    texts.extend(title.into_iter().chain(name_key.filter(|_| !is_gone)));
    let is_stub = links::refresh_target(link, &result).is_some();
    let may_be_sample = !has_view_shape && !is_stub && !is_gone && mime.contains("html");
    Some(SurveyedPage {
        page: Indexed {
            claim,
            is_gone,
            location: capture.location,
            size: output.words().len().try_into().unwrap_or(u32::MAX),
        },
        url: Key::of_url(&link.url),
        site,
        texts,
        title,
        notice_lines: notice_lines(site, &capture, output),
        name: name_key.map_or(claim.sample_order().into(), |key| key.mixed_bits()),
        sample: may_be_sample
            .then(|| Sample::of(&capture, output, claim))
            .flatten(),
        is_indexable: !evidence::is_noindex(output),
    })
}

/// Returns the keys of a page's lines if it has ever changed and now has little prose, as one that
/// has been replaced by a notice does.
fn notice_lines(site: u64, capture: &Capture, output: &Output) -> Vec<Key> {
    let history = capture.history();
    let lines = output.words().lines();
    let mut shingles = lines.clone().flat_map(shingles::of_line);
    if history.changed_at == history.first_at || shingles.nth(MAX_NOTICE_SHINGLES).is_some() {
        return Vec::new();
    }
    lines
        .take(MAX_NOTICE_LINES)
        .map(|line| line_key(site, line))
        .collect()
}

fn line_key(site: u64, line: &str) -> Key {
    Key::new(0, xxh3_64_with_seed(line.as_bytes(), site))
}

/// Whether a copy has a better URL than its original on the same site, and so takes its place.
pub fn is_plainer(copy: &str, original: &str) -> bool {
    site_of(copy) == site_of(original) && parameter_count(copy) < parameter_count(original)
}

pub fn site_of(url: &str) -> u64 {
    xxh3_64(UrlParts::of(url).authority().as_bytes())
}

pub fn title_key(site: u64, output: &Output) -> Option<Key> {
    let title = evidence::title_without_hashes(output);
    (!title.is_empty()).then(|| Key::new(1, xxh3_64_with_seed(title.as_bytes(), site)))
}

pub fn name_key(site: u64, url: &str) -> Option<Key> {
    let name = names::page_name(&UrlParts::of(url))?;
    Some(Key::new(2, xxh3_64_with_seed(name.as_bytes(), site)))
}

/// A sketch's hashes start with zeros, and a key's must be spread evenly.
pub fn shingle_key(site: u64, shingle: u64) -> Key {
    Key::new(0, xxh3_64_with_seed(&shingle.to_le_bytes(), site))
}

/// Returns the `size` shingles of a page that have the lowest hashes, lowest first.
pub fn sketch(output: &Output, size: usize) -> Vec<u64> {
    let mut lowest = vec![None; size];
    for shingle in output.words().lines().flat_map(shingles::of_line) {
        let is_low = lowest[size - 1].is_none_or(|highest| shingle < highest);
        if is_low && !lowest.contains(&Some(shingle)) {
            keep_lowest(&mut lowest, shingle);
        }
    }
    lowest.into_iter().flatten().collect()
}
