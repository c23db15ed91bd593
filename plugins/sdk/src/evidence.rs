//! The input and the answer of a classifier.

use crate::sys;

/// What a page is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Class {
    /// It has content of its own.
    Document,
    /// It only shows another page in another way, or is a tool of the site.
    View,
    /// The site answered with a test for browsers in the page's place.
    Challenge,
    /// The site answered with a sign-in form in the page's place.
    Login,
    /// The site said "not found" under a status that says otherwise: a soft 404.
    Missing,
}

impl Class {
    /// The name that the WIT uses.
    pub fn name(self) -> &'static str {
        match self {
            Self::Document => "document",
            Self::View => "view",
            Self::Challenge => "challenge",
            Self::Login => "login",
            Self::Missing => "missing",
        }
    }
}

/// Something that may be true of a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fact {
    /// It is a seed, or its site's home page.
    Entry,
    /// It names another URL as its canonical one.
    OtherCanonical,
    /// It says `noindex`, and other pages of the site do not.
    SingledOut,
    /// No other page has its title.
    NewTitle,
    /// Others have its title, although the site has many titles. Only an export knows this.
    SharedTitle,
    /// No other page was reached by a link with the same text.
    NewLinkText,
    /// Another URL has the same page name, as `/log/tides.md` and `/tree/tides.md` do.
    Namesake,
    /// The link that led here is on a view. Only a crawl knows this.
    OnView,
    /// The crawl has learnt that URLs of its shape are views.
    ViewShape,
    /// It has changed, lacks a title of its own, and began as a view. Only an export knows this.
    WasView,
    /// It sends its reader to another URL, by a refresh or a script. Only an export knows this.
    Redirects,
    /// Its text is that of three or more other documents put together, with no passage of its own.
    /// Only an export knows this.
    AllInOne,
}

impl Fact {
    /// The name that the WIT uses.
    pub fn name(self) -> &'static str {
        match self {
            Self::Entry => "entry",
            Self::OtherCanonical => "other-canonical",
            Self::SingledOut => "singled-out",
            Self::NewTitle => "new-title",
            Self::SharedTitle => "shared-title",
            Self::NewLinkText => "new-link-text",
            Self::Namesake => "namesake",
            Self::OnView => "on-view",
            Self::ViewShape => "view-shape",
            Self::WasView => "was-view",
            Self::Redirects => "redirects",
            Self::AllInOne => "all-in-one",
        }
    }
}

/// How a page's main content overlaps another's. Sizes are in bytes of text.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Comparison {
    /// The other page's URL.
    pub url: String,
    /// The other page's title.
    pub title: String,
    /// The size of the other page's main content.
    pub size: u64,
    /// How many links to pages the other has.
    pub link_count: u32,
    /// The other page's robots directives.
    pub directives: Vec<String>,
    /// The share of this page's text that the other has too.
    pub shared: f32,
    /// The share of the other's text that this page has too.
    pub covered: f32,
    /// The size of this page's words that the other has nowhere.
    pub own_words: u64,
    /// The size of this page's longest passage that the other lacks.
    pub own_passage: u64,
}

impl Comparison {
    fn from_host(other: sys::Comparison) -> Self {
        Self {
            url: other.url,
            title: other.title,
            size: other.size,
            link_count: other.link_count,
            directives: other.directives,
            shared: other.shared,
            covered: other.covered,
            own_words: other.own_words,
            own_passage: other.own_passage,
        }
    }
}

/// How a page relates to the rest of its site. Sizes are in bytes of text.
pub struct Evidence<'a>(pub(crate) &'a sys::Evidence);

impl Evidence<'_> {
    /// True in an export, when the whole site is known. A crawl knows only the pages so far.
    pub fn is_export(&self) -> bool {
        self.0.stage() == "export"
    }

    /// The text of the link that led here. An export does not know it, and gives an empty string.
    pub fn link_text(&self) -> String {
        self.0.link_text()
    }

    /// The page's robots directives, such as `noindex`.
    pub fn directives(&self) -> Vec<String> {
        self.0.directives()
    }

    /// The main content, or all visible text if that has not been extracted.
    pub fn content(&self) -> String {
        self.0.content()
    }

    /// How much of the text is in the site's template.
    pub fn template_size(&self) -> u64 {
        self.0.template_size()
    }

    /// How much of the text no other page of the site has. It is an estimate, and a crawl may stop
    /// counting at 1,024.
    pub fn own_size(&self) -> u64 {
        self.0.own_size()
    }

    /// Whether a fact holds.
    pub fn has(&self, fact: Fact) -> bool {
        self.0.has(fact.name())
    }

    /// On a revisit, the comparison with the version that the crawl has. In an export, that with
    /// the page's last version, if it has since become a notice that unrelated pages show too.
    pub fn earlier(&self) -> Option<Comparison> {
        self.0.earlier().map(Comparison::from_host)
    }

    /// In an export, the comparison with the likest page that has a better claim to the text.
    pub fn original(&self) -> Option<Comparison> {
        self.0.original().map(Comparison::from_host)
    }
}
