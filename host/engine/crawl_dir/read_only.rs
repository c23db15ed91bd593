//! Opens a stopped crawl for a command that only reads, and so must work on a full disk or a
//! read-only backup.
//!
//! sled writes to its files whenever it opens them, so such a command gets a copy of the state in
//! `TMPDIR`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use crawlhost_state::Db;
use crawlhost_util::disk;
use tempfile::TempDir;

use super::layout::CrawlDir;

impl CrawlDir {
    /// Returns the same crawl with a copy of its state, which lasts as long as the temporary
    /// folder. The caller holds a lock.
    pub fn read_only(&self) -> Result<(Self, TempDir)> {
        let cannot_copy = || {
            format!(
                "cannot copy {} to read it; set TMPDIR to a folder with room",
                self.state().display()
            )
        };
        let overlay = tempfile::Builder::new()
            .prefix("crawlhost-")
            .tempdir()
            .with_context(cannot_copy)?;
        let copy = Self {
            overlay: Some(overlay.path().into()),
            ..self.clone()
        };
        if self.state().is_dir() {
            Db::await_closed(&self.state());
            disk::copy_folder(&self.state(), &copy.state()).with_context(cannot_copy)?;
        }
        Ok((copy, overlay))
    }

    pub fn is_read_only(&self) -> bool {
        self.overlay.is_some()
    }

    /// Returns the file that new journal entries go to.
    pub fn journal_for_writing(&self) -> PathBuf {
        match &self.overlay {
            Some(overlay) => overlay.join("journal"),
            None => self.journal(),
        }
    }
}
