//! A folder whose crawl is in a store, and which has copies of some of that.

use std::fs::File;
use std::sync::Arc;

use anyhow::{Context, Result};
use crawlhost_store::{PATIENCE, RemoteStore};
use crawlhost_util::disk;

use super::CrawlDir;

impl CrawlDir {
    pub fn store(&self) -> Result<&Arc<RemoteStore>> {
        self.depot
            .as_ref()
            .context("give the store's URL after --store")
    }

    /// Gives an empty folder all that the store has but the archive, which it then reads from there.
    pub fn fill_from_store(&self) -> Result<()> {
        let (depot, scratch) = (self.store()?, self.journal().with_added_extension("new"));
        let mut journal = File::create(&scratch)?;
        depot.copy_journal(&mut journal)?;
        self.copy_from_store("settings.toml")?;
        for kind in ["plugins", "shared"] {
            for (name, _) in depot.bucket.list(kind, PATIENCE)? {
                self.copy_from_store(&format!("{kind}/{name}"))?;
            }
        }
        journal.sync_data()?;
        Ok(std::fs::rename(scratch, self.journal())?)
    }

    /// For a small object, which gets the same name here. Returns whether there is one.
    pub fn copy_from_store(&self, name: &str) -> Result<bool> {
        let Some(bytes) = self.store()?.bucket.get(name, PATIENCE)? else {
            return Ok(false);
        };
        let path = self.root.join(name);
        path.parent().map(std::fs::create_dir_all).transpose()?;
        disk::replace(&path, &bytes).map(|()| true)
    }

    /// Removes the oldest of the files that `is_stored` accepts, until the archive here is within `limit`.
    pub fn trim_cache(&self, limit: u64, is_stored: impl Fn(u32) -> bool) -> Result<()> {
        let archive = self.archive();
        let files = archive.local_files()?;
        let mut total: u64 = files.values().map(|(_, size)| size).sum();
        for (_, (name, size)) in files.into_iter().filter(|(number, _)| is_stored(*number)) {
            if total > limit {
                std::fs::remove_file(archive.folder.join(name))?;
                total -= size;
            }
        }
        Ok(())
    }
}
