//! Collects text, with a line for each block and one space between words.

use std::ops::Range;

use crate::element::{BLOCK, SPACED};
use crate::references;
use crate::simd::{Chunk, WIDTH, find_by};

/// Which characters have a meaning in a run of text.
#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    /// `&` starts a reference, and `<` ends the run.
    Markup,
    /// Only `&`.
    Escapable,
    Raw,
}

/// Invariant: between calls the buffer is UTF-8, starts with a newline that is not part of the text,
/// and never has two separators in a row. The separators are the only bytes up to 0x20 in it.
pub struct Words(Vec<u8>);

impl Words {
    pub fn with_capacity(bytes: usize) -> Self {
        let mut buffer = Vec::with_capacity(bytes + 4 * WIDTH);
        buffer.push(b'\n');
        Self(buffer)
    }

    /// Adds the text from `at`, which must be a character boundary, and gives the position where it ended.
    #[inline(always)]
    pub fn add(&mut self, source: &str, mut at: usize, syntax: Syntax) -> usize {
        assert!(source.is_char_boundary(at));
        let bytes = source.as_bytes();
        let mut separated = u32::from(self.is_separated());
        loop {
            // Copying a whole chunk and then cutting it back is faster than a copy of varying length.
            let chunk = Chunk::load(bytes, at);
            let length = self.0.len();
            self.0.extend_from_slice(&chunk.bytes());
            let spaces = chunk.any_of(*b" ");
            // The zeros past the end of the input count as control characters.
            let special = chunk.up_to_or(0x1f, *b"<&\xc2") | spaces & (spaces << 1 | separated);
            if special == 0 {
                at += WIDTH;
                separated = spaces >> (WIDTH - 1);
                continue;
            }
            let plain = special.trailing_zeros() as usize;
            self.0.truncate(length + plain);
            at += plain;
            match bytes.get(at) {
                None => return at,
                Some(b'<') if syntax == Syntax::Markup => return at,
                Some(1..=b' ') => {
                    self.space();
                    at = find_by(bytes, at + 1, |chunk| chunk.any_of(*b" \t\n\r") ^ 0xffff);
                }
                Some(_) => at = self.add_special(source, at, syntax),
            }
            separated = u32::from(self.is_separated());
        }
    }

    #[inline(never)]
    fn add_special(&mut self, source: &str, at: usize, syntax: Syntax) -> usize {
        let (bytes, mut buffer) = (source.as_bytes(), [0; 4]);
        let reference = match bytes[at] {
            b'&' if syntax != Syntax::Raw => references::read(&bytes[at + 1..], false, &mut buffer),
            _ => None,
        };
        let (text, used) = reference.unwrap_or_else(|| {
            let trailing = usize::from(bytes[at] == 0xc2);
            (&source[at..=at + trailing], trailing)
        });
        match text.as_bytes() {
            // A NUL and a soft hyphen are not shown. 0xC2 0xA0 is a no-break space.
            [0] | [0xc2, 0xad] => {}
            [..=b' '] | [0xc2, 0xa0] => self.space(),
            text => text.iter().for_each(|&byte| self.0.push(byte)),
        }
        at + 1 + used
    }

    /// Adds a `<` that turned out to start no tag.
    pub fn add_less_than(&mut self) {
        self.0.push(b'<');
    }

    /// Where to write up to `room` more bytes. A final separator is taken off, and given as an element's flags.
    #[inline(always)]
    pub fn lend(&mut self, room: usize) -> (*mut u8, u8) {
        self.0.reserve(room);
        let last = self.0.last().copied().unwrap_or(b'\n');
        let gap = (u8::from(last == b'\n') * BLOCK) | (u8::from(last == b' ') * SPACED);
        (
            self.0
                .as_mut_ptr()
                .wrapping_add(self.0.len() - usize::from(gap != 0)),
            gap,
        )
    }

    /// # Safety
    /// `end` is from [`Self::lend`], moved past bytes that keep the invariant, and has room for the separator.
    #[inline(always)]
    pub unsafe fn take_back(&mut self, end: *mut u8, gap: u8) {
        unsafe {
            *end = if gap & BLOCK != 0 { b'\n' } else { b' ' };
            self.0
                .set_len(end.offset_from_unsigned(self.0.as_ptr()) + usize::from(gap != 0));
        }
    }

    #[inline(always)]
    fn is_separated(&self) -> bool {
        self.0.last().is_none_or(|&last| last <= b' ')
    }

    #[inline(always)]
    pub fn space(&mut self) {
        if !self.is_separated() {
            self.0.push(b' ');
        }
    }

    #[inline(always)]
    pub fn line(&mut self) {
        match self.0.last_mut() {
            Some(last @ ..=b' ') => *last = b'\n',
            _ => self.0.push(b'\n'),
        }
    }

    /// A mark for [`Self::since`].
    pub fn position(&self) -> usize {
        self.0.len()
    }

    /// The text added since a mark, trimmed, as a range for [`Self::get`].
    pub fn since(&self, mark: usize) -> Range<usize> {
        let text = self.0[mark..].trim_ascii_start();
        let start = self.0.len() - text.len();
        start..start + text.trim_ascii_end().len()
    }

    pub fn get(&self, range: Range<usize>) -> &str {
        debug_assert!(str::from_utf8(&self.0[range.clone()]).is_ok());
        // SAFETY: only whole characters are added. `add` starts on a boundary of a `str`, and cuts
        // only before an ASCII byte, a leading byte or the end.
        let buffer = unsafe { str::from_utf8_unchecked(&self.0) };
        &buffer[range]
    }

    pub fn text(&self) -> &str {
        self.get(self.since(0))
    }
}

/// At most `limit` bytes from the start of a text.
pub fn shorten(text: &str, limit: usize) -> &str {
    text[..text.floor_char_boundary(limit)].trim_ascii_end()
}
