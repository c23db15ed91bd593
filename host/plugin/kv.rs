//! The values that a plugin keeps across swaps and restarts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result};
use crawlhost_util::disk;
use crawlhost_util::sync::lock;

const EXTENSION: &str = "saved";
const QUOTA_BYTES: usize = 1 << 20;
/// The memory that an entry is taken to cost besides its key and value.
const ENTRY_OVERHEAD_BYTES: usize = 32;

/// One plugin's saved values, by key.
pub type SavedValues = BTreeMap<String, Vec<u8>>;

/// One plugin's key-value store, which all its versions and instances share.
#[derive(Default)]
pub struct KvStore {
    /// `None` for a store that is only in memory.
    file: Option<PathBuf>,
    values: Mutex<Values>,
}

#[derive(Clone, Default)]
struct Values {
    map: SavedValues,
    /// How much of the quota is used.
    size: usize,
    /// Whether `map` has changed since it was last written to the file.
    is_dirty: bool,
}

impl Values {
    /// Returns how much of the quota would be used if the key had this value.
    fn size_with(&self, key: &str, value: &[u8]) -> usize {
        let old_size = self.map.get(key).map_or(0, |old| entry_size(key, old));
        self.size + entry_size(key, value) - old_size
    }

    fn set(&mut self, key: String, value: Vec<u8>) {
        self.size = self.size_with(&key, &value);
        if value.is_empty() {
            self.map.remove(&key);
        } else {
            self.map.insert(key, value);
        }
        self.is_dirty = true;
    }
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
    /// Returns the name of the file that has a plugin's values.
    pub fn file_name(plugin: &str) -> String {
        format!("{plugin}.{EXTENSION}")
    }

    /// Makes these the only values in a folder. None of its stores may be open.
    pub fn replace_files(folder: &Path, by_plugin: &BTreeMap<String, SavedValues>) -> Result<()> {
        for entry in folder.read_dir()? {
            let path = entry?.path();
            if path
                .extension()
                .is_some_and(|extension| extension == EXTENSION)
            {
                std::fs::remove_file(path)?;
            }
        }
        for (plugin, values) in by_plugin {
            disk::replace(
                &folder.join(Self::file_name(plugin)),
                &postcard::to_stdvec(values)?,
            )?;
        }
        Ok(())
    }

    /// Reads a store from its file, which need not exist yet.
    pub fn open(file: PathBuf) -> Result<Self> {
        let map: SavedValues = match disk::read_if_exists(&file)? {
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
        // Together, the nodes of a cluster can pass the quota. A plugin must be able to shrink then.
        if values.size_with(&key, &value) > QUOTA_BYTES.max(values.size) {
            return Err("a plugin may save 1 MiB in all".into());
        }
        values.set(key, value);
        Ok(())
    }

    pub fn values(&self) -> SavedValues {
        lock(&self.values).map.clone()
    }

    /// Makes the changes that lead from `old` to `new`, but keeps whatever the plugin has saved
    /// since its values were `old`.
    pub fn update(&self, old: &SavedValues, new: &SavedValues) {
        let mut values = lock(&self.values);
        for key in old.keys().chain(new.keys()) {
            if old.get(key) != new.get(key) && values.map.get(key) == old.get(key) {
                values.set(key.clone(), new.get(key).cloned().unwrap_or_default());
            }
        }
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
