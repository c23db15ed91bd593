//! Reads a tag. Most tags are of no interest, so their attributes are skipped, and read only on request.

use std::ops::Range;

use crate::simd::{Chunk, WIDTH, find, find_by};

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
            b'>' => {
                return Some(Self {
                    name_start,
                    name_end,
                    end: name_end + 1,
                    self_closing: false,
                });
            }
            b' ' => {}
            // The quick search also stops at what may be part of a name, such as a hyphen.
            _ => name_end = find(bytes, name_end, *b" \t\n\r\x0c/>"),
        }
        if let Some(tag) = Self::evident(bytes, name_start, name_end) {
            return Some(tag);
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
        Some(Self {
            name_start,
            name_end,
            end: at + 1,
            self_closing: at > floor && bytes[at - 1] == b'/',
        })
    }

    /// One that has attributes, if [`evident_end`] finds its end.
    #[inline(always)]
    pub fn evident(bytes: &[u8], name_start: usize, name_end: usize) -> Option<Self> {
        let (start, last) = (bytes.as_ptr(), bytes.len().checked_sub(2 * WIDTH)?);
        // SAFETY: that is what the range checks.
        let end = (2..last)
            .contains(&name_end)
            .then(|| unsafe { evident_end(start.add(name_end), start.add(last)) })??;
        Some(Self {
            name_start,
            name_end,
            end: end.addr() - start.addr(),
            self_closing: false,
        })
    }

    pub fn name(self, bytes: &[u8]) -> &[u8] {
        &bytes[self.name_start..self.name_end]
    }

    /// Where the values of these lower-case attributes lie. Of two with one name, the first counts.
    #[inline(always)]
    pub fn values<const N: usize>(
        self,
        bytes: &[u8],
        names: [&str; N],
    ) -> [Option<Range<usize>>; N] {
        let mut values = [const { None }; N];
        self.each_attribute(
            bytes,
            #[inline(always)]
            |name, value| {
                for (wanted, found) in names.iter().zip(&mut values) {
                    if same_name(name, wanted.as_bytes()) && found.is_none() {
                        *found = Some(value.clone());
                    }
                }
            },
        );
        values
    }

    /// Gives `visit` each attribute's name as it was written, and where its value lies.
    #[inline(always)]
    pub fn each_attribute(self, bytes: &[u8], mut visit: impl FnMut(&[u8], Range<usize>)) {
        let mut at = self.name_end;
        loop {
            at += usize::from(bytes[at] == b' ');
            while bytes[at] <= b'/' && (bytes[at].is_ascii_whitespace() || bytes[at] == b'/') {
                at += 1;
            }
            if bytes[at] == b'>' {
                return;
            }
            let start = at;
            at = find_by(bytes, at + 1, |chunk| chunk.up_to_or(b' ', *b"/>="));
            let mut name = &bytes[start..at];
            if bytes[at] != b'=' {
                (name, at) = read_unusual_name(bytes, start);
            }
            let mut value = at..at;
            if bytes[at] == b'=' {
                (value, at) = read_value(bytes, at + 1);
            }
            visit(name, value);
        }
    }
}

/// Just past a tag's `>`, if that can be told without reading its attributes, which start at `at`.
///
/// A `>` ends the tag unless a quote has opened a value and none has closed it. A `"` just before the `>` rules that
/// out, if there is no `'` and the `"` does not itself follow a `=` or a space, as one that opens a value does.
///
/// # Safety
/// Two bytes before `at` can be read, and two chunks from anywhere before `last`.
#[inline(always)]
pub unsafe fn evident_end(mut at: *const u8, last: *const u8) -> Option<*const u8> {
    unsafe {
        while at < last {
            let stops =
                Chunk::read(at).any_of(*b">'") | Chunk::read(at.add(WIDTH)).any_of(*b">'") << WIDTH;
            if stops != 0 {
                let end = at.add(stops.trailing_zeros() as usize);
                let before = *end.sub(2);
                return (*end.sub(1).cast::<[u8; 2]>() == *b"\">"
                    && before > b' '
                    && before != b'=')
                    .then(|| end.add(1));
            }
            at = at.add(2 * WIDTH);
        }
        None
    }
}

/// Compares with a lower-case name. Since that is a constant, this comes down to a few instructions.
#[inline(always)]
fn same_name(name: &[u8], lower: &[u8]) -> bool {
    let differs =
        |(byte, lower): (&u8, &u8)| (byte | (u8::from(lower.is_ascii_lowercase()) * 0x20)) ^ lower;
    name.len() == lower.len()
        && name
            .iter()
            .zip(lower)
            .map(differs)
            .fold(0, |all, one| all | one)
            == 0
}

/// Gives the name, and the position of whatever follows it and any space.
#[inline(never)]
fn read_unusual_name(bytes: &[u8], start: usize) -> (&[u8], usize) {
    let end = find(bytes, start + 1, *b" \t\n\r\x0c/>=");
    (&bytes[start..end], skip_space(bytes, end))
}

#[cold]
fn follows_a_name(before: &[u8]) -> bool {
    before
        .trim_ascii_end()
        .last()
        .is_some_and(|&last| last != b'/')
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
