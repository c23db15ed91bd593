//! URLs as the crawl passes them around: how one was found, and what makes two the same.

pub mod address;
mod history;
mod id;
mod join;
mod location;
pub mod normalise;
mod notes;
mod origin;
mod partitioner;
mod partitions;
mod parts;
mod pattern;
pub mod rank;

use std::sync::Arc;

pub use history::{History, PreviousCapture};
pub use id::{HostId, Key, UrlId, domain_of, is_within, with_parents};
pub use join::join_plain;
pub use location::CaptureLocation;
pub use notes::Note;
pub use origin::OriginId;
pub use partitioner::Partitioner;
pub use partitions::{PARTITIONS, Partitions};
pub use parts::UrlParts;
pub use pattern::pattern;
use serde::{Deserialize, Serialize};
use url::Url;

pub const MAX_URL_BYTES: usize = 2048;
/// Where a site may reserve its rights against text and data mining (the W3C's TDMRep).
pub const TDMREP_PATH: &str = "/.well-known/tdmrep.json";

/// Why a URL is wanted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LinkKind {
    Seed,
    #[default]
    Page,
    Canonical,
    Redirect,
    Feed,
    Sitemap,
    Asset,
    /// A guess at a file in its usual place: a sitemap, or [`TDMREP_PATH`]. Plugins see it as a sitemap.
    Probe,
    Robots,
    /// The browser asked for it. Plugins see it as an asset.
    Resource,
}

impl LinkKind {
    /// Whether it is what a person would open in a browser.
    pub fn is_page(self) -> bool {
        matches!(
            self,
            Self::Seed | Self::Page | Self::Canonical | Self::Redirect
        )
    }

    const NAMES: [(LinkKind, &str); 10] = [
        (LinkKind::Seed, "seed"),
        (LinkKind::Page, "page"),
        (LinkKind::Canonical, "canonical"),
        (LinkKind::Redirect, "redirect"),
        (LinkKind::Feed, "feed"),
        (LinkKind::Sitemap, "sitemap"),
        (LinkKind::Asset, "asset"),
        (LinkKind::Probe, "probe"),
        (LinkKind::Robots, "robots"),
        (LinkKind::Resource, "resource"),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].1
    }

    pub fn named(name: &str) -> Option<LinkKind> {
        Self::NAMES
            .iter()
            .find(|(_, known)| *known == name)
            .map(|(kind, _)| *kind)
    }

    pub fn name_for_plugins(self) -> &'static str {
        match self {
            LinkKind::Probe => LinkKind::Sitemap.name(),
            LinkKind::Resource => LinkKind::Asset.name(),
            other => other.name(),
        }
    }

    /// The kind, if it is one that a plugin may give to a link.
    pub fn from_plugin(name: &str) -> Option<LinkKind> {
        Self::named(name).filter(|kind| {
            !matches!(
                kind,
                LinkKind::Seed | LinkKind::Probe | LinkKind::Robots | LinkKind::Resource
            )
        })
    }

    pub fn is_sitemap(self) -> bool {
        matches!(self, LinkKind::Sitemap | LinkKind::Probe)
    }

    /// Whether fetching it counts towards the page limits.
    pub fn is_counted(self) -> bool {
        !matches!(
            self,
            LinkKind::Sitemap | LinkKind::Probe | LinkKind::Robots | LinkKind::Resource
        )
    }
}

/// What a link inherits from the way that led to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    pub depth: u16,
    /// Steps in a row that added no depth: redirects, and assets of assets.
    pub hops: u8,
    /// Stale pages in a row.
    pub stale: u8,
    /// Only redirects lie between a seed and here.
    pub from_seed: bool,
    /// One of the redirects that led here set a cookie.
    pub cookie: bool,
}

impl Provenance {
    /// Stale pages in a row after which their links are held.
    pub const STALE_RUN: u8 = 3;
}

/// A URL to fetch, with how it was found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Link {
    /// As [`fetchable`] returns it.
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
    /// What the prioritizers last gave it, in hundredths.
    pub priority: Option<u8>,
    /// Its URL has grown enough in rank to be scored again, if it is queued already.
    pub promoted: bool,
    /// For a page that is visited again.
    #[serde(rename = "earlier")]
    pub previous: Option<Box<PreviousCapture>>,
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

    /// For a robots.txt: the one that was first asked for, which differs from this one after a redirect.
    pub fn first_robots_url(&self) -> &str {
        self.referrer.as_deref().unwrap_or(&self.url)
    }

    pub fn is_tdmrep(&self) -> bool {
        self.kind == LinkKind::Probe && self.parts().path.ends_with("/tdmrep.json")
    }

    /// Whether fetching it adds to the count that the page limits hold to.
    pub fn is_new_page(&self) -> bool {
        self.kind.is_counted() && self.previous.is_none()
    }

    /// The version that a reply with this status says is still current.
    pub fn unmodified(&self, status: u16) -> Option<&PreviousCapture> {
        self.previous
            .as_deref()
            .filter(|previous| status == 304 && previous.is_conditional())
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes
            .iter()
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.as_str())
    }
}

/// The URL as it will be sent: HTTP or HTTPS, without a fragment or a password.
pub fn fetchable(mut url: Url) -> Option<String> {
    if !matches!(url.scheme(), "http" | "https") {
        return None;
    }
    url.set_fragment(None);
    if !url.username().is_empty() || url.password().is_some() {
        url.set_password(None).and(url.set_username("")).ok()?;
    }
    Some(url.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_has_its_own_name() {
        for (kind, name) in LinkKind::NAMES {
            assert_eq!((kind.name(), LinkKind::named(name)), (name, Some(kind)));
        }
    }

    #[test]
    fn only_web_urls_are_fetchable_and_they_lose_their_secrets() {
        let check = |url| fetchable(Url::parse(url).unwrap());
        assert_eq!(
            check("HTTP://me:pw@Example.COM:80/a/../b?q#f").unwrap(),
            "http://example.com/b?q"
        );
        assert_eq!(check("mailto:a@example.com"), None);
    }
}
