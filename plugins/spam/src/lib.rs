//! Rates HTML pages, so that links from spam are fetched last and a corpus can leave it out.
//!
//! It runs on every page of a crawl, so it asks for counts and a sample, never for all words or
//! links.

mod stuffing;
#[cfg(test)]
mod tests;

use crawlhost_sdk::{Analyser, Document, Kind, Manifest, Output, Page, Plugin, Result, Settings};

/// The quality of a page that is just past a rule's threshold.
const BORDERLINE_QUALITY: f32 = 0.7;
/// The quality of the plainest spam.
const WORST_QUALITY: f32 = 0.1;

/// The fewest other domains that a link farm links to.
const MIN_FARM_DOMAINS: u32 = 40;
/// The number of other domains at which a link farm is beyond doubt.
const CERTAIN_FARM_DOMAINS: u32 = 100;
/// A link farm has fewer bytes of text than this for each link. A list of resources has more, since
/// it says something about each.
const FARM_BYTES_PER_LINK: u64 = 60;

/// A page with less text than this is nearly empty.
const NEAR_EMPTY_BYTES: u64 = 32;
/// With this many links, a page without text is a gallery or a menu.
const MIN_INDEX_LINKS: u32 = 5;
/// The quality of a nearly empty page without links.
const DEAD_END_QUALITY: f32 = 0.4;
/// The quality of a nearly empty page with a few links. They may be the only way into a site.
const SPLASH_PAGE_QUALITY: f32 = 0.9;

/// One rule's rating of a page.
struct Rating {
    /// The rule's name in the `spam` field.
    rule: &'static str,
    /// The quality, or `None` if the rule found nothing wrong.
    quality: Option<f32>,
}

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
        let ratings = rate(document);
        let quality: f32 = ratings.iter().filter_map(|rating| rating.quality).product();
        let quality = (quality * 100.0).round() / 100.0;
        out.set_quality(quality);
        // Fields are read only by an export.
        if out.wants_content() {
            out.set_field("quality", quality);
            let broken_rules: Vec<_> = ratings
                .iter()
                .filter(|rating| rating.quality.is_some())
                .map(|rating| rating.rule)
                .collect();
            if !broken_rules.is_empty() {
                out.set_field("spam", broken_rules);
            }
        }
        Ok(())
    }
}

/// Applies every rule to a page.
fn rate(document: &Document) -> [Rating; 3] {
    let text_bytes = document.words_size();
    let link_count = document.link_count(Kind::Page);
    [
        Rating {
            rule: "keyword-stuffing",
            quality: stuffing::severity(document, text_bytes).map(severity_to_quality),
        },
        Rating {
            rule: "link-farm",
            quality: link_farm_severity(document, text_bytes, link_count).map(severity_to_quality),
        },
        Rating {
            rule: "near-empty",
            quality: near_empty_quality(document, text_bytes, link_count),
        },
    ]
}

/// Converts a severity, which runs from 0 (just past a rule's threshold) to 1, to a quality.
fn severity_to_quality(severity: f32) -> f32 {
    BORDERLINE_QUALITY - (BORDERLINE_QUALITY - WORST_QUALITY) * severity.clamp(0.0, 1.0)
}

/// The severity, if the page is little but links to many other domains.
fn link_farm_severity(document: &Document, text_bytes: u64, link_count: u32) -> Option<f32> {
    let has_little_text_for = |links: u32| text_bytes < u64::from(links) * FARM_BYTES_PER_LINK;
    if link_count < MIN_FARM_DOMAINS || !has_little_text_for(link_count) {
        return None;
    }
    let links_per_domain = document.links_per_domain();
    let domains = links_per_domain.len() as u32;
    let external_links: u32 = links_per_domain.iter().sum();
    let is_mostly_external = external_links * 4 >= link_count * 3;
    if domains < MIN_FARM_DOMAINS || !is_mostly_external || !has_little_text_for(external_links) {
        return None;
    }
    Some((domains - MIN_FARM_DOMAINS) as f32 / (CERTAIN_FARM_DOMAINS - MIN_FARM_DOMAINS) as f32)
}

/// The quality, if the page says next to nothing and is not a redirect.
fn near_empty_quality(document: &Document, text_bytes: u64, link_count: u32) -> Option<f32> {
    let is_near_empty = text_bytes < NEAR_EMPTY_BYTES
        && link_count < MIN_INDEX_LINKS
        && document.link_count(Kind::Redirect) == 0;
    if !is_near_empty {
        None
    } else if link_count == 0 {
        Some(DEAD_END_QUALITY)
    } else {
        Some(SPLASH_PAGE_QUALITY)
    }
}

crawlhost_sdk::plugin!(Spam: Analyser);
