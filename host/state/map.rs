//! An exact map from hashed keys to small values, as a log-structured merge tree.
//!
//! New entries live in a memtable, and in a log that each commit extends. When there are enough, a
//! background thread writes them as a sorted run, and runs of one level are merged four at a time.
//! Each run has its own Bloom filter, so the filters grow with the map and are never rebuilt.

use std::sync::Arc;

use anyhow::Result;
use crawlhost_model::link::Key;
use foldhash::HashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::background::BackgroundTask;
use crate::db::{Db, Keyspace, remove_prefix};
use crate::error::{StateDamaged, from_sled};
use crate::run::{Run, RunBuilder, RunId};

const MERGE_WIDTH: usize = 4;
const LOG_CHUNK_ENTRIES: usize = 1024;
/// Bounds the work of opening a map whose keys are few but often rewritten.
const MAX_LOG_CHUNKS: u64 = 4096;
const CACHE_SLOTS: usize = 1 << 16;

/// The stored list of a map's runs and log chunks.
#[derive(Default, Serialize, Deserialize)]
struct Manifest {
    /// The runs, oldest first.
    runs: Vec<ManifestRun>,
    /// The highest run number that has been used.
    last_run_number: u32,
    /// Chunks `log_start..log_end` hold the entries that are in no run yet.
    log_start: u64,
    log_end: u64,
}

#[derive(Serialize, Deserialize)]
struct ManifestRun {
    number: u32,
    /// How many merges its entries have been through.
    level: u8,
}

/// A full memtable that is being written as a run.
struct FrozenMemtable<V> {
    entries: Arc<HashMap<Key, V>>,
    /// The log chunks before this one become obsolete once the run is written.
    log_end: u64,
    task: BackgroundTask<Run>,
}

/// A merge of [`MERGE_WIDTH`] consecutive runs that is under way.
struct Merge {
    /// The position of the first of them in the manifest.
    first: usize,
    task: BackgroundTask<Run>,
}

/// A map that can grow far beyond memory. Entries can be replaced, but not removed.
pub struct DiskMap<V> {
    id: u8,
    /// `None` if the database is only in memory. The memtable then keeps every entry.
    sled: Option<sled::Db>,
    manifest: Manifest,
    memtable: HashMap<Key, V>,
    memtable_limit: usize,
    /// The entries put since the last commit.
    unlogged: Vec<(Key, V)>,
    frozen: Option<FrozenMemtable<V>>,
    /// The open runs, in the manifest's order.
    runs: Vec<Arc<Run>>,
    merge: Option<Merge>,
    /// A direct-mapped cache of entries read from runs. Most links on a page were also on the page
    /// before.
    cache: Vec<Option<(Key, V)>>,
}

impl<V: Copy + Serialize + DeserializeOwned + Send + Sync + 'static> DiskMap<V> {
    /// Opens the map with this id, or starts an empty one. It keeps about `memtable_limit` entries
    /// in memory.
    pub fn open(db: &Db, id: u8, memtable_limit: usize) -> Result<Self> {
        let sled = db.sled.clone();
        let manifest: Manifest = db.load(&manifest_key(id))?.unwrap_or_default();
        let mut runs = Vec::new();
        if let Some(sled) = &sled {
            remove_orphan_runs(sled, id, &manifest)?;
            for &ManifestRun { number, .. } in &manifest.runs {
                runs.push(Arc::new(Run::open(sled, RunId { map: id, number })?));
            }
        }
        let mut memtable = HashMap::default();
        for chunk in manifest.log_start..manifest.log_end {
            let entries: Vec<(Key, V)> = db
                .load(&log_key(id, chunk))?
                .ok_or_else(|| StateDamaged::new("a log is missing from the state"))?;
            memtable.extend(entries);
        }
        Ok(Self {
            id,
            sled,
            manifest,
            memtable,
            memtable_limit,
            unlogged: Vec::new(),
            frozen: None,
            runs,
            merge: None,
            cache: Vec::new(),
        })
    }

    pub fn get(&mut self, key: Key) -> Result<Option<V>> {
        if let Some(value) = self.memtable.get(&key) {
            return Ok(Some(*value));
        }
        if let Some(frozen) = &self.frozen
            && let Some(value) = frozen.entries.get(&key)
        {
            return Ok(Some(*value));
        }
        let Some(sled) = self.sled.as_ref().filter(|_| !self.runs.is_empty()) else {
            return Ok(None);
        };
        self.cache.resize(CACHE_SLOTS, None);
        let slot = &mut self.cache[cache_index(key)];
        if let Some((cached_key, value)) = *slot
            && cached_key == key
        {
            return Ok(Some(value));
        }
        for run in self.runs.iter().rev() {
            if let Some(value) = run.get(sled, key, decode)? {
                *slot = Some((key, value));
                return Ok(Some(value));
            }
        }
        Ok(None)
    }

    pub fn put(&mut self, key: Key, value: V) {
        if let Some(slot) = self.cache.get_mut(cache_index(key))
            && slot.is_some_and(|(cached_key, _)| cached_key == key)
        {
            *slot = None;
        }
        self.memtable.insert(key, value);
        self.unlogged.push((key, value));
    }

    /// Adds the map's changes to the database's open batch, and advances its background work.
    pub fn commit(&mut self, db: &mut Db) -> Result<()> {
        let unlogged = std::mem::take(&mut self.unlogged);
        let Some(sled) = self.sled.clone() else {
            return Ok(());
        };
        for entries in unlogged.chunks(LOG_CHUNK_ENTRIES) {
            let key = log_key(self.id, self.manifest.log_end);
            db.will_append(&key, true);
            db.save(key, entries)?;
            self.manifest.log_end += 1;
        }
        self.adopt_written_run(db)?;
        self.adopt_merged_run(db)?;
        let memtable_is_full = self.memtable.len() >= self.memtable_limit;
        let log_is_long = self.manifest.log_end - self.manifest.log_start > MAX_LOG_CHUNKS;
        if self.frozen.is_none() && (memtable_is_full || log_is_long) {
            self.freeze_memtable(sled.clone());
        }
        if self.merge.is_none() {
            self.start_merge(sled);
        }
        db.save(manifest_key(self.id), &self.manifest)
    }

    /// Replaces the frozen memtable and its log with its run, if that has been written.
    fn adopt_written_run(&mut self, db: &mut Db) -> Result<()> {
        // Waiting here is the back pressure that keeps memory flat when the disk falls behind.
        let must_wait = self.memtable.len() >= 2 * self.memtable_limit;
        let is_due = |frozen: &mut FrozenMemtable<V>| must_wait || frozen.task.is_finished();
        let Some(frozen) = self.frozen.take_if(is_due) else {
            return Ok(());
        };
        let run = frozen.task.join()?;
        for chunk in self.manifest.log_start..frozen.log_end {
            db.delete(log_key(self.id, chunk));
        }
        self.manifest.log_start = frozen.log_end;
        self.manifest.runs.push(ManifestRun {
            number: run.id.number,
            level: 0,
        });
        self.runs.push(Arc::new(run));
        Ok(())
    }

    /// Replaces the inputs of a finished merge with its result.
    fn adopt_merged_run(&mut self, db: &mut Db) -> Result<()> {
        let Some(merge) = self.merge.take_if(|merge| merge.task.is_finished()) else {
            return Ok(());
        };
        let run = merge.task.join()?;
        let inputs = merge.first..merge.first + MERGE_WIDTH;
        let merged = ManifestRun {
            number: run.id.number,
            level: self.manifest.runs[merge.first].level + 1,
        };
        self.manifest.runs.splice(inputs.clone(), [merged]);
        for input in self.runs.splice(inputs, [Arc::new(run)]) {
            db.discard(input.id.prefix());
        }
        Ok(())
    }

    fn next_run_id(&mut self) -> RunId {
        self.manifest.last_run_number += 1;
        RunId {
            map: self.id,
            number: self.manifest.last_run_number,
        }
    }

    /// Starts to write the memtable as a run, and begins a new memtable.
    fn freeze_memtable(&mut self, sled: sled::Db) {
        let entries = Arc::new(std::mem::take(&mut self.memtable));
        let run_id = self.next_run_id();
        let source = entries.clone();
        let task = BackgroundTask::spawn(move |cancel| {
            let mut sorted: Vec<_> = source.iter().map(|(key, value)| (*key, value)).collect();
            sorted.sort_unstable_by_key(|(key, _)| *key);
            let mut builder = RunBuilder::new(&sled, run_id, sorted.len(), cancel);
            let mut buffer = [0; 256];
            for (key, value) in sorted {
                builder.push(key, postcard::to_slice(value, &mut buffer)?)?;
            }
            builder.finish()
        });
        self.frozen = Some(FrozenMemtable {
            entries,
            log_end: self.manifest.log_end,
            task,
        });
    }

    /// Starts a merge, if enough consecutive runs have the same level.
    fn start_merge(&mut self, sled: sled::Db) {
        let same_level = |runs: &[ManifestRun]| runs.iter().all(|run| run.level == runs[0].level);
        let Some(first) = self.manifest.runs.windows(MERGE_WIDTH).position(same_level) else {
            return;
        };
        let run_id = self.next_run_id();
        let inputs = self.runs[first..][..MERGE_WIDTH].to_vec();
        let task = BackgroundTask::spawn(move |cancel| {
            let inputs: Vec<&Run> = inputs.iter().map(Arc::as_ref).collect();
            Run::merge(&sled, run_id, &inputs, cancel)
        });
        self.merge = Some(Merge { first, task });
    }
}

#[inline]
fn cache_index(key: Key) -> usize {
    key.mixed_bits() as usize % CACHE_SLOTS
}

fn decode<V: DeserializeOwned>(bytes: &[u8]) -> Result<V> {
    postcard::from_bytes(bytes)
        .map_err(|error| StateDamaged::with_source("a table in the state is damaged", error).into())
}

fn manifest_key(map: u8) -> Vec<u8> {
    Keyspace::Manifest.key(&[&[map]])
}

fn log_key(map: u8, chunk: u64) -> Vec<u8> {
    Keyspace::Log.key(&[&[map], &chunk.to_be_bytes()])
}

/// Removes the runs that a stopped process left half written or half deleted.
fn remove_orphan_runs(sled: &sled::Db, map: u8, manifest: &Manifest) -> Result<()> {
    let mut from = 0;
    while let Some(number) = next_stored_run(sled, RunId { map, number: from })? {
        if !manifest.runs.iter().any(|run| run.number == number) {
            remove_prefix(sled, &RunId { map, number }.prefix())?;
        }
        from = number + 1;
    }
    Ok(())
}

/// Returns the number of the map's first run that has any key in sled, starting at `from`.
fn next_stored_run(sled: &sled::Db, from: RunId) -> Result<Option<u32>> {
    let Some((key, _)) = sled.get_gt(from.prefix()).map_err(from_sled)? else {
        return Ok(None);
    };
    let map_prefix = Keyspace::Run.key(&[&[from.map]]);
    let number = key
        .strip_prefix(map_prefix.as_slice())
        .and_then(<[u8]>::first_chunk);
    Ok(number.copied().map(u32::from_be_bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(n: u64) -> Key {
        Key::new(n as u32 % 7, xxhash_rust::xxh3::xxh3_64(&n.to_le_bytes()))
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
            db.seal().apply().unwrap();
            if round % 30 == 29 {
                // This entry is never committed, so the restart must lose it.
                map.put(key(99_999), 1);
                drop(map);
                drop(db);
                db = Db::open(folder.path()).unwrap();
                map = DiskMap::open(&db, 1, 300).unwrap();
            }
        }
        assert!(
            map.manifest.runs.iter().any(|run| run.level > 0),
            "nothing was merged"
        );
        // Enough absent keys for hundreds of the filters' false positives.
        for n in 0..100_000 {
            assert_eq!(map.get(key(n)).unwrap(), model.get(&n).copied());
        }
    }
}
