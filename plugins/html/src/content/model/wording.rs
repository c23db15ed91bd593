//! The features of a line's own text.

use foldhash::HashSet;

use super::layout::share;
use super::tokens::words;
use crate::content::lines::Line;

/// Only the start of a longer line is read.
const MAX_BYTES: usize = 1_000;

/// The words of a text that is about the page, such as its title.
pub struct Vocabulary(HashSet<u32>);

impl Vocabulary {
    pub fn of(text: &str) -> Self {
        Self(words(start_of(text)).collect())
    }

    /// Returns the share of these words that it has, and their share of its own.
    fn overlap(&self, words: &[u32]) -> [f32; 2] {
        let found = words.iter().filter(|word| self.0.contains(word)).count() as f32;
        let share_of_line = share(found, words.len() as f32);
        [share_of_line, share(found, self.0.len() as f32).min(1.0)]
    }
}

fn start_of(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_BYTES)]
}

pub fn push_wording(line: &Line, title: &Vocabulary, description: &Vocabulary, row: &mut Vec<f32>) {
    let letters = line.letters;
    row.extend([letters.all, line.links, letters.all - letters.linked].map(|count| count as f32));
    let marked = [
        letters.linked,
        letters.anchored,
        letters.bold,
        letters.italic,
        letters.code,
    ];
    row.extend(marked.map(|count| share(count as f32, letters.all as f32)));

    let text = start_of(&line.text);
    let [
        mut digits,
        mut capitals,
        mut signs,
        mut commas,
        mut stops,
        mut spaces,
    ] = [0.0; 6];
    for character in text.chars() {
        match character {
            ' ' => spaces += 1.0,
            '0'..='9' => digits += 1.0,
            ',' | ';' | '，' | '、' => commas += 1.0,
            '.' | '!' | '?' | '。' => stops += 1.0,
            _ if character.is_uppercase() => capitals += 1.0,
            _ if !character.is_alphabetic() => signs += 1.0,
            _ => {}
        }
    }
    row.extend([commas, stops, share(capitals, spaces + 1.0)]);
    row.extend([digits, capitals, signs, spaces].map(|count| share(count, text.len() as f32)));
    row.push(ending(&line.text));
    let facts = [
        text.contains(['$', '€', '£', '¥', '₹']),
        text.contains(['|', '·', '•', '»', '›', '©']),
        text.starts_with(char::is_lowercase),
        line.follows_break,
    ];
    row.extend(facts.map(f32::from));

    let mut words: Vec<_> = words(text).collect();
    words.sort_unstable();
    words.dedup();
    row.extend(title.overlap(&words));
    row.extend(description.overlap(&words));
}

/// Numbers the ways for a line to end, from a text that was cut short to a whole sentence.
fn ending(text: &str) -> f32 {
    let text = text.trim_end_matches(['"', '”', '“', ')', ']', '’']);
    match text.chars().next_back() {
        Some('…') => 0.0,
        Some('.') if text.ends_with("...") => 0.0,
        Some(':') => 2.0,
        Some('?' | '？') => 3.0,
        Some('!' | '！') => 4.0,
        Some('.' | '。') => 5.0,
        _ => 1.0,
    }
}
