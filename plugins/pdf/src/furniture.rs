//! Finds running heads, running feet and page numbers.
//!
//! A row is one only if it is at a page's edge, is set apart from the text, and either recurs at
//! that height on other pages or has a number that counts the pages.

use foldhash::HashMap;

use crate::glyphs::Page;
use crate::line::Line;

/// The share of a page's height, at either end, in which furniture may be.
const MARGIN: f32 = 0.22;
const MAX_ROWS: usize = 3;
const MAX_ROW_BYTES: usize = 300;
/// The least distance to the baseline of the text, in ems.
const MIN_GAP: f32 = 1.6;

/// A row at the edge of a page.
struct Row {
    page: usize,
    /// Its pieces' indices.
    pieces: Vec<usize>,
    /// Its height on the page, roughly.
    level: i32,
    words: Vec<String>,
    /// Whether a number that starts or ends it is a piece of its own.
    has_lone_number: bool,
    /// Whether there is a gap between it and the next row inwards.
    is_apart: bool,
}

impl Row {
    /// Returns, for each number in it, its place and how far it is ahead of the page's index.
    fn offsets(&self) -> impl Iterator<Item = (usize, i64)> {
        let words = self.words.iter().enumerate();
        words.filter_map(|(at, word)| Some((at, number(word)? - self.page as i64)))
    }
}

/// Takes the furniture out of the pages, and returns it.
pub fn remove(pages: &mut [Page], body_size: f32) -> Vec<Line> {
    let edges: Vec<_> = (pages.iter().enumerate())
        .flat_map(|(index, page)| [true, false].map(|top| edge_rows(page, index, top, body_size)))
        .collect();
    let census = Census::of(&edges, pages.len());
    let mut doomed = vec![Vec::new(); pages.len()];
    for rows in &edges {
        let count = rows
            .iter()
            .take_while(|row| census.is_furniture(row))
            .count();
        let count = rows[..count]
            .iter()
            .rposition(|row| row.is_apart)
            .map_or(0, |last| last + 1);
        for row in &rows[..count] {
            doomed[row.page].extend(&row.pieces);
        }
    }
    let mut furniture = Vec::new();
    for (page, doomed) in pages.iter_mut().zip(doomed) {
        let mut indices = 0..;
        let is_doomed = |_: &mut Line| indices.next().is_some_and(|at: usize| doomed.contains(&at));
        furniture.extend(page.pieces.extract_if(.., is_doomed));
    }
    furniture
}

/// Returns the rows at the top or the bottom of a page, from the edge inwards.
fn edge_rows(page: &Page, index: usize, is_top: bool, body_size: f32) -> Vec<Row> {
    let depth = |piece: &Line| {
        if is_top {
            piece.y
        } else {
            page.height - piece.y
        }
    };
    let upright = page
        .pieces
        .iter()
        .enumerate()
        .filter(|(_, piece)| piece.angle == 0);
    let mut pieces: Vec<_> = upright.collect();
    pieces.sort_by(|(_, a), (_, b)| depth(a).total_cmp(&depth(b)));
    let mut all = pieces
        .chunk_by_mut(|(_, a), (_, b)| depth(b) - depth(a) < 0.4 * a.size)
        .peekable();
    let mut rows = Vec::new();
    while rows.len() < MAX_ROWS
        && let Some(row) = all.next()
    {
        row.sort_by(|(_, a), (_, b)| a.left.total_cmp(&b.left));
        let (first, last) = (row[0].1, row[row.len() - 1].1);
        let is_only_number = row.len() == 1 && number(&first.text).is_some();
        let is_heading = !is_only_number && row.iter().all(|(_, p)| p.size > 1.25 * body_size);
        let bytes: usize = row.iter().map(|(_, piece)| piece.text.len()).sum();
        if depth(first) > MARGIN * page.height || is_heading || bytes > MAX_ROW_BYTES {
            break;
        }
        let words = row
            .iter()
            .flat_map(|(_, piece)| piece.text.split(|c: char| !c.is_alphanumeric()));
        let gap = all
            .peek()
            .map_or(f32::MAX, |next| depth(next[0].1) - depth(first));
        rows.push(Row {
            page: index,
            pieces: row.iter().map(|&(at, _)| at).collect(),
            level: (depth(first) / 4.0) as i32 * if is_top { 1 } else { -1 },
            words: words
                .filter(|word| !word.is_empty())
                .map(str::to_lowercase)
                .collect(),
            has_lone_number: number(&first.text).or(number(&last.text)).is_some(),
            is_apart: gap > MIN_GAP * first.size.min(body_size),
        });
    }
    rows
}

/// How often things recur in the rows at the pages' edges.
struct Census {
    page_count: usize,
    /// By level and offset, the rows that have such a number.
    offsets: HashMap<(i32, i64), usize>,
    /// By level and words, with and without any page number: the pages that have such a row.
    texts: HashMap<(i32, String), Vec<usize>>,
    /// By level, how many rows there are, and how many of them a nearby page repeats.
    levels: HashMap<i32, (usize, usize)>,
    /// By offset, the rows that start or end with such a number, set apart.
    lone_offsets: HashMap<i64, usize>,
}

impl Census {
    fn of(edges: &[Vec<Row>], page_count: usize) -> Self {
        let mut census = Self {
            page_count,
            offsets: HashMap::default(),
            texts: HashMap::default(),
            levels: HashMap::default(),
            lone_offsets: HashMap::default(),
        };
        for row in edges.iter().flatten() {
            let mut offsets: Vec<_> = row.offsets().map(|(_, offset)| offset).collect();
            offsets.sort_unstable();
            offsets.dedup();
            for offset in offsets {
                *census.offsets.entry((row.level, offset)).or_default() += 1;
                *census.lone_offsets.entry(offset).or_default() += usize::from(row.has_lone_number);
            }
        }
        for row in edges.iter().flatten() {
            let [whole, unnumbered] = census.text_keys(row);
            if unnumbered != whole {
                census.texts.entry(unnumbered).or_default().push(row.page);
            }
            census.texts.entry(whole).or_default().push(row.page);
        }
        for row in edges.iter().flatten() {
            let pages = census.pages_like(row);
            let nearby = pages.partition_point(|&page| page <= row.page + 2)
                - pages.partition_point(|&page| page + 2 < row.page);
            let (all, repeated) = census.levels.entry(row.level).or_default();
            *all += 1;
            *repeated += usize::from(nearby > 1);
        }
        census
    }

    /// Returns the place of a row's page number, and on how many pages the count holds.
    fn page_number(&self, row: &Row) -> Option<(usize, usize)> {
        row.offsets()
            .map(|(at, offset)| (at, self.offsets[&(row.level, offset)]))
            .filter(|&(_, count)| count >= 2)
            .min_by_key(|&(_, count)| std::cmp::Reverse(count))
    }

    fn text_keys(&self, row: &Row) -> [(i32, String); 2] {
        [None, self.page_number(row).map(|(at, _)| at)].map(|number| {
            let words = row
                .words
                .iter()
                .enumerate()
                .filter(|&(at, _)| Some(at) != number);
            (row.level, words.flat_map(|(_, word)| [word, " "]).collect())
        })
    }

    fn pages_like(&self, row: &Row) -> &[usize] {
        let [whole, unnumbered] = self.text_keys(row).map(|key| &self.texts[&key]);
        if whole.len() > unnumbered.len() {
            whole
        } else {
            unnumbered
        }
    }

    fn is_furniture(&self, row: &Row) -> bool {
        let copies = self.pages_like(row).len();
        // Many pages of a manual start with "Examples" by chance, but most rows at that level differ.
        let (all, repeated) = self.levels[&row.level];
        let recurs =
            copies >= 2 && 2 * repeated > all && repeated >= (self.page_count / 5).clamp(2, 40);
        let is_numbered = self.page_number(row).is_some_and(|(at, count)| {
            let is_at_end = at == 0 || at + 1 == row.words.len();
            let is_common = count >= (self.page_count / 8).clamp(2, 8);
            (copies >= 2 && is_common)
                || (is_at_end && row.has_lone_number && (is_common || count >= 3))
        });
        // A title page or a chapter's first has its number elsewhere than the rest.
        let is_only_number = row.words.len() == 1
            && row
                .offsets()
                .any(|(_, offset)| offset == 1 || self.lone_offsets[&offset] >= 2);
        !row.words.is_empty() && (recurs || is_numbered || is_only_number)
    }
}

/// Reads a page number in Arabic or small Roman numerals.
fn number(word: &str) -> Option<i64> {
    if word.is_empty() || word.len() > 7 {
        return None;
    }
    let value_of = |numeral| match numeral {
        'i' => Some(1),
        'v' => Some(5),
        'x' => Some(10),
        'l' => Some(50),
        _ => None,
    };
    let roman = word.chars().try_rfold((0, 0), |(sum, greatest), numeral| {
        let value: i64 = value_of(numeral)?;
        Some((
            if value < greatest {
                sum - value
            } else {
                sum + value
            },
            greatest.max(value),
        ))
    });
    word.parse().ok().or(roman.map(|(sum, _)| sum))
}
