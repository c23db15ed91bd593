//! Searching 16 bytes at a time. Runs in HTML are short, so this must inline, which `memchr` does not.

use std::ops::Range;

use wide::u8x16;

pub const WIDTH: usize = 16;

#[derive(Clone, Copy)]
pub struct Chunk(u8x16);

impl Chunk {
    /// Bytes past the end read as zero.
    #[inline(always)]
    pub fn load(bytes: &[u8], at: usize) -> Self {
        Self::whole(bytes, at).unwrap_or_else(|| Self::load_tail(bytes, at))
    }

    #[inline(always)]
    fn whole(bytes: &[u8], at: usize) -> Option<Self> {
        Some(Self(u8x16::from_array(
            *bytes.get(at..at + WIDTH)?.first_chunk()?,
        )))
    }

    /// # Safety
    /// There must be a chunk's bytes to read.
    #[inline(always)]
    pub unsafe fn read(from: *const u8) -> Self {
        Self(unsafe { from.cast::<u8x16>().read_unaligned() })
    }

    /// # Safety
    /// There must be room for it.
    #[inline(always)]
    pub unsafe fn write(self, to: *mut u8) {
        unsafe { to.cast::<u8x16>().write_unaligned(self.0) }
    }

    #[cold]
    fn load_tail(bytes: &[u8], at: usize) -> Self {
        let tail = bytes.get(at..).unwrap_or_default();
        // Overlapping loads, because a copy of varying length is a call out of Wasm.
        let padded = if let (Some(&first), Some(&last)) = (tail.first_chunk(), tail.last_chunk()) {
            u128::from(u64::from_le_bytes(first))
                | u128::from(u64::from_le_bytes(last)) << (8 * (tail.len() - 8))
        } else {
            tail.iter()
                .rev()
                .fold(0, |bits, &byte| bits << 8 | u64::from(byte))
                .into()
        };
        Self(u8x16::from_array(padded.to_le_bytes()))
    }

    #[inline(always)]
    pub fn bytes(self) -> [u8; WIDTH] {
        self.0.to_array()
    }

    /// A bit for each byte that is one of `set`.
    #[inline(always)]
    pub fn any_of<const N: usize>(self, set: [u8; N]) -> u32 {
        self.lanes_in(set).to_bitmask()
    }

    /// A bit for each byte that is at most `limit`, or one of `set`.
    #[inline(always)]
    pub fn up_to_or<const N: usize>(self, limit: u8, set: [u8; N]) -> u32 {
        (self.0.min(u8x16::splat(limit)).simd_eq(self.0) | self.lanes_in(set)).to_bitmask()
    }

    /// A bit for each byte of text that cannot be copied as it is: a control character, a space with more of the
    /// kind after it, or what may start a tag, a reference or a no-break space. `next` is the chunk a byte later.
    #[inline(always)]
    pub fn text_stops(self, next: Self) -> u32 {
        let (bytes, splat) = (self.0, u8x16::splat);
        let blank = bytes
            .saturating_add(splat(1))
            .min(bytes.max(next.0))
            .saturating_sub(splat(b' '));
        let nearest = blank
            .min(bytes ^ splat(b'<'))
            .min(bytes ^ splat(b'&'))
            .min(bytes ^ splat(0xc2));
        nearest.simd_eq(splat(0)).to_bitmask()
    }

    #[inline(always)]
    fn lanes_in<const N: usize>(self, set: [u8; N]) -> u8x16 {
        set.into_iter().fold(u8x16::splat(0), |lanes, byte| {
            lanes | self.0.simd_eq(u8x16::splat(byte))
        })
    }
}

/// The first position from `at` whose bit `test` sets, or else the length.
#[inline(always)]
pub fn find_by(bytes: &[u8], at: usize, test: impl Fn(Chunk) -> u32) -> usize {
    // The first chunk usually decides. It is kept out of the loop, where the host checks its clock.
    let mut next = at;
    if let Some(chunk) = Chunk::whole(bytes, at) {
        let bits = test(chunk);
        if bits != 0 {
            return at + bits.trailing_zeros() as usize;
        }
        next += WIDTH;
        while let Some(chunk) = Chunk::whole(bytes, next) {
            let bits = test(chunk);
            if bits != 0 {
                return next + bits.trailing_zeros() as usize;
            }
            next += WIDTH;
        }
    }
    bytes
        .len()
        .min(next + test(Chunk::load_tail(bytes, next)).trailing_zeros() as usize)
}

/// The first position from `at` that holds `first`, with one of `pairs` one and three bytes later, or else the length.
/// It is made for long stretches without a match.
#[inline(always)]
pub fn find_pattern<const N: usize>(
    bytes: &[u8],
    mut at: usize,
    first: u8,
    pairs: [[u8; 2]; N],
) -> usize {
    const BLOCK: usize = 4 * WIDTH;
    while at < bytes.len() {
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
        for start in (at..at + BLOCK).step_by(WIDTH) {
            let bits = pattern_lanes(bytes, start, first, pairs).to_bitmask();
            if bits != 0 {
                return start + bits.trailing_zeros() as usize;
            }
        }
        at += BLOCK;
    }
    bytes.len()
}

#[inline(always)]
fn pattern_lanes<const N: usize>(bytes: &[u8], at: usize, first: u8, pairs: [[u8; 2]; N]) -> u8x16 {
    let seconds = Chunk::load(bytes, at + 1);
    let fourths = Chunk::load(bytes, at + 3);
    let mut lanes = u8x16::splat(0);
    for [second, fourth] in pairs {
        lanes |= seconds.lanes_in([second]) & fourths.lanes_in([fourth]);
    }
    lanes & Chunk::load(bytes, at).lanes_in([first])
}

/// Whether part of `bytes` holds one of `set`. Faster than searching a slice, whose last chunk needs padding.
#[inline(always)]
pub fn holds<const N: usize>(bytes: &[u8], part: Range<usize>, set: [u8; N]) -> bool {
    let mut at = part.start;
    loop {
        let bits = Chunk::load(bytes, at).any_of(set);
        if bits != 0 || at + WIDTH >= part.end {
            return at + (bits.trailing_zeros() as usize) < part.end;
        }
        at += WIDTH;
    }
}

/// The first position from `at` that holds one of `set`, or else the length.
#[inline(always)]
pub fn find<const N: usize>(bytes: &[u8], at: usize, set: [u8; N]) -> usize {
    find_by(bytes, at, |chunk| chunk.any_of(set))
}
