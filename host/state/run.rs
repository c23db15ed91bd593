//! An immutable sorted run of a tree, in a file of its own. Its index is also kept in memory.
//!
//! | Part | Holds |
//! |---|---|
//! | Blocks | Each block, followed by its checksum |
//! | Index | Each block's first key, then the offset at which each ends, then the Bloom filter |
//! | Footer | The numbers of blocks, of the filter's lines, of entries and of tombstones |
//! | Checksum | That of the index and the footer |
//!
//! Numbers have eight bytes, the lowest first.

use std::fs::File;
use std::io::{BufWriter, ErrorKind, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use crawlhost_model::link::Key;
use crawlhost_util::lines::LINE_BYTES;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::background::CancelFlag;
use crate::block::{Block, BlockBuilder, rank};
use crate::bloom::BloomFilter;
use crate::error::StateDamaged;

/// The folder of the runs, within the state's. A file there never changes once it is in use.
pub const RUNS_FOLDER: &str = "runs";
const NUMBER_BYTES: usize = size_of::<u64>();
const FOOTER_NUMBERS: usize = 4;
/// How much is read or written at a time, when going through a file in order.
const BUFFER_BYTES: usize = 128 << 10;
/// A large run is synced as it grows. One sync at its end would hold up those of the commits.
const SYNC_BYTES: u64 = 64 << 20;

#[derive(Clone, Copy, PartialEq)]
pub struct RunId {
    pub tree: u8,
    pub number: u32,
}

impl RunId {
    /// `folder` is the state's.
    pub fn path(self, folder: &Path) -> PathBuf {
        let name = format!("{}-{}", self.tree, self.number);
        folder.join(RUNS_FOLDER).join(name)
    }

    fn of_file(name: &str) -> Option<Self> {
        let (tree, number) = name.split_once('-')?;
        Some(Self {
            tree: tree.parse().ok()?,
            number: number.parse().ok()?,
        })
    }
}

/// Removes the tree's runs that a stopped process left half written, or had yet to remove.
pub fn remove_others(folder: &Path, tree: u8, kept: &[RunId]) -> Result<()> {
    let entries = match folder.join(RUNS_FOLDER).read_dir() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        entries => entries?,
    };
    for entry in entries {
        let entry = entry?;
        let id = entry.file_name().to_str().and_then(RunId::of_file);
        if id.is_some_and(|id| id.tree == tree && !kept.contains(&id)) {
            std::fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

#[cold]
fn damaged() -> anyhow::Error {
    StateDamaged::new("a run in the state is damaged").into()
}

fn read_into(file: &File, offset: u64, bytes: &mut [u8]) -> Result<()> {
    match file.read_exact_at(bytes, offset) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => Err(damaged()),
        result => result.context("cannot read the state"),
    }
}

fn read_at(file: &File, range: Range<u64>) -> Result<Vec<u8>> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    read_into(file, range.start, &mut bytes)?;
    Ok(bytes)
}

/// Reads a block that is followed by its checksum.
fn checked_block(mut bytes: Vec<u8>) -> Result<Block> {
    match bytes.split_last_chunk() {
        Some((block, checksum)) if xxh3_64(block).to_le_bytes() == *checksum => {
            bytes.truncate(block.len());
            Block::read(bytes).ok_or_else(damaged)
        }
        _ => Err(damaged()),
    }
}

/// Reads the arrays of a run's index one after the other, and works out their checksum.
struct IndexReader<'a> {
    file: &'a File,
    offset: u64,
    checksum: Xxh3,
}

impl IndexReader<'_> {
    fn fill(&mut self, bytes: &mut [u8]) -> Result<()> {
        read_into(self.file, self.offset, bytes)?;
        self.checksum.update(bytes);
        self.offset += bytes.len() as u64;
        Ok(())
    }

    fn array<const N: usize, T>(&mut self, len: u64, decode: fn([u8; N]) -> T) -> Result<Vec<T>> {
        let mut encoded = vec![[0; N]; len as usize];
        self.fill(encoded.as_flattened_mut())?;
        Ok(encoded.into_iter().map(decode).collect())
    }
}

/// An open run.
pub struct Run {
    pub id: RunId,
    file: File,
    index: Index,
}

struct Index {
    bloom: BloomFilter,
    /// The first key of each block.
    first_keys: Vec<Key>,
    /// The offset after each block's checksum.
    block_ends: Vec<u64>,
    entries: u64,
    tombstones: u64,
}

impl Index {
    fn read(file: &File) -> Result<Self> {
        let trailer_bytes = ((FOOTER_NUMBERS + 1) * NUMBER_BYTES) as u64;
        let file_bytes = file.metadata()?.len();
        let index_end = file_bytes.checked_sub(trailer_bytes).ok_or_else(damaged)?;
        let trailer = read_at(file, index_end..file_bytes)?;
        let (numbers, _) = trailer.as_chunks();
        let [blocks, bloom_lines, entries, tombstones, checksum] =
            std::array::from_fn(|index| u64::from_le_bytes(numbers[index]));

        let index_bytes = blocks
            .saturating_mul((size_of::<Key>() + NUMBER_BYTES) as u64)
            .saturating_add(bloom_lines.saturating_mul(LINE_BYTES as u64));
        let mut reader = IndexReader {
            file,
            offset: index_end.checked_sub(index_bytes).ok_or_else(damaged)?,
            checksum: Xxh3::new(),
        };
        let first_keys = reader.array(blocks, Key)?;
        let block_ends = reader.array(blocks, u64::from_le_bytes)?;
        let mut bloom = BloomFilter::with_lines(bloom_lines as usize)?;
        reader.fill(bloom.bytes_mut())?;
        reader.array(FOOTER_NUMBERS as u64, u64::from_le_bytes)?;
        if reader.checksum.digest() != checksum {
            return Err(damaged());
        }
        Ok(Self {
            bloom,
            first_keys,
            block_ends,
            entries,
            tombstones,
        })
    }

    fn write(&self, file: &mut impl Write) -> Result<()> {
        let footer: [u64; FOOTER_NUMBERS] = [
            self.first_keys.len() as u64,
            (self.bloom.bytes().len() / LINE_BYTES) as u64,
            self.entries,
            self.tombstones,
        ];
        let mut checksum = Xxh3::new();
        let mut write = |bytes: &[u8]| {
            checksum.update(bytes);
            file.write_all(bytes)
        };
        for key in &self.first_keys {
            write(&key.0)?;
        }
        for end in &self.block_ends {
            write(&end.to_le_bytes())?;
        }
        write(self.bloom.bytes())?;
        write(footer.map(u64::to_le_bytes).as_flattened())?;
        Ok(file.write_all(&checksum.digest().to_le_bytes())?)
    }

    /// The only block that can have this key. `None` if the key is below all of the run's.
    fn block_for(&self, key: Key) -> Option<usize> {
        let is_not_above = |first: &Key| rank(*first) <= rank(key);
        self.first_keys.partition_point(is_not_above).checked_sub(1)
    }

    fn extent_of(&self, block: usize) -> Range<u64> {
        let start = block.checked_sub(1).map_or(0, |it| self.block_ends[it]);
        start..self.block_ends[block]
    }
}

impl Run {
    /// `folder` is the state's.
    pub fn open(folder: &Path, id: RunId) -> Result<Self> {
        let path = id.path(folder);
        let file = match File::open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Err(StateDamaged::new("a run is missing from the state").into());
            }
            file => file.with_context(|| format!("cannot read {}", path.display()))?,
        };
        let index = Index::read(&file)?;
        Ok(Self { id, file, index })
    }

    /// The number of entries, with the tombstones.
    pub fn entries(&self) -> u64 {
        self.index.entries
    }

    pub fn tombstones(&self) -> u64 {
        self.index.tombstones
    }

    #[inline]
    pub fn filter(&self) -> &BloomFilter {
        &self.index.bloom
    }

    /// Looks up a key, and decodes its value with `decode`.
    pub fn get<T>(&self, key: Key, decode: impl FnOnce(&[u8]) -> Result<T>) -> Result<Option<T>> {
        if !self.filter().may_contain(key) {
            return Ok(None);
        }
        // The filter has false positives, so the block decides.
        let Some(block) = self.index.block_for(key) else {
            return Ok(None);
        };
        let block = checked_block(read_at(&self.file, self.index.extent_of(block))?)?;
        block.find(key).map(decode).transpose()
    }
}

/// Reads a run's blocks in order, many at a time.
pub struct BlockReader {
    run: Arc<Run>,
    next: usize,
    buffer: Vec<u8>,
    /// The part of the file that is in `buffer`.
    buffered: Range<u64>,
}

impl BlockReader {
    /// Starts with the block that would have the key `from`.
    pub fn new(run: Arc<Run>, from: Key) -> Self {
        Self {
            next: run.index.block_for(from).unwrap_or(0),
            run,
            buffer: Vec::new(),
            buffered: 0..0,
        }
    }

    /// Returns the next block, with its first key.
    pub fn next_block(&mut self) -> Result<Option<(Key, Block)>> {
        let Run { file, index, .. } = &*self.run;
        let Some(&first_key) = index.first_keys.get(self.next) else {
            return Ok(None);
        };
        let extent = index.extent_of(self.next);
        self.next += 1;
        if extent.end > self.buffered.end {
            let blocks_end = index.block_ends[index.block_ends.len() - 1];
            let end = (extent.start + BUFFER_BYTES as u64).clamp(extent.end, blocks_end);
            self.buffered = extent.start..end;
            self.buffer = read_at(file, self.buffered.clone())?;
        }
        let start = (extent.start - self.buffered.start) as usize;
        let end = (extent.end - self.buffered.start) as usize;
        let block = checked_block(self.buffer[start..end].to_vec())?;
        Ok(Some((first_key, block)))
    }
}

/// Writes a run's file.
pub struct RunBuilder {
    id: RunId,
    folder: PathBuf,
    file: BufWriter<File>,
    written_bytes: u64,
    synced_bytes: u64,
    index: Index,
    block: BlockBuilder,
    cancel: CancelFlag,
}

impl RunBuilder {
    /// Starts a run in the state's `folder`, with a Bloom filter that is sized for `capacity` keys.
    pub fn create(folder: &Path, id: RunId, capacity: usize, cancel: CancelFlag) -> Result<Self> {
        let path = id.path(folder);
        let create = || {
            std::fs::create_dir_all(folder.join(RUNS_FOLDER))?;
            let mut options = File::options();
            options.read(true).write(true).create_new(true).open(&path)
        };
        let file = create().with_context(|| format!("cannot create {}", path.display()))?;
        Ok(Self {
            id,
            folder: folder.into(),
            file: BufWriter::with_capacity(BUFFER_BYTES, file),
            written_bytes: 0,
            synced_bytes: 0,
            index: Index {
                bloom: BloomFilter::with_capacity(capacity)?,
                first_keys: Vec::new(),
                block_ends: Vec::new(),
                entries: 0,
                tombstones: 0,
            },
            block: BlockBuilder::default(),
            cancel,
        })
    }

    /// Adds an entry. Keys must come in ascending order.
    pub fn push(&mut self, key: Key, value: &[u8]) -> Result<()> {
        if self.block.is_full() {
            self.write_block().with_context(|| self.cannot_write())?;
        }
        if self.block.is_empty() {
            self.index.first_keys.push(key);
        }
        self.index.entries += 1;
        self.block.push(key, value);
        Ok(())
    }

    /// Like [`Self::push`], for a value that marks its key as deleted.
    pub fn push_tombstone(&mut self, key: Key, value: &[u8]) -> Result<()> {
        self.index.tombstones += 1;
        self.push(key, value)
    }

    /// Writes the last block and the index. The run then survives a power cut.
    pub fn finish(mut self) -> Result<Run> {
        self.write_end().with_context(|| self.cannot_write())?;
        self.index.first_keys.shrink_to_fit();
        self.index.block_ends.shrink_to_fit();
        let (file, _) = self.file.into_parts();
        Ok(Run {
            id: self.id,
            file,
            index: self.index,
        })
    }

    fn cannot_write(&self) -> String {
        format!("cannot write {}", self.id.path(&self.folder).display())
    }

    fn write_end(&mut self) -> Result<()> {
        if !self.block.is_empty() {
            self.write_block()?;
        }
        self.index.write(&mut self.file)?;
        self.sync()?;
        // A new name is durable only once its folder is synced.
        File::open(self.folder.join(RUNS_FOLDER))?.sync_all()?;
        Ok(File::open(&self.folder)?.sync_all()?)
    }

    fn write_block(&mut self) -> Result<()> {
        self.cancel.check()?;
        for key in self.block.keys() {
            self.index.bloom.prefetch(key);
        }
        for key in self.block.keys() {
            self.index.bloom.insert(key);
        }
        let block = self.block.take();
        self.file.write_all(&block)?;
        self.file.write_all(&xxh3_64(&block).to_le_bytes())?;
        self.written_bytes += (block.len() + NUMBER_BYTES) as u64;
        self.index.block_ends.push(self.written_bytes);
        if self.written_bytes >= self.synced_bytes + SYNC_BYTES {
            self.sync()?;
        }
        Ok(())
    }

    fn sync(&mut self) -> Result<()> {
        self.file.flush()?;
        self.synced_bytes = self.written_bytes;
        Ok(self.file.get_ref().sync_data()?)
    }
}
