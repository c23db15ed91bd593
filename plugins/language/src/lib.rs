//! Detects the language of a page's main content, whatever the page declares.
//!
//! Passages from all over the content each get a vote, so a page that is half translated has a
//! confidence of about a half.

mod codes;
mod sample;
#[cfg(test)]
mod tests;

use crawlhost_sdk::{Analyser, Document, Manifest, Output, Page, Plugin, Result, Settings};
use whatlang::Lang;

/// Below this, the text is in no one language that is known, and naming one would mislead.
const MIN_CONFIDENCE: f64 = 0.25;

struct Language;

impl Plugin for Language {
    fn manifest() -> Manifest {
        Manifest::new(
            "language",
            env!("CARGO_PKG_VERSION"),
            env!("CARGO_PKG_DESCRIPTION"),
        )
    }

    fn new(_: &Settings) -> Result<Self> {
        Ok(Self)
    }
}

impl Analyser for Language {
    fn analyse(&mut self, _: &Page, document: &Document, out: &mut Output) -> Result {
        if !out.wants_content() {
            return Ok(());
        }
        if let Some((language, confidence)) = vote(&sample::passages(document))
            && confidence >= MIN_CONFIDENCE
        {
            out.set_field("detected_language", codes::tag_of(language));
            out.set_field("language_confidence", (confidence * 100.0).round() / 100.0);
        }
        Ok(())
    }
}

/// Returns the language of most of the passages, and the share of their text that is surely in it.
fn vote(passages: &[String]) -> Option<(Lang, f64)> {
    let total: usize = passages.iter().map(String::len).sum();
    let mut shares: Vec<(Lang, f64)> = Vec::new();
    for passage in passages {
        let Some(found) = whatlang::detect(&sample::in_one_script(passage)) else {
            continue;
        };
        let share = found.confidence() * passage.len() as f64 / total as f64;
        match shares.iter_mut().find(|(other, _)| *other == found.lang()) {
            Some((_, sum)) => *sum += share,
            None => shares.push((found.lang(), share)),
        }
    }
    shares
        .into_iter()
        .max_by(|(_, left), (_, right)| left.total_cmp(right))
}

crawlhost_sdk::plugin!(Language: Analyser);
