//! The scan's fast path, for what most of a page is: visible text, and tags that only separate
//! words.
//!
//! It leaves anything else, and the page's last bytes, to the [`Scanner`]. It does without bounds
//! checks and keeps its state in four values, because in the sandbox the scan's cost is the number
//! of its instructions.

use super::plain_tag::PlainTag;
use super::reference_cache::ReferenceCache;
use super::scanner::Scanner;
use crate::element::{BLOCK, SPACED};
use crate::simd::{Chunk, WIDTH};
use crate::tag::{self, Tag};
use crate::words::WriteCursor;

/// How many bytes one step may read from the position where it starts.
const LOOKAHEAD: usize = 2 * WIDTH;

/// Scans from `at` to near the end of the page, and returns the position that it reached.
///
/// At `at`, the scanner must not be inside an inert template, SVG or MathML.
#[inline(never)]
pub fn scan(scanner: &mut Scanner, mut at: usize) -> usize {
    let source = scanner.source;
    let end = source.len().saturating_sub(LOOKAHEAD);
    let mut cache = ReferenceCache::new();
    while at < end {
        assert!(source.is_char_boundary(at));
        // The copier skips attributes, so it must stop short of any that may hold a script's link.
        let next_hint = scanner.hints.next_from(at);
        let limit = next_hint.saturating_sub(LOOKAHEAD);
        // It writes no more than it reads, except for a separator and a chunk that it does not
        // keep.
        let words = &mut scanner.collector.words;
        let cursor = words.begin_write(source.len() - at + LOOKAHEAD);
        // SAFETY: `limit` is at least `LOOKAHEAD` before the end of the source, and the words have
        // the room that was just reserved.
        unsafe {
            let mut copier = Copier {
                input: source.as_ptr().add(at),
                output: cursor.end,
                separator: cursor.separator.into(),
            };
            copier.run(source.as_ptr().add(limit), &cache);
            // If it stopped inside a character, give back the bytes of that character.
            let stopped_at = copier.input.offset_from_unsigned(source.as_ptr());
            at = source.floor_char_boundary(stopped_at);
            words.end_write(WriteCursor {
                end: copier.output.sub(stopped_at - at),
                separator: copier.separator as u8,
            });
        }

        // Anchors are the commonest reason to stop, so their usual forms bypass the scanner.
        at = match source.as_bytes()[at..] {
            [b'<', b'/', b'a', b'>', ..] => {
                scanner.collector.close_anchor();
                at + "</a>".len()
            }
            [b'<', b'a', b' ', ..]
                if let Some(tag) = Tag::read_simple(source.as_bytes(), at + 1, at + 2)
                    && tag.end <= next_hint =>
            {
                scanner.collector.open_anchor(tag);
                tag.end
            }
            [b'&', ref rest @ ..] => {
                cache.insert(rest);
                scanner.advance(at)
            }
            _ => scanner.advance(at),
        };
    }
    at
}

/// Copies visible text from the source to the words, one step at a time.
///
/// A step reads one tag, reference, run of whitespace or run of text. It returns false, having
/// changed nothing, if that needs the scanner.
///
/// # Safety
/// Every step must start before `limit`, which must be at least [`LOOKAHEAD`] before the end of the
/// source. `output` must have room for the rest of the source and [`LOOKAHEAD`] more bytes.
struct Copier {
    /// The next byte of the source.
    input: *const u8,
    /// The end of the words, without the separator that is due there.
    output: *mut u8,
    /// That separator, as in [`WriteCursor::separator`].
    separator: u32,
}

impl Copier {
    /// Takes steps until one fails or `limit` is reached.
    #[inline(always)]
    unsafe fn run(&mut self, limit: *const u8, cache: &ReferenceCache) {
        unsafe {
            while self.input < limit {
                let advanced = match *self.input {
                    b'<' => self.skip_tag(limit),
                    b'&' => self.copy_reference(cache),
                    1..=b' ' => self.skip_whitespace(),
                    _ => self.copy_text(limit),
                };
                if !advanced {
                    break;
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn skip_tag(&mut self, limit: *const u8) -> bool {
        unsafe {
            let name = self.input.add(1);
            let Some(plain) = PlainTag::recognise(u64::from_le_bytes(*name.cast())) else {
                return false;
            };
            let name_end = name.add(plain.name_length);
            self.input = match *name_end {
                b'>' => name_end.add(1),
                b' ' if let Some(end) = tag::simple_tag_end(name_end, limit) => end,
                _ => return false,
            };
            self.separator |= u32::from(plain.separator);
            true
        }
    }

    #[inline(always)]
    unsafe fn skip_whitespace(&mut self) -> bool {
        unsafe {
            self.separator |= u32::from(SPACED);
            self.input = self.input.add(1);
            if *self.input <= b' ' {
                let length = Chunk::read(self.input).any_of(*b" \t\n").trailing_ones();
                self.input = self.input.add(length as usize);
            }
            true
        }
    }

    #[inline(always)]
    unsafe fn copy_reference(&mut self, cache: &ReferenceCache) -> bool {
        unsafe {
            let Some(cached) = cache.get(*self.input.add(1).cast()) else {
                return false;
            };
            self.input = self.input.add(cached.source_length.into());
            if cached.text_length == 0 {
                self.separator |= u32::from(SPACED);
            } else {
                let output = self.write_separator();
                *output.cast() = cached.text;
                self.output = output.add(cached.text_length.into());
                self.separator = 0;
            }
            true
        }
    }

    /// Copies text up to the next byte that needs a step of its own.
    ///
    /// Copying a whole chunk and then cutting it back is faster than a copy of varying length.
    #[inline(always)]
    unsafe fn copy_text(&mut self, limit: *const u8) -> bool {
        unsafe {
            let mut input = self.input;
            let mut chunk = Chunk::read(input);
            let mut stops = chunk.text_stops(Chunk::read(input.add(1)));
            if stops & 1 != 0 {
                return false;
            }
            let mut output = self.write_separator();
            chunk.write(output);
            while stops == 0 {
                input = input.add(WIDTH);
                output = output.add(WIDTH);
                if input >= limit {
                    // Keep none of the next chunk.
                    stops = 1;
                    break;
                }
                chunk = Chunk::read(input);
                chunk.write(output);
                stops = chunk.text_stops(Chunk::read(input.add(1)));
            }
            let kept = stops.trailing_zeros() as usize;
            self.input = input.add(kept);
            // A final space becomes the separator that is due, so that a newline can replace it.
            let ends_with_space = *self.input.sub(1) == b' ';
            self.output = output.add(kept).sub(ends_with_space.into());
            self.separator = u32::from(SPACED) * u32::from(ends_with_space);
            true
        }
    }

    /// Writes the separator that is due, and returns where the next word goes.
    ///
    /// To save a branch it writes a byte even if none is due. The word then overwrites that byte.
    #[inline(always)]
    unsafe fn write_separator(&self) -> *mut u8 {
        unsafe {
            let is_newline = self.separator & u32::from(BLOCK) != 0;
            *self.output = if is_newline { b'\n' } else { b' ' };
            self.output.add(usize::from(self.separator != 0))
        }
    }
}
