//! The values that a plugin keeps across swaps and restarts. All its versions and instances share them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::{Context, Result};
use crawlhost_util::disk;
use crawlhost_util::sync::lock;

const QUOTA: usize = 1 << 20;

#[derive(Clone, Default)]
struct Values {
    map: BTreeMap<String, Vec<u8>>,
    size: usize,
    changed: bool,
}

#[derive(Default)]
pub struct KvStore {
    file: Option<PathBuf>,
    values: Mutex<Values>,
}

/// An entry costs memory even if it is short.
fn cost(key: &str, value: &[u8]) -> usize {
    if value.is_empty() {
        0
    } else {
        key.len() + value.len() + 32
    }
}

impl KvStore {
    pub fn open(file: PathBuf) -> Result<Self> {
        let damaged = || {
            format!(
                "{} is damaged; delete it to start the plugin afresh",
                file.display()
            )
        };
        let stored = disk::read_if_exists(&file)?
            .map(|bytes| postcard::from_bytes(&bytes).with_context(damaged));
        let map: BTreeMap<String, Vec<u8>> = stored.transpose()?.unwrap_or_default();
        let size = map.iter().map(|(key, value)| cost(key, value)).sum();
        Ok(Self {
            file: Some(file),
            values: Mutex::new(Values {
                map,
                size,
                changed: false,
            }),
        })
    }

    /// A copy whose changes go nowhere.
    pub fn scratch(&self) -> Self {
        Self {
            file: None,
            values: Mutex::new(lock(&self.values).clone()),
        }
    }

    pub fn load(&self, key: &str) -> Option<Vec<u8>> {
        lock(&self.values).map.get(key).cloned()
    }

    pub fn save(&self, key: String, value: Vec<u8>) -> Result<(), String> {
        let mut values = lock(&self.values);
        let size = values.size + cost(&key, &value)
            - values.map.get(&key).map_or(0, |old| cost(&key, old));
        if size > QUOTA {
            return Err("a plugin may save 1 MiB in all".into());
        }
        if value.is_empty() {
            values.map.remove(&key);
        } else {
            values.map.insert(key, value);
        }
        (values.size, values.changed) = (size, true);
        Ok(())
    }

    pub fn persist(&self) -> Result<()> {
        let mut values = lock(&self.values);
        let Some(file) = self
            .file
            .as_ref()
            .filter(|_| std::mem::take(&mut values.changed))
        else {
            return Ok(());
        };
        let bytes = postcard::to_stdvec(&values.map)?;
        drop(values);
        disk::replace(file, &bytes)
    }
}
