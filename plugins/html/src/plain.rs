//! The scan's fast lane, for what most of a page is: visible text, and tags that do no more than part words.
//!
//! Anything else, and the page's last bytes, it leaves to the scanner's full rules. It does without bounds checks
//! and keeps its state in four values, because in the sandbox the scan's cost is the number of its instructions.

use crate::element::{self, BLOCK, SPACED};
use crate::references::Memo;
use crate::scan::Scanner;
use crate::simd::{Chunk, WIDTH};
use crate::tag::{self, Tag};

/// What one step may read from where it starts.
const REACH: usize = 2 * WIDTH;

/// Scans from `at`, where the scanner is in its ordinary state, to near the end. Returns how far it came.
#[inline(never)]
pub fn scan(scanner: &mut Scanner, mut at: usize) -> usize {
    let source = scanner.source;
    let last = source.len().saturating_sub(REACH);
    let mut memo = Memo::new();
    while at < last {
        assert!(source.is_char_boundary(at));
        // The lane skips attributes, so it must stop short of any that may hold a script's link.
        let hint = scanner.hints.next_from(at);
        let limit = hint.saturating_sub(REACH);
        // The lane writes no more than it reads, but for a separator and a chunk that it does not keep.
        let (out, gap) = scanner.found.words.lend(source.len() - at + REACH);
        // SAFETY: `limit` is at least `REACH` before the end, and the words have the room just asked for.
        unsafe {
            let mut lane = Lane {
                at: source.as_ptr().add(at),
                out,
                gap: gap.into(),
            };
            lane.run(source.as_ptr().add(limit), &memo);
            let stop = lane.at.offset_from_unsigned(source.as_ptr());
            at = source.floor_char_boundary(stop);
            scanner
                .found
                .words
                .take_back(lane.out.sub(stop - at), lane.gap as u8);
        }
        at = match source.as_bytes()[at..] {
            [b'<', b'/', b'a', b'>', ..] => {
                scanner.found.close_anchor();
                at + 4
            }
            [b'<', b'a', b' ', ..]
                if let Some(tag) = Tag::evident(source.as_bytes(), at + 1, at + 2)
                    && tag.end <= hint =>
            {
                scanner.found.anchor(tag);
                tag.end
            }
            [b'&', ref rest @ ..] => {
                memo.learn(rest);
                scanner.advance(at)
            }
            _ => scanner.advance(at),
        };
    }
    at
}

struct Lane {
    at: *const u8,
    /// The end of the words, without the separator that is due there.
    out: *mut u8,
    /// That separator, as an element's flags.
    gap: u32,
}

/// Each step starts before `last`, and returns whether the lane can go on.
impl Lane {
    #[inline(always)]
    unsafe fn run(&mut self, last: *const u8, memo: &Memo) {
        unsafe {
            while self.at < last {
                let goes_on = match *self.at {
                    b'<' => self.tag(last),
                    b'&' => self.reference(memo),
                    1..=b' ' => self.space(),
                    _ => self.text(last),
                };
                if !goes_on {
                    break;
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn tag(&mut self, last: *const u8) -> bool {
        unsafe {
            let name = self.at.add(1);
            let Some((length, flags)) = element::plain(u64::from_le_bytes(*name.cast())) else {
                return false;
            };
            let after = name.add(length);
            self.at = match *after {
                b'>' => after.add(1),
                b' ' if let Some(end) = tag::evident_end(after, last) => end,
                _ => return false,
            };
            self.gap |= u32::from(flags);
            true
        }
    }

    #[inline(always)]
    unsafe fn space(&mut self) -> bool {
        unsafe {
            self.gap |= u32::from(SPACED);
            self.at = self.at.add(1);
            if *self.at <= b' ' {
                self.at = self
                    .at
                    .add(Chunk::read(self.at).any_of(*b" \t\n").trailing_ones() as usize);
            }
            true
        }
    }

    #[inline(always)]
    unsafe fn reference(&mut self, memo: &Memo) -> bool {
        unsafe {
            let Some(known) = memo.get(*self.at.add(1).cast()) else {
                return false;
            };
            self.at = self.at.add(known.spelt.into());
            if known.length == 0 {
                self.gap |= u32::from(SPACED);
            } else {
                let out = self.close_gap();
                *out.cast() = known.text;
                (self.out, self.gap) = (out.add(known.length.into()), 0);
            }
            true
        }
    }

    /// Where the next word goes.
    #[inline(always)]
    unsafe fn close_gap(&self) -> *mut u8 {
        unsafe {
            *self.out = if self.gap & u32::from(BLOCK) != 0 {
                b'\n'
            } else {
                b' '
            };
            self.out.add(usize::from(self.gap != 0))
        }
    }

    /// Copying a whole chunk and then cutting it back is faster than a copy of varying length.
    #[inline(always)]
    unsafe fn text(&mut self, last: *const u8) -> bool {
        unsafe {
            let (mut at, mut chunk) = (self.at, Chunk::read(self.at));
            let mut stops = chunk.text_stops(Chunk::read(at.add(1)));
            if stops & 1 != 0 {
                return false;
            }
            let mut out = self.close_gap();
            chunk.write(out);
            while stops == 0 {
                (at, out) = (at.add(WIDTH), out.add(WIDTH));
                if at >= last {
                    stops = 1;
                    break;
                }
                chunk = Chunk::read(at);
                chunk.write(out);
                stops = chunk.text_stops(Chunk::read(at.add(1)));
            }
            let plain = stops.trailing_zeros() as usize;
            self.at = at.add(plain);
            let ends_in_space = *self.at.sub(1) == b' ';
            (self.out, self.gap) = (
                out.add(plain).sub(ends_in_space.into()),
                u32::from(SPACED) * u32::from(ends_in_space),
            );
            true
        }
    }
}
