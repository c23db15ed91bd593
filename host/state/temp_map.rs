//! A map that lasts for one command, and spills to a temporary folder if it outgrows a few
//! megabytes.

use anyhow::{Context, Result};
use crawlhost_model::link::Key;
use foldhash::HashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;

use crate::db::Db;
use crate::map::DiskMap;

/// This many entries just fit a hash table of 32,768 slots.
const MAX_IN_MEMORY: usize = if cfg!(test) { 1000 } else { 28_000 };

/// A temporary map of any size, in bounded memory.
pub struct TempMap<V> {
    /// The entries put since the last spill. They override those on disk.
    in_memory: HashMap<Key, V>,
    spilled: Option<Spilled<V>>,
}

/// The part of a [`TempMap`] that is on disk. Fields drop in order, so the folder is removed last.
struct Spilled<V> {
    map: DiskMap<V>,
    db: Db,
    _folder: TempDir,
}

impl<V> Default for TempMap<V> {
    fn default() -> Self {
        Self {
            in_memory: HashMap::default(),
            spilled: None,
        }
    }
}

impl<V: Copy + Serialize + DeserializeOwned + Send + Sync + 'static> TempMap<V> {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn is_empty(&self) -> bool {
        self.in_memory.is_empty() && self.spilled.is_none()
    }

    pub fn get(&mut self, key: Key) -> Result<Option<V>> {
        if let Some(value) = self.in_memory.get(&key) {
            return Ok(Some(*value));
        }
        match &mut self.spilled {
            Some(spilled) => spilled.map.get(key),
            None => Ok(None),
        }
    }

    pub fn put(&mut self, key: Key, value: V) -> Result<()> {
        self.in_memory.insert(key, value);
        if self.in_memory.len() < MAX_IN_MEMORY {
            return Ok(());
        }
        self.spill()
            .context("cannot write a temporary file; set TMPDIR to a folder with room")
    }

    fn spill(&mut self) -> Result<()> {
        let Spilled { map, db, .. } = match &mut self.spilled {
            Some(spilled) => spilled,
            None => {
                let folder = tempfile::tempdir()?;
                let db = Db::open(folder.path())?;
                let map = DiskMap::open(&db, 0, MAX_IN_MEMORY)?;
                self.spilled.insert(Spilled {
                    map,
                    db,
                    _folder: folder,
                })
            }
        };
        for (key, value) in self.in_memory.drain() {
            map.put(key, value);
        }
        map.commit(db)?;
        db.seal()?.apply()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_value_wins_after_spilling() {
        let key = |n: u64| Key::new(0, n.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let mut map = TempMap::new();
        for n in 0..9000 {
            map.put(key(n % 6000), n).unwrap();
        }
        assert!(map.spilled.is_some());
        for n in 0..6000 {
            let latest = if n < 3000 { n + 6000 } else { n };
            assert_eq!(map.get(key(n)).unwrap(), Some(latest));
        }
        assert_eq!(map.get(key(6000)).unwrap(), None);
    }
}
