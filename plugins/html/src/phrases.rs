//! Finds any of a list of phrases in a text.

use std::ops::Range;
use std::sync::OnceLock;

/// Phrases in lower case. One matches only whole words, unless its script has no spaces.
pub struct Phrases {
    /// The phrases, parted by `|`.
    list: &'static str,
    sorted: OnceLock<Vec<&'static str>>,
}

impl Phrases {
    pub const fn new(list: &'static str) -> Self {
        Self {
            list,
            sorted: OnceLock::new(),
        }
    }

    /// Returns the length of the longest phrase that starts `text`, which is in lower case.
    pub fn prefix_of(&self, text: &str) -> Option<usize> {
        self.prefixes(text)
            .find(|&length| is_word_boundary(text, length))
    }

    /// Returns where the first word of `text` is that starts with a phrase, such as the stem "subscri".
    pub fn find_stem(&self, text: &str) -> Option<usize> {
        let mut starts = text.char_indices().map(|(at, _)| at);
        starts.find(|&at| is_word_boundary(text, at) && self.prefixes(&text[at..]).next().is_some())
    }

    /// Returns the lengths of the phrases that start `text`, from the longest.
    fn prefixes(&self, text: &str) -> impl Iterator<Item = usize> {
        let sorted = self.sorted.get_or_init(|| {
            let mut phrases: Vec<_> = self.list.split('|').collect();
            phrases.sort_unstable();
            phrases
        });
        let first = text.as_bytes().first();
        // A prefix sorts before the text, and a longer prefix after a shorter one.
        sorted[..sorted.partition_point(|&phrase| phrase <= text)]
            .iter()
            .rev()
            .take_while(move |phrase| phrase.as_bytes().first() == first)
            .filter(move |&&phrase| text.starts_with(phrase))
            .map(|phrase| phrase.len())
    }

    /// Returns the place of the first phrase in `text`, which is in lower case.
    pub fn find(&self, text: &str) -> Option<Range<usize>> {
        text.char_indices()
            .filter(|&(at, _)| is_word_boundary(text, at))
            .find_map(|(at, _)| Some(at..at + self.prefix_of(&text[at..])?))
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.find(text).is_some()
    }
}

pub fn is_word_boundary(text: &str, at: usize) -> bool {
    !(text[..at].ends_with(is_spaced_letter) && text[at..].starts_with(is_spaced_letter))
}

/// Whether it is a letter of a script that puts spaces between words.
fn is_spaced_letter(character: char) -> bool {
    character.is_alphabetic() && !is_unspaced(character)
}

/// Whether it is Thai, Chinese, Japanese or Korean. Korean has spaces, but joins endings to words.
pub fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{e00}'..='\u{e7f}' | '\u{3040}'..='\u{d7af}')
}

/// Returns `text` in lower case, with each character at the offset that it had.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let fold_one = |character: char| {
        let lower = character.to_lowercase().next();
        lower
            .filter(|lower| lower.len_utf8() == character.len_utf8())
            .unwrap_or(character)
    };
    text.chars().map(fold_one).collect()
}
