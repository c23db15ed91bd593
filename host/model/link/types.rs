//! A link, with what it inherits from the pages that led to it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::history::PreviousCapture;
use super::kind::LinkKind;
use super::parts::UrlParts;

/// What a link inherits from the chain of pages that led to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    pub depth: u16,
    /// The number of consecutive steps that added no depth: redirects, and assets of assets.
    pub hops: u8,
    /// The number of consecutive stale pages that led here.
    pub stale: u8,
    /// True if only redirects lie between a seed and this link.
    pub from_seed: bool,
    /// True if one of the redirects that led here set a cookie.
    pub cookie: bool,
}

impl Provenance {
    /// After this many consecutive stale pages, their links are held.
    pub const MAX_STALE_RUN: u8 = 3;
}

/// A URL to fetch, with how it was found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Link {
    /// The URL, as [`fetchable`](super::fetchable()) returns it. That of a plugin's request ends
    /// in a [tag](super::request_tag), and that of a page may end in a [route](super::route).
    pub url: String,
    pub kind: LinkKind,
    #[serde(rename = "trail")]
    pub provenance: Provenance,
    pub referrer: Option<Arc<str>>,
    pub text: String,
    pub attributes: Vec<(String, String)>,
    /// The source page's quality, from 0 to 255, if a plugin set one.
    pub quality: Option<u8>,
    pub nofollow: bool,
    /// The score that the prioritizers last gave the link, in hundredths.
    pub priority: Option<u8>,
    /// True if the URL's rank has grown enough for it to be scored again, should it be queued
    /// already.
    pub promoted: bool,
    /// The earlier version, if the page is being visited again.
    #[serde(rename = "earlier")]
    pub previous: Option<Box<PreviousCapture>>,
    /// True while a link that the filters in use have accepted is on its way to a new score.
    #[serde(skip)]
    pub has_passed_filters: bool,
}

impl Link {
    pub fn new(url: String, kind: LinkKind) -> Self {
        Self {
            url,
            kind,
            provenance: Provenance {
                from_seed: kind == LinkKind::Seed,
                ..Provenance::default()
            },
            ..Self::default()
        }
    }

    pub fn parts(&self) -> UrlParts<'_> {
        UrlParts::of(&self.url)
    }

    /// For a robots.txt, returns the URL that was first requested. That differs from this link's
    /// after a redirect.
    pub fn first_robots_url(&self) -> &str {
        self.referrer.as_deref().unwrap_or(&self.url)
    }

    /// Whether the link tells the crawl nothing but a page's URL and depth.
    pub fn is_ordinary(&self) -> bool {
        self.kind == LinkKind::Page
            && self.provenance.hops == 0
            && self.attribute("lastmod").is_none()
    }

    pub fn is_tdmrep(&self) -> bool {
        self.kind == LinkKind::Guess && self.parts().path.ends_with("/tdmrep.json")
    }

    /// Whether fetching the link adds to the count of pages that the limits apply to.
    pub fn is_new_page(&self) -> bool {
        self.kind.is_counted() && self.previous.is_none()
    }

    /// Returns the previous capture if a response with this status says that it is still current.
    pub fn unmodified(&self, status: u16) -> Option<&PreviousCapture> {
        let previous = self.previous.as_deref()?;
        let is_current = status == 304 && previous.is_conditional();
        is_current.then_some(previous)
    }

    /// Makes a revisit ask for the whole page, even if it is unchanged.
    pub fn drop_validators(&mut self) {
        if let Some(previous) = &mut self.previous {
            previous.etag = None;
            previous.last_modified = None;
        }
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes
            .iter()
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.as_str())
    }
}
