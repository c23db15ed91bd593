//! A temporary copy of the records to import, which can be read by name and in the order of time.
//!
//! The files themselves would not do, since one that is compressed as a whole cannot be entered in
//! the middle. The copy has no name in its folder, so a kill leaves nothing behind.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Lines, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use crawlhost_state::TempMap;
use crawlhost_util::format::count;

use super::counts::{ImportCounts, Omission};
use super::exchange::is_get;
use super::head::{Head, MAX_HEAD_BYTES};
use super::index::Name;
use super::inputs::for_each_warc;
use super::record::{Record, Visit};
use super::records::{Item, Records};
use super::section::Section;
use crate::export::{ProgressDisplay, Sorter};

/// A record's offset and length in the spool.
type Place = (u64, u64);

pub struct Spool {
    file: Section,
    places: TempMap<Place>,
    /// A line with the time and the place of each visit, oldest first.
    visits: Lines<BufReader<File>>,
}

impl Spool {
    /// Reads these files, keeping enough of each record for a body of `max_size` bytes.
    pub fn fill(
        paths: &[PathBuf],
        folder: &Path,
        max_size: usize,
        counts: &mut ImportCounts,
        progress: Option<&dyn ProgressDisplay>,
    ) -> Result<Self> {
        let mut writer = Writer {
            out: BufWriter::new(tempfile::tempfile_in(folder)?),
            len: 0,
            zstd: zstd::bulk::Compressor::new(1)?,
            places: TempMap::new(),
            visits: Sorter::default(),
        };
        // Chunks can make a body much longer than what it holds.
        let max_block_bytes = (2 * max_size + MAX_HEAD_BYTES) as u64;
        let mut read = 0;
        let mut copy = |name: &str, file| {
            let mut records = Records::new(file, max_block_bytes)?;
            while let Some(item) = records.next()? {
                match item {
                    Item::Record(record) => writer.add(&record, name, counts)?,
                    Item::Damage(damage) => {
                        counts.omit_and_warn(Omission::Damaged, format!("{name}: {damage}"));
                    }
                }
                read += 1;
                if let Some(progress) = progress {
                    progress
                        .update(&|| format!("Reading {name}: {} so far", count(read, "record")));
                }
            }
            Ok(())
        };
        let copied = paths
            .iter()
            .try_for_each(|path| for_each_warc(path, folder, &mut copy));
        if let Some(progress) = progress {
            progress.clear();
        }
        copied?;
        writer.finish(folder)
    }

    /// Returns the oldest visit that has not been returned yet.
    pub fn next_visit(&mut self) -> Result<Option<Visit>> {
        let Some(line) = self.visits.next().transpose()? else {
            return Ok(None);
        };
        let mut numbers = line.split(' ').skip(1).filter_map(|it| it.parse().ok());
        let place = numbers.next().zip(numbers.next());
        let record = place.map(|place| self.read(place)).transpose()?;
        let visit = record.and_then(Record::into_visit);
        visit.context("a temporary file is damaged").map(Some)
    }

    pub fn find(&mut self, name: &Name) -> Result<Option<Record>> {
        let place = self.places.get(name.key())?;
        place.map(|place| self.read(place)).transpose()
    }

    fn read(&self, (offset, len): Place) -> Result<Record> {
        let bytes = zstd::decode_all(self.file.part(offset, len));
        Ok(Record::parse(
            bytes.context("cannot read a temporary file")?.into(),
        ))
    }
}

struct Writer {
    out: BufWriter<File>,
    len: u64,
    zstd: zstd::bulk::Compressor<'static>,
    places: TempMap<Place>,
    visits: Sorter,
}

impl Writer {
    fn add(&mut self, record: &Record, file_name: &str, counts: &mut ImportCounts) -> Result<()> {
        let url = record.url("warc-target-uri");
        let is_visit = ["response", "revisit", "resource"]
            .iter()
            .any(|kind| record.has_type(kind));
        match (url, record.time("warc-date")) {
            (Some(url), at) if record.has_type("request") => {
                let place = self.append(record)?;
                for id in record
                    .ids("warc-record-id")
                    .chain(record.ids("warc-concurrent-to"))
                {
                    self.places.put(Name::Request(id).key(), place)?;
                }
                if let Some(at) = at.filter(|_| !is_get(&Head::split(&record.block).0)) {
                    self.places.put(Name::OtherMethod(&url, at).key(), place)?;
                }
            }
            (Some(url), Some(at)) if is_visit => {
                let place @ (offset, len) = self.append(record)?;
                // Visits of the same time keep the order of the files.
                self.visits
                    .push(format!("{:020} {offset:020} {len}", at.0))?;
                if !record.has_type("revisit") {
                    let digest = record.digest("warc-payload-digest");
                    let ids = record.ids("warc-record-id").map(Name::Id);
                    let names = ids.chain(digest.as_deref().map(Name::Digest));
                    for name in names.chain([Name::Dated(&url, at)]) {
                        self.places.put(name.key(), place)?;
                    }
                }
            }
            (Some(url), None) if is_visit => {
                let warning = format!("{file_name}: the record of {url} has no valid WARC-Date");
                counts.omit_and_warn(Omission::Damaged, warning);
            }
            (Some(_), _) if record.has_type("conversion") => {
                counts.omit(Omission::NotCapture);
                let place = self.append(record)?;
                for id in record.ids("warc-refers-to") {
                    self.places.put(Name::Conversion(id).key(), place)?;
                }
            }
            _ if is_visit => counts.omit(Omission::NotHttp),
            _ if record.has_type("warcinfo") || record.has_type("request") => {}
            _ => counts.omit(Omission::NotCapture),
        }
        Ok(())
    }

    fn append(&mut self, record: &Record) -> Result<Place> {
        let frame = self.zstd.compress(&record.bytes)?;
        self.out
            .write_all(&frame)
            .context("cannot write a temporary copy in the crawl's folder; free some space there, or give another --dir")?;
        let place = (self.len, frame.len() as u64);
        self.len += place.1;
        Ok(place)
    }

    fn finish(self, folder: &Path) -> Result<Spool> {
        let mut sorted = BufWriter::new(tempfile::tempfile_in(folder)?);
        self.visits.finish(|line| Ok(writeln!(sorted, "{line}")?))?;
        let mut sorted = sorted.into_inner()?;
        sorted.rewind()?;
        Ok(Spool {
            file: Section::whole(self.out.into_inner()?)?,
            places: self.places,
            visits: BufReader::new(sorted).lines(),
        })
    }
}
