//! Splits text into words and *shingles*, which are runs of words.
//!
//! Punctuation and markup are passed over, so a paragraph has the same shingles in a page, in its
//! source and in a diff.

/// The words in a shingle. With fewer, unrelated pages of one site would share many.
const WIDTH: usize = 8;
/// The first byte of the characters from U+3000 to U+9FFF, each of which counts as a word.
const CJK_LEAD_BYTES: std::ops::RangeInclusive<u8> = 0xe3..=0xe9;
/// The first byte of typographic quotes, dashes and arrows, which are three bytes long.
const PUNCTUATION_LEAD_BYTE: u8 = 0xe2;
const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

#[derive(Clone, Copy)]
pub struct Word {
    pub hash: u64,
    /// Its length in bytes.
    pub size: usize,
    has_letter: bool,
}

/// Iterates over the words of a text.
pub fn words(text: &str) -> impl Iterator<Item = Word> {
    let bytes = text.as_bytes();
    let mut position = 0;
    std::iter::from_fn(move || {
        let mut word = Word {
            hash: 0,
            size: 0,
            has_letter: false,
        };
        while let Some(&byte) = bytes.get(position) {
            // Most bytes are such letters, so they are tested for first.
            if byte.is_ascii_lowercase() {
                word.add(byte);
                position += 1;
                continue;
            }
            let is_wide = byte == PUNCTUATION_LEAD_BYTE || CJK_LEAD_BYTES.contains(&byte);
            if !is_wide && (byte.is_ascii_alphanumeric() || byte >= 0x80) {
                word.add(byte);
                position += 1;
            } else if word.size > 0 {
                break;
            } else if CJK_LEAD_BYTES.contains(&byte) {
                for &byte in &bytes[position..position + 3] {
                    word.add(byte);
                }
                position += 3;
                break;
            } else {
                position += if is_wide { 3 } else { 1 };
            }
        }
        word.hash = mix(word.hash);
        (word.size > 0).then_some(word)
    })
}

impl Word {
    fn add(&mut self, byte: u8) {
        self.hash = self.hash.rotate_left(7) ^ u64::from(byte);
        self.size += 1;
        self.has_letter |= !byte.is_ascii_digit();
    }
}

fn mix(value: u64) -> u64 {
    let product = value.wrapping_mul(MULTIPLIER);
    product ^ (product >> 32)
}

/// Returns one hash for a run of words.
pub fn hash_of(words: &[Word]) -> u64 {
    words.iter().fold(0, |hash, word| mix(hash ^ word.hash))
}

/// Iterates over the hashes of a line's shingles. A line that is shorter than a shingle has none.
/// Numbers are left out, since a listing puts one before each line.
pub fn of_line(line: &str) -> impl Iterator<Item = u64> {
    // Each word shifts those before it, and so has left the hash after `WIDTH` more.
    const SHIFT: u32 = u64::BITS / WIDTH as u32;
    let rolling = words(line)
        .filter(|word| word.has_letter)
        .scan(0_u64, |hash, word| {
            *hash = (*hash << SHIFT).wrapping_add(word.hash);
            Some(*hash)
        });
    rolling.skip(WIDTH - 1).map(|hash| mix(mix(hash)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_and_earlier_words_make_no_difference() {
        let shingles = |line| of_line(line).collect::<Vec<_>>();
        let plain = shingles("Boats over ten metres must book a berth ahead");
        assert_eq!(plain.len(), 2);
        let marked = shingles("+ 1. “Boats” over **ten** metres — must book a berth ahead.");
        assert_eq!(marked, plain);
        assert_ne!(
            shingles("Ships over ten metres must book a berth")[0],
            plain[0]
        );
        assert_eq!(shingles("港の利用には予約が必要").len(), 4);
    }
}
