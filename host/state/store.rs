//! A key-value store whose changes gather in memory and reach the disk as one atomic batch.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sled::IVec;

use crate::error::{StateDamaged, from_sled, from_sled_open};
use crate::series;

const CACHE_BYTES: u64 = 48 << 20;

/// The first byte of every key. A host's id, and so its partition, comes next wherever there is one.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Keyspace {
    Checkpoint = b'c',
    Host = b'h',
    Robots = b'r',
    /// What a site last said of the use of its pages.
    Terms = b'u',
    Lane = b'q',
    Manifest = b'm',
    Log = b'l',
    Run = b't',
}

impl Keyspace {
    pub fn key(self, parts: &[&[u8]]) -> Vec<u8> {
        let mut key = Vec::with_capacity(24);
        key.push(self as u8);
        parts.iter().for_each(|part| key.extend_from_slice(part));
        key
    }
}

type Changes = HashMap<Vec<u8>, Option<IVec>>;

/// What goes with a batch, but need not be atomic.
#[derive(Default)]
struct Maintenance {
    /// Keys among the changes that nothing on disk refers to yet, and whether each is in a long series. They are
    /// written first and in order, so that what dies together lies together in sled's file.
    appended: BTreeMap<Vec<u8>, bool>,
    /// Prefixes of series that have ended, and of keys that are no longer referred to.
    ended: Vec<Vec<u8>>,
    obsolete: Vec<Vec<u8>>,
}

/// Reads see every earlier write, whether or not its batch has been applied yet.
pub struct Db {
    pub(super) db: sled::Db,
    open: Changes,
    sealed: Arc<Changes>,
    errands: Maintenance,
    packer: zstd::bulk::Compressor<'static>,
    unpacker: zstd::bulk::Decompressor<'static>,
}

impl Db {
    pub fn open(folder: &Path) -> Result<Self> {
        Self::await_closed(folder);
        // sled panics on some kinds of damage, where it should fail.
        let config = sled::Config::new()
            .path(folder)
            .cache_capacity(CACHE_BYTES)
            .flush_every_ms(Some(2000));
        let opened = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| config.open()));
        Self::over(
            opened
                .map_err(|_panic| StateDamaged::new("it is damaged"))?
                .map_err(from_sled_open)?,
        )
    }

    /// sled's lock outlasts the folder's by a moment, until its threads or its process have ended.
    pub fn await_closed(folder: &Path) {
        let Ok(file) = std::fs::File::open(folder.join("db")) else {
            return;
        };
        let patience =
            std::iter::repeat_with(|| std::thread::sleep(std::time::Duration::from_millis(5)));
        patience.take(2000).any(|()| file.try_lock().is_ok());
    }

    fn over(db: sled::Db) -> Result<Self> {
        Ok(Self {
            db,
            open: Changes::default(),
            sealed: Arc::default(),
            errands: Maintenance::default(),
            packer: zstd::bulk::Compressor::new(1)?,
            unpacker: zstd::bulk::Decompressor::new()?,
        })
    }

    /// For reading on another thread. It may see later commits, and so miss blocks that they removed.
    pub fn view(&self) -> Result<Self> {
        Ok(Self {
            open: self.open.clone(),
            sealed: self.sealed.clone(),
            ..Self::over(self.db.clone())?
        })
    }

    /// The values of a space that have reached the disk, in the order of their keys.
    pub fn committed<T: DeserializeOwned>(&self, space: Keyspace) -> impl Iterator<Item = T> {
        self.db
            .scan_prefix([space as u8])
            .values()
            .filter_map(|bytes| postcard::from_bytes(&bytes.ok()?).ok())
    }

    pub fn load<T: DeserializeOwned>(&self, key: &[u8]) -> Result<Option<T>> {
        self.get(key)?
            .map(|bytes| {
                postcard::from_bytes(&bytes).map_err(|error| {
                    StateDamaged::with_source("the state is damaged", error).into()
                })
            })
            .transpose()
    }

    pub fn save<T: Serialize + ?Sized>(&mut self, key: Vec<u8>, value: &T) -> Result<()> {
        self.open
            .insert(key, Some(postcard::to_stdvec(value)?.into()));
        Ok(())
    }

    pub fn delete(&mut self, key: Vec<u8>) {
        self.open.insert(key, None);
    }

    /// The previous batch must have been applied before the next is sealed.
    pub fn seal(&mut self) -> WriteBatch {
        self.sealed = Arc::new(std::mem::take(&mut self.open));
        WriteBatch {
            db: self.db.clone(),
            changes: self.sealed.clone(),
            errands: std::mem::take(&mut self.errands),
        }
    }

    fn get(&self, key: &[u8]) -> Result<Option<IVec>> {
        match self.open.get(key).or_else(|| self.sealed.get(key)) {
            Some(value) => Ok(value.clone()),
            None => self.db.get(key).map_err(from_sled),
        }
    }

    pub(super) fn load_block(&mut self, key: &[u8]) -> Result<Vec<u8>> {
        let packed = self
            .get(key)?
            .ok_or_else(|| StateDamaged::new("a block is missing from the state"))?;
        let size = zstd::zstd_safe::get_frame_content_size(&packed)
            .ok()
            .flatten()
            .ok_or_else(|| StateDamaged::new("the state is damaged"))?;
        Ok(self
            .unpacker
            .decompress(&packed, size.try_into()?)
            .map_err(StateDamaged::new)?)
    }

    /// `hastily` leaves out the coding of single bytes, whose tables are most of the work on a small block.
    pub(super) fn save_block(&mut self, key: Vec<u8>, block: &[u8], hastily: bool) -> Result<()> {
        self.packer
            .set_compression_level(if hastily { -1 } else { 1 })?;
        self.open
            .insert(key, Some(self.packer.compress(block)?.into()));
        Ok(())
    }

    /// Removes all keys with this prefix once the next batch, which must stop referring to them, is applied.
    pub(super) fn discard(&mut self, prefix: Vec<u8>) {
        self.errands.obsolete.push(prefix);
    }

    /// Call before saving under a key that comes after the last of its series.
    pub(super) fn will_append(&mut self, key: &[u8], is_long: bool) {
        // If it was deleted in this batch, the state on disk still needs its old value.
        if !self.open.contains_key(key) {
            self.errands.appended.insert(key.into(), is_long);
        }
    }

    /// For a series that may have been long.
    pub(super) fn end_series(&mut self, prefix: Vec<u8>) {
        self.errands.ended.push(prefix);
    }
}

/// One commit's changes, to be applied on any thread.
pub struct WriteBatch {
    db: sled::Db,
    changes: Arc<Changes>,
    errands: Maintenance,
}

impl WriteBatch {
    pub fn apply(self) -> Result<()> {
        let Maintenance {
            appended,
            ended,
            obsolete,
        } = &self.errands;
        for (key, is_long) in appended {
            match self.changes.get(key).cloned().flatten() {
                Some(value) if *is_long => series::append(&self.db, key, value)?,
                Some(value) => drop(self.db.insert(key, value).map_err(from_sled)?),
                None => {}
            }
        }
        let mut batch = sled::Batch::default();
        for (key, value) in self
            .changes
            .iter()
            .filter(|(key, value)| value.is_none() || !appended.contains_key(*key))
        {
            match value {
                Some(value) => batch.insert(key.as_slice(), value.clone()),
                None => batch.remove(key.as_slice()),
            }
        }
        self.db.apply_batch(batch).map_err(from_sled)?;
        self.db.flush().map_err(from_sled)?;
        ended
            .iter()
            .try_for_each(|prefix| series::trim(&self.db, prefix))?;
        obsolete
            .iter()
            .try_for_each(|prefix| remove_prefix(&self.db, prefix))
    }
}

pub(super) fn remove_prefix(db: &sled::Db, prefix: &[u8]) -> Result<()> {
    for key in db.scan_prefix(prefix).keys() {
        db.remove(key.map_err(from_sled)?).map_err(from_sled)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn opening_waits_for_a_holder_that_is_ending() {
        let folder = tempfile::tempdir().unwrap();
        let ending = Db::open(folder.path()).unwrap();
        let holder = std::thread::spawn(move || {
            std::thread::sleep(std::time::Duration::from_millis(100));
            drop(ending);
        });
        assert!(Db::open(folder.path()).is_ok());
        holder.join().unwrap();
    }
}
