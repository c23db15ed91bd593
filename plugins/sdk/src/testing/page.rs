use std::collections::BTreeMap;

use super::sys;
use crate::{Analyser, Document, Handler, Kind, Link, Output, Page, Result};

/// A response to give to a handler or an analyser.
///
/// Its text is read as UTF-8, or as UTF-16 after a byte order mark. Only the real host knows other encodings.
#[must_use]
pub struct FakePage {
    page: sys::Page,
    wants_content: bool,
    unwanted: Vec<Kind>,
}

impl FakePage {
    /// A 200 response from the seed `https://example.test/`, in a crawl that wants every kind of link.
    pub fn new(mime: &str, body: impl AsRef<[u8]>) -> Self {
        let page = sys::Page {
            url: "https://example.test/".into(),
            status: 200,
            mime: mime.into(),
            found_as: Kind::Seed,
            headers: Vec::new(),
            body: body.as_ref().into(),
            declared: Default::default(),
        };
        Self {
            page,
            wants_content: false,
            unwanted: Vec::new(),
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

    /// Sets the kind of link that led here.
    pub fn found_as(mut self, kind: Kind) -> Self {
        self.page.found_as = kind;
        self
    }

    /// Makes [`Output::wants_content`] true.
    pub fn exporting(mut self) -> Self {
        self.wants_content = true;
        self
    }

    /// Makes [`Output::wants_links`] false for a kind.
    pub fn without_links(mut self, kind: Kind) -> Self {
        self.unwanted.push(kind);
        self
    }

    /// Runs a handler on the page.
    pub fn handle(&self, handler: &mut impl Handler) -> Result<Found> {
        self.run(|page, out| handler.handle(page, out))
    }

    /// Runs an analyser on the page, as if a handler had found `document` in it.
    ///
    /// The last two labels of a host name stand for its domain. Only the real host knows the public suffixes.
    pub fn analyse(&self, analyser: &mut impl Analyser, document: &Found) -> Result<Found> {
        let document = sys::Document {
            url: self.page.url.clone(),
            found: document.clone(),
        };
        self.run(|page, out| analyser.analyse(page, &Document(&document), out))
    }

    fn run(&self, call: impl FnOnce(&Page, &mut Output) -> Result) -> Result<Found> {
        let output = sys::Output {
            wants_content: self.wants_content,
            unwanted: self.unwanted.clone(),
            found: Default::default(),
        };
        Output::lend(&output, |out| call(&Page(&self.page), out))?;
        Ok(Found {
            declared_encoding: self.page.declared.take(),
            ..output.found.take()
        })
    }
}

/// What a plugin put in its [`Output`]. To test an analyser, fill in a `Found::default()` as its document.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Found {
    /// From [`Output::set_base`].
    pub base: Option<String>,
    /// From [`Output::add_link`], unresolved.
    pub links: Vec<(Kind, Link)>,
    /// From [`Output::set_title`].
    pub title: String,
    /// From [`Output::set_words`].
    pub words: String,
    /// From [`Output::set_content`].
    pub content: Option<String>,
    /// From [`Output::set_content`].
    pub markdown: Option<String>,
    /// From [`Output::set_field`], as JSON.
    pub fields: BTreeMap<String, String>,
    /// From [`Output::add_directive`].
    pub directives: Vec<String>,
    /// From [`Output::set_quality`].
    pub quality: Option<f32>,
    /// The last label given to [`Page::text_declared`].
    pub declared_encoding: Option<String>,
}

impl Found {
    /// The links of one kind, in order.
    pub fn links(&self, kind: Kind) -> Vec<&Link> {
        self.links
            .iter()
            .filter(|(of, _)| *of == kind)
            .map(|(_, link)| link)
            .collect()
    }

    /// The addresses of the links of one kind, in order.
    pub fn hrefs(&self, kind: Kind) -> Vec<&str> {
        self.links(kind)
            .into_iter()
            .map(|link| link.href.as_str())
            .collect()
    }

    /// Adds a link, to a document that is meant for an analyser.
    pub fn add_link(&mut self, kind: Kind, href: &str, text: &str) {
        self.links.push((
            kind,
            Link {
                href: href.into(),
                text: text.into(),
                attributes: Vec::new(),
            },
        ));
    }
}
