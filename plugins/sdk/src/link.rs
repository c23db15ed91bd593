//! Links and their kinds.

/// The kind of a link, which says why its URL is of interest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// Given by the user. A plugin cannot add these.
    Seed,
    /// An ordinary link.
    Page,
    /// Something that a page needs in order to be shown. Its `as` attribute says what.
    Asset,
    /// Where a page sends its reader at once.
    Redirect,
    /// A page's preferred address.
    Canonical,
    /// A sitemap, or an index of sitemaps.
    Sitemap,
    /// An RSS or Atom feed.
    Feed,
    /// A kind from a host that is newer than this SDK. A plugin cannot add these.
    Unknown,
}

impl Kind {
    /// Every kind but [`Kind::Unknown`].
    pub(crate) const KNOWN: [Self; 7] = [
        Self::Seed,
        Self::Page,
        Self::Asset,
        Self::Redirect,
        Self::Canonical,
        Self::Sitemap,
        Self::Feed,
    ];

    /// The string that stands for the kind in the WIT.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Seed => "seed",
            Self::Page => "page",
            Self::Asset => "asset",
            Self::Redirect => "redirect",
            Self::Canonical => "canonical",
            Self::Sitemap => "sitemap",
            Self::Feed => "feed",
            Self::Unknown => "unknown",
        }
    }

    pub(crate) fn from_name(name: &str) -> Self {
        Self::KNOWN
            .into_iter()
            .find(|kind| kind.name() == name)
            .unwrap_or(Self::Unknown)
    }
}

/// A link that a handler found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Link {
    /// The address, which may be relative.
    pub href: String,
    /// The anchor text, or an empty string.
    pub text: String,
    /// Names and values, such as `rel` and `nofollow`.
    pub attributes: Vec<(String, String)>,
}

impl Link {
    /// The value of an attribute.
    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes
            .iter()
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.as_str())
    }
}
