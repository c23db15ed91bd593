//! Cuts text into pieces: its lines, and long lines at points that their own content picks, so that an
//! edit changes only the pieces that it touches.

use std::borrow::Cow;

use wide::u8x16;
use xxhash_rust::xxh3::xxh3_64;

const LONG_LINE: usize = 80;
const WIDTH: usize = 16;
/// The bytes before a gap that decide whether to cut there.
const ENDING: usize = 3;

pub struct Chunk {
    pub exact: u64,
    /// Without its numbers, tokens and paths.
    pub blurred: u64,
    /// Bytes, digits aside.
    pub weight: u32,
    pub line: u32,
    /// Where it lies, in the title if its line is 0 and otherwise in the words.
    start: u32,
    end: u32,
}

impl Chunk {
    pub fn has_numbers(&self) -> bool {
        self.exact != self.blurred
    }

    /// Give it what it was cut from.
    pub fn text<'a>(&self, title: &'a str, words: &'a str) -> Cow<'a, str> {
        let source = if self.line == 0 { title } else { words };
        String::from_utf8_lossy(&source.as_bytes()[self.start as usize..self.end as usize])
    }
}

/// What a block of text has, a bit for each byte.
#[derive(Default)]
struct ByteMasks {
    line_ends: u64,
    cuts: u64,
    /// Digits and slashes.
    varying: u64,
}

#[inline(always)]
fn load(window: &[u8], at: usize) -> u8x16 {
    u8x16::from_array(
        *window[at..]
            .first_chunk()
            .expect("a window has room for each load"),
    )
}

#[inline(always)]
fn is(bytes: u8x16, byte: u8) -> u8x16 {
    bytes.simd_eq(u8x16::splat(byte))
}

#[inline(always)]
fn varies(bytes: u8x16) -> u8x16 {
    let above_slash = bytes - u8x16::splat(b'/');
    above_slash
        .min(u8x16::splat(b'9' - b'/'))
        .simd_eq(above_slash)
}

impl ByteMasks {
    /// `window` has the block's 64 bytes after the ending that leads up to them.
    #[inline(always)]
    fn of(window: &[u8; ENDING + 64]) -> Self {
        let mut marks = Self::default();
        for start in [0, WIDTH, 2 * WIDTH, 3 * WIDTH] {
            let (first, second, last) = (
                load(window, start),
                load(window, start + 1),
                load(window, start + 2),
            );
            let bytes = load(window, start + ENDING);
            // The other two bytes end the CJK full stop and comma, in scripts that have no spaces.
            let gaps = is(bytes, b' ') | is(bytes, 0x82) | is(bytes, 0x8c);
            // One word ending in eight, but none that a changing number could move.
            let picked = ((first + second + second + second + (last ^ first) + last + last)
                & u8x16::splat(7))
            .simd_eq(u8x16::splat(5));
            let cuts = (gaps & picked).to_bitmask()
                & !(varies(first) | varies(second) | varies(last)).to_bitmask();
            marks.cuts |= u64::from(cuts) << start;
            marks.line_ends |= u64::from(is(bytes, b'\n').to_bitmask()) << start;
            marks.varying |= u64::from(varies(bytes).to_bitmask()) << start;
        }
        marks
    }

    #[inline(always)]
    fn at(text: &[u8], start: usize) -> Self {
        if let Some(window) = start
            .checked_sub(ENDING)
            .and_then(|from| text[from..].first_chunk())
        {
            return Self::of(window);
        }
        // As if the text stood between line ends.
        let byte = |index: usize| {
            (start + index)
                .checked_sub(ENDING)
                .and_then(|at| text.get(at).copied())
        };
        Self::of(&std::array::from_fn(|index| byte(index).unwrap_or(b'\n')))
    }
}

/// The title is line 0. `notice` sees each piece as soon as it is cut.
pub fn pieces(title: &str, words: &str, notice: impl Fn(&Chunk)) -> Vec<Chunk> {
    let mut pieces = Vec::with_capacity(words.len() / 16);
    let mut keep = |piece| {
        notice(&piece);
        pieces.push(piece);
    };
    let lines = cut(title.replace('\n', " ").as_bytes(), 0, &mut keep);
    cut(words.as_bytes(), lines, &mut keep);
    pieces
}

/// Returns the number of the next line.
fn cut(text: &[u8], mut line: u32, keep: &mut impl FnMut(Chunk)) -> u32 {
    let (mut start, mut is_long, mut varies, mut scratch) = (0, false, false, Vec::new());
    for block in (0..=text.len()).step_by(64) {
        let ByteMasks {
            line_ends,
            cuts,
            mut varying,
        } = ByteMasks::at(text, block);
        let mut ends = line_ends | cuts;
        while ends != 0 {
            let (bit, end) = (
                ends & ends.wrapping_neg(),
                block + ends.trailing_zeros() as usize,
            );
            ends ^= bit;
            if end > text.len() {
                break;
            }
            let ends_line = line_ends & bit != 0;
            if !ends_line && !is_long {
                is_long = text
                    .get(end..=start + LONG_LINE)
                    .is_some_and(|rest| memchr::memchr(b'\n', rest).is_none());
                is_long |= end > start + LONG_LINE;
                if !is_long {
                    continue;
                }
            }
            varies |= varying & (bit - 1) != 0;
            varying &= !(bit - 1);
            if end > start {
                let (piece, exact) = (&text[start..end], xxh3_64(&text[start..end]));
                let plain = if varies {
                    blur(piece, &mut scratch)
                } else {
                    piece
                };
                let blurred = if varies { xxh3_64(plain) } else { exact };
                keep(Chunk {
                    exact,
                    blurred,
                    weight: plain.len() as u32,
                    line,
                    start: start as u32,
                    end: end as u32,
                });
            }
            (start, varies, is_long, line) =
                (end + 1, false, !ends_line, line + u32::from(ends_line));
        }
        varies |= varying != 0;
    }
    line
}

fn blur<'a>(piece: &[u8], blurred: &'a mut Vec<u8>) -> &'a [u8] {
    let varies = |word: &[u8]| word.iter().any(|byte| (b'/'..=b'9').contains(byte));
    blurred.clear();
    for word in piece
        .split(|byte| *byte == b' ')
        .filter(|word| !(varies(word) && word.is_ascii()))
    {
        blurred.extend(word.iter().filter(|byte| !byte.is_ascii_digit()));
    }
    blurred
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_cut_the_same_way_wherever_it_lies() {
        let mut rng = fastrand::Rng::with_seed(1);
        let essence = |piece: &Chunk| (piece.exact, piece.blurred, piece.weight);
        for _ in 0..300 {
            let mut line = || -> String {
                let letters = ['a', 'e', 's', 't', 'n', 'r', 'o', ' ', ' ', '7', '。'];
                [
                    "x".into(),
                    (0..rng.usize(..200))
                        .map(|_| *rng.choice(&letters).unwrap())
                        .collect::<String>(),
                ]
                .join("yz")
            };
            let lines = [line(), line(), line()];
            let together = pieces("", &lines.join("\n"), |_| ());
            for (number, line) in (1..).zip(&lines) {
                let alone = pieces("", line, |_| ());
                assert!(line.len() > LONG_LINE || alone.len() == 1, "{line}");
                assert!(
                    together
                        .iter()
                        .filter(|piece| piece.line == number)
                        .map(essence)
                        .eq(alone.iter().map(essence))
                );
            }
        }
    }
}
