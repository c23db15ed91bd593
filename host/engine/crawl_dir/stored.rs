//! A folder whose crawl is in an object store, and which caches parts of it.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use crawlhost_store::{DEFAULT_RETRY_FOR, RemoteStore};
use crawlhost_util::disk;

use super::layout::CrawlDir;

impl CrawlDir {
    /// Lets the archive be read from the store at `url` too. A folder that already has a store
    /// keeps it. `ca_file` has more certificate authorities to trust.
    pub fn with_store(mut self, url: Option<&str>, ca_file: Option<&Path>) -> Result<Self> {
        if self.store.is_none()
            && let Some(url) = url
        {
            self.store = Some(Arc::new(RemoteStore::open(url, ca_file)?));
        }
        Ok(self)
    }

    pub fn require_store(&self) -> Result<&Arc<RemoteStore>> {
        self.store
            .as_ref()
            .context("give the store's URL after --store")
    }

    /// Copies everything but the archive from the store into an empty folder. The archive is read
    /// from the store.
    pub fn fill_from_store(&self) -> Result<()> {
        let store = self.require_store()?;
        let partial = self.journal().with_added_extension("new");
        let mut journal = File::create(&partial)?;
        store.copy_journal(&mut journal)?;
        self.copy_from_store("settings.toml")?;
        for prefix in ["plugins", "shared"] {
            for (name, _) in store.bucket.list(prefix, DEFAULT_RETRY_FOR)? {
                self.copy_from_store(&format!("{prefix}/{name}"))?;
            }
        }
        journal.sync_data()?;
        std::fs::rename(partial, self.journal())?;
        Ok(())
    }

    /// Copies a small object to the same name in the folder. Returns whether the store has it.
    pub fn copy_from_store(&self, name: &str) -> Result<bool> {
        let Some(bytes) = self.require_store()?.bucket.get(name, DEFAULT_RETRY_FOR)? else {
            return Ok(false);
        };
        let path = self.root.join(name);
        if let Some(parent) = path.parent() {
            std::fs::create_dir_all(parent)?;
        }
        disk::replace(&path, &bytes)?;
        Ok(true)
    }

    /// Removes the oldest archive files whose numbers `is_stored` accepts, until those in the
    /// folder fit in `limit` bytes.
    pub fn trim_cache(&self, limit: u64, is_stored: impl Fn(u32) -> bool) -> Result<()> {
        let archive = self.archive();
        let files = archive.local_files()?;
        let mut total: u64 = files.values().map(|(_, size)| size).sum();
        for (number, (name, size)) in files {
            if total > limit && is_stored(number) {
                std::fs::remove_file(archive.folder.join(name))?;
                total -= size;
            }
        }
        Ok(())
    }
}
