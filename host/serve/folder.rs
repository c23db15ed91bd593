//! The server's folder, and its format version.

use std::fs::{DirBuilder, File, TryLockError};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use crawlhost_engine::crawl_dir::CrawlDir;
use crawlhost_util::disk;

const FORMAT: &str = "crawlhost server, format 1";

/// Holds the folder's lock for as long as it lives.
pub struct ServerDir {
    root: PathBuf,
    /// True if a server has run here before.
    pub is_resumed: bool,
    _lock: File,
}

impl ServerDir {
    /// Opens the folder, or creates one that only this user can read.
    pub fn open(root: &Path) -> Result<Self> {
        let shown = root.display();
        let format = disk::read_if_exists(&root.join("format"))?.unwrap_or_default();
        match String::from_utf8_lossy(&format).trim() {
            FORMAT => {}
            "" if CrawlDir::new(Some(root)).check_unused().is_ok() => {}
            newer if newer.starts_with("crawlhost server") => {
                bail!("{shown} is from a newer crawlhost; upgrade this one")
            }
            _ => bail!(
                "--dir {shown} holds a crawl or other files; give serve a new or empty folder"
            ),
        }
        let cannot_write = || format!("cannot write to {shown}; give another --dir");
        let lock = DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(root)
            .and_then(|()| File::create(root.join("lock")))
            .with_context(cannot_write)?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                bail!(
                    "{shown} is in use by another crawlhost; stop that one, or give another --dir"
                )
            }
            Err(TryLockError::Error(error)) => return Err(error).with_context(cannot_write),
        }
        let dir = Self {
            root: root.into(),
            is_resumed: !format.is_empty(),
            _lock: lock,
        };
        if !dir.is_resumed {
            disk::replace(&root.join("format"), format!("{FORMAT}\n").as_bytes())?;
        }
        // A kill leaves the folders of scrapes behind.
        let _ = std::fs::remove_dir_all(dir.scratch());
        for folder in [dir.jobs(), dir.scratch(), dir.plugins()] {
            std::fs::create_dir_all(folder).with_context(cannot_write)?;
        }
        Ok(dir)
    }

    pub fn api_key(&self) -> PathBuf {
        self.root.join("api-key")
    }

    pub fn jobs(&self) -> PathBuf {
        self.root.join("jobs")
    }

    pub fn scratch(&self) -> PathBuf {
        self.root.join("scratch")
    }

    pub fn plugins(&self) -> PathBuf {
        self.root.join("plugins")
    }
}
