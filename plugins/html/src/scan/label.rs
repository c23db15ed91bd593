//! Finds the text of an element that an event handler turns into a link, so that filters can use it
//! as they do anchor text.

use super::links::MAX_TEXT_BYTES;
use crate::element::{BLOCK, Element, SPACED, VOID};
use crate::references::decode_attribute;
use crate::tag::Tag;
use crate::words::{Syntax, Words, truncate};

/// The attributes that label an element without text, best first.
const LABEL_ATTRIBUTES: [&str; 4] = ["aria-label", "value", "alt", "title"];

/// Returns the text of the element that `tag` starts, or else its label attribute.
///
/// The scan's fast path does not report end tags, so this reads ahead to the element's own, but not
/// past `limit`.
pub fn of(source: &str, tag: Tag, limit: usize) -> String {
    let bytes = source.as_bytes();
    let mut words = Words::with_capacity(MAX_TEXT_BYTES);
    if !Element::of(bytes, tag).has(VOID) {
        read_content(&source[..limit], tag, &mut words);
    }
    if !words.text().is_empty() {
        return truncate(words.text(), MAX_TEXT_BYTES).into();
    }

    let values = tag.value_ranges(bytes, LABEL_ATTRIBUTES);
    match values.into_iter().flatten().find(|value| !value.is_empty()) {
        Some(value) => truncate(&decode_attribute(source, value), MAX_TEXT_BYTES).into(),
        None => String::new(),
    }
}

/// Adds the text after `start_tag` to `words`, until there is enough or an end tag has its name.
fn read_content(source: &str, start_tag: Tag, words: &mut Words) {
    let bytes = source.as_bytes();
    let mut at = start_tag.end;
    while words.position() < MAX_TEXT_BYTES {
        at = words.push_text(source, at, Syntax::Markup);
        let is_end_tag = bytes[at..].starts_with(b"</");
        let name_start = if is_end_tag { at + 2 } else { at + 1 };
        if name_start >= bytes.len() {
            return;
        }
        let Some(tag) = Tag::read(bytes, name_start) else {
            return;
        };
        if is_end_tag && tag.name(bytes).eq_ignore_ascii_case(start_tag.name(bytes)) {
            return;
        }
        if Element::of(bytes, tag).has(BLOCK | SPACED) {
            words.push_space();
        }
        at = tag.end;
    }
}
