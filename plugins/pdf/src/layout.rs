//! Puts a document's lines in reading order.

use std::cmp::Reverse;

use crate::characters::to_logical_order;
use crate::glyphs::Page;
use crate::line::Line;
use crate::{columns, rows};

/// Lines that are read one after the other, on one page.
pub struct Column {
    /// The page's index.
    pub page: usize,
    pub lines: Vec<Line>,
    pub left: f32,
    pub right: f32,
    /// Whether it runs in another direction than most of its page, as a stamp or an axis label does.
    pub is_turned: bool,
}

impl Column {
    pub fn width(&self) -> f32 {
        self.right - self.left
    }
}

pub fn columns(pages: Vec<Page>) -> Vec<Column> {
    let mut all = Vec::new();
    for (index, page) in pages.into_iter().enumerate() {
        for (rank, pieces) in by_direction(page.pieces).into_iter().enumerate() {
            for pieces in columns::split(rows::mend(pieces)) {
                let mut lines = rows::arrange(pieces);
                for line in &mut lines {
                    to_logical_order(&mut line.text);
                }
                let (left, right) = margins(&lines);
                all.push(Column {
                    page: index,
                    lines,
                    left,
                    right,
                    is_turned: rank > 0,
                });
            }
        }
    }
    all
}

/// Groups pieces by their direction, with the most text first.
fn by_direction(mut pieces: Vec<Line>) -> Vec<Vec<Line>> {
    pieces.sort_by_key(|piece| piece.angle);
    let mut groups: Vec<Vec<Line>> = Vec::new();
    for piece in pieces {
        match groups.last_mut() {
            Some(group) if group[0].angle == piece.angle => group.push(piece),
            _ => groups.push(vec![piece]),
        }
    }
    groups.sort_by_cached_key(|group| Reverse(group.iter().map(|p| p.text.len()).sum::<usize>()));
    groups
}

/// Returns the left and right edges of some lines, less the few that stick out.
fn margins(lines: &[Line]) -> (f32, f32) {
    let edge = |of: fn(&Line) -> f32| {
        let mut edges: Vec<_> = lines.iter().map(of).collect();
        *edges
            .select_nth_unstable_by(lines.len() / 10, f32::total_cmp)
            .1
    };
    (edge(|line| line.left), -edge(|line| -line.right))
}
