//! Measures how heavy a glyph's strokes are. Fonts' names and flags are too often missing or wrong
//! to tell bold by.

use foldhash::HashMap;
use hayro_interpret::font::{GlyphIdentifier, OutlineGlyph};
use hayro_interpret::kurbo::{ParamCurve, Shape};

const MAX_MEASURED_GLYPHS: usize = 20_000;

#[derive(Default)]
pub struct Weights(HashMap<GlyphIdentifier, f32>);

impl Weights {
    /// Returns the mean thickness of the glyph's strokes in ems, or 0 if it is not known.
    pub fn of(&mut self, glyph: &OutlineGlyph) -> f32 {
        let identifier = glyph.identifier();
        if let Some(&weight) = self.0.get(&identifier) {
            return weight;
        }
        if self.0.len() >= MAX_MEASURED_GLYPHS {
            return 0.0;
        }
        // A stroke's area is its thickness times its length, and its outline is twice as long.
        let outline = glyph.outline();
        let perimeter: f64 = outline
            .segments()
            .map(|s| s.start().distance(s.end()))
            .sum();
        let weight = (2.0 * outline.area().abs() / perimeter.max(1.0) / 1_000.0) as f32;
        self.0.insert(identifier, weight);
        weight
    }
}
