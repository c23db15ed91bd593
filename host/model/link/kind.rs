//! The kinds of link.

use serde::{Deserialize, Serialize};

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
    /// A guess at a file in its usual location: a sitemap, or [`TDMREP_PATH`]. Plugins see it as a
    /// sitemap.
    #[serde(rename = "probe")]
    Guess,
    Robots,
    /// A subresource that the browser asked for. Plugins see it as an asset.
    #[serde(rename = "resource")]
    Subresource,
}

impl LinkKind {
    /// Whether the link is to something that a person would open in a browser.
    pub fn is_page(self) -> bool {
        matches!(
            self,
            Self::Seed | Self::Page | Self::Canonical | Self::Redirect
        )
    }

    /// Each kind with its name, in the order of the variants.
    const NAMES: [(LinkKind, &str); 10] = [
        (LinkKind::Seed, "seed"),
        (LinkKind::Page, "page"),
        (LinkKind::Canonical, "canonical"),
        (LinkKind::Redirect, "redirect"),
        (LinkKind::Feed, "feed"),
        (LinkKind::Sitemap, "sitemap"),
        (LinkKind::Asset, "asset"),
        (LinkKind::Guess, "probe"),
        (LinkKind::Robots, "robots"),
        (LinkKind::Subresource, "resource"),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].1
    }

    /// Parses a name that [`Self::name`] returns.
    pub fn from_name(name: &str) -> Option<LinkKind> {
        Self::NAMES
            .iter()
            .find(|(_, known)| *known == name)
            .map(|(kind, _)| *kind)
    }

    /// Returns the name that plugins see, which hides the crawler's internal kinds.
    pub fn name_for_plugins(self) -> &'static str {
        match self {
            LinkKind::Guess => LinkKind::Sitemap.name(),
            LinkKind::Subresource => LinkKind::Asset.name(),
            other => other.name(),
        }
    }

    /// Parses the name of a kind, if it is one that a plugin may give to a link.
    pub fn from_plugin(name: &str) -> Option<LinkKind> {
        Self::from_name(name).filter(|kind| {
            !matches!(
                kind,
                LinkKind::Seed | LinkKind::Guess | LinkKind::Robots | LinkKind::Subresource
            )
        })
    }

    pub fn is_sitemap(self) -> bool {
        matches!(self, LinkKind::Sitemap | LinkKind::Guess)
    }

    /// Whether fetching such a link counts towards the page limits.
    pub fn is_counted(self) -> bool {
        !matches!(
            self,
            LinkKind::Sitemap | LinkKind::Guess | LinkKind::Robots | LinkKind::Subresource
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_has_its_own_name() {
        for (kind, name) in LinkKind::NAMES {
            assert_eq!(kind.name(), name);
            assert_eq!(LinkKind::from_name(name), Some(kind));
        }
    }
}
