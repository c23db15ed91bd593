//! An immutable sorted run of a map. Its blocks are in sled. A Bloom filter and each block's first
//! key are also kept in memory.

use anyhow::Result;
use crawlhost_model::link::Key;
use fastbloom::BloomFilter;

use crate::background::CancelFlag;
use crate::block::{Block, BlockBuilder};
use crate::db::Keyspace;
use crate::error::{StateDamaged, from_sled};
use crate::series;

const BLOOM_BITS_PER_KEY: usize = 12;
const BLOOM_HASHES: u32 = 6;
/// The Bloom filter and the first keys are stored in chunks of this size.
const CHUNK_BYTES: usize = 48 << 10;

/// The parts of a stored run. The value is a byte of their keys.
#[derive(Clone, Copy)]
enum Section {
    Blocks = 0,
    Bloom = 1,
    FirstKeys = 2,
}

/// Identifies a run, and so its keys in sled.
#[derive(Clone, Copy)]
pub struct RunId {
    pub map: u8,
    pub number: u32,
}

impl RunId {
    /// Returns the prefix of all of the run's keys in sled.
    pub fn prefix(self) -> Vec<u8> {
        Keyspace::Run.key(&[&[self.map], &self.number.to_be_bytes()])
    }

    fn section_prefix(self, section: Section) -> Vec<u8> {
        let mut prefix = self.prefix();
        prefix.push(section as u8);
        prefix
    }

    fn key(self, section: Section, index: usize) -> Vec<u8> {
        let mut key = self.section_prefix(section);
        key.extend((index as u32).to_be_bytes());
        key
    }

    /// Reads a section that is an array of `N`-byte items.
    fn read_array<const N: usize, T>(
        self,
        sled: &sled::Db,
        section: Section,
        decode: fn([u8; N]) -> T,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        for chunk in sled.scan_prefix(self.section_prefix(section)).values() {
            let chunk = chunk.map_err(from_sled)?;
            let (encoded, _) = chunk.as_chunks();
            items.extend(encoded.iter().copied().map(decode));
        }
        items.shrink_to_fit();
        if items.is_empty() {
            return Err(StateDamaged::new("a run is missing from the state").into());
        }
        Ok(items)
    }

    /// Writes a section that is an array of `N`-byte items.
    fn write_array<const N: usize, T>(
        self,
        sled: &sled::Db,
        section: Section,
        items: &[T],
        encode: fn(&T) -> [u8; N],
    ) -> Result<()> {
        for (index, chunk) in items.chunks(CHUNK_BYTES / N).enumerate() {
            let bytes: Vec<u8> = chunk.iter().flat_map(encode).collect();
            sled.insert(self.key(section, index), bytes)
                .map_err(from_sled)?;
        }
        Ok(())
    }
}

/// The in-memory index of a stored run.
pub struct Run {
    pub id: RunId,
    bloom: BloomFilter,
    /// The first key of each block.
    first_keys: Vec<Key>,
}

impl Run {
    pub fn open(sled: &sled::Db, id: RunId) -> Result<Self> {
        let bloom_words = id.read_array(sled, Section::Bloom, u64::from_le_bytes)?;
        Ok(Self {
            id,
            bloom: BloomFilter::from_vec(bloom_words)
                .seed(&0)
                .hashes(BLOOM_HASHES),
            first_keys: id.read_array(sled, Section::FirstKeys, Key)?,
        })
    }

    /// Returns the number of keys that the Bloom filter was sized for.
    pub fn capacity(&self) -> usize {
        self.bloom.num_bits() / BLOOM_BITS_PER_KEY
    }

    /// Looks up a key, and decodes its value with `decode`.
    pub fn get<T>(
        &self,
        sled: &sled::Db,
        key: Key,
        decode: impl FnOnce(&[u8]) -> Result<T>,
    ) -> Result<Option<T>> {
        if !self.bloom.contains_hash(key.mixed_bits()) {
            return Ok(None);
        }
        // The filter has false positives, so the block decides.
        let next_block = self.first_keys.partition_point(|first| *first <= key);
        if next_block == 0 {
            return Ok(None);
        }
        let block = self.block(sled, next_block - 1)?;
        block.find(key).map(decode).transpose()
    }

    fn block(&self, sled: &sled::Db, index: usize) -> Result<Block> {
        sled.get(self.id.key(Section::Blocks, index))
            .map_err(from_sled)?
            .and_then(Block::read)
            .ok_or_else(|| StateDamaged::new("a block is missing from the state").into())
    }

    /// Writes a run with the keys of all `runs`. If several have a key, the last of them wins.
    pub fn merge(sled: &sled::Db, id: RunId, runs: &[&Run], cancel: &CancelFlag) -> Result<Self> {
        let capacity = runs.iter().map(|run| run.capacity()).sum();
        let mut builder = RunBuilder::new(sled, id, capacity, cancel);
        let mut cursors = Vec::new();
        for run in runs.iter().rev() {
            cursors.push(Cursor::at_block(sled, run, 0)?);
        }
        while let Some((key, newest)) = smallest_key(&cursors) {
            builder.push(key, newest.block.value(newest.entry_index))?;
            for cursor in &mut cursors {
                if cursor.key == Some(key) {
                    cursor.advance(sled)?;
                }
            }
        }
        builder.finish()
    }
}

/// A position in a run, for reading it in order.
struct Cursor<'a> {
    run: &'a Run,
    block: Block,
    block_index: usize,
    entry_index: usize,
    /// The key at this position, or `None` at the end of the run.
    key: Option<Key>,
}

impl<'a> Cursor<'a> {
    fn at_block(sled: &sled::Db, run: &'a Run, block_index: usize) -> Result<Self> {
        let block = run.block(sled, block_index)?;
        Ok(Self {
            run,
            block_index,
            entry_index: 0,
            key: block.key(0),
            block,
        })
    }

    fn advance(&mut self, sled: &sled::Db) -> Result<()> {
        self.entry_index += 1;
        self.key = self.block.key(self.entry_index);
        if self.key.is_none() && self.block_index + 1 < self.run.first_keys.len() {
            *self = Self::at_block(sled, self.run, self.block_index + 1)?;
        }
        Ok(())
    }
}

/// Returns the smallest key under any cursor, and the first cursor that is at it.
fn smallest_key<'a>(cursors: &'a [Cursor<'a>]) -> Option<(Key, &'a Cursor<'a>)> {
    cursors
        .iter()
        .filter_map(|cursor| Some((cursor.key?, cursor)))
        .min_by_key(|(key, _)| *key)
}

/// Writes a run straight to sled, outside any batch. The run does not count until a manifest names
/// it.
pub struct RunBuilder<'a> {
    sled: &'a sled::Db,
    run: Run,
    cancel: &'a CancelFlag,
    block: BlockBuilder,
}

impl<'a> RunBuilder<'a> {
    /// Starts a run whose Bloom filter is sized for `capacity` keys.
    pub fn new(sled: &'a sled::Db, id: RunId, capacity: usize, cancel: &'a CancelFlag) -> Self {
        let bloom = BloomFilter::with_num_bits(capacity.max(8) * BLOOM_BITS_PER_KEY)
            .seed(&0)
            .hashes(BLOOM_HASHES);
        let run = Run {
            id,
            bloom,
            first_keys: Vec::new(),
        };
        Self {
            sled,
            run,
            cancel,
            block: BlockBuilder::default(),
        }
    }

    /// Adds an entry. Keys must come in ascending order, and values must be far below 64 KiB.
    pub fn push(&mut self, key: Key, value: &[u8]) -> Result<()> {
        if self.block.is_full() {
            self.write_block()?;
        }
        if self.block.is_empty() {
            self.run.first_keys.push(key);
        }
        self.run.bloom.insert_hash(key.mixed_bits());
        self.block.push(key, value);
        Ok(())
    }

    /// Writes the last block and the index. At least one key must have been pushed.
    pub fn finish(mut self) -> Result<Run> {
        self.write_block()?;
        let Run {
            id,
            bloom,
            first_keys,
        } = &self.run;
        id.write_array(self.sled, Section::Bloom, bloom.as_slice(), |word| {
            word.to_le_bytes()
        })?;
        id.write_array(self.sled, Section::FirstKeys, first_keys, |key| key.0)?;
        Ok(self.run)
    }

    fn write_block(&mut self) -> Result<()> {
        self.cancel.check()?;
        let index = self.run.first_keys.len() - 1;
        let key = self.run.id.key(Section::Blocks, index);
        series::append(self.sled, &key, self.block.take().into())
    }
}
