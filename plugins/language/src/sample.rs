//! Takes a few passages of prose from a page's main content, so that a long page costs no more than a
//! short one.

use std::borrow::Cow;

use crawlhost_sdk::Document;

const MAX_PASSAGES: u64 = 5;
/// Related languages cannot be told apart in much less.
const PASSAGE_BYTES: usize = 512;
/// How much text is searched for each passage.
const WINDOW_BYTES: u64 = 4096;
/// A shorter line is more likely a heading, a name or a label than a sentence.
const MIN_SENTENCE_BYTES: usize = 40;
/// About ten words. Any answer from less would be a guess.
const MIN_SAMPLE_BYTES: usize = 60;

/// Returns passages that are spread evenly over the content, or none if it has too little prose.
pub fn passages(document: &Document) -> Vec<String> {
    let size = document.content_size();
    let count = (size / PASSAGE_BYTES as u64).clamp(1, MAX_PASSAGES);
    let stride = size.div_ceil(count);
    let windows: Vec<_> = (0..count)
        .map(|index| document.read_content(index * stride, stride.min(WINDOW_BYTES)))
        .collect();

    // A poem or a list may have only short lines.
    for min_line_bytes in [MIN_SENTENCE_BYTES, 0] {
        let passages: Vec<_> = windows
            .iter()
            .map(|window| prose(window, min_line_bytes))
            .collect();
        if passages.iter().map(String::len).sum::<usize>() >= MIN_SAMPLE_BYTES {
            return passages;
        }
    }
    Vec::new()
}

/// Returns the words of a text's first lines of prose. Lines of code and of figures are passed over.
fn prose(text: &str, min_line_bytes: usize) -> String {
    let mut passage = String::new();
    for line in text.lines().filter(|line| line.len() >= min_line_bytes) {
        let start = passage.len();
        let mut other_bytes = 0;
        for token in line.split_whitespace() {
            if passage.len() >= PASSAGE_BYTES {
                break;
            }
            if is_word(token) {
                passage.extend([token, " "]);
            } else {
                other_bytes += token.len() + 1;
            }
        }
        if 2 * other_bytes > passage.len() - start {
            passage.truncate(start);
        }
    }
    // In a script without spaces, one token may be a whole paragraph.
    passage.truncate(passage.floor_char_boundary(PASSAGE_BYTES));
    passage
}

/// Whether a token is part of a language, and not a number, an address or an identifier.
fn is_word(token: &str) -> bool {
    if !token.is_ascii() {
        return token.chars().any(char::is_alphabetic);
    }
    let word = token.trim_matches(['.', ',', ';', ':', '!', '?', '"', '\'', '(', ')']);
    let is_in_word = |byte: u8| byte.is_ascii_alphabetic() || matches!(byte, b'\'' | b'-');
    word.starts_with(|c: char| c.is_ascii_alphabetic()) && word.bytes().all(is_in_word)
}

/// Removes the Latin letters from a passage that has much of another script. They are names and terms
/// there, and in Chinese or Japanese they easily outnumber the other characters.
pub fn in_one_script(passage: &str) -> Cow<'_, str> {
    let is_latin = |c: char| matches!(c, ..'\u{370}' | '\u{1e00}'..'\u{1f00}');
    let (mut latin_bytes, mut other_bytes) = (0, 0);
    for letter in passage.chars().filter(|c| c.is_alphabetic()) {
        if is_latin(letter) {
            latin_bytes += 1;
        } else {
            other_bytes += letter.len_utf8();
        }
    }
    if other_bytes > latin_bytes {
        passage
            .replace(|c: char| c.is_ascii_alphabetic(), "")
            .into()
    } else {
        passage.into()
    }
}
