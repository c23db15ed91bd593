//! The part of the state that is in sled. Changes gather in memory, and reach the disk as one
//! atomic batch.

use std::collections::BTreeSet;
use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use foldhash::HashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sled::IVec;

use crate::error::{StateDamaged, decode, from_sled, from_sled_open};
use crate::series;

/// sled is read only at the start, so its cache needs to hold no more than what is being written.
const CACHE_BYTES: u64 = 4 << 20;
const SLED_FILE: &str = "db";
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(5);
const MAX_LOCK_POLLS: usize = 2000;

/// The new value of each changed key. `None` deletes the key.
type Changes = HashMap<Vec<u8>, Option<IVec>>;

/// An open state's folder.
#[derive(Clone)]
pub struct Disk {
    pub sled: sled::Db,
    pub folder: Arc<Path>,
}

impl Disk {
    pub fn open(folder: &Path) -> Result<Self> {
        await_closed(folder);
        let config = sled::Config::new()
            .path(folder)
            .cache_capacity(CACHE_BYTES)
            .flush_every_ms(Some(2000));
        // sled panics on some kinds of damage, where it should return an error.
        let sled = catch_unwind(AssertUnwindSafe(|| config.open()))
            .map_err(|_panic| StateDamaged::new("it is damaged"))?
            .map_err(from_sled_open)?;
        let folder = folder.into();
        Ok(Self { sled, folder })
    }

    /// Makes all writes to sled survive a power cut, which its own flush does not.
    pub fn sync(&self) -> Result<()> {
        self.sled.flush().map_err(from_sled)?;
        Ok(File::open(self.folder.join(SLED_FILE))?.sync_data()?)
    }
}

pub fn await_closed(folder: &Path) {
    let Ok(file) = File::open(folder.join(SLED_FILE)) else {
        return;
    };
    for _ in 0..MAX_LOCK_POLLS {
        std::thread::sleep(LOCK_POLL_INTERVAL);
        if file.try_lock().is_ok() {
            return;
        }
    }
}

/// Work that goes with a batch, but need not be atomic.
#[derive(Default)]
struct Maintenance {
    /// The changed keys that nothing on disk refers to yet. They are written first and in order, so
    /// that data that is deleted together lies together in sled's file.
    appended: BTreeSet<Vec<u8>>,
    /// The files that nothing refers to any more.
    obsolete: Vec<PathBuf>,
}

/// Reads see every earlier write, even if its batch has not been applied yet.
#[derive(Default)]
pub struct Store {
    /// `None` for a database that is only in memory. All of its content is then in `open`.
    pub disk: Option<Disk>,
    /// The changes since the last [`Self::seal`].
    open: Changes,
    /// The changes of the last sealed batch, which may not have reached sled yet.
    sealed: Arc<Changes>,
    maintenance: Maintenance,
}

impl Store {
    pub fn on(disk: Disk) -> Self {
        Self {
            disk: Some(disk),
            ..Self::default()
        }
    }

    pub fn get(&self, key: &[u8]) -> Result<Option<IVec>> {
        let changed = self.open.get(key).or_else(|| self.sealed.get(key));
        match (changed, &self.disk) {
            (Some(value), _) => Ok(value.clone()),
            (None, Some(disk)) => disk.sled.get(key).map_err(from_sled),
            (None, None) => Ok(None),
        }
    }

    pub fn load<T: DeserializeOwned>(&self, key: &[u8]) -> Result<Option<T>> {
        self.get(key)?.map(|bytes| decode(&bytes)).transpose()
    }

    /// `None` deletes the key.
    pub fn set(&mut self, key: Vec<u8>, bytes: Option<Vec<u8>>) {
        self.open.insert(key, bytes.map(IVec::from));
    }

    pub fn save<T: Serialize + ?Sized>(&mut self, key: Vec<u8>, value: &T) -> Result<()> {
        self.set(key, Some(postcard::to_stdvec(value)?));
        Ok(())
    }

    /// Saves the next value of a [`series`], which may be written ahead of the batch.
    pub fn append<T: Serialize + ?Sized>(&mut self, key: Vec<u8>, value: &T) -> Result<()> {
        self.maintenance.appended.insert(key.clone());
        self.save(key, value)
    }

    /// Removes a file after the open batch is applied. That batch must stop referring to it.
    pub fn discard(&mut self, file: PathBuf) {
        self.maintenance.obsolete.push(file);
    }

    /// Closes the open batch and returns it. The previous batch must have been applied.
    pub fn seal(&mut self) -> WriteBatch {
        if self.disk.is_some() {
            self.sealed = Arc::new(std::mem::take(&mut self.open));
        }
        WriteBatch {
            disk: self.disk.clone(),
            changes: self.sealed.clone(),
            maintenance: std::mem::take(&mut self.maintenance),
        }
    }
}

/// One commit's changes, to be applied on any thread.
pub struct WriteBatch {
    disk: Option<Disk>,
    changes: Arc<Changes>,
    maintenance: Maintenance,
}

impl WriteBatch {
    /// Writes the changes atomically, syncs them, and then removes what they made obsolete.
    pub fn apply(self) -> Result<()> {
        let Some(disk) = &self.disk else {
            return Ok(());
        };
        self.write_appended(&disk.sled)?;
        self.write_atomically(&disk.sled)?;
        disk.sled.flush().map_err(from_sled)?;
        if !self.maintenance.obsolete.is_empty() {
            // A power cut must not bring back a manifest that names these files.
            disk.sync()?;
        }
        for file in &self.maintenance.obsolete {
            std::fs::remove_file(file)
                .with_context(|| format!("cannot remove {}", file.display()))?;
        }
        Ok(())
    }

    fn write_appended(&self, sled: &sled::Db) -> Result<()> {
        for key in &self.maintenance.appended {
            if let Some(Some(value)) = self.changes.get(key) {
                series::append(sled, key, value.clone())?;
            }
        }
        Ok(())
    }

    /// Writes every change that [`Self::write_appended`] did not.
    fn write_atomically(&self, sled: &sled::Db) -> Result<()> {
        let mut batch = sled::Batch::default();
        for (key, value) in self.changes.iter() {
            match value {
                Some(_) if self.maintenance.appended.contains(key) => {}
                Some(value) => batch.insert(key.as_slice(), value.clone()),
                None => batch.remove(key.as_slice()),
            }
        }
        sled.apply_batch(batch).map_err(from_sled)
    }
}
