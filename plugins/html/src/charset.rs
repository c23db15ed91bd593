//! Finds the encoding that a page declares, by the HTML standard's prescan. The host does the
//! decoding.

use encoding_rs::{Encoding, WINDOWS_1252, X_USER_DEFINED};

use crate::raw;
use crate::simd::find;
use crate::tag::Tag;

/// How much of a page the prescan reads.
pub const PRESCAN_BYTES: u64 = 1_024;

/// Returns the name of the encoding that the start of a page declares.
pub fn prescan(head: &[u8]) -> Option<&'static str> {
    from_first_meta(head).or_else(|| from_xml_declaration(head))
}

/// Returns the encoding of the first `<meta>` that names a known one.
fn from_first_meta(head: &[u8]) -> Option<&'static str> {
    let mut at = 0;
    loop {
        at = find(head, at, *b"<");
        at = match head[at..] {
            [] => return None,
            [_, b'!', b'-', b'-', ..] => raw::comment_end(head, at + "<!--".len()),
            [_, letter, ..] | [_, b'/', letter, ..] if letter.is_ascii_alphabetic() => {
                // Only the ends of the name and of the tag are used, so one offset suits start tags
                // and end tags alike.
                let tag = Tag::read(head, at + 2)?;
                if raw::has_tag_name(head, at + 1, b"meta")
                    && let Some(name) = from_meta(head, tag)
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

/// Returns the name of the encoding that a `<meta>` tag declares.
pub fn from_meta(bytes: &[u8], tag: Tag) -> Option<&'static str> {
    let [charset, http_equiv, content] =
        tag.value_ranges(bytes, ["charset", "http-equiv", "content"]);
    if let Some(label) = charset {
        return encoding_name(&bytes[label]);
    }
    if !bytes[http_equiv?].eq_ignore_ascii_case(b"content-type") {
        return None;
    }
    encoding_name(parameter(&bytes[content?], b"charset")?)
}

fn from_xml_declaration(head: &[u8]) -> Option<&'static str> {
    let rest = head.strip_prefix(b"<?xml")?;
    let declaration = &rest[..find(rest, 0, *b">")];
    encoding_name(parameter(declaration, b"encoding")?)
}

/// Returns the value of the first `name=value` in `text`, quoted or not.
fn parameter<'a>(text: &'a [u8], name: &[u8]) -> Option<&'a [u8]> {
    let after_equals = text
        .windows(name.len())
        .enumerate()
        .filter(|(_, word)| word.eq_ignore_ascii_case(name))
        .map(|(at, _)| &text[at + name.len()..])
        .find_map(|after_name| after_name.trim_ascii_start().strip_prefix(b"="))?;
    match after_equals.trim_ascii_start() {
        [quote @ (b'"' | b'\''), rest @ ..] => {
            let end = rest.iter().position(|byte| byte == quote)?;
            Some(&rest[..end])
        }
        unquoted => unquoted
            .split(|byte| byte.is_ascii_whitespace() || *byte == b';')
            .next(),
    }
}

/// Returns the standard name for an encoding's label. An unknown label gives `None`, so that a
/// later declaration can count.
fn encoding_name(label: &[u8]) -> Option<&'static str> {
    let encoding = Encoding::for_label(label)?;
    if encoding == X_USER_DEFINED {
        Some(WINDOWS_1252.name())
    } else {
        Some(encoding.name())
    }
}
