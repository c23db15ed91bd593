//! Joins the parts of a paragraph that the end of a column or a page has cut.

use std::ptr;

use crate::blocks::{Block, Kind, is_broken_word, is_full};
use crate::characters::ends_sentence;
use crate::markers::{has_leader, is_caption};

/// The most notes, captions and pieces of figures that may come between two parts.
const MAX_SKIPPED_BLOCKS: usize = 100;
/// The narrowest line of prose, in ems.
const MIN_PROSE_WIDTH: f32 = 10.0;

/// Returns the blocks with their parts joined. What came between the parts then follows them.
pub fn join(blocks: Vec<Block>) -> Vec<Block> {
    let mut joined: Vec<Block> = Vec::with_capacity(blocks.len());
    for block in blocks {
        match start_of(&joined, &block) {
            Some(index) => {
                let start = &mut joined[index];
                start.lines.extend(block.lines);
                (start.last_column, start.right) = (block.last_column, block.right);
            }
            None => joined.push(block),
        }
    }
    joined
}

/// Returns the index of the block that `rest` continues.
fn start_of(earlier: &[Block], rest: &Block) -> Option<usize> {
    let line = rest.first();
    if rest.kind == Kind::Code {
        let last = earlier.last()?;
        let is_cut = last.kind == Kind::Code && last.last_column.page != rest.first_column.page;
        return is_cut.then(|| earlier.len() - 1);
    }
    if rest.kind != Kind::Paragraph || rest.first_column.is_turned || is_caption(&line.text) {
        return None;
    }
    // The column of a block that is as large as the text, but may be part of a figure or a table.
    let mut scrap = None;
    let mut has_float = false;
    for (index, block) in earlier.iter().enumerate().rev().take(MAX_SKIPPED_BLOCKS) {
        let (last, column) = (block.last(), block.last_column);
        if block.is_heading() {
            return None;
        }
        if is_caption(&block.first().text) {
            has_float = true;
            continue;
        }
        if column.is_turned || (last.size < line.size && !last.has_size(line.size)) {
            continue;
        }
        let is_in_same_column = ptr::eq(column, rest.first_column);
        let is_short = last.width() < MIN_PROSE_WIDTH * last.size;
        if last.text.contains('\t') || (block.lines.len() == 1 && (is_short || is_in_same_column)) {
            scrap = Some(column);
            continue;
        }
        // A page of figures may come between the parts.
        let is_near = rest.first_column.page <= column.page + 2;
        let ends_column = !is_in_same_column && !scrap.is_some_and(|other| ptr::eq(other, column));
        // Without a caption, the scraps may be a formula, which belongs between the parts.
        let may_skip = scrap.is_none() || (has_float && line.text.starts_with(char::is_lowercase));
        return (is_near && ends_column && may_skip && runs_on(block, rest)).then_some(index);
    }
    None
}

fn runs_on(start: &Block, rest: &Block) -> bool {
    let (last, line) = (start.last(), rest.first());
    if start.kind == Kind::Code
        || !line.has_size(last.size)
        || has_leader(&last.text)
        || line.text.contains('\t')
    {
        return false;
    }
    let starts_small = line.text.starts_with(char::is_lowercase);
    if starts_small && is_broken_word(&last.text) {
        return true;
    }
    let is_indented = |block: &Block| {
        block
            .lines
            .get(1)
            .is_some_and(|next| block.first().left > next.left + 0.5 * next.size)
    };
    if !is_full(start, line) || is_indented(rest) {
        return false;
    }
    if ends_sentence(&last.text) {
        // Where paragraphs are indented, a line that is not goes on with the last.
        let is_flush = last.right > start.right - 0.3 * last.size;
        return is_flush && is_indented(start) && rest.lines.len() > 1;
    }
    starts_small || rest.lines.len() > 1 || ends_sentence(&line.text)
}
