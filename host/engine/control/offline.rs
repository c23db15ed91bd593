//! A crawl that is opened to be worked on, and fetches nothing.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use crawlhost_archive::journal;
use crawlhost_plugin::{Registry, Selection};
use tokio::runtime::Runtime;

use crate::config::Options;
use crate::crawl_dir::CrawlDir;
use crate::driver::{Driver, Plan};

pub struct OfflineCrawl {
    pub folder: CrawlDir,
    pub options: Options,
    pub registry: Arc<Registry>,
}

impl OfflineCrawl {
    /// The caller holds the folder's lock.
    pub fn open(
        folder: CrawlDir,
        load: fn(crawlhost_plugin::Runtime, Selection, &Path) -> Result<Registry>,
    ) -> Result<Self> {
        let options = folder.remembered()?;
        let root = folder.root.display();
        anyhow::ensure!(
            options.cluster().is_none(),
            "{root} is the folder of a cluster's node, which keeps nothing that lasts"
        );
        let folder = folder.with_store(&options)?;
        let sandbox = crawlhost_plugin::Runtime::new(options.plugin_limits(), false)?;
        let selection = match options.selection() {
            Err(error) if folder.is_read_only() => {
                tracing::warn!("{error:#}; this answer leaves the blocklist out");
                Options {
                    blocklist: Vec::new(),
                    ..options.clone()
                }
                .selection()?
            }
            selection => selection?,
        };
        let registry = Arc::new(load(sandbox, selection, &folder.plugins())?);
        Ok(Self {
            folder,
            options,
            registry,
        })
    }

    /// It brings the state up to the end of the archive and the journal, and then ends unless it `stays`.
    pub fn driver(&self, runtime: &Runtime, quiet: bool, stays: bool) -> Result<Driver> {
        let Self {
            folder,
            options,
            registry,
        } = self;
        if !folder.is_read_only() {
            journal::mend(&folder.journal())?;
        }
        let plan = Plan {
            policy: options.policy(1),
            appetite: options.appetite(),
            codec: options.compression.unwrap_or_default(),
            network: None,
            browser: None,
            journal_before: folder.journal_len(),
            release: false,
            refresh: false,
            registry: registry.clone(),
            folder: folder.clone(),
            quiet,
            stays,
            first_file: None,
        };
        Driver::start(plan, runtime)
    }
}
