//! Caches the short character references in a page's text, for the fast path. A page tends to use
//! the same few many times.

use crate::references::{self, Context};

const SLOTS: usize = 64;

/// A direct-mapped cache of references that have a `;` within eight bytes of their `&`.
pub struct ReferenceCache([CachedReference; SLOTS]);

#[derive(Clone, Copy)]
pub struct CachedReference {
    key: u64,
    /// The text that it stands for, padded with zeros.
    pub text: [u8; 4],
    /// The length of that text, or 0 if it is whitespace of any kind.
    pub text_length: u8,
    /// The length of the reference with its `&`. It is never less than `text_length`.
    pub source_length: u8,
}

impl ReferenceCache {
    pub fn new() -> Self {
        let empty = CachedReference {
            key: 0,
            text: [0; 4],
            text_length: 0,
            source_length: 0,
        };
        Self([empty; SLOTS])
    }

    /// Looks up a reference by the eight bytes after its `&`.
    #[inline(always)]
    pub fn get(&self, rest: [u8; 8]) -> Option<&CachedReference> {
        let key = key_of(rest)?;
        let cached = &self.0[slot_of(key)];
        (cached.key == key).then_some(cached)
    }

    /// Caches the reference in `rest`, the bytes after a `&`, if the fast path can copy it.
    #[inline(never)]
    pub fn insert(&mut self, rest: &[u8]) {
        let Some(key) = rest.first_chunk().copied().and_then(key_of) else {
            return;
        };
        let mut buffer = [0; 4];
        let Some(reference) = references::read(rest, Context::Text, &mut buffer) else {
            return;
        };
        if rest[reference.length - 1] != b';' {
            return;
        }
        let text = match reference.text.as_bytes() {
            // 0xC2 0xA0 is a no-break space.
            [..=b' '] | [0xc2, 0xa0] => &[],
            // A soft hyphen is neither text nor whitespace.
            [0xc2, 0xad] => return,
            // The text must fit in an entry, and the fast path must write no more than it reads.
            text if text.len() > reference.length.min(4) => return,
            text => text,
        };
        self.0[slot_of(key)] = CachedReference {
            key,
            text: std::array::from_fn(|at| text.get(at).copied().unwrap_or(0)),
            text_length: text.len() as u8,
            source_length: reference.length as u8 + 1,
        };
    }
}

/// Returns the bytes of `rest` up to and including the first `;`, as a number, if there is a `;`.
#[inline(always)]
fn key_of(rest: [u8; 8]) -> Option<u64> {
    const LOW_BITS: u64 = 0x0101_0101_0101_0101;
    const HIGH_BITS: u64 = LOW_BITS << 7;
    let bytes = u64::from_le_bytes(rest);
    // Each `;` becomes a zero byte, and the usual test for one sets the high bit of the first.
    let differences = bytes ^ (LOW_BITS * b';' as u64);
    let semicolons = differences.wrapping_sub(LOW_BITS) & !differences & HIGH_BITS;
    let through_first_semicolon = semicolons ^ semicolons.wrapping_sub(1);
    (semicolons != 0).then_some(bytes & through_first_semicolon)
}

#[inline(always)]
fn slot_of(key: u64) -> usize {
    (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58) as usize
}
