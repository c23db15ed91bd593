//! A focused crawl: URLs that mention a chosen word come first.

use crawlhost_sdk::{Candidate, Manifest, Plugin, Prioritizer, Result, Settings};
use percent_encoding::percent_decode_str;

#[cfg(test)]
mod tests;

/// For one of several words. Finding more of them raises the score to 1.
const ONE_WORD: f32 = 0.9;

struct Keywords {
    /// In lower case, without repeats.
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
        let words = settings
            .all("words")
            .flat_map(|list| list.split(|it: char| it == ',' || it.is_whitespace()));
        let mut words: Vec<String> = words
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
        // The host name is left out: it would give every page of a site the same score.
        let address = [url.path(), " ", url.query().unwrap_or_default()].concat();
        let text = [
            &percent_decode_str(&address).decode_utf8_lossy(),
            " ",
            url.text(),
        ]
        .concat()
        .to_lowercase();
        Ok(Some(
            match self
                .words
                .iter()
                .filter(|word| text.contains(word.as_str()))
                .count()
            {
                0 => 0.0,
                found if found == self.words.len() => 1.0,
                found => 1.0 - (1.0 - ONE_WORD) / found as f32,
            },
        ))
    }
}

crawlhost_sdk::plugin!(Keywords: Prioritizer);
