//! A gzip encoder that gives up a little size for speed.
//!
//! Replay tools read only gzip, and compression is a crawl's largest cost. `examples/gzip_bench.rs`
//! compares this encoder with `flate2`, which still does all decoding.

mod block;
mod deflater;
mod huffman;
mod tokens;

use sha1::{Digest, Sha1};

use self::deflater::Deflater;
use self::tokens::{Token, Tokenizer};

/// A gzip header that says: deflate, no name and no time, the fastest method, an unknown system.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 4, 255];
/// Enough tokens for a page of about 400 kB.
const BODY_TOKENS: usize = 1 << 16;
const SHA1_BLOCK_BYTES: usize = 64;

/// Compresses data as gzip members, reusing its buffers from one to the next.
pub struct GzipEncoder {
    deflater: Deflater,
    /// Holds a body's first tokens until the head, which comes before them, has been made.
    body_tokens: Vec<Token>,
}

impl Default for GzipEncoder {
    fn default() -> Self {
        Self::new()
    }
}

impl GzipEncoder {
    pub fn new() -> Self {
        Self {
            deflater: Deflater::new(),
            body_tokens: vec![Token::default(); BODY_TOKENS],
        }
    }

    /// Compresses `data` as one member.
    pub fn compress(&mut self, data: &[u8]) -> Vec<u8> {
        self.compress_parts(&[data])
    }

    /// Compresses `parts` in a row as one member.
    pub fn compress_parts(&mut self, parts: &[&[u8]]) -> Vec<u8> {
        self.deflater.begin(start_member(total_len(parts) / 4));
        for part in parts {
            self.deflater.add(&mut Tokenizer::new(part));
        }
        finish_or_store(self.deflater.end(), parts)
    }

    /// Compresses a head, a body and a tail as one member. `make_head` builds the head from the
    /// body's SHA-1.
    ///
    /// Hashing and the search for matches are each limited by latency, in different units of the
    /// processor. Interleaved, they overlap, which saves half of the time that the hash takes.
    pub fn compress_with_digest(
        &mut self,
        make_head: impl FnOnce(&[u8]) -> Vec<u8>,
        body: &[u8],
        tail: &[u8],
    ) -> Vec<u8> {
        let mut tokenizer = Tokenizer::new(body);
        let mut sha1 = Sha1::new();
        let mut unhashed = body;
        let token_count = tokenizer.fill(&mut self.body_tokens, || {
            if let Some((block, rest)) = unhashed.split_first_chunk::<SHA1_BLOCK_BYTES>() {
                sha1.update(block);
                unhashed = rest;
            }
        });
        sha1.update(unhashed);
        let head = make_head(&sha1.finalize());

        self.deflater
            .begin(start_member(head.len() + body.len() / 4));
        self.deflater.add(&mut Tokenizer::new(&head));
        self.deflater.add_tokens(&self.body_tokens[..token_count]);
        self.deflater.add(&mut tokenizer);
        self.deflater.add(&mut Tokenizer::new(tail));
        finish_or_store(self.deflater.end(), &[&head, body, tail])
    }
}

/// Joins `parts` as one member of stored blocks, without compression.
pub fn store(parts: &[&[u8]]) -> Vec<u8> {
    let len = total_len(parts);
    let mut member = start_member(len + len / 8192 + 5 * parts.len());
    let mut blocks = parts.iter().flat_map(|part| part.chunks(u16::MAX.into()));
    // Even empty data needs a final block.
    let mut block = blocks.next().unwrap_or_default();
    for next in blocks {
        push_stored_block(&mut member, block, false);
        block = next;
    }
    push_stored_block(&mut member, block, true);
    finish_member(member, parts)
}

fn push_stored_block(member: &mut Vec<u8>, block: &[u8], is_last: bool) {
    let len = block.len() as u16;
    member.push(is_last.into());
    member.extend(len.to_le_bytes());
    member.extend((!len).to_le_bytes());
    member.extend(block);
}

/// Finishes a compressed member, or stores `parts` instead if compression did not shrink them.
fn finish_or_store(member: Vec<u8>, parts: &[&[u8]]) -> Vec<u8> {
    if member.len() - HEADER.len() < total_len(parts) {
        finish_member(member, parts)
    } else {
        store(parts)
    }
}

fn total_len(parts: &[&[u8]]) -> usize {
    parts.iter().map(|part| part.len()).sum()
}

fn start_member(expected_len: usize) -> Vec<u8> {
    let mut member = Vec::with_capacity(expected_len + 32);
    member.extend(HEADER);
    member
}

/// Appends the trailer, which has the CRC and the length of the uncompressed `parts`.
fn finish_member(mut member: Vec<u8>, parts: &[&[u8]]) -> Vec<u8> {
    let mut crc = crc32fast::Hasher::new();
    for part in parts {
        crc.update(part);
    }
    member.extend(crc.finalize().to_le_bytes());
    member.extend((total_len(parts) as u32).to_le_bytes());
    member
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    /// Checks that `flate2` decodes each way to encode `data`, and returns the compressed size.
    #[track_caller]
    fn round_trip(encoder: &mut GzipEncoder, data: &[u8]) -> usize {
        let (head, body) = data.split_at(data.len() % 301);
        let (body, tail) = body.split_at(body.len() - body.len() % 7);
        let make_head = |sha1: &[u8]| {
            assert_eq!(sha1, &Sha1::digest(body)[..]);
            head.to_vec()
        };
        let with_digest = encoder.compress_with_digest(make_head, body, tail);
        let stored = store(&[head, body, &[], tail]);
        let plain = encoder.compress(data);
        for member in [&with_digest, &stored, &plain] {
            let mut rest = member.as_slice();
            let mut decoded = Vec::new();
            flate2::bufread::GzDecoder::new(&mut rest)
                .read_to_end(&mut decoded)
                .unwrap();
            assert!(decoded == data && rest.is_empty(), "{} bytes", data.len());
        }
        assert!(with_digest.len() <= stored.len());
        with_digest.len()
    }

    #[test]
    fn another_reader_gets_back_copies_of_every_length_and_distance() {
        let mut encoder = GzipEncoder::new();
        let mut rng = fastrand::Rng::with_seed(1);
        let sizes = (0..600)
            .chain([65_535, 65_536, 131_070])
            .chain((1..40).map(|n| 9001 * n));
        for size in sizes {
            let max_byte = rng.u8(..);
            let max_literals = 1 << rng.u8(..12);
            let mut data = Vec::new();
            while data.len() < size {
                for _ in 0..rng.usize(1..=max_literals) {
                    data.push(rng.u8(..=max_byte));
                }
                let max_distance = data.len().min(1 << rng.u8(..18));
                let distance = rng.usize(1..=max_distance);
                for _ in 0..rng.usize(..600) {
                    data.push(data[data.len() - distance]);
                }
            }
            round_trip(&mut encoder, &data[..size]);
        }
    }

    #[test]
    fn repeats_shrink_and_noise_hardly_grows() {
        let mut encoder = GzipEncoder::new();
        let mut noise = vec![0; 200_000];
        fastrand::Rng::with_seed(2).fill(&mut noise);
        assert!(round_trip(&mut encoder, &noise) < 200_055);
        assert!(round_trip(&mut encoder, &noise[..32_768].repeat(2)) <= 65_575);
        assert!(round_trip(&mut encoder, &vec![b' '; 1_000_000]) < 10_000);
        let list = b"<li class=item><a href=/page>A page</a>".repeat(1000);
        assert!(round_trip(&mut encoder, &list) < 500);
    }
}
