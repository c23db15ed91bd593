//! Collects visible text, with a line for each block and one space between words.

use std::ops::Range;

use crate::element::{BLOCK, SPACED};
use crate::references::{self, Context, Reference};
use crate::simd::{Chunk, WIDTH, find_by};

/// Which characters have a special meaning in a run of text.
#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    /// `&` starts a character reference, and `<` ends the run.
    Markup,
    /// `&` starts a character reference.
    Escapable,
    /// Every character stands for itself.
    Raw,
}

/// Text whose whitespace is collapsed to single separators, each a space or a newline.
///
/// Invariant: between calls the buffer is UTF-8, starts with a newline that is not part of the
/// text, and never has two separators in a row. The separators are the only bytes up to 0x20 in it.
pub struct Words(Vec<u8>);

/// The end of a [`Words`] buffer, while the scan's fast path writes to it directly.
pub struct WriteCursor {
    /// The position just past the last word.
    pub end: *mut u8,
    /// The separator that is due there, as element flags: [`BLOCK`] for a newline, or else
    /// [`SPACED`] for a space, or 0 for none.
    pub separator: u8,
}

impl Words {
    pub fn with_capacity(bytes: usize) -> Self {
        let mut buffer = Vec::with_capacity(bytes + 4 * WIDTH);
        buffer.push(b'\n');
        Self(buffer)
    }

    /// Adds the run of text that starts at `at`, which must be a character boundary. Returns the
    /// position where the run ends.
    #[inline(always)]
    pub fn push_text(&mut self, source: &str, mut at: usize, syntax: Syntax) -> usize {
        assert!(source.is_char_boundary(at));
        let bytes = source.as_bytes();
        // 1 if a separator comes just before the chunk, and 0 if not.
        let mut after_separator = u32::from(self.ends_with_separator());
        loop {
            // Copying a whole chunk and then cutting it back is faster than a copy of varying
            // length.
            let chunk = Chunk::load(bytes, at);
            let old_length = self.0.len();
            self.0.extend_from_slice(&chunk.bytes());

            let spaces = chunk.any_of(*b" ");
            let repeated_spaces = spaces & ((spaces << 1) | after_separator);
            // The zeros past the end of the input count as control characters.
            let stops = chunk.at_most_or_any_of(0x1f, *b"<&\xc2") | repeated_spaces;
            if stops == 0 {
                at += WIDTH;
                after_separator = spaces >> (WIDTH - 1);
                continue;
            }

            let kept = stops.trailing_zeros() as usize;
            self.0.truncate(old_length + kept);
            at += kept;
            match bytes.get(at) {
                None => return at,
                Some(b'<') if syntax == Syntax::Markup => return at,
                Some(1..=b' ') => {
                    self.push_space();
                    at = find_by(bytes, at + 1, |chunk| chunk.any_of(*b" \t\n\r") ^ 0xffff);
                }
                Some(_) => at = self.push_special(source, at, syntax),
            }
            after_separator = u32::from(self.ends_with_separator());
        }
    }

    /// Adds the character or the reference at `at`, which starts with a NUL, a `<`, a `&` or 0xC2.
    /// Returns the position after it.
    #[inline(never)]
    fn push_special(&mut self, source: &str, at: usize, syntax: Syntax) -> usize {
        let bytes = source.as_bytes();
        let mut buffer = [0; 4];
        let decoded = if bytes[at] == b'&'
            && syntax != Syntax::Raw
            && let Some(reference) = references::read(&bytes[at + 1..], Context::Text, &mut buffer)
        {
            reference
        } else {
            let continuation_bytes = usize::from(bytes[at] == 0xc2);
            Reference::new(&source[at..=at + continuation_bytes], continuation_bytes)
        };
        match decoded.text.as_bytes() {
            // A NUL and a soft hyphen are not shown.
            [0] | [0xc2, 0xad] => {}
            // 0xC2 0xA0 is a no-break space.
            [..=b' '] | [0xc2, 0xa0] => self.push_space(),
            text => {
                for &byte in text {
                    self.0.push(byte);
                }
            }
        }
        at + 1 + decoded.length
    }

    /// Adds a `<` that turned out to start no tag.
    pub fn push_less_than(&mut self) {
        self.0.push(b'<');
    }

    /// Ends the current word.
    #[inline(always)]
    pub fn push_space(&mut self) {
        if !self.ends_with_separator() {
            self.0.push(b' ');
        }
    }

    /// Ends the current line. The newline replaces a final space.
    #[inline(always)]
    pub fn push_newline(&mut self) {
        match self.0.last_mut() {
            Some(last @ ..=b' ') => *last = b'\n',
            _ => self.0.push(b'\n'),
        }
    }

    #[inline(always)]
    fn ends_with_separator(&self) -> bool {
        self.0.last().is_none_or(|&last| last <= b' ')
    }

    /// Reserves `room` more bytes, and returns a cursor at which to write them. A final separator
    /// moves from the buffer to the cursor.
    #[inline(always)]
    pub fn begin_write(&mut self, room: usize) -> WriteCursor {
        self.0.reserve(room);
        let last = self.0.last().copied().unwrap_or(b'\n');
        let separator = (u8::from(last == b'\n') * BLOCK) | (u8::from(last == b' ') * SPACED);
        let length = self.0.len() - usize::from(separator != 0);
        WriteCursor {
            end: self.0.as_mut_ptr().wrapping_add(length),
            separator,
        }
    }

    /// Makes the bytes before `cursor` part of the text, followed by its separator.
    ///
    /// # Safety
    /// `cursor` must come from [`Self::begin_write`], must have moved only past bytes that keep the
    /// invariant, and must have room left for the separator.
    #[inline(always)]
    pub unsafe fn end_write(&mut self, cursor: WriteCursor) {
        let WriteCursor { end, separator } = cursor;
        unsafe {
            *end = if separator & BLOCK != 0 { b'\n' } else { b' ' };
            let length = end.offset_from_unsigned(self.0.as_ptr());
            self.0.set_len(length + usize::from(separator != 0));
        }
    }

    /// Returns the current end of the text, for [`Self::range_since`].
    pub fn position(&self) -> usize {
        self.0.len()
    }

    /// Returns the range of the text that was added since `position`, trimmed, for [`Self::get`].
    pub fn range_since(&self, position: usize) -> Range<usize> {
        let text = self.0[position..].trim_ascii_start();
        let start = self.0.len() - text.len();
        start..start + text.trim_ascii_end().len()
    }

    pub fn get(&self, range: Range<usize>) -> &str {
        debug_assert!(str::from_utf8(&self.0[range.clone()]).is_ok());
        // SAFETY: only whole characters are added. `push_text` starts on a boundary of a `str`, and
        // cuts only before an ASCII byte, a leading byte or the end.
        let buffer = unsafe { str::from_utf8_unchecked(&self.0) };
        &buffer[range]
    }

    /// Returns all of the text, trimmed.
    pub fn text(&self) -> &str {
        self.get(self.range_since(0))
    }
}

/// Returns at most `limit` bytes from the start of `text`, without trailing whitespace.
pub fn truncate(text: &str, limit: usize) -> &str {
    text[..text.floor_char_boundary(limit)].trim_ascii_end()
}
