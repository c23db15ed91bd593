//! Finds the lines that the bookmarks name.

use std::ops::Range;

use crate::bookmarks::Bookmark;
use crate::layout::Column;
use crate::markers::{has_leader, section_depth};
use crate::typography::Typography;

const MAX_TITLE_LINES: usize = 3;
// These bound the comparisons on one page.
const MAX_PAGE_LINES: usize = 1_000;
const MAX_PAGE_BOOKMARKS: usize = 100;

/// A heading that a bookmark names.
#[derive(Clone)]
pub struct Title {
    /// The indices of its lines in their column.
    pub lines: Range<usize>,
    pub level: usize,
}

/// Returns the titles in each column, in order.
pub fn titles(
    columns: &[Column],
    mut bookmarks: Vec<Bookmark>,
    typography: &Typography,
) -> Vec<Vec<Title>> {
    let mut titles = vec![Vec::new(); columns.len()];
    bookmarks.sort_by_key(|bookmark| bookmark.page);
    for bookmarks in bookmarks.chunk_by(|a, b| a.page == b.page) {
        let page = bookmarks[0].page;
        let start = columns.partition_point(|column| column.page < page);
        let end = columns.partition_point(|column| column.page <= page);
        let mut candidates: Vec<_> = (start..end)
            .flat_map(|index| candidates(&columns[index], index, typography))
            .take(MAX_PAGE_LINES * MAX_TITLE_LINES)
            .collect();
        for bookmark in bookmarks.iter().take(MAX_PAGE_BOOKMARKS) {
            let keys = Keys::of(&bookmark.title);
            let matching = candidates
                .iter()
                .filter(|candidate| candidate.keys.matches(&keys));
            // The same words may also be in a figure, or end a paragraph.
            let Some(best) = matching.min_by(|a, b| b.prominence.total_cmp(&a.prominence)) else {
                continue;
            };
            let (column, lines) = (best.column, best.lines.clone());
            candidates.retain(|c| {
                c.column != column || c.lines.end <= lines.start || c.lines.start >= lines.end
            });
            titles[column].push(Title {
                lines,
                level: bookmark.level,
            });
        }
    }
    for titles in &mut titles {
        titles.sort_by_key(|title: &Title| title.lines.start);
    }
    titles
}

struct Candidate {
    column: usize,
    lines: Range<usize>,
    keys: Keys,
    prominence: f32,
}

fn candidates(column: &Column, index: usize, typography: &Typography) -> Vec<Candidate> {
    let lines = &column.lines[..column.lines.len().min(MAX_PAGE_LINES)];
    let mut candidates = Vec::new();
    for (start, first) in lines.iter().enumerate() {
        let is_apart =
            start == 0 || (first.y - lines[start - 1].y).abs() > 1.1 * typography.leading(first);
        let is_bold = typography.is_bold(first);
        if !(is_apart || is_bold || first.size > 1.1 * typography.size) || has_leader(&first.text) {
            continue;
        }
        let mut text = String::new();
        for (offset, line) in lines[start..].iter().take(MAX_TITLE_LINES).enumerate() {
            text.extend([&line.text, " "]);
            candidates.push(Candidate {
                column: index,
                lines: start..start + offset + 1,
                keys: Keys::of(&text),
                prominence: first.size.min(line.size) + f32::from(is_bold) + 0.1 * offset as f32,
            });
        }
    }
    candidates
}

/// A title's letters and digits, with and without its number. Either side may lack the number.
struct Keys {
    whole: String,
    /// Where the part after the number starts.
    name_start: usize,
}

impl Keys {
    fn of(text: &str) -> Self {
        let key = |text: &str| {
            text.to_lowercase()
                .replace(|c: char| !c.is_alphanumeric(), "")
        };
        let mut words = text.split_whitespace();
        let (first, second) = (
            words.next().unwrap_or_default(),
            words.next().unwrap_or_default(),
        );
        let is_number = |word: &str| {
            let word = word.trim_end_matches(['.', ':']);
            word.len() <= 3
                && word
                    .bytes()
                    .all(|b| b.is_ascii_digit() || b"IVX".contains(&b))
                || matches!(word.as_bytes(), [b'A'..=b'Z'])
        };
        let name_start = if section_depth(text).is_some() || is_number(first) {
            key(first).len()
        } else if is_number(second)
            && first.chars().all(char::is_alphabetic)
            && words.next().is_some()
        {
            // As in "Appendix B Tides".
            key(first).len() + key(second).len()
        } else {
            0
        };
        Self {
            whole: key(text),
            name_start,
        }
    }

    fn name(&self) -> &str {
        self.whole.get(self.name_start..).unwrap_or_default()
    }

    fn matches(&self, other: &Self) -> bool {
        let theirs = [other.whole.as_str(), other.name()];
        [self.whole.as_str(), self.name()]
            .iter()
            .any(|key| !key.is_empty() && theirs.contains(key))
    }
}
