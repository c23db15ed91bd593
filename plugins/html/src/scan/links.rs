//! The list of a page's links, without duplicates.

use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::ops::Range;

use crawlhost_sdk::{Kind, Output};
use foldhash::{HashMap, HashMapExt};

use crate::microsyntax::has_token;
use crate::simd::{WIDTH, find, find_by};
use crate::words::{Words, truncate};

/// The most links that are kept. It is one more than the host keeps, so that the host notices the
/// excess and marks the page.
pub const MAX_LINKS: usize = 100_001;
/// The longest href that is kept. It is well above the host's limit on a URL, since resolving can
/// shorten an href.
const MAX_HREF_BYTES: usize = 8_192;
/// The longest anchor text, `rel` or `as`.
pub const MAX_TEXT_BYTES: usize = 256;
const INITIAL_CAPACITY: usize = 224;

struct Link<'a> {
    kind: Kind,
    href: Cow<'a, str>,
    /// An asset's `as`, or any other link's `rel`.
    attribute: Cow<'a, str>,
    /// Where the anchor text lies in the page's words.
    text: Range<usize>,
    /// The text to use if there is no anchor text, such as an image's `alt`.
    fallback_text: Cow<'a, str>,
}

/// A page's links, in the order in which they first appear. Each is known by its index.
pub struct Links<'a> {
    list: Vec<Link<'a>>,
    /// The index in `list` of each kind and href.
    indexes: HashMap<(Kind, Cow<'a, str>), usize>,
}

impl<'a> Links<'a> {
    pub fn new() -> Self {
        Self {
            list: Vec::with_capacity(INITIAL_CAPACITY),
            indexes: HashMap::with_capacity(INITIAL_CAPACITY),
        }
    }

    /// Adds a link, and returns its index or that of the link that it duplicates.
    ///
    /// `attribute` is an asset's `as`, or any other link's `rel`. Returns `None` if the link leads
    /// to no other resource, or is over a limit.
    pub fn add(
        &mut self,
        kind: Kind,
        href: Cow<'a, str>,
        attribute: Cow<'a, str>,
    ) -> Option<usize> {
        let href = match href {
            Cow::Borrowed(href) => Cow::Borrowed(trim_href(href)),
            Cow::Owned(href) => Cow::Owned(trim_href(&href).into()),
        };
        self.add_trimmed(kind, href, attribute)
    }

    /// Does as [`Self::add`], for an href that has neither a fragment nor whitespace around it.
    #[inline(always)]
    pub fn add_trimmed(
        &mut self,
        kind: Kind,
        href: Cow<'a, str>,
        attribute: Cow<'a, str>,
    ) -> Option<usize> {
        if href.is_empty() || href.len() > MAX_HREF_BYTES || is_inline(&href) {
            return None;
        }
        match self.indexes.entry((kind, href.clone())) {
            Entry::Occupied(entry) => {
                let index = *entry.get();
                // A link may be followed if any of its duplicates may.
                let first = &mut self.list[index];
                if !first.attribute.is_empty()
                    && has_token(&first.attribute, "nofollow")
                    && !has_token(&attribute, "nofollow")
                {
                    first.attribute = limit_attribute(attribute);
                }
                Some(index)
            }
            Entry::Vacant(_) if self.list.len() == MAX_LINKS => None,
            Entry::Vacant(entry) => {
                let index = self.list.len();
                self.list.push(Link {
                    kind,
                    href,
                    attribute: limit_attribute(attribute),
                    text: 0..0,
                    fallback_text: "".into(),
                });
                entry.insert(index);
                Some(index)
            }
        }
    }

    /// Makes the words since the position `start` a link's anchor text, unless it has some.
    #[inline]
    pub fn set_text_if_empty(&mut self, index: usize, words: &Words, start: usize) {
        let link = &mut self.list[index];
        if link.text.is_empty() {
            link.text = words.range_since(start);
        }
    }

    /// Sets the text that a link has in place of anchor text, unless it has some.
    pub fn set_fallback_text_if_empty(&mut self, index: usize, text: Cow<'a, str>) {
        let link = &mut self.list[index];
        if link.fallback_text.is_empty() {
            link.fallback_text = text;
        }
    }

    /// Writes the links to `out`, each with its text on one line.
    pub fn write_to(&self, words: &Words, out: &mut Output) {
        let mut one_line = String::new();
        for link in &self.list {
            let is_fallback = link.text.is_empty();
            let whole_text = if is_fallback {
                link.fallback_text.trim_ascii()
            } else {
                words.get(link.text.clone())
            };
            let mut text = truncate(whole_text, MAX_TEXT_BYTES);
            // In the page's words, whitespace is already collapsed except for newlines.
            if is_fallback || find(text.as_bytes(), 0, *b"\n") < text.len() {
                one_line.clear();
                for word in text.split_ascii_whitespace() {
                    one_line.push_str(word);
                    one_line.push(' ');
                }
                text = one_line.trim_ascii_end();
            }

            let mut new_link = out.add_link(link.kind, &link.href);
            new_link.text(text);
            if !link.attribute.is_empty() {
                let name = if link.kind == Kind::Asset {
                    "as"
                } else {
                    "rel"
                };
                new_link.attribute(name, &link.attribute);
            }
        }
    }
}

/// Cuts an absurdly long `rel` or `as` down to what the host acts on, because each duplicate of the
/// link reads it again.
pub fn limit_attribute(attribute: Cow<str>) -> Cow<str> {
    if attribute.len() <= MAX_TEXT_BYTES {
        attribute
    } else if has_token(&attribute, "nofollow") {
        "nofollow".into()
    } else {
        "".into()
    }
}

/// Trims an href as a URL parser would, and removes its fragment.
///
/// A space just before the fragment is part of the URL, so there the `#` stays to keep that space
/// from being trimmed.
fn trim_href(href: &str) -> &str {
    let href = href.trim_matches(|character| character <= ' ');
    let fragment_start = find(href.as_bytes(), 0, *b"#");
    if href[..fragment_start].ends_with(' ') {
        &href[..=fragment_start]
    } else {
        &href[..fragment_start]
    }
}

/// Returns an attribute's value up to its fragment, if that needs no decoding and no trimming.
#[inline(always)]
pub fn simple_href(source: &str, value: Range<usize>) -> Option<&str> {
    let bytes = source.as_bytes();
    // The extra chunk spares the search from padding its last one.
    let searched = &bytes[..bytes.len().min(value.end + WIDTH)];
    let stop = find_by(searched, value.start, |chunk| {
        chunk.at_most_or_any_of(b' ', *b"&#\"")
    });
    if stop >= value.end || bytes[stop] == b'#' {
        Some(&source[value.start..stop.min(value.end)])
    } else {
        None
    }
}

/// Whether an href holds its content or its code itself, so that there is nothing to fetch.
#[inline(always)]
fn is_inline(href: &str) -> bool {
    // This cheap test rules out most hrefs: the scheme has four or five letters, or starts with
    // `j`.
    let may_be_inline = matches!(
        href.as_bytes(),
        [_, _, _, _, b':', ..] | [_, _, _, _, _, b':', ..] | [b'j' | b'J', ..]
    );
    may_be_inline && has_inline_scheme(href)
}

fn has_inline_scheme(href: &str) -> bool {
    let has = |scheme: &str| {
        href.as_bytes()
            .get(..scheme.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(scheme.as_bytes()))
    };
    has("data:") || has("javascript:") || has("about:") || has("blob:")
}
