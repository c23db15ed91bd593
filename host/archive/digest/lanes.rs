//! SHA-1 of eight messages at once, each in one lane of AVX2's vectors (FIPS 180-4, section 6.1).
//!
//! One hash is a chain in which every step waits for the last, so it cannot use vectors. Eight
//! independent ones can.

use std::arch::x86_64::*;
use std::cmp::Reverse;

use sha1::digest::generic_array::GenericArray;

use super::{Digest, DigestAll};

const LANES: usize = 8;
/// Eight lanes take as long as nearly two hashes in turn.
const MIN_LANES: usize = 2;
const BLOCK_BYTES: usize = 64;
const INITIAL_STATE: [u32; 5] = [
    0x6745_2301,
    0xefcd_ab89,
    0x98ba_dcfe,
    0x1032_5476,
    0xc3d2_e1f0,
];

type Block = [u8; BLOCK_BYTES];
/// The five words of the state, each for all lanes.
type State = [[u32; LANES]; 5];

/// A message that is in a lane.
struct Message<'a> {
    number: usize,
    /// Its whole blocks that are still to be hashed.
    blocks: &'a [Block],
}

pub fn if_supported() -> Option<DigestAll> {
    // SAFETY: the function is handed out only if the processor has AVX2.
    is_x86_feature_detected!("avx2").then_some(|messages| unsafe { digest_all(messages) })
}

/// Gives a lane the next message whenever its own ends. Once fewer than [`MIN_LANES`] are in use,
/// the rest is hashed alone. With fewer messages than that, none is.
#[target_feature(enable = "avx2")]
fn digest_all(messages: &[&[u8]]) -> Vec<Option<Digest>> {
    let mut digests = vec![None; messages.len()];
    if messages.len() < MIN_LANES {
        return digests;
    }
    // With the longest first, the lanes end at nearly the same time.
    let mut waiting: Vec<_> = (0..messages.len()).collect();
    waiting.sort_by_key(|&number| Reverse(messages[number].len()));
    let mut waiting = waiting.into_iter();
    let mut lanes: [Option<Message>; LANES] = Default::default();
    let mut state = State::default();
    loop {
        for (index, lane) in lanes.iter_mut().enumerate() {
            if lane.is_none()
                && let Some(number) = waiting.next()
            {
                *lane = Some(Message {
                    number,
                    blocks: messages[number].as_chunks().0,
                });
                for (words, word) in state.iter_mut().zip(INITIAL_STATE) {
                    words[index] = word;
                }
            }
        }
        let in_use = || lanes.iter().flatten().map(|message| message.blocks);
        let Some(shortest) = in_use().min_by_key(|blocks| blocks.len()) else {
            return digests;
        };
        let is_worthwhile = in_use().count() >= MIN_LANES;
        let count = if is_worthwhile { shortest.len() } else { 0 };
        // A lane that is free repeats another's work, and its result is not used.
        let blocks = lanes
            .each_ref()
            .map(|lane| &lane.as_ref().map_or(shortest, |message| message.blocks)[..count]);
        compress(&mut state, blocks);

        for (index, lane) in lanes.iter_mut().enumerate() {
            if let Some(message) = lane {
                message.blocks = &message.blocks[count..];
            }
            if let Some(message) =
                lane.take_if(|message| message.blocks.is_empty() || !is_worthwhile)
            {
                let own_state = state.map(|words| words[index]);
                digests[message.number] = Some(finish_alone(
                    own_state,
                    message.blocks,
                    messages[message.number],
                ));
            }
        }
    }
}

/// Hashes the blocks that are left of `message`, and then its last bytes with the padding.
fn finish_alone(mut state: [u32; 5], blocks: &[Block], message: &[u8]) -> Digest {
    let mut tail = message.as_chunks::<BLOCK_BYTES>().1.to_vec();
    tail.push(0x80);
    tail.resize((tail.len() + 8).next_multiple_of(BLOCK_BYTES) - 8, 0);
    tail.extend((8 * message.len() as u64).to_be_bytes());
    for block in blocks.iter().chain(tail.as_chunks().0) {
        sha1::compress(
            &mut state,
            std::slice::from_ref(GenericArray::from_slice(block)),
        );
    }
    let bytes = state.map(u32::to_be_bytes);
    std::array::from_fn(|index| bytes.as_flattened()[index])
}

/// Hashes as many blocks in each lane as the first has.
#[target_feature(enable = "avx2")]
fn compress(state: &mut State, blocks: [&[Block]; LANES]) {
    let mut words: [__m256i; 5] = state.map(bytemuck::cast);
    for index in 0..blocks[0].len() {
        let mut schedule = message_words(blocks.map(|lane| &lane[index]));
        let mut working = words;
        twenty_rounds::<0>(&mut working, &mut schedule);
        twenty_rounds::<20>(&mut working, &mut schedule);
        twenty_rounds::<40>(&mut working, &mut schedule);
        twenty_rounds::<60>(&mut working, &mut schedule);
        for (word, added) in words.iter_mut().zip(working) {
            *word = _mm256_add_epi32(*word, added);
        }
    }
    *state = words.map(bytemuck::cast);
}

/// Rotates each lane left. A generic constant cannot be computed with, so `RIGHT` is 32 - `LEFT`.
#[inline]
#[target_feature(enable = "avx2")]
fn rotate<const LEFT: i32, const RIGHT: i32>(x: __m256i) -> __m256i {
    _mm256_or_si256(_mm256_slli_epi32::<LEFT>(x), _mm256_srli_epi32::<RIGHT>(x))
}

#[inline]
#[target_feature(enable = "avx2")]
fn twenty_rounds<const FIRST: usize>(working: &mut [__m256i; 5], schedule: &mut [__m256i; 16]) {
    use std::arch::x86_64::{
        _mm256_add_epi32 as add, _mm256_and_si256 as and, _mm256_xor_si256 as xor,
    };
    const CONSTANTS: [u32; 4] = [0x5a82_7999, 0x6ed9_eba1, 0x8f1b_bcdc, 0xca62_c1d6];
    let constant = _mm256_set1_epi32(CONSTANTS[FIRST / 20] as i32);
    // Written out, since the compiler keeps a loop, and with it the arithmetic on indices.
    macro_rules! rounds {
        ($($offset:literal)*) => {$(
            let t = FIRST + $offset;
            if t >= 16 {
                let earlier = |back: usize| schedule[(t - back) % 16];
                schedule[t % 16] = rotate::<1, 31>(xor(xor(earlier(3), earlier(8)), xor(earlier(14), earlier(16))));
            }
            let [a, b, c, d, e] = *working;
            let mixed = match FIRST {
                0 => xor(d, and(b, xor(c, d))),
                40 => xor(and(b, c), and(d, xor(b, c))),
                _ => xor(b, xor(c, d)),
            };
            let sum = add(add(add(e, add(constant, schedule[t % 16])), mixed), rotate::<5, 27>(a));
            *working = [sum, a, rotate::<30, 2>(b), c, d];
        )*};
    }
    rounds!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19);
}

/// Transposes one block of each lane, so that each vector has the same big-endian word of all.
#[inline]
#[target_feature(enable = "avx2")]
fn message_words(blocks: [&Block; LANES]) -> [__m256i; 16] {
    let swap_bytes = _mm256_broadcastsi128_si256(_mm_setr_epi8(
        3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12,
    ));
    let mut words = [_mm256_setzero_si256(); 16];
    for (quarter, out) in words.as_chunks_mut::<4>().0.iter_mut().enumerate() {
        let part =
            |lane: usize| -> __m128i { bytemuck::cast(blocks[lane].as_chunks::<16>().0[quarter]) };
        let row = |lane: usize| {
            _mm256_shuffle_epi8(_mm256_set_m128i(part(lane + 4), part(lane)), swap_bytes)
        };
        let [r0, r1, r2, r3] = [row(0), row(1), row(2), row(3)];
        let (low01, high01) = (_mm256_unpacklo_epi32(r0, r1), _mm256_unpackhi_epi32(r0, r1));
        let (low23, high23) = (_mm256_unpacklo_epi32(r2, r3), _mm256_unpackhi_epi32(r2, r3));
        *out = [
            _mm256_unpacklo_epi64(low01, low23),
            _mm256_unpackhi_epi64(low01, low23),
            _mm256_unpacklo_epi64(high01, high23),
            _mm256_unpackhi_epi64(high01, high23),
        ];
    }
    words
}
