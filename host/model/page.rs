//! What parsing a response tells the core and the archive.

use bytes::Bytes;

use crate::fingerprint::Fingerprint;
use crate::link::{CaptureLocation, History, Link, Partitioner, UrlId};
use crate::robots::RobotsFile;
use crate::robots::terms::Term;
use crate::site::{Lesson, Wall};

/// What the core needs to know of a response.
#[derive(Default)]
pub struct ParsedPage {
    pub status: u16,
    pub is_redirect: bool,
    /// True for a 304, which has no body to parse. `status` is then 200.
    pub is_unmodified: bool,
    pub title: Option<String>,
    pub links: Vec<Outlink>,
    pub fingerprint: Option<Fingerprint>,
    pub lesson: Lesson,
    /// Set if the response is not the page, but the site's refusal of it.
    pub wall: Option<Wall>,
    /// True if the response is a revisit's, and the capture that it would replace is a good one.
    pub replaces_good_capture: bool,
    pub robots: Option<RobotsFile>,
    /// The terms of use from a robots.txt or a tdmrep.json. Empty if the file is missing.
    pub terms: Option<Vec<Term>>,
    pub annotations: Annotations,
    /// The type of a body that no handler in use takes.
    pub unhandled_type: Option<String>,
    /// True if a seed redirects to this page, and it has a password field.
    pub is_seeds_login_page: bool,
    /// True if another handler might find links in the body.
    pub is_unread: bool,
    /// True if the body was not downloaded, and a handler now wants it.
    pub needs_refetch: bool,
    /// True if the body is in a compressed format, so the archive need not try hard on it.
    pub is_compressed: bool,
    /// Set if the page must go to the browser first. No other field is filled in then.
    pub render_candidate: Option<Box<RenderCandidate>>,
    /// For a page that was rendered, how much the handler found in it.
    pub rendered: Option<ContentSize>,
    /// True if the page is an empty shell that was not rendered.
    pub needs_browser: bool,
}

impl ParsedPage {
    /// Keeps the links from widening the scope. This is for a page that is parsed again, since
    /// the scope followed its seed's redirects the first time.
    pub fn leave_scope_alone(&mut self) {
        for outlink in &mut self.links {
            outlink.link.provenance.from_seed = false;
        }
    }

    /// Returns the wall that this response is, if it must not be archived over a good capture.
    pub fn wall_before_good_capture(&self) -> Option<Wall> {
        let soft_404 = self.annotations.soft_404.then_some(Wall::Missing);
        self.wall
            .or(soft_404)
            .filter(|_| self.replaces_good_capture)
    }

    /// Whether an earlier capture has the same payload. A rendered page is never a copy, since
    /// pages with the same HTML can show different content.
    pub fn is_copy(&self) -> bool {
        self.annotations.original.is_some() && self.rendered.is_none()
    }
}

/// A link that was found on a page, with its id.
#[derive(Clone)]
pub struct Outlink {
    pub id: UrlId,
    pub link: Link,
    /// The rank that the page passes to the link, if that has yet to be counted. In a cluster, a
    /// link to another domain is counted by the node that owns that domain.
    pub rank_share: Option<f32>,
}

impl Outlink {
    pub fn new(link: Link, partitioner: &Partitioner) -> Self {
        Self {
            id: partitioner.url_id(&link.url),
            link,
            rank_share: None,
        }
    }
}

/// What the crawl concluded about a capture when it was made.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Annotations {
    /// The capture that holds this one's payload. For a 304 it is the version that was asked about,
    /// which may have an original of its own.
    pub original: Option<CaptureLocation>,
    /// The URL's capture before this one.
    pub replaces: Option<CaptureLocation>,
    /// For a revisit, the URL's visits, with this one as the latest.
    pub history: Option<History>,
    pub near_duplicate_of: Option<String>,
    /// True if the page is what its host answers to any path.
    pub soft_404: bool,
    /// Stale pages in a row, this one included.
    pub stale: u8,
    /// What went wrong in a plugin.
    pub error: Option<String>,
    /// Why the browser could not render the page.
    pub unrendered: Option<String>,
    /// True if the capture is only kept, and was never its URL's result, since the crawl had a later
    /// or a better one when it was imported.
    pub is_superseded: bool,
    /// Set if the capture was imported.
    pub source: Option<Box<SourceRecord>>,
}

/// The names of an imported capture in its first archive, by which revisits in later files of that
/// archive refer to it.
#[derive(Clone, Debug, PartialEq)]
pub struct SourceRecord {
    pub id: String,
    pub digest: Option<String>,
}

/// How much text and how many links a handler found in a page.
#[derive(Clone, Copy, Default)]
pub struct ContentSize {
    pub text: usize,
    /// The text outside its menus and headings.
    pub content_text: usize,
    pub links: usize,
}

impl ContentSize {
    /// Whether rendering added content. A date or a counter that a script fills in is too little.
    pub fn adds_to(self, plain: Self) -> bool {
        self.links > plain.links || self.text > plain.text + plain.text / 10 + 16
    }

    /// Like [`Self::adds_to`], but a menu or a toolbar that a script builds is too little as well.
    pub fn adds_content_to(self, plain: Self) -> bool {
        self.content_text > plain.content_text + 40
    }
}

/// A page that may need the browser.
pub struct RenderCandidate {
    /// The body without its content coding.
    pub body: Bytes,
    /// The type, with the encoding that the handler read it in, which the browser might not guess.
    pub content_type: String,
    /// What the handler found without rendering.
    pub plain: ContentSize,
    pub is_forced: bool,
    /// True if the page may simply be short: it has no element for an app to fill, and the server
    /// wrote a main part with a heading.
    pub may_be_short: bool,
    /// The same for pages that have the same scripts and the same empty elements.
    pub template: u64,
}
