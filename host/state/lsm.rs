//! A log-structured merge tree from hashed keys to values.
//!
//! New entries live in a memtable, and in a log in sled that each commit extends. When there are
//! enough, a background thread writes them as a sorted run. Each run has its own Bloom filter, so
//! the filters grow with the tree and are never rebuilt.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use crawlhost_model::link::Key;
use foldhash::HashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::background::BackgroundTask;
use crate::block::rank;
use crate::error::{StateDamaged, decode};
use crate::keyspace::Keyspace;
use crate::manifest::{Manifest, manifest_key};
use crate::merge::MergedRuns;
use crate::run::Run;
use crate::run_set::RunSet;
use crate::store::Store;

/// Bounds the work of opening a tree that grows slowly, and so has a chunk for each commit.
const MAX_LOG_CHUNKS: u64 = 4096;
/// A recrawl rewrites the same few keys, and so would never fill the memtable. Its log, which costs
/// disk and memory, ends at this many chunks if each entry was written this many times on average.
const MAX_REWRITTEN_LOG_CHUNKS: u64 = 256;
const MAX_WRITES_PER_ENTRY: usize = 4;

pub trait Value: Clone + Serialize + DeserializeOwned + Send + Sync + 'static {
    /// The weight of the entries that fill one chunk of the log.
    const LOG_CHUNK_WEIGHT: usize;
    /// The encoding of the value that marks a key as deleted, if there is one.
    const TOMBSTONE: Option<&[u8]>;

    /// How much the entry counts towards the memtable's limit.
    fn weight(&self) -> usize;
}

/// Values of a fixed size are simply counted.
impl<V: Copy + Serialize + DeserializeOwned + Send + Sync + 'static> Value for V {
    const LOG_CHUNK_WEIGHT: usize = 1024;
    const TOMBSTONE: Option<&[u8]> = None;

    fn weight(&self) -> usize {
        1
    }
}

/// The writing of a full memtable as a run.
struct Flush {
    /// The log chunks before this one become obsolete once the run is written.
    log_end: u64,
    task: BackgroundTask<Run>,
}

pub struct Lsm<V> {
    id: u8,
    memtable: HashMap<Key, V>,
    memtable_weight: usize,
    /// The weight of all that was put into the memtable, with the entries that were replaced.
    written_weight: usize,
    memtable_limit: usize,
    /// The entries put since the last commit.
    unlogged: Vec<(Key, V)>,
    /// The chunks of the log that hold the entries which are in no run yet.
    log: Range<u64>,
    /// The previous memtable, until its run is written.
    frozen: Option<Arc<HashMap<Key, V>>>,
    flush: Option<Flush>,
    runs: RunSet,
}

impl<V: Value> Lsm<V> {
    /// Opens the tree with this id, or starts an empty one.
    pub fn open(store: &Store, id: u8, memtable_limit: usize) -> Result<Self> {
        let manifest: Manifest = store.load(&manifest_key(id))?.unwrap_or_default();
        let runs = match &store.disk {
            Some(disk) => RunSet::open(&disk.folder, id, &manifest, V::TOMBSTONE)?,
            None => RunSet::default(),
        };
        let mut tree = Self {
            id,
            memtable: HashMap::default(),
            memtable_weight: 0,
            written_weight: 0,
            memtable_limit,
            unlogged: Vec::new(),
            log: manifest.log_start..manifest.log_end,
            frozen: None,
            flush: None,
            runs,
        };
        for chunk in tree.log.clone() {
            let entries: Vec<(Key, V)> = store
                .load(&log_key(id, chunk))?
                .ok_or_else(|| StateDamaged::new("a log is missing from the state"))?;
            for (key, value) in entries {
                tree.insert(key, value);
            }
        }
        Ok(tree)
    }

    /// Returns a copy for reading. It keeps its runs' files open, so later merges do not affect it.
    pub fn snapshot(&self) -> Self {
        Self {
            memtable: self.memtable.clone(),
            unlogged: Vec::new(),
            log: self.log.clone(),
            frozen: self.frozen.clone(),
            flush: None,
            runs: self.runs.snapshot(),
            ..*self
        }
    }

    pub fn get(&self, key: Key) -> Result<Option<V>> {
        self.prefetch(key);
        match self.get_in_memory(key) {
            Some(value) => Ok(Some(value.clone())),
            None => self.get_in_runs(key),
        }
    }

    pub fn get_in_memory(&self, key: Key) -> Option<&V> {
        let in_frozen = || self.frozen.as_ref()?.get(&key);
        self.memtable.get(&key).or_else(in_frozen)
    }

    /// Starts to load what [`Self::get_in_runs`] will read for this key.
    pub fn prefetch(&self, key: Key) {
        for run in self.runs.iter() {
            run.filter().prefetch(key);
        }
    }

    pub fn has_runs(&self) -> bool {
        self.runs.iter().next().is_some()
    }

    pub fn get_in_runs(&self, key: Key) -> Result<Option<V>> {
        for run in self.runs.iter().rev() {
            if let Some(value) = run.get(key, decode)? {
                return Ok(Some(value));
            }
        }
        Ok(None)
    }

    /// Iterates in no particular order over the values whose keys start with this byte.
    pub fn scan(&self, first_byte: u8) -> Result<impl Iterator<Item = Result<V>> + use<V>> {
        let frozen = self.frozen.iter().flat_map(|entries| entries.iter());
        let in_memory: HashMap<Key, V> = frozen
            .chain(&self.memtable)
            .filter(|(key, _)| key.0[0] == first_byte)
            .map(|(key, value)| (*key, value.clone()))
            .collect();
        let newest: Vec<_> = in_memory.values().cloned().map(Ok).collect();
        let from = Key::new(u32::from(first_byte) << 24, 0);
        let mut runs = MergedRuns::starting_at(self.runs.iter().cloned(), from)?;
        let mut next_in_runs = move || {
            while let Some((key, bytes)) = runs.next_entry()?
                && key.0[0] == first_byte
            {
                if !in_memory.contains_key(&key) {
                    return decode(bytes).map(Some);
                }
            }
            Ok(None)
        };
        let older = std::iter::from_fn(move || next_in_runs().transpose());
        Ok(newest.into_iter().chain(older))
    }

    pub fn put(&mut self, key: Key, value: V) {
        self.unlogged.push((key, value.clone()));
        self.insert(key, value);
    }

    fn insert(&mut self, key: Key, value: V) {
        self.memtable_weight += value.weight();
        self.written_weight += value.weight();
        if let Some(replaced) = self.memtable.insert(key, value) {
            self.memtable_weight -= replaced.weight();
        }
    }

    /// Adds the tree's changes to the store's open batch, and advances its background work. If the
    /// store is only in memory, the memtable keeps every entry.
    pub fn commit(&mut self, store: &mut Store) -> Result<()> {
        let unlogged = std::mem::take(&mut self.unlogged);
        if store.disk.is_none() {
            return Ok(());
        }
        self.extend_log(&unlogged, store)?;
        self.adopt_written_run(store)?;
        let memtable_is_full = self.memtable_weight >= self.memtable_limit;
        if self.flush.is_none() && (memtable_is_full || self.is_log_long()) {
            self.start_flush();
        }
        self.runs.advance_merges(store)?;
        store.save(manifest_key(self.id), &self.runs.manifest(&self.log))
    }

    fn is_log_long(&self) -> bool {
        let chunks = self.log.end - self.log.start;
        let is_mostly_rewrites = self.written_weight > MAX_WRITES_PER_ENTRY * self.memtable_weight;
        chunks > MAX_LOG_CHUNKS || (is_mostly_rewrites && chunks > MAX_REWRITTEN_LOG_CHUNKS)
    }

    fn extend_log(&mut self, entries: &[(Key, V)], store: &mut Store) -> Result<()> {
        let mut start = 0;
        let mut weight = 0;
        for (index, (_, value)) in entries.iter().enumerate() {
            weight += value.weight();
            if weight >= V::LOG_CHUNK_WEIGHT || index + 1 == entries.len() {
                store.append(log_key(self.id, self.log.end), &entries[start..=index])?;
                self.log.end += 1;
                start = index + 1;
                weight = 0;
            }
        }
        Ok(())
    }

    /// Replaces the frozen memtable and its log with its run, if that has been written.
    fn adopt_written_run(&mut self, store: &mut Store) -> Result<()> {
        // Waiting here is the back pressure that keeps memory flat when the disk falls behind.
        let must_wait = self.memtable_weight >= 2 * self.memtable_limit;
        let is_due = |flush: &mut Flush| must_wait || flush.task.is_finished();
        let Some(flush) = self.flush.take_if(is_due) else {
            return Ok(());
        };
        self.runs.push(flush.task.join()?);
        self.frozen = None;
        for chunk in self.log.start..flush.log_end {
            store.set(log_key(self.id, chunk), None);
        }
        self.log.start = flush.log_end;
        Ok(())
    }

    /// Starts to write the memtable as a run, and begins a new memtable.
    fn start_flush(&mut self) {
        let entries = Arc::new(std::mem::take(&mut self.memtable));
        self.memtable_weight = 0;
        self.written_weight = 0;
        self.frozen = Some(entries.clone());
        let task = self.runs.write_newest(entries.len(), move |run| {
            let mut sorted: Vec<_> = entries.iter().map(|(key, value)| (*key, value)).collect();
            sorted.sort_unstable_by_key(|(key, _)| rank(*key));
            let mut bytes = Vec::new();
            for (key, value) in sorted {
                bytes.clear();
                bytes = postcard::to_extend(value, bytes)?;
                run.push(key, &bytes)?;
            }
            Ok(())
        });
        let log_end = self.log.end;
        self.flush = Some(Flush { log_end, task });
    }

    /// Whether a run is being written or merged.
    #[cfg(test)]
    pub fn is_busy(&self) -> bool {
        self.flush.is_some() || self.runs.is_merging()
    }

    #[cfg(test)]
    pub fn log_chunks(&self) -> u64 {
        self.log.end - self.log.start
    }

    #[cfg(test)]
    pub fn has_merged(&self) -> bool {
        let manifest = self.runs.manifest(&self.log);
        manifest.runs.iter().any(|run| run.level > 0)
    }
}

fn log_key(tree: u8, chunk: u64) -> Vec<u8> {
    Keyspace::Log.key(&[&[tree], &chunk.to_be_bytes()])
}
