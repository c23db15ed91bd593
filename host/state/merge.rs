//! Reads several runs as one, in the order of their keys.

use std::sync::Arc;

use anyhow::Result;
use crawlhost_model::link::Key;

use crate::block::{Block, rank};
use crate::run::{BlockReader, Run};

/// A position in a run.
struct Cursor {
    blocks: BlockReader,
    block: Block,
    entry_index: usize,
    key: Key,
    /// The rank of `key`.
    rank: u128,
}

impl Cursor {
    /// Returns a cursor at the run's first key that is not below `from`, if there is one.
    fn new(run: Arc<Run>, from: Key) -> Result<Option<Self>> {
        let mut blocks = BlockReader::new(run, from);
        let Some((key, block)) = blocks.next_block()? else {
            return Ok(None);
        };
        let mut cursor = Self {
            blocks,
            block,
            entry_index: 0,
            key,
            rank: rank(key),
        };
        while cursor.key < from {
            if !cursor.advance()? {
                return Ok(None);
            }
        }
        Ok(Some(cursor))
    }

    /// Moves to the next entry, and returns whether there was one.
    fn advance(&mut self) -> Result<bool> {
        self.entry_index += 1;
        if let Some(key) = self.block.key(self.entry_index) {
            self.key = key;
        } else if let Some(next) = self.blocks.next_block()? {
            (self.key, self.block) = next;
            self.entry_index = 0;
        } else {
            return Ok(false);
        }
        self.rank = rank(self.key);
        Ok(true)
    }
}

/// If several runs have a key, the newest of them gives its value.
pub struct MergedRuns {
    /// Newest first, and without those that have reached their end.
    cursors: Vec<Cursor>,
    /// The rank of the key that was last returned.
    last_rank: Option<u128>,
}

impl MergedRuns {
    /// `runs` come oldest first.
    pub fn new(runs: impl DoubleEndedIterator<Item = Arc<Run>>) -> Result<Self> {
        Self::starting_at(runs, Key::new(0, 0))
    }

    pub fn starting_at(runs: impl DoubleEndedIterator<Item = Arc<Run>>, from: Key) -> Result<Self> {
        let mut cursors = Vec::new();
        for run in runs.rev() {
            cursors.extend(Cursor::new(run, from)?);
        }
        Ok(Self {
            cursors,
            last_rank: None,
        })
    }

    pub fn next_entry(&mut self) -> Result<Option<(Key, &[u8])>> {
        for index in (0..self.cursors.len()).rev() {
            let cursor = &mut self.cursors[index];
            if Some(cursor.rank) == self.last_rank && !cursor.advance()? {
                self.cursors.remove(index);
            }
        }
        let Some(cursor) = self.cursors.iter().min_by_key(|cursor| cursor.rank) else {
            return Ok(None);
        };
        self.last_rank = Some(cursor.rank);
        Ok(Some((cursor.key, cursor.block.value(cursor.entry_index))))
    }
}
