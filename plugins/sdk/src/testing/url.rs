//! A fake URL, for testing filters, prioritizers and recrawlers.

use std::time::Duration;

use super::sys;
use crate::candidate::judge_each;
use crate::{Candidate, Filter, Kind, Prioritizer, Recrawler, Result, Verdict};

/// A URL to give to a filter, a prioritizer or a recrawler. Its setters mirror [`Candidate`].
#[derive(Clone, Debug)]
#[must_use]
pub struct FakeUrl(pub(super) sys::Row);

impl FakeUrl {
    /// An ordinary link from a seed, never fetched. Write the URL as the host would: absolute and
    /// encoded.
    pub fn new(url: &str) -> Self {
        Self(sys::Row {
            url: url.into(),
            kind: Kind::Page,
            depth: 1,
            text: String::new(),
            attributes: Vec::new(),
            claimed: false,
            in_links: 1,
            rank: 1.0,
            source_quality: 1.0,
            history: Vec::new(),
        })
    }

    /// Sets the kind of link.
    pub fn kind(mut self, kind: Kind) -> Self {
        self.0.kind = kind;
        self
    }

    /// Sets the depth.
    pub fn depth(mut self, depth: u32) -> Self {
        self.0.depth = depth;
        self
    }

    /// Sets the anchor text.
    pub fn text(mut self, text: &str) -> Self {
        self.0.text = text.into();
        self
    }

    /// Adds an attribute.
    pub fn attribute(mut self, name: &str, value: &str) -> Self {
        self.0.attributes.push((name.into(), value.into()));
        self
    }

    /// Has a handler claim the URL's extension.
    pub fn claimed(mut self) -> Self {
        self.0.claimed = true;
        self
    }

    /// Sets the number of in-links.
    pub fn in_links(mut self, in_links: u32) -> Self {
        self.0.in_links = in_links;
        self
    }

    /// Sets the rank.
    pub fn rank(mut self, rank: f32) -> Self {
        self.0.rank = rank;
        self
    }

    /// Sets the quality of the page that the link was found on.
    pub fn source_quality(mut self, source_quality: f32) -> Self {
        self.0.source_quality = source_quality;
        self
    }

    /// Adds a visit to the history. Add the oldest first.
    pub fn visited(mut self, age: Duration, changed: bool) -> Self {
        self.0.history.push(sys::Visit {
            age_seconds: age.as_secs_f64(),
            changed,
        });
        self
    }

    /// Asks a filter about the URL.
    pub fn filter(&self, filter: &mut impl Filter) -> Result<Verdict> {
        self.judge(|candidate| filter.filter(candidate))
    }

    /// Asks a prioritizer about the URL.
    pub fn prioritize(&self, prioritizer: &mut impl Prioritizer) -> Result<Option<f32>> {
        self.judge(|candidate| prioritizer.prioritize(candidate))
    }

    /// Asks a recrawler about the URL.
    pub fn next_visit(&self, recrawler: &mut impl Recrawler) -> Result<Option<Duration>> {
        self.judge(|candidate| recrawler.next_visit(candidate))
    }

    /// Calls `judge` with a batch of this one URL.
    pub(super) fn judge<T>(&self, judge: impl FnMut(&Candidate) -> Result<T>) -> Result<T> {
        let batch = sys::Batch::new(vec![self.0.clone()]);
        let mut answers = judge_each(&batch, judge)?;
        Ok(answers.remove(0))
    }
}
