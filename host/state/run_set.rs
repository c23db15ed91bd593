//! A tree's runs, and the choice of which to merge.
//!
//! Runs of one level are merged four at a time, into one of the next. Each level has a thread of
//! its own while it needs one, so that small runs do not pile up behind a merge that takes minutes.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use crawlhost_model::link::Key;

use crate::background::BackgroundTask;
use crate::manifest::{Manifest, ManifestRun};
use crate::merge::MergedRuns;
use crate::run::{self, Run, RunBuilder, RunId};
use crate::store::Store;

pub const MERGE_WIDTH: usize = 4;
/// All runs are merged into one once more than one in this many of their entries is a tombstone.
/// That gives back the room of a queue that is draining.
const ENTRIES_PER_TOMBSTONE: u64 = 4;

/// A merge of consecutive runs that is under way.
struct Merge {
    inputs: Vec<RunId>,
    /// The level of its result.
    level: u8,
    task: BackgroundTask<Run>,
}

#[derive(Default)]
pub struct RunSet {
    /// The state's folder.
    folder: PathBuf,
    tree: u8,
    tombstone: Option<&'static [u8]>,
    last_number: u32,
    /// Each run with its level, oldest first.
    runs: Vec<(Arc<Run>, u8)>,
    merges: Vec<Merge>,
}

impl RunSet {
    /// Opens the runs that the manifest names, and removes any others of this tree.
    pub fn open(
        folder: &Path,
        tree: u8,
        manifest: &Manifest,
        tombstone: Option<&'static [u8]>,
    ) -> Result<Self> {
        let id_of = |run: &ManifestRun| RunId {
            tree,
            number: run.number,
        };
        let mut runs = Vec::new();
        for run in &manifest.runs {
            runs.push((Arc::new(Run::open(folder, id_of(run))?), run.level));
        }
        let named: Vec<_> = manifest.runs.iter().map(id_of).collect();
        run::remove_others(folder, tree, &named)?;
        Ok(Self {
            folder: folder.into(),
            tree,
            tombstone,
            last_number: manifest.last_run_number,
            runs,
            merges: Vec::new(),
        })
    }

    pub fn snapshot(&self) -> Self {
        Self {
            runs: self.runs.clone(),
            ..Self::default()
        }
    }

    /// The runs, oldest first.
    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Arc<Run>> {
        self.runs.iter().map(|(run, _)| run)
    }

    pub fn manifest(&self, log: &Range<u64>) -> Manifest {
        let entry = |(run, level): &(Arc<Run>, u8)| ManifestRun {
            number: run.id.number,
            level: *level,
        };
        Manifest {
            runs: self.runs.iter().map(entry).collect(),
            last_run_number: self.last_number,
            log_start: log.start,
            log_end: log.end,
        }
    }

    /// Starts to write a run of at most `capacity` entries that are newer than all others. Give its
    /// result to [`Self::push`] before starting another.
    pub fn write_newest(
        &mut self,
        capacity: usize,
        fill: impl FnOnce(&mut RunWriter) -> Result<()> + Send + 'static,
    ) -> BackgroundTask<Run> {
        self.write(self.runs.len(), capacity, fill)
    }

    pub fn push(&mut self, run: Run) {
        self.runs.push((Arc::new(run), 0));
    }

    /// Starts to write the run that will have this position among the others.
    fn write(
        &mut self,
        position: usize,
        capacity: usize,
        fill: impl FnOnce(&mut RunWriter) -> Result<()> + Send + 'static,
    ) -> BackgroundTask<Run> {
        self.last_number += 1;
        let id = RunId {
            tree: self.tree,
            number: self.last_number,
        };
        let folder = self.folder.clone();
        let tombstone = self.tombstone;
        // Holding a run keeps its filter in memory, so it is done only where it is of use.
        let older = match tombstone {
            Some(_) => self.iter().take(position).cloned().collect(),
            None => Vec::new(),
        };
        BackgroundTask::spawn(move |cancel| {
            let mut writer = RunWriter {
                builder: RunBuilder::create(&folder, id, capacity, cancel.clone())?,
                tombstone,
                older,
            };
            let result = fill(&mut writer).and_then(|()| writer.builder.finish());
            if result.is_err() {
                // The disk may be full. If this fails too, the next start removes the file.
                let _ = std::fs::remove_file(id.path(&folder));
            }
            result
        })
    }

    /// Adopts the results of the merges that have finished, and starts those that are due.
    pub fn advance_merges(&mut self, store: &mut Store) -> Result<()> {
        while let Some(index) = self.merges.iter().position(|it| it.task.is_finished()) {
            let merge = self.merges.remove(index);
            let merged = (Arc::new(merge.task.join()?), merge.level);
            let before = self.iter().take_while(|run| run.id != merge.inputs[0]);
            let first = before.count();
            self.runs
                .splice(first..first + merge.inputs.len(), [merged]);
            for input in merge.inputs {
                store.discard(input.path(&self.folder));
            }
        }
        while let Some((inputs, level)) = self.due_merge() {
            self.start_merge(inputs, level);
        }
        Ok(())
    }

    /// Returns the positions of the runs to merge next, and the level of the result.
    fn due_merge(&self) -> Option<(Range<usize>, u8)> {
        let entries: u64 = self.iter().map(|run| run.entries()).sum();
        let tombstones: u64 = self.iter().map(|run| run.tombstones()).sum();
        if self.merges.is_empty() && tombstones * ENTRIES_PER_TOMBSTONE > entries {
            let top_level = self.runs.iter().map(|(_, level)| *level).max()?;
            return Some((0..self.runs.len(), top_level));
        }
        let is_free = |run: &Run| self.merges.iter().all(|it| !it.inputs.contains(&run.id));
        let first = self.runs.windows(MERGE_WIDTH).position(|runs| {
            let (_, level) = runs[0];
            runs.iter().all(|(run, own)| *own == level && is_free(run))
                && self.merges.iter().all(|merge| merge.level != level + 1)
        })?;
        let (_, level) = self.runs[first];
        Some((first..first + MERGE_WIDTH, level + 1))
    }

    fn start_merge(&mut self, positions: Range<usize>, level: u8) {
        let runs = self.runs[positions.clone()].iter();
        let runs: Vec<_> = runs.map(|(run, _)| run.clone()).collect();
        let inputs = runs.iter().map(|run| run.id).collect();
        // With no older run, every tombstone is dropped.
        let kept_of = |run: &Arc<Run>| match positions.start {
            0 => run.entries() - run.tombstones(),
            _ => run.entries(),
        };
        let capacity = runs.iter().map(kept_of).sum::<u64>() as usize;

        let task = self.write(positions.start, capacity, move |writer| {
            let mut merged = MergedRuns::new(runs.into_iter())?;
            while let Some((key, value)) = merged.next_entry()? {
                writer.push(key, value)?;
            }
            Ok(())
        });
        self.merges.push(Merge {
            inputs,
            level,
            task,
        });
    }

    #[cfg(test)]
    pub fn is_merging(&self) -> bool {
        !self.merges.is_empty()
    }
}

/// Writes a run, without the tombstones that have nothing left to hide.
pub struct RunWriter {
    builder: RunBuilder,
    tombstone: Option<&'static [u8]>,
    older: Vec<Arc<Run>>,
}

impl RunWriter {
    /// Adds an entry. Keys must come in ascending order.
    pub fn push(&mut self, key: Key, value: &[u8]) -> Result<()> {
        if self.tombstone != Some(value) {
            self.builder.push(key, value)
        } else if self.older.iter().any(|run| run.filter().may_contain(key)) {
            self.builder.push_tombstone(key, value)
        } else {
            Ok(())
        }
    }
}
