//! Pieces of state in the store: records in the order of their names, in blocks that each have one partition.
//!
//! A piece is its zstd blocks, an index of their partitions and sizes, and the index's length in four bytes.

use std::collections::VecDeque;
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, Result};
use bytes::Bytes;
use crawlhost_core::DeltaRecord;
use crawlhost_engine::crawl_dir::CrawlDir;
use crawlhost_model::link::Partitions;
use crawlhost_store::Bucket;
use tempfile::NamedTempFile;

use crate::segment_list::Segment;

const BLOCK_BYTES: usize = 256 << 10;
/// A record may be as large as a robots.txt or a host's cookies.
const MAX_BLOCK_BYTES: usize = 64 << 20;
/// Blocks that lie this close are read together.
const READ_BYTES: u64 = 512 << 10;
const DAMAGED: &str = "a checkpoint in the store is damaged";

pub fn name(id: u64) -> String {
    format!("state/{id:016x}")
}

pub struct SegmentWriter {
    file: BufWriter<NamedTempFile>,
    packer: zstd::bulk::Compressor<'static>,
    block: (u16, Vec<u8>),
    index: Vec<(u16, u32)>,
}

/// It is removed when this is dropped.
pub struct SegmentFile {
    file: NamedTempFile,
    pub id: u64,
    pub size: u64,
}

impl SegmentWriter {
    pub fn new(folder: &CrawlDir) -> Result<Self> {
        let (file, mut packer) = (
            BufWriter::new(NamedTempFile::new_in(folder.scratch()?)?),
            zstd::bulk::Compressor::new(1)?,
        );
        packer.include_checksum(true)?;
        Ok(Self {
            file,
            packer,
            block: Default::default(),
            index: Vec::new(),
        })
    }

    pub fn push(&mut self, record: &DeltaRecord) -> Result<()> {
        if self.block.0 != record.name.partition || self.block.1.len() >= BLOCK_BYTES {
            self.close_block()?;
        }
        self.block = (
            record.name.partition,
            postcard::to_extend(record, std::mem::take(&mut self.block.1))?,
        );
        Ok(())
    }

    fn close_block(&mut self) -> Result<()> {
        if !self.block.1.is_empty() {
            let packed = self.packer.compress(&self.block.1)?;
            self.file.write_all(&packed)?;
            self.index.push((self.block.0, packed.len().try_into()?));
            self.block.1.clear();
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<SegmentFile> {
        self.close_block()?;
        let index = postcard::to_stdvec(&self.index)?;
        self.file.write_all(&index)?;
        self.file
            .write_all(&u32::try_from(index.len())?.to_le_bytes())?;
        let file = self.file.into_inner().map_err(|error| error.into_error())?;
        Ok(SegmentFile {
            id: fastrand::u64(..),
            size: file.as_file().metadata()?.len(),
            file,
        })
    }
}

impl SegmentFile {
    pub fn upload(&self, bucket: &Bucket, patience: Duration) -> Result<()> {
        bucket.put_file(&name(self.id), self.file.path(), None, patience)
    }
}

/// The wanted records of one piece.
struct Cursor<'a> {
    bucket: &'a Bucket,
    name: String,
    blocks: VecDeque<(u16, Range<u64>)>,
    /// The latest read, and where it starts.
    window: (u64, Bytes),
    records: VecDeque<DeltaRecord>,
}

impl<'a> Cursor<'a> {
    fn open(bucket: &'a Bucket, piece: &Segment) -> Result<Self> {
        let mut cursor = Self {
            bucket,
            name: name(piece.id),
            blocks: VecDeque::new(),
            window: Default::default(),
            records: VecDeque::new(),
        };
        let end = piece.size.checked_sub(4).context(DAMAGED)?;
        cursor.read(piece.size.saturating_sub(64 << 10)..piece.size, piece.size)?;
        let length = u32::from_le_bytes(
            *cursor
                .read(end..piece.size, piece.size)?
                .first_chunk()
                .context(DAMAGED)?,
        );
        let index = cursor.read(end.checked_sub(length.into()).context(DAMAGED)?..end, end)?;
        let mut at = 0;
        for (partition, size) in postcard::from_bytes::<Vec<(u16, u32)>>(&index).context(DAMAGED)? {
            cursor.blocks.extend(
                piece
                    .partitions
                    .has(partition)
                    .then_some((partition, at..at + u64::from(size))),
            );
            at += u64::from(size);
        }
        Ok(cursor)
    }

    /// If it has to ask the store, it asks for all up to `ahead`.
    fn read(&mut self, range: Range<u64>, ahead: u64) -> Result<Bytes> {
        if range.start < self.window.0 || range.end > self.window.0 + self.window.1.len() as u64 {
            // Whoever holds the partitions can do nothing for them until this succeeds.
            self.window = (
                range.start,
                self.bucket
                    .get_range(&self.name, range.start..ahead, Duration::MAX)?,
            );
        }
        let within = (range.start - self.window.0) as usize..(range.end - self.window.0) as usize;
        anyhow::ensure!(within.end <= self.window.1.len(), DAMAGED);
        Ok(self.window.1.slice(within))
    }

    /// Has the partition's next record at the front, if there is one.
    fn refill(&mut self, partition: u16) -> Result<()> {
        let is_due = |(own, _): &mut (u16, _)| *own == partition && self.records.is_empty();
        let Some((_, range)) = self.blocks.pop_front_if(is_due) else {
            return Ok(());
        };
        let near = self
            .blocks
            .iter()
            .map(|(_, later)| later.end)
            .take_while(|end| *end <= range.start + READ_BYTES);
        let packed = self.read(range.clone(), near.last().unwrap_or(range.end))?;
        let size = zstd::zstd_safe::get_frame_content_size(&packed)
            .ok()
            .flatten()
            .context(DAMAGED)?;
        let block =
            zstd::bulk::decompress(&packed, MAX_BLOCK_BYTES.min(size as usize)).context(DAMAGED)?;
        let mut rest = block.as_slice();
        while !rest.is_empty() {
            let record;
            (record, rest) = postcard::take_from_bytes(rest).context(DAMAGED)?;
            self.records.push_back(record);
        }
        Ok(())
    }
}

/// Passes on each name's record once, with the later pieces laid over the earlier.
pub fn merge(
    bucket: &Bucket,
    pieces: &[Segment],
    mut take: impl FnMut(DeltaRecord) -> Result<()>,
) -> Result<()> {
    let mut cursors = pieces
        .iter()
        .map(|piece| Cursor::open(bucket, piece))
        .collect::<Result<Vec<_>>>()?;
    for partition in pieces
        .iter()
        .fold(Partitions::default(), |all, piece| all | piece.partitions)
        .iter()
    {
        let has_it = |cursor: &&mut Cursor| {
            cursor
                .blocks
                .front()
                .is_some_and(|(first, _)| *first == partition)
        };
        let mut cursors: Vec<_> = cursors.iter_mut().filter(has_it).collect();
        loop {
            cursors
                .iter_mut()
                .try_for_each(|cursor| cursor.refill(partition))?;
            let Some(name) = cursors
                .iter()
                .filter_map(|cursor| Some(cursor.records.front()?.name))
                .min()
            else {
                break;
            };
            let versions = cursors
                .iter_mut()
                .filter_map(|cursor| cursor.records.pop_front_if(|it| it.name == name));
            versions
                .fold(None, |older, newer| Some(newer.over(older)))
                .map(&mut take)
                .transpose()?;
        }
    }
    Ok(())
}
