//! Detects keyword stuffing: running text in which a few words crowd out the rest.
//!
//! Indexes, tables and code repeat words for good reasons, so only long lines of plain words count.
//! A script that is written without spaces has no such words, and is not judged.

use crawlhost_sdk::Document;

const MAX_SAMPLES: u64 = 3;
const SAMPLE_BYTES: u64 = 512;
/// The fewest words from which a sample proves anything.
const MIN_SAMPLE_WORDS: usize = 24;
/// The fewest plain words in a line of running text.
const MIN_LINE_WORDS: usize = 12;
/// The fewest plain words that a line of running text has for each other token.
const MIN_WORDS_PER_OTHER_TOKEN: usize = 6;
/// The shortest keyword. Shorter words are mostly articles and prepositions, in any language.
const MIN_KEYWORD_BYTES: usize = 4;
/// The longest run of letters that is taken for a word.
const MAX_WORD_BYTES: usize = 30;
/// A keyword is a word that a sample has this many times.
const KEYWORD_REPEATS: u8 = 6;
/// The share of a sample's words that are keywords at which stuffing starts.
const STUFFED_SHARE: f32 = 0.35;
/// The share at which stuffing is beyond doubt.
const CERTAIN_SHARE: f32 = 0.6;

/// Rates from 0 to 1 how much of the page is stuffed, and how densely. Returns `None` if none of it
/// is.
pub fn severity(document: &Document, text_bytes: u64) -> Option<f32> {
    let samples = text_bytes.div_ceil(SAMPLE_BYTES).min(MAX_SAMPLES);
    let mut stuffed_samples = 0_u8;
    let mut highest_share = 0.0_f32;
    for index in 0..samples {
        // The middle of each equal part, away from the menus at the page's ends.
        let middle = text_bytes * (2 * index + 1) / (2 * samples);
        let sample = document.read_words(middle.saturating_sub(SAMPLE_BYTES / 2), SAMPLE_BYTES);
        let share = keyword_share(sample.as_bytes());
        if share >= STUFFED_SHARE {
            stuffed_samples += 1;
        }
        highest_share = highest_share.max(share);
    }
    if stuffed_samples == 0 {
        return None;
    }
    let density = ((highest_share - STUFFED_SHARE) / (CERTAIN_SHARE - STUFFED_SHARE)).min(1.0);
    Some((0.5 + density / 2.0) * f32::from(stuffed_samples) / samples as f32)
}

/// The share of a sample's running text that is keywords.
fn keyword_share(sample: &[u8]) -> f32 {
    let mut counter = KeywordCounter::new();
    let mut line = Line::with_capacity(sample.len() / 4);
    let mut total_words = 0;
    let mut position = 0;
    while position < sample.len() {
        let (token, length) = read_token(&sample[position..]);
        line.add(token);
        position += length;

        let ends_line = sample.get(position) != Some(&b' ') || position + 1 == sample.len();
        if ends_line {
            if line.is_running_text() {
                total_words += line.plain_words + line.other_tokens;
                for &hash in &line.long_word_hashes {
                    counter.add(hash);
                }
            }
            line.clear();
        }
        // Skip the space or the line break.
        position += 1;
    }
    if total_words < MIN_SAMPLE_WORDS {
        0.0
    } else {
        counter.keyword_uses as f32 / total_words as f32
    }
}

/// The text up to the next space or line break.
enum Token {
    /// Letters, and at most one punctuation mark after them. The hash ignores ASCII case.
    Word { letter_bytes: usize, hash: u32 },
    /// A lone `|` or `-`, which counts neither for nor against running text.
    Separator,
    /// Anything else, such as a number or code.
    Other,
}

/// Reads the token at the start of `text`, and returns it with its length.
fn read_token(text: &[u8]) -> (Token, usize) {
    let mut length = 0;
    let mut hash = 0_u32;
    while let Some(&byte) = text.get(length)
        && (byte.is_ascii_alphabetic() || !byte.is_ascii())
    {
        // Setting this bit puts an ASCII letter in lower case.
        hash = hash.rotate_left(5) ^ u32::from(byte | 0x20);
        length += 1;
    }
    let letter_bytes = length;
    if matches!(text.get(length), Some(b',' | b'.' | b'!' | b'?')) {
        length += 1;
    }
    let word_end = length;
    while text.get(length).is_some_and(|&byte| byte > b' ') {
        length += 1;
    }
    let token = if length == word_end && (1..=MAX_WORD_BYTES).contains(&letter_bytes) {
        Token::Word { letter_bytes, hash }
    } else if matches!(text[..length], [b'|' | b'-']) {
        Token::Separator
    } else {
        Token::Other
    };
    (token, length)
}

/// The tokens so far of the line being read.
struct Line {
    plain_words: usize,
    other_tokens: usize,
    /// The hashes of the words that are long enough to be keywords.
    long_word_hashes: Vec<u32>,
}

impl Line {
    fn with_capacity(words: usize) -> Self {
        Self {
            plain_words: 0,
            other_tokens: 0,
            long_word_hashes: Vec::with_capacity(words),
        }
    }

    fn add(&mut self, token: Token) {
        match token {
            Token::Word { letter_bytes, hash } => {
                self.plain_words += 1;
                if letter_bytes >= MIN_KEYWORD_BYTES {
                    self.long_word_hashes.push(hash);
                }
            }
            Token::Separator => {}
            Token::Other => self.other_tokens += 1,
        }
    }

    fn is_running_text(&self) -> bool {
        self.plain_words >= MIN_LINE_WORDS
            && self.plain_words >= MIN_WORDS_PER_OTHER_TOKEN * self.other_tokens
    }

    fn clear(&mut self) {
        self.plain_words = 0;
        self.other_tokens = 0;
        self.long_word_hashes.clear();
    }
}

/// The size of a [`KeywordCounter`]'s table: over twice the number of words that a sample can have
/// to count.
const SLOTS: usize = 256;

/// Counts words by their hashes, in a table with linear probing.
struct KeywordCounter {
    hashes: [u32; SLOTS],
    /// The count for each slot. A free slot has 0.
    counts: [u8; SLOTS],
    /// The number of occurrences of all keywords.
    keyword_uses: usize,
}

impl KeywordCounter {
    fn new() -> Self {
        Self {
            hashes: [0; SLOTS],
            counts: [0; SLOTS],
            keyword_uses: 0,
        }
    }

    fn add(&mut self, hash: u32) {
        // Fibonacci hashing: the top byte of the product picks the slot.
        let mut slot = (hash.wrapping_mul(0x9e37_79b1) >> 24) as usize;
        while self.counts[slot] > 0 && self.hashes[slot] != hash {
            slot = (slot + 1) % SLOTS;
        }
        self.hashes[slot] = hash;
        self.counts[slot] += 1;
        self.keyword_uses += match self.counts[slot] {
            ..KEYWORD_REPEATS => 0,
            // The word has just become a keyword, so its earlier occurrences count too.
            KEYWORD_REPEATS => KEYWORD_REPEATS.into(),
            _ => 1,
        };
    }
}
