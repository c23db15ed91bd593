//! An immutable sorted run of a table: blocks in sled, and in memory a Bloom filter and each block's
//! first key.

use anyhow::Result;
use crawlhost_model::link::Key;
use fastbloom::BloomFilter;

use crate::background::CancelFlag;
use crate::block::{Block, BlockBuilder};
use crate::error::{StateDamaged, from_sled};
use crate::{Keyspace, series};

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
        Keyspace::Run.key(&[&[self.table], &self.id.to_be_bytes()])
    }

    fn key(self, part: u8, number: usize) -> Vec<u8> {
        [&self.prefix(), &[part][..], &(number as u32).to_be_bytes()].concat()
    }

    fn read_part<const N: usize, T>(
        self,
        db: &sled::Db,
        part: u8,
        item: fn([u8; N]) -> T,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        for piece in db
            .scan_prefix([self.prefix(), vec![part]].concat())
            .values()
        {
            items.extend(
                piece
                    .map_err(from_sled)?
                    .as_chunks()
                    .0
                    .iter()
                    .copied()
                    .map(item),
            );
        }
        items.shrink_to_fit();
        anyhow::ensure!(
            !items.is_empty(),
            StateDamaged::new("a run is missing from the state")
        );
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
            db.insert(
                self.key(part, number),
                piece.iter().flat_map(bytes).collect::<Vec<u8>>(),
            )
            .map_err(from_sled)?;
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
        let bloom = BloomFilter::from_vec(name.read_part(db, BLOOM, u64::from_le_bytes)?)
            .seed(&0)
            .hashes(BLOOM_HASHES);
        Ok(Self {
            name,
            bloom,
            fences: name.read_part(db, FENCES, Key)?,
        })
    }

    /// The number of keys that it was sized for.
    pub fn capacity(&self) -> usize {
        self.bloom.num_bits() / BLOOM_BITS_PER_KEY
    }

    pub fn get<T>(
        &self,
        db: &sled::Db,
        key: Key,
        read: impl FnOnce(&[u8]) -> Result<T>,
    ) -> Result<Option<T>> {
        if !self.bloom.contains_hash(key.mixed_bits()) {
            return Ok(None);
        }
        // The filter only says "perhaps". The block decides.
        let Some(number) = self
            .fences
            .partition_point(|first| *first <= key)
            .checked_sub(1)
        else {
            return Ok(None);
        };
        self.block(db, number)?.find(key).map(read).transpose()
    }

    fn block(&self, db: &sled::Db, number: usize) -> Result<Block> {
        db.get(self.name.key(BLOCKS, number))
            .map_err(from_sled)?
            .and_then(Block::read)
            .ok_or_else(|| StateDamaged::new("a block is missing from the state").into())
    }

    /// One run with the keys of all. Where they disagree, the later run wins.
    pub fn merge(db: &sled::Db, name: RunName, runs: &[&Run], cancel: &CancelFlag) -> Result<Self> {
        let mut builder = RunBuilder::new(
            db,
            name,
            runs.iter().map(|run| run.capacity()).sum(),
            cancel,
        );
        let mut cursors = runs
            .iter()
            .rev()
            .map(|run| Cursor::at_block(db, run, 0))
            .collect::<Result<Vec<_>>>()?;
        while let Some((key, newest)) = cursors
            .iter()
            .filter_map(|at| Some((at.key?, at)))
            .min_by_key(|at| at.0)
        {
            builder.push(key, newest.block.value(newest.index))?;
            cursors
                .iter_mut()
                .filter(|at| at.key == Some(key))
                .try_for_each(|at| at.advance(db))?;
        }
        builder.finish()
    }
}

struct Cursor<'a> {
    run: &'a Run,
    block: Block,
    number: usize,
    index: usize,
    /// `None` at the end.
    key: Option<Key>,
}

impl<'a> Cursor<'a> {
    fn at_block(db: &sled::Db, run: &'a Run, number: usize) -> Result<Self> {
        let block = run.block(db, number)?;
        Ok(Self {
            run,
            number,
            index: 0,
            key: block.key(0),
            block,
        })
    }

    fn advance(&mut self, db: &sled::Db) -> Result<()> {
        self.index += 1;
        self.key = self.block.key(self.index);
        if self.key.is_none() && self.number + 1 < self.run.fences.len() {
            *self = Self::at_block(db, self.run, self.number + 1)?;
        }
        Ok(())
    }
}

/// Writes straight to sled, outside any batch: a run does not count until a manifest names it.
pub struct RunBuilder<'a> {
    db: &'a sled::Db,
    run: Run,
    cancel: &'a CancelFlag,
    block: BlockBuilder,
}

impl<'a> RunBuilder<'a> {
    pub fn new(db: &'a sled::Db, name: RunName, capacity: usize, cancel: &'a CancelFlag) -> Self {
        let bloom = BloomFilter::with_num_bits(capacity.max(8) * BLOOM_BITS_PER_KEY)
            .seed(&0)
            .hashes(BLOOM_HASHES);
        Self {
            db,
            run: Run {
                name,
                bloom,
                fences: Vec::new(),
            },
            cancel,
            block: BlockBuilder::default(),
        }
    }

    /// Keys must come in ascending order, and values be far below 64 KiB.
    pub fn push(&mut self, key: Key, value: &[u8]) -> Result<()> {
        if self.block.is_full() {
            self.write_block()?;
        }
        if self.block.is_empty() {
            self.run.fences.push(key);
        }
        self.run.bloom.insert_hash(key.mixed_bits());
        self.block.push(key, value);
        Ok(())
    }

    /// At least one key must have been pushed.
    pub fn finish(mut self) -> Result<Run> {
        self.write_block()?;
        self.run
            .name
            .write_part(self.db, BLOOM, self.run.bloom.as_slice(), |word| {
                word.to_le_bytes()
            })?;
        self.run
            .name
            .write_part(self.db, FENCES, &self.run.fences, |key| key.0)?;
        Ok(self.run)
    }

    fn write_block(&mut self) -> Result<()> {
        self.cancel.check()?;
        let (name, number) = (self.run.name, self.run.fences.len() - 1);
        series::append(self.db, &name.key(BLOCKS, number), self.block.take().into())
    }
}
