//! Reads entries from a plain list, or from the right column of a spreadsheet export.
//!
//! The layout is settled from the first lines, and the rest is streamed.

use std::collections::VecDeque;
use std::path::Path;

use anyhow::{Context, Result};
use crawlhost_util::format::{clip, count};
use csv_core::ReadRecordResult;

use super::entries::name_in_hosts_line;
use super::text::Lines;

const SAMPLE_LINES: usize = 200;
const MAX_COMPLAINTS: u64 = 20;
/// A quote that is still open after this many lines was a mistake.
const MAX_LINES_IN_CELL: usize = 50;
const ONE_EACH: &str = "put only one on a line, or use CSV with a column headed URL";
/// In order of preference.
const HEADINGS: [&str; 11] = [
    "url", "uri", "seed", "link", "href", "website", "homepage", "domain", "host", "site",
    "address",
];

/// Gives the entry that a cell stands for, or what is wrong with it.
type Parser = fn(&str) -> Result<String, String>;

#[derive(Clone, Copy, Default)]
struct Layout {
    separator: Option<u8>,
    column: usize,
    /// The line number of the headings, or 0. Whatever comes before them is a title.
    heading_line: u64,
}

pub struct List {
    name: String,
    rows: Rows,
    layout: Layout,
    parse: Parser,
    complaints: u64,
    /// No entry has come yet, and that has not been said.
    is_bare: bool,
    /// A line that may hold more than its entry has been reported.
    has_doubted: bool,
}

/// Splits lines into cells.
struct Rows {
    ahead: VecDeque<String>,
    rest: Option<Lines>,
    number: u64,
    splitter: Option<csv_core::Reader>,
}

impl Rows {
    fn new(ahead: VecDeque<String>, rest: Option<Lines>, separator: Option<u8>) -> Self {
        let splitter =
            separator.map(|separator| csv_core::ReaderBuilder::new().delimiter(separator).build());
        Self {
            ahead,
            rest,
            number: 0,
            splitter,
        }
    }

    fn peek(&mut self, index: usize) -> Result<Option<&str>> {
        if let Some(rest) = self.rest.as_mut().filter(|_| index >= self.ahead.len()) {
            match rest.next()? {
                Some(line) => self.ahead.push_back(line),
                // A terminal would wait for more after its end of input.
                None => self.rest = None,
            }
        }
        Ok(self.ahead.get(index).map(String::as_str))
    }

    /// The next row that is not blank or a comment, with the number of its first line.
    fn next(&mut self) -> Result<Option<(u64, Vec<String>)>> {
        while self.peek(0)?.is_some() {
            let mut row = self.ahead.pop_front().unwrap_or_default();
            self.number += 1;
            let number = self.number;
            if row.trim().is_empty()
                || row.trim_start().starts_with(['#', '!'])
                    && !row.starts_with("#,")
                    && !row.starts_with("#;")
            {
                continue;
            }
            if self.splitter.is_none() {
                let comment = [" #", "\t#"].iter().filter_map(|mark| row.find(mark)).min();
                row.truncate(comment.unwrap_or(row.len()));
                return Ok(Some((number, vec![row])));
            }
            let first_line = row.clone();
            for extra in 0..MAX_LINES_IN_CELL {
                if let Some(cells) = self.split(&row) {
                    self.ahead.drain(..extra);
                    self.number += extra as u64;
                    return Ok(Some((number, cells)));
                }
                let Some(more) = self.peek(extra)? else { break };
                row.extend(["\n", more]);
            }
            return Ok(Some((
                number,
                self.split(&first_line.replace('"', "")).unwrap_or_default(),
            )));
        }
        Ok(None)
    }

    /// `None` if a quote is still open.
    fn split(&mut self, row: &str) -> Option<Vec<String>> {
        let (splitter, row) = (self.splitter.as_mut()?, format!("{row}\n"));
        let (mut text, mut ends) = (vec![0; row.len() + 1], vec![0; row.len() + 1]);
        splitter.reset();
        let (result, _, _, cells) = splitter.read_record(row.as_bytes(), &mut text, &mut ends);
        let starts = [0].into_iter().chain(ends.iter().copied());
        let cell = |(start, end): (usize, &usize)| {
            String::from_utf8_lossy(&text[start..*end]).trim().into()
        };
        (result == ReadRecordResult::Record).then(|| starts.zip(&ends[..cells]).map(cell).collect())
    }
}

impl List {
    /// `-` is standard input.
    pub fn open(path: &Path, parse: Parser) -> Result<Self> {
        let name = if path.as_os_str() == "-" {
            "stdin".into()
        } else {
            path.display().to_string()
        };
        let start = || {
            let mut rows = Rows::new(VecDeque::new(), Some(Lines::open(path)?), None);
            (0..SAMPLE_LINES).try_for_each(|line| rows.peek(line).map(drop))?;
            anyhow::ensure!(
                !rows.ahead.iter().any(|line| line.contains('\0')),
                "it is not text; save it as CSV"
            );
            let is_sheet = path
                .extension()
                .is_some_and(|extension| extension.eq_ignore_ascii_case("csv"));
            let layout = survey(&rows.ahead, is_sheet, parse)?;
            Ok((Rows::new(rows.ahead, rows.rest, layout.separator), layout))
        };
        let (rows, layout) = start().with_context(|| format!("cannot read {name}"))?;
        Ok(Self {
            name,
            rows,
            layout,
            parse,
            complaints: 0,
            is_bare: true,
            has_doubted: false,
        })
    }

    /// A bad line is reported and skipped.
    pub fn next(&mut self) -> Result<Option<String>> {
        let entry = self.next_entry()?;
        // A failed export must not pass for a blocklist.
        if std::mem::take(&mut self.is_bare) && entry.is_none() {
            tracing::warn!("{} has no entries", self.name);
        }
        Ok(entry)
    }

    fn next_entry(&mut self) -> Result<Option<String>> {
        while let Some((number, cells)) = self
            .rows
            .next()
            .with_context(|| format!("cannot read {}", self.name))?
        {
            let cell = cells.get(self.layout.column).map_or("", |cell| cell.trim());
            if number <= self.layout.heading_line
                || cells.iter().all(|cell| cell.is_empty())
                || cells[0].starts_with("sep=")
            {
                continue;
            }
            // A row with too few cells, such as a URL pasted at the end, still says what it means.
            let lone = || {
                cells
                    .iter()
                    .filter(|cell| cell.contains("://"))
                    .find_map(|cell| (self.parse)(cell).ok())
            };
            let problem = match (self.parse)(cell) {
                Ok(entry) => {
                    if may_hold_more(cell) && !std::mem::replace(&mut self.has_doubted, true) {
                        let (name, cell) = (&self.name, clip(cell, 100));
                        tracing::warn!(
                            "{name}:{number}: '{cell}' and any like it are each read as one URL; {ONE_EACH}"
                        );
                    }
                    return Ok(Some(entry));
                }
                Err(_) if cells.len() <= self.layout.column && lone().is_some() => {
                    return Ok(lone());
                }
                Err(_) if cell.is_empty() => format!("column {} is empty", self.layout.column + 1),
                Err(problem) => format!("'{}': {problem}", clip(cell, 100)),
            };
            self.complaints += 1;
            if self.complaints <= MAX_COMPLAINTS {
                tracing::warn!("{}:{number}: skipped {problem}", self.name);
            }
        }
        if let Some(more @ 1..) = std::mem::take(&mut self.complaints).checked_sub(MAX_COMPLAINTS) {
            tracing::warn!("{}: skipped {}", self.name, count(more, "more bad line"));
        }
        Ok(None)
    }
}

/// A URL may hold spaces and commas, but more often they come before a note or a second URL.
fn may_hold_more(cell: &str) -> bool {
    let cell = name_in_hosts_line(cell).unwrap_or(cell);
    cell.contains(' ')
        || cell.ends_with([',', ';'])
        || cell.contains(",http")
        || cell.contains(";http")
}

/// How well a heading suits a column of entries; higher is better.
fn heading_rank(cell: &str) -> Option<usize> {
    let cell = cell.to_lowercase();
    let words: Vec<_> = cell
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let names = |heading: &&str| {
        words
            .iter()
            .any(|word| word.strip_suffix('s') == Some(heading) || word == heading)
    };
    HEADINGS
        .iter()
        .rev()
        .rposition(names)
        .filter(|_| words.len() <= 3)
}

/// Tries every separator and column, and takes the one that gives the most entries. URLs may hold commas
/// and semicolons, so a tie goes to the plain list unless something else says that this is a table.
fn survey(sample: &VecDeque<String>, is_sheet: bool, parse: Parser) -> Result<Layout> {
    // A hosts file with tabs would pass for a table of addresses.
    let is_hosts_line = |line: &String| {
        name_in_hosts_line(line).is_some()
            && line
                .split('#')
                .next()
                .is_some_and(|line| parse(line).is_ok())
    };
    if sample.iter().any(is_hosts_line) {
        return Ok(Layout::default());
    }
    let mut best = (Default::default(), Layout::default());
    for separator in [
        None,
        Some(b'\t'),
        Some(b';'),
        Some(b','),
        Some(b'|'),
        Some(b' '),
    ] {
        let mut source = Rows::new(sample.clone(), None, separator);
        let rows = std::iter::from_fn(|| source.next().transpose()).collect::<Result<Vec<_>>>()?;
        for column in 0..rows
            .iter()
            .map(|(_, cells)| cells.len())
            .max()
            .unwrap_or(0)
            .min(200)
        {
            let cell = |cells: &'_ [String]| cells.get(column).cloned().unwrap_or_default();
            let good: Vec<_> = rows
                .iter()
                .filter(|(_, cells)| parse(&cell(cells)).is_ok())
                .collect();
            let Some((first, first_cells)) = good.first() else {
                continue;
            };
            let above = || rows.iter().take_while(|(number, _)| number < first);
            let heading = above()
                .filter_map(|(number, cells)| {
                    Some((*number, heading_rank(&cell(cells))?, cells.len()))
                })
                .last();
            let is_regular = first_cells.len() > 1
                && good
                    .iter()
                    .all(|(_, cells)| cells.len() == first_cells.len());
            let is_table = separator == Some(b'\t')
                || heading.is_some_and(|(.., width)| width > 1 && width == first_cells.len())
                || is_regular
                    && separator != Some(b' ')
                    && (is_sheet || above().any(|(_, cells)| cells.len() == first_cells.len()));
            // Read whole, a row of a table leaves quotes or spaces in the URL.
            let clean = good
                .iter()
                .filter(|(_, cells)| !cell(cells).trim().trim_matches('"').contains(['"', '\t']))
                .count();
            let with_scheme = good
                .iter()
                .filter(|(_, cells)| cell(cells).contains("://"))
                .count();
            let full = 2 * clean > rows.len() - above().count();
            let rank = heading
                .map(|(_, rank, _)| rank)
                .filter(|_| full && (is_table || separator.is_none()));
            let score = (rank, clean + with_scheme, is_table && first_cells.len() > 1);
            if score > best.0 {
                // A table's row of headings is one whether or not we know their language.
                let unnamed = above()
                    .last()
                    .filter(|_| is_table && is_regular)
                    .map(|(number, _)| *number);
                best = (
                    score,
                    Layout {
                        separator,
                        column,
                        heading_line: heading.map(|(number, ..)| number).or(unnamed).unwrap_or(0),
                    },
                );
            }
        }
    }
    Ok(best.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(name: &str, content: impl AsRef<[u8]>, expected: &[&str], bad_lines: u64) {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(name), content).unwrap();
        let mut list = List::open(&folder.path().join(name), crate::input::seed).unwrap();
        let (mut found, mut complaints) = (Vec::new(), 0);
        while let Some(url) = list.next().unwrap() {
            found.push(url.replace("https://", ""));
            complaints = list.complaints;
        }
        assert_eq!(
            (found, complaints),
            (
                expected.iter().map(|url| url.to_string()).collect(),
                bad_lines
            )
        );
    }

    const AB: &[&str] = &["a.test/", "b.test/%C3%A9"];

    #[test]
    fn any_encoding_and_line_ending_gives_the_same() {
        let text = "# sites\n a.test  # ours\n\nb.test/é";
        for ending in ["\n", "\r\n", "\r"] {
            let text = text.replace('\n', ending);
            let utf16 = |mark: &str, bytes: fn(u16) -> [u8; 2]| {
                format!("{mark}{text}")
                    .encode_utf16()
                    .flat_map(bytes)
                    .collect()
            };
            let latin = encoding_rs::WINDOWS_1252.encode(&text).0.into_owned();
            let marked = format!("\u{feff}{text}").into_bytes();
            for bytes in [
                latin,
                marked,
                utf16("\u{feff}", u16::to_le_bytes),
                utf16("\u{feff}", u16::to_be_bytes),
                utf16("", u16::to_le_bytes),
            ] {
                check("s.txt", bytes, AB, 0);
            }
        }
    }

    #[test]
    fn the_column_is_found_in_any_table() {
        check(
            "s.csv",
            "Sites to check;\nName;URL\n\"Shop; \nnorth\";https://a.test\n;\nBlog;\"b.test/é\"\n",
            AB,
            0,
        );
        check(
            "s.txt",
            "url,rank\nhttps://a.test/,1\nhttps://b.test/é,2\n",
            AB,
            0,
        );
        check("s.txt", "1,a.test\n2,b.test/é\n", AB, 0);
        check(
            "s.csv",
            "https://a.test/,Shop\nhttps://b.test/é,Blog\n",
            AB,
            0,
        );
        check(
            "s.tsv",
            "https://a.test/\t1.5\nhttps://b.test/é\t2.5\n",
            AB,
            0,
        );
        check(
            "s.csv",
            "sep=;\nAdresse;Rang\nhttps://a.test/;1\nhttps://b.test/é;2\n",
            AB,
            0,
        );
        check(
            "s.csv",
            "Site,Page URL\nx.test,a.test\ny.test,b.test/é\n",
            AB,
            0,
        );
        check("s.csv", "URLs\n\"a.test\"\n\"b.test/é\"\n", AB, 0);
    }

    #[test]
    fn separators_within_urls_are_kept() {
        check(
            "s.txt",
            "a.test/x,1\nb.test/y,2\n",
            &["a.test/x,1", "b.test/y,2"],
            0,
        );
        check(
            "s.csv",
            "a.test/x;v=1\nb.test/a b\n",
            &["a.test/x;v=1", "b.test/a%20b"],
            0,
        );
        check(
            "s.csv",
            "url,note\n\"a.test/x,1\",one\n",
            &["a.test/x,1"],
            0,
        );
    }

    #[test]
    fn a_note_or_a_second_url_on_a_line_is_doubted() {
        let doubtful = [
            "http://a.test/ Home",
            "http://a.test/,http://b.test/",
            "http://a.test/;",
        ];
        assert!(doubtful.into_iter().all(may_hold_more));
        assert!(
            !["http://a.test/1,2;3?u=http://b.test/", "0.0.0.0 a.test"]
                .into_iter()
                .any(may_hold_more)
        );
    }

    #[test]
    fn a_hosts_file_is_no_table() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "0.0.0.0\ta.test\t# ads\n127.0.0.1\tb.test\n").unwrap();
        let mut list = List::open(file.path(), crate::input::blocked_domain).unwrap();
        assert_eq!(
            std::iter::from_fn(|| list.next().unwrap()).collect::<Vec<_>>(),
            ["a.test", "b.test"]
        );
    }

    #[test]
    fn a_bad_line_or_an_open_quote_costs_only_itself() {
        check("s.txt", "oops\na.test\nhttp://[\nb.test/é", AB, 2);
        check("s.csv", "name,url\n\"Shop,a.test\nBlog,b.test/é\n", AB, 0);
    }
}
