//! Gathers glyphs into pieces of lines. A piece ends at any gap that could be a gutter.
//!
//! A PDF need not hold spaces or line ends, so they are inferred from the gaps between glyphs.

use std::ops::Range;

use crate::characters::{self, accented, is_right_to_left};
use crate::line::{Line, MAX_SHIFT, WORD_GAP, spaces};

/// The narrowest gutter, in ems.
const PIECE_GAP: f32 = 0.8;
const MAX_PIECE_GLYPHS: usize = 4_096;
/// How many letters are averaged for a weight, since their shapes differ.
const WEIGHT_SAMPLE: usize = 10;

/// Where and how a glyph is drawn, in the terms of a [`Line`].
#[derive(Clone, Copy)]
pub struct Mark {
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub size: f32,
    pub weight: f32,
    pub angle: i16,
}

impl Mark {
    fn right(self) -> f32 {
        self.x + self.width
    }
}

struct Placed {
    mark: Mark,
    /// Its place in the builder's text.
    text: Range<usize>,
    follows_space: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Shift {
    None,
    Raised,
    Lowered,
}

#[derive(Default)]
pub struct PieceBuilder {
    pieces: Vec<Line>,
    total: usize,
    /// The glyphs of the current piece.
    glyphs: Vec<Placed>,
    text: String,
    /// The index of its first glyph of the largest size.
    largest: usize,
    /// Where a space after its last glyph ends.
    space_end: Option<f32>,
    plain: String,
}

impl PieceBuilder {
    /// Returns how many pieces were made, on all pages.
    pub fn total(&self) -> usize {
        self.total
    }

    pub fn push(&mut self, mark: Mark, text: &str) {
        self.plain.clear();
        characters::push_plain(text, &mut self.plain);
        if self.plain.trim_ascii().is_empty() {
            return self.push_blank(mark);
        }
        if self.absorb(mark) {
            return;
        }
        self.settle_drop_cap(mark);
        if !self.continues(mark) {
            self.end_piece();
        }
        if self
            .glyphs
            .get(self.largest)
            .is_none_or(|g| mark.size > g.mark.size)
        {
            self.largest = self.glyphs.len();
        }
        let start = self.text.len();
        self.text += &self.plain;
        self.glyphs.push(Placed {
            mark,
            text: start..self.text.len(),
            // A space that the next glyph is drawn over parts nothing.
            follows_space: self
                .space_end
                .take()
                .is_some_and(|end| mark.x > end - 0.2 * mark.size),
        });
    }

    fn push_blank(&mut self, mark: Mark) {
        if !self.plain.is_empty() {
            self.space_end = Some(mark.right());
        } else if self.continues(mark)
            && let Some(last) = self.glyphs.last_mut()
            && mark.x < last.mark.right() + WORD_GAP * mark.size
        {
            // A glyph without text of its own leaves no gap in its word.
            last.mark.width = last.mark.width.max(mark.right() - last.mark.x);
        }
    }

    /// Merges a glyph with the last one if it is drawn over that, as an accent or for a bold look.
    fn absorb(&mut self, mark: Mark) -> bool {
        let Some(last) = self.glyphs.last_mut() else {
            return false;
        };
        let overlap = last.mark.right().min(mark.right()) - last.mark.x.max(mark.x);
        let rise = (last.mark.y - mark.y).abs() / mark.size;
        if overlap < 0.7 * last.mark.width.min(mark.width) || rise > 0.4 {
            return false;
        }
        let earlier = &self.text[last.text.clone()];
        if earlier == self.plain {
            return rise < 0.1 && (last.mark.x - mark.x).abs() < 0.1 * mark.size;
        }
        let (Ok(earlier), Ok(later)) = (earlier.parse(), self.plain.parse()) else {
            return false;
        };
        let letter = match (accented(earlier, later), accented(later, earlier)) {
            (Some(letter), _) => letter,
            (_, Some(letter)) => {
                last.mark = mark;
                letter
            }
            _ => return false,
        };
        self.text.truncate(last.text.start);
        self.text.push(letter);
        last.text.end = self.text.len();
        true
    }

    /// Moves a large initial that is sunk into its paragraph onto the first line.
    fn settle_drop_cap(&mut self, next: Mark) {
        if let [Placed { mark: cap, .. }] = &mut self.glyphs[..]
            && self.text.starts_with(char::is_uppercase)
            && cap.size > 1.8 * next.size
            && (0.7 * next.size..cap.size).contains(&(cap.y - next.y))
            && (next.x - cap.right()).abs() < next.size
        {
            (cap.y, cap.size, cap.width) = (next.y, next.size, next.x - cap.x);
        }
    }

    fn continues(&self, mark: Mark) -> bool {
        let Some(last) = self.glyphs.last().map(|last| last.mark) else {
            return false;
        };
        let base = self.glyphs[self.largest].mark;
        let em = base.size.max(mark.size);
        // A subscript steps back under a superscript.
        let max_step_back = if self.plain.starts_with(is_right_to_left) {
            last.width
        } else {
            em
        };
        mark.angle == last.angle
            && (mark.y - base.y).abs() < MAX_SHIFT * em
            && (-max_step_back..PIECE_GAP * em).contains(&(mark.x - last.right()))
            && self.glyphs.len() < MAX_PIECE_GLYPHS
    }

    /// Returns the pieces of the page.
    pub fn finish(&mut self) -> Vec<Line> {
        self.end_piece();
        self.pieces.shrink_to_fit();
        std::mem::take(&mut self.pieces)
    }

    fn end_piece(&mut self) {
        if let Some(first) = self.glyphs.first() {
            let base = self.base();
            let pitch = self.pitch();
            let rights = self.glyphs.iter().map(|glyph| glyph.mark.right());
            self.pieces.push(Line {
                text: self.words(base, pitch),
                left: first.mark.x,
                right: rights.fold(first.mark.x, f32::max),
                y: base.y,
                size: base.size,
                weight: self.weight(),
                pitch,
                angle: base.angle,
            });
            self.total += 1;
        }
        self.glyphs.clear();
        self.text.clear();
        self.largest = 0;
    }

    /// Returns a glyph that has the piece's size and baseline.
    fn base(&self) -> Mark {
        let largest = self.glyphs[self.largest].mark;
        let middle = self.glyphs[self.glyphs.len() / 2].mark;
        let is_like_middle =
            |glyph: &&Placed| glyph.mark.size == middle.size && glyph.mark.y == middle.y;
        let count = self.glyphs.iter().filter(is_like_middle).count();
        // Small capitals have the size of their initials, and a line keeps its own beside a symbol.
        let is_typical =
            count > 12 && 2 * count > self.glyphs.len() && self.text.contains(char::is_lowercase);
        if is_typical
            && self
                .glyphs
                .iter()
                .filter(|g| g.mark.size == largest.size)
                .count()
                < 4
        {
            middle
        } else {
            largest
        }
    }

    fn pitch(&self) -> Option<f32> {
        // Quotes, arrows and the like often come from another font.
        let mut ascii = self.glyphs.iter().filter(|glyph| glyph.text.len() == 1);
        if 2 * ascii.clone().count() < self.glyphs.len() {
            return None;
        }
        let pitch_of = |glyph: &Placed| glyph.mark.width / glyph.mark.size;
        let pitch = pitch_of(ascii.next()?);
        ((0.4..0.75).contains(&pitch) && ascii.all(|glyph| (pitch_of(glyph) - pitch).abs() < 0.005))
            .then_some(pitch)
    }

    /// Returns the lesser of the weights at its two ends, so that a bold lead-in does not count.
    fn weight(&self) -> f32 {
        let weights = self
            .glyphs
            .iter()
            .map(|glyph| glyph.mark.weight)
            .filter(|&w| w > 0.0);
        let mean = |sample: &mut dyn Iterator<Item = f32>| {
            let (sum, count) = sample
                .take(WEIGHT_SAMPLE)
                .fold((0.0, 0.0), |(sum, n), w| (sum + w, n + 1.0));
            sum / f32::max(count, 1.0)
        };
        mean(&mut weights.clone()).min(mean(&mut weights.rev()))
    }

    fn words(&self, base: Mark, pitch: Option<f32>) -> String {
        let shift_of = |glyph: &Placed| match (base.y - glyph.mark.y) / base.size {
            _ if glyph.mark.size > 0.9 * base.size => Shift::None,
            0.2.. => Shift::Raised,
            ..-0.08 => Shift::Lowered,
            _ => Shift::None,
        };
        let mut words = String::with_capacity(self.text.len() * 5 / 4);
        let mut run = String::new();
        let mut right = None;
        for glyphs in self.glyphs.chunk_by(|a, b| shift_of(a) == shift_of(b)) {
            run.clear();
            for glyph in glyphs {
                let gap = right.map_or(0.0, |right| (glyph.mark.x - right) / base.size);
                if right.is_some() && (glyph.follows_space || gap >= WORD_GAP) {
                    let out = if run.is_empty() { &mut words } else { &mut run };
                    out.push(' ');
                    if let Some(pitch) = pitch {
                        *out += &spaces(gap / pitch - 1.3);
                    }
                }
                run += &self.text[glyph.text.clone()];
                right = Some(glyph.mark.right().max(right.unwrap_or(f32::MIN)));
            }
            match shift_of(&glyphs[0]) {
                Shift::None => words += &run,
                Shift::Raised => characters::push_superscript(&run, &mut words),
                Shift::Lowered => characters::push_subscript(&run, &mut words),
            }
        }
        words
    }
}
