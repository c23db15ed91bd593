//! Notes that the crawler attaches to a link for its own use.
//!
//! Notes are kept among the link's attributes, so they go wherever the link goes: into a queue, the
//! journal, or another node. Only `Imported` and `Request` are archived. A plugin cannot set one.

use super::kind::LinkKind;
use super::parts::UrlParts;
use super::route;
use super::types::Link;

const PREFIX: &str = "crawlhost:";

/// The name of a note.
#[derive(Clone, Copy)]
pub enum Note {
    /// The page that led to the first of the redirects that end in this link. Empty if none did.
    FirstReferrer,
    /// The `Origin` header of a request that a rendered page makes.
    Origin,
    /// The `Authorization` header that a rendered page has set. It is sent, but not stored.
    Authorization,
    /// The browser needs a new response, since the archived one was for another origin.
    Reload,
    /// The link is a sitemap that a site in scope names, so it is read whatever host it is on.
    OwnSitemap,
    /// The link is a step of a redirect that may leave the scope and come back. The value is the
    /// host that the redirect started from.
    Detour,
    /// The link is an entry of a sitemap, or turns a page, so it is never held as a view.
    Listed,
    /// The link is on a view, and so says nothing about a URL that the crawl knows already.
    OnView,
    /// The URL was imported, or such a URL has moved to it. It is fetched whatever the scope is.
    Imported,
    /// The method, headers, body and data of a plugin's request.
    Request,
}

impl Note {
    fn name(self) -> &'static str {
        match self {
            Self::FirstReferrer => "crawlhost:first-referrer",
            Self::Origin => "crawlhost:origin",
            Self::Authorization => "crawlhost:authorization",
            Self::Reload => "crawlhost:reload",
            Self::OwnSitemap => "crawlhost:own-sitemap",
            Self::Detour => "crawlhost:detour",
            Self::Listed => "crawlhost:listed",
            Self::OnView => "crawlhost:on-view",
            Self::Imported => "crawlhost:imported",
            Self::Request => "crawlhost:request",
        }
    }

    /// Whether an attribute of this name is reserved for notes.
    pub fn reserves(attribute: &str) -> bool {
        attribute.starts_with(PREFIX)
    }
}

impl Link {
    pub fn note(&self, note: Note) -> Option<&str> {
        self.attribute(note.name())
    }

    pub fn add_note(&mut self, note: Note, value: &str) {
        self.attributes.push((note.name().into(), value.into()));
    }

    /// Returns the page from which a browser would have followed the link. Redirects do not count
    /// as pages.
    pub fn referring_page(&self) -> Option<&str> {
        let is_from_no_page = matches!(
            self.kind,
            LinkKind::Seed | LinkKind::Robots | LinkKind::Guess | LinkKind::Sitemap
        );
        if self.provenance.from_seed || is_from_no_page {
            return None;
        }
        self.note(Note::FirstReferrer)
            .or(self.referrer.as_deref())
            .filter(|page| !page.is_empty())
    }

    /// Returns the `Referer` header under browsers' default policy,
    /// `strict-origin-when-cross-origin`.
    pub fn referer_header(&self) -> Option<&str> {
        let page = route::address(self.referring_page()?);
        let from = UrlParts::of(page);
        let to = self.parts();
        if from.origin == to.origin {
            Some(page)
        } else if from.https && !to.https {
            None
        } else {
            page.get(..=from.origin.len())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_origin_learns_only_the_origin_and_plain_http_nothing() {
        let link = |url: &str| Link {
            referrer: Some("https://a.test/x?y".into()),
            ..Link::new(url.into(), LinkKind::Asset)
        };
        assert_eq!(
            link("https://a.test/i.png").referer_header(),
            Some("https://a.test/x?y")
        );
        assert_eq!(
            link("https://cdn.test/i.png").referer_header(),
            Some("https://a.test/")
        );
        assert_eq!(link("http://a.test/i.png").referer_header(), None);
        let mut redirected = link("https://cdn.test/i.png");
        redirected.add_note(Note::FirstReferrer, "https://b.test/page");
        assert_eq!(redirected.referer_header(), Some("https://b.test/"));
    }
}
