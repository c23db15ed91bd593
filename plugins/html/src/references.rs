//! Character references, such as `&amp;` and `&#233;`.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use foldhash::HashMap;

use crate::simd::{find, holds};

/// `CounterClockwiseContourIntegral`.
const LONGEST_NAME: usize = 31;
/// Of the names that need no semicolon.
const LONGEST_LEGACY_NAME: usize = 6;

/// By name, with its semicolon if it has one.
static NAMED: LazyLock<HashMap<&[u8], &str>> = LazyLock::new(|| {
    entities::ENTITIES
        .iter()
        .map(|it| (&it.entity.as_bytes()[1..], it.characters))
        .collect()
});

/// References from 0x80 to 0x9F are read as windows-1252.
const C1: [char; 32] = [
    '€', '\u{81}', '‚', 'ƒ', '„', '…', '†', '‡', 'ˆ', '‰', 'Š', '‹', 'Œ', '\u{8d}', 'Ž', '\u{8f}',
    '\u{90}', '‘', '’', '“', '”', '•', '–', '—', '˜', '™', 'š', '›', 'œ', '\u{9d}', 'ž', 'Ÿ',
];

/// Reads what follows a `&`. Gives the text and the number of bytes used, if it is a reference.
pub fn read<'a>(
    rest: &[u8],
    in_attribute: bool,
    buffer: &'a mut [u8; 4],
) -> Option<(&'a str, usize)> {
    match rest {
        [b'a', b'm', b'p', b';', ..] => Some(("&", 4)),
        [b'l', b't', b';', ..] => Some(("<", 3)),
        [b'g', b't', b';', ..] => Some((">", 3)),
        [b'q', b'u', b'o', b't', b';', ..] => Some(("\"", 5)),
        [b'n', b'b', b's', b'p', b';', ..] => Some(("\u{a0}", 5)),
        [b'#', b'x' | b'X', ..] => numeric(rest, 2, 16, buffer),
        [b'#', ..] => numeric(rest, 1, 10, buffer),
        _ => named(rest, in_attribute),
    }
}

fn named(rest: &[u8], in_attribute: bool) -> Option<(&'static str, usize)> {
    let letters = rest
        .iter()
        .take(LONGEST_NAME)
        .take_while(|byte| byte.is_ascii_alphanumeric())
        .count();
    let lookup = |length: usize| NAMED.get(&rest[..length]).map(|&text| (text, length));
    if rest.get(letters) == Some(&b';')
        && let Some(found) = lookup(letters + 1)
    {
        return Some(found);
    }
    if in_attribute {
        // This keeps the `&copy=1` of a query as it is.
        return if rest.get(letters) == Some(&b'=') {
            None
        } else {
            lookup(letters)
        };
    }
    (2..=letters.min(LONGEST_LEGACY_NAME))
        .rev()
        .find_map(lookup)
}

fn numeric<'a>(
    rest: &[u8],
    start: usize,
    radix: u32,
    buffer: &'a mut [u8; 4],
) -> Option<(&'a str, usize)> {
    let (mut code, mut end) = (0, start);
    while let Some(digit) = rest
        .get(end)
        .and_then(|&byte| char::from(byte).to_digit(radix))
    {
        code = (code * radix + digit).min(0x11_0000);
        end += 1;
    }
    let character = match code {
        0 => char::REPLACEMENT_CHARACTER,
        0x80..=0x9f => C1[code as usize - 0x80],
        _ => char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER),
    };
    (end > start).then(|| {
        (
            &*character.encode_utf8(buffer),
            end + usize::from(rest.get(end) == Some(&b';')),
        )
    })
}

/// The short references that a page's text has used so far, which it tends to use again.
pub struct Memo([Remembered; 64]);

#[derive(Clone, Copy)]
pub struct Remembered {
    key: u64,
    pub text: [u8; 4],
    /// Of the text. It is 0 for a space of any kind.
    pub length: u8,
    /// Of the reference, which is never less.
    pub spelt: u8,
}

impl Memo {
    pub fn new() -> Self {
        Self(
            [Remembered {
                key: 0,
                text: [0; 4],
                length: 0,
                spelt: 0,
            }; 64],
        )
    }

    /// The key of the bytes after a `&`, which is those up to the first `;`, and its slot.
    #[inline(always)]
    fn place(rest: [u8; 8]) -> Option<(u64, usize)> {
        const ONES: u64 = u64::MAX / 255;
        let (bytes, differing) = (
            u64::from_le_bytes(rest),
            u64::from_le_bytes(rest) ^ (ONES * b';' as u64),
        );
        let semicolons = differing.wrapping_sub(ONES) & !differing & ONES << 7;
        let key = bytes & (semicolons ^ semicolons.wrapping_sub(1));
        (semicolons != 0).then_some((
            key,
            (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58) as usize,
        ))
    }

    #[inline(always)]
    pub fn get(&self, rest: [u8; 8]) -> Option<&Remembered> {
        let (key, slot) = Self::place(rest)?;
        Some(&self.0[slot]).filter(|known| known.key == key)
    }

    /// `rest` is what follows a `&`.
    #[inline(never)]
    pub fn learn(&mut self, rest: &[u8]) {
        let mut buffer = [0; 4];
        let Some((key, slot)) = rest.first_chunk().copied().and_then(Self::place) else {
            return;
        };
        let Some((text, used)) =
            read(rest, false, &mut buffer).filter(|(_, used)| rest[used - 1] == b';')
        else {
            return;
        };
        let shown = match text.as_bytes() {
            [..=b' '] | [0xc2, 0xa0] => &[],
            [0xc2, 0xad] => return,
            shown if shown.len() > used.min(4) => return,
            shown => shown,
        };
        let text = std::array::from_fn(|at| shown.get(at).copied().unwrap_or(0));
        self.0[slot] = Remembered {
            key,
            text,
            length: shown.len() as u8,
            spelt: used as u8 + 1,
        };
    }
}

/// An attribute's value as a script would see it, but for line endings.
#[inline(always)]
pub fn decode_attribute(source: &str, value: Range<usize>) -> Cow<'_, str> {
    if holds(source.as_bytes(), value.clone(), *b"&\0") {
        decode(&source[value], true).into()
    } else {
        source[value].into()
    }
}

pub fn decode_text(text: &str) -> Cow<'_, str> {
    if text.contains('&') {
        decode(text, false).into()
    } else {
        text.into()
    }
}

#[inline(never)]
fn decode(value: &str, in_attribute: bool) -> String {
    let bytes = value.as_bytes();
    let (mut decoded, mut done) = (String::new(), 0);
    loop {
        let at = find(bytes, done, *b"&\0");
        if at == bytes.len() {
            return decoded + &value[done..];
        }
        let mut buffer = [0; 4];
        let (text, used) = match bytes[at] {
            0 => ("\u{fffd}", 0),
            _ => read(&bytes[at + 1..], in_attribute, &mut buffer).unwrap_or(("&", 0)),
        };
        decoded.push_str(&value[done..at]);
        decoded.push_str(text);
        done = at + 1 + used;
    }
}
