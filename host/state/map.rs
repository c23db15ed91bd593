//! An exact map from hashed keys to small values.

use anyhow::Result;
use crawlhost_model::link::Key;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::db::Db;
use crate::lsm::Lsm;

const CACHE_SLOTS: usize = 1 << 16;

/// A map that can grow far beyond memory. Entries can be replaced, but not removed.
pub struct DiskMap<V> {
    tree: Lsm<V>,
    /// A direct-mapped cache of entries read from runs. Most links on a page were also on the page
    /// before.
    cache: Vec<Option<(Key, V)>>,
}

impl<V: Copy + Serialize + DeserializeOwned + Send + Sync + 'static> DiskMap<V> {
    /// Opens the map with this id, or starts an empty one. It keeps about `memtable_limit` entries
    /// in memory.
    pub fn open(db: &Db, id: u8, memtable_limit: usize) -> Result<Self> {
        Ok(Self {
            tree: Lsm::open(&db.store, id, memtable_limit)?,
            cache: Vec::new(),
        })
    }

    pub fn get(&mut self, key: Key) -> Result<Option<V>> {
        self.tree.prefetch(key);
        let in_memory = self.tree.get_in_memory(key);
        if in_memory.is_some() || !self.tree.has_runs() {
            return Ok(in_memory.copied());
        }
        self.cache.resize(CACHE_SLOTS, None);
        let slot = &mut self.cache[cache_index(key)];
        if let Some((cached_key, value)) = *slot
            && cached_key == key
        {
            return Ok(Some(value));
        }
        let found = self.tree.get_in_runs(key)?;
        if let Some(value) = found {
            *slot = Some((key, value));
        }
        Ok(found)
    }

    pub fn put(&mut self, key: Key, value: V) {
        if let Some(slot) = self.cache.get_mut(cache_index(key))
            && slot.is_some_and(|(cached_key, _)| cached_key == key)
        {
            *slot = None;
        }
        self.tree.put(key, value);
    }

    /// Adds the map's changes to the database's open batch, and advances its background work.
    pub fn commit(&mut self, db: &mut Db) -> Result<()> {
        self.tree.commit(&mut db.store)
    }
}

#[inline]
fn cache_index(key: Key) -> usize {
    key.mixed_bits() as usize % CACHE_SLOTS
}

#[cfg(test)]
mod tests {
    use super::*;
    use foldhash::HashMap;

    fn key(n: u64) -> Key {
        Key::new(n as u32 % 7, xxhash_rust::xxh3::xxh3_64(&n.to_le_bytes()))
    }

    #[test]
    fn rewriting_a_few_keys_keeps_the_log_short() {
        let folder = tempfile::tempdir().unwrap();
        let mut db = Db::open(folder.path()).unwrap();
        let mut map = DiskMap::<u64>::open(&db, 1, 1000).unwrap();
        for round in 0..600 {
            map.put(key(round % 10), round);
            map.commit(&mut db).unwrap();
            while map.tree.is_busy() {
                map.commit(&mut db).unwrap();
            }
        }
        assert!(map.tree.log_chunks() < 300);
        db.seal().unwrap().apply().unwrap();
        drop((map, db));
        let db = Db::open(folder.path()).unwrap();
        let mut map = DiskMap::<u64>::open(&db, 1, 1000).unwrap();
        assert_eq!(map.get(key(3)).unwrap(), Some(593));
    }

    #[test]
    fn it_is_an_exact_map_through_runs_merges_and_restarts() {
        let folder = tempfile::tempdir().unwrap();
        let mut db = Db::open(folder.path()).unwrap();
        let mut map = DiskMap::<u64>::open(&db, 1, 300).unwrap();
        let mut model = HashMap::default();
        let mut rng = fastrand::Rng::with_seed(4);
        for round in 0..90 {
            for _ in 0..400 {
                let written = rng.u64(..20_000);
                let value = rng.u64(..);
                map.put(key(written), value);
                model.insert(written, value);
                let read = rng.u64(..20_000);
                assert_eq!(map.get(key(read)).unwrap(), model.get(&read).copied());
            }
            map.commit(&mut db).unwrap();
            db.seal().unwrap().apply().unwrap();
            if round % 30 == 29 {
                // This entry is never committed, so the restart must lose it.
                map.put(key(99_999), 1);
                drop(map);
                drop(db);
                db = Db::open(folder.path()).unwrap();
                map = DiskMap::open(&db, 1, 300).unwrap();
            }
        }
        assert!(map.tree.has_merged());
        // Enough absent keys for hundreds of the filters' false positives.
        for n in 0..100_000 {
            assert_eq!(map.get(key(n)).unwrap(), model.get(&n).copied());
        }
    }
}
