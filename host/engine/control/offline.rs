//! A crawl that is opened to be worked on, and fetches nothing.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use crawlhost_archive::journal;
use crawlhost_plugin::{Registry, Runtime, Selection};

use super::service::Controller;
use crate::config::{Options, ResolvedConfig};
use crate::crawl_dir::CrawlDir;
use crate::driver::{Driver, DriverConfig, DriverRole};

/// One of [`Registry`]'s constructors, which differ in which versions of the plugins they take.
type LoadPlugins = fn(Runtime, Selection, &Path) -> Result<Registry>;

pub struct OfflineCrawl {
    pub dir: CrawlDir,
    pub settings: ResolvedConfig,
    registry: Arc<Registry>,
}

impl OfflineCrawl {
    /// The caller holds the folder's lock.
    pub fn open(dir: CrawlDir, load_plugins: LoadPlugins) -> Result<Self> {
        let mut options = Options::load(&dir)?;
        ensure!(
            options.cluster_urls().is_none(),
            "{} is the folder of a cluster's node, which keeps nothing that lasts",
            dir.root.display()
        );
        options.quiet = true;
        options.refresh = false;
        options.release = false;
        let dir = dir.with_store(options.store_url(), options.ca_path())?;
        let settings = ResolvedConfig::new(options)?;
        let sandbox = Runtime::new(settings.plugin_limits, false)?;
        let selection = match settings.plugin_selection() {
            Err(error) if dir.is_read_only() => {
                tracing::warn!("{error:#}; this answer leaves the blocklist out");
                settings.plugin_selection_without_blocklists()?
            }
            selection => selection?,
        };
        let registry = Arc::new(load_plugins(sandbox, selection, &dir.plugins())?);
        Ok(Self {
            dir,
            settings,
            registry,
        })
    }

    /// A driver that brings the state up to the end of the archive and the journal, and then ends.
    pub fn catch_up(&self) -> Result<Driver> {
        self.start_driver(false)
    }

    /// A driver that catches up, and then answers the controller until it is stopped.
    pub fn serve(self) -> Result<(Driver, Controller)> {
        let driver = self.start_driver(true)?;
        let controller = Controller::new(
            driver.handle(),
            self.dir,
            self.settings,
            self.registry,
            None,
            1,
        );
        Ok((driver, controller))
    }

    fn start_driver(&self, stays_when_idle: bool) -> Result<Driver> {
        if !self.dir.is_read_only() {
            journal::truncate_torn_end(&self.dir.journal())?;
        }
        Driver::start(DriverConfig {
            dir: self.dir.clone(),
            settings: self.settings.clone(),
            registry: self.registry.clone(),
            network: None,
            browser: None,
            earlier_journal_len: self.dir.journal_len(),
            stays_when_idle,
            role: DriverRole::Standalone,
        })
    }
}
