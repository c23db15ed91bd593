//! The traits that a plugin implements: [`Plugin`], and one for each role.

use std::time::Duration;

use crate::{Candidate, Class, Document, Evidence, Kind, Manifest, Output, Page, Result, Settings};

/// What every plugin has, whatever its roles.
pub trait Plugin: Sized + 'static {
    /// Describes the plugin. The host asks before it makes an instance.
    fn manifest() -> Manifest;

    /// Makes an instance. An error refuses the settings, and is shown to the user.
    fn new(settings: &Settings) -> Result<Self>;
}

/// Reads responses of the types that the manifest declares.
pub trait Handler: Plugin {
    /// The type that a body's first bytes (at most 1,445) prove, if it is one of this plugin's.
    ///
    /// The host asks when a response's type is missing or generic, or the link was to a sitemap or
    /// feed.
    fn sniff(&self, head: &[u8], found_as: Kind) -> Option<&str> {
        let _ = (head, found_as);
        None
    }

    /// Finds a page's links, title and words. An error is recorded with the page.
    fn handle(&mut self, page: &Page, out: &mut Output) -> Result;
}

/// Looks at each page after its handler, to add fields, links or a quality.
pub trait Analyser: Plugin {
    /// Examines a page and what its handler found.
    fn analyse(&mut self, page: &Page, document: &Document, out: &mut Output) -> Result;
}

/// Decides whether a page is a document, a view of another page, or a site's refusal. The first
/// classifier that answers counts, and yours are asked before the shipped one.
pub trait Classifier: Plugin {
    /// Classifies a page, given how it relates to the rest of its site. `None` abstains.
    fn classify(
        &mut self,
        page: &Page,
        document: &Document,
        evidence: &Evidence,
    ) -> Result<Option<Class>>;
}

/// Decides which URLs may be fetched. Every filter must accept a URL; seeds skip them all.
pub trait Filter: Plugin {
    /// Judges one URL. An error fails the whole batch that the URL came in, which the host then
    /// holds.
    fn filter(&mut self, candidate: &Candidate) -> Result<Verdict>;
}

/// Decides which URLs come first. The host takes the mean of the prioritizers that answer.
pub trait Prioritizer: Plugin {
    /// A score from 0 to 1, higher sooner. `None` abstains.
    fn prioritize(&mut self, candidate: &Candidate) -> Result<Option<f32>>;
}

/// Decides when a page is visited again. The host takes the soonest answer.
pub trait Recrawler: Plugin {
    /// The time until the next visit. `None` abstains.
    fn next_visit(&mut self, candidate: &Candidate) -> Result<Option<Duration>>;
}

/// A filter's answer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// This filter has nothing against the URL.
    Accept,
    /// The URL must not be fetched, for this reason. The host counts refusals by reason, so leave
    /// the URL out of it.
    Refuse(String),
}

impl Verdict {
    /// Short for `Verdict::Refuse(reason.into())`.
    pub fn refuse(reason: impl Into<String>) -> Self {
        Self::Refuse(reason.into())
    }
}
