//! Decodes character references, such as `&amp;` and `&#233;`.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use foldhash::HashMap;

use crate::simd::{contains_any, find};

/// The length of the longest name, `CounterClockwiseContourIntegral`.
const LONGEST_NAME: usize = 31;
/// The length of the longest name that needs no semicolon.
const LONGEST_LEGACY_NAME: usize = 6;
/// The first number that is too large to be a character.
const PAST_UNICODE: u32 = 0x11_0000;

/// The text of each named reference. A key lacks the `&`, and ends with the semicolon if the
/// reference has one.
static NAMED: LazyLock<HashMap<&[u8], &str>> = LazyLock::new(|| {
    entities::ENTITIES
        .iter()
        .map(|entry| (&entry.entity.as_bytes()[1..], entry.characters))
        .collect()
});

/// The characters for the numbers from 0x80 to 0x9F, which are read as windows-1252.
const C1_REPLACEMENTS: [char; 32] = [
    '€', '\u{81}', '‚', 'ƒ', '„', '…', '†', '‡', 'ˆ', '‰', 'Š', '‹', 'Œ', '\u{8d}', 'Ž', '\u{8f}',
    '\u{90}', '‘', '’', '“', '”', '•', '–', '—', '˜', '™', 'š', '›', 'œ', '\u{9d}', 'ž', 'Ÿ',
];

/// Where a reference stands. In an attribute, fewer of those without a semicolon are decoded.
#[derive(Clone, Copy, PartialEq)]
pub enum Context {
    Text,
    Attribute,
}

/// A decoded reference.
pub struct Reference<'a> {
    /// What it stands for.
    pub text: &'a str,
    /// How many bytes of the source it takes after the `&`.
    pub length: usize,
}

impl<'a> Reference<'a> {
    #[inline(always)]
    pub fn new(text: &'a str, length: usize) -> Self {
        Self { text, length }
    }
}

/// Reads the reference in `rest`, the bytes after a `&`, if there is one. The text of a numeric
/// reference is kept in `buffer`.
pub fn read<'a>(rest: &[u8], context: Context, buffer: &'a mut [u8; 4]) -> Option<Reference<'a>> {
    match rest {
        [b'a', b'm', b'p', b';', ..] => Some(Reference::new("&", 4)),
        [b'l', b't', b';', ..] => Some(Reference::new("<", 3)),
        [b'g', b't', b';', ..] => Some(Reference::new(">", 3)),
        [b'q', b'u', b'o', b't', b';', ..] => Some(Reference::new("\"", 5)),
        [b'n', b'b', b's', b'p', b';', ..] => Some(Reference::new("\u{a0}", 5)),
        [b'#', b'x' | b'X', ..] => read_numeric(rest, 2, 16, buffer),
        [b'#', ..] => read_numeric(rest, 1, 10, buffer),
        _ => read_named(rest, context),
    }
}

fn read_named(rest: &[u8], context: Context) -> Option<Reference<'static>> {
    let look_up = |length: usize| {
        let text = NAMED.get(&rest[..length])?;
        Some(Reference::new(text, length))
    };
    let name_length = rest
        .iter()
        .take(LONGEST_NAME)
        .take_while(|byte| byte.is_ascii_alphanumeric())
        .count();
    let next = rest.get(name_length);
    if next == Some(&b';')
        && let Some(reference) = look_up(name_length + 1)
    {
        return Some(reference);
    }
    match context {
        // This keeps the `&copy=1` of a query as it is.
        Context::Attribute if next == Some(&b'=') => None,
        Context::Attribute => look_up(name_length),
        // In text the longest prefix that is a name counts, as in `&notit;`.
        Context::Text => (2..=name_length.min(LONGEST_LEGACY_NAME))
            .rev()
            .find_map(look_up),
    }
}

fn read_numeric<'a>(
    rest: &[u8],
    digits_start: usize,
    radix: u32,
    buffer: &'a mut [u8; 4],
) -> Option<Reference<'a>> {
    let mut code = 0;
    let mut end = digits_start;
    while let Some(&byte) = rest.get(end)
        && let Some(digit) = char::from(byte).to_digit(radix)
    {
        code = (code * radix + digit).min(PAST_UNICODE);
        end += 1;
    }
    if end == digits_start {
        return None;
    }
    if rest.get(end) == Some(&b';') {
        end += 1;
    }
    let character = match code {
        0 => char::REPLACEMENT_CHARACTER,
        0x80..=0x9f => C1_REPLACEMENTS[code as usize - 0x80],
        _ => char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER),
    };
    Some(Reference::new(character.encode_utf8(buffer), end))
}

/// Returns an attribute's value as a script would see it, except that line endings are not
/// normalised.
#[inline(always)]
pub fn decode_attribute(source: &str, value: Range<usize>) -> Cow<'_, str> {
    if contains_any(source.as_bytes(), value.clone(), *b"&\0") {
        decode(&source[value], Context::Attribute).into()
    } else {
        source[value].into()
    }
}

/// Decodes the references in a run of text.
pub fn decode_text(text: &str) -> Cow<'_, str> {
    if text.contains('&') {
        decode(text, Context::Text).into()
    } else {
        text.into()
    }
}

/// Decodes each reference, and turns each NUL into U+FFFD.
#[inline(never)]
fn decode(source: &str, context: Context) -> String {
    let bytes = source.as_bytes();
    let mut decoded = String::new();
    let mut copied_to = 0;
    loop {
        let at = find(bytes, copied_to, *b"&\0");
        if at == bytes.len() {
            decoded.push_str(&source[copied_to..]);
            return decoded;
        }
        let mut buffer = [0; 4];
        let replacement = if bytes[at] == 0 {
            Reference::new("\u{fffd}", 0)
        } else {
            read(&bytes[at + 1..], context, &mut buffer).unwrap_or(Reference::new("&", 0))
        };
        decoded.push_str(&source[copied_to..at]);
        decoded.push_str(replacement.text);
        copied_to = at + 1 + replacement.length;
    }
}
