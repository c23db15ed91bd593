//! Finds any of a list of phrases in a text.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::OnceLock;

/// Phrases in lower case. One matches only whole words, unless its script has no spaces.
pub struct Phrases {
    /// The phrases, parted by `|`.
    list: &'static str,
    /// The phrases that start with each byte, from the longest.
    by_first_byte: OnceLock<Vec<Vec<&'static str>>>,
}

impl Phrases {
    pub const fn new(list: &'static str) -> Self {
        Self {
            list,
            by_first_byte: OnceLock::new(),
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
        let by_first_byte = self.by_first_byte.get_or_init(|| {
            let mut phrases: Vec<_> = self.list.split('|').collect();
            phrases.sort_unstable_by_key(|phrase| Reverse(phrase.len()));
            let mut by_first_byte = vec![Vec::new(); 256];
            for phrase in phrases {
                by_first_byte[first_byte(phrase)].push(phrase);
            }
            by_first_byte
        });
        // Most differ in their second byte, which a loop finds sooner than a call of `memcmp` does.
        let starts_text = move |phrase: &&&str| {
            phrase.len() <= text.len() && phrase.bytes().zip(text.bytes()).all(|(a, b)| a == b)
        };
        by_first_byte[first_byte(text)]
            .iter()
            .filter(starts_text)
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

fn first_byte(text: &str) -> usize {
    text.bytes().next().map_or(0, usize::from)
}

#[inline]
pub fn is_word_boundary(text: &str, at: usize) -> bool {
    if let Some(&[before, after]) = text.as_bytes().get(at.saturating_sub(1)..=at)
        && (before | after).is_ascii()
    {
        return !(before.is_ascii_alphabetic() && after.is_ascii_alphabetic());
    }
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
