//! Makes a node's work durable, and visible to the rest of the cluster.
//!
//! The steps must run in this order. Each can be repeated after a failure.
//!
//! 1. Outgoing messages are sent.
//! 2. Files are uploaded to the store.
//! 3. The cluster state names those files.
//! 4. A marker in the store says the same, for readers that have only the store.
//! 5. The messages that were received are acknowledged.

use std::ops::Range;
use std::time::Duration;

use anyhow::Result;
use crawlhost_archive::RemoteFiles;
use crawlhost_core::{DeltaRecord, NodeActivity, StateDelta, Totals};
use crawlhost_engine::crawl_dir::CrawlDir;
use crawlhost_engine::driver::NodeSnapshot;
use crawlhost_store::RemoteStore;

use crate::membership::{ClusterState, FencingToken, Member};
use crate::nats::Nats;
use crate::segment::{SegmentFile, SegmentWriter};
use crate::segment_list::Segment;
use crate::transport::Transport;

/// A retry period so short that a call to the store makes one attempt. The node has other work to
/// do meanwhile, and tries again in its next round.
pub const ONE_TRY: Duration = Duration::from_nanos(1);

/// A node's work since its last checkpoint, ready to be committed.
pub struct Checkpoint {
    /// The number of the checkpoint's archive file, which also identifies the checkpoint.
    file_number: u32,
    /// The bytes of the local journal that the checkpoint covers.
    journal: Range<u64>,
    /// The state records that changed, if any did.
    segment: Option<SegmentFile>,
    /// What changed in the core, less the records, which are in `segment`.
    pub delta: StateDelta,
    pub totals: Totals,
    activity: NodeActivity,
    actions_applied: u64,
    is_uploaded: bool,
}

impl Checkpoint {
    /// Prepares a checkpoint. `actions_applied` is the number of control actions that the node had
    /// applied before the snapshot was taken.
    pub fn new(
        snapshot: NodeSnapshot,
        file_number: u32,
        journal_start: u64,
        actions_applied: u64,
        dir: &CrawlDir,
    ) -> Result<Self> {
        let mut delta = snapshot.delta;
        let segment = write_segment(std::mem::take(&mut delta.records), dir)?;
        Ok(Self {
            file_number,
            journal: journal_start..snapshot.boundary.journal,
            segment,
            delta,
            totals: snapshot.totals,
            activity: snapshot.activity,
            actions_applied,
            is_uploaded: false,
        })
    }

    /// Returns the offset in the local journal at which the next checkpoint starts.
    pub fn journal_end(&self) -> u64 {
        self.journal.end
    }

    /// Runs the steps of the protocol, and returns the new cluster state.
    ///
    /// Returns `None` if the node is no longer a member, in which case the checkpoint is void.
    pub fn commit(
        &mut self,
        node: FencingToken,
        nats: &Nats,
        transport: &mut Transport,
        dir: &CrawlDir,
        store: &RemoteStore,
    ) -> Result<Option<ClusterState>> {
        transport.send()?;
        if !self.is_uploaded {
            self.upload(dir, store)?;
            self.is_uploaded = true;
        }
        let state = nats.update_state(|state| Ok(self.record_in(state, node)))?;
        let member = state.members.get(&node);
        let Some((sequence, file_number)) = member.and_then(|member| member.checkpoint) else {
            return Ok(None);
        };
        store.confirm_checkpoint(sequence, file_number, ONE_TRY)?;
        transport.acknowledge()?;
        Ok(Some(state))
    }

    fn upload(&self, dir: &CrawlDir, store: &RemoteStore) -> Result<()> {
        let archive = dir.archive();
        if let Some((name, _)) = archive.local_files()?.get(&self.file_number) {
            store.replace(name, Some(&archive.folder.join(name)), ONE_TRY)?;
        }
        if !self.journal.is_empty() {
            let name = RemoteStore::journal_name(self.file_number.into());
            let range = Some(self.journal.clone());
            store
                .bucket
                .put_file(&name, &dir.journal(), range, ONE_TRY)?;
        }
        if let Some(segment) = &self.segment {
            segment.upload(&store.bucket, ONE_TRY)?;
        }
        Ok(())
    }

    /// Records the checkpoint in the cluster state. Returns false, and changes nothing, if it is
    /// there already or the node is no longer a member.
    fn record_in(&self, state: &mut ClusterState, node: FencingToken) -> bool {
        let Some(member) = state.members.get(&node) else {
            return false;
        };
        let [current_file, next_file] = member.files;
        if current_file != self.file_number {
            return false;
        }
        state.checkpoints += 1;
        let files = [next_file, state.allocate_file()];
        if let Some(member) = state.members.get_mut(&node) {
            member.files = files;
            member.checkpoint = Some((state.checkpoints, self.file_number));
            self.record_progress(member);
        }
        // This depends on the totals that were just recorded.
        let allowance = self.new_allowance(state, node);
        if let Some(member) = state.members.get_mut(&node) {
            member.allowance = allowance;
        }
        state.release(node, self.delta.released);
        true
    }

    fn record_progress(&self, member: &mut Member) {
        let held = self.delta.held;
        // A node that has claimed partitions, and has not taken them over yet, has work ahead.
        let activity = if member.assignment.partitions == held {
            self.activity
        } else {
            NodeActivity::Busy
        };
        member.activity = (activity, self.actions_applied);
        member.totals = self.totals.clone();
        member.assignment.counts = self.delta.counts;
        if let Some(segment) = &self.segment {
            member.assignment.segments.push(Segment {
                id: segment.id,
                size: segment.size,
                partitions: held,
            });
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
fn write_segment(records: Vec<DeltaRecord>, dir: &CrawlDir) -> Result<Option<SegmentFile>> {
    if records.is_empty() {
        return Ok(None);
    }
    let mut writer = SegmentWriter::new(dir)?;
    for record in records {
        writer.push(&record.merged_over(None))?;
    }
    Ok(Some(writer.finish()?))
}
