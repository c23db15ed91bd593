//! An exact map from fingerprints to small values that grows without bound.
//!
//! New entries live in memory, and in a log that each commit extends. When there are enough, a
//! background thread writes them as a sorted run, and runs of one size are merged four at a time.
//! Each run has its own Bloom filter, so the filters grow with the table and are never rebuilt.

use std::sync::Arc;

use anyhow::Result;
use crawlhost_model::link::Key;
use foldhash::HashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::background::BackgroundTask;
use crate::error::{StateDamaged, from_sled};
use crate::run::{Run, RunBuilder, RunName};
use crate::store::remove_prefix;
use crate::{Db, Keyspace};

const MERGE_WIDTH: usize = 4;
const LOG_CHUNK: usize = 1024;
/// Bounds the work of opening a table whose keys are few but often rewritten.
const MAX_LOG_CHUNKS: u64 = 4096;
const RECENT_SLOTS: usize = 1 << 16;

#[derive(Default, Serialize, Deserialize)]
struct Manifest {
    /// Each run's id and how many merges deep it is, oldest first.
    runs: Vec<(u32, u8)>,
    next_run: u32,
    log_start: u64,
    log_end: u64,
}

/// Entries on their way into a run.
struct FrozenMemtable<V> {
    entries: Arc<HashMap<Key, V>>,
    log_end: u64,
    writing: BackgroundTask<Run>,
}

pub struct DiskMap<V> {
    id: u8,
    db: sled::Db,
    manifest: Manifest,
    fresh: HashMap<Key, V>,
    fresh_limit: usize,
    unlogged: Vec<(Key, V)>,
    frozen: Option<FrozenMemtable<V>>,
    /// In the manifest's order.
    runs: Vec<Arc<Run>>,
    /// The position of the first run being merged.
    merging: Option<(usize, BackgroundTask<Run>)>,
    /// Entries lately read from runs. Most links on a page were also on the page before.
    recent: Vec<Option<(Key, V)>>,
}

impl<V: Copy + Serialize + DeserializeOwned + Send + Sync + 'static> DiskMap<V> {
    /// Keeps about `fresh_limit` entries in memory.
    pub fn open(store: &Db, id: u8, fresh_limit: usize) -> Result<Self> {
        let db = store.db.clone();
        let manifest: Manifest = store
            .load(&Keyspace::Manifest.key(&[&[id]]))?
            .unwrap_or_default();
        sweep(&db, id, &manifest)?;
        let open = |(run, _): &(u32, u8)| {
            Run::open(
                &db,
                RunName {
                    table: id,
                    id: *run,
                },
            )
            .map(Arc::new)
        };
        let runs = manifest.runs.iter().map(open).collect::<Result<_>>()?;
        let mut fresh = HashMap::default();
        for chunk in manifest.log_start..manifest.log_end {
            fresh.extend(
                store
                    .load::<Vec<(Key, V)>>(&log_key(id, chunk))?
                    .ok_or_else(|| StateDamaged::new("a log is missing from the state"))?,
            );
        }
        let (unlogged, recent) = Default::default();
        Ok(Self {
            id,
            db,
            manifest,
            fresh,
            fresh_limit,
            unlogged,
            frozen: None,
            runs,
            merging: None,
            recent,
        })
    }

    pub fn get(&mut self, key: Key) -> Result<Option<V>> {
        let in_memory = self
            .fresh
            .get(&key)
            .or_else(|| self.frozen.as_ref()?.entries.get(&key));
        if in_memory.is_some() || self.runs.is_empty() {
            return Ok(in_memory.copied());
        }
        self.recent.resize(RECENT_SLOTS, None);
        let slot = &mut self.recent[key.mixed_bits() as usize % RECENT_SLOTS];
        if let Some((_, value)) = slot.filter(|(cached, _)| *cached == key) {
            return Ok(Some(value));
        }
        for run in self.runs.iter().rev() {
            let read = |bytes: &[u8]| {
                postcard::from_bytes(bytes).map_err(|error| {
                    StateDamaged::with_source("a table in the state is damaged", error).into()
                })
            };
            if let Some(value) = run.get(&self.db, key, read)? {
                *slot = Some((key, value));
                return Ok(Some(value));
            }
        }
        Ok(None)
    }

    pub fn put(&mut self, key: Key, value: V) {
        if let Some(slot) = self
            .recent
            .get_mut(key.mixed_bits() as usize % RECENT_SLOTS)
        {
            slot.take_if(|(cached, _)| *cached == key);
        }
        self.fresh.insert(key, value);
        self.unlogged.push((key, value));
    }

    /// Adds this table's changes to the store's next batch, and moves its background work on.
    pub fn commit(&mut self, store: &mut Db) -> Result<()> {
        for chunk in std::mem::take(&mut self.unlogged).chunks(LOG_CHUNK) {
            store.will_append(&log_key(self.id, self.manifest.log_end), true);
            store.save(log_key(self.id, self.manifest.log_end), chunk)?;
            self.manifest.log_end += 1;
        }
        self.adopt_finished_runs(store)?;
        let log_is_long = self.manifest.log_end - self.manifest.log_start > MAX_LOG_CHUNKS;
        if self.frozen.is_none() && (self.fresh.len() >= self.fresh_limit || log_is_long) {
            self.start_writing();
        }
        if self.merging.is_none() {
            self.start_merging();
        }
        store.save(Keyspace::Manifest.key(&[&[self.id]]), &self.manifest)
    }

    fn adopt_finished_runs(&mut self, store: &mut Db) -> Result<()> {
        // Waiting here is the back pressure that keeps memory flat when the disk falls behind.
        let overfull = self.fresh.len() >= 2 * self.fresh_limit;
        if let Some(frozen) = self
            .frozen
            .take_if(|frozen| overfull || frozen.writing.is_finished())
        {
            let run = frozen.writing.join()?;
            (self.manifest.log_start..frozen.log_end)
                .for_each(|chunk| store.delete(log_key(self.id, chunk)));
            self.manifest.log_start = frozen.log_end;
            self.manifest.runs.push((run.name.id, 0));
            self.runs.push(Arc::new(run));
        }
        if let Some((first, merging)) = self.merging.take_if(|(_, merging)| merging.is_finished()) {
            let (run, span) = (merging.join()?, first..first + MERGE_WIDTH);
            let level = self.manifest.runs[first].1 + 1;
            self.manifest
                .runs
                .splice(span.clone(), [(run.name.id, level)]);
            self.runs
                .splice(span, [Arc::new(run)])
                .for_each(|old| store.discard(old.name.prefix()));
        }
        Ok(())
    }

    fn name_next_run(&mut self) -> RunName {
        self.manifest.next_run += 1;
        RunName {
            table: self.id,
            id: self.manifest.next_run,
        }
    }

    fn start_writing(&mut self) {
        let entries = Arc::new(std::mem::take(&mut self.fresh));
        let (db, name, source) = (self.db.clone(), self.name_next_run(), entries.clone());
        let writing = BackgroundTask::spawn(move |cancel| {
            let mut sorted: Vec<_> = source.iter().map(|(key, value)| (*key, value)).collect();
            sorted.sort_unstable_by_key(|(key, _)| *key);
            let (mut builder, mut buffer) =
                (RunBuilder::new(&db, name, sorted.len(), cancel), [0; 256]);
            for (key, value) in sorted {
                builder.push(key, postcard::to_slice(value, &mut buffer)?)?;
            }
            builder.finish()
        });
        self.frozen = Some(FrozenMemtable {
            entries,
            log_end: self.manifest.log_end,
            writing,
        });
    }

    fn start_merging(&mut self) {
        let same_level = |runs: &[(u32, u8)]| runs.iter().all(|(_, level)| *level == runs[0].1);
        let Some(first) = self.manifest.runs.windows(MERGE_WIDTH).position(same_level) else {
            return;
        };
        let (db, name, runs) = (
            self.db.clone(),
            self.name_next_run(),
            self.runs[first..][..MERGE_WIDTH].to_vec(),
        );
        let merge = BackgroundTask::spawn(move |cancel| {
            Run::merge(
                &db,
                name,
                &runs.iter().map(Arc::as_ref).collect::<Vec<_>>(),
                cancel,
            )
        });
        self.merging = Some((first, merge));
    }
}

fn log_key(table: u8, chunk: u64) -> Vec<u8> {
    Keyspace::Log.key(&[&[table], &chunk.to_be_bytes()])
}

/// Removes the runs that a stopped process left half written or half deleted.
fn sweep(db: &sled::Db, table: u8, manifest: &Manifest) -> Result<()> {
    let (prefix, mut from) = (Keyspace::Run.key(&[&[table]]), 0);
    while let Some((key, _)) = db
        .get_gt(RunName { table, id: from }.prefix())
        .map_err(from_sled)?
    {
        let Some(id) = key
            .strip_prefix(prefix.as_slice())
            .and_then(<[u8]>::first_chunk)
        else {
            break;
        };
        let id = u32::from_be_bytes(*id);
        if !manifest.runs.iter().any(|(named, _)| *named == id) {
            remove_prefix(db, &RunName { table, id }.prefix())?;
        }
        from = id + 1;
    }
    Ok(())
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
        let mut store = Db::open(folder.path()).unwrap();
        let mut table = DiskMap::<u64>::open(&store, 1, 300).unwrap();
        let (mut model, mut rng) = (HashMap::default(), fastrand::Rng::with_seed(4));
        for round in 0..90 {
            for _ in 0..400 {
                let (written, value, read) = (rng.u64(..20_000), rng.u64(..), rng.u64(..20_000));
                table.put(key(written), value);
                model.insert(written, value);
                assert_eq!(table.get(key(read)).unwrap(), model.get(&read).copied());
            }
            table.commit(&mut store).unwrap();
            store.seal().apply().unwrap();
            if round % 30 == 29 {
                table.put(key(99_999), 1);
                drop((table, store));
                store = Db::open(folder.path()).unwrap();
                table = DiskMap::open(&store, 1, 300).unwrap();
            }
        }
        assert!(
            table.manifest.runs.iter().any(|(_, level)| *level > 0),
            "nothing was merged"
        );
        // Enough absent keys for hundreds of the filters' false positives.
        for n in 0..100_000 {
            assert_eq!(table.get(key(n)).unwrap(), model.get(&n).copied());
        }
    }
}
