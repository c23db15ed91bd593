//! A first-in, first-out queue on disk, with only its two ends in memory.

use std::marker::PhantomData;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::db::{Compression, Db};
use crate::error::StateDamaged;
use crate::keyspace::Keyspace;

const FULL_BLOCK_BYTES: usize = 16 << 10;
/// A last block below this size is merged with the next, so that a trickle leaves no tiny entries.
const SMALL_BLOCK_BYTES: u32 = 2 << 10;

/// A queue of items, stored as numbered blocks in a [`Db`].
///
/// The struct is only a handle. Its owner calls [`DiskQueue::flush`] and then saves the handle in
/// the same batch.
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct DiskQueue<T> {
    owner: u64,
    id: u32,
    /// Blocks `first_block..next_block` are in the database, and the tail follows them.
    first_block: u32,
    next_block: u32,
    /// Bytes already popped from the first block, or from the tail if there are no blocks.
    popped_bytes: u32,
    last_block_bytes: u32,
    len: u64,
    /// A cached copy of the first block, or empty.
    #[serde(skip)]
    head: Vec<u8>,
    /// The encoded items that were pushed since the last flush.
    #[serde(skip)]
    tail: Vec<u8>,
    item: PhantomData<T>,
}

impl<T: Serialize + DeserializeOwned> DiskQueue<T> {
    /// Makes an empty queue. No two queues that hold items may share an owner and an id.
    pub fn new(owner: u64, id: u32) -> Self {
        Self {
            owner,
            id,
            first_block: 0,
            next_block: 0,
            popped_bytes: 0,
            last_block_bytes: 0,
            len: 0,
            head: Vec::new(),
            tail: Vec::new(),
            item: PhantomData,
        }
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn push(&mut self, db: &mut Db, item: &T) -> Result<()> {
        self.tail = postcard::to_extend(item, std::mem::take(&mut self.tail))?;
        self.len += 1;
        if self.tail.len() >= FULL_BLOCK_BYTES {
            self.flush(db)?;
        }
        Ok(())
    }

    pub fn peek(&mut self, db: &mut Db) -> Result<Option<T>> {
        if self.is_empty() {
            return Ok(None);
        }
        let (item, _) = decode(self.front_bytes(db)?)?;
        Ok(Some(item))
    }

    pub fn pop(&mut self, db: &mut Db) -> Result<Option<T>> {
        if self.is_empty() {
            return Ok(None);
        }
        let bytes = self.front_bytes(db)?;
        let (item, rest) = decode(bytes)?;
        if rest.is_empty() {
            self.remove_front_block(db);
        } else {
            let item_bytes = bytes.len() - rest.len();
            self.popped_bytes += item_bytes as u32;
        }
        self.len -= 1;
        Ok(Some(item))
    }

    /// Returns a copy of a random item, which may be one that was popped lately.
    pub fn sample(&mut self, db: &mut Db, rng: &mut fastrand::Rng) -> Result<Option<T>> {
        self.flush(db)?;
        let Some(number) = rng.choice(self.first_block..self.next_block) else {
            return Ok(None);
        };
        let block = db.load_block(&self.block_key(number))?;
        let start = if number == self.first_block {
            self.popped_bytes
        } else {
            0
        };
        let mut bytes = block.get(start as usize..).unwrap_or_default();
        let mut items = Vec::new();
        while !bytes.is_empty() {
            let (item, rest) = decode(bytes)?;
            items.push(item);
            bytes = rest;
        }
        Ok(rng.choice(items))
    }

    /// Returns the first item that `is_match` accepts, which may be one that was popped lately.
    ///
    /// Only blocks whose bytes contain `needle` are decoded. Blocks that `db` no longer has are
    /// skipped.
    pub fn find(&self, db: &mut Db, needle: &[u8], is_match: impl Fn(&T) -> bool) -> Option<T> {
        let find_in = |mut bytes: &[u8]| {
            memchr::memmem::find(bytes, needle)?;
            while let Ok((item, rest)) = decode(bytes) {
                if is_match(&item) {
                    return Some(item);
                }
                bytes = rest;
            }
            None
        };
        for number in self.first_block..self.next_block {
            if let Ok(block) = db.load_block(&self.block_key(number))
                && let Some(item) = find_in(&block)
            {
                return Some(item);
            }
        }
        find_in(&self.tail)
    }

    /// Visits every item in order, and leaves the queue as it is.
    pub fn for_each(&self, db: &mut Db, mut visit: impl FnMut(T) -> Result<()>) -> Result<()> {
        let mut popped_bytes = self.popped_bytes as usize;
        let mut visit_block = |block: &[u8]| {
            let start = std::mem::take(&mut popped_bytes);
            let mut bytes = block.get(start..).unwrap_or_default();
            while !bytes.is_empty() {
                let (item, rest) = decode(bytes)?;
                visit(item)?;
                bytes = rest;
            }
            Ok(())
        };
        for number in self.first_block..self.next_block {
            visit_block(&db.load_block(&self.block_key(number))?)?;
        }
        visit_block(&self.tail)
    }

    /// Frees the cached first block. The next pop reads it again.
    pub fn release_head(&mut self) {
        self.head = Vec::new();
    }

    /// Moves the tail into the database's open batch.
    pub fn flush(&mut self, db: &mut Db) -> Result<()> {
        if self.tail.is_empty() {
            return Ok(());
        }
        let mut block = std::mem::take(&mut self.tail);
        if self.has_blocks() && self.last_block_bytes < SMALL_BLOCK_BYTES {
            self.next_block -= 1;
            let last_block = db.load_block(&self.block_key(self.next_block))?;
            block.splice(..0, last_block);
        }
        if !self.has_blocks() {
            // This becomes the first block, so its popped items need not be stored.
            block.drain(..block.len().min(self.popped_bytes as usize));
            self.popped_bytes = 0;
            self.release_head();
        }
        let compression = if block.len() < SMALL_BLOCK_BYTES as usize {
            Compression::Fast
        } else {
            Compression::Normal
        };
        db.save_block(self.block_key(self.next_block), &block, compression)?;
        self.next_block += 1;
        self.last_block_bytes = block.len() as u32;
        Ok(())
    }

    fn has_blocks(&self) -> bool {
        self.first_block != self.next_block
    }

    /// Returns the bytes not yet popped from the first block, or from the tail if there is none.
    fn front_bytes(&mut self, db: &mut Db) -> Result<&[u8]> {
        if self.has_blocks() && self.head.is_empty() {
            self.head = db.load_block(&self.block_key(self.first_block))?;
        }
        let block = if self.has_blocks() {
            &self.head
        } else {
            &self.tail
        };
        Ok(block.get(self.popped_bytes as usize..).unwrap_or_default())
    }

    /// Removes the first block, or empties the tail if there is none.
    fn remove_front_block(&mut self, db: &mut Db) {
        self.popped_bytes = 0;
        if !self.has_blocks() {
            self.tail = Vec::new();
            return;
        }
        self.head = Vec::new();
        db.delete(self.block_key(self.first_block));
        self.first_block += 1;
    }

    fn block_key(&self, number: u32) -> Vec<u8> {
        Keyspace::Queue.key(&[
            &self.owner.to_be_bytes(),
            &self.id.to_be_bytes(),
            &number.to_be_bytes(),
        ])
    }
}

/// Decodes the first item in `bytes`, and returns it with the bytes after it.
fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<(T, &[u8])> {
    postcard::take_from_bytes(bytes)
        .map_err(|error| StateDamaged::with_source("a queue in the state is damaged", error).into())
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use super::*;

    #[test]
    fn it_is_a_queue_through_any_mix_of_commits_and_reloads() {
        let folder = tempfile::tempdir().unwrap();
        let mut db = Db::open(folder.path()).unwrap();
        let mut queue = DiskQueue::<String>::new(1, 2);
        let mut model = VecDeque::new();
        let mut rng = fastrand::Rng::with_seed(3);
        for step in 0..30_000 {
            let growing = step / 3000 % 2 == 0;
            match rng.u16(..1000) {
                0..8 => {
                    queue.flush(&mut db).unwrap();
                    db.seal().unwrap().apply().unwrap();
                    queue = postcard::from_bytes(&postcard::to_stdvec(&queue).unwrap()).unwrap();
                }
                8..12 => {
                    let sample = queue.sample(&mut db, &mut rng).unwrap();
                    assert!(sample.map_or(model.is_empty(), |item| model.contains(&item)));
                }
                12..14 => {
                    let mut items = VecDeque::new();
                    let collect = |item| {
                        items.push_back(item);
                        Ok(())
                    };
                    queue.for_each(&mut db, collect).unwrap();
                    assert!(items == model);
                }
                roll if (roll < 700) == growing => {
                    model.push_back(format!("{step}{}", "x".repeat(rng.usize(..200))));
                    queue.push(&mut db, model.back().unwrap()).unwrap();
                }
                _ => assert_eq!(queue.pop(&mut db).unwrap(), model.pop_front()),
            }
            assert_eq!(queue.len(), model.len() as u64);
        }
        while queue.pop(&mut db).unwrap().is_some() {}
        db.seal().unwrap().apply().unwrap();
        let blocks = db.committed::<u8>(Keyspace::Queue).unwrap();
        assert_eq!(blocks.count(), 0, "an empty queue leaves blocks behind");
    }
}
