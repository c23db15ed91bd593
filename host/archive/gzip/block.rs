//! Writes tokens as a deflate block with dynamic Huffman codes (RFC 1951, section 3.2.7).

use super::huffman::{Code, build_codes};
use super::tokens::{DISTANCE_SYMBOLS, Token};

const END_OF_BLOCK: usize = 256;
/// The size of deflate's alphabet of literals and lengths.
const LITLEN_SYMBOLS: usize = 286;
const MAX_CODE_BITS: usize = 15;
/// The order in which a block's header lists the lengths of the code-length code.
const CODE_LENGTH_ORDER: [usize; 19] = [
    16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15,
];

/// For each value of [`Token::litlen`], its symbol and the number of extra bits that follow it.
static LITLEN_SYMBOL: [(u16, u8); 512] = {
    let mut table = [(0, 0); 512];
    let mut index: u16 = 0;
    while index < 256 {
        // The index is a literal in the first half, and a length minus 3 in the second.
        table[index as usize] = (index, 0);
        let extra_bits = (index | 4).ilog2() as u16 - 2;
        let symbol = 257 + 4 * extra_bits + (index >> extra_bits);
        table[256 + index as usize] = (symbol, extra_bits as u8);
        index += 1;
    }
    table
};

/// Returns the most bytes that a block of this many tokens can take.
pub const fn max_bytes(tokens: usize) -> usize {
    6 * tokens + 1024
}

/// The output bits that do not make a whole byte yet.
#[derive(Clone, Copy, Default)]
pub struct PendingBits {
    bits: u64,
    count: u32,
}

struct BitWriter<'a> {
    out: &'a mut [u8],
    /// The number of whole bytes written.
    len: usize,
    pending: PendingBits,
}

impl BitWriter<'_> {
    /// Appends `count` bits. It always stores a whole word, since a branch on the count would often
    /// be mispredicted.
    #[inline(always)]
    fn put(&mut self, bits: u64, count: u32) {
        let bits = self.pending.bits | (bits << self.pending.count);
        let count = self.pending.count + count;
        self.out[self.len..self.len + 8].copy_from_slice(&bits.to_le_bytes());
        self.len += count as usize / 8;
        let whole_byte_bits = count & 56;
        self.pending = PendingBits {
            bits: bits >> whole_byte_bits,
            count: count % 8,
        };
    }

    #[inline(always)]
    fn put_code(&mut self, code: Code) {
        self.put(code.bits.into(), code.length.into());
    }
}

/// The code of a literal or a length, joined with its extra bits.
#[derive(Clone, Copy)]
struct LitlenBits {
    bits: u32,
    count: u32,
}

/// What it takes to write any distance that has one symbol.
#[derive(Clone, Copy, Default)]
struct DistanceBits {
    /// The code, minus the symbol's smallest distance shifted past the code. Adding a distance that
    /// is shifted likewise leaves the code and the extra bits.
    base: u32,
    code_length: u16,
    /// The length of the code and the extra bits together.
    count: u16,
}

/// Encodes a block into `out`, and returns its whole bytes. The remaining bits are left in
/// `pending`, except that the last block is padded to a byte.
pub fn write<'a>(
    tokens: &[Token],
    is_last: bool,
    pending: &mut PendingBits,
    out: &'a mut [u8],
) -> &'a [u8] {
    let (litlen_codes, distance_codes) = choose_codes(tokens);
    let mut writer = BitWriter {
        out,
        len: 0,
        pending: *pending,
    };
    // BFINAL, and then BTYPE 2.
    writer.put(0b100 | u64::from(is_last), 3);
    write_code_lengths(&mut writer, &litlen_codes, &distance_codes);

    let litlens = litlen_table(&litlen_codes);
    let distances = distance_table(&distance_codes);
    for token in tokens {
        let litlen = litlens[token.litlen()];
        let distance = distances[token.distance_symbol()];
        let distance_bits = distance
            .base
            .wrapping_add(token.distance_minus_one() << distance.code_length);
        writer.put(
            u64::from(litlen.bits) | (u64::from(distance_bits) << litlen.count),
            litlen.count + u32::from(distance.count),
        );
    }
    writer.put_code(litlen_codes[END_OF_BLOCK]);
    let padding = if is_last { 7 } else { 0 };
    writer.put(0, padding);
    *pending = writer.pending;
    &writer.out[..writer.len]
}

/// Returns the bits to write for each value of [`Token::litlen`].
#[inline(always)]
fn litlen_table(codes: &[Code; LITLEN_SYMBOLS]) -> [LitlenBits; 512] {
    std::array::from_fn(|litlen| {
        let (symbol, extra_bits) = LITLEN_SYMBOL[litlen];
        let code = codes[usize::from(symbol)];
        let extra = litlen as u32 % (1 << extra_bits);
        LitlenBits {
            bits: u32::from(code.bits) | (extra << code.length),
            count: u32::from(code.length + extra_bits),
        }
    })
}

/// Returns how to write each value of [`Token::distance_symbol`]. That of a literal takes no bits.
#[inline(always)]
fn distance_table(codes: &[Code; DISTANCE_SYMBOLS]) -> [DistanceBits; 32] {
    std::array::from_fn(|symbol| {
        let Some(code) = codes.get(symbol) else {
            return DistanceBits::default();
        };
        let symbol = symbol as u32;
        let extra_bits = (symbol as u16 / 2).saturating_sub(1);
        let smallest = if symbol < 2 {
            symbol
        } else {
            (2 + symbol % 2) << extra_bits
        };
        DistanceBits {
            base: u32::from(code.bits).wrapping_sub(smallest << code.length),
            code_length: code.length.into(),
            count: u16::from(code.length) + extra_bits,
        }
    })
}

/// Counts the tokens' symbols, and returns the codes for literals and lengths, and for distances.
fn choose_codes(tokens: &[Token]) -> ([Code; LITLEN_SYMBOLS], [Code; DISTANCE_SYMBOLS]) {
    let mut litlen_counts = [0u32; 512];
    // All literals have the same distance symbol. With a single histogram, each increment would
    // wait for the one before, so four take turns.
    let mut distance_histograms = [[0u32; 32]; 4];
    let mut count_up_to_four = |tokens: &[Token]| {
        for (token, histogram) in tokens.iter().zip(&mut distance_histograms) {
            litlen_counts[token.litlen()] += 1;
            histogram[token.distance_symbol()] += 1;
        }
    };
    let (fours, rest) = tokens.as_chunks::<4>();
    for four in fours {
        count_up_to_four(four);
    }
    count_up_to_four(rest);

    let mut symbol_counts = [0; LITLEN_SYMBOLS];
    for ((symbol, _), count) in LITLEN_SYMBOL.iter().zip(&litlen_counts) {
        symbol_counts[usize::from(*symbol)] += count;
    }
    symbol_counts[END_OF_BLOCK] = 1;
    let distance_counts = std::array::from_fn(|symbol| {
        distance_histograms
            .iter()
            .map(|histogram| histogram[symbol])
            .sum()
    });
    (
        build_codes(&symbol_counts, MAX_CODE_BITS),
        build_codes(&distance_counts, MAX_CODE_BITS),
    )
}

/// A symbol of the code-length alphabet: one code length, or a run of zeros.
struct LengthSymbol {
    symbol: u8,
    extra: usize,
    extra_bits: u32,
}

/// Writes the part of a block's header that defines its two codes.
#[inline(always)]
fn write_code_lengths(writer: &mut BitWriter, litlen_codes: &[Code], distance_codes: &[Code]) {
    let all_codes = litlen_codes.iter().chain(distance_codes);
    let lengths: Vec<u8> = all_codes.map(|code| code.length).collect();
    let items = run_length_encode(&lengths);
    let mut counts = [0; CODE_LENGTH_ORDER.len()];
    for item in &items {
        counts[usize::from(item.symbol)] += 1;
    }
    let codes = build_codes(&counts, 7);

    // HLIT, HDIST and HCLEN.
    writer.put((LITLEN_SYMBOLS - 257) as u64, 5);
    writer.put((DISTANCE_SYMBOLS - 1) as u64, 5);
    writer.put((CODE_LENGTH_ORDER.len() - 4) as u64, 4);
    for symbol in CODE_LENGTH_ORDER {
        writer.put(codes[symbol].length.into(), 3);
    }
    for item in items {
        writer.put_code(codes[usize::from(item.symbol)]);
        writer.put(item.extra as u64, item.extra_bits);
    }
}

/// Encodes code lengths, with symbol 17 for a run of 3 to 10 zeros, and 18 for one of 11 to 138.
#[inline(always)]
fn run_length_encode(lengths: &[u8]) -> Vec<LengthSymbol> {
    let mut items = Vec::with_capacity(lengths.len());
    let runs = lengths.chunk_by(|a, b| (a | b) == 0);
    for run in runs.flat_map(|run| run.chunks(138)) {
        match run.len() {
            ..3 => {
                for &symbol in run {
                    items.push(LengthSymbol {
                        symbol,
                        extra: 0,
                        extra_bits: 0,
                    });
                }
            }
            zeros @ 3..11 => items.push(LengthSymbol {
                symbol: 17,
                extra: zeros - 3,
                extra_bits: 3,
            }),
            zeros => items.push(LengthSymbol {
                symbol: 18,
                extra: zeros - 11,
                extra_bits: 7,
            }),
        }
    }
    items
}
