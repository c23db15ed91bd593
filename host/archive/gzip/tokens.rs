//! Greedy LZ77: turns bytes into literals and matches, taking the first match that a hash leads to.

use std::hint::select_unpredictable;

use wide::u8x16;

/// The size of deflate's distance alphabet.
pub const DISTANCE_SYMBOLS: usize = 30;
const WINDOW: usize = 1 << 15;
const HASH_BITS: u32 = 13;
const HASHED_BYTES: u32 = 5;
/// Matches are extended by comparing this many bytes at a time.
const STRIDE: usize = 32;
const MIN_MATCH: usize = 4;
/// The longest match. Deflate allows 258, but this is a multiple of [`STRIDE`].
const MAX_MATCH: usize = 256;
/// The fast search reads this far ahead, so the data's last bytes need a slower one.
const LOOKAHEAD: usize = MAX_MATCH + 8;
/// On web pages, this many tokens cover about one block of SHA-1.
const GROUP_TOKENS: usize = 8;

/// A literal or a match. From the lowest bit, it has the distance symbol in 8 bits, the
/// [`Token::litlen`] in 9, and the distance minus one in 15.
#[derive(Clone, Copy, Default)]
pub struct Token(u32);

/// The symbol for each distance. With `d` as the distance minus one, the index is `d` if that is
/// below 256, and otherwise `256 + d / 128`.
static DISTANCE_SYMBOL: [u8; 512] = {
    let mut symbols = [0; 512];
    let mut index = 0;
    while index < 512 {
        let distance: usize = if index < 256 {
            index
        } else {
            (index - 256) << 7
        };
        let extra_bits = (distance | 2).ilog2() - 1;
        symbols[index] = 2 * extra_bits as u8 + (distance >> extra_bits) as u8;
        index += 1;
    }
    symbols
};

impl Token {
    /// Makes a literal. Its distance symbol is outside the alphabet, and is written as no bits.
    #[inline(always)]
    fn literal(byte: u8) -> Self {
        Self((u32::from(byte) << 8) | DISTANCE_SYMBOLS as u32)
    }

    /// Makes a match, which copies `length` bytes from `distance` bytes back.
    #[inline(always)]
    fn copy(length: usize, distance: usize) -> Self {
        let offset = distance - 1;
        let index = select_unpredictable(offset < 256, offset, 256 + (offset >> 7));
        let symbol = DISTANCE_SYMBOL[index % 512];
        let litlen = length - 3 + 256;
        Self(((offset << 17) | (litlen << 8)) as u32 | u32::from(symbol))
    }

    /// Returns a literal's byte, or for a match 256 plus the amount by which its length exceeds 3.
    #[inline(always)]
    pub fn litlen(self) -> usize {
        (self.0 >> 8) as usize % 512
    }

    #[inline(always)]
    pub fn distance_symbol(self) -> usize {
        self.0 as usize % 32
    }

    #[inline(always)]
    pub fn distance_minus_one(self) -> u32 {
        self.0 >> 17
    }
}

/// Turns one slice of data into tokens, in as many steps as the caller likes.
pub struct Tokenizer<'a> {
    data: &'a [u8],
    position: usize,
    /// The low 16 bits of the last position that had each hash. An outdated entry is harmless,
    /// since it only points at other bytes in the window.
    last_positions: [u16; 1 << HASH_BITS],
}

#[inline(always)]
fn word_at(data: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(data[at..at + 8].try_into().expect("it is 8 bytes long"))
}

/// Returns the length of the common prefix at two positions, up to [`STRIDE`].
#[inline(always)]
fn common_prefix(data: &[u8], a: usize, b: usize) -> usize {
    let (a, _) = data[a..a + STRIDE].as_chunks();
    let (b, _) = data[b..b + STRIDE].as_chunks();
    let equal_bytes = |half: usize| {
        u8x16::from_array(a[half])
            .simd_eq(u8x16::from_array(b[half]))
            .to_bitmask()
    };
    (equal_bytes(0) | (equal_bytes(1) << 16)).trailing_ones() as usize
}

impl<'a> Tokenizer<'a> {
    pub fn new(data: &'a [u8]) -> Self {
        Self {
            data,
            position: 0,
            last_positions: [0; 1 << HASH_BITS],
        }
    }

    pub fn is_done(&self) -> bool {
        self.position == self.data.len()
    }

    /// Writes as many of the next tokens as fit, and returns their number. `between_groups` is
    /// called every few tokens, so that the caller can interleave other work.
    pub fn fill(&mut self, tokens: &mut [Token], mut between_groups: impl FnMut()) -> usize {
        let data = self.data;
        let mut at = self.position;
        let mut count = 0;
        if at == 0 && !data.is_empty() {
            tokens[0] = Token::literal(data[0]);
            at = 1;
            count = 1;
        }
        let (groups, _) = tokens[count..].as_chunks_mut::<GROUP_TOKENS>();
        for group in groups {
            if at + GROUP_TOKENS * LOOKAHEAD >= data.len() {
                break;
            }
            between_groups();
            for token in group {
                (*token, at) = self.token_at(data, at);
            }
            count += GROUP_TOKENS;
        }
        while at + LOOKAHEAD < data.len() && count < tokens.len() {
            (tokens[count], at) = self.token_at(data, at);
            count += 1;
        }
        while at < data.len() && count < tokens.len() {
            (tokens[count], at) = self.token_near_end(data, at);
            count += 1;
        }
        self.position = at;
        count
    }

    /// Records that `word` is at position `at`, which must not be 0, and returns the distance to a
    /// likely match.
    #[inline(always)]
    fn insert(&mut self, at: usize, word: u64) -> usize {
        const MULTIPLIER: u64 = 0x9e37_79b1_85eb_ca87 << (64 - 8 * HASHED_BYTES);
        let hash = word.wrapping_mul(MULTIPLIER) >> (64 - HASH_BITS);
        let previous = std::mem::replace(&mut self.last_positions[hash as usize], at as u16);
        usize::from((at as u16).wrapping_sub(previous).wrapping_sub(1)) % WINDOW + 1
    }

    /// Returns the token at a position, and where the next one starts. The position must be neither
    /// 0 nor within [`LOOKAHEAD`] of the end.
    #[inline(always)]
    fn token_at(&mut self, data: &[u8], at: usize) -> (Token, usize) {
        let word = word_at(data, at);
        let distance = self.insert(at, word);
        // A match needs `MIN_MATCH` equal bytes.
        if word_at(data, at - distance) as u32 != word as u32 {
            return (Token::literal(word as u8), at + 1);
        }
        let mut length = common_prefix(data, at, at - distance);
        let mut step = length;
        while step == STRIDE && length < MAX_MATCH {
            step = common_prefix(data, at + length, at + length - distance);
            length += step;
        }
        (Token::copy(length, distance), at + length)
    }

    /// Like [`Self::token_at`], but compares single bytes, so that it never reads past the end.
    #[inline(always)]
    fn token_near_end(&mut self, data: &[u8], at: usize) -> (Token, usize) {
        if at + 8 <= data.len() {
            let distance = self.insert(at, word_at(data, at));
            let pairs = data[at..].iter().zip(&data[at - distance..]);
            let length = pairs.take(MAX_MATCH).take_while(|(a, b)| a == b).count();
            if length >= MIN_MATCH {
                return (Token::copy(length, distance), at + length);
            }
        }
        (Token::literal(data[at]), at + 1)
    }
}
