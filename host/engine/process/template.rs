//! Learns a site's template for a revisit, from the earlier captures of the host's other pages.
//!
//! Those are read from the archive, and only when a revisit finds that a page's bytes differ.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use crawlhost_model::link::{CaptureLocation, HostId, Link, Partitioner, UrlId};
use crawlhost_plugin::{Output, Template};
use crawlhost_util::sync::lock;
use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::stamps::without_stamps;

const SAMPLES_PER_HOST: usize = 12;
/// Once samples of this size have been read, all must be read again.
const MAX_BYTES_READ: usize = 64 << 20;
const MAX_HOSTS: usize = 16_384;
/// A line is part of the template if this many other pages have it.
const MIN_OTHER_PAGES: usize = 2;
/// A line this near to the start or the end of a page is at its edge.
const EDGE_LINES: usize = 4;
/// Of a sample's lines, this many from each end are kept.
const LINES_KEPT: usize = 256;

/// The hashes of a line of text.
#[derive(Clone, Copy)]
pub struct HashedLine {
    exact_hash: u64,
    pub hash_without_stamps: u64,
    is_at_edge: bool,
}

/// Hashes each line of a text.
pub fn hash_lines(text: &str) -> Vec<HashedLine> {
    let line_count = text.lines().count();
    let hash = |(number, line): (usize, &str)| HashedLine {
        exact_hash: xxh3_64(line.as_bytes()),
        hash_without_stamps: xxh3_64(without_stamps(line).join(" ").as_bytes()),
        is_at_edge: number < EDGE_LINES || number + EDGE_LINES >= line_count,
    };
    text.lines().enumerate().map(hash).collect()
}

/// What a template is learnt from.
struct SampleText {
    lines: Vec<HashedLine>,
    blocks: Vec<u64>,
}

impl SampleText {
    fn of(output: Output) -> Self {
        let mut lines = hash_lines(output.words());
        if lines.len() > 2 * LINES_KEPT {
            lines.drain(LINES_KEPT..lines.len() - LINES_KEPT);
            lines.shrink_to_fit();
        }
        Self {
            lines,
            blocks: output.blocks,
        }
    }

    fn size(&self) -> usize {
        size_of_val(self.lines.as_slice()) + size_of_val(self.blocks.as_slice())
    }
}

/// Some other pages of a host.
pub struct OtherPages(Vec<Arc<SampleText>>);

impl OtherPages {
    /// Returns the template that a handler is given.
    pub fn template(&self) -> Option<Arc<Template>> {
        Template::learn(self.0.iter().map(|page| page.blocks.as_slice())).map(Arc::new)
    }

    /// Returns whether they have this line too, with any stamp.
    pub fn share(&self, line: &HashedLine) -> bool {
        self.several_have(|other| other.hash_without_stamps == line.hash_without_stamps)
    }

    /// Returns whether the line is at its page's edge, and they have it there with the very same
    /// stamp. In the main content nothing less shows noise, since a date may well recur there, as a
    /// deadline does on each of a site's notices.
    pub fn share_at_edge(&self, line: &HashedLine) -> bool {
        line.is_at_edge
            && self.several_have(|other| other.exact_hash == line.exact_hash && other.is_at_edge)
    }

    fn several_have(&self, matches: impl Fn(&HashedLine) -> bool) -> bool {
        let pages = self.0.iter();
        pages.filter(|page| page.lines.iter().any(&matches)).count() >= MIN_OTHER_PAGES
    }
}

struct Sample {
    url: UrlId,
    location: CaptureLocation,
    /// Read from the archive when first needed.
    text: OnceLock<Arc<SampleText>>,
}

/// For each host, the previous captures of the last few pages that were due for a revisit.
///
/// Forgetting some is safe: it only means that an edit to the template is reported as a change.
#[derive(Default)]
pub struct TemplateSamples {
    by_host: Mutex<HashMap<HostId, VecDeque<Arc<Sample>>>>,
    bytes_read: AtomicUsize,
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
            text: OnceLock::new(),
        }));
    }

    /// Returns the samples of a page's host, without the page itself. `parse` returns what the
    /// handler finds in a capture.
    pub fn other_pages(
        &self,
        link: &Link,
        mut parse: impl FnMut(CaptureLocation) -> Output,
    ) -> OtherPages {
        let url = Partitioner::default().url_id(&link.url);
        let samples = lock(&self.by_host)
            .get(&url.host)
            .cloned()
            .unwrap_or_default();
        let mut pages = Vec::new();
        for sample in samples.iter().filter(|sample| sample.url != url) {
            let text = sample.text.get_or_init(|| {
                let text = SampleText::of(parse(sample.location));
                self.bytes_read.fetch_add(text.size(), Ordering::Relaxed);
                Arc::new(text)
            });
            pages.push(text.clone());
        }
        if self.bytes_read.load(Ordering::Relaxed) > MAX_BYTES_READ {
            self.forget_texts();
        }
        OtherPages(pages)
    }

    fn forget_texts(&self) {
        self.bytes_read.store(0, Ordering::Relaxed);
        for sample in lock(&self.by_host).values_mut().flatten() {
            *sample = Arc::new(Sample {
                text: OnceLock::new(),
                ..**sample
            });
        }
    }
}
