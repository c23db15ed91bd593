//! A key-value database whose changes gather in memory and reach the disk as one atomic batch.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use foldhash::HashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sled::IVec;

use crate::error::{StateDamaged, from_sled, from_sled_open};
use crate::series;

const CACHE_BYTES: u64 = 48 << 20;
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(5);
const MAX_LOCK_POLLS: usize = 2000;

/// The first byte of every key. If a key has a host's id, and so a partition, that comes next.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Keyspace {
    /// Crawl-wide values, each under a fixed name.
    Meta = b'c',
    Host = b'h',
    Robots = b'r',
    /// What each site last said about the use of its pages.
    Terms = b'u',
    /// The blocks of each `DiskQueue`.
    Queue = b'q',
    /// The list of runs of each `DiskMap`.
    Manifest = b'm',
    /// The write-ahead log of each `DiskMap`.
    Log = b'l',
    /// The sorted runs of each `DiskMap`.
    Run = b't',
}

impl Keyspace {
    /// Builds a key in this keyspace by joining `parts`.
    pub fn key(self, parts: &[&[u8]]) -> Vec<u8> {
        let mut key = Vec::with_capacity(24);
        key.push(self as u8);
        for part in parts {
            key.extend_from_slice(part);
        }
        key
    }
}

/// How hard to compress a block.
#[derive(Clone, Copy)]
pub(crate) enum Compression {
    /// Skips the entropy coding of literals, whose tables are most of the work on a small block.
    Fast,
    Normal,
}

/// The new value of each changed key. `None` deletes the key.
type Changes = HashMap<Vec<u8>, Option<IVec>>;

/// Work that goes with a batch, but need not be atomic.
#[derive(Default)]
struct Maintenance {
    /// The changed keys that nothing on disk refers to yet, and whether each is in a long series.
    /// They are written first and in order, so that data that is deleted together lies together in
    /// sled's file.
    appended: BTreeMap<Vec<u8>, bool>,
    /// The prefixes of series that have ended.
    ended_series: Vec<Vec<u8>>,
    /// The prefixes of keys that nothing refers to any more.
    obsolete: Vec<Vec<u8>>,
}

/// The database of a crawl's state. Reads see every earlier write, even if its batch has not been
/// applied yet.
pub struct Db {
    /// `None` for a database that is only in memory. All of its content is then in `open`.
    pub(crate) sled: Option<sled::Db>,
    /// The changes since the last [`Self::seal`].
    open: Changes,
    /// The changes of the last sealed batch, which may not have reached sled yet.
    sealed: Arc<Changes>,
    maintenance: Maintenance,
    compressor: zstd::bulk::Compressor<'static>,
    decompressor: zstd::bulk::Decompressor<'static>,
}

impl Db {
    /// Opens the database in `folder`, or creates one.
    pub fn open(folder: &Path) -> Result<Self> {
        Self::await_closed(folder);
        let config = sled::Config::new()
            .path(folder)
            .cache_capacity(CACHE_BYTES)
            .flush_every_ms(Some(2000));
        // sled panics on some kinds of damage, where it should return an error.
        let sled = catch_unwind(AssertUnwindSafe(|| config.open()))
            .map_err(|_panic| StateDamaged::new("it is damaged"))?
            .map_err(from_sled_open)?;
        Self::new(Some(sled))
    }

    /// Makes a database that never reaches the disk, for a crawl that is small and will not be
    /// resumed. It costs microseconds, where opening one in a folder costs several syncs.
    pub fn in_memory() -> Result<Self> {
        Self::new(None)
    }

    /// Waits up to about ten seconds for sled's file lock to be free.
    ///
    /// That lock outlasts the crawl directory's by a moment, until the previous holder's threads or
    /// process have ended.
    pub fn await_closed(folder: &Path) {
        let Ok(file) = std::fs::File::open(folder.join("db")) else {
            return;
        };
        for _ in 0..MAX_LOCK_POLLS {
            std::thread::sleep(LOCK_POLL_INTERVAL);
            if file.try_lock().is_ok() {
                return;
            }
        }
    }

    fn new(sled: Option<sled::Db>) -> Result<Self> {
        Ok(Self {
            sled,
            open: Changes::default(),
            sealed: Arc::default(),
            maintenance: Maintenance::default(),
            compressor: zstd::bulk::Compressor::new(1)?,
            decompressor: zstd::bulk::Decompressor::new()?,
        })
    }

    /// Returns a copy for reading on another thread. It may see later commits, and so miss blocks
    /// that they removed.
    pub fn view(&self) -> Result<Self> {
        Ok(Self {
            open: self.open.clone(),
            sealed: self.sealed.clone(),
            ..Self::new(self.sled.clone())?
        })
    }

    /// Iterates in key order over the values of a keyspace that have reached the disk, skipping any
    /// that cannot be read.
    pub fn committed<T: DeserializeOwned>(&self, keyspace: Keyspace) -> impl Iterator<Item = T> {
        let sled = self.sled.clone().into_iter();
        sled.flat_map(move |sled| sled.scan_prefix([keyspace as u8]).values())
            .filter_map(|bytes| postcard::from_bytes(&bytes.ok()?).ok())
    }

    pub fn load<T: DeserializeOwned>(&self, key: &[u8]) -> Result<Option<T>> {
        self.load_with(key, |bytes| postcard::from_bytes(bytes))
    }

    /// Like [`Self::load`], for a value that has an encoding of its own.
    pub fn load_with<T>(
        &self,
        key: &[u8],
        decode: impl FnOnce(&[u8]) -> postcard::Result<T>,
    ) -> Result<Option<T>> {
        let Some(bytes) = self.get(key)? else {
            return Ok(None);
        };
        let value = decode(&bytes)
            .map_err(|error| StateDamaged::with_source("the state is damaged", error))?;
        Ok(Some(value))
    }

    pub fn save<T: Serialize + ?Sized>(&mut self, key: Vec<u8>, value: &T) -> Result<()> {
        self.save_bytes(key, postcard::to_stdvec(value)?);
        Ok(())
    }

    pub fn save_bytes(&mut self, key: Vec<u8>, bytes: Vec<u8>) {
        self.open.insert(key, Some(bytes.into()));
    }

    pub fn delete(&mut self, key: Vec<u8>) {
        self.open.insert(key, None);
    }

    /// Closes the open batch and returns it. The previous batch must have been applied.
    pub fn seal(&mut self) -> WriteBatch {
        if self.sled.is_some() {
            self.sealed = Arc::new(std::mem::take(&mut self.open));
        }
        WriteBatch {
            sled: self.sled.clone(),
            changes: self.sealed.clone(),
            maintenance: std::mem::take(&mut self.maintenance),
        }
    }

    fn get(&self, key: &[u8]) -> Result<Option<IVec>> {
        let changed = self.open.get(key).or_else(|| self.sealed.get(key));
        match (changed, &self.sled) {
            (Some(value), _) => Ok(value.clone()),
            (None, Some(sled)) => sled.get(key).map_err(from_sled),
            (None, None) => Ok(None),
        }
    }

    /// Reads and decompresses a block, which must exist.
    pub(crate) fn load_block(&mut self, key: &[u8]) -> Result<Vec<u8>> {
        let Some(compressed) = self.get(key)? else {
            return Err(StateDamaged::new("a block is missing from the state").into());
        };
        let Ok(Some(size)) = zstd::zstd_safe::get_frame_content_size(&compressed) else {
            return Err(StateDamaged::new("the state is damaged").into());
        };
        let block = self.decompressor.decompress(&compressed, size.try_into()?);
        Ok(block.map_err(StateDamaged::new)?)
    }

    /// Compresses a block and adds it to the open batch.
    pub(crate) fn save_block(
        &mut self,
        key: Vec<u8>,
        block: &[u8],
        compression: Compression,
    ) -> Result<()> {
        let level = match compression {
            Compression::Fast => -1,
            Compression::Normal => 1,
        };
        self.compressor.set_compression_level(level)?;
        let compressed = self.compressor.compress(block)?;
        self.open.insert(key, Some(compressed.into()));
        Ok(())
    }

    /// Removes all keys with this prefix after the open batch is applied. That batch must stop
    /// referring to them.
    pub(crate) fn discard(&mut self, prefix: Vec<u8>) {
        self.maintenance.obsolete.push(prefix);
    }

    /// Marks `key` as a new last key of its series, so that it may be written ahead of the batch.
    /// Call this before saving under the key.
    pub(crate) fn will_append(&mut self, key: &[u8], is_long: bool) {
        // If the key was deleted in this batch, the state on disk still needs its old value.
        if !self.open.contains_key(key) {
            self.maintenance.appended.insert(key.into(), is_long);
        }
    }

    /// Removes the placeholders of a series that may have been long, after the open batch is
    /// applied.
    pub(crate) fn end_series(&mut self, prefix: Vec<u8>) {
        self.maintenance.ended_series.push(prefix);
    }
}

/// One commit's changes, to be applied on any thread.
pub struct WriteBatch {
    sled: Option<sled::Db>,
    changes: Arc<Changes>,
    maintenance: Maintenance,
}

impl WriteBatch {
    /// Writes the changes atomically, syncs them, and then removes what they made obsolete.
    pub fn apply(self) -> Result<()> {
        let Some(sled) = &self.sled else {
            return Ok(());
        };
        self.write_appended(sled)?;
        self.write_atomically(sled)?;
        sled.flush().map_err(from_sled)?;
        for prefix in &self.maintenance.ended_series {
            series::trim(sled, prefix)?;
        }
        for prefix in &self.maintenance.obsolete {
            remove_prefix(sled, prefix)?;
        }
        Ok(())
    }

    fn write_appended(&self, sled: &sled::Db) -> Result<()> {
        for (key, &is_long) in &self.maintenance.appended {
            let Some(Some(value)) = self.changes.get(key).cloned() else {
                continue;
            };
            if is_long {
                series::append(sled, key, value)?;
            } else {
                sled.insert(key, value).map_err(from_sled)?;
            }
        }
        Ok(())
    }

    /// Writes every change that [`Self::write_appended`] did not.
    fn write_atomically(&self, sled: &sled::Db) -> Result<()> {
        let mut batch = sled::Batch::default();
        for (key, value) in self.changes.iter() {
            match value {
                Some(_) if self.maintenance.appended.contains_key(key) => {}
                Some(value) => batch.insert(key.as_slice(), value.clone()),
                None => batch.remove(key.as_slice()),
            }
        }
        sled.apply_batch(batch).map_err(from_sled)
    }
}

/// Removes all keys with this prefix now, outside any batch.
pub(crate) fn remove_prefix(sled: &sled::Db, prefix: &[u8]) -> Result<()> {
    for key in sled.scan_prefix(prefix).keys() {
        sled.remove(key.map_err(from_sled)?).map_err(from_sled)?;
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
