//! Segments: the immutable files in the store that hold the crawl's state.
//!
//! A segment has records in the order of their keys, in blocks that each belong to one partition.
//! The file consists of:
//!
//! 1. the blocks, each a zstd frame of postcard records;
//! 2. an index, which is a postcard list of each block's partition and compressed size;
//! 3. the length of the index, as a little-endian `u32`.

use std::collections::VecDeque;
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use crawlhost_core::{DeltaKey, DeltaRecord};
use crawlhost_store::{Bucket, DEFAULT_RETRY_FOR};
use tempfile::NamedTempFile;

use crate::objects::StoredObject;
use crate::segment_list::{Segment, partitions_of};

/// A block ends once it has this many bytes, before compression.
const BLOCK_BYTES: usize = 256 << 10;
/// The limit when reading a block. One record may be as large as a robots.txt or a host's cookies.
const MAX_BLOCK_BYTES: usize = 64 << 20;
/// Blocks that lie within this many bytes are read in one request.
const READ_AHEAD_BYTES: u64 = 512 << 10;
/// The first request for a segment reads this much of its end, which usually covers the index.
const TAIL_BYTES: u64 = 64 << 10;
const DAMAGED: &str = "a checkpoint in the store is damaged";

/// The partition and the compressed size of each block.
type Index = Vec<(u16, u32)>;

/// Writes a segment to a temporary file.
pub struct SegmentWriter {
    file: BufWriter<NamedTempFile>,
    compressor: zstd::bulk::Compressor<'static>,
    /// The records of the block that is being filled, and their partition.
    block: Vec<u8>,
    block_partition: u16,
    index: Index,
}

impl SegmentWriter {
    pub fn new(scratch: &Path) -> Result<Self> {
        let file = BufWriter::new(NamedTempFile::new_in(scratch)?);
        let mut compressor = zstd::bulk::Compressor::new(1)?;
        compressor.include_checksum(true)?;
        Ok(Self {
            file,
            compressor,
            block: Vec::new(),
            block_partition: 0,
            index: Vec::new(),
        })
    }

    /// Appends a record. Records must come in the order of their keys.
    pub fn push(&mut self, record: &DeltaRecord) -> Result<()> {
        let partition = record.name.partition;
        if partition != self.block_partition || self.block.len() >= BLOCK_BYTES {
            self.finish_block()?;
        }
        self.block_partition = partition;
        self.block = postcard::to_extend(record, std::mem::take(&mut self.block))?;
        Ok(())
    }

    fn finish_block(&mut self) -> Result<()> {
        if self.block.is_empty() {
            return Ok(());
        }
        let compressed = self.compressor.compress(&self.block)?;
        self.file.write_all(&compressed)?;
        let size = u32::try_from(compressed.len())?;
        self.index.push((self.block_partition, size));
        self.block.clear();
        Ok(())
    }

    /// Writes the index, and gives the segment a random ID.
    pub fn finish(mut self) -> Result<SegmentFile> {
        self.finish_block()?;
        let index = postcard::to_stdvec(&self.index)?;
        let index_length = u32::try_from(index.len())?;
        self.file.write_all(&index)?;
        self.file.write_all(&index_length.to_le_bytes())?;
        let file = self.file.into_inner().map_err(|error| error.into_error())?;
        Ok(SegmentFile {
            id: fastrand::u64(..),
            size: file.as_file().metadata()?.len(),
            file,
        })
    }
}

/// A finished segment in a local file, which is removed when this is dropped.
pub struct SegmentFile {
    file: NamedTempFile,
    pub id: u64,
    pub size: u64,
}

impl SegmentFile {
    pub fn upload(&self, bucket: &Bucket, retry_for: Duration) -> Result<()> {
        let name = StoredObject::Segment(self.id).name();
        bucket.put_file(&name, self.file.path(), None, retry_for)
    }
}

/// Reads ranges of an object in the store, and keeps the latest response.
struct RangeReader<'a> {
    bucket: &'a Bucket,
    object_name: String,
    retry_for: Duration,
    buffer: Bytes,
    /// The offset of `buffer` in the object.
    buffer_start: u64,
}

impl RangeReader<'_> {
    /// Returns the bytes in `range`. If that takes a request, it asks for all up to
    /// `read_ahead_to`.
    fn read(&mut self, range: Range<u64>, read_ahead_to: u64) -> Result<Bytes> {
        let buffer_end = self.buffer_start + self.buffer.len() as u64;
        if range.start < self.buffer_start || range.end > buffer_end {
            let request = range.start..read_ahead_to;
            self.buffer = self
                .bucket
                .get_range(&self.object_name, request, self.retry_for)?;
            self.buffer_start = range.start;
        }
        let start = (range.start - self.buffer_start) as usize;
        let end = (range.end - self.buffer_start) as usize;
        ensure!(end <= self.buffer.len(), DAMAGED);
        Ok(self.buffer.slice(start..end))
    }
}

/// Reads the index of a segment that has `size` bytes.
fn read_index(reader: &mut RangeReader, size: u64) -> Result<Index> {
    let index_end = size.checked_sub(4).context(DAMAGED)?;
    reader.read(size.saturating_sub(TAIL_BYTES)..size, size)?;
    let footer = reader.read(index_end..size, size)?;
    let index_length = u32::from_le_bytes(*footer.first_chunk().context(DAMAGED)?);
    let index_start = index_end
        .checked_sub(index_length.into())
        .context(DAMAGED)?;
    let index = reader.read(index_start..index_end, index_end)?;
    postcard::from_bytes(&index).context(DAMAGED)
}

/// The position of a block in its segment.
struct Block {
    partition: u16,
    range: Range<u64>,
}

/// Reads the records of one segment, for the partitions that it is needed for.
struct Cursor<'a> {
    reader: RangeReader<'a>,
    unread_blocks: VecDeque<Block>,
    /// What is left of the block that was read last.
    records: VecDeque<DeltaRecord>,
}

impl<'a> Cursor<'a> {
    fn open(bucket: &'a Bucket, segment: &Segment, retry_for: Duration) -> Result<Self> {
        let mut reader = RangeReader {
            bucket,
            object_name: StoredObject::Segment(segment.id).name(),
            retry_for,
            buffer: Bytes::new(),
            buffer_start: 0,
        };
        let mut unread_blocks = VecDeque::new();
        let mut offset = 0;
        for (partition, size) in read_index(&mut reader, segment.size)? {
            let range = offset..offset + u64::from(size);
            offset = range.end;
            if segment.partitions.contains(partition) {
                unread_blocks.push_back(Block { partition, range });
            }
        }
        Ok(Self {
            reader,
            unread_blocks,
            records: VecDeque::new(),
        })
    }

    fn is_at(&self, partition: u16) -> bool {
        let next_block = self.unread_blocks.front();
        next_block.is_some_and(|block| block.partition == partition)
    }

    /// Makes sure that `records` starts with the partition's next record, if it has one.
    fn refill(&mut self, partition: u16) -> Result<()> {
        if !self.records.is_empty() {
            return Ok(());
        }
        let is_wanted = |block: &mut Block| block.partition == partition;
        let Some(Block { range, .. }) = self.unread_blocks.pop_front_if(is_wanted) else {
            return Ok(());
        };
        let read_ahead_to = self
            .unread_blocks
            .iter()
            .map(|block| block.range.end)
            .take_while(|end| *end <= range.start + READ_AHEAD_BYTES)
            .last()
            .unwrap_or(range.end);
        self.records = decode_block(&self.reader.read(range, read_ahead_to)?)?.into();
        Ok(())
    }
}

fn decode_block(compressed: &[u8]) -> Result<Vec<DeltaRecord>> {
    let size = zstd::zstd_safe::get_frame_content_size(compressed)
        .ok()
        .flatten()
        .context(DAMAGED)?;
    let capacity = MAX_BLOCK_BYTES.min(size as usize);
    let block = zstd::bulk::decompress(compressed, capacity).context(DAMAGED)?;
    let mut records = Vec::new();
    let mut unread = block.as_slice();
    while !unread.is_empty() {
        let (record, rest) = postcard::take_from_bytes(unread).context(DAMAGED)?;
        records.push(record);
        unread = rest;
    }
    Ok(records)
}

/// Returns a segment's record for one key, by a binary search of its partition's blocks.
pub fn find(bucket: &Bucket, segment: &Segment, key: DeltaKey) -> Result<Option<DeltaRecord>> {
    let mut cursor = Cursor::open(bucket, segment, DEFAULT_RETRY_FOR)?;
    cursor
        .unread_blocks
        .retain(|block| block.partition == key.partition);
    let mut blocks = &*cursor.unread_blocks.make_contiguous();
    while !blocks.is_empty() {
        let middle = blocks.len() / 2;
        let range = blocks[middle].range.clone();
        let mut records = decode_block(&cursor.reader.read(range.clone(), range.end)?)?;
        blocks = match records.binary_search_by_key(&key, |record| record.name) {
            Ok(position) => return Ok(Some(records.swap_remove(position))),
            Err(0) => &blocks[..middle],
            Err(position) if position == records.len() => &blocks[middle + 1..],
            Err(_) => break,
        };
    }
    Ok(None)
}

/// Merges segments, given oldest first. `emit` gets one record for each key, in which the later
/// segments override the earlier.
pub fn merge(
    bucket: &Bucket,
    segments: &[Segment],
    mut emit: impl FnMut(DeltaRecord) -> Result<()>,
) -> Result<()> {
    let mut cursors = Vec::new();
    for segment in segments {
        // The partitions' owner can do nothing for them until this succeeds, so it retries for ever.
        cursors.push(Cursor::open(bucket, segment, Duration::MAX)?);
    }
    for partition in partitions_of(segments).iter() {
        let mut with_partition: Vec<_> = cursors
            .iter_mut()
            .filter(|cursor| cursor.is_at(partition))
            .collect();
        while let Some(record) = next_merged(&mut with_partition, partition)? {
            emit(record)?;
        }
    }
    Ok(())
}

/// Takes the partition's lowest remaining key from every cursor that has it, and combines those
/// records.
fn next_merged(cursors: &mut [&mut Cursor], partition: u16) -> Result<Option<DeltaRecord>> {
    for cursor in cursors.iter_mut() {
        cursor.refill(partition)?;
    }
    let next_records = cursors.iter().filter_map(|cursor| cursor.records.front());
    let Some(lowest_key) = next_records.map(|record| record.name).min() else {
        return Ok(None);
    };
    let mut merged = None;
    for cursor in cursors {
        if let Some(newer) = cursor
            .records
            .pop_front_if(|record| record.name == lowest_key)
        {
            merged = Some(newer.merged_over(merged));
        }
    }
    Ok(merged)
}
