//! Guesses from a file's first lines whether it is a plain list or a table, and which column has
//! the entries.

use anyhow::Result;

use super::entries::{EntryParser, name_in_hosts_line};
use super::rows::{InputRow, Rows};

/// The separators to try. On a tie the earlier wins, and `None` means a plain list.
const SEPARATORS: [Option<u8>; 6] = [
    None,
    Some(b'\t'),
    Some(b';'),
    Some(b','),
    Some(b'|'),
    Some(b' '),
];
const MAX_COLUMNS: usize = 200;
/// Words that head a column of entries, in order of preference.
const HEADINGS: [&str; 11] = [
    "url", "uri", "seed", "link", "href", "website", "homepage", "domain", "host", "site",
    "address",
];

/// Where a file has its entries. The default is a plain list.
#[derive(Clone, Copy, Default)]
pub struct Layout {
    pub separator: Option<u8>,
    pub column: usize,
    /// The line number of the headings, or 0. Whatever comes before them is a title.
    pub heading_line: u64,
}

/// How well a layout fits. Higher is better, and the fields are compared in order.
#[derive(Default, PartialEq, PartialOrd)]
struct Score {
    /// The rank of the column's heading, if it has a known one and most rows below it have entries.
    heading_rank: Option<usize>,
    /// One point for each cell that is a clean entry, and one for each entry that has a scheme.
    entry_points: usize,
    /// URLs may hold commas and semicolons, so a tie goes to the plain list unless something else
    /// says that this is a table.
    is_table: bool,
}

/// Tries every separator and column on `sample`, and returns the layout that fits best. `is_csv`
/// says that the file's name ends in `.csv`.
pub fn detect(sample: &[String], is_csv: bool, parse: EntryParser) -> Result<Layout> {
    // A hosts file with tabs would pass for a table of addresses.
    if sample.iter().any(|line| is_hosts_line(line, parse)) {
        return Ok(Layout::default());
    }
    let mut best = Layout::default();
    let mut best_score = Score::default();
    for separator in SEPARATORS {
        let mut reader = Rows::new(sample.to_vec(), None, separator);
        let mut rows = Vec::new();
        while let Some(row) = reader.next_row()? {
            rows.push(row);
        }
        let width = rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
        for column in 0..width.min(MAX_COLUMNS) {
            if let Some((layout, score)) = try_column(&rows, separator, column, is_csv, parse)
                && score > best_score
            {
                best = layout;
                best_score = score;
            }
        }
    }
    Ok(best)
}

fn is_hosts_line(line: &str, parse: EntryParser) -> bool {
    let without_comment = line.split('#').next().unwrap_or_default();
    name_in_hosts_line(line).is_some() && parse(without_comment).is_ok()
}

/// Scores one column of `rows`, which were split at `separator`. Returns `None` if it has no entry.
fn try_column(
    rows: &[InputRow],
    separator: Option<u8>,
    column: usize,
    is_csv: bool,
    parse: EntryParser,
) -> Option<(Layout, Score)> {
    let entry_rows: Vec<&InputRow> = rows
        .iter()
        .filter(|row| parse(row.cell(column)).is_ok())
        .collect();
    let first_entry = entry_rows.first()?;
    let width = first_entry.cells.len();
    let (above, body) = rows.split_at(rows.partition_point(|row| row.line < first_entry.line));
    let heading = above
        .iter()
        .rfind(|row| heading_rank(row.cell(column)).is_some());

    let is_regular = width > 1 && entry_rows.iter().all(|row| row.cells.len() == width);
    let heading_fits = width > 1 && heading.is_some_and(|row| row.cells.len() == width);
    let has_table_hint = is_csv || above.iter().any(|row| row.cells.len() == width);
    let is_regular_table = is_regular && separator != Some(b' ') && has_table_hint;
    let is_table = separator == Some(b'\t') || heading_fits || is_regular_table;

    let entries = entry_rows.iter().map(|row| row.cell(column));
    let clean = entries.clone().filter(|cell| is_clean(cell)).count();
    let with_scheme = entries.filter(|cell| cell.contains("://")).count();
    let is_mostly_entries = 2 * clean > body.len();
    let heading_counts = is_mostly_entries && (is_table || separator.is_none());
    let score = Score {
        heading_rank: match heading {
            Some(row) if heading_counts => heading_rank(row.cell(column)),
            _ => None,
        },
        entry_points: clean + with_scheme,
        is_table: is_table && width > 1,
    };

    let heading_line = match (heading, above.last()) {
        (Some(row), _) => row.line,
        // The row above a regular table has its headings, even in a language that we do not know.
        (None, Some(row)) if is_table && is_regular => row.line,
        _ => 0,
    };
    Some((
        Layout {
            separator,
            column,
            heading_line,
        },
        score,
    ))
}

/// Whether a cell is free of the inner quotes and tabs that are left when a table's row is read
/// whole.
fn is_clean(cell: &str) -> bool {
    !cell.trim().trim_matches('"').contains(['"', '\t'])
}

/// Returns how well a heading suits a column of entries, if at all. Higher is better.
fn heading_rank(cell: &str) -> Option<usize> {
    let cell = cell.to_lowercase();
    let words: Vec<_> = cell
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    if words.len() > 3 {
        return None;
    }
    let is_named = |heading: &&str| {
        words
            .iter()
            .any(|word| word == heading || word.strip_suffix('s') == Some(heading))
    };
    let preference = HEADINGS.iter().position(is_named)?;
    Some(HEADINGS.len() - preference)
}
