//! A page's links, without repeats.

use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::ops::Range;

use crawlhost_sdk::{Kind, Output};
use foldhash::{HashMap, HashMapExt};

use crate::microsyntax::has_token;
use crate::simd::{WIDTH, find, find_by};
use crate::words::{Words, shorten};

/// One more than the host keeps, so that it marks the page.
pub const MAX_LINKS: usize = 100_001;
/// Well above the host's limit on a URL, since resolving can shorten an href.
const MAX_HREF_BYTES: usize = 8_192;
pub const MAX_TEXT_BYTES: usize = 256;

pub struct Link<'a> {
    kind: Kind,
    href: Cow<'a, str>,
    /// An asset's `as`, or another link's `rel`.
    detail: Cow<'a, str>,
    /// The anchor text, in the page's words.
    pub text: Range<usize>,
    /// Stands in for an empty anchor text.
    pub alt: Cow<'a, str>,
}

pub struct Links<'a> {
    list: Vec<Link<'a>>,
    places: HashMap<(Kind, Cow<'a, str>), usize>,
}

impl<'a> Links<'a> {
    pub fn new() -> Self {
        Self {
            list: Vec::with_capacity(224),
            places: HashMap::with_capacity(224),
        }
    }

    /// Gives the place of the link, or of the one that it repeats; `None` if it leads to no other resource.
    pub fn add(&mut self, kind: Kind, href: Cow<'a, str>, detail: Cow<'a, str>) -> Option<usize> {
        let href = match href {
            Cow::Borrowed(href) => Cow::Borrowed(without_fragment(href)),
            Cow::Owned(href) => Cow::Owned(without_fragment(&href).into()),
        };
        self.add_trimmed(kind, href, detail)
    }

    /// The same for an href that has neither padding nor a fragment.
    #[inline(always)]
    pub fn add_trimmed(
        &mut self,
        kind: Kind,
        href: Cow<'a, str>,
        detail: Cow<'a, str>,
    ) -> Option<usize> {
        if href.is_empty() || href.len() > MAX_HREF_BYTES || is_inline(&href) {
            return None;
        }
        match self.places.entry((kind, href.clone())) {
            Entry::Occupied(place) => {
                let first = &mut self.list[*place.get()];
                if !first.detail.is_empty()
                    && has_token(&first.detail, "nofollow")
                    && !has_token(&detail, "nofollow")
                {
                    first.detail = bounded(detail);
                }
                Some(*place.get())
            }
            Entry::Vacant(_) if self.list.len() == MAX_LINKS => None,
            Entry::Vacant(place) => {
                self.list.push(Link {
                    kind,
                    href,
                    detail: bounded(detail),
                    text: 0..0,
                    alt: "".into(),
                });
                Some(*place.insert(self.list.len() - 1))
            }
        }
    }

    pub fn get(&mut self, place: usize) -> &mut Link<'a> {
        &mut self.list[place]
    }

    pub fn send(&self, words: &Words, out: &mut Output) {
        let mut one_line = String::new();
        for link in &self.list {
            let mut text = if link.text.is_empty() {
                link.alt.trim_ascii()
            } else {
                words.get(link.text.clone())
            };
            text = shorten(text, MAX_TEXT_BYTES);
            if link.text.is_empty() || find(text.as_bytes(), 0, *b"\n") < text.len() {
                one_line.clear();
                one_line.extend(text.split_ascii_whitespace().flat_map(|word| [word, " "]));
                text = one_line.trim_ascii_end();
            }
            let mut sent = out.add_link(link.kind, &link.href);
            sent.text(text);
            if !link.detail.is_empty() {
                sent.attribute(
                    if link.kind == Kind::Asset {
                        "as"
                    } else {
                        "rel"
                    },
                    &link.detail,
                );
            }
        }
    }
}

/// Of an absurdly long `rel`, keeps only what the host acts on, as each repeat of the link reads it again.
pub fn bounded(detail: Cow<str>) -> Cow<str> {
    match detail.len() {
        ..=MAX_TEXT_BYTES => detail,
        _ if has_token(&detail, "nofollow") => "nofollow".into(),
        _ => "".into(),
    }
}

/// Also trims as a URL parser would, which leaves a space before a fragment in the URL.
fn without_fragment(href: &str) -> &str {
    let href = href.trim_matches(|character| character <= ' ');
    let hash = find(href.as_bytes(), 0, *b"#");
    if href[..hash].ends_with(' ') {
        &href[..=hash]
    } else {
        &href[..hash]
    }
}

/// An attribute's value up to its fragment, if that needs no decoding and no trimming.
#[inline(always)]
pub fn plain_href(source: &str, value: Range<usize>) -> Option<&str> {
    let near = &source.as_bytes()[..source.len().min(value.end + WIDTH)];
    let stop = find_by(near, value.start, |chunk| chunk.up_to_or(b' ', *b"&#\""));
    (stop >= value.end || source.as_bytes()[stop] == b'#')
        .then(|| &source[value.start..stop.min(value.end)])
}

#[inline(always)]
fn is_inline(href: &str) -> bool {
    matches!(
        href.as_bytes(),
        [_, _, _, _, b':', ..] | [_, _, _, _, _, b':', ..] | [b'j' | b'J', ..]
    ) && has_inline_scheme(href)
}

fn has_inline_scheme(href: &str) -> bool {
    let has = |scheme: &str| {
        href.as_bytes()
            .get(..scheme.len())
            .is_some_and(|it| it.eq_ignore_ascii_case(scheme.as_bytes()))
    };
    has("data:") || has("javascript:") || has("about:") || has("blob:")
}
