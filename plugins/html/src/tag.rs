//! Reads a start or end tag.
//!
//! Most tags are of no interest, so their attributes are skipped, and parsed only on request.

use std::borrow::Cow;
use std::ops::Range;

use crate::references::decode_attribute;
use crate::simd::{Chunk, WIDTH, find, find_by};

/// An attribute's decoded value, or `None` if the tag has no such attribute.
pub type AttributeValue<'a> = Option<Cow<'a, str>>;

/// The position of a tag in the page's source.
#[derive(Clone, Copy)]
pub struct Tag {
    pub name_start: usize,
    pub name_end: usize,
    /// The position just past the `>`.
    pub end: usize,
    pub is_self_closing: bool,
}

impl Tag {
    /// Reads the tag whose name starts at `name_start`. Returns `None` if the input ends inside it.
    #[inline(always)]
    pub fn read(bytes: &[u8], name_start: usize) -> Option<Self> {
        let mut name_end = find_by(bytes, name_start, |chunk| {
            chunk.at_most_or_any_of(b'/', *b">")
        });
        match *bytes.get(name_end)? {
            b'>' => {
                return Some(Self {
                    name_start,
                    name_end,
                    end: name_end + 1,
                    is_self_closing: false,
                });
            }
            b' ' => {}
            // The search above also stops at bytes that may be part of a name, such as a hyphen.
            _ => name_end = find(bytes, name_end, *b" \t\n\r\x0c/>"),
        }
        if let Some(tag) = Self::read_simple(bytes, name_start, name_end) {
            return Some(tag);
        }

        // The first position at which the name of the next attribute could start.
        let mut attribute_start = name_end;
        let mut at = name_end;
        while *bytes.get(at)? != b'>' {
            at = find(bytes, at, *b"=>");
            if *bytes.get(at)? == b'>' {
                break;
            }
            // A `=` with no name before it starts a name, not a value, and quotes after it mean
            // nothing.
            let starts_value = (at > attribute_start && bytes[at - 1] > b'/')
                || ends_with_name(&bytes[attribute_start..at]);
            if starts_value {
                at = read_value(bytes, at + 1).next;
                attribute_start = at;
            } else {
                at += 1;
            }
        }
        Some(Self {
            name_start,
            name_end,
            end: at + 1,
            is_self_closing: at > attribute_start && bytes[at - 1] == b'/',
        })
    }

    /// Reads a tag that has attributes, if [`simple_tag_end`] can find its end.
    #[inline(always)]
    pub fn read_simple(bytes: &[u8], name_start: usize, name_end: usize) -> Option<Self> {
        let limit = bytes.len().checked_sub(2 * WIDTH)?;
        if !(2..limit).contains(&name_end) {
            return None;
        }
        let start = bytes.as_ptr();
        // SAFETY: there are two bytes before `name_end`, and two chunks after `limit`.
        let end = unsafe { simple_tag_end(start.add(name_end), start.add(limit)) }?;
        Some(Self {
            name_start,
            name_end,
            end: end.addr() - start.addr(),
            is_self_closing: false,
        })
    }

    /// Returns the name as it was written.
    pub fn name(self, bytes: &[u8]) -> &[u8] {
        &bytes[self.name_start..self.name_end]
    }

    /// Returns the decoded values of the attributes called `names`, which must be in lower case.
    #[inline(always)]
    pub fn attributes<'a, const N: usize>(
        self,
        source: &'a str,
        names: [&str; N],
    ) -> [AttributeValue<'a>; N] {
        self.value_ranges(source.as_bytes(), names)
            .map(|range| Some(decode_attribute(source, range?)))
    }

    /// Returns where the values of the attributes called `names` lie. The names must be in lower
    /// case. Of two attributes with one name, the first counts.
    #[inline(always)]
    pub fn value_ranges<const N: usize>(
        self,
        bytes: &[u8],
        names: [&str; N],
    ) -> [Option<Range<usize>>; N] {
        let mut ranges = [const { None }; N];
        self.for_each_attribute(
            bytes,
            #[inline(always)]
            |name, value| {
                for (wanted, range) in names.iter().zip(&mut ranges) {
                    if is_same_name(name, wanted.as_bytes()) && range.is_none() {
                        *range = Some(value.clone());
                    }
                }
            },
        );
        ranges
    }

    /// Calls `visit` with each attribute's name as it was written, and the range of its value.
    #[inline(always)]
    pub fn for_each_attribute<'a>(
        self,
        bytes: &'a [u8],
        mut visit: impl FnMut(&'a [u8], Range<usize>),
    ) {
        let mut at = self.name_end;
        loop {
            // One space is by far the commonest separator.
            at += usize::from(bytes[at] == b' ');
            while bytes[at] <= b'/' && (bytes[at].is_ascii_whitespace() || bytes[at] == b'/') {
                at += 1;
            }
            if bytes[at] == b'>' {
                return;
            }

            let name_start = at;
            at = find_by(bytes, at + 1, |chunk| {
                chunk.at_most_or_any_of(b' ', *b"/>=")
            });
            let mut name = &bytes[name_start..at];
            if bytes[at] != b'=' {
                let unusual = read_unusual_name(bytes, name_start);
                name = &bytes[unusual.range];
                at = unusual.next;
            }

            let mut value = at..at;
            if bytes[at] == b'=' {
                let token = read_value(bytes, at + 1);
                value = token.range;
                at = token.next;
            }
            visit(name, value);
        }
    }
}

/// Returns the position just past a tag's `>`, if that can be told without parsing its attributes,
/// which start at `at`.
///
/// A `>` ends the tag unless a quote has opened a value and none has closed it. A `"` just before
/// the `>` rules that out, provided that there is no `'`, and that the `"` does not follow a `=` or
/// a space, as one that opens a value does.
///
/// # Safety
/// The two bytes before `at` must be readable, and so must two chunks from any position before
/// `limit`.
#[inline(always)]
pub unsafe fn simple_tag_end(mut at: *const u8, limit: *const u8) -> Option<*const u8> {
    unsafe {
        while at < limit {
            let first_stops = Chunk::read(at).any_of(*b">'");
            let second_stops = Chunk::read(at.add(WIDTH)).any_of(*b">'");
            let stops = first_stops | (second_stops << WIDTH);
            if stops != 0 {
                let stop = at.add(stops.trailing_zeros() as usize);
                let before_quote = *stop.sub(2);
                let ends_tag = *stop.sub(1).cast::<[u8; 2]>() == *b"\">"
                    && before_quote > b' '
                    && before_quote != b'=';
                return if ends_tag { Some(stop.add(1)) } else { None };
            }
            at = at.add(2 * WIDTH);
        }
        None
    }
}

/// Whether `name` equals `lower_case`, ignoring ASCII case.
///
/// The loop does not branch and `lower_case` is a constant, so this compiles to a few instructions.
#[inline(always)]
pub fn is_same_name(name: &[u8], lower_case: &[u8]) -> bool {
    if name.len() != lower_case.len() {
        return false;
    }
    let mut differences = 0;
    for (byte, wanted) in name.iter().zip(lower_case) {
        let case_bit = u8::from(wanted.is_ascii_lowercase()) * 0x20;
        differences |= (byte | case_bit) ^ wanted;
    }
    differences == 0
}

/// An attribute's name or value.
struct Token {
    /// Where it lies, without any quotes.
    range: Range<usize>,
    /// Where reading continues.
    next: usize,
}

/// Reads a name that no `=` follows directly, and skips the whitespace after it.
#[inline(never)]
fn read_unusual_name(bytes: &[u8], start: usize) -> Token {
    let end = find(bytes, start + 1, *b" \t\n\r\x0c/>=");
    Token {
        range: start..end,
        next: skip_whitespace(bytes, end),
    }
}

/// Whether the bytes between the last value and a `=` end with an attribute's name.
#[cold]
fn ends_with_name(before_equals: &[u8]) -> bool {
    before_equals
        .trim_ascii_end()
        .last()
        .is_some_and(|&last| last != b'/')
}

/// Reads a value, from just past its `=`.
#[inline(always)]
fn read_value(bytes: &[u8], at: usize) -> Token {
    if bytes.get(at) == Some(&b'"') {
        let end = find(bytes, at + 1, *b"\"");
        return Token {
            range: at + 1..end,
            next: end + 1,
        };
    }
    read_unusual_value(bytes, at)
}

/// Reads a value that is in single quotes, is in none, or follows whitespace.
#[inline(never)]
fn read_unusual_value(bytes: &[u8], at: usize) -> Token {
    let start = skip_whitespace(bytes, at);
    if let Some(&quote @ (b'"' | b'\'')) = bytes.get(start) {
        let end = find(bytes, start + 1, [quote]);
        return Token {
            range: start + 1..end,
            next: end + 1,
        };
    }
    let end = find(bytes, start, *b" \t\n\r\x0c>");
    Token {
        range: start..end,
        next: end,
    }
}

#[inline(always)]
fn skip_whitespace(bytes: &[u8], mut at: usize) -> usize {
    while bytes.get(at).is_some_and(u8::is_ascii_whitespace) {
        at += 1;
    }
    at
}
