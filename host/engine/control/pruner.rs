//! Prunes the archive of a crawl on one machine while it runs.

use std::cell::Cell;
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use crawlhost_core::Event;
use crawlhost_store::DEFAULT_RETRY_FOR;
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

    /// The prune stops before its next file once `is_abandoned` says so.
    pub fn prune(&self, cutoff: Time, is_abandoned: &dyn Fn() -> bool) -> Result<Pruning> {
        let _turn = lock(&self.turn);
        // From here on, the crawl stores a payload again instead of referring to an old capture. So
        // the files that are finished next show all the old captures that are needed.
        self.driver.set_prune_cutoff(Some(cutoff))?;
        let result = self.prune_finished_files(cutoff, is_abandoned);
        // This fails only if the crawl has ended, and then it needs no telling.
        let _ = self.driver.set_prune_cutoff(None);
        result
    }

    fn prune_finished_files(
        &self,
        cutoff: Time,
        is_abandoned: &dyn Fn() -> bool,
    ) -> Result<Pruning> {
        let options = PruneOptions {
            cutoff,
            open_file: Some(self.finish_file()?),
            dry_run: false,
            progress: None,
        };
        let db = self.driver.db_snapshot()?;
        let check_wanted = || {
            ensure!(!is_abandoned(), "the prune was interrupted");
            Ok(())
        };
        let has_new_events = Cell::new(false);
        let journal = |events| {
            check_wanted()?;
            has_new_events.set(true);
            self.driver.apply(Event::Pruning(events))
        };
        let before_rewrite = || {
            // Once the crawl has heard that a file's captures go, they should.
            if has_new_events.take() {
                return self.store_journal();
            }
            check_wanted()?;
            self.check_still_owner()
        };
        Pruning::run(&self.dir, Some(&db), &options, journal, before_rewrite)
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

    fn store_journal(&self) -> Result<()> {
        match &self.uploader {
            Some(uploader) => {
                lock(uploader).upload_now(&self.driver)?;
                Ok(())
            }
            None => self.driver.commit(),
        }
    }

    /// Fails if the crawl has ended, or another folder has taken its store over.
    fn check_still_owner(&self) -> Result<()> {
        self.driver.file_size()?;
        match &self.uploader {
            Some(uploader) => lock(uploader).check_token(DEFAULT_RETRY_FOR),
            None => Ok(()),
        }
    }
}
