//! Makes a node's work durable, and visible to the rest of the cluster.
//!
//! The steps must run in this order. Each can be repeated after a failure.
//!
//! 1. Files are uploaded to the store, with a log of the messages that were sent.
//! 2. The roster in NATS names those files.
//! 3. The roster is copied to the store.
//! 4. A marker in the store says that the files count, for readers of the archive.
//!
//! Only then may the messages that were received be acknowledged.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use bytes::Bytes;
use crawlhost_archive::RemoteFiles;
use crawlhost_core::{DeltaRecord, NodeActivity, StateDelta, Totals};
use crawlhost_engine::crawl_dir::CrawlDir;
use crawlhost_store::RemoteStore;

use crate::mail::MailUpdate;
use crate::member::{CheckpointId, FencingToken, Member, OpenFiles, Progress};
use crate::membership::ClusterState;
use crate::objects::{ONE_TRY, StoredObject};
use crate::roster::Roster;
use crate::segment::{SegmentFile, SegmentWriter};
use crate::segment_list::Segment;

/// A node's work since its last checkpoint, ready to be committed.
pub struct Checkpoint {
    /// The number of the checkpoint's archive file, which also identifies the checkpoint.
    pub file_number: u32,
    /// The bytes of the local journal that the checkpoint covers.
    pub journal: Range<u64>,
    /// The state records that changed, if any did.
    pub segment: Option<SegmentFile>,
    /// What changed in the core, less the records and the fingerprints.
    pub delta: StateDelta,
    pub mail: MailUpdate,
    /// Given only now and then, since the ranks are large.
    pub ranks: Option<SavedRanks>,
    pub totals: Totals,
    pub progress: Progress,
    pub is_uploaded: bool,
}

pub struct SavedRanks {
    pub id: u64,
    pub encoded: Bytes,
    /// False during a takeover, when they may lack those of the partitions' earlier owners.
    pub is_complete: bool,
}

impl Checkpoint {
    /// Runs the steps of the protocol, and returns the new state.
    ///
    /// Returns `None` if the node is no longer a member, or NATS has lost the checkpoint. The node
    /// must then start afresh.
    pub fn commit(
        &mut self,
        node: FencingToken,
        roster: &Roster,
        dir: &CrawlDir,
    ) -> Result<Option<Arc<ClusterState>>> {
        if !self.is_uploaded {
            self.upload(dir, &roster.store)?;
            self.is_uploaded = true;
        }
        let state = roster.update(|state| Ok(self.record_in(state, node)))?;
        let Some(id) = self.id_in(&state, node) else {
            return Ok(None);
        };
        roster.copy_to_store(&state)?;
        // Until the copy was there, NATS could lose the checkpoint without anyone noticing.
        let state = roster.current()?;
        if self.id_in(&state, node).is_none() {
            return Ok(None);
        }
        roster
            .store
            .confirm_checkpoint(id.sequence, id.file, ONE_TRY)?;
        Ok(Some(state))
    }

    /// Returns `None` unless this is the node's last checkpoint.
    fn id_in(&self, state: &ClusterState, node: FencingToken) -> Option<CheckpointId> {
        let last = state.members.get(&node)?.checkpoint?;
        (last.file == self.file_number).then_some(last)
    }

    fn upload(&self, dir: &CrawlDir, store: &RemoteStore) -> Result<()> {
        let bucket = &store.bucket;
        let archive = dir.archive();
        if let Some((name, _)) = archive.local_files()?.get(&self.file_number) {
            store.replace(name, Some(&archive.folder.join(name)), ONE_TRY)?;
        }
        if !self.journal.is_empty() {
            let name = RemoteStore::journal_name(self.file_number.into());
            bucket.put_file(&name, &dir.journal(), Some(self.journal.clone()), ONE_TRY)?;
        }
        if let Some(segment) = &self.segment {
            segment.upload(bucket, ONE_TRY)?;
        }
        if let Some(log) = &self.mail.added {
            log.upload(bucket, ONE_TRY)?;
        }
        if let Some(ranks) = &self.ranks {
            let name = StoredObject::Ranks(ranks.id).name();
            bucket.put(&name, ranks.encoded.clone(), ONE_TRY)?;
        }
        Ok(())
    }

    /// Records the checkpoint in the cluster state. Returns false, and changes nothing, if it is
    /// there already or the node is no longer a member.
    fn record_in(&self, state: &mut ClusterState, node: FencingToken) -> bool {
        let Some(member) = state.members.get(&node) else {
            return false;
        };
        if member.files.current != self.file_number {
            return false;
        }
        state.sequence += 1;
        let files = OpenFiles {
            current: member.files.next,
            next: state.allocate_file(),
        };
        if let Some(member) = state.members.get_mut(&node) {
            member.files = files;
            member.checkpoint = Some(CheckpointId {
                sequence: state.sequence,
                file: self.file_number,
            });
            self.record_work(member);
        }
        // This depends on the totals that were just recorded.
        let allowance = self.new_allowance(state, node);
        if let Some(member) = state.members.get_mut(&node) {
            member.allowance = allowance;
        }
        state.release(node, self.delta.released);
        true
    }

    fn record_work(&self, member: &mut Member) {
        let held = self.delta.held;
        let has_taken_all_over = member.assignment.partitions == held;
        member.progress = self.progress;
        // A node that has claimed partitions, and has not taken them over yet, has work ahead.
        if !has_taken_all_over {
            member.progress.activity = NodeActivity::Busy;
        }
        member.totals = self.totals.clone();
        member.assignment.counts = self.delta.counts;
        if let Some(segment) = &self.segment {
            member.assignment.segments.push(Segment {
                id: segment.id,
                size: segment.size,
                partitions: held,
            });
        }
        if let Some(ranks) = &self.ranks {
            if ranks.is_complete && has_taken_all_over {
                member.assignment.ranks.clear();
            }
            member.assignment.ranks.insert(ranks.id);
        }
        member
            .mail_logs
            .retain(|log| !self.mail.removed.contains(&log.id));
        if let Some(log) = &self.mail.added {
            member.mail_logs.push(log.entry);
        }
    }

    /// Returns the pages that the node may fetch after this checkpoint.
    fn new_allowance(&self, state: &ClusterState, node: FencingToken) -> u64 {
        // The page limit may have been lowered since the node was given its allowance.
        let unused = self.delta.pages_left.unwrap_or(0);
        let kept = unused.min(state.pages_available_to(node));
        if self.delta.wants_pages {
            kept + state.grantable_pages(node, kept)
        } else {
            kept
        }
    }
}

/// Writes state records to a segment. Returns `None` if there are none.
pub fn write_segment(records: Vec<DeltaRecord>, dir: &CrawlDir) -> Result<Option<SegmentFile>> {
    if records.is_empty() {
        return Ok(None);
    }
    let mut writer = SegmentWriter::new(&dir.scratch()?)?;
    for record in records {
        writer.push(&record.merged_over(None))?;
    }
    Ok(Some(writer.finish()?))
}
