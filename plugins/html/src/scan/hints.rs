//! Finds the few places in a page where a script may navigate to another.
//!
//! A *hint* is a `location` or an `.open` that seems to be given a string. One fast search of the
//! source tells the scan which tags and scripts to read closely, so the rest cost nothing more.

use std::ops::Range;

use crate::simd::find_pattern;

/// A cursor over the hints of a page. It only moves forward, so each call must ask about a later
/// part of the page than the last one did.
pub struct NavigationHints<'a> {
    bytes: &'a [u8],
    /// The position of the first hint from the last position asked about, or else the length.
    next: usize,
}

impl<'a> NavigationHints<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            bytes,
            next: search(bytes, 0),
        }
    }

    /// Returns the position of the first hint from `at`, or else the length. The byte of a hint is
    /// an ASCII letter, so this is always a character boundary.
    #[inline(always)]
    pub fn next_from(&mut self, at: usize) -> usize {
        if self.next < at {
            self.next = search(self.bytes, at);
        }
        self.next
    }

    /// Whether there is a hint within `range`.
    #[inline(always)]
    pub fn any_in(&mut self, range: Range<usize>) -> bool {
        self.next < range.end && self.next_from(range.start) < range.end
    }
}

#[inline(never)]
fn search(bytes: &[u8], mut at: usize) -> usize {
    loop {
        // This matches the `oc.t` of "location" and the `op.n` of "open".
        at = find_pattern(bytes, at, b'o', [*b"ct", *b"pn"]);
        if at == bytes.len() || is_hint(&bytes[..at], &bytes[at..]) {
            return at;
        }
        at += 1;
    }
}

/// Whether a string seems to be given to `location` or `.open`. The source is split into `before`
/// and `from` at the word's first `o`.
fn is_hint(before: &[u8], from: &[u8]) -> bool {
    let after_word = match before.last() {
        Some(b'l') => from.strip_prefix(b"ocation"),
        Some(b'.') => from.strip_prefix(b"open"),
        _ => None,
    };
    let Some(after_word) = after_word else {
        return false;
    };
    let after_word = after_word.trim_ascii_start();
    let members: [&[u8]; 3] = [b".href", b".replace", b".assign"];
    let after_member = members
        .iter()
        .find_map(|member| after_word.strip_prefix(*member))
        .unwrap_or(after_word);
    // Any punctuation may be a character reference in an attribute, or a percent escape in a
    // `javascript:` URL.
    match after_member.trim_ascii_start() {
        [b'&' | b'%', ..] => true,
        [b'=' | b'(', value @ ..] => matches!(
            value.trim_ascii_start(),
            [b'"' | b'\'' | b'`' | b'\\' | b'&' | b'%', ..]
        ),
        _ => false,
    }
}
