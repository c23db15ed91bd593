//! What is known of how often the other pages in a page's folder change.

use crawlhost_sdk::Candidate;

use crate::change_rate::Range;
use crate::sample::{self, Sample};

/// The number of folders that are remembered. With [`SAMPLE_SIZE`] it comes to about a third of the
/// quota for saved values. A folder takes over the slot that it hashes to.
const SLOTS: u32 = 2048;
const SAMPLE_SIZE: usize = 16;

/// A sample of the pages that have the same host and folder.
pub struct Siblings {
    sample: Sample,
    /// Tells this folder from others that have the same slot.
    tag: [u8; 2],
    page: u32,
}

impl Siblings {
    /// `page` is the hash of the URL.
    pub fn of(url: &Candidate, page: u32) -> Self {
        let folder = sample::hash(folder(url.url()));
        let [_, _, tag @ ..] = folder.to_le_bytes();
        let mut sample = Sample::load(format!("folder/{}", folder % SLOTS));
        sample.retain(|note| note[..2] == tag);
        Self { sample, tag, page }
    }

    /// The likely times between changes of each sibling. The page itself is left out, or its
    /// history would count twice.
    pub fn ranges(&self) -> Vec<Range> {
        let pages = self.sample.pages().iter();
        pages
            .filter(|&&(page, _)| page != self.page)
            .map(|&(_, [_, _, shortest, longest])| Range {
                shortest: shortest.cast_signed(),
                longest: longest.cast_signed(),
            })
            .collect()
    }

    /// Tells the siblings what is now known of the page.
    pub fn record(self, range: Range) {
        let note = [
            self.tag[0],
            self.tag[1],
            range.shortest.cast_unsigned(),
            range.longest.cast_unsigned(),
        ];
        self.sample.record(self.page, note, SAMPLE_SIZE);
    }
}

/// The URL up to its last segment. `/posts/a/` is in `/posts`, just as `/posts/a` is.
fn folder(url: &str) -> &str {
    let page = url.split_once('?').map_or(url, |(page, _)| page);
    let page = page.trim_end_matches('/');
    match page.rsplit_once('/') {
        Some((folder, _)) if !folder.ends_with(":/") => folder,
        _ => page,
    }
}
