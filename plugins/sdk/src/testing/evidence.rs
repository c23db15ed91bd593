//! Fake evidence, for testing classifiers.

use crate::{Comparison, Fact};

/// What a classifier is told of a page's site. Fill in a `FakeEvidence::default()`; each field is
/// the answer of the [`Evidence`](crate::Evidence) method of that name.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[expect(missing_docs, reason = "`Evidence` documents each")]
pub struct FakeEvidence {
    pub is_export: bool,
    pub link_text: String,
    pub directives: Vec<String>,
    pub content: String,
    pub template_size: u64,
    pub own_size: u64,
    /// The facts that hold.
    pub facts: Vec<Fact>,
    pub earlier: Option<Comparison>,
    pub original: Option<Comparison>,
}

/// The methods of the WIT's `evidence`.
impl FakeEvidence {
    pub(crate) fn stage(&self) -> String {
        if self.is_export { "export" } else { "crawl" }.into()
    }

    pub(crate) fn link_text(&self) -> String {
        self.link_text.clone()
    }

    pub(crate) fn directives(&self) -> Vec<String> {
        self.directives.clone()
    }

    pub(crate) fn content(&self) -> String {
        self.content.clone()
    }

    pub(crate) fn template_size(&self) -> u64 {
        self.template_size
    }

    pub(crate) fn own_size(&self) -> u64 {
        self.own_size
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.facts.iter().any(|fact| fact.name() == name)
    }

    pub(crate) fn earlier(&self) -> Option<Comparison> {
        self.earlier.clone()
    }

    pub(crate) fn original(&self) -> Option<Comparison> {
        self.original.clone()
    }
}
