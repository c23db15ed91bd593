//! Finds the headings that the outline lacks by their type, and gives every heading a level.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::blocks::{Block, Kind};
use crate::markers::{Marker, has_leader, is_caption, list_marker, section_depth};
use crate::typography::{Typography, size_class};

const MAX_LEVEL: usize = 6;
const MAX_LINES: usize = 4;
const MAX_BYTES: usize = 240;
/// Type this many times the text's size is a heading's with no other sign.
const LARGE: f32 = 1.35;

/// How a heading is set. The more prominent sorts first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Style {
    size: Reverse<i32>,
    /// How many parts its number has, or 1 if it has none.
    depth: usize,
    is_capitals: Reverse<bool>,
}

impl Style {
    fn of(block: &Block, typography: &Typography) -> Self {
        let line = block.last();
        Self {
            size: Reverse(size_class(line.size)),
            depth: section_depth(&block.first().text).unwrap_or(1),
            // In larger type, capitals are more often an acronym than a rank.
            is_capitals: Reverse(line.size < 1.1 * typography.size && is_capitals(&line.text)),
        }
    }
}

pub fn mark(blocks: &mut Vec<Block>, typography: &Typography) {
    // From the end, since a heading may be known by the one under it.
    let mut is_found = vec![false; blocks.len()];
    for index in (0..blocks.len()).rev() {
        let next = blocks
            .get(index + 1)
            .map(|next| (next, is_found[index + 1] || next.is_heading()));
        is_found[index] = looks_like_heading(&blocks[index], next, typography);
    }
    let title = title_index(blocks, &is_found, typography);
    // A title that the outline lacks goes above the outline's first level.
    let shift = usize::from(title.is_some());
    let mut levels = BTreeMap::new();
    for (index, block) in blocks
        .iter()
        .enumerate()
        .filter(|&(index, _)| Some(index) != title)
    {
        if let Kind::Heading(level) = block.kind {
            let known = levels.entry(Style::of(block, typography)).or_insert(None);
            *known = Some(known.unwrap_or(usize::MAX).min(level + shift));
        } else if is_found[index] {
            levels.entry(Style::of(block, typography)).or_insert(None);
        }
    }
    fill_levels(&mut levels, shift);
    for (index, block) in blocks.iter_mut().enumerate() {
        let level = match block.kind {
            _ if Some(index) == title => Some(1),
            Kind::Heading(level) => Some(level + shift),
            _ if is_found[index] => levels[&Style::of(block, typography)],
            _ => None,
        };
        if let Some(level) = level {
            block.kind = Kind::Heading(level.min(MAX_LEVEL));
        }
    }
    join_labels(blocks);
}

/// Puts each style that the outline lacks one level under the last, but not under a lesser style.
fn fill_levels(levels: &mut BTreeMap<Style, Option<usize>>, mut last: usize) {
    let mut limits: Vec<_> = (levels.values().rev())
        .scan(MAX_LEVEL, |limit, level| {
            *limit = level.unwrap_or(*limit);
            Some(*limit)
        })
        .collect();
    for level in levels.values_mut() {
        let limit = limits.pop().unwrap_or(MAX_LEVEL);
        last = *level.get_or_insert((last + 1).min(limit));
    }
}

/// Returns the heading on the first page that is larger than any other there, unless its style
/// is used again.
fn title_index(blocks: &[Block], is_found: &[bool], typography: &Typography) -> Option<usize> {
    let headings = || {
        (blocks.iter().enumerate()).filter(|&(index, block)| is_found[index] || block.is_heading())
    };
    let first_page = blocks.first()?.first_column.page;
    let (index, title) = headings()
        .take_while(|(_, block)| block.first_column.page == first_page)
        .min_by_key(|(_, block)| Style::of(block, typography))?;
    let style = Style::of(title, typography);
    let copies = headings()
        .filter(|(_, block)| Style::of(block, typography) == style)
        .count();
    let is_first = headings().next().is_some_and(|(first, _)| first == index);
    let is_title = copies == 1
        || (is_first
            && section_depth(&title.first().text).is_none()
            && blocks.iter().any(Block::is_heading));
    (is_title && !title.is_heading()).then_some(index)
}

/// `next` is the block after it, with whether that is a heading.
fn looks_like_heading(
    block: &Block,
    next: Option<(&Block, bool)>,
    typography: &Typography,
) -> bool {
    let (first, last) = (block.first(), block.last());
    let bytes: usize = block.lines.iter().map(|line| line.text.len()).sum();
    if block.lines.len() > MAX_LINES
        || bytes > MAX_BYTES
        || block.is_heading()
        || block.first_column.is_turned
    {
        return false;
    }
    let scale = first.size / typography.size;
    let is_numbered = section_depth(&first.text).is_some();
    let name = first
        .text
        .split_once('\t')
        .filter(|_| is_numbered)
        .map_or(&*first.text, |(_, name)| name);
    let letters = name.chars().filter(|c| c.is_alphabetic()).count();
    if letters < 2
        || 2 * letters < name.chars().count().min(12)
        || name.contains('\t')
        || has_leader(&last.text)
        || is_caption(name)
        || matches!(list_marker(name), Some((Marker::Bullet | Marker::Dash, _)))
        || (block.kind == Kind::Code && scale < LARGE)
    {
        return false;
    }
    let Some((next, next_is_heading)) = next else {
        return scale >= LARGE;
    };
    let is_bold = block.lines.iter().all(|line| typography.is_bold(line));
    let is_sentence = last.text.ends_with(['.', ',', ';']) && !(is_numbered && is_bold);
    if scale >= LARGE {
        return !is_sentence || bytes < MAX_BYTES / 4;
    }
    let text = next.first();
    let heads_text = next_is_heading && text.size <= first.size
        || (text.size < 1.1 * typography.size
            && text.size > 0.7 * typography.size
            && !text.text.contains('\t')
            && !has_leader(&text.text)
            && (next.lines.len() > 1
                || next.kind != Kind::Paragraph
                || text.width() > 12.0 * text.size
                || first.left >= text.left - 3.0 * text.size && !typography.is_bold(text)));
    let stands_out = (is_bold && scale > 0.85)
        || (scale > 1.12
            && (is_numbered || (block.lines.len() == 1 && first.left < text.left + text.size)))
        || (is_numbered && scale > 0.85 && block.lines.len() == 1 && is_capitals(name));
    stands_out
        && heads_text
        && !is_sentence
        && block.lines.len() <= 2
        && !name.starts_with(char::is_lowercase) | (scale > 1.12)
}

fn is_capitals(text: &str) -> bool {
    !text.contains(char::is_lowercase) && text.chars().filter(|c| c.is_uppercase()).count() >= 5
}

/// Joins a label such as "Chapter 3" to the heading under it.
fn join_labels(blocks: &mut Vec<Block>) {
    blocks.dedup_by(|next, label| {
        let mut words = label.first().text.split(' ');
        let is_label = label.lines.len() == 1
            && label.is_heading()
            && next.is_heading()
            && label.first_column.page == next.first_column.page
            && next.first().size >= label.first().size
            && words
                .next()
                .is_some_and(|word| word.chars().all(char::is_alphabetic))
            && words
                .next()
                .is_some_and(|word| word.len() <= 3 && !word.contains(char::is_lowercase))
            && words.next().is_none();
        if is_label {
            label.lines.append(&mut next.lines);
            label.kind = next.kind;
        }
        is_label
    });
}
