//! Makes lines of the pieces in one column.
//!
//! The order of drawing is kept where it can be right, since it knows a table's cells and a
//! formula's parts better than their places do.

use crate::line::Line;

/// With more lines, a column is a chart or a map, and is left in the order of drawing.
const MAX_SORTED_LINES: usize = 2_000;

/// Joins pieces that touch, in whatever order they were drawn, and drops those drawn twice.
pub fn mend(pieces: Vec<Line>) -> Vec<Line> {
    let mut pieces: Vec<_> = pieces.into_iter().enumerate().collect();
    pieces.sort_by(|(_, a), (_, b)| a.y.total_cmp(&b.y));
    for row in pieces.chunk_by_mut(|(_, a), (_, b)| b.y - a.y < 0.1 * a.size) {
        row.sort_by(|(_, a), (_, b)| a.left.total_cmp(&b.left));
    }
    pieces.dedup_by(|(later, next), (earlier, piece)| {
        let em = piece.size.min(next.size);
        if (next.y - piece.y).abs() > 0.1 * em {
            return false;
        }
        let is_copy = next.text == piece.text && (next.left - piece.left).abs() < 0.2 * em;
        let touches = (-0.3 * em..0.5 * em).contains(&(next.left - piece.right));
        if touches && !is_copy {
            piece.append(next);
            *earlier = (*earlier).min(*later);
        }
        is_copy || touches
    });
    pieces.sort_by_key(|&(index, _)| index);
    pieces.into_iter().map(|(_, piece)| piece).collect()
}

/// Returns the lines that the pieces make, in reading order.
pub fn arrange(pieces: Vec<Line>) -> Vec<Line> {
    let lines = join(pieces);
    if lines.len() > MAX_SORTED_LINES {
        return lines;
    }
    // A step up and to the right leads to the next cell. Any other step up starts something new.
    let goes_on = |a: &Line, b: &Line| b.y > a.y - 0.8 * a.size || b.left >= a.right;
    let mut sorted: Vec<Line> = Vec::with_capacity(lines.len());
    for run in lines.chunk_by(goes_on) {
        let bottom = run.iter().map(|line| line.y).fold(f32::MIN, f32::max);
        let top = &run[0];
        let is_below = |line: &Line| line.y > top.y + 0.5 * top.size;
        let at = sorted.iter().position(is_below);
        let at = at
            .filter(|&at| sorted[at].y > bottom)
            .unwrap_or(sorted.len());
        sorted.splice(at..at, run.iter().cloned());
    }
    join(sorted)
}

fn join(mut pieces: Vec<Line>) -> Vec<Line> {
    pieces.dedup_by(|next, line| {
        let is_same_row = line.precedes_in_row(next);
        if is_same_row {
            line.append(next);
        }
        is_same_row
    });
    pieces
}
