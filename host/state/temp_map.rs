//! A map for one command, which moves to a temporary folder if it outgrows a few megabytes.

use anyhow::{Context, Result};
use crawlhost_model::link::Key;
use foldhash::HashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;

use crate::{Db, DiskMap};

const IN_MEMORY: usize = if cfg!(test) { 1000 } else { 200_000 };

pub struct TempMap<V> {
    latest: HashMap<Key, V>,
    /// In this order, so that the folder is the last to go.
    spilled: Option<(DiskMap<V>, Db, TempDir)>,
}

impl<V> Default for TempMap<V> {
    fn default() -> Self {
        Self {
            latest: HashMap::default(),
            spilled: None,
        }
    }
}

impl<V: Copy + Serialize + DeserializeOwned + Send + Sync + 'static> TempMap<V> {
    pub fn new() -> Self {
        Self {
            latest: HashMap::default(),
            spilled: None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.latest.is_empty() && self.spilled.is_none()
    }

    pub fn get(&mut self, key: Key) -> Result<Option<V>> {
        match (self.latest.get(&key), &mut self.spilled) {
            (None, Some((table, ..))) => table.get(key),
            (value, _) => Ok(value.copied()),
        }
    }

    pub fn put(&mut self, key: Key, value: V) -> Result<()> {
        self.latest.insert(key, value);
        if self.latest.len() < IN_MEMORY {
            return Ok(());
        }
        self.spill()
            .context("cannot write a temporary file; set TMPDIR to a folder with room")
    }

    fn spill(&mut self) -> Result<()> {
        let (table, store, _) = match &mut self.spilled {
            Some(spilled) => spilled,
            none => {
                let folder = tempfile::tempdir()?;
                let store = Db::open(folder.path())?;
                none.insert((DiskMap::open(&store, 0, IN_MEMORY)?, store, folder))
            }
        };
        self.latest
            .drain()
            .for_each(|(key, value)| table.put(key, value));
        table.commit(store)?;
        store.seal().apply()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_value_wins_after_spilling() {
        let (mut map, key) = (TempMap::new(), |n: u64| {
            Key::new(0, n.wrapping_mul(0x9e37_79b9_7f4a_7c15))
        });
        (0..9000).for_each(|n| map.put(key(n % 6000), n).unwrap());
        assert!(map.spilled.is_some());
        assert!(
            (0..6000)
                .all(|n| map.get(key(n)).unwrap() == Some(if n < 3000 { n + 6000 } else { n }))
        );
        assert_eq!(map.get(key(6000)).unwrap(), None);
    }
}
