//! A fake response, for testing handlers, analysers and classifiers.

use super::FakeEvidence;
use super::sys::{self, Found};
use crate::{Analyser, Class, Classifier, Document, Evidence, Handler, Kind, Output, Page, Result};

/// A response to give to a handler, an analyser or a classifier.
///
/// Its text is read as UTF-8, or as UTF-16 after a byte order mark. Only the real host knows other
/// encodings.
#[must_use]
pub struct FakePage {
    page: sys::Page,
    wants_content: bool,
    unwanted_kinds: Vec<Kind>,
    site: Vec<Vec<u64>>,
}

impl FakePage {
    /// A 200 response from the seed `https://example.test/`, in a crawl that wants every kind of
    /// link.
    pub fn new(mime: &str, body: impl AsRef<[u8]>) -> Self {
        let page = sys::Page {
            url: "https://example.test/".into(),
            status: 200,
            mime: mime.into(),
            found_as: Kind::Seed,
            headers: Vec::new(),
            data: None,
            body: body.as_ref().into(),
            declared_encoding: Default::default(),
        };
        Self {
            page,
            wants_content: false,
            unwanted_kinds: Vec::new(),
            site: Vec::new(),
        }
    }

    /// Sets the URL.
    pub fn url(mut self, url: &str) -> Self {
        self.page.url = url.into();
        self
    }

    /// Sets the HTTP status.
    pub fn status(mut self, status: u16) -> Self {
        self.page.status = status;
        self
    }

    /// Adds a response header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.page.headers.push((name.into(), value.into()));
        self
    }

    /// Makes it the response to a [`Request`](crate::Request) that carried this data.
    pub fn data(mut self, data: &str) -> Self {
        self.page.data = Some(data.into());
        self
    }

    /// Sets the kind of link that led here.
    pub fn found_as(mut self, kind: Kind) -> Self {
        self.page.found_as = kind;
        self
    }

    /// Makes [`Output::wants_content`] and [`Output::wants_records`] true.
    pub fn exporting(mut self) -> Self {
        self.wants_content = true;
        self
    }

    /// Makes [`Output::wants_links`] false for a kind.
    pub fn without_links(mut self, kind: Kind) -> Self {
        self.unwanted_kinds.push(kind);
        self
    }

    /// Gives the page a site, for [`Output::recurrence`]. `pages` is what the handler found in a
    /// sample of it.
    pub fn among(mut self, pages: &[Found]) -> Self {
        self.site = pages.iter().map(|page| page.blocks.clone()).collect();
        self
    }

    /// Runs a handler on the page.
    pub fn handle(&self, handler: &mut impl Handler) -> Result<Found> {
        self.run(|page, out| handler.handle(page, out))
    }

    /// Runs an analyser on the page, as if a handler had found `document` in it.
    ///
    /// The last two labels of a host name stand for its domain. Only the real host knows the public
    /// suffixes.
    pub fn analyse(&self, analyser: &mut impl Analyser, document: &Found) -> Result<Found> {
        let document = self.document(document);
        self.run(|page, out| analyser.analyse(page, &Document(&document), out))
    }

    /// Runs a classifier on the page, as if a handler had found `document` in it.
    pub fn classify(
        &self,
        classifier: &mut impl Classifier,
        document: &Found,
        evidence: &FakeEvidence,
    ) -> Result<Option<Class>> {
        let document = self.document(document);
        classifier.classify(&Page(&self.page), &Document(&document), &Evidence(evidence))
    }

    fn document(&self, found: &Found) -> sys::Document {
        sys::Document {
            url: self.page.url.clone(),
            found: found.clone(),
        }
    }

    fn run(&self, call: impl FnOnce(&Page, &mut Output) -> Result) -> Result<Found> {
        let output = sys::Output {
            wants_content: self.wants_content,
            unwanted_kinds: self.unwanted_kinds.clone(),
            site: self.site.clone(),
            found: Default::default(),
        };
        Output::with(&output, |out| call(&Page(&self.page), out))?;
        Ok(Found {
            declared_encoding: self.page.declared_encoding.take(),
            ..output.found.take()
        })
    }
}
