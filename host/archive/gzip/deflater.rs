//! Gathers tokens, and writes a block whenever there are enough.

use crawlhost_util::memory::SKEW;

use super::block;
use super::block::Pending;
use super::tokens::{Token, Tokenizer};

const BLOCK_TOKENS: usize = 1 << 14;

pub struct Deflater {
    tokens: Vec<Token>,
    count: usize,
    block: Vec<u8>,
    pending: Pending,
    out: Vec<u8>,
}

impl Deflater {
    pub fn new() -> Self {
        let (tokens, block) = (
            vec![Token::default(); BLOCK_TOKENS],
            vec![0; SKEW + block::max_bytes(BLOCK_TOKENS)],
        );
        Self {
            tokens,
            count: 0,
            block,
            pending: Pending::default(),
            out: Vec::new(),
        }
    }

    /// The stream will follow what `out` has.
    pub fn begin(&mut self, out: Vec<u8>) {
        (self.out, self.pending) = (out, Pending::default());
    }

    /// Repeats are found only within what one tokenizer has.
    pub fn add(&mut self, tokenizer: &mut Tokenizer) {
        while !tokenizer.is_done() {
            let added = tokenizer.fill(self.room(), || ());
            self.count += added;
        }
    }

    pub fn add_tokens(&mut self, mut tokens: &[Token]) {
        while !tokens.is_empty() {
            let room = self.room();
            let (fitting, rest) = tokens.split_at(room.len().min(tokens.len()));
            room[..fitting.len()].copy_from_slice(fitting);
            (self.count, tokens) = (self.count + fitting.len(), rest);
        }
    }

    pub fn end(&mut self) -> Vec<u8> {
        self.write(true);
        std::mem::take(&mut self.out)
    }

    /// It is never empty.
    fn room(&mut self) -> &mut [Token] {
        if self.count == BLOCK_TOKENS {
            self.write(false);
        }
        &mut self.tokens[self.count..]
    }

    fn write(&mut self, is_last: bool) {
        let tokens = &self.tokens[..std::mem::take(&mut self.count)];
        self.out.extend(block::write(
            tokens,
            is_last,
            &mut self.pending,
            &mut self.block[SKEW..],
        ));
    }
}
