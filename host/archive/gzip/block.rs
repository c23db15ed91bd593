//! Writes tokens as deflate blocks that have their own codes (RFC 1951, section 3.2.7).

use super::huffman::{Code, codes};
use super::tokens::{DISTANCE_CODES, Token};

const END: usize = 256;
const SYMBOLS: usize = 286;
const LENGTH_ORDER: [usize; 19] = [
    16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15,
];

/// The most that a block of so many tokens takes.
pub const fn max_bytes(tokens: usize) -> usize {
    6 * tokens + 1024
}

/// The bits that do not make a whole byte yet.
#[derive(Clone, Copy, Default)]
pub struct Pending {
    bits: u64,
    count: u32,
}

struct Bits<'a> {
    out: &'a mut [u8],
    at: usize,
    pending: Pending,
}

impl Bits<'_> {
    /// Always stores a whole word, as a branch on the count would be guessed wrong.
    #[inline(always)]
    fn put(&mut self, bits: u64, count: u32) {
        let (bits, count) = (
            self.pending.bits | bits << self.pending.count,
            self.pending.count + count,
        );
        self.out[self.at..self.at + 8].copy_from_slice(&bits.to_le_bytes());
        self.at += count as usize / 8;
        self.pending = Pending {
            bits: bits >> (count & 56),
            count: count % 8,
        };
    }

    #[inline(always)]
    fn put_code(&mut self, code: Code) {
        self.put(code.bits.into(), code.length.into());
    }
}

/// For each head of a token, its symbol and how many extra bits follow that.
static HEADS: [(u16, u8); 512] = {
    let (mut heads, mut head) = ([(0, 0); 512], 0);
    while head < 512 {
        let extra = if head < 256 {
            0
        } else {
            ((head - 256) | 4u16).ilog2() as u16 - 2
        };
        let symbol = if head < 256 {
            head
        } else {
            257 + 4 * extra + ((head - 256) >> extra)
        };
        heads[head as usize] = (symbol, extra as u8);
        head += 1;
    }
    heads
};

/// Returns the whole bytes of the block, which for the last are all of it.
pub fn write<'a>(
    tokens: &[Token],
    is_last: bool,
    pending: &mut Pending,
    out: &'a mut [u8],
) -> &'a [u8] {
    let (symbols, distances) = choose_codes(tokens);
    let mut bits = Bits {
        out,
        at: 0,
        pending: *pending,
    };
    bits.put(0b100 | u64::from(is_last), 3);
    describe(&mut bits, &symbols, &distances);

    let heads: [(u32, u32); 512] = std::array::from_fn(|head| {
        let (symbol, extra) = HEADS[head];
        let Code { bits, length } = symbols[usize::from(symbol)];
        (
            u32::from(bits) | (head as u32 % (1 << extra)) << length,
            u32::from(length + extra),
        )
    });
    // A code's least distance is taken off here, so that adding a distance leaves its extra bits.
    let tails: [(u32, u16, u16); 32] = std::array::from_fn(|code| {
        let Some(&Code { bits, length }) = distances.get(code) else {
            return (0, 0, 0);
        };
        let extra = (code as u16 / 2).saturating_sub(1);
        let least = if code < 2 {
            code as u32
        } else {
            (2 + code as u32 % 2) << extra
        };
        (
            u32::from(bits).wrapping_sub(least << length),
            length.into(),
            u16::from(length) + extra,
        )
    });
    for token in tokens {
        let ((head, head_bits), (code, code_bits, tail_bits)) =
            (heads[token.head()], tails[token.distance_code()]);
        let tail = code.wrapping_add(token.back() << code_bits);
        bits.put(
            u64::from(head) | u64::from(tail) << head_bits,
            head_bits + u32::from(tail_bits),
        );
    }
    bits.put_code(symbols[END]);
    bits.put(0, if is_last { 7 } else { 0 });
    *pending = bits.pending;
    &bits.out[..bits.at]
}

fn choose_codes(tokens: &[Token]) -> ([Code; SYMBOLS], [Code; DISTANCE_CODES]) {
    // Every literal has the same distance code. With one tally, each count would wait for the one before.
    let (mut heads, mut tails) = ([0u32; 512], [[0u32; 32]; 4]);
    let mut count = |tokens: &[Token]| {
        for (token, tails) in tokens.iter().zip(&mut tails) {
            heads[token.head()] += 1;
            tails[token.distance_code()] += 1;
        }
    };
    let (fours, rest) = tokens.as_chunks::<4>();
    fours.iter().for_each(|four| count(four));
    count(rest);
    let mut symbols = [0; SYMBOLS];
    HEADS
        .iter()
        .zip(heads)
        .for_each(|((symbol, _), count)| symbols[usize::from(*symbol)] += count);
    symbols[END] = 1;
    (
        codes(&symbols, 15),
        codes(
            &std::array::from_fn(|code| tails.iter().map(|tally| tally[code]).sum()),
            15,
        ),
    )
}

#[inline(always)]
fn describe(out: &mut Bits, symbols: &[Code], distances: &[Code]) {
    let lengths: Vec<u8> = symbols
        .iter()
        .chain(distances)
        .map(|code| code.length)
        .collect();
    // Each is a symbol, then the value and the number of its extra bits.
    let mut items: Vec<(u8, usize, u32)> = Vec::with_capacity(lengths.len());
    for run in lengths
        .chunk_by(|a, b| a | b == 0)
        .flat_map(|run| run.chunks(138))
    {
        match run.len() {
            ..3 => items.extend(run.iter().map(|length| (*length, 0, 0))),
            zeros @ 3..11 => items.push((17, zeros - 3, 3)),
            zeros => items.push((18, zeros - 11, 7)),
        }
    }
    let mut counts = [0; LENGTH_ORDER.len()];
    items
        .iter()
        .for_each(|(symbol, ..)| counts[usize::from(*symbol)] += 1);
    let codes = codes(&counts, 7);
    out.put((SYMBOLS - 257) as u64, 5);
    out.put((DISTANCE_CODES - 1) as u64, 5);
    out.put((LENGTH_ORDER.len() - 4) as u64, 4);
    for symbol in LENGTH_ORDER {
        out.put(codes[symbol].length.into(), 3);
    }
    for (symbol, value, bits) in items {
        out.put_code(codes[usize::from(symbol)]);
        out.put(value as u64, bits);
    }
}
