//! Splits lines into rows of cells.
//!
//! This drives `csv_core` one row at a time, because `csv::Reader` cannot do what lists need:
//!
//! - After a quote that is never closed, it takes the rest of the file as one cell. Here the lines
//!   after the bad one are read again, so that a stray quote costs nothing.
//! - It knows one comment character, in the first column. Here `#` and `!` both start a comment,
//!   even indented, but a heading such as `#,URL` does not.
//! - It counts lines by LF, so warnings about a file with CR endings would all name line 1.
//! - It has no limit on the size of a row.

use std::collections::VecDeque;

use anyhow::Result;
use csv_core::ReadRecordResult;

use super::text::Lines;

/// A quote that is still open after this many lines was a mistake.
const MAX_LINES_IN_ROW: usize = 50;

pub struct InputRow {
    /// The number of the row's first line, from 1.
    pub line: u64,
    pub cells: Vec<String>,
}

impl InputRow {
    /// Returns a cell, or an empty string if the row is too short.
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }
}

/// Reads the rows of a table, or the lines of a plain list as rows of one cell.
pub struct Rows {
    /// Lines that have been read from the input, but not consumed.
    lookahead: VecDeque<String>,
    /// The rest of the input. It is `None` once that has ended, since a terminal would wait for
    /// more if it were read again.
    input: Option<Lines>,
    lines_consumed: u64,
    /// `None` for a plain list.
    splitter: Option<csv_core::Reader>,
}

impl Rows {
    /// Reads `first_lines` and then `input`. Without a separator, it is a plain list.
    pub fn new(first_lines: Vec<String>, input: Option<Lines>, separator: Option<u8>) -> Self {
        let splitter =
            separator.map(|separator| csv_core::ReaderBuilder::new().delimiter(separator).build());
        Self {
            lookahead: first_lines.into(),
            input,
            lines_consumed: 0,
            splitter,
        }
    }

    /// Reads the next row that is neither blank nor a comment.
    pub fn next_row(&mut self) -> Result<Option<InputRow>> {
        while self.peek(0)?.is_some() {
            let text = self.lookahead.pop_front().unwrap_or_default();
            self.lines_consumed += 1;
            if is_blank_or_comment(&text) {
                continue;
            }
            let line = self.lines_consumed;
            let cells = if self.splitter.is_some() {
                self.read_cells(&text)?
            } else {
                vec![without_trailing_comment(text)]
            };
            return Ok(Some(InputRow { line, cells }));
        }
        Ok(None)
    }

    /// Returns an unconsumed line. `index` may be at most one past the last that was peeked at.
    fn peek(&mut self, index: usize) -> Result<Option<&str>> {
        if index >= self.lookahead.len()
            && let Some(input) = &mut self.input
        {
            match input.next_line()? {
                Some(line) => self.lookahead.push_back(line),
                None => self.input = None,
            }
        }
        Ok(self.lookahead.get(index).map(String::as_str))
    }

    /// Splits the row that starts with `first_line`, consuming more lines while a quote is open. If
    /// the quote never closes, the row is that line alone, without its quotes.
    fn read_cells(&mut self, first_line: &str) -> Result<Vec<String>> {
        let mut text = first_line.to_owned();
        for extra_lines in 0..MAX_LINES_IN_ROW {
            if let Some(cells) = self.split(&text) {
                self.lookahead.drain(..extra_lines);
                self.lines_consumed += extra_lines as u64;
                return Ok(cells);
            }
            let Some(next_line) = self.peek(extra_lines)? else {
                break;
            };
            text.push('\n');
            text.push_str(next_line);
        }
        Ok(self.split(&first_line.replace('"', "")).unwrap_or_default())
    }

    /// Splits text into trimmed cells. Returns `None` if a quote is still open at its end.
    fn split(&mut self, text: &str) -> Option<Vec<String>> {
        let splitter = self.splitter.as_mut()?;
        let input = format!("{text}\n");
        let mut output = vec![0; input.len() + 1];
        let mut ends = vec![0; input.len() + 1];
        splitter.reset();
        let (result, _, _, cell_count) =
            splitter.read_record(input.as_bytes(), &mut output, &mut ends);
        if result != ReadRecordResult::Record {
            return None;
        }
        let mut cells = Vec::with_capacity(cell_count);
        let mut start = 0;
        for &end in &ends[..cell_count] {
            cells.push(String::from_utf8_lossy(&output[start..end]).trim().into());
            start = end;
        }
        Some(cells)
    }
}

fn is_blank_or_comment(line: &str) -> bool {
    // A table may have `#` as the heading of its first column.
    let is_heading = line.starts_with("#,") || line.starts_with("#;");
    let line = line.trim_start();
    line.is_empty() || (line.starts_with(['#', '!']) && !is_heading)
}

fn without_trailing_comment(mut line: String) -> String {
    if let Some(start) = [" #", "\t#"]
        .iter()
        .filter_map(|mark| line.find(mark))
        .min()
    {
        line.truncate(start);
    }
    line
}
