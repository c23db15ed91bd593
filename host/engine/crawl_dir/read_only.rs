//! Opens a stopped crawl for a command that only reads, and so must work on a full disk or a read-only backup.
//!
//! sled writes to its files whenever it opens them, so such a command gets a copy of the state in `TMPDIR`.

use std::fs::{File, TryLockError};
use std::path::PathBuf;

use anyhow::{Context, Result};
use crawlhost_state::Db;
use crawlhost_util::disk;
use tempfile::TempDir;

use super::{CrawlDir, Lock};

impl CrawlDir {
    /// Keeps writers out, but not other readers. `None` if a writer has the folder.
    pub fn try_lock_shared(&self) -> Result<Option<Lock>> {
        let cannot_lock = || format!("cannot lock {}", self.root.display());
        // A backup may have left the lock file out.
        let file = File::open(self.root.join("lock"))
            .or_else(|_| File::open(&self.root))
            .with_context(cannot_lock)?;
        match file.try_lock_shared() {
            Ok(()) => Ok(Some(Lock { _file: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).with_context(cannot_lock),
        }
    }

    /// The same crawl, with a state that lasts as long as the second result. The caller holds a lock.
    pub fn read_only(&self) -> Result<(Self, TempDir)> {
        let cannot_copy = || {
            format!(
                "cannot copy {} to read it; set TMPDIR to a folder with room",
                self.state().display()
            )
        };
        let stand_in = tempfile::Builder::new()
            .prefix("crawlhost-")
            .tempdir()
            .with_context(cannot_copy)?;
        let folder = Self {
            stand_in: Some(stand_in.path().into()),
            ..self.clone()
        };
        if self.state().is_dir() {
            Db::await_closed(&self.state());
            disk::copy_folder(&self.state(), &folder.state()).with_context(cannot_copy)?;
        }
        Ok((folder, stand_in))
    }

    pub fn is_read_only(&self) -> bool {
        self.stand_in.is_some()
    }

    /// Where new events go.
    pub fn journal_for_writing(&self) -> PathBuf {
        self.stand_in
            .as_ref()
            .map_or_else(|| self.journal(), |stand_in| stand_in.join("journal"))
    }
}
