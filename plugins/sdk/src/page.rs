//! The inputs of handlers and analysers: a response, and what its handler found in it.

use crate::{Kind, Link, sys};

/// A fetched response, with its content coding removed.
///
/// Each method copies its answer from the host, so keep any answer that you need again.
pub struct Page<'a>(pub(crate) &'a sys::Page);

impl Page<'_> {
    /// The absolute URL.
    pub fn url(&self) -> String {
        self.0.url()
    }

    /// The HTTP status.
    pub fn status(&self) -> u16 {
        self.0.status()
    }

    /// The media type, in lower case and without parameters. A sniffed type replaces the header's.
    pub fn mime(&self) -> String {
        self.0.mime()
    }

    /// The kind of link that led here.
    pub fn found_as(&self) -> Kind {
        Kind::from_name(&self.0.found_as())
    }

    /// The crawler's product token in lower case, for directives addressed to it by name.
    pub fn agent(&self) -> String {
        self.0.agent()
    }

    /// Every value of a response header. The name may be in any case.
    pub fn header(&self, name: &str) -> Vec<String> {
        self.0.header(name)
    }

    /// The [data](crate::Request::data) that came along, if a plugin asked for this as a request. An
    /// export gives the same as the crawl did.
    pub fn data(&self) -> Option<String> {
        self.0.data()
    }

    /// The length of the body in bytes.
    pub fn size(&self) -> u64 {
        self.0.size()
    }

    /// The whole body.
    pub fn bytes(&self) -> Vec<u8> {
        self.read(0, self.size())
    }

    /// Part of the body; shorter than `length` at its end.
    pub fn read(&self, offset: u64, length: u64) -> Vec<u8> {
        self.0.read(offset, length)
    }

    /// The body, decoded by its byte order mark, or else the header's charset, or else as its
    /// handler decoded it, or else by a guess.
    pub fn text(&self) -> String {
        self.text_declared(None)
    }

    /// Like [`text`](Self::text), for a format that can name its own encoding. The label, such as
    /// `windows-1251`, takes the place of the guess.
    pub fn text_declared(&self, label: Option<&str>) -> String {
        self.0.text(label)
    }
}

/// What the handler found in a page.
pub struct Document<'a>(pub(crate) &'a sys::Document);

impl Document<'_> {
    /// The title, or an empty string.
    pub fn title(&self) -> String {
        self.0.title()
    }

    /// All visible text, with a line for each block.
    pub fn words(&self) -> String {
        self.0.words()
    }

    /// The length of the words in bytes.
    pub fn words_size(&self) -> u64 {
        self.0.words_size()
    }

    /// Part of the words, in bytes. An end that falls within a character moves back to its start.
    pub fn read_words(&self, offset: u64, length: u64) -> String {
        self.0.read_words(offset, length)
    }

    /// The length in bytes of the main content, or of the words if that has not been extracted.
    pub fn content_size(&self) -> u64 {
        self.0.content_size()
    }

    /// Part of that text, as [`read_words`](Self::read_words) gives part of the words.
    pub fn read_content(&self, offset: u64, length: u64) -> String {
        self.0.read_content(offset, length)
    }

    /// How many links there are of one kind. It copies none of them.
    pub fn link_count(&self, kind: Kind) -> u32 {
        self.0.link_count(kind.name())
    }

    /// For each registrable domain but the page's own, how many [`Kind::Page`] links name it; in no
    /// order. Links marked `nofollow` are left out.
    pub fn links_per_domain(&self) -> Vec<u32> {
        self.0.links_per_domain()
    }

    /// The links of one kind.
    pub fn links(&self, kind: Kind) -> Vec<Link> {
        self.0
            .links(kind.name())
            .into_iter()
            .map(|link| Link {
                href: link.href,
                text: link.text,
                attributes: link.attributes,
            })
            .collect()
    }
}
