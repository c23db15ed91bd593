//! Joins lines into running text.
//!
//! Whether a hyphen at a line's end belongs to the word is learnt from how the document spells its
//! words elsewhere. That needs no dictionary, and works in any language.

use foldhash::HashSet;

use crate::blocks::{Block, is_broken_word};
use crate::characters::{SOFT_HYPHEN, is_unspaced};

const HYPHENS: [char; 2] = ['-', '‐'];
const MAX_WORDS: usize = 200_000;
const MAX_WORD_BYTES: usize = 64;

pub struct Spelling {
    /// In lower case: the words that no line end cuts, and the pairs of them that a hyphen joins.
    words: HashSet<String>,
    /// Whether the typesetter breaks words. Browsers and word processors seldom do.
    breaks_words: bool,
}

impl Spelling {
    pub fn of(blocks: &[Block]) -> Self {
        let mut spelling = Self {
            words: HashSet::default(),
            breaks_words: true,
        };
        let mut breaks = Vec::new();
        for block in blocks {
            let mut broken = None;
            for line in &block.lines {
                let mut text = line.text.as_str();
                if let Some(head) = broken.take() {
                    let tail = first_word(text);
                    breaks.push((head, tail));
                    text = &text[tail.len()..];
                }
                if is_broken_word(text) {
                    text = text.trim_end_matches(|c: char| !c.is_alphabetic());
                    broken = Some(last_word(text));
                    text = text.trim_end_matches(char::is_alphabetic);
                }
                spelling.learn(&text.to_lowercase());
            }
        }
        let signs = breaks
            .iter()
            .map(|&(head, tail)| match spelling.knows(&[head, tail]) {
                true => 2,
                false => usize::from(!spelling.knows(&[head]) && !spelling.knows(&[tail])),
            });
        let signs: usize = signs.sum();
        spelling.breaks_words = breaks.len() < 4 || 10 * signs >= 6 * breaks.len();
        spelling
    }

    fn learn(&mut self, text: &str) {
        for token in text.split(|c: char| !c.is_alphabetic() && c != '-') {
            let mut start = 0;
            let mut previous = None;
            for word in token.split('-') {
                let end = start + word.len();
                // The parts of a compound count only in pairs, as "non" is no word by itself.
                let entry = match previous {
                    Some(previous) => &token[previous..end],
                    None if end == token.len() => word,
                    None => &token[..=end],
                };
                if entry.len() <= MAX_WORD_BYTES
                    && self.words.len() < MAX_WORDS
                    && !self.words.contains(entry)
                {
                    self.words.insert(entry.into());
                }
                (previous, start) = (Some(start), end + 1);
            }
        }
    }

    /// Returns the lines' text as one line.
    pub fn join<'a>(&self, lines: impl Iterator<Item = &'a str>) -> String {
        let mut text = String::new();
        let mut last = "";
        for line in lines {
            if is_broken_word(last) && !last.ends_with(SOFT_HYPHEN) {
                // As in "pre- and post-war".
                if matches!(first_word(line), "and" | "und" | "oder")
                    && !self.knows_joined(last, line)
                {
                    text.push(' ');
                } else if !self.keeps_hyphen(last, line) {
                    text.pop();
                }
            } else if !last.is_empty() && needs_space(last, line) {
                text.push(' ');
            }
            text += line;
            last = line;
        }
        text.retain(|character| character != SOFT_HYPHEN);
        text
    }

    fn knows(&self, parts: &[&str]) -> bool {
        self.words.contains(&parts.concat().to_lowercase())
    }

    fn knows_joined(&self, line: &str, next: &str) -> bool {
        self.knows(&[last_word(line.trim_end_matches(HYPHENS)), first_word(next)])
    }

    fn keeps_hyphen(&self, line: &str, next: &str) -> bool {
        let before = line.trim_end_matches(HYPHENS);
        let (head, tail) = (last_word(before), first_word(next));
        let changes_case =
            head.ends_with(char::is_uppercase) != tail.starts_with(char::is_uppercase);
        if tail.is_empty() || is_address(before) || self.knows(&[head, "-", tail]) {
            return true;
        }
        if self.knows(&[head, tail]) {
            return false;
        }
        let is_in_compound = before[..before.len() - head.len()].ends_with(HYPHENS)
            || next[tail.len()..].starts_with(HYPHENS);
        let is_word = |word: &str| word.chars().count() >= 3 && self.knows(&[word]);
        let starts_compounds = head.chars().count() >= 3 && self.knows(&[head, "-"]);
        !self.breaks_words
            || changes_case
            || head.chars().count() == 1
            || (is_in_compound && (is_word(head) || is_word(tail)))
            || ((is_word(head) || starts_compounds) && is_word(tail))
    }
}

fn first_word(text: &str) -> &str {
    &text[..text.len() - text.trim_start_matches(char::is_alphabetic).len()]
}

fn last_word(text: &str) -> &str {
    &text[text.trim_end_matches(char::is_alphabetic).len()..]
}

/// Whether text ends within a URL.
fn is_address(text: &str) -> bool {
    let token = text.rsplit(' ').next().unwrap_or_default();
    token.contains("://")
        || token.contains("www.")
        || token.ends_with("http:")
        || token.ends_with("https:")
}

fn needs_space(line: &str, next: &str) -> bool {
    let is_tight_dash = line
        .strip_suffix(['-', '–', '—'])
        .is_some_and(|rest| rest.ends_with(char::is_alphanumeric));
    let token = next
        .split(' ')
        .next()
        .unwrap_or_default()
        .trim_end_matches(['.', ',']);
    let is_cut_address = is_address(line)
        && line.ends_with(['/', '.', ':', '_', '=', '?', '#', '&'])
        && token.contains(['/', '.', '=', '_'])
        && !token.contains("://")
        && !(line.ends_with('.') && next.starts_with(char::is_uppercase));
    let is_unspaced = line.ends_with(is_unspaced) && next.starts_with(is_unspaced);
    !(line.ends_with(SOFT_HYPHEN) || is_tight_dash || is_cut_address || is_unspaced)
}
