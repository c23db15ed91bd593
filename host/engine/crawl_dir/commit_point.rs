//! Tells other processes how far a crawl has committed, since they cannot open its state while it
//! runs.

use std::path::PathBuf;

use anyhow::Result;
use crawlhost_core::CommitPoint;
use crawlhost_util::disk;

use super::layout::CrawlDir;

impl CrawlDir {
    /// Returns `None` before the first commit, and if the state has been removed.
    pub fn commit_point(&self) -> Option<CommitPoint> {
        serde_json::from_slice(&std::fs::read(self.commit_point_file()).ok()?).ok()
    }

    /// The file is not worth a sync: an earlier point is still a true one.
    pub fn save_commit_point(&self, point: CommitPoint) -> Result<()> {
        disk::replace_without_sync(&self.commit_point_file(), &serde_json::to_vec(&point)?)
    }

    fn commit_point_file(&self) -> PathBuf {
        self.state().join("committed.json")
    }
}
