//! Reads a tag. Most tags are of no interest, so their attributes are skipped, and read only on request.

use std::ops::Range;

use crate::simd::{find, find_by};

#[derive(Clone, Copy)]
pub struct Tag {
    pub name_start: usize,
    pub name_end: usize,
    /// Just past the `>`.
    pub end: usize,
    pub self_closing: bool,
}

impl Tag {
    /// Reads from the first letter of the name. `None` if the input ends inside the tag.
    #[inline(always)]
    pub fn read(bytes: &[u8], name_start: usize) -> Option<Self> {
        let mut name_end = find_by(bytes, name_start, |chunk| chunk.up_to_or(b'/', *b">"));
        match *bytes.get(name_end)? {
            b'>' => return Some(Self { name_start, name_end, end: name_end + 1, self_closing: false }),
            b' ' => {}
            // The quick search also stops at what may be part of a name, such as a hyphen.
            _ => name_end = find(bytes, name_end, *b" \t\n\r\x0c/>"),
        }
        // `floor` is where the name of the next attribute could start.
        let (mut floor, mut at) = (name_end, name_end);
        while *bytes.get(at)? != b'>' {
            at = find(bytes, at, *b"=>");
            if *bytes.get(at)? == b'>' {
                break;
            }
            // A `=` with no name before it starts a name, not a value, and quotes after it mean nothing.
            if at > floor && bytes[at - 1] > b'/' || follows_a_name(&bytes[floor..at]) {
                at = read_value(bytes, at + 1).1;
                floor = at;
            } else {
                at += 1;
            }
        }
        Some(Self { name_start, name_end, end: at + 1, self_closing: at > floor && bytes[at - 1] == b'/' })
    }

    pub fn name(self, bytes: &[u8]) -> &[u8] {
        &bytes[self.name_start..self.name_end]
    }

    /// Where the values of these lower-case attributes lie. Of two with one name, the first counts.
    #[inline]
    pub fn values<const N: usize>(self, bytes: &[u8], names: [&str; N]) -> [Option<Range<usize>>; N] {
        let mut values = [const { None }; N];
        let mut at = self.name_end;
        loop {
            at += usize::from(bytes[at] == b' ');
            while bytes[at] <= b'/' && (bytes[at].is_ascii_whitespace() || bytes[at] == b'/') {
                at += 1;
            }
            if bytes[at] == b'>' {
                return values;
            }
            let name = &bytes[at..find(bytes, at + 1, *b" \t\n\r\x0c/>=")];
            at += name.len();
            if bytes[at] != b'=' {
                at = skip_space(bytes, at);
            }
            let mut value = at..at;
            if bytes[at] == b'=' {
                (value, at) = read_value(bytes, at + 1);
            }
            let is_wanted = |wanted: &&str| name.len() == wanted.len() && same_name(name, wanted.as_bytes());
            if let Some(index) = names.iter().position(is_wanted) {
                values[index].get_or_insert(value);
            }
        }
    }
}

/// Compares with a lower-case name of the same length. The first letter nearly always decides.
#[inline(always)]
fn same_name(name: &[u8], lower: &[u8]) -> bool {
    name[0] | 0x20 == lower[0] && name.eq_ignore_ascii_case(lower)
}

#[cold]
fn follows_a_name(before: &[u8]) -> bool {
    before.trim_ascii_end().last().is_some_and(|&last| last != b'/')
}

/// Reads from just past a `=`. Gives the value, and the position after it and its quote.
#[inline(always)]
fn read_value(bytes: &[u8], at: usize) -> (Range<usize>, usize) {
    if bytes.get(at) == Some(&b'"') {
        let end = find(bytes, at + 1, *b"\"");
        return (at + 1..end, end + 1);
    }
    read_unusual_value(bytes, at)
}

#[inline(never)]
fn read_unusual_value(bytes: &[u8], at: usize) -> (Range<usize>, usize) {
    let start = skip_space(bytes, at);
    if let Some(&quote @ (b'"' | b'\'')) = bytes.get(start) {
        let end = find(bytes, start + 1, [quote]);
        return (start + 1..end, end + 1);
    }
    let end = find(bytes, start, *b" \t\n\r\x0c>");
    (start..end, end)
}

#[inline(always)]
fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    while bytes.get(at).is_some_and(u8::is_ascii_whitespace) {
        at += 1;
    }
    at
}
