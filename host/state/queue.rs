//! A first-in, first-out queue on disk, with only its two ends in memory.

use std::marker::PhantomData;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Db, Keyspace, StateDamaged};

const FULL_BLOCK: usize = 16 << 10;
/// A last block below this size is rewritten with what follows it, so a trickle leaves no tiny entries.
const SMALL_BLOCK: u32 = 2 << 10;
/// With this many blocks, a lane is likely to get many more.
const LONG: u32 = 8;

/// The value is only a handle: its owner calls [`DiskQueue::flush`] and saves it in the same batch.
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct DiskQueue<T> {
    owner: u64,
    id: u32,
    /// Blocks `first..next` are in the store, and the tail follows them.
    first: u32,
    next: u32,
    /// Bytes already taken from the first block, or from the tail if there are no blocks.
    taken: u32,
    last_size: u32,
    len: u64,
    #[serde(skip)]
    head: Vec<u8>,
    #[serde(skip)]
    tail: Vec<u8>,
    item: PhantomData<T>,
}

impl<T: Serialize + DeserializeOwned> DiskQueue<T> {
    /// No two lanes that hold items may share an owner and an id.
    pub fn new(owner: u64, id: u32) -> Self {
        let (head, tail) = Default::default();
        Self {
            owner,
            id,
            first: 0,
            next: 0,
            taken: 0,
            last_size: 0,
            len: 0,
            head,
            tail,
            item: PhantomData,
        }
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn push(&mut self, store: &mut Db, item: &T) -> Result<()> {
        self.tail = postcard::to_extend(item, std::mem::take(&mut self.tail))?;
        self.len += 1;
        if self.tail.len() >= FULL_BLOCK {
            self.flush(store)
        } else {
            Ok(())
        }
    }

    /// Returns whether the first item is in the head, and not in the tail.
    fn load_head(&mut self, store: &mut Db) -> Result<bool> {
        let stored = self.first != self.next;
        if stored && self.head.is_empty() {
            self.head = store.load_block(&self.key(self.first))?;
        }
        Ok(stored)
    }

    pub fn peek(&mut self, store: &mut Db) -> Result<Option<T>> {
        if self.is_empty() {
            return Ok(None);
        }
        let block = if self.load_head(store)? {
            &self.head
        } else {
            &self.tail
        };
        Ok(Some(
            take(block.get(self.taken as usize..).unwrap_or_default())?.0,
        ))
    }

    pub fn pop(&mut self, store: &mut Db) -> Result<Option<T>> {
        if self.is_empty() {
            return Ok(None);
        }
        let stored = self.load_head(store)?;
        let block = if stored {
            &mut self.head
        } else {
            &mut self.tail
        };
        let (item, rest) = take(block.get(self.taken as usize..).unwrap_or_default())?;
        self.taken = (block.len() - rest.len()) as u32;
        self.len -= 1;
        if rest.is_empty() {
            (*block, self.taken) = (Vec::new(), 0);
            if stored {
                store.delete(self.key(self.first));
                self.first += 1;
                if self.first == self.next && self.next > LONG {
                    store.end_series(self.prefix());
                }
            }
        }
        Ok(Some(item))
    }

    /// A copy of an item from anywhere in the lane, perhaps one that was popped lately.
    pub fn sample(&mut self, store: &mut Db, rng: &mut fastrand::Rng) -> Result<Option<T>> {
        self.flush(store)?;
        let Some(number) = rng.choice(self.first..self.next) else {
            return Ok(None);
        };
        let block = store.load_block(&self.key(number))?;
        let mut rest = block
            .get(
                if number == self.first {
                    self.taken as usize
                } else {
                    0
                }..,
            )
            .unwrap_or_default();
        let mut items = Vec::new();
        while !rest.is_empty() {
            let item;
            (item, rest) = take(rest)?;
            items.push(item);
        }
        Ok(rng.choice(items))
    }

    /// The first item that `is_it` accepts, perhaps one that was popped lately. Only blocks whose bytes
    /// hold `clue` are decoded, and any that `store` no longer has are passed over.
    pub fn find(&self, store: &mut Db, clue: &[u8], is_it: impl Fn(&T) -> bool) -> Option<T> {
        let stored =
            (self.first..self.next).filter_map(|number| store.load_block(&self.key(number)).ok());
        let mut blocks = stored
            .chain([self.tail.clone()])
            .filter(|block| memchr::memmem::find(block, clue).is_some());
        blocks.find_map(|block| {
            let items = std::iter::successors(take::<T>(&block).ok(), |(_, rest)| take(rest).ok());
            items.map(|(item, _)| item).find(&is_it)
        })
    }

    /// Frees the memory of the head, which the next pop reads again.
    pub fn rest(&mut self) {
        self.head = Vec::new();
    }

    pub fn flush(&mut self, store: &mut Db) -> Result<()> {
        if self.tail.is_empty() {
            return Ok(());
        }
        let mut block = std::mem::take(&mut self.tail);
        if self.first != self.next && self.last_size < SMALL_BLOCK {
            self.next -= 1;
            block.splice(..0, store.load_block(&self.key(self.next))?);
        } else {
            store.will_append(&self.key(self.next), self.next - self.first >= LONG);
        }
        if self.first == self.next {
            block.drain(..block.len().min(std::mem::take(&mut self.taken) as usize));
            self.rest();
        }
        store.save_block(
            self.key(self.next),
            &block,
            block.len() < SMALL_BLOCK as usize,
        )?;
        (self.next, self.last_size) = (self.next + 1, block.len() as u32);
        Ok(())
    }

    fn prefix(&self) -> Vec<u8> {
        Keyspace::Lane.key(&[&self.owner.to_be_bytes(), &self.id.to_be_bytes()])
    }

    fn key(&self, block: u32) -> Vec<u8> {
        let mut key = self.prefix();
        key.extend(block.to_be_bytes());
        key
    }
}

fn take<T: DeserializeOwned>(bytes: &[u8]) -> Result<(T, &[u8])> {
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
        let mut store = Db::open(folder.path()).unwrap();
        let (mut lane, mut model) = (DiskQueue::<String>::new(1, 2), VecDeque::new());
        let mut rng = fastrand::Rng::with_seed(3);
        for step in 0..30_000 {
            let growing = step / 3000 % 2 == 0;
            match rng.u16(..1000) {
                0..8 => {
                    lane.flush(&mut store).unwrap();
                    store.seal().apply().unwrap();
                    lane = postcard::from_bytes(&postcard::to_stdvec(&lane).unwrap()).unwrap();
                }
                8..12 => {
                    let sample = lane.sample(&mut store, &mut rng).unwrap();
                    assert!(sample.map_or(model.is_empty(), |item| model.contains(&item)));
                }
                roll if (roll < 700) == growing => {
                    model.push_back(format!("{step}{}", "x".repeat(rng.usize(..200))));
                    lane.push(&mut store, model.back().unwrap()).unwrap();
                }
                _ => assert_eq!(lane.pop(&mut store).unwrap(), model.pop_front()),
            }
            assert_eq!(lane.len(), model.len() as u64);
        }
        while lane.pop(&mut store).unwrap().is_some() {}
        store.seal().apply().unwrap();
        assert!(store.db.is_empty(), "an empty lane leaves blocks behind");
    }
}
