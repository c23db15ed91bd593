//! The file of a job's documents. It is replaced whole, so a reader always sees one export.
//!
//! Each document is a comma and its JSON, so any run of them can be sent as it is. An index follows,
//! with two numbers for each document: where it ends, and its position. Last comes their count.
//! Numbers are 64 bits, little-endian.
//!
//! A position is the place in the archive of the capture that a document was made from. Unlike a
//! document's number, it stays the same when a later export leaves an earlier document out.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use crawlhost_model::link::CaptureLocation;
use crawlhost_util::disk;
use crawlhost_util::format::size;

use crate::document::Document;
use crate::limits::{MAX_RESULT_BYTES, RESULT_PAGE_BYTES};

const ENTRY_BYTES: u64 = 16;
/// One capture can give several documents, if several URLs of a batch lead to it.
const POSITIONS_PER_CAPTURE: u64 = 1 << 14;

#[derive(Clone, Copy)]
struct Entry {
    end: u64,
    position: u64,
}

/// Where the JSON of these documents lies, with the commas between them.
fn bytes_of(index: &[Entry], documents: Range<usize>) -> Range<u64> {
    if documents.is_empty() {
        return 0..0;
    }
    let comma = documents
        .start
        .checked_sub(1)
        .map_or(0, |before| index[before].end);
    comma + 1..index[documents.end - 1].end
}

fn read_bytes(file: &File, range: Range<u64>) -> Result<Vec<u8>> {
    let mut bytes = vec![0; range.end.saturating_sub(range.start) as usize];
    file.read_exact_at(&mut bytes, range.start)?;
    Ok(bytes)
}

pub struct ResultsWriter {
    path: PathBuf,
    out: BufWriter<File>,
    index: Vec<Entry>,
    len: u64,
}

impl ResultsWriter {
    pub fn create(path: PathBuf) -> Result<Self> {
        let mut options = File::options();
        options.create(true).truncate(true).read(true).write(true);
        let file = options
            .open(path.with_extension("new"))
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self {
            path,
            out: BufWriter::new(file),
            index: Vec::new(),
            len: 0,
        })
    }

    pub fn count(&self) -> usize {
        self.index.len()
    }

    /// Adds a document, and returns its number. Captures must come in the order of the archive.
    pub fn push(&mut self, document: &Document, location: CaptureLocation) -> Result<usize> {
        let json = serde_json::to_vec(document)?;
        self.len += 1 + json.len() as u64;
        ensure!(
            self.len <= MAX_RESULT_BYTES,
            "its documents take over {}; ask for fewer pages or formats",
            size(MAX_RESULT_BYTES)
        );
        self.out.write_all(b",")?;
        self.out.write_all(&json)?;
        let place = (u64::from(location.file) << 32) | u64::from(location.offset);
        let after_last = self.index.last().map_or(0, |last| last.position + 1);
        let position = after_last.max(place * POSITIONS_PER_CAPTURE);
        self.index.push(Entry {
            end: self.len,
            position,
        });
        Ok(self.index.len() - 1)
    }

    pub fn read_back(&mut self, number: usize) -> Result<Document> {
        self.out.flush()?;
        let json = read_bytes(
            self.out.get_ref(),
            bytes_of(&self.index, number..number + 1),
        )?;
        Ok(serde_json::from_slice(&json)?)
    }

    pub fn finish(mut self) -> Result<()> {
        for entry in &self.index {
            self.out.write_all(&entry.end.to_le_bytes())?;
            self.out.write_all(&entry.position.to_le_bytes())?;
        }
        self.out
            .write_all(&(self.index.len() as u64).to_le_bytes())?;
        self.out.into_inner()?.sync_data()?;
        Ok(std::fs::rename(
            self.path.with_extension("new"),
            &self.path,
        )?)
    }
}

/// Where a page of results starts.
#[derive(Clone, Copy)]
pub enum Start {
    Number(usize),
    AfterPosition(u64),
}

pub struct Results {
    pub file: File,
    index: Vec<Entry>,
}

impl Results {
    /// Returns `None` if no documents have been written yet.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let file = match File::open(path) {
            Err(error) if disk::is_missing(&error) => return Ok(None),
            other => other?,
        };
        let number = |bytes: &[u8]| u64::from_le_bytes(bytes.try_into().unwrap_or_default());
        let index_end = file.metadata()?.len().saturating_sub(8);
        let count = number(&read_bytes(&file, index_end..index_end + 8)?);
        let index_start = index_end
            .checked_sub(count.saturating_mul(ENTRY_BYTES))
            .with_context(|| format!("{} is damaged; start the job again", path.display()))?;
        let index = read_bytes(&file, index_start..index_end)?
            .chunks(ENTRY_BYTES as usize)
            .map(|entry| Entry {
                end: number(&entry[..8]),
                position: number(&entry[8..]),
            })
            .collect();
        Ok(Some(Self { file, index }))
    }

    pub fn count(&self) -> usize {
        self.index.len()
    }

    pub fn number_at(&self, start: Start) -> usize {
        match start {
            Start::Number(number) => number.min(self.count()),
            Start::AfterPosition(position) => self
                .index
                .partition_point(|entry| entry.position <= position),
        }
    }

    /// The numbers of the documents on one page, of which there are at most `limit`.
    pub fn page(&self, start: Start, limit: usize) -> Range<usize> {
        let first = self.number_at(start);
        let most = self.count().min(first.saturating_add(limit));
        let is_full = |end: &usize| {
            let bytes = self.bytes_of(first..*end);
            bytes.end - bytes.start >= RESULT_PAGE_BYTES
        };
        first..(first..most).find(is_full).unwrap_or(most)
    }

    pub fn position_of(&self, number: usize) -> u64 {
        self.index[number].position
    }

    pub fn bytes_of(&self, documents: Range<usize>) -> Range<u64> {
        bytes_of(&self.index, documents)
    }

    pub fn json_of(&self, number: usize) -> Result<String> {
        Ok(String::from_utf8(read_bytes(
            &self.file,
            self.bytes_of(number..number + 1),
        )?)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(path: &Path, offsets: &[u32]) -> Results {
        let mut writer = ResultsWriter::create(path.into()).unwrap();
        for &offset in offsets {
            let document = Document {
                markdown: Some(offset.to_string()),
                ..Document::default()
            };
            writer
                .push(&document, CaptureLocation { file: 1, offset })
                .unwrap();
        }
        writer.finish().unwrap();
        Results::open(path).unwrap().unwrap()
    }

    #[test]
    fn a_position_finds_its_place_in_a_later_export_that_dropped_a_document() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("documents");
        let early = write(&path, &[10, 20, 30]);
        let cursor = Start::AfterPosition(early.position_of(2));
        let late = write(&path, &[10, 30, 40, 40, 50]);
        assert_eq!(late.page(cursor, 2), 2..4);
        assert_eq!(
            late.page(Start::AfterPosition(late.position_of(2)), 9),
            3..5
        );
        assert_eq!(late.page(Start::Number(99), 9), 5..5);
        assert_eq!(
            late.json_of(4).unwrap(),
            r#"{"markdown":"50","metadata":{}}"#
        );
        assert_eq!(
            early.json_of(1).unwrap(),
            r#"{"markdown":"20","metadata":{}}"#
        );
    }
}
