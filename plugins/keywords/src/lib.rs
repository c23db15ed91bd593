//! The prioritizer for a focused crawl: URLs that mention a chosen word come first.

use crawlhost_sdk::{Candidate, Manifest, Plugin, Prioritizer, Result, Settings};
use percent_encoding::percent_decode_str;

#[cfg(test)]
mod tests;

/// The score of a URL that has one of several words. More of them raise it towards 1.
const ONE_WORD_SCORE: f32 = 0.9;

struct Keywords {
    /// The words to look for, in lower case and without repeats.
    words: Vec<String>,
}

impl Plugin for Keywords {
    fn manifest() -> Manifest {
        Manifest::new(
            "keywords",
            env!("CARGO_PKG_VERSION"),
            env!("CARGO_PKG_DESCRIPTION"),
        )
        .setting(
            "words",
            "Words to look for in any case, parted by commas or spaces; may be repeated",
        )
    }

    fn new(settings: &Settings) -> Result<Self> {
        let is_separator = |character: char| character == ',' || character.is_whitespace();
        let mut words: Vec<String> = settings
            .all("words")
            .flat_map(|list| list.split(is_separator))
            .filter(|word| !word.is_empty())
            .map(str::to_lowercase)
            .collect();
        words.sort();
        words.dedup();
        Ok(Self { words })
    }
}

impl Prioritizer for Keywords {
    fn prioritize(&mut self, url: &Candidate) -> Result<Option<f32>> {
        if self.words.is_empty() {
            return Ok(None);
        }
        let text = searched_text(url);
        let matches = self
            .words
            .iter()
            .filter(|word| text.contains(word.as_str()))
            .count();
        let score = if matches == 0 {
            0.0
        } else if matches == self.words.len() {
            1.0
        } else {
            1.0 - (1.0 - ONE_WORD_SCORE) / matches as f32
        };
        Ok(Some(score))
    }
}

/// The decoded path and query, and the anchor text, in lower case. The host name is left out: it
/// would give every page of a site the same score.
fn searched_text(url: &Candidate) -> String {
    let address = [url.path(), " ", url.query().unwrap_or_default()].concat();
    let address = percent_decode_str(&address).decode_utf8_lossy();
    [&address, " ", url.text()].concat().to_lowercase()
}

crawlhost_sdk::plugin!(Keywords: Prioritizer);
