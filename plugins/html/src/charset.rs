//! Finds the encoding that a page declares, by the standard's prescan. The host does the decoding.

use encoding_rs::{Encoding, WINDOWS_1252, X_USER_DEFINED};

use crate::raw;
use crate::simd::find;
use crate::tag::Tag;

pub const PRESCAN_BYTES: u64 = 1_024;

pub fn prescan(head: &[u8]) -> Option<&'static str> {
    first_meta(head).or_else(|| of_xml_declaration(head))
}

fn first_meta(head: &[u8]) -> Option<&'static str> {
    let mut at = 0;
    loop {
        at = find(head, at, *b"<");
        at = match head[at..] {
            [] => return None,
            [_, b'!', b'-', b'-', ..] => raw::comment_end(head, at + 4),
            [_, letter, ..] | [_, b'/', letter, ..] if letter.is_ascii_alphabetic() => {
                let tag = Tag::read(head, at + 2)?;
                if raw::has_tag_name(head, at + 1, b"meta")
                    && let Some(name) = of_meta(head, tag)
                {
                    return Some(name);
                }
                tag.end
            }
            [_, b'!' | b'/' | b'?', ..] => raw::declaration_end(head, at),
            _ => at + 1,
        };
    }
}

pub fn of_meta(bytes: &[u8], tag: Tag) -> Option<&'static str> {
    let values = tag.values(bytes, ["charset", "http-equiv", "content"]);
    match values.map(|range| Some(&bytes[range?])) {
        [Some(label), ..] => name_of(label),
        [_, Some(pragma), Some(content)] if pragma.eq_ignore_ascii_case(b"content-type") => {
            name_of(parameter(content, b"charset")?)
        }
        _ => None,
    }
}

fn of_xml_declaration(head: &[u8]) -> Option<&'static str> {
    let declaration = head.strip_prefix(b"<?xml")?;
    name_of(parameter(
        &declaration[..find(declaration, 0, *b">")],
        b"encoding",
    )?)
}

/// The value in the first `name=value`, quoted or not.
fn parameter<'a>(text: &'a [u8], name: &[u8]) -> Option<&'a [u8]> {
    let named = text
        .windows(name.len())
        .enumerate()
        .filter(|(_, word)| word.eq_ignore_ascii_case(name));
    let value = named
        .filter_map(|(at, _)| {
            text[at + name.len()..]
                .trim_ascii_start()
                .strip_prefix(b"=")
        })
        .next()?;
    match value.trim_ascii_start() {
        [quote @ (b'"' | b'\''), rest @ ..] => {
            Some(&rest[..rest.iter().position(|byte| byte == quote)?])
        }
        bare => bare
            .split(|byte| byte.is_ascii_whitespace() || *byte == b';')
            .next(),
    }
}

/// An unknown label declares nothing, so that a later declaration can count.
fn name_of(label: &[u8]) -> Option<&'static str> {
    let encoding = Encoding::for_label(label)?;
    Some(
        if encoding == X_USER_DEFINED {
            WINDOWS_1252
        } else {
            encoding
        }
        .name(),
    )
}
