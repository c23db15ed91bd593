//! The page that is being classified, with the questions that several rules ask of it.

use std::cell::OnceCell;

use crawlhost_sdk::{Document, Evidence, Fact, Kind, Page};

use crate::url::Url;

/// How much of a body is searched for markup. A wall is a small page.
const MAX_MARKUP_BYTES: u64 = 256 << 10;

pub struct Subject<'a> {
    pub page: &'a Page<'a>,
    pub document: &'a Document<'a>,
    pub evidence: &'a Evidence<'a>,
    url: String,
    markup: OnceCell<String>,
}

impl<'a> Subject<'a> {
    pub fn new(page: &'a Page, document: &'a Document, evidence: &'a Evidence) -> Self {
        Self {
            page,
            document,
            evidence,
            url: page.url(),
            markup: OnceCell::new(),
        }
    }

    pub fn url(&self) -> Url<'_> {
        Url(&self.url)
    }

    /// Whether the site says that the page is not one to index, or is a copy of another.
    pub fn is_marked(&self) -> bool {
        self.evidence.has(Fact::SingledOut) || self.evidence.has(Fact::OtherCanonical)
    }

    /// Whether the URL has an action or a revision, or the name of another page.
    pub fn has_secondary_url(&self) -> bool {
        self.url().has_action() || self.url().has_hash() || self.evidence.has(Fact::Namesake)
    }

    /// The start of the body, in lower case and without quotation marks.
    pub fn markup(&self) -> &str {
        self.markup.get_or_init(|| {
            let mut bytes = self.page.read(0, MAX_MARKUP_BYTES);
            bytes.retain(|byte| !matches!(byte, b'"' | b'\''));
            bytes.make_ascii_lowercase();
            String::from_utf8_lossy(&bytes).into_owned()
        })
    }

    pub fn has_password_field(&self) -> bool {
        self.markup().contains("type=password")
    }

    pub fn has_script(&self) -> bool {
        self.markup().contains("<script")
    }

    pub fn is_noindex(&self) -> bool {
        has_noindex(&self.evidence.directives())
    }

    /// Whether the site keeps this URL with a query, unlike its others, wholly out of search engines.
    /// A later page of a thread may say `noindex`, but not `nofollow` as well.
    pub fn is_shut_out(&self) -> bool {
        let directives = self.evidence.directives();
        let is_nofollow = directives
            .iter()
            .any(|directive| directive == "nofollow" || directive == "none");
        is_nofollow && self.evidence.has(Fact::SingledOut) && self.url().has_query()
    }

    pub fn link_count(&self) -> u32 {
        self.document.link_count(Kind::Page)
    }

    /// The size of the visible text beyond the site's template.
    pub fn content_size(&self) -> u64 {
        let template_size = self.evidence.template_size();
        self.document.words_size().saturating_sub(template_size)
    }
}

pub fn has_noindex(directives: &[String]) -> bool {
    let mut directives = directives.iter();
    directives.any(|directive| directive == "noindex" || directive == "none")
}
