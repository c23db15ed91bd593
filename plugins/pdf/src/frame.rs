//! Turns a run of glyphs upright, whichever way it runs on the page.

use hayro_interpret::font::{Glyph, GlyphRun, PositionedGlyph};
use hayro_interpret::hayro_cmap::WritingMode;
use hayro_interpret::kurbo::{Affine, Point, Vec2};

const UNITS_PER_EM: f64 = 1_000.0;

/// The direction and scale of a run of glyphs.
#[derive(Clone, Copy)]
pub struct Frame {
    direction: Vec2,
    pub angle: i16,
    pub size: f64,
    /// The length on the page of one unit of a glyph's advance.
    pub unit: f64,
    is_vertical: bool,
}

impl Frame {
    pub fn of(run: &GlyphRun, first: &PositionedGlyph, transform: Affine) -> Self {
        let [a, b, c, d, ..] = (transform * first.transform()).as_coeffs();
        let (along, up) = (Vec2::new(a, b), Vec2::new(c, d));
        let is_vertical = run.writing_mode() == WritingMode::Vertical;
        let direction = if is_vertical { -up } else { along };
        // Text from OCR is a little askew, and each word by another angle.
        let angle = (direction.angle().to_degrees() / 15.0).round() * 15.0;
        let mut frame = Self {
            direction: Vec2::from_angle(angle.to_radians()),
            angle: (angle as i16).rem_euclid(360),
            size: (along.cross(up) / along.hypot()).abs() * UNITS_PER_EM,
            unit: along.hypot(),
            is_vertical,
        };
        // A bitmap font may be drawn in any units, so its size is told from its letters' widths.
        if let Glyph::Type3(_) = &**first {
            let total: f64 = run.glyphs().iter().map(|glyph| frame.advance(glyph)).sum();
            let mean = total / run.glyphs().len() as f64;
            if mean > 0.0 && !(0.1 * UNITS_PER_EM..2.0 * UNITS_PER_EM).contains(&mean) {
                frame.size = 2.0 * mean * frame.unit;
            }
        }
        frame
    }

    pub fn turn(self, point: Point) -> Point {
        let point = point.to_vec2();
        Point::new(self.direction.dot(point), self.direction.cross(point))
    }

    pub fn advance(self, glyph: &Glyph) -> f64 {
        let advance = match glyph {
            _ if self.is_vertical => None,
            Glyph::Outline(glyph) => glyph.advance_width(),
            Glyph::Type3(glyph) => glyph.advance_width(),
        };
        advance.map_or(UNITS_PER_EM, f64::from)
    }
}
