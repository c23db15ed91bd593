//! Where streamed rows go: standard output, or a file that is added to.
//!
//! Each row ends in its cursor. So a file is its own record of how far it has come, and no kill can
//! put the two out of step.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::Serialize;

use super::cursor::Cursor;
use crate::export::csv;
use crate::export::row::Row;

/// The end of a row that is this long holds its cursor.
const ROW_END_BYTES: u64 = 128;
const SEARCH_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy)]
pub struct StreamFormat {
    /// False for JSON Lines.
    pub is_csv: bool,
    pub with_markdown: bool,
}

#[derive(Serialize)]
struct JsonRow {
    #[serde(flatten)]
    row: Row,
    cursor: String,
}

impl StreamFormat {
    pub(super) fn line(self, row: Row, cursor: Cursor) -> Result<Vec<u8>> {
        let row = row.with_markdown_if(self.with_markdown);
        let mut line;
        if self.is_csv {
            line = csv::row(&row)?;
            line.truncate(line.len() - self.row_end().len());
            write!(line, ",{cursor}")?;
        } else {
            let cursor = cursor.to_string();
            line = serde_json::to_vec(&JsonRow { row, cursor })?;
        }
        line.extend_from_slice(self.row_end());
        Ok(line)
    }

    /// No value has these bytes in it.
    fn row_end(self) -> &'static [u8] {
        if self.is_csv { b"\r\n" } else { b"\n" }
    }

    fn header(self) -> Vec<u8> {
        if self.is_csv {
            csv::line(csv::columns(self.with_markdown).chain(["cursor"]))
        } else {
            Vec::new()
        }
    }

    /// What every file in this format starts with.
    fn file_start(self) -> Vec<u8> {
        if self.is_csv {
            self.header()
        } else {
            br#"{"url":"#.into()
        }
    }
}

pub struct Stream {
    pub(super) format: StreamFormat,
    /// Where to go on from, unless that is the start.
    pub cursor: Option<Cursor>,
    file: File,
    needs_header: bool,
    /// The length of a file's whole rows, if a part of another follows them.
    torn_at: Option<u64>,
}

impl Stream {
    /// Opens the file at `path`, or standard output, and changes nothing yet. A file that has rows
    /// goes on after its last, whatever `cursor` says.
    pub fn open(path: Option<&Path>, format: StreamFormat, cursor: Option<Cursor>) -> Result<Self> {
        let file = match path {
            Some(path) => open_to_append(path)
                .with_context(|| format!("cannot write --out {}", path.display()))?,
            None => io::stdout().as_fd().try_clone_to_owned()?.into(),
        };
        let mut stream = Self {
            format,
            cursor,
            file,
            needs_header: cursor.is_none(),
            torn_at: None,
        };
        if let Some(path) = path.filter(|path| is_own_file(path)) {
            stream
                .find_last_row()
                .with_context(|| format!("cannot add to --out {}", path.display()))?;
        }
        Ok(stream)
    }

    fn find_last_row(&mut self) -> Result<()> {
        const FOREIGN: &str =
            "it was not written by --follow in this format; give another name, or remove it";
        if let Err(TryLockError::WouldBlock) = self.file.try_lock() {
            bail!("another export is writing to it; stop that one, or give another name");
        }
        let len = self.file.metadata()?.len();
        let expected = self.format.file_start();
        let start = self.read(0, len.min(expected.len() as u64))?;
        ensure!(expected.starts_with(&start), FOREIGN);

        let whole = self.end_of_last_row(len)?;
        self.torn_at = (whole < len).then_some(whole);
        self.needs_header = whole == 0;
        if whole > self.format.header().len() as u64 {
            let end = self.read(whole.saturating_sub(ROW_END_BYTES), whole)?;
            let end = String::from_utf8_lossy(&end);
            let last_value = end.rsplit([',', ':']).next().unwrap_or_default();
            let cursor = last_value.trim_end().trim_end_matches('}').parse().ok();
            self.cursor = Some(cursor.context(FOREIGN)?);
        }
        Ok(())
    }

    fn end_of_last_row(&self, len: u64) -> io::Result<u64> {
        let row_end = self.format.row_end();
        let mut end = len;
        loop {
            let start = end.saturating_sub(SEARCH_BYTES);
            if let Some(index) = memchr::memmem::rfind(&self.read(start, end)?, row_end) {
                return Ok(start + (index + row_end.len()) as u64);
            } else if start == 0 {
                return Ok(0);
            }
            // Windows overlap, in case the end of a row straddles two.
            end = start + 1;
        }
    }

    fn read(&self, start: u64, end: u64) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; (end - start) as usize];
        self.file.read_exact_at(&mut bytes, start)?;
        Ok(bytes)
    }

    /// Cuts off a row that a kill left torn, and writes the header if there is none.
    pub(super) fn begin(&mut self) -> io::Result<()> {
        if let Some(len) = self.torn_at {
            self.file.set_len(len)?;
        }
        if self.needs_header {
            self.write(&self.format.header())?;
        }
        Ok(())
    }

    pub(super) fn write(&mut self, line: &[u8]) -> io::Result<()> {
        self.file.write_all(line)
    }

    /// Sleeps, but fails at once if a pipe's reader leaves. The next row may be days away.
    pub(super) fn wait(&self, time: Duration) -> io::Result<()> {
        let mut files = [PollFd::new(&self.file, PollFlags::empty())];
        let timeout = Timespec::try_from(time).map_err(io::Error::other)?;
        match poll(&mut files, Some(&timeout)) {
            Ok(0) | Err(rustix::io::Errno::INTR) => Ok(()),
            Ok(_) => Err(io::ErrorKind::BrokenPipe.into()),
            Err(error) => Err(error.into()),
        }
    }
}

/// False for a pipe or a device, and for whatever is behind `/dev/stdout`.
fn is_own_file(path: &Path) -> bool {
    let is_stream = path.starts_with("/dev/fd") || path.parent() == Some(Path::new("/dev"));
    !is_stream && (path.is_file() || !path.exists())
}

fn open_to_append(path: &Path) -> io::Result<File> {
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder)?;
    }
    // A pipe that was also open for reading would never lose its last reader.
    File::options()
        .read(is_own_file(path))
        .append(true)
        .create(true)
        .open(path)
}
