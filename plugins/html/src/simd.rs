//! Searches bytes 16 at a time.
//!
//! Runs in HTML are short, so a search must be inlined, which those of `memchr` are not.

use std::ops::Range;

use wide::u8x16;

/// The number of bytes in a [`Chunk`].
pub const WIDTH: usize = 16;

/// Sixteen bytes that are tested together. A test returns a mask whose bit `n` is for byte `n`.
#[derive(Clone, Copy)]
pub struct Chunk(u8x16);

impl Chunk {
    /// Loads the chunk that starts at `at`. Bytes past the end read as zero.
    #[inline(always)]
    pub fn load(bytes: &[u8], at: usize) -> Self {
        Self::load_whole(bytes, at).unwrap_or_else(|| Self::load_tail(bytes, at))
    }

    /// Loads the chunk that starts at `at`, if all of it is within `bytes`.
    #[inline(always)]
    fn load_whole(bytes: &[u8], at: usize) -> Option<Self> {
        let array = bytes.get(at..at + WIDTH)?.first_chunk()?;
        Some(Self(u8x16::from_array(*array)))
    }

    /// Loads the bytes from `at`, which are fewer than a chunk, and pads them with zeros.
    #[cold]
    fn load_tail(bytes: &[u8], at: usize) -> Self {
        let tail = bytes.get(at..).unwrap_or_default();
        let padded = if let (Some(&first), Some(&last)) = (tail.first_chunk(), tail.last_chunk()) {
            // The two loads overlap. A copy of varying length would be a call out of Wasm.
            let first = u128::from(u64::from_le_bytes(first));
            let last = u128::from(u64::from_le_bytes(last));
            first | (last << (8 * (tail.len() - 8)))
        } else {
            let mut bits = 0_u64;
            for &byte in tail.iter().rev() {
                bits = (bits << 8) | u64::from(byte);
            }
            u128::from(bits)
        };
        Self(u8x16::from_array(padded.to_le_bytes()))
    }

    /// Loads a chunk without a bounds check.
    ///
    /// # Safety
    /// `from` must be valid for reading [`WIDTH`] bytes.
    #[inline(always)]
    pub unsafe fn read(from: *const u8) -> Self {
        Self(unsafe { from.cast::<u8x16>().read_unaligned() })
    }

    /// Stores the chunk without a bounds check.
    ///
    /// # Safety
    /// `to` must be valid for writing [`WIDTH`] bytes.
    #[inline(always)]
    pub unsafe fn write(self, to: *mut u8) {
        unsafe { to.cast::<u8x16>().write_unaligned(self.0) }
    }

    #[inline(always)]
    pub fn bytes(self) -> [u8; WIDTH] {
        self.0.to_array()
    }

    /// Returns a mask of the bytes that are in `set`.
    #[inline(always)]
    pub fn any_of<const N: usize>(self, set: [u8; N]) -> u32 {
        self.lanes_in(set).to_bitmask()
    }

    /// Returns a mask of the bytes that are at most `limit`, or are in `set`.
    #[inline(always)]
    pub fn at_most_or_any_of<const N: usize>(self, limit: u8, set: [u8; N]) -> u32 {
        let at_most = self.0.min(u8x16::splat(limit)).simd_eq(self.0);
        (at_most | self.lanes_in(set)).to_bitmask()
    }

    /// Returns a mask of the bytes of text that cannot be copied as they are. `next` is the chunk
    /// that starts one byte later.
    ///
    /// Those bytes are a control character, a space that a space or a control character follows,
    /// and whatever may start a tag, a character reference or a no-break space.
    #[inline(always)]
    pub fn text_stops(self, next: Self) -> u32 {
        let bytes = self.0;
        // Each term is zero in the lanes that it stops at, so one comparison tests them all.
        let whitespace = bytes
            .saturating_add(u8x16::splat(1))
            .min(bytes.max(next.0))
            .saturating_sub(u8x16::splat(b' '));
        let lowest = whitespace
            .min(bytes ^ u8x16::splat(b'<'))
            .min(bytes ^ u8x16::splat(b'&'))
            .min(bytes ^ u8x16::splat(0xc2));
        lowest.simd_eq(u8x16::splat(0)).to_bitmask()
    }

    /// Returns all ones in each lane whose byte is in `set`, and zero in the others.
    #[inline(always)]
    fn lanes_in<const N: usize>(self, set: [u8; N]) -> u8x16 {
        set.into_iter().fold(u8x16::splat(0), |lanes, byte| {
            lanes | self.0.simd_eq(u8x16::splat(byte))
        })
    }
}

/// Returns the first position from `at` whose byte is in `set`, or else the length.
#[inline(always)]
pub fn find<const N: usize>(bytes: &[u8], at: usize, set: [u8; N]) -> usize {
    find_by(bytes, at, |chunk| chunk.any_of(set))
}

/// Returns the first position from `at` whose bit is set in the mask of `test`, or else the length.
#[inline(always)]
pub fn find_by(bytes: &[u8], at: usize, test: impl Fn(Chunk) -> u32) -> usize {
    // The first chunk usually has the match. It is kept out of the loop, because the sandbox checks
    // its deadline in every loop.
    let mut next = at;
    if let Some(chunk) = Chunk::load_whole(bytes, at) {
        let mask = test(chunk);
        if mask != 0 {
            return at + mask.trailing_zeros() as usize;
        }
        next += WIDTH;
        while let Some(chunk) = Chunk::load_whole(bytes, next) {
            let mask = test(chunk);
            if mask != 0 {
                return next + mask.trailing_zeros() as usize;
            }
            next += WIDTH;
        }
    }
    let mask = test(Chunk::load_tail(bytes, next));
    bytes.len().min(next + mask.trailing_zeros() as usize)
}

/// Returns the first position from `at` that matches a pattern of four bytes, or else the length.
///
/// The first byte of a match is `first`, its second and fourth are one of `pairs`, and its third
/// may be anything. The search is tuned for long stretches without a match.
#[inline(always)]
pub fn find_pattern<const N: usize>(
    bytes: &[u8],
    mut at: usize,
    first: u8,
    pairs: [[u8; 2]; N],
) -> usize {
    const BLOCK: usize = 4 * WIDTH;
    while at < bytes.len() {
        // Skip whole blocks that have no match.
        while let Some(block) = bytes[at..].first_chunk::<{ BLOCK + 3 }>() {
            let lanes = pattern_lanes(block, 0, first, pairs)
                | pattern_lanes(block, WIDTH, first, pairs)
                | pattern_lanes(block, 2 * WIDTH, first, pairs)
                | pattern_lanes(block, 3 * WIDTH, first, pairs);
            if lanes.to_bitmask() != 0 {
                break;
            }
            at += BLOCK;
        }
        // This block has a match, or is at the end of the input.
        for start in (at..at + BLOCK).step_by(WIDTH) {
            let mask = pattern_lanes(bytes, start, first, pairs).to_bitmask();
            if mask != 0 {
                return start + mask.trailing_zeros() as usize;
            }
        }
        at += BLOCK;
    }
    bytes.len()
}

/// Returns all ones in each lane of the chunk at `at` where a match for [`find_pattern`] starts.
#[inline(always)]
fn pattern_lanes<const N: usize>(bytes: &[u8], at: usize, first: u8, pairs: [[u8; 2]; N]) -> u8x16 {
    let second_bytes = Chunk::load(bytes, at + 1);
    let fourth_bytes = Chunk::load(bytes, at + 3);
    let mut lanes = u8x16::splat(0);
    for [second, fourth] in pairs {
        lanes |= second_bytes.lanes_in([second]) & fourth_bytes.lanes_in([fourth]);
    }
    lanes & Chunk::load(bytes, at).lanes_in([first])
}

/// Whether `bytes[range]` contains a byte of `set`.
///
/// This is faster than a search of that slice, whose last chunk would need padding.
#[inline(always)]
pub fn contains_any<const N: usize>(bytes: &[u8], range: Range<usize>, set: [u8; N]) -> bool {
    let mut at = range.start;
    loop {
        let mask = Chunk::load(bytes, at).any_of(set);
        if mask != 0 || at + WIDTH >= range.end {
            return at + (mask.trailing_zeros() as usize) < range.end;
        }
        at += WIDTH;
    }
}
