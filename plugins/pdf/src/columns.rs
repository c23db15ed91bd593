//! Divides a page into columns, in reading order.
//!
//! A gutter is an `x` with text on both sides. Lines that cross it, such as a title or a wide
//! figure's caption, cut the page into bands. Each band is read left side first, and each side is
//! divided again.

use std::cmp::Reverse;
use std::ops::Range;

use crate::characters::is_mostly_right_to_left;
use crate::line::Line;

const MAX_DEPTH: usize = 5;
const MAX_TRIED_GUTTERS: usize = 12;
/// With more pieces, a page is a chart or a map.
const MAX_PIECES: usize = 10_000;
/// The narrowest column, in ems.
const MIN_WIDTH: f32 = 5.0;
/// The narrowest column of prose, in ems.
const MIN_PROSE_WIDTH: f32 = 11.0;

/// Returns the pieces of each column. They keep the order in which they were drawn.
pub fn split(pieces: Vec<Line>) -> Vec<Vec<Line>> {
    let mut columns = Vec::new();
    divide(pieces, 0, &mut columns);
    columns
}

fn divide(pieces: Vec<Line>, depth: usize, columns: &mut Vec<Vec<Line>>) {
    if pieces.is_empty() {
        return;
    }
    // A row that was drawn in one go is most likely a table's, so rows are kept whole at first.
    let division = (depth < MAX_DEPTH && pieces.len() <= MAX_PIECES)
        .then(|| best_division(&pieces, true).or_else(|| best_division(&pieces, false)));
    let Some(division) = division.flatten() else {
        return columns.push(pieces);
    };
    let mut parts = vec![Vec::new(); division.part_count];
    for (piece, part) in pieces.into_iter().zip(division.parts) {
        parts[part].push(piece);
    }
    for part in parts {
        divide(part, depth + 1, columns);
    }
}

/// Pieces that stay together.
struct Span {
    pieces: Range<usize>,
    left: f32,
    right: f32,
    y: f32,
    size: f32,
}

impl Span {
    fn crosses(&self, gutter: f32) -> bool {
        // An overfull line may reach a little into the next column.
        self.left < gutter - self.size && self.right > gutter + self.size
    }

    fn is_left_of(&self, gutter: f32) -> bool {
        self.left + self.right < 2.0 * gutter
    }

    fn ems(&self) -> f32 {
        (self.right - self.left) / self.size
    }
}

struct Division {
    /// For each piece, the part that it belongs to. Parts are numbered in reading order.
    parts: Vec<usize>,
    part_count: usize,
    /// How much text it puts side by side.
    score: f32,
}

fn best_division(pieces: &[Line], keeps_rows: bool) -> Option<Division> {
    let mut spans = Vec::new();
    let mut start = 0;
    for row in pieces.chunk_by(|a, b| keeps_rows && a.precedes_in_row(b)) {
        spans.push(Span {
            pieces: start..start + row.len(),
            left: row[0].left,
            right: row[row.len() - 1].right,
            y: row[0].y,
            size: row[0].size,
        });
        start += row.len();
    }
    spans.sort_by(|a, b| a.y.total_cmp(&b.y));
    // Of equals the leftmost wins, since the others are indents in its column.
    gutters(&spans)
        .into_iter()
        .filter_map(|gutter| divide_at(pieces, &spans, gutter, keeps_rows))
        .reduce(|best, next| {
            if next.score > 1.1 * best.score {
                next
            } else {
                best
            }
        })
}

/// Returns the places just before those where lines most often start, from left to right.
fn gutters(spans: &[Span]) -> Vec<f32> {
    let mut edges: Vec<_> = spans.iter().map(|span| span.left).collect();
    edges.sort_by(f32::total_cmp);
    let wide = spans.iter().filter(|span| span.ems() >= MIN_WIDTH / 2.0);
    let first_end = wide.map(|span| span.right).fold(f32::MAX, f32::min);
    edges.retain(|&edge| edge > first_end);
    let mut clusters: Vec<_> = edges.chunk_by(|a, b| b - a < 1.0).collect();
    clusters.sort_by_key(|cluster| Reverse(cluster.len()));
    clusters.truncate(MAX_TRIED_GUTTERS);
    let mut gutters: Vec<_> = clusters.iter().map(|cluster| cluster[0] - 1.0).collect();
    gutters.sort_by(f32::total_cmp);
    gutters
}

/// Divides spans that are sorted from top to bottom, if that gives any columns.
fn divide_at(pieces: &[Line], spans: &[Span], gutter: f32, trusts_order: bool) -> Option<Division> {
    let mut is_across = vec![false; spans.len()];
    for row in row_ranges(spans) {
        let crosses = spans[row.clone()].iter().any(|span| span.crosses(gutter));
        is_across[row].fill(crosses);
    }
    let mut division = Division {
        parts: vec![0; pieces.len()],
        part_count: 1,
        score: 0.0,
    };
    let mut start = 0;
    for flags in is_across.chunk_by(|a, b| a == b) {
        let band = &spans[start..start + flags.len()];
        start += flags.len();
        let score = if flags[0] {
            None
        } else {
            rate(band, gutter, trusts_order)
        };
        let current = division.part_count - 1;
        let text = band
            .iter()
            .flat_map(|span| pieces[span.pieces.start].text.chars().take(8));
        let starts_right = score.is_some() && is_mostly_right_to_left(text);
        let lead = if score.is_some() && !starts_right {
            lead_length(band, gutter)
        } else {
            0
        };
        for (index, span) in band.iter().enumerate() {
            let part = match score {
                None => current,
                Some(_) if index < lead => current,
                Some(_) if span.is_left_of(gutter) != starts_right => current + 1,
                Some(_) => current + 2,
            };
            division.parts[span.pieces.clone()].fill(part);
        }
        if let Some(score) = score {
            division.score += score;
            division.part_count += 3;
        }
    }
    (division.score > 0.0).then_some(division)
}

/// Counts the spans of the right side that are both above the left side and drawn before it, as a
/// short centred title is.
fn lead_length(band: &[Span], gutter: f32) -> usize {
    let left = || band.iter().filter(|span| span.is_left_of(gutter));
    let top = left().next().map_or(0.0, |span| span.y - span.size);
    let first_drawn = left().map(|span| span.pieces.start).min().unwrap_or(0);
    band.iter()
        .take_while(|span| span.y < top && span.pieces.start < first_drawn)
        .count()
}

fn row_ranges(spans: &[Span]) -> impl Iterator<Item = Range<usize>> {
    let rows = spans.chunk_by(|a, b| b.y - a.y < 0.3 * a.size.min(b.size));
    rows.scan(0, |end, row| {
        *end += row.len();
        Some(*end - row.len()..*end)
    })
}

/// Returns how much text a band has side by side, if its sides are columns and not a table's.
fn rate(band: &[Span], gutter: f32, trusts_order: bool) -> Option<f32> {
    let left = Side::of(band.iter().filter(|span| span.right <= gutter))?;
    let right = Side::of(band.iter().filter(|span| span.left >= gutter))?;
    let is_level = left.top <= right.bottom + right.size && right.top <= left.bottom + left.size;
    let is_balanced = left.ems.max(right.ems) < 1.5 * left.ems.min(right.ems);
    let are_columns = (trusts_order && is_drawn_side_by_side(band, gutter))
        || (left.is_prose && right.is_prose && is_balanced);
    (is_level && are_columns).then_some(left.length.min(right.length))
}

/// Whether one side was drawn after the other, but for a few floats and notes.
fn is_drawn_side_by_side(band: &[Span], gutter: f32) -> bool {
    let mut sides: Vec<_> = band
        .iter()
        .map(|s| (s.pieces.start, s.is_left_of(gutter)))
        .collect();
    sides.sort_unstable();
    let switches = sides
        .windows(2)
        .filter(|pair| pair[0].1 != pair[1].1)
        .count();
    switches <= (1 + band.len() / 12).min(4)
}

/// The text on one side of a gutter.
struct Side {
    top: f32,
    bottom: f32,
    size: f32,
    /// The width of its widest line.
    ems: f32,
    /// The width of all its lines together.
    length: f32,
    /// Whether it is mostly full lines, one right under the other.
    is_prose: bool,
}

impl Side {
    fn of<'a>(spans: impl Iterator<Item = &'a Span>) -> Option<Self> {
        let spans: Vec<_> = spans.collect();
        let (first, last) = (spans.first()?, spans.last()?);
        let ems = spans.iter().map(|span| span.ems()).fold(0.0, f32::max);
        let width = spans
            .iter()
            .map(|span| span.right - span.left)
            .fold(0.0, f32::max);
        let runs_on = |pair: &&[&Span]| {
            pair[0].right - pair[0].left > 0.75 * width
                && pair[1].y - pair[0].y < 1.7 * pair[0].size
        };
        let full_lines = spans.windows(2).filter(runs_on).count();
        (ems >= MIN_WIDTH).then(|| Self {
            top: first.y,
            bottom: last.y,
            size: first.size,
            ems,
            length: spans.iter().map(|span| span.right - span.left).sum(),
            is_prose: ems >= MIN_PROSE_WIDTH
                && full_lines >= 4
                && 5 * full_lines >= 3 * spans.len(),
        })
    }
}
