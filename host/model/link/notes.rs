//! What the host notes on a link for its own use.
//!
//! Notes are kept among the link's attributes, so they go wherever the link goes: into a queue, the journal, or
//! another node. They are not archived. A plugin cannot set one.

use super::{Link, LinkKind, UrlParts};

const PREFIX: &str = "crawlhost:";

#[derive(Clone, Copy)]
pub enum Note {
    /// The page that led to the first of the redirects that end in this link. Empty if none did.
    FirstReferrer,
    /// The `Origin` that a rendered page's request has.
    Origin,
    /// The browser needs a new response, since the archived one was for another origin.
    Reload,
    /// It is a sitemap that a site in scope names, so it is read wherever it lies.
    OwnSitemap,
    /// It is a step of a redirect that may leave the scope and come back. The value is the host that it set out from.
    Detour,
}

impl Note {
    fn name(self) -> &'static str {
        match self {
            Self::FirstReferrer => "crawlhost:first-referrer",
            Self::Origin => "crawlhost:origin",
            Self::Reload => "crawlhost:reload",
            Self::OwnSitemap => "crawlhost:own-sitemap",
            Self::Detour => "crawlhost:detour",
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

    /// The page from which a browser would have asked for it. Redirects do not count as pages.
    pub fn referring_page(&self) -> Option<&str> {
        if self.provenance.from_seed
            || matches!(
                self.kind,
                LinkKind::Seed | LinkKind::Robots | LinkKind::Probe | LinkKind::Sitemap
            )
        {
            return None;
        }
        self.note(Note::FirstReferrer)
            .or(self.referrer.as_deref())
            .filter(|page| !page.is_empty())
    }

    /// The `Referer` header under browsers' default policy, `strict-origin-when-cross-origin`.
    pub fn referer_header(&self) -> Option<&str> {
        let page = self.referring_page()?;
        let (from, to) = (UrlParts::of(page), self.parts());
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
