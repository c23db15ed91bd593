//! What parsing a response tells the core and the archive.

use bytes::Bytes;

use crate::fingerprint::Fingerprint;
use crate::link::{CaptureLocation, History, Link, Partitioner, UrlId};
use crate::robots::RobotsFile;
use crate::robots::terms::Term;

/// What the core needs to know of a response.
#[derive(Default)]
pub struct ParsedPage {
    pub status: u16,
    pub is_redirect: bool,
    pub title: Option<String>,
    pub links: Vec<Outlink>,
    pub fingerprint: Option<Fingerprint>,
    pub robots: Option<RobotsFile>,
    /// From a robots.txt or a tdmrep.json, even one that is missing.
    pub terms: Option<Vec<Term>>,
    pub annotations: Annotations,
    /// The type of a body that no handler in use takes.
    pub unhandled_type: Option<String>,
    /// Another handler might find links in it.
    pub unread: bool,
    /// Its body was left alone, but a handler now wants it.
    pub needs_refetch: bool,
    /// Its bytes are compressed already.
    pub is_compressed: bool,
    /// It has to go to the browser first, and nothing else has been found or learnt yet.
    pub shell: Option<Box<RenderCandidate>>,
    /// Of a page that was rendered.
    pub rendered: Option<ContentSize>,
}

impl ParsedPage {
    /// For a page that is read again: where its seed led was settled the first time.
    pub fn leave_scope_alone(&mut self) {
        self.links
            .iter_mut()
            .for_each(|found| found.link.provenance.from_seed = false);
    }

    /// Pages that came as the same shell need not show the same.
    pub fn is_copy(&self) -> bool {
        self.annotations.original.is_some() && self.rendered.is_none()
    }
}

#[derive(Clone)]
pub struct Outlink {
    pub id: UrlId,
    pub link: Link,
}

impl Outlink {
    pub fn new(link: Link, partitioner: &Partitioner) -> Self {
        Self {
            id: partitioner.url_id(&link.url),
            link,
        }
    }
}

/// What the crawl concluded about a capture when it was made.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Annotations {
    /// The capture that holds this one's payload. For a 304 it is the version that was asked about, which
    /// may have an original of its own.
    pub original: Option<CaptureLocation>,
    /// The URL's capture before this one.
    pub replaces: Option<CaptureLocation>,
    /// Of a revisit, with this visit as the latest.
    pub history: Option<History>,
    pub near_duplicate_of: Option<String>,
    /// It is what its host answers to any path.
    pub soft_404: bool,
    /// Stale pages in a row, this one included.
    pub stale: u8,
    /// What went wrong in a plugin.
    pub error: Option<String>,
    /// Why the browser gave nothing for it.
    pub unrendered: Option<String>,
}

/// What a handler found in a page.
#[derive(Clone, Copy, Default)]
pub struct ContentSize {
    pub text: usize,
    pub links: usize,
}

impl ContentSize {
    /// A date or a counter that a script fills in is no gain.
    pub fn adds_to(self, plain: Self) -> bool {
        self.links > plain.links || self.text > plain.text + plain.text / 10 + 16
    }
}

/// A page for the browser.
pub struct RenderCandidate {
    /// Without its content coding.
    pub body: Bytes,
    /// With the encoding that the handler read it in, which the browser might not guess.
    pub content_type: String,
    pub plain: ContentSize,
    pub is_forced: bool,
    /// It has no place for an app, and the server wrote a main part with a heading.
    pub may_be_short: bool,
}
