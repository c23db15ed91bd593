//! Finds the numbers that a manuscript or a listing has beside its lines.

use crate::line::Line;

const MIN_RUN: usize = 8;

/// Takes the line numbers out of a page's pieces, and returns them.
pub fn remove(pieces: &mut Vec<Line>, body_size: f32) -> Vec<Line> {
    let is_small = |piece: &Line| piece.size <= 0.85 * body_size;
    let mut numbers: Vec<(usize, u32)> = (pieces.iter().enumerate())
        .filter(|(_, piece)| is_small(piece))
        .filter_map(|(index, piece)| Some((index, piece.text.parse().ok()?)))
        .collect();
    if numbers.len() < MIN_RUN {
        return Vec::new();
    }
    numbers.sort_by(|a, b| pieces[a.0].right.total_cmp(&pieces[b.0].right));
    let mut is_doomed = vec![false; pieces.len()];
    let is_aligned = |a: &Line, b: &Line| b.right - a.right < a.size;
    for column in numbers.chunk_by_mut(|a, b| is_aligned(&pieces[a.0], &pieces[b.0])) {
        column.sort_by(|a, b| pieces[a.0].y.total_cmp(&pieces[b.0].y));
        for run in column.chunk_by(|a, b| a.1.checked_add(1) == Some(b.1)) {
            // The numbers of a table's rows are followed by cells that are just as small.
            let is_cell = |&&(index, _): &&(usize, u32)| {
                let number = &pieces[index];
                let next = pieces.get(index + 1);
                next.is_some_and(|next| number.precedes_in_row(next) && next.has_size(number.size))
            };
            if run.len() >= MIN_RUN && 2 * run.iter().filter(is_cell).count() < run.len() {
                for &(index, _) in run {
                    is_doomed[index] = true;
                }
            }
        }
    }
    let mut flags = is_doomed.into_iter();
    pieces
        .extract_if(.., |_| flags.next() == Some(true))
        .collect()
}
