//! Finds captures in a file that has been pruned.
//!
//! A capture keeps its original location for good, since other captures, the journal and the state
//! all refer to it. So a pruned file's `warcinfo` record lists the runs of consecutive captures
//! that were kept. For each run it gives the original offset, and how far after the `warcinfo`
//! record the run now starts.

use std::fmt::Write;

use crate::record::WarcRecord;

const FIELD: &str = "crawlhost-run: ";

/// Maps original offsets to current ones. It is empty for a file that was never pruned.
#[derive(Default)]
pub(super) struct OffsetMap {
    runs: Vec<Run>,
}

/// The offsets of the first capture in a run.
struct Run {
    original: u32,
    current: u64,
}

impl OffsetMap {
    /// Reads the map from a file's `warcinfo` record, which ends at offset `warcinfo_end`.
    pub fn parse(warcinfo: &WarcRecord, warcinfo_end: u64) -> Self {
        let parse_run = |line: &str| {
            let (original, distance) = line.strip_prefix(FIELD)?.split_once(' ')?;
            Some(Run {
                original: original.parse().ok()?,
                current: warcinfo_end.checked_add(distance.parse().ok()?)?,
            })
        };
        let text = String::from_utf8_lossy(&warcinfo.block);
        Self {
            runs: text.lines().filter_map(parse_run).collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    /// Returns where the capture that was written at `original` is now, provided that it was kept.
    pub fn current_offset(&self, original: u32) -> u64 {
        let next_run = self.runs.partition_point(|run| run.original <= original);
        match self.runs[..next_run].last() {
            Some(run) => run.current.saturating_add((original - run.original).into()),
            None => original.into(),
        }
    }

    /// Returns the `warcinfo` lines for a file with only these captures, each given by its original
    /// offset and its size.
    pub fn describe(captures: impl Iterator<Item = (u32, u64)>) -> String {
        let mut lines = String::new();
        let mut distance = 0;
        let mut previous_end = None;
        for (original, size) in captures {
            if previous_end != Some(u64::from(original)) {
                let _ = write!(lines, "{FIELD}{original} {distance}\r\n");
            }
            previous_end = Some(u64::from(original) + size);
            distance += size;
        }
        lines
    }
}
