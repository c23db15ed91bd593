//! Merges a node's segments, so that whoever takes its partitions over has few to read.

use std::time::Duration;

use anyhow::Result;

use super::job::BackgroundJob;
use super::session::Session;
use crate::checkpoint::ONE_TRY;
use crate::segment::{self, SegmentFile, SegmentWriter};
use crate::segment_list::Segment;

/// A segment that has been uploaded, and the ones that it replaces.
struct Merged {
    sources: Vec<Segment>,
    file: SegmentFile,
}

pub struct SegmentMerger {
    job: BackgroundJob<Merged>,
    /// A result that the cluster's state does not have yet.
    merged: Option<Merged>,
}

impl SegmentMerger {
    pub fn new() -> Self {
        Self {
            job: BackgroundJob::idle(),
            merged: None,
        }
    }

    /// No merge starts during a takeover, which is reading segments that a merge would remove.
    pub fn step(&mut self, is_taking_over: bool, session: &mut Session) -> Result<()> {
        match self.job.take_result() {
            Some(Ok(merged)) => self.merged = Some(merged),
            // Its sources may have been released, and merged away by another node.
            Some(Err(error)) => tracing::warn!("cannot merge checkpoints: {error:#}"),
            None => {}
        }
        if let Some(merged) = &self.merged {
            publish(merged, session)?;
            self.merged = None;
        }
        if !self.job.is_running()
            && !is_taking_over
            && let Some(sources) = session.member()?.assignment.segments.merge_candidates()
        {
            self.start(sources.to_vec(), session)?;
        }
        Ok(())
    }

    fn start(&mut self, sources: Vec<Segment>, session: &Session) -> Result<()> {
        let bucket = session.store.bucket.clone();
        let mut writer = SegmentWriter::new(&session.dir)?;
        self.job.start("merge", move || {
            segment::merge(&bucket, &sources, |record| writer.push(&record))?;
            let file = writer.finish()?;
            file.upload(&bucket, Duration::MAX)?;
            Ok(Merged { sources, file })
        })
    }
}

/// Puts the merged segment in the place of its sources, and removes whichever are no longer used.
fn publish(merged: &Merged, session: &mut Session) -> Result<()> {
    let Merged { sources, file } = merged;
    session.state =
        session
            .nats
            .update_state(|state| match state.members.get_mut(&session.node) {
                Some(member) => Ok(member
                    .assignment
                    .segments
                    .replace(sources, file.id, file.size)),
                None => Ok(false),
            })?;
    // A segment enters a list only when it is new, or from another list. So one that is in no list
    // will never be used again, and can be removed.
    for id in sources.iter().map(|source| source.id).chain([file.id]) {
        let mut in_use = session
            .state
            .assignments()
            .flat_map(|assignment| assignment.segments.as_slice());
        if !in_use.any(|segment| segment.id == id) {
            session
                .store
                .bucket
                .remove(&segment::object_name(id), ONE_TRY)?;
        }
    }
    Ok(())
}
