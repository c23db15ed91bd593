//! Finds the few places in a page where a script may send the browser elsewhere.
//!
//! One fast search of the source tells the scan which tags and scripts to read closely, so the rest cost nothing more.

use std::ops::Range;

use crate::simd::find_pattern;

/// Each call must ask about a later part of the page than the last did.
pub struct Hints<'a> {
    bytes: &'a [u8],
    /// The first one from the last position asked about, or else the length.
    next: usize,
}

impl<'a> Hints<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            bytes,
            next: search(bytes, 0),
        }
    }

    /// The position of the first hint from `at`, which is an ASCII letter's, or else the length.
    #[inline(always)]
    pub fn next_from(&mut self, at: usize) -> usize {
        if self.next < at {
            self.next = search(self.bytes, at);
        }
        self.next
    }

    #[inline(always)]
    pub fn any_in(&mut self, part: Range<usize>) -> bool {
        self.next < part.end && self.next_from(part.start) < part.end
    }
}

#[inline(never)]
fn search(bytes: &[u8], mut at: usize) -> usize {
    loop {
        // These are letters of "location" and of "open".
        at = find_pattern(bytes, at, b'o', [*b"ct", *b"pn"]);
        if at == bytes.len() || is_hint(&bytes[..at], &bytes[at..]) {
            return at;
        }
        at += 1;
    }
}

/// Whether a string seems to be given to `location` or `.open`. The text is parted before the word's first `o`.
fn is_hint(before: &[u8], from: &[u8]) -> bool {
    let rest = match before.last() {
        Some(b'l') => from.strip_prefix(b"ocation"),
        Some(b'.') => from.strip_prefix(b"open"),
        _ => None,
    };
    let Some(rest) = rest.map(<[u8]>::trim_ascii_start) else {
        return false;
    };
    let members: [&[u8]; 3] = [b".href", b".replace", b".assign"];
    let rest = members
        .iter()
        .find_map(|member| rest.strip_prefix(*member))
        .unwrap_or(rest);
    // In an attribute any sign may be a character reference, and in a `javascript:` URL a percent escape.
    match rest.trim_ascii_start() {
        [b'&' | b'%', ..] => true,
        [b'=' | b'(', value @ ..] => {
            matches!(
                value.trim_ascii_start(),
                [b'"' | b'\'' | b'`' | b'\\' | b'&' | b'%', ..]
            )
        }
        _ => false,
    }
}
