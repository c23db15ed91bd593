//! Rates HTML pages, so that links from spam are fetched last and a corpus can leave it out.
//!
//! It runs on every page of a crawl, so it asks for counts and a sample, never for all words or links.

mod stuffing;
#[cfg(test)]
mod tests;

use crawlhost_sdk::{Analyser, Document, Kind, Manifest, Output, Page, Plugin, Result, Settings};

/// The quality of the plainest spam.
const WORST: f32 = 0.1;
/// A farm links to at least the first number of domains, and at the second there is no doubt.
const FARM_DOMAINS: (u32, u32) = (40, 100);
/// A list of resources says something about each. A farm has fewer bytes of text than this for a link.
const FARM_BYTES_PER_LINK: u64 = 60;
const NEAR_EMPTY_BYTES: u64 = 32;
/// With this many links, a page without text is a gallery or a menu.
const INDEX_LINKS: u32 = 5;

struct Spam;

impl Plugin for Spam {
    fn manifest() -> Manifest {
        Manifest::new(
            "spam",
            env!("CARGO_PKG_VERSION"),
            env!("CARGO_PKG_DESCRIPTION"),
        )
    }

    fn new(_: &Settings) -> Result<Self> {
        Ok(Self)
    }
}

impl Analyser for Spam {
    fn analyse(&mut self, page: &Page, document: &Document, out: &mut Output) -> Result {
        // Sitemaps and feeds are all links, and images have no words.
        if !matches!(&*page.mime(), "text/html" | "application/xhtml+xml") {
            return Ok(());
        }
        let (size, links) = (document.words_size(), document.link_count(Kind::Page));
        let verdicts = [
            (
                "keyword-stuffing",
                stuffing::severity(document, size).map(quality_at),
            ),
            ("link-farm", farming(document, size, links).map(quality_at)),
            ("near-empty", emptiness(document, size, links)),
        ];
        let quality: f32 = verdicts
            .iter()
            .filter_map(|(_, quality)| *quality)
            .product();
        let quality = (quality * 100.0).round() / 100.0;
        out.set_quality(quality);
        // Fields are read only by an export.
        if out.wants_content() {
            out.set_field("quality", quality);
            let reasons: Vec<_> = verdicts
                .iter()
                .filter_map(|(reason, quality)| quality.and(Some(*reason)))
                .collect();
            if !reasons.is_empty() {
                out.set_field("spam", reasons);
            }
        }
        Ok(())
    }
}

/// For a severity from 0, just past a rule's threshold, to 1.
fn quality_at(severity: f32) -> f32 {
    const DOUBTFUL: f32 = 0.7;
    DOUBTFUL - (DOUBTFUL - WORST) * severity.clamp(0.0, 1.0)
}

/// The severity, if the page is little but links to many other domains.
fn farming(document: &Document, size: u64, links: u32) -> Option<f32> {
    let (least, surely) = FARM_DOMAINS;
    let is_bare = |links: u32| size < u64::from(links) * FARM_BYTES_PER_LINK;
    if links < least || !is_bare(links) {
        return None;
    }
    let counts = document.links_per_domain();
    let (domains, outward) = (counts.len() as u32, counts.iter().sum::<u32>());
    let is_farm = domains >= least && outward * 4 >= links * 3 && is_bare(outward);
    is_farm.then(|| (domains - least) as f32 / (surely - least) as f32)
}

/// The quality, if the page says next to nothing. A splash page's few links may be the only way into a site.
fn emptiness(document: &Document, size: u64, links: u32) -> Option<f32> {
    let is_empty =
        size < NEAR_EMPTY_BYTES && links < INDEX_LINKS && document.link_count(Kind::Redirect) == 0;
    is_empty.then_some(if links == 0 { 0.4 } else { 0.9 })
}

crawlhost_sdk::plugin!(Spam: Analyser);
