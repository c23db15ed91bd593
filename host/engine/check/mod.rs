//! Finds the pages of an archive that lack something that they need to replay.
//!
//! One pass notes what each capture is and what it loads, in `inventory`. Then `lacks` follows those
//! references from each page. No browser runs, so of what scripts ask for, it knows only what they
//! spell out and what a crawl's browser has noted.

mod entry;
mod inventory;
mod lacks;
mod outcomes;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use crawlhost_archive::Capture;
use crawlhost_plugin::PluginSet;

use self::entry::{Entry, Fetched};
use self::inventory::Inventory;
use self::lacks::LackFinder;
pub use self::lacks::{Cause, IncompletePage, Lack};
use self::outcomes::Outcomes;
use crate::crawl_dir::CrawlDir;
use crate::export::{Export, ProgressDisplay, RowFilter};
use crate::import::Backlog;
use crate::process::{ContentConfig, Parser};

/// A check of one archive. Its settings must have `assets`, and its plugins those that go with that.
pub struct ReplayCheck {
    /// The crawl, or for a check of files an empty folder.
    pub dir: CrawlDir,
    pub config: ContentConfig,
    pub plugins: Arc<PluginSet>,
    pub progress: Option<Arc<dyn ProgressDisplay>>,
}

impl ReplayCheck {
    /// Checks these WARC and WACZ files as one archive, or the crawl if there are none. Passes each
    /// page that lacks something to `report`, and returns the number of pages in all.
    pub fn run(
        &self,
        files: &[PathBuf],
        report: impl FnMut(IncompletePage) -> Result<()>,
    ) -> Result<u64> {
        let mut inventory = Inventory::new()?;
        let mut outcomes = Outcomes::default();
        if files.is_empty() {
            self.read_crawl(&mut inventory)?;
            outcomes.read(&self.dir.journal())?;
        } else {
            self.read_files(files, &mut inventory)?;
        }
        LackFinder::new(inventory, outcomes).check_pages(report)
    }

    fn read_crawl(&self, inventory: &mut Inventory) -> Result<()> {
        let export = Export::new(
            self.dir.clone(),
            self.config.clone(),
            self.plugins.clone(),
            RowFilter::default(),
            self.progress.clone(),
        )?;
        let archive = self.dir.archive();
        let describe = |mut capture: Capture, parser: &mut Parser| {
            // The version that a 304 confirms has an entry already.
            if capture.annotations.is_superseded || capture.is_unmodified() {
                return Ok(None);
            }
            let fetched = Fetched {
                is_lost: capture.load_payload(&archive).is_err(),
                link: &capture.link,
                response: &capture.response,
                is_from_browser: false,
            };
            Ok(fetched.describe(parser, &self.config))
        };
        let add = |entry: Option<Entry>| entry.map_or(Ok(()), |entry| inventory.add(&entry));
        export.map_every_capture("Checking", describe, add)
    }

    fn read_files(&self, files: &[PathBuf], inventory: &mut Inventory) -> Result<()> {
        let mut backlog =
            Backlog::read(files, &self.dir, self.config.clone(), self.progress.clone())?;
        let mut parser = Parser::new(self.config.clone());
        parser.invoker.set_plugins(self.plugins.clone());
        while let Some(visit) = backlog.next_visit()? {
            if visit.is_not_modified() {
                continue;
            }
            let Some(mut capture) = backlog.capture_of(&visit, None)? else {
                continue;
            };
            backlog.restore_own_fields(&visit, &mut capture)?;
            let fetched = Fetched {
                link: &capture.link,
                response: &capture.exchange.response,
                is_lost: false,
                is_from_browser: visit.is_from_browser(),
            };
            if let Some(entry) = fetched.describe(&mut parser, &self.config) {
                inventory.add(&entry)?;
            }
        }
        Ok(())
    }
}
