//! Merges a node's segments, so that whoever takes its partitions over has few to read.

use std::time::Duration;

use anyhow::Result;

use super::job::BackgroundJob;
use super::session::Session;
use crate::objects::StoredObject;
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
        let bucket = session.bucket().clone();
        let mut writer = SegmentWriter::new(&session.dir.scratch()?)?;
        self.job.start("merge", move || {
            segment::merge(&bucket, &sources, |record| {
                // The migration from format 1 has copied such a record to where it belongs.
                if record.relocated().is_some() {
                    return Ok(());
                }
                writer.push(&record)
            })?;
            let file = writer.finish()?;
            file.upload(&bucket, Duration::MAX)?;
            Ok(Merged { sources, file })
        })
    }
}

/// Puts the merged segment in the place of its sources, if the node still has them all.
fn publish(merged: &Merged, session: &mut Session) -> Result<()> {
    let Merged { sources, file } = merged;
    session.state = session.roster.update(|state| {
        let Some(member) = state.members.get_mut(&session.node) else {
            return Ok(false);
        };
        Ok(member
            .assignment
            .segments
            .replace(sources, file.id, file.size))
    })?;
    let object = StoredObject::Segment(file.id);
    if !session.state.objects().contains(&object) {
        session.roster.discard(object);
    }
    Ok(())
}
