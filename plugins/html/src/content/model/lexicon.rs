//! The weights of tokens: a linear model.

use foldhash::HashMap;

#[derive(Default)]
pub struct Lexicon(pub HashMap<u32, f32>);

impl Lexicon {
    /// Returns the log odds that tokens add to being content. Many tokens each count for less.
    pub fn score(&self, tokens: &[u32]) -> f32 {
        let sum: f32 = tokens.iter().filter_map(|token| self.0.get(token)).sum();
        sum / (tokens.len().max(1) as f32).sqrt()
    }
}

/// Turns log odds into a probability.
pub fn sigmoid(log_odds: f32) -> f32 {
    1.0 / (1.0 + (-log_odds).exp())
}
