//! Collects visible text, with a line for each block and one space between words.

pub const SOFT_HYPHEN: char = '\u{ad}';

/// Whether a character parts two words. These are the ones that do so in the `html` plugin, so that
/// a page has the same words in either format.
pub fn is_space(character: char) -> bool {
    character <= ' ' || character == '\u{a0}'
}

/// Text that never starts with a separator, and never has two in a row.
#[derive(Default)]
pub struct Words(String);

impl Words {
    /// Adds text to the current line.
    pub fn push(&mut self, text: &str) {
        let mut run_start = 0;
        // A single space between two words stays in the run, so most lines are copied whole.
        let mut follows_word = false;
        for (at, character) in text.char_indices() {
            let is_visible = !is_space(character) && character != SOFT_HYPHEN;
            if !(is_visible || (character == ' ' && follows_word)) {
                self.0.push_str(&text[run_start..at]);
                run_start = at + character.len_utf8();
                if character != SOFT_HYPHEN {
                    self.end_word();
                }
            }
            follows_word = is_visible;
        }
        self.0.push_str(&text[run_start..]);
    }

    /// Adds text whose own lines are kept.
    pub fn push_lines(&mut self, text: &str) {
        for line in text.split_inclusive('\n') {
            self.push(line);
            if line.ends_with('\n') {
                self.end_line();
            }
        }
    }

    pub fn end_word(&mut self) {
        if !self.0.is_empty() && !self.0.ends_with([' ', '\n']) {
            self.0.push(' ');
        }
    }

    pub fn end_line(&mut self) {
        if self.0.ends_with([' ', '\n']) {
            self.0.pop();
        }
        if !self.0.is_empty() {
            self.0.push('\n');
        }
    }

    /// Returns the current end of the text, for [`Self::since`].
    pub fn position(&self) -> usize {
        self.0.len()
    }

    /// Returns the text that was added since `position`, trimmed.
    pub fn since(&self, position: usize) -> &str {
        self.0[position..].trim_ascii()
    }

    pub fn text(&self) -> &str {
        self.since(0)
    }
}
