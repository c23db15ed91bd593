//! Reads entries from a plain list, or from the right column of a spreadsheet export.
//!
//! The layout is settled from the first lines, and the rest is streamed.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use crawlhost_util::format::{clip, count};

use super::entries::{EntryParser, name_in_hosts_line};
use super::layout::{self, Layout};
use super::rows::{InputRow, Rows};
use super::text::Lines;

const SAMPLE_LINES: usize = 200;
/// Bad lines beyond this many are only counted.
const MAX_WARNINGS: u64 = 20;
const ONE_EACH: &str = "put only one on a line, or use CSV with a column headed URL";

/// A file of seeds or of blocked domains, open for reading.
pub struct List {
    /// The file's name in messages.
    name: String,
    rows: Rows,
    layout: Layout,
    parse: EntryParser,
    bad_lines: u64,
    /// True until the first entry has been asked for.
    is_at_start: bool,
    /// True once a line that may hold more than its entry has been reported.
    has_warned_of_extra_text: bool,
    is_quiet: bool,
}

impl List {
    /// Opens a file, or standard input if the path is `-`. `parse` turns a cell into an entry.
    pub fn open(path: &Path, parse: EntryParser) -> Result<Self> {
        let name = if path.as_os_str() == "-" {
            "stdin".into()
        } else {
            path.display().to_string()
        };
        let (rows, layout) =
            open_rows(path, parse).with_context(|| format!("cannot read {name}"))?;
        Ok(Self {
            name,
            rows,
            layout,
            parse,
            bad_lines: 0,
            is_at_start: true,
            has_warned_of_extra_text: false,
            is_quiet: false,
        })
    }

    /// Passes on every entry, and reports nothing. This is for a list that will be read again.
    pub fn skim(mut self, mut visit: impl FnMut(&str)) -> Result<()> {
        self.has_warned_of_extra_text = true;
        self.is_quiet = true;
        while let Some(entry) = self.read_entry()? {
            visit(&entry);
        }
        Ok(())
    }

    /// Returns the next entry, or `None` at the end. A bad line is reported and skipped.
    pub fn next_entry(&mut self) -> Result<Option<String>> {
        let entry = self.read_entry()?;
        // A failed export must not pass for a blocklist.
        if self.is_at_start && entry.is_none() {
            tracing::warn!("{} has no entries", self.name);
        }
        self.is_at_start = false;
        Ok(entry)
    }

    fn read_entry(&mut self) -> Result<Option<String>> {
        while let Some(row) = self
            .rows
            .next_row()
            .with_context(|| format!("cannot read {}", self.name))?
        {
            if !self.is_data(&row) {
                continue;
            }
            match self.parse_row(&row) {
                Ok(entry) => return Ok(Some(entry)),
                Err(_) if self.is_quiet => {}
                Err(problem) => {
                    self.bad_lines += 1;
                    if self.bad_lines <= MAX_WARNINGS {
                        tracing::warn!("{}:{}: skipped {problem}", self.name, row.line);
                    }
                }
            }
        }
        if self.bad_lines > MAX_WARNINGS {
            let unreported = count(self.bad_lines - MAX_WARNINGS, "more bad line");
            tracing::warn!("{}: skipped {unreported}", self.name);
        }
        self.bad_lines = 0;
        Ok(None)
    }

    /// Whether a row should have an entry, unlike a heading, an empty row or Excel's `sep=` line.
    fn is_data(&self, row: &InputRow) -> bool {
        row.line > self.layout.heading_line
            && row.cells.iter().any(|cell| !cell.is_empty())
            && !row.cell(0).starts_with("sep=")
    }

    /// Returns a row's entry, or what is wrong with the row.
    fn parse_row(&mut self, row: &InputRow) -> Result<String, String> {
        let column = self.layout.column;
        let cell = row.cell(column).trim();
        let problem = match (self.parse)(cell) {
            Ok(entry) => {
                self.warn_once_of_extra_text(row.line, cell);
                return Ok(entry);
            }
            Err(problem) => problem,
        };
        // A row with too few cells, such as a URL pasted at the end, still says what it means.
        if row.cells.len() <= column {
            let mut urls = row.cells.iter().filter(|cell| cell.contains("://"));
            if let Some(entry) = urls.find_map(|url| (self.parse)(url).ok()) {
                return Ok(entry);
            }
        }
        if cell.is_empty() {
            Err(format!("column {} is empty", column + 1))
        } else {
            Err(format!("'{}': {problem}", clip(cell, 100)))
        }
    }

    fn warn_once_of_extra_text(&mut self, line: u64, cell: &str) {
        if self.has_warned_of_extra_text || !may_hold_more(cell) {
            return;
        }
        self.has_warned_of_extra_text = true;
        tracing::warn!(
            "{}:{line}: '{}' and any like it are each read as one URL; {ONE_EACH}",
            self.name,
            clip(cell, 100)
        );
    }
}

/// Opens a file, and detects its layout from its first lines.
fn open_rows(path: &Path, parse: EntryParser) -> Result<(Rows, Layout)> {
    let mut lines = Lines::open(path)?;
    let mut sample = Vec::new();
    while sample.len() < SAMPLE_LINES
        && let Some(line) = lines.next_line()?
    {
        sample.push(line);
    }
    ensure!(
        !sample.iter().any(|line| line.contains('\0')),
        "it is not text; save it as CSV"
    );
    let is_csv = path
        .extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("csv"));
    let layout = layout::detect(&sample, is_csv, parse)?;
    // A short sample means that the input has ended, and must not be read again.
    let rest = if sample.len() < SAMPLE_LINES {
        None
    } else {
        Some(lines)
    };
    Ok((Rows::new(sample, rest, layout.separator), layout))
}

/// Whether a cell may hold more than one URL. A URL can contain spaces and commas, but more often
/// they come before a note or a second URL.
fn may_hold_more(cell: &str) -> bool {
    let cell = name_in_hosts_line(cell).unwrap_or(cell);
    cell.contains(' ')
        || cell.ends_with([',', ';'])
        || cell.contains(",http")
        || cell.contains(";http")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::entries::{blocked_domain, seed};

    #[track_caller]
    fn check(name: &str, content: impl AsRef<[u8]>, expected: &[&str], bad_lines: u64) {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(name), content).unwrap();
        let mut list = List::open(&folder.path().join(name), seed).unwrap();
        let mut found = Vec::new();
        let mut skipped = 0;
        while let Some(url) = list.next_entry().unwrap() {
            found.push(url.replace("https://", ""));
            skipped = list.bad_lines;
        }
        assert_eq!(found, expected);
        assert_eq!(skipped, bad_lines);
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
        let mut list = List::open(file.path(), blocked_domain).unwrap();
        assert_eq!(
            std::iter::from_fn(|| list.next_entry().unwrap()).collect::<Vec<_>>(),
            ["a.test", "b.test"]
        );
    }

    #[test]
    fn a_bad_line_or_an_open_quote_costs_only_itself() {
        check("s.txt", "oops\na.test\nhttp://[\nb.test/é", AB, 2);
        check("s.csv", "name,url\n\"Shop,a.test\nBlog,b.test/é\n", AB, 0);
    }
}
