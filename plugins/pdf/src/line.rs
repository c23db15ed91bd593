//! Text on one baseline.

/// A line, or a piece of one. Lengths are in points, in a frame that is turned with the text: `x`
/// grows along the baseline, and `y` towards later lines.
#[derive(Clone, Default)]
pub struct Line {
    /// Never empty. A tab stands for a gap as wide as that between a table's cells.
    pub text: String,
    pub left: f32,
    pub right: f32,
    pub y: f32,
    /// The font size of most of it.
    pub size: f32,
    /// The thickness of the strokes in its lightest part, in ems, or 0 if that is not known.
    pub weight: f32,
    /// The width of each character in ems, if they all have the same.
    pub pitch: Option<f32>,
    /// The direction of its baseline on the page, in degrees.
    pub angle: i16,
}

/// The gap, in ems, that separates words. Kerning stays under it.
pub const WORD_GAP: f32 = 0.15;
/// The gap, in ems, that separates cells. Justified text stays under it.
const CELL_GAP: f32 = 2.2;
/// The most that a superscript is off the baseline, in ems.
pub const MAX_SHIFT: f32 = 0.6;

impl Line {
    pub fn width(&self) -> f32 {
        self.right - self.left
    }

    /// Whether `next` is further along the same row.
    pub fn precedes_in_row(&self, next: &Self) -> bool {
        let em = self.size.max(next.size);
        (next.y - self.y).abs() < MAX_SHIFT * em && next.left > self.right - 0.5 * em
    }

    pub fn overlaps_horizontally(&self, other: &Self) -> bool {
        self.left < other.right && other.left < self.right
    }

    pub fn has_size(&self, size: f32) -> bool {
        (self.size - size).abs() <= 0.06 * size
    }

    /// Adds a piece that is further along the row.
    pub fn append(&mut self, next: &Self) {
        let gap = (next.left - self.right) / self.size.max(next.size);
        if next.width() > self.width() {
            (self.y, self.size) = (next.y, next.size);
        }
        self.pitch = self
            .pitch
            .filter(|&pitch| next.pitch.is_some_and(|p| (p - pitch).abs() < 0.01));
        match self.pitch {
            Some(pitch) => self.text += &spaces(gap / pitch),
            None if gap >= CELL_GAP => self.text.push('\t'),
            None if gap >= WORD_GAP => self.text.push(' '),
            None => {}
        }
        self.weight = match (self.weight, next.weight) {
            (0.0, weight) | (weight, 0.0) => weight,
            (first, second) => first.min(second),
        };
        self.text += &next.text;
        self.right = self.right.max(next.right);
    }
}

/// Returns the spaces that fill a gap of so many characters in code.
pub fn spaces(count: f32) -> String {
    " ".repeat((count + 0.7).clamp(0.0, 40.0) as usize)
}
