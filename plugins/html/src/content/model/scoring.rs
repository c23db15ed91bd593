//! Runs the model's passes over a page.

use super::context::Context;
use super::features::features;
use super::forest::{BATCH_LINES, Batch};
use super::layout::Layout;
use super::lexicon::sigmoid;
use super::tokens::text_tokens;
use super::weights::Model;
use crate::content::PageInfo;
use crate::content::lines::Line;
use crate::content::markup::Markup;
use crate::tree::Node;

/// A page whose lines have been through every pass.
pub struct Scoring<'a> {
    /// The chance that each line is content.
    pub scores: Vec<f32>,
    lines: &'a [Line<'a>],
    layout: Layout,
    features: Vec<Vec<f32>>,
}

impl<'a> Scoring<'a> {
    pub fn of(
        page: Node,
        info: &PageInfo,
        markup: &Markup,
        lines: &'a [Line],
        model: &Model,
    ) -> Self {
        let layout = Layout::of(page, markup, lines, model);
        let text_score = |line: &Line| model.text.score(&text_tokens(&line.text));
        let text_scores: Vec<_> = lines.iter().map(text_score).collect();
        let places = layout.places.iter().zip(&text_scores);
        let mut scoring = Self {
            scores: places
                .map(|(place, text)| sigmoid(place.ancestry.path_score + text))
                .collect(),
            features: features(page, info, lines, &layout, &text_scores),
            lines,
            layout,
        };
        let mut batch: Batch = [[0.0; _]; _];
        for forest in &model.forests {
            let mut scores = Vec::with_capacity(lines.len());
            let mut filled = 0;
            scoring.for_each_row(|row| {
                debug_assert_eq!(row.len(), model.features, "the model needs training");
                for (values, &value) in batch.iter_mut().zip(row) {
                    values[filled] = value;
                }
                filled += 1;
                if filled == BATCH_LINES || scores.len() + filled == lines.len() {
                    scores.extend(&forest.score(&batch)[..filled]);
                    filled = 0;
                }
            });
            scoring.scores = scores;
        }
        scoring
    }

    /// Gives each line's row of features, as one more pass would see it.
    pub fn for_each_row(&self, mut take: impl FnMut(&[f32])) {
        let context = Context::of(self.lines, &self.layout, &self.scores);
        let mut row = Vec::new();
        for (line, features) in self.features.iter().enumerate() {
            row.clone_from(features);
            context.push_features(line, &mut row);
            take(&row);
        }
    }
}
