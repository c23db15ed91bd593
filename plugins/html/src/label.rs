//! The text of an element that a script makes a link of, so that filters can judge it as they do an anchor's.

use crate::element::{BLOCK, EMPTY, Element, SPACED};
use crate::links::MAX_TEXT_BYTES;
use crate::references::decode_attribute;
use crate::tag::Tag;
use crate::words::{Syntax, Words, shorten};

/// Reads ahead to the element's end tag, which the scan's fast lane does not report, but not past `limit`.
pub fn of(source: &str, tag: Tag, limit: usize) -> String {
    let bytes = source.as_bytes();
    let mut text = Words::with_capacity(MAX_TEXT_BYTES);
    if !Element::of(bytes, tag).is(EMPTY) {
        add_content(&source[..limit], tag, &mut text);
    }
    if !text.text().is_empty() {
        return shorten(text.text(), MAX_TEXT_BYTES).into();
    }
    let mut stand_ins = tag
        .values(bytes, ["aria-label", "value", "alt", "title"])
        .into_iter()
        .flatten();
    let stand_in = stand_ins
        .find(|value| !value.is_empty())
        .map(|value| decode_attribute(source, value));
    shorten(&stand_in.unwrap_or_default(), MAX_TEXT_BYTES).into()
}

fn add_content(source: &str, element: Tag, text: &mut Words) {
    let bytes = source.as_bytes();
    let mut at = element.end;
    while text.position() < MAX_TEXT_BYTES {
        at = text.add(source, at, Syntax::Markup);
        let is_end = bytes[at..].starts_with(b"</");
        let name_start = at + 1 + usize::from(is_end);
        if name_start >= bytes.len() {
            return;
        }
        let Some(tag) = Tag::read(bytes, name_start) else {
            return;
        };
        if is_end && tag.name(bytes).eq_ignore_ascii_case(element.name(bytes)) {
            return;
        }
        if Element::of(bytes, tag).is(BLOCK | SPACED) {
            text.space();
        }
        at = tag.end;
    }
}
