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
/// Most pages are plainly in one language, and need no more votes than this.
const ENOUGH_SURE_VOTES: usize = 3;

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
    let mut sure_votes = 0;
    // Every other passage comes first, so that the first votes are from the start, middle and end.
    let (even, odd) = (passages.iter(), passages.iter().skip(1));
    for (index, passage) in even.step_by(2).chain(odd.step_by(2)).enumerate() {
        let Some(found) = whatlang::detect(&sample::in_one_script(passage)) else {
            continue;
        };
        let share = found.confidence() * passage.len() as f64 / total as f64;
        match shares.iter_mut().find(|(other, _)| *other == found.lang()) {
            Some((_, sum)) => *sum += share,
            None => shares.push((found.lang(), share)),
        }
        sure_votes += usize::from(found.confidence() >= 1.0);
        if shares.len() == 1 && sure_votes == ENOUGH_SURE_VOTES && sure_votes == index + 1 {
            return Some((found.lang(), 1.0));
        }
    }
    shares
        .into_iter()
        .max_by(|(_, left), (_, right)| left.total_cmp(right))
}

crawlhost_sdk::plugin!(Language: Analyser);
