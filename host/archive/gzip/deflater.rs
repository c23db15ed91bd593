//! Gathers tokens, and writes a deflate block whenever there are enough.

use crawlhost_util::memory::COPY_OFFSET;

use super::block::{self, PendingBits};
use super::tokens::{Token, Tokenizer};

const BLOCK_TOKENS: usize = 1 << 14;

/// Writes one deflate stream at a time.
pub struct Deflater {
    /// The next block's tokens. Only the first `token_count` are in use.
    tokens: Vec<Token>,
    token_count: usize,
    /// A block is encoded here, and then copied to `out`.
    block_buffer: Vec<u8>,
    pending: PendingBits,
    out: Vec<u8>,
}

impl Deflater {
    pub fn new() -> Self {
        Self {
            tokens: vec![Token::default(); BLOCK_TOKENS],
            token_count: 0,
            block_buffer: vec![0; COPY_OFFSET + block::max_bytes(BLOCK_TOKENS)],
            pending: PendingBits::default(),
            out: Vec::new(),
        }
    }

    /// Starts a stream, which will be appended to `out`.
    pub fn begin(&mut self, out: Vec<u8>) {
        self.out = out;
        self.pending = PendingBits::default();
    }

    /// Adds the rest of a tokenizer's data. Matches are found only within that data.
    pub fn add(&mut self, tokenizer: &mut Tokenizer) {
        while !tokenizer.is_done() {
            let added = tokenizer.fill(self.free_tokens(), || ());
            self.token_count += added;
        }
    }

    pub fn add_tokens(&mut self, mut tokens: &[Token]) {
        while !tokens.is_empty() {
            let free = self.free_tokens();
            let count = free.len().min(tokens.len());
            free[..count].copy_from_slice(&tokens[..count]);
            self.token_count += count;
            tokens = &tokens[count..];
        }
    }

    /// Ends the stream, and returns the buffer that was given to [`Self::begin`].
    pub fn end(&mut self) -> Vec<u8> {
        self.write_block(true);
        std::mem::take(&mut self.out)
    }

    /// Returns the unused part of the token buffer. It is never empty, since a full buffer is
    /// written first.
    fn free_tokens(&mut self) -> &mut [Token] {
        if self.token_count == BLOCK_TOKENS {
            self.write_block(false);
        }
        &mut self.tokens[self.token_count..]
    }

    fn write_block(&mut self, is_last: bool) {
        let tokens = &self.tokens[..self.token_count];
        let buffer = &mut self.block_buffer[COPY_OFFSET..];
        self.out
            .extend(block::write(tokens, is_last, &mut self.pending, buffer));
        self.token_count = 0;
    }
}
