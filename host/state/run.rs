//! An immutable sorted run of a table: blocks in sled, and in memory a Bloom filter and each block's
//! first key.
//!
//! A block is a count, that many keys, the end offset of each value, then the values. It is searched
//! where it lies.

use anyhow::{Context, Result};
use fastbloom::BloomFilter;
use sled::IVec;

use super::Space;
use crate::link::Key;

const BLOCK_BYTES: usize = 2 << 10;
const BLOOM_BITS_PER_KEY: usize = 12;
const BLOOM_HASHES: u32 = 6;
/// The Bloom filter and the first keys are stored in pieces of this size.
const PIECE_BYTES: usize = 48 << 10;

const BLOCKS: u8 = 0;
const BLOOM: u8 = 1;
const FENCES: u8 = 2;

#[derive(Clone, Copy)]
pub struct RunName {
    pub table: u8,
    pub id: u32,
}

impl RunName {
    pub fn prefix(self) -> Vec<u8> {
        Space::Run.key(&[&[self.table], &self.id.to_be_bytes()])
    }

    fn key(self, part: u8, number: usize) -> Vec<u8> {
        [&self.prefix(), &[part][..], &(number as u32).to_be_bytes()].concat()
    }

    fn read_part<const N: usize, T>(self, db: &sled::Db, part: u8, item: fn([u8; N]) -> T) -> Result<Vec<T>> {
        let mut items = Vec::new();
        for piece in db.scan_prefix([self.prefix(), vec![part]].concat()).values() {
            items.extend(piece?.as_chunks().0.iter().copied().map(item));
        }
        items.shrink_to_fit();
        anyhow::ensure!(!items.is_empty(), "a run is missing from the state");
        Ok(items)
    }

    fn write_part<const N: usize, T>(
        self,
        db: &sled::Db,
        part: u8,
        items: &[T],
        bytes: fn(&T) -> [u8; N],
    ) -> Result<()> {
        for (number, piece) in items.chunks(PIECE_BYTES / N).enumerate() {
            db.insert(self.key(part, number), piece.iter().flat_map(bytes).collect::<Vec<u8>>())?;
        }
        Ok(())
    }
}

pub struct Run {
    pub name: RunName,
    bloom: BloomFilter,
    fences: Vec<Key>,
}

impl Run {
    pub fn open(db: &sled::Db, name: RunName) -> Result<Self> {
        let bloom = BloomFilter::from_vec(name.read_part(db, BLOOM, u64::from_le_bytes)?).seed(&0).hashes(BLOOM_HASHES);
        Ok(Self { name, bloom, fences: name.read_part(db, FENCES, Key)? })
    }

    /// The number of keys that it was sized for.
    pub fn capacity(&self) -> usize {
        self.bloom.num_bits() / BLOOM_BITS_PER_KEY
    }

    pub fn get<T>(&self, db: &sled::Db, key: Key, read: impl FnOnce(&[u8]) -> Result<T>) -> Result<Option<T>> {
        if !self.bloom.contains_hash(key.mixed_bits()) {
            return Ok(None);
        }
        // The filter only says "perhaps". The block decides.
        let Some(number) = self.fences.partition_point(|first| *first <= key).checked_sub(1) else { return Ok(None) };
        let block = self.block(db, number)?;
        block.keys().binary_search(&key.0).ok().map(|index| read(block.value(index))).transpose()
    }

    fn block(&self, db: &sled::Db, number: usize) -> Result<Block> {
        db.get(self.name.key(BLOCKS, number))?.map(Block).context("a block is missing from the state")
    }

    /// One run with the keys of all. Where they disagree, the later run wins.
    pub fn merge(db: &sled::Db, name: RunName, runs: &[&Run]) -> Result<Self> {
        let mut builder = RunBuilder::new(db, name, runs.iter().map(|run| run.capacity()).sum());
        let start = |run| Ok(Cursor { run, block: Run::block(run, db, 0)?, number: 0, index: 0 });
        let mut cursors = runs.iter().rev().copied().map(start).collect::<Result<Vec<_>>>()?;
        while let Some((key, newest)) = cursors.iter().filter_map(|at| Some((at.key()?, at))).min_by_key(|at| at.0) {
            builder.push(key, newest.block.value(newest.index))?;
            cursors.iter_mut().filter(|at| at.key() == Some(key)).try_for_each(|at| at.advance(db))?;
        }
        builder.finish()
    }
}

struct Block(IVec);

impl Block {
    fn number(&self, at: usize) -> usize {
        self.0.get(at..).and_then(<[u8]>::first_chunk).map_or(0, |bytes| u16::from_le_bytes(*bytes).into())
    }

    fn keys(&self) -> &[[u8; 12]] {
        self.0.get(2..2 + 12 * self.number(0)).unwrap_or_default().as_chunks().0
    }

    fn value(&self, index: usize) -> &[u8] {
        let (ends, values) = (2 + 12 * self.number(0), 2 + 14 * self.number(0));
        let start = index.checked_sub(1).map_or(0, |before| self.number(ends + 2 * before));
        self.0.get(values + start..values + self.number(ends + 2 * index)).unwrap_or_default()
    }
}

struct Cursor<'a> {
    run: &'a Run,
    block: Block,
    number: usize,
    index: usize,
}

impl Cursor<'_> {
    fn key(&self) -> Option<Key> {
        self.block.keys().get(self.index).copied().map(Key)
    }

    fn advance(&mut self, db: &sled::Db) -> Result<()> {
        self.index += 1;
        if self.key().is_none() && self.number + 1 < self.run.fences.len() {
            (self.number, self.index) = (self.number + 1, 0);
            self.block = self.run.block(db, self.number)?;
        }
        Ok(())
    }
}

/// Writes straight to sled, outside any batch: a run does not count until a manifest names it.
pub struct RunBuilder<'a> {
    db: &'a sled::Db,
    run: Run,
    keys: Vec<u8>,
    ends: Vec<u8>,
    values: Vec<u8>,
}

impl<'a> RunBuilder<'a> {
    pub fn new(db: &'a sled::Db, name: RunName, capacity: usize) -> Self {
        let bloom = BloomFilter::with_num_bits(capacity.max(8) * BLOOM_BITS_PER_KEY).seed(&0).hashes(BLOOM_HASHES);
        Self { db, run: Run { name, bloom, fences: Vec::new() }, keys: vec![], ends: vec![], values: vec![] }
    }

    /// Keys must come in ascending order, and values be far below 64 KiB.
    pub fn push(&mut self, key: Key, value: &[u8]) -> Result<()> {
        if self.keys.len() + self.ends.len() + self.values.len() >= BLOCK_BYTES {
            self.write_block()?;
        }
        if self.keys.is_empty() {
            self.run.fences.push(key);
        }
        self.run.bloom.insert_hash(key.mixed_bits());
        self.keys.extend(key.0);
        self.values.extend(value);
        self.ends.extend(u16::try_from(self.values.len())?.to_le_bytes());
        Ok(())
    }

    /// At least one key must have been pushed.
    pub fn finish(mut self) -> Result<Run> {
        self.write_block()?;
        self.run.name.write_part(self.db, BLOOM, self.run.bloom.as_slice(), |word| word.to_le_bytes())?;
        self.run.name.write_part(self.db, FENCES, &self.run.fences, |key| key.0)?;
        Ok(self.run)
    }

    fn write_block(&mut self) -> Result<()> {
        let count = (self.keys.len() / 12) as u16;
        let block = [&count.to_le_bytes()[..], &self.keys, &self.ends, &self.values].concat();
        self.db.insert(self.run.name.key(BLOCKS, self.run.fences.len() - 1), block)?;
        [&mut self.keys, &mut self.ends, &mut self.values].into_iter().for_each(Vec::clear);
        Ok(())
    }
}
