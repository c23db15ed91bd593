//! A gzip encoder that gives up a little size for speed.
//!
//! Replay tools read only gzip, and compression is a crawl's largest cost. On web pages this runs at 1.6
//! times the speed of libdeflate's fastest level, for up to a tenth more bytes. Reading is left to a library.

mod block;
mod huffman;
mod tokens;

use tokens::{Token, Tokenizer};

use crate::memory::SKEW;

/// Deflate, no name and no time, the fastest method, on an unknown system.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 4, 255];
const BLOCK_TOKENS: usize = 1 << 14;

pub struct Encoder {
    tokens: Vec<Token>,
    block: Vec<u8>,
}

impl Encoder {
    pub fn new() -> Self {
        Self { tokens: vec![Token::default(); BLOCK_TOKENS], block: vec![0; SKEW + block::max_bytes(BLOCK_TOKENS)] }
    }

    /// One member of all the parts, which saves joining them. Repeats are found only within a part.
    pub fn compress(&mut self, parts: &[&[u8]]) -> Vec<u8> {
        let (mut member, mut pending, mut count) = (begin(length(parts) / 4), block::Pending::default(), 0);
        for part in parts {
            let mut tokenizer = Tokenizer::new(part);
            while !tokenizer.is_done() {
                if count == BLOCK_TOKENS {
                    member.extend(block::write(&self.tokens, false, &mut pending, &mut self.block[SKEW..]));
                    count = 0;
                }
                count += tokenizer.fill(&mut self.tokens[count..]);
            }
        }
        member.extend(block::write(&self.tokens[..count], true, &mut pending, &mut self.block[SKEW..]));
        if member.len() - HEADER.len() < length(parts) { finish(member, parts) } else { store(parts) }
    }
}

/// A member that is not compressed.
pub fn store(parts: &[&[u8]]) -> Vec<u8> {
    let mut member = begin(length(parts) + length(parts) / 8192 + 5 * parts.len());
    let mut blocks = parts.iter().flat_map(|part| part.chunks(u16::MAX.into()));
    let mut next = blocks.next().or(Some(&[]));
    while let Some(block) = next {
        next = blocks.next();
        member.push(next.is_none().into());
        member.extend([block.len() as u16, !(block.len() as u16)].map(u16::to_le_bytes).as_flattened());
        member.extend(block);
    }
    finish(member, parts)
}

fn length(parts: &[&[u8]]) -> usize {
    parts.iter().map(|part| part.len()).sum()
}

fn begin(room: usize) -> Vec<u8> {
    let mut member = Vec::with_capacity(room + 32);
    member.extend(HEADER);
    member
}

fn finish(mut member: Vec<u8>, parts: &[&[u8]]) -> Vec<u8> {
    let mut crc = flate2::Crc::new();
    parts.iter().for_each(|part| crc.update(part));
    member.extend([crc.sum(), length(parts) as u32].map(u32::to_le_bytes).as_flattened());
    member
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[track_caller]
    fn round_trip(encoder: &mut Encoder, data: &[u8]) -> usize {
        let (head, body) = data.split_at(data.len() % 301);
        let members = [encoder.compress(&[head, &[], body]), store(&[head, body, &[]])];
        for member in &members {
            let (mut rest, mut unpacked) = (member.as_slice(), Vec::new());
            flate2::bufread::GzDecoder::new(&mut rest).read_to_end(&mut unpacked).unwrap();
            assert!(unpacked == data && rest.is_empty(), "{} bytes", data.len());
        }
        assert!(members[0].len() <= members[1].len());
        members[0].len()
    }

    #[test]
    fn another_reader_gets_back_copies_of_every_length_and_distance() {
        let (mut encoder, mut rng) = (Encoder::new(), fastrand::Rng::with_seed(1));
        for size in (0..600).chain([65_535, 65_536, 131_070]).chain((1..40).map(|n| 9001 * n)) {
            let (mut data, alphabet, noise) = (Vec::new(), rng.u8(..), 1 << rng.u8(..12));
            while data.len() < size {
                data.extend((0..rng.usize(1..=noise)).map(|_| rng.u8(..=alphabet)));
                let farthest = data.len().min(1 << rng.u8(..18));
                let distance = rng.usize(1..=farthest);
                (0..rng.usize(..600)).for_each(|_| data.push(data[data.len() - distance]));
            }
            round_trip(&mut encoder, &data[..size]);
        }
    }

    #[test]
    fn repeats_shrink_and_noise_hardly_grows() {
        let (mut encoder, mut noise) = (Encoder::new(), vec![0; 200_000]);
        fastrand::Rng::with_seed(2).fill(&mut noise);
        assert!(round_trip(&mut encoder, &noise) < 200_055);
        assert!(round_trip(&mut encoder, &noise[..32_768].repeat(2)) <= 65_575);
        assert!(round_trip(&mut encoder, &vec![b' '; 1_000_000]) < 10_000);
        assert!(round_trip(&mut encoder, &b"<li class=item><a href=/page>A page</a>".repeat(1000)) < 500);
    }
}
