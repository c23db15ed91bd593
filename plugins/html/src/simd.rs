//! Searching 16 bytes at a time. Runs in HTML are short, so this must inline, which `memchr` does not.

use wide::u8x16;

pub const WIDTH: usize = 16;

#[derive(Clone, Copy)]
pub struct Chunk(u8x16);

impl Chunk {
    /// Bytes past the end read as zero.
    #[inline(always)]
    pub fn load(bytes: &[u8], at: usize) -> Self {
        match bytes.get(at..at + WIDTH).and_then(<[u8]>::first_chunk) {
            Some(whole) => Self(u8x16::from_array(*whole)),
            None => Self::load_tail(bytes, at),
        }
    }

    #[cold]
    fn load_tail(bytes: &[u8], at: usize) -> Self {
        let (tail, mut padded) = (bytes.get(at..).unwrap_or_default(), [0; WIDTH]);
        padded[..tail.len()].copy_from_slice(tail);
        Self(u8x16::from_array(padded))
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

    #[inline(always)]
    fn lanes_in<const N: usize>(self, set: [u8; N]) -> u8x16 {
        set.into_iter().fold(u8x16::splat(0), |lanes, byte| lanes | self.0.simd_eq(u8x16::splat(byte)))
    }
}

/// The first position from `at` whose bit `test` sets, or else the length.
#[inline(always)]
pub fn find_by(bytes: &[u8], mut at: usize, test: impl Fn(Chunk) -> u32) -> usize {
    loop {
        let bits = test(Chunk::load(bytes, at));
        if bits != 0 {
            return bytes.len().min(at + bits.trailing_zeros() as usize);
        }
        at += WIDTH;
        if at >= bytes.len() {
            return bytes.len();
        }
    }
}

/// The first position from `at` that holds one of `set`, or else the length.
#[inline(always)]
pub fn find<const N: usize>(bytes: &[u8], at: usize, set: [u8; N]) -> usize {
    find_by(bytes, at, |chunk| chunk.any_of(set))
}
