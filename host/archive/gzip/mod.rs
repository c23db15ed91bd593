//! A gzip encoder that gives up a little size for speed.
//!
//! Replay tools read only gzip, and compression is a crawl's largest cost. On web pages this runs at 1.6
//! times the speed of libdeflate's fastest level, for up to a tenth more bytes. Reading is left to a library.

mod block;
mod huffman;
mod tokens;

use tokens::{Token, Tokenizer};

/// Deflate, no name and no time, the fastest method, on an unknown system.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 4, 255];
const BLOCK_TOKENS: usize = 1 << 14;

pub struct Encoder {
    tokens: Vec<Token>,
    block: Vec<u8>,
}

impl Encoder {
    pub fn new() -> Self {
        Self { tokens: vec![Token::default(); BLOCK_TOKENS], block: vec![0; block::max_bytes(BLOCK_TOKENS)] }
    }

    pub fn compress(&mut self, data: &[u8]) -> Vec<u8> {
        let (mut tokenizer, mut pending) = (Tokenizer::new(data), block::Pending::default());
        let mut member = begin(data.len() / 4);
        while !tokenizer.is_done() {
            let tokens = tokenizer.fill(&mut self.tokens);
            member.extend(block::write(tokens, tokenizer.is_done(), &mut pending, &mut self.block));
        }
        if member.len() - HEADER.len() < data.len() { finish(member, data) } else { store(data) }
    }
}

/// A member that is not compressed.
pub fn store(data: &[u8]) -> Vec<u8> {
    let (mut member, mut rest) = (begin(data.len() + data.len() / 8192), data);
    loop {
        let size = u16::try_from(rest.len()).unwrap_or(u16::MAX);
        let (block, more) = rest.split_at(size.into());
        member.push(more.is_empty().into());
        member.extend([size, !size].map(u16::to_le_bytes).as_flattened());
        member.extend(block);
        if more.is_empty() {
            return finish(member, data);
        }
        rest = more;
    }
}

fn begin(room: usize) -> Vec<u8> {
    let mut member = Vec::with_capacity(room + 32);
    member.extend(HEADER);
    member
}

fn finish(mut member: Vec<u8>, data: &[u8]) -> Vec<u8> {
    let mut crc = flate2::Crc::new();
    crc.update(data);
    member.extend([crc.sum(), data.len() as u32].map(u32::to_le_bytes).as_flattened());
    member
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[track_caller]
    fn round_trip(encoder: &mut Encoder, data: &[u8]) -> usize {
        let members = [encoder.compress(data), store(data)];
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
        assert!(round_trip(&mut encoder, &noise) < 200_050);
        assert!(round_trip(&mut encoder, &noise[..32_768].repeat(2)) <= 65_570);
        assert!(round_trip(&mut encoder, &vec![b' '; 1_000_000]) < 10_000);
        assert!(round_trip(&mut encoder, &b"<li class=item><a href=/page>A page</a>".repeat(1000)) < 500);
    }
}
