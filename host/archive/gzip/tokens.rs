//! Turns bytes into literals and copies of earlier bytes, taking the first copy that a hash leads to.

use wide::u8x16;

pub const DISTANCE_CODES: usize = 30;
const WINDOW: usize = 1 << 15;
const HASH_BITS: u32 = 13;
const HASHED_BYTES: u32 = 5;
const STRIDE: usize = 32;
/// A multiple of the stride. Deflate allows two more.
const LONGEST: usize = 256;
/// The search reads this far ahead, so the data's last bytes have a slower one.
const MARGIN: usize = LONGEST + 8;
/// On web pages, so many tokens cover about one block of SHA-1.
const GROUP: usize = 8;

/// From the lowest bit: the distance's code in 8 bits, the head in 9, and the distance less one in 15.
#[derive(Clone, Copy, Default)]
pub struct Token(u32);

/// By the distance less one, and from 256 on by 128ths of that.
static DISTANCE_CODE: [u8; 512] = {
    let (mut codes, mut index) = ([0; 512], 0);
    while index < 512 {
        let distance: usize = if index < 256 {
            index
        } else {
            (index - 256) << 7
        };
        let extra = (distance | 2).ilog2() - 1;
        codes[index] = 2 * extra as u8 + (distance >> extra) as u8;
        index += 1;
    }
    codes
};

impl Token {
    /// A literal's distance code is one that does not exist, and is written as no bits.
    #[inline(always)]
    fn literal(byte: u8) -> Self {
        Self(u32::from(byte) << 8 | DISTANCE_CODES as u32)
    }

    #[inline(always)]
    fn copy(length: usize, distance: usize) -> Self {
        let back = distance - 1;
        let code = DISTANCE_CODE
            [std::hint::select_unpredictable(back < 256, back, 256 + (back >> 7)) % 512];
        Self((back << 17 | (length - 3 + 256) << 8) as u32 | u32::from(code))
    }

    /// A byte, or 256 and what a copy's length is above 3.
    #[inline(always)]
    pub fn head(self) -> usize {
        (self.0 >> 8) as usize % 512
    }

    #[inline(always)]
    pub fn distance_code(self) -> usize {
        self.0 as usize % 32
    }

    #[inline(always)]
    pub fn back(self) -> u32 {
        self.0 >> 17
    }
}

pub struct Tokenizer<'a> {
    data: &'a [u8],
    at: usize,
    /// The low bits of the last position with each hash. An old one only points at other bytes in the window.
    latest: [u16; 1 << HASH_BITS],
}

#[inline(always)]
fn word(data: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(data[at..at + 8].try_into().expect("it is 8 bytes long"))
}

/// How many of the next [`STRIDE`] bytes agree.
#[inline(always)]
fn agreement(data: &[u8], a: usize, b: usize) -> usize {
    let (a, b) = (
        data[a..a + STRIDE].as_chunks().0,
        data[b..b + STRIDE].as_chunks().0,
    );
    let same = |half: usize| {
        u8x16::from_array(a[half])
            .simd_eq(u8x16::from_array(b[half]))
            .to_bitmask()
    };
    (same(0) | same(1) << 16).trailing_ones() as usize
}

impl<'a> Tokenizer<'a> {
    pub fn new(data: &'a [u8]) -> Self {
        Self {
            data,
            at: 0,
            latest: [0; 1 << HASH_BITS],
        }
    }

    pub fn is_done(&self) -> bool {
        self.at == self.data.len()
    }

    /// Notes a position after the first, and returns the distance to a likely repeat of what is there.
    #[inline(always)]
    fn note(&mut self, at: usize, word: u64) -> usize {
        let hash =
            word.wrapping_mul(0x9e37_79b1_85eb_ca87 << (64 - 8 * HASHED_BYTES)) >> (64 - HASH_BITS);
        let earlier = std::mem::replace(&mut self.latest[hash as usize], at as u16);
        usize::from((at as u16).wrapping_sub(earlier).wrapping_sub(1)) % WINDOW + 1
    }

    /// The token at a position that is neither the first nor within the margin, and where the next one starts.
    #[inline(always)]
    fn token_at(&mut self, data: &[u8], at: usize) -> (Token, usize) {
        let here = word(data, at);
        let distance = self.note(at, here);
        if word(data, at - distance) as u32 != here as u32 {
            return (Token::literal(here as u8), at + 1);
        }
        let mut length = agreement(data, at, at - distance);
        let mut step = length;
        while step == STRIDE && length < LONGEST {
            step = agreement(data, at + length, at + length - distance);
            length += step;
        }
        (Token::copy(length, distance), at + length)
    }

    /// Writes as many of the next tokens as fit, and returns their number. `aside` is called between groups of them.
    pub fn fill(&mut self, tokens: &mut [Token], mut aside: impl FnMut()) -> usize {
        let (data, mut at, mut count) = (self.data, self.at, 0);
        if at == 0 && !data.is_empty() {
            (tokens[0], at, count) = (Token::literal(data[0]), 1, 1);
        }
        for group in tokens[count..].as_chunks_mut::<GROUP>().0 {
            if at + GROUP * MARGIN >= data.len() {
                break;
            }
            aside();
            group
                .iter_mut()
                .for_each(|token| (*token, at) = self.token_at(data, at));
            count += GROUP;
        }
        while at + MARGIN < data.len() && count < tokens.len() {
            (tokens[count], at) = self.token_at(data, at);
            count += 1;
        }
        while at < data.len() && count < tokens.len() {
            let distance = (at + 8 <= data.len()).then(|| self.note(at, word(data, at)));
            let repeats =
                |distance: usize| data[at..].iter().zip(&data[at - distance..]).take(LONGEST);
            (tokens[count], at) =
                match distance.map(|it| (repeats(it).take_while(|(a, b)| a == b).count(), it)) {
                    Some((length @ 4.., distance)) => (Token::copy(length, distance), at + length),
                    _ => (Token::literal(data[at]), at + 1),
                };
            count += 1;
        }
        self.at = at;
        count
    }
}
