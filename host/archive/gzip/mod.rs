//! A gzip encoder that gives up a little size for speed.
//!
//! Replay tools read only gzip, and compression is a crawl's largest cost. On web pages this runs at 1.6
//! times the speed of libdeflate's fastest level, for up to a tenth more bytes. Reading is left to a library.

mod block;
mod deflater;
mod huffman;
mod tokens;

use deflater::Deflater;
use sha1::{Digest, Sha1};
use tokens::{Token, Tokenizer};

/// Deflate, no name and no time, the fastest method, on an unknown system.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 4, 255];
/// Enough for a page of about 400 kB.
const EARLY_TOKENS: usize = 1 << 16;

pub struct Encoder {
    deflater: Deflater,
    /// A body's first tokens, which wait for those of its head.
    early: Vec<Token>,
}

impl Encoder {
    pub fn new() -> Self {
        Self {
            deflater: Deflater::new(),
            early: vec![Token::default(); EARLY_TOKENS],
        }
    }

    pub fn compress(&mut self, data: &[u8]) -> Vec<u8> {
        self.deflater.begin(begin(data.len() / 4));
        self.deflater.add(&mut Tokenizer::new(data));
        finish_or_store(self.deflater.end(), &[data])
    }

    /// One member of a head, a body and a tail. The head is made from the body's SHA-1.
    ///
    /// Hashing and the search for repeats both spend their time waiting for their last step, in different parts
    /// of the processor. Done in turns, they overlap, which saves half of the time that the hash takes.
    pub fn compress_with_digest(
        &mut self,
        head: impl FnOnce(&[u8]) -> Vec<u8>,
        body: &[u8],
        tail: &[u8],
    ) -> Vec<u8> {
        let (mut tokenizer, mut sha1, mut unhashed) = (Tokenizer::new(body), Sha1::new(), body);
        let count = tokenizer.fill(&mut self.early, || {
            if let Some((block, rest)) = unhashed.split_first_chunk::<64>() {
                sha1.update(block);
                unhashed = rest;
            }
        });
        let head = head(&sha1.chain_update(unhashed).finalize());
        self.deflater.begin(begin(head.len() + body.len() / 4));
        self.deflater.add(&mut Tokenizer::new(&head));
        self.deflater.add_tokens(&self.early[..count]);
        self.deflater.add(&mut tokenizer);
        self.deflater.add(&mut Tokenizer::new(tail));
        finish_or_store(self.deflater.end(), &[&head, body, tail])
    }
}

fn finish_or_store(member: Vec<u8>, parts: &[&[u8]]) -> Vec<u8> {
    if member.len() - HEADER.len() < length(parts) {
        finish(member, parts)
    } else {
        store(parts)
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
        member.extend(
            [block.len() as u16, !(block.len() as u16)]
                .map(u16::to_le_bytes)
                .as_flattened(),
        );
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
    let mut crc = crc32fast::Hasher::new();
    parts.iter().for_each(|part| crc.update(part));
    member.extend(
        [crc.finalize(), length(parts) as u32]
            .map(u32::to_le_bytes)
            .as_flattened(),
    );
    member
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[track_caller]
    fn round_trip(encoder: &mut Encoder, data: &[u8]) -> usize {
        let (head, body) = data.split_at(data.len() % 301);
        let (body, tail) = body.split_at(body.len() - body.len() % 7);
        let head_for = |sha1: &[u8]| {
            assert_eq!(sha1, &Sha1::digest(body)[..]);
            head.to_vec()
        };
        let members = [
            encoder.compress_with_digest(head_for, body, tail),
            store(&[head, body, &[], tail]),
            encoder.compress(data),
        ];
        for member in &members {
            let (mut rest, mut unpacked) = (member.as_slice(), Vec::new());
            flate2::bufread::GzDecoder::new(&mut rest)
                .read_to_end(&mut unpacked)
                .unwrap();
            assert!(unpacked == data && rest.is_empty(), "{} bytes", data.len());
        }
        assert!(members[0].len() <= members[1].len());
        members[0].len()
    }

    #[test]
    fn another_reader_gets_back_copies_of_every_length_and_distance() {
        let (mut encoder, mut rng) = (Encoder::new(), fastrand::Rng::with_seed(1));
        for size in (0..600)
            .chain([65_535, 65_536, 131_070])
            .chain((1..40).map(|n| 9001 * n))
        {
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
        assert!(
            round_trip(
                &mut encoder,
                &b"<li class=item><a href=/page>A page</a>".repeat(1000)
            ) < 500
        );
    }
}
