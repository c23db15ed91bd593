//! Prunes the archive of a crawl on one machine while it runs.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use crawlhost_core::Event;
use crawlhost_model::journal::JournalEvent;
use crawlhost_util::clock::Time;
use crawlhost_util::sync::lock;

use crate::crawl_dir::CrawlDir;
use crate::driver::DriverHandle;
use crate::retention::{PruneOptions, Pruning};
use crate::uploader::Uploader;

pub struct LivePruner {
    driver: DriverHandle,
    dir: CrawlDir,
    uploader: Option<Arc<Mutex<Uploader>>>,
    /// Held throughout a prune, so that prunes take turns.
    turn: Mutex<()>,
}

impl LivePruner {
    pub fn new(
        driver: DriverHandle,
        dir: CrawlDir,
        uploader: Option<Arc<Mutex<Uploader>>>,
    ) -> Self {
        Self {
            driver,
            dir,
            uploader,
            turn: Mutex::new(()),
        }
    }

    pub fn prune(&self, cutoff: Time) -> Result<Pruning> {
        let _turn = lock(&self.turn);
        // From here on, the crawl stores a payload again sooner than refer to an old capture. So
        // the files that are finished next show all the old captures that are needed.
        self.driver.set_prune_cutoff(Some(cutoff))?;
        let result = self.prune_finished_files(cutoff);
        // This fails only if the crawl has ended, and then it needs no telling.
        let _ = self.driver.set_prune_cutoff(None);
        result
    }

    fn prune_finished_files(&self, cutoff: Time) -> Result<Pruning> {
        let options = PruneOptions {
            cutoff,
            open_file: Some(self.finish_file()?),
            dry_run: false,
            progress: None,
        };
        let db = self.driver.db_snapshot()?;
        Pruning::run(&self.dir, Some(&db), &options, |events| {
            self.journal(events)
        })
    }

    /// Ends the current archive file, and returns the number of the next. All earlier files are
    /// then in the store, and the state's last commit lies in none of them.
    fn finish_file(&self) -> Result<u32> {
        if let Some(uploader) = &self.uploader {
            return lock(uploader).upload_now(&self.driver);
        }
        let boundary = self.driver.finish_file()?;
        self.driver.commit()?;
        Ok(boundary.next_file)
    }

    /// This also fails if the crawl has ended, after which the folder is no longer ours to change.
    fn journal(&self, events: Vec<JournalEvent>) -> Result<()> {
        let has_events = !events.is_empty();
        self.driver.apply(Event::Pruning(events))?;
        if !has_events {
            return Ok(());
        }
        match &self.uploader {
            Some(uploader) => {
                lock(uploader).upload_now(&self.driver)?;
                Ok(())
            }
            None => self.driver.commit(),
        }
    }
}
