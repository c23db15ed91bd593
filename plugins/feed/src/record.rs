//! The fields that are kept of a feed and of each entry. RSS and Atom differ only in their names.

use crawlhost_sdk::{Kind, Output};
use crawlhost_xml::Element;

use crate::date;

const MAX_LINK_TEXT_BYTES: usize = 256;
/// The longest URL that is kept. It is well above the host's own limit.
pub const MAX_URL_BYTES: usize = 8_192;

#[derive(Clone, Copy)]
pub enum Field {
    Title,
    Link,
    /// An identifier that is also the entry's address.
    Permalink,
    Updated,
    Published,
    Summary,
    Content,
}

const FIELD_COUNT: usize = 7;

/// An entry, or the feed itself.
#[derive(Default)]
pub struct Record {
    /// The depth of the record's element.
    pub depth: usize,
    /// The prefix of the record's element. Its own fields share it, and extensions such as
    /// `media:title` do not.
    prefix: String,
    /// The values, indexed by [`Field`]. An empty one is absent.
    values: [String; FIELD_COUNT],
}

impl Record {
    pub fn new(element: &Element) -> Self {
        Self {
            depth: element.depth,
            prefix: element.prefix().into(),
            ..Self::default()
        }
    }

    pub fn get(&self, field: Field) -> &str {
        &self.values[field as usize]
    }

    /// Sets a field unless it has a value already, so the first value counts.
    pub fn set_if_absent(&mut self, field: Field, value: String) {
        let slot = &mut self.values[field as usize];
        if slot.is_empty() {
            *slot = value;
        }
    }

    /// The value of `preferred`, or else that of `fallback`.
    fn get_either(&self, preferred: Field, fallback: Field) -> Option<&str> {
        [self.get(preferred), self.get(fallback)]
            .into_iter()
            .find(|value| !value.is_empty())
    }

    /// The field that a child of the record's element holds, if any.
    pub fn field_of(&self, child: &Element) -> Option<Field> {
        let is_own = child.prefix() == self.prefix;
        match child.name() {
            "title" if is_own => Some(Field::Title),
            "link" if is_alternate(child) => Some(Field::Link),
            "guid" if is_permalink(child) => Some(Field::Permalink),
            "updated" | "modified" => Some(Field::Updated),
            "pubDate" | "published" | "issued" | "date" => Some(Field::Published),
            "description" | "summary" | "subtitle" if is_own => Some(Field::Summary),
            "content" if is_own => Some(Field::Content),
            "encoded" => Some(Field::Content),
            _ => None,
        }
    }

    /// Appends the title and the body, each followed by a newline.
    pub fn append_words(&self, words: &mut String) {
        let title = self.get(Field::Title);
        let body = self
            .get_either(Field::Content, Field::Summary)
            .unwrap_or_default();
        for text in [title, body] {
            if !text.is_empty() {
                words.push_str(text);
                words.push('\n');
            }
        }
    }

    /// Adds the record's link, if it has one, with the title as its text and the date as `lastmod`.
    pub fn add_link(&self, out: &mut Output) {
        let Some(href) = self.get_either(Field::Link, Field::Permalink) else {
            return;
        };
        if href.len() > MAX_URL_BYTES {
            return;
        }
        let title = self.get(Field::Title);
        let mut link = out.add_link(Kind::Page, href);
        link.text(&title[..title.floor_char_boundary(MAX_LINK_TEXT_BYTES)]);
        let date = self.get_either(Field::Updated, Field::Published);
        if let Some(lastmod) = date.and_then(date::to_w3c) {
            link.attribute("lastmod", &lastmod);
        }
    }
}

/// Whether a `link` leads to the record's own page, which is the default.
fn is_alternate(link: &Element) -> bool {
    link.attribute("rel").is_none_or(|rel| rel == "alternate")
}

/// Whether a `guid` claims to be an address, which is the default.
fn is_permalink(guid: &Element) -> bool {
    guid.attribute("isPermaLink")
        .is_none_or(|value| value.eq_ignore_ascii_case("true"))
}
