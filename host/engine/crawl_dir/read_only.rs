//! Opens a stopped crawl for a command that only reads, and so must work on a full disk or a
//! read-only backup.
//!
//! sled writes to its files whenever it opens them, so such a command gets a copy of the state in
//! `TMPDIR`. The runs are nearly all of a large state, and never change, so the copy links to them.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use crawlhost_state::{Db, RUNS_FOLDER};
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
            copy_state(&self.state(), &copy.state()).with_context(cannot_copy)?;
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

fn copy_state(from: &Path, to: &Path) -> io::Result<()> {
    std::fs::create_dir(to)?;
    for entry in std::path::absolute(from)?.read_dir()? {
        let entry = entry?;
        let copy = to.join(entry.file_name());
        if entry.file_name() == RUNS_FOLDER {
            std::fs::create_dir(&copy)?;
            for run in entry.path().read_dir()? {
                let run = run?;
                std::os::unix::fs::symlink(run.path(), copy.join(run.file_name()))?;
            }
        } else if entry.file_type()?.is_dir() {
            disk::copy_folder(&entry.path(), &copy)?;
        } else {
            // Not `fs::copy`, which would give the copy of a read-only file the same mode.
            io::copy(&mut File::open(entry.path())?, &mut File::create(copy)?)?;
        }
    }
    Ok(())
}
