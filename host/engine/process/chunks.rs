//! Content-defined chunking of text.
//!
//! Each line is a chunk. A long line is split further, at boundaries that depend only on the bytes
//! just before them, so that an edit changes only the chunks that it touches.

use std::borrow::Cow;
use std::ops::Range;

use wide::u8x16;
use xxhash_rust::xxh3::xxh3_64;

/// Only lines longer than this are split.
const LONG_LINE_BYTES: usize = 80;
/// Text is scanned in blocks, with one bit of a `u64` for each byte.
const BLOCK_BYTES: usize = 64;
/// The bytes in a SIMD vector.
const LANES: usize = 16;
/// The bytes before a space that decide whether it is a boundary.
const LOOKBEHIND: usize = 3;

/// A line of text, or a part of a long one.
pub struct Chunk {
    pub exact_hash: u64,
    /// The hash of the chunk without its numbers, tokens and paths.
    pub masked_hash: u64,
    /// The length in bytes of what `masked_hash` covers.
    pub weight: u32,
    /// The number of the line. The title is line 0.
    pub line: u32,
    /// The byte range of the chunk: in the title if `line` is 0, and otherwise in the words.
    start: u32,
    end: u32,
}

impl Chunk {
    pub fn has_numbers(&self) -> bool {
        self.exact_hash != self.masked_hash
    }

    /// Returns the range of the words from this chunk's start to the end of a later one.
    pub fn range_to(&self, last: &Chunk) -> Range<usize> {
        self.start as usize..last.end as usize
    }

    /// Returns the chunk's text, given the title and words that it was split from.
    pub fn text<'a>(&self, title: &'a str, words: &'a str) -> Cow<'a, str> {
        let source = if self.line == 0 { title } else { words };
        String::from_utf8_lossy(&source.as_bytes()[self.start as usize..self.end as usize])
    }
}

/// Classifies the bytes of one block of text. Each mask has a bit for each byte.
#[derive(Default)]
struct ByteMasks {
    line_ends: u64,
    /// Where a long line may be split.
    boundaries: u64,
    /// Digits and slashes, which mark the words that vary from page to page.
    variable: u64,
}

#[inline(always)]
fn load(window: &[u8], offset: usize) -> u8x16 {
    let bytes = window[offset..]
        .first_chunk()
        .expect("a window has room for each load");
    u8x16::from_array(*bytes)
}

#[inline(always)]
fn lanes_equal(bytes: u8x16, byte: u8) -> u8x16 {
    bytes.simd_eq(u8x16::splat(byte))
}

/// Selects the lanes that hold a slash or a digit. In ASCII these are the range `/` to `9`.
#[inline(always)]
fn lanes_variable(bytes: u8x16) -> u8x16 {
    let above_slash = bytes - u8x16::splat(b'/');
    above_slash
        .min(u8x16::splat(b'9' - b'/'))
        .simd_eq(above_slash)
}

impl ByteMasks {
    /// Classifies a block. `window` holds the bytes that lead up to the block, and then the block.
    #[inline(always)]
    fn from_window(window: &[u8; LOOKBEHIND + BLOCK_BYTES]) -> Self {
        let mut masks = Self::default();
        for start in [0, LANES, 2 * LANES, 3 * LANES] {
            // Each lane of these three holds one of the bytes before that lane of `bytes`.
            let first = load(window, start);
            let second = load(window, start + 1);
            let last = load(window, start + 2);
            let bytes = load(window, start + LOOKBEHIND);

            // 0x82 and 0x8c end the CJK full stop and comma, in scripts that have no spaces.
            let gaps =
                lanes_equal(bytes, b' ') | lanes_equal(bytes, 0x82) | lanes_equal(bytes, 0x8c);
            // A cheap hash picks one word ending in eight, but none that a changing number could
            // move.
            let hash = first + second + second + second + (last ^ first) + last + last;
            let picked = lanes_equal(hash & u8x16::splat(7), 5);
            let unstable = lanes_variable(first) | lanes_variable(second) | lanes_variable(last);
            let boundaries = (gaps & picked).to_bitmask() & !unstable.to_bitmask();

            masks.boundaries |= u64::from(boundaries) << start;
            masks.line_ends |= u64::from(lanes_equal(bytes, b'\n').to_bitmask()) << start;
            masks.variable |= u64::from(lanes_variable(bytes).to_bitmask()) << start;
        }
        masks
    }

    /// Classifies the block of `text` that begins at `start`.
    #[inline(always)]
    fn for_block(text: &[u8], start: usize) -> Self {
        if let Some(window_start) = start.checked_sub(LOOKBEHIND)
            && let Some(window) = text[window_start..].first_chunk()
        {
            return Self::from_window(window);
        }
        // At either end of the text, the window is padded with line ends.
        let byte_at = |index: usize| text.get((start + index).checked_sub(LOOKBEHIND)?).copied();
        let window = std::array::from_fn(|index| byte_at(index).unwrap_or(b'\n'));
        Self::from_window(&window)
    }
}

/// Splits a page's title and words into chunks.
pub fn split(title: &str, words: &str) -> Vec<Chunk> {
    split_and_inspect(title, words, |_| ())
}

/// Like [`split`], and also shows each chunk to `inspect` as soon as it is made.
pub fn split_and_inspect(title: &str, words: &str, inspect: impl Fn(&Chunk)) -> Vec<Chunk> {
    let mut chunks = Vec::with_capacity(words.len() / 16);
    let mut emit = |chunk| {
        inspect(&chunk);
        chunks.push(chunk);
    };
    let next_line = split_text(title.replace('\n', " ").as_bytes(), 0, &mut emit);
    split_text(words.as_bytes(), next_line, &mut emit);
    chunks
}

/// Emits the chunks of a text whose first line is number `line`. Returns the next line's number.
fn split_text(text: &[u8], mut line: u32, emit: &mut impl FnMut(Chunk)) -> u32 {
    // These three describe the chunk that is being scanned.
    let mut start = 0;
    let mut is_in_long_line = false;
    let mut has_variable = false;
    let mut scratch = Vec::new();
    for block_start in (0..=text.len()).step_by(BLOCK_BYTES) {
        let ByteMasks {
            line_ends,
            boundaries,
            mut variable,
        } = ByteMasks::for_block(text, block_start);
        let mut ends = line_ends | boundaries;
        while ends != 0 {
            let lowest_bit = ends & ends.wrapping_neg();
            let end = block_start + ends.trailing_zeros() as usize;
            ends ^= lowest_bit;
            if end > text.len() {
                break;
            }
            let ends_line = line_ends & lowest_bit != 0;
            if !ends_line && !is_in_long_line && !is_long_line(text, start, end) {
                continue;
            }

            let bits_before_end = lowest_bit - 1;
            has_variable |= variable & bits_before_end != 0;
            variable &= !bits_before_end;
            if end > start {
                let bytes = &text[start..end];
                let exact_hash = xxh3_64(bytes);
                let (masked_hash, weight) = if has_variable {
                    let masked = mask_variable_words(bytes, &mut scratch);
                    (xxh3_64(masked), masked.len())
                } else {
                    (exact_hash, bytes.len())
                };
                emit(Chunk {
                    exact_hash,
                    masked_hash,
                    weight: weight as u32,
                    line,
                    start: start as u32,
                    end: end as u32,
                });
            }
            start = end + 1;
            has_variable = false;
            is_in_long_line = !ends_line;
            line += u32::from(ends_line);
        }
        has_variable |= variable != 0;
    }
    line
}

/// Returns whether the line that begins at `start`, and has not ended by `scanned_to`, is long.
#[inline(always)]
fn is_long_line(text: &[u8], start: usize, scanned_to: usize) -> bool {
    let limit = start + LONG_LINE_BYTES;
    scanned_to > limit
        || text
            .get(scanned_to..=limit)
            .is_some_and(|rest| memchr::memchr(b'\n', rest).is_none())
}

/// Copies a chunk to `masked` without its spaces and the ASCII words that have a digit or a slash.
/// Words in other scripts, which may be whole sentences, lose only their digits.
fn mask_variable_words<'a>(chunk: &[u8], masked: &'a mut Vec<u8>) -> &'a [u8] {
    masked.clear();
    for word in chunk.split(|byte| *byte == b' ') {
        let is_variable = word.iter().any(|byte| (b'/'..=b'9').contains(byte));
        if !(is_variable && word.is_ascii()) {
            masked.extend(word.iter().filter(|byte| !byte.is_ascii_digit()));
        }
    }
    masked
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_line(rng: &mut fastrand::Rng) -> String {
        let letters = ['a', 'e', 's', 't', 'n', 'r', 'o', ' ', ' ', '7', '。'];
        let mut line = String::from("xyz");
        for _ in 0..rng.usize(..200) {
            line.push(*rng.choice(&letters).unwrap());
        }
        line
    }

    #[test]
    fn a_line_is_split_the_same_way_wherever_it_lies() {
        let mut rng = fastrand::Rng::with_seed(1);
        let summary = |chunk: &Chunk| (chunk.exact_hash, chunk.masked_hash, chunk.weight);
        for _ in 0..300 {
            let lines: Vec<_> = (0..3).map(|_| random_line(&mut rng)).collect();
            let together = split("", &lines.join("\n"));
            for (number, line) in (1..).zip(&lines) {
                let alone = split("", line);
                assert!(line.len() > LONG_LINE_BYTES || alone.len() == 1, "{line}");
                let in_context = together.iter().filter(|chunk| chunk.line == number);
                assert!(in_context.map(summary).eq(alone.iter().map(summary)));
            }
        }
    }
}
