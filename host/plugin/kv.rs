//! The values that a plugin keeps across swaps and restarts.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::{Context, Result};
use crawlhost_util::disk;
use crawlhost_util::sync::lock;

const QUOTA_BYTES: usize = 1 << 20;
/// The memory that an entry is taken to cost besides its key and value.
const ENTRY_OVERHEAD_BYTES: usize = 32;

/// One plugin's key-value store, which all its versions and instances share.
#[derive(Default)]
pub struct KvStore {
    /// `None` for a store that is only in memory.
    file: Option<PathBuf>,
    values: Mutex<Values>,
}

#[derive(Clone, Default)]
struct Values {
    map: BTreeMap<String, Vec<u8>>,
    /// How much of the quota is used.
    size: usize,
    /// Whether `map` has changed since it was last written to the file.
    is_dirty: bool,
}

/// Returns how much of the quota an entry uses. An empty value is not stored.
fn entry_size(key: &str, value: &[u8]) -> usize {
    if value.is_empty() {
        0
    } else {
        key.len() + value.len() + ENTRY_OVERHEAD_BYTES
    }
}

impl KvStore {
    /// Reads a store from its file, which need not exist yet.
    pub fn open(file: PathBuf) -> Result<Self> {
        let map: BTreeMap<String, Vec<u8>> = match disk::read_if_exists(&file)? {
            Some(bytes) => postcard::from_bytes(&bytes).with_context(|| {
                format!(
                    "{} is damaged; delete it to start the plugin afresh",
                    file.display()
                )
            })?,
            None => BTreeMap::new(),
        };
        let size = map.iter().map(|(key, value)| entry_size(key, value)).sum();
        Ok(Self {
            file: Some(file),
            values: Mutex::new(Values {
                map,
                size,
                is_dirty: false,
            }),
        })
    }

    /// Returns a copy whose changes are never written to the file.
    pub fn copy_in_memory(&self) -> Self {
        Self {
            file: None,
            values: Mutex::new(lock(&self.values).clone()),
        }
    }

    pub fn load(&self, key: &str) -> Option<Vec<u8>> {
        lock(&self.values).map.get(key).cloned()
    }

    /// Sets a key's value, or removes the key if the value is empty.
    pub fn save(&self, key: String, value: Vec<u8>) -> Result<(), String> {
        let mut values = lock(&self.values);
        let old_size = values.map.get(&key).map_or(0, |old| entry_size(&key, old));
        let size = values.size + entry_size(&key, &value) - old_size;
        if size > QUOTA_BYTES {
            return Err("a plugin may save 1 MiB in all".into());
        }
        if value.is_empty() {
            values.map.remove(&key);
        } else {
            values.map.insert(key, value);
        }
        values.size = size;
        values.is_dirty = true;
        Ok(())
    }

    /// Writes the file, if any value has changed.
    pub fn persist(&self) -> Result<()> {
        let Some(file) = &self.file else {
            return Ok(());
        };
        let mut values = lock(&self.values);
        if !values.is_dirty {
            return Ok(());
        }
        let bytes = postcard::to_stdvec(&values.map)?;
        values.is_dirty = false;
        // Plugins need not wait for the disk.
        drop(values);
        let written = disk::replace(file, &bytes);
        if written.is_err() {
            lock(&self.values).is_dirty = true;
        }
        written
    }
}
