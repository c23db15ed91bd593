//! Shows that a line with a [stamp](super::stamps) belongs to a site's template, by finding it on
//! other pages of the site.
//!
//! The other pages are read from the archive, and only when a revisit finds that nothing but a
//! stamp differs.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};

use crawlhost_model::link::{CaptureLocation, HostId, Link, Partitioner, UrlId};
use crawlhost_util::sync::lock;
use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::stamps::{self, without_stamps};

const SAMPLES_PER_HOST: usize = 6;
const MAX_HOSTS: usize = 16_384;
/// A line is part of the template if this many other pages have it.
const MIN_OTHER_PAGES: usize = 2;
/// A line this near to the start or the end of a page is at its edge.
const EDGE_LINES: usize = 4;
/// Of a sample's stamped lines, this many from each end are kept.
const LINES_KEPT: usize = 16;

/// The hashes of a line that contains a stamp.
#[derive(Clone, Copy)]
pub struct StampedLine {
    exact_hash: u64,
    hash_without_stamps: u64,
    is_at_edge: bool,
}

impl StampedLine {
    /// Hashes line `number`, counted from 0, of a page that has `line_count` lines.
    pub fn new(line: &str, number: usize, line_count: usize) -> Self {
        Self {
            exact_hash: xxh3_64(line.as_bytes()),
            hash_without_stamps: xxh3_64(without_stamps(line).join(" ").as_bytes()),
            is_at_edge: number < EDGE_LINES || number + EDGE_LINES >= line_count,
        }
    }
}

/// Returns the first and the last few stamped lines of a text.
fn stamped_lines(text: &str) -> Vec<StampedLine> {
    let line_count = text.lines().count();
    let mut lines = Vec::new();
    for (number, line) in text.lines().enumerate() {
        let has_stamp = without_stamps(line).len() < stamps::words(line).count();
        if has_stamp {
            lines.push(StampedLine::new(line, number, line_count));
        }
    }
    if lines.len() > 2 * LINES_KEPT {
        lines.drain(LINES_KEPT..lines.len() - LINES_KEPT);
    }
    lines
}

/// The stamped lines of some other pages of a host.
pub struct Template {
    pages: Vec<Vec<StampedLine>>,
}

impl Template {
    /// Returns whether a line is part of the template.
    ///
    /// In the main content a date may well recur, as a deadline does on each of a site's notices.
    /// So a line there counts only if it is at the page's edge, and other pages had the very same
    /// stamp in it.
    pub fn contains(&self, line: &StampedLine, is_in_content: bool) -> bool {
        let matches = |other: &StampedLine| {
            if is_in_content {
                other.exact_hash == line.exact_hash && other.is_at_edge && line.is_at_edge
            } else {
                other.hash_without_stamps == line.hash_without_stamps
            }
        };
        let pages_with_line = self.pages.iter().filter(|page| page.iter().any(matches));
        pages_with_line.count() >= MIN_OTHER_PAGES
    }
}

struct Sample {
    url: UrlId,
    location: CaptureLocation,
    /// Read from the archive when first needed.
    lines: OnceLock<Vec<StampedLine>>,
}

/// For each host, the previous captures of the last few pages that were due for a revisit.
///
/// Forgetting some is safe: it only means that a new stamp is reported as a change.
#[derive(Default)]
pub struct TemplateSamples {
    by_host: Mutex<HashMap<HostId, VecDeque<Arc<Sample>>>>,
}

impl TemplateSamples {
    /// Adds the previous capture of a page as a sample of its host.
    pub fn add(&self, link: &Link) {
        let Some(previous) = &link.previous else {
            return;
        };
        if !link.kind.is_page() {
            return;
        }
        let url = Partitioner::default().url_id(&link.url);
        let location = previous.location;
        let mut by_host = lock(&self.by_host);
        if by_host.len() >= MAX_HOSTS {
            by_host.clear();
        }
        let samples = by_host.entry(url.host).or_default();
        if samples.iter().any(|sample| sample.location == location) {
            return;
        }
        samples.retain(|sample| sample.url != url);
        samples.truncate(SAMPLES_PER_HOST - 1);
        samples.push_front(Arc::new(Sample {
            url,
            location,
            lines: OnceLock::new(),
        }));
    }

    /// Builds the template of a page's host from the host's other pages. `text_at` returns the
    /// visible text of a capture.
    pub fn template_for(
        &self,
        link: &Link,
        mut text_at: impl FnMut(CaptureLocation) -> String,
    ) -> Template {
        let url = Partitioner::default().url_id(&link.url);
        let samples = lock(&self.by_host)
            .get(&url.host)
            .cloned()
            .unwrap_or_default();
        let mut pages = Vec::new();
        for sample in samples.iter().filter(|sample| sample.url != url) {
            let read_lines = || stamped_lines(&text_at(sample.location));
            pages.push(sample.lines.get_or_init(read_lines).clone());
        }
        Template { pages }
    }
}
