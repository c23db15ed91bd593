//! The lock on a crawl's folder: exclusive for a writer, shared among readers.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::layout::CrawlDir;
use crate::error::Error;

/// A command that only reads, such as the dashboard, has the folder while it copies the state.
const MAX_WAIT_FOR_READERS: Duration = Duration::from_secs(10);

/// Holds a folder's lock until it is dropped. The system releases it if the process dies.
pub struct DirLock(File);

impl Drop for DirLock {
    fn drop(&mut self) {
        // Closing would not be enough while a child that another thread has just forked shares the
        // descriptor.
        let _ = self.0.unlock();
    }
}

impl CrawlDir {
    /// Locks the folder for writing, and creates it and its parts if need be.
    pub fn lock(&self) -> Result<DirLock> {
        let start = Instant::now();
        loop {
            if let Some(lock) = self.try_lock()? {
                return Ok(lock);
            }
            let has_writer = self.try_lock_shared()?.is_none();
            if has_writer || start.elapsed() > MAX_WAIT_FOR_READERS {
                return Err(Error::InUse(self.root.clone()).into());
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// Like [`Self::lock`], but returns `None` if the folder is in use.
    pub fn try_lock(&self) -> Result<Option<DirLock>> {
        let cannot_write = || {
            format!(
                "cannot write to {}; give another --dir",
                self.root.display()
            )
        };
        std::fs::create_dir_all(&self.root).with_context(cannot_write)?;
        let file = open_or_create(&self.root.join("lock")).with_context(cannot_write)?;
        if !self.was_locked(file.try_lock())? {
            return Ok(None);
        }
        self.write_format()?;
        std::fs::create_dir_all(self.archive().folder).with_context(cannot_write)?;
        std::fs::create_dir_all(self.plugins()).with_context(cannot_write)?;
        open_or_create(&self.journal()).with_context(cannot_write)?;
        Ok(Some(DirLock(file)))
    }

    /// Keeps writers out, but not other readers. Returns `None` if a writer has the folder.
    pub fn try_lock_shared(&self) -> Result<Option<DirLock>> {
        // A backup may have left the lock file out.
        let file = File::open(self.root.join("lock"))
            .or_else(|_| File::open(&self.root))
            .with_context(|| self.cannot_lock())?;
        if self.was_locked(file.try_lock_shared())? {
            Ok(Some(DirLock(file)))
        } else {
            Ok(None)
        }
    }

    fn was_locked(&self, attempt: Result<(), TryLockError>) -> Result<bool> {
        match attempt {
            Ok(()) => Ok(true),
            Err(TryLockError::WouldBlock) => Ok(false),
            Err(TryLockError::Error(error)) => Err(error).context(self.cannot_lock()),
        }
    }

    fn cannot_lock(&self) -> String {
        format!("cannot lock {}", self.root.display())
    }
}

fn open_or_create(path: &Path) -> io::Result<File> {
    File::options().create(true).append(true).open(path)
}
