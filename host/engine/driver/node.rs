//! What a store and a cluster ask of a running driver. None of it waits for the state to catch up.

use anyhow::Result;
use crawlhost_core::{Core, DeltaRecord, HostMessage, NodeActivity, StateDelta, Totals};
use crawlhost_model::link::Partitions;
use crawlhost_util::clock::Time;

use super::{CrawlHandle, Driver};

/// A point up to which the archive's files are finished.
pub struct ArchiveBoundary {
    pub next_file: u32,
    /// The journal's length, once the next commit is on disk.
    pub journal: u64,
    pub archive_bytes: u64,
}

/// What a node has to tell just now.
pub struct NodeStatus {
    pub letters: Vec<(u16, HostMessage)>,
    pub activity: NodeActivity,
    pub has_changes: bool,
    pub has_room: bool,
    pub lacks_pages: bool,
    pub file_size: u64,
}

/// All that a node has done since it was last sealed, which the archive's files and the journal agree with.
pub struct NodeSnapshot {
    pub mark: ArchiveBoundary,
    pub handover: StateDelta,
    pub letters: Vec<(u16, HostMessage)>,
    pub activity: NodeActivity,
    pub totals: Totals,
    /// No request is under way.
    pub is_quiet: bool,
}

impl Driver {
    fn mark(&mut self, next_file: Option<u32>) -> Result<ArchiveBoundary> {
        self.stamp_events()?;
        self.writer.finish_file(next_file)?;
        let (journal, archive_bytes) = (self.journal.end()?, self.core.totals().archive_bytes);
        Ok(ArchiveBoundary {
            next_file: self.writer.end().file,
            journal,
            archive_bytes,
        })
    }

    fn activity(&self) -> NodeActivity {
        if self.backlog.is_empty() && self.pending_review.is_none() {
            self.core.activity()
        } else {
            NodeActivity::Busy
        }
    }

    pub(super) fn seal(&mut self, next_file: u32) -> Result<NodeSnapshot> {
        let (mark, activity) = (self.mark(Some(next_file))?, self.activity());
        let (handover, letters) = (self.core.hand_over()?, self.core.take_letters());
        let (totals, is_quiet) = (self.core.totals().clone(), self.core.is_quiet());
        Ok(NodeSnapshot {
            mark,
            handover,
            letters,
            activity,
            totals,
            is_quiet,
        })
    }
}

impl CrawlHandle {
    /// Of the file that captures go to now.
    pub fn file_size(&self) -> Result<u64> {
        self.call(false, |driver| Ok(driver.writer.end().offset.into()))
    }

    /// It waits for the state, since a replay may yet cut a torn end off an earlier file.
    pub fn finish_file(&self) -> Result<ArchiveBoundary> {
        self.call(true, |driver| driver.mark(None))
    }

    pub fn glance(&self) -> Result<NodeStatus> {
        self.call(false, |driver| {
            let (file_size, activity) = (driver.writer.end().offset.into(), driver.activity());
            let (letters, has_changes) = (
                driver.core.take_letters(),
                driver.core.has_changes() || file_size > 0,
            );
            Ok(NodeStatus {
                letters,
                activity,
                has_changes,
                has_room: driver.core.has_room(),
                lacks_pages: driver.core.lacks_pages(),
                file_size,
            })
        })
    }

    /// Its journal can be read once [`Self::commit_soon`] has returned.
    pub fn seal(&self, next_file: u32) -> Result<NodeSnapshot> {
        self.call(false, move |driver| driver.seal(next_file))
    }

    /// Returns whether the core has room for more.
    pub fn tell(
        &self,
        tell: impl FnOnce(&mut Core, Time) -> Result<()> + Send + 'static,
    ) -> Result<bool> {
        self.call(false, |driver| {
            driver.changed = true;
            tell(&mut driver.core, driver.clock.now()).map(|()| driver.core.has_room())
        })
    }

    /// Records of partitions that are about to be this node's.
    pub fn inherit(&self, records: Vec<DeltaRecord>) -> Result<()> {
        self.call(false, |driver| {
            let entries = driver.core.inherit(records, driver.clock.now())?;
            driver.changed = true;
            entries
                .iter()
                .try_for_each(|entry| driver.journal.push_entry(entry))
        })
    }

    pub fn take_over(&self, partitions: Partitions) -> Result<()> {
        self.tell(move |core, now| core.take_over(partitions, now))
            .map(drop)
    }

    /// The whole crawl has nothing left to do.
    pub fn conclude(&self) -> Result<()> {
        self.call(false, |driver| {
            (driver.stops, driver.stopped_as) = (driver.stops.max(1), super::StopReason::Finished);
            Ok(())
        })
    }
}
