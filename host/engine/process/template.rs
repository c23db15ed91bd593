//! Shows that a line with a stamp belongs to a site's template, by finding it on other pages of the site.
//!
//! The other pages are read from the archive, and only when a revisit finds that nothing but a stamp differs.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};

use crawlhost_model::link::{CaptureLocation, HostId, Link, Partitioner, UrlId};
use crawlhost_util::sync::lock;
use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::stamps;
use super::stamps::without_stamps;

const SAMPLES_PER_HOST: usize = 6;
const MAX_HOSTS: usize = 16_384;
/// The other pages that must have a line.
const QUORUM: usize = 2;
/// A line this near to the start or the end of a page is at its edge.
const EDGE_LINES: usize = 4;
/// Of a sample's stamped lines, this many from each end are kept.
const LINES_KEPT: usize = 16;

#[derive(Clone, Copy)]
pub struct StampedLine {
    exact: u64,
    /// Of its other words.
    shape: u64,
    is_at_edge: bool,
}

impl StampedLine {
    /// It is line `number` of `count`.
    pub fn new(line: &str, number: usize, count: usize) -> Self {
        Self {
            exact: xxh3_64(line.as_bytes()),
            shape: xxh3_64(without_stamps(line).join(" ").as_bytes()),
            is_at_edge: number < EDGE_LINES || number + EDGE_LINES >= count,
        }
    }

    fn all_in(words: &str) -> Vec<Self> {
        let count = words.lines().count();
        let has_stamp =
            |(_, line): &(usize, &str)| without_stamps(line).len() < stamps::words(line).count();
        let stamped = words.lines().enumerate().filter(has_stamp);
        let mut lines: Vec<_> = stamped
            .map(|(number, line)| Self::new(line, number, count))
            .collect();
        if lines.len() > 2 * LINES_KEPT {
            lines.drain(LINES_KEPT..lines.len() - LINES_KEPT);
        }
        lines
    }
}

/// The stamped lines of some other pages of a host.
pub struct Template(Vec<Vec<StampedLine>>);

impl Template {
    /// In the main content a date may well recur, as a deadline does on each of a site's notices. There a line is
    /// the template's only if it is at the page's edge, and other pages had the very same stamp in it.
    pub fn has(&self, line: &StampedLine, is_in_content: bool) -> bool {
        let is_same = |other: &StampedLine| match is_in_content {
            true => other.exact == line.exact && other.is_at_edge && line.is_at_edge,
            false => other.shape == line.shape,
        };
        self.0
            .iter()
            .filter(|page| page.iter().any(is_same))
            .count()
            >= QUORUM
    }
}

struct Sample {
    url: UrlId,
    place: CaptureLocation,
    lines: OnceLock<Vec<StampedLine>>,
}

/// For each host, the earlier versions of the last few pages that were due for a revisit. Forgetting some only means
/// that a new stamp is reported as a change.
#[derive(Default)]
pub struct Samples(Mutex<HashMap<HostId, VecDeque<Arc<Sample>>>>);

impl Samples {
    pub fn add(&self, link: &Link) {
        let Some(previous) = link.previous.as_ref().filter(|_| link.kind.is_page()) else {
            return;
        };
        let url = Partitioner::default().url_id(&link.url);
        let mut hosts = lock(&self.0);
        if hosts.len() >= MAX_HOSTS {
            hosts.clear();
        }
        let samples = hosts.entry(url.host).or_default();
        if samples.iter().all(|sample| sample.place != previous.location) {
            samples.retain(|sample| sample.url != url);
            samples.truncate(SAMPLES_PER_HOST - 1);
            samples.push_front(Arc::new(Sample {
                url,
                place: previous.location,
                lines: OnceLock::new(),
            }));
        }
    }

    /// From the pages other than this one. `words_at` gives the words of a capture.
    pub fn template_for(
        &self,
        link: &Link,
        mut words_at: impl FnMut(CaptureLocation) -> String,
    ) -> Template {
        let url = Partitioner::default().url_id(&link.url);
        let samples = lock(&self.0).get(&url.host).cloned().unwrap_or_default();
        let mut lines_of = |sample: &Sample| {
            sample
                .lines
                .get_or_init(|| StampedLine::all_in(&words_at(sample.place)))
                .clone()
        };
        Template(
            samples
                .iter()
                .filter(|sample| sample.url != url)
                .map(|sample| lines_of(sample))
                .collect(),
        )
    }
}
