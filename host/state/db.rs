//! A key-value database whose changes gather in memory and reach the disk as one atomic batch.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use crawlhost_model::link::Key;
use foldhash::HashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{StateDamaged, decode, undecodable};
use crate::keyspace::Keyspace;
use crate::lsm::Lsm;
use crate::migrate;
use crate::record::{self, Record, tree_key};
use crate::store::{self, Disk, Store, WriteBatch};

/// How hard to compress a block.
#[derive(Clone, Copy)]
pub(crate) enum Compression {
    /// Skips the entropy coding of literals, whose tables are most of the work on a small block.
    Fast,
    Normal,
}

/// The database of a crawl's state. Reads see every earlier write, even if its batch has not been
/// applied yet.
pub struct Db {
    pub(crate) store: Store,
    /// The records as of the last [`Self::seal`].
    records: Lsm<Record>,
    /// The records that have changed since.
    changed: HashMap<Key, Record>,
    compressor: zstd::bulk::Compressor<'static>,
    decompressor: zstd::bulk::Decompressor<'static>,
}

impl Db {
    /// Opens the database in `folder`, or creates one.
    pub fn open(folder: &Path) -> Result<Self> {
        Self::open_with_memtable(folder, record::MEMTABLE_BYTES)
    }

    pub(crate) fn open_with_memtable(folder: &Path, memtable_bytes: usize) -> Result<Self> {
        let disk = Disk::open(folder)?;
        migrate::from_format_2(&disk)?;
        let store = Store::on(disk);
        let records = Lsm::open(&store, record::TREE, memtable_bytes)?;
        Self::new(store, records)
    }

    /// Makes a database that never reaches the disk, for a crawl that is small and will not be
    /// resumed. It costs microseconds, where opening one in a folder costs several syncs.
    pub fn in_memory() -> Result<Self> {
        let store = Store::default();
        let records = Lsm::open(&store, record::TREE, record::MEMTABLE_BYTES)?;
        Self::new(store, records)
    }

    /// Waits up to about ten seconds for sled's file lock to be free.
    ///
    /// That lock outlasts the crawl directory's by a moment, until the previous holder's threads or
    /// process have ended.
    pub fn await_closed(folder: &Path) {
        store::await_closed(folder);
    }

    fn new(store: Store, records: Lsm<Record>) -> Result<Self> {
        Ok(Self {
            store,
            records,
            changed: HashMap::default(),
            compressor: zstd::bulk::Compressor::new(1)?,
            decompressor: zstd::bulk::Decompressor::new()?,
        })
    }

    /// Returns a copy of the records as they are now, for reading on another thread. It has nothing
    /// in [`Keyspace::Meta`].
    pub fn view(&self) -> Result<Self> {
        Ok(Self {
            changed: self.changed.clone(),
            ..self.view_of_last_commit()?
        })
    }

    /// Like [`Self::view`], but without the changes since the last commit. So a queue's stored
    /// handle agrees with its blocks.
    pub fn view_of_last_commit(&self) -> Result<Self> {
        Self::new(Store::default(), self.records.snapshot())
    }

    /// Iterates in no particular order over the records of a keyspace, as of the last commit.
    pub fn committed<T: DeserializeOwned>(
        &self,
        keyspace: Keyspace,
    ) -> Result<impl Iterator<Item = Result<T>> + use<T>> {
        let records = self.records.scan(keyspace as u8)?;
        Ok(records.filter_map(|record| match record {
            Ok(record) => Some(decode(&record.unless_deleted()?)),
            Err(error) => Some(Err(error)),
        }))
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
        let value = self.get(key)?.map(|bytes| decode(&bytes));
        value.transpose().map_err(undecodable)
    }

    pub fn save<T: Serialize + ?Sized>(&mut self, key: Vec<u8>, value: &T) -> Result<()> {
        self.save_bytes(key, postcard::to_stdvec(value)?);
        Ok(())
    }

    /// `bytes` must not be empty.
    pub fn save_bytes(&mut self, key: Vec<u8>, bytes: Vec<u8>) {
        debug_assert!(!bytes.is_empty());
        self.set(key, Some(bytes));
    }

    pub fn delete(&mut self, key: Vec<u8>) {
        self.set(key, None);
    }

    /// Closes the open batch and returns it. The previous batch must have been applied.
    pub fn seal(&mut self) -> Result<WriteBatch> {
        for (key, record) in self.changed.drain() {
            self.records.put(key, record);
        }
        self.records.commit(&mut self.store)?;
        Ok(self.store.seal())
    }

    fn get(&self, key: &[u8]) -> Result<Option<Arc<[u8]>>> {
        let Some(key) = tree_key(key) else {
            return Ok(self.store.get(key)?.map(|bytes| bytes.as_ref().into()));
        };
        let record = match self.changed.get(&key) {
            Some(record) => Some(record.clone()),
            None => self.records.get(key)?,
        };
        Ok(record.and_then(Record::unless_deleted))
    }

    fn set(&mut self, key: Vec<u8>, bytes: Option<Vec<u8>>) {
        match tree_key(&key) {
            Some(key) => {
                let record = bytes.map_or_else(Record::default, |bytes| Record(bytes.into()));
                self.changed.insert(key, record);
            }
            None => self.store.set(key, bytes),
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
        self.save_bytes(key, compressed);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::run::RUNS_FOLDER;

    const MEMTABLE_BYTES: usize = 20_000;

    fn key(n: u16) -> Vec<u8> {
        Keyspace::Host.key(&[&n.to_be_bytes()])
    }

    fn commit(db: &mut Db) {
        db.seal().unwrap().apply().unwrap();
    }

    fn hosts(db: &Db) -> BTreeMap<u16, String> {
        let hosts = db.committed(Keyspace::Host).unwrap();
        hosts.map(Result::unwrap).collect()
    }

    fn run_files(folder: &Path) -> Vec<std::path::PathBuf> {
        let entries = folder.join(RUNS_FOLDER).read_dir().unwrap();
        entries.map(|entry| entry.unwrap().path()).collect()
    }

    /// Commits until no run is being written or merged.
    fn settle(db: &mut Db) {
        commit(db);
        while db.records.is_busy() {
            std::thread::yield_now();
            commit(db);
        }
    }

    #[test]
    fn records_are_exact_through_deletes_merges_and_restarts_and_a_view_stays_as_it_was() {
        let folder = tempfile::tempdir().unwrap();
        let open = || Db::open_with_memtable(folder.path(), MEMTABLE_BYTES).unwrap();
        let mut db = open();
        let mut model = BTreeMap::new();
        let mut views = Vec::new();
        let mut rng = fastrand::Rng::with_seed(5);
        for round in 0..80 {
            for _ in 0..200 {
                let n = rng.u16(..3000);
                if rng.u8(..3) == 0 {
                    db.delete(key(n));
                    model.remove(&n);
                } else {
                    // A few are too long for the offsets within a block.
                    let length = if rng.u16(..500) == 0 { 70_000 } else { 100 };
                    let text = format!("{round}{}", "x".repeat(length));
                    db.save(key(n), &(n, &text)).unwrap();
                    db.save(Keyspace::Queue.key(&[&[n as u8]]), &n).unwrap();
                    db.save(Keyspace::Terms.key(&[&[n as u8]]), &n).unwrap();
                    model.insert(n, text);
                }
                let n = rng.u16(..3000);
                let found: Option<(u16, String)> = db.load(&key(n)).unwrap();
                assert_eq!(found.map(|(_, text)| text).as_ref(), model.get(&n));
            }
            commit(&mut db);
            if round % 20 == 19 {
                // This is never committed, so neither the view nor the restart may have it.
                db.save(key(9999), &(9999_u16, "lost")).unwrap();
                views.push((db.view_of_last_commit().unwrap(), model.clone()));
                drop(db);
                db = open();
            }
        }
        assert!(hosts(&db) == model);
        for (view, model_then) in views {
            assert!(hosts(&view) == model_then);
        }
    }

    #[test]
    fn deleted_records_give_their_room_back() {
        let folder = tempfile::tempdir().unwrap();
        let mut db = Db::open_with_memtable(folder.path(), MEMTABLE_BYTES).unwrap();
        let size = || -> u64 {
            let files = run_files(folder.path()).into_iter();
            files.map(|file| file.metadata().unwrap().len()).sum()
        };
        for n in 0..8000 {
            db.save(key(n), &(n, "x".repeat(200))).unwrap();
            if n % 500 == 499 {
                settle(&mut db);
            }
        }
        assert!(size() > 1_600_000);
        for n in 0..8000 {
            db.delete(key(n));
        }
        settle(&mut db);
        // An empty run still has a filter.
        assert!(size() < 20_000, "{} bytes are left", size());
    }

    #[test]
    fn a_run_that_is_missing_or_has_any_byte_changed_is_reported_as_damage() {
        let folder = tempfile::tempdir().unwrap();
        let mut db = Db::open_with_memtable(folder.path(), 1).unwrap();
        db.save(key(1), "text").unwrap();
        settle(&mut db);
        drop(db);
        let file = run_files(folder.path()).remove(0);
        let store = Store::on(Disk::open(folder.path()).unwrap());
        let read = || Lsm::<Record>::open(&store, record::TREE, 1)?.get(tree_key(&key(1)).unwrap());
        let is_damaged = || read().is_err_and(|error| error.is::<StateDamaged>());
        assert!(read().unwrap().is_some());

        let bytes = std::fs::read(&file).unwrap();
        for index in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[index] ^= 0x80;
            std::fs::write(&file, changed).unwrap();
            assert!(is_damaged(), "byte {index}");
            std::fs::write(&file, &bytes[..index]).unwrap();
            assert!(is_damaged(), "cut at {index}");
        }
        std::fs::remove_file(&file).unwrap();
        assert!(is_damaged());
    }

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
