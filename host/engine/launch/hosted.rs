//! Starts a crawl that a server runs for one of its callers.
//!
//! Unlike the operator's own crawl, it reads no `.netrc`, has no socket for `ctl`, and gives its
//! seeds no exemption from the address guard.

use std::fs::File;
use std::sync::Arc;

use anyhow::{Context, Result};
use crawlhost_archive::journal::{self, JournalWriter};
use crawlhost_model::journal::JournalEvent;
use crawlhost_plugin::Registry;
use crawlhost_render::RenderConfig;

use crate::config::ResolvedConfig;
use crate::crawl_dir::{CrawlDir, DirLock};
use crate::driver::{Driver, DriverConfig, DriverRole, Network};
use crate::shared_network::{Lane, SharedNetwork};

/// What a hosted crawl is started with.
pub struct HostedCall {
    pub dir: CrawlDir,
    /// Seeds that the folder does not have yet.
    pub seeds: Vec<String>,
    pub settings: ResolvedConfig,
    pub registry: Registry,
    pub browser: Option<RenderConfig>,
}

/// A crawl that is ready to run. Dropping it joins its threads, and then unlocks its folder.
pub struct HostedCrawl {
    pub driver: Driver,
    _lock: Option<DirLock>,
}

impl HostedCrawl {
    /// Starts or resumes a crawl whose folder is like any other crawl's.
    pub fn durable(call: HostedCall, network: &Arc<SharedNetwork>) -> Result<Self> {
        let lock = call.dir.lock()?;
        journal::truncate_torn_end(&call.dir.journal())?;
        call.settings.options().save(&call.dir)?;
        let journal = JournalWriter::open(&call.dir.journal())?;
        Ok(Self {
            driver: start(call, journal, DriverRole::Standalone, network)?,
            _lock: Some(lock),
        })
    }

    /// Starts a crawl for which someone is waiting, in an empty folder that the caller then removes.
    pub fn temporary(mut call: HostedCall, network: &Arc<SharedNetwork>) -> Result<Self> {
        std::fs::create_dir(call.dir.archive().folder)
            .and_then(|()| File::create(call.dir.journal()))
            .with_context(|| format!("cannot write to {}", call.dir.root.display()))?;
        // The shared network keeps the delay. A driver that knew of it would take its time too.
        call.settings.core.limits.delay = Default::default();
        let journal = JournalWriter::open(&call.dir.journal())?.without_syncs();
        Ok(Self {
            driver: start(call, journal, DriverRole::Temporary, network)?,
            _lock: None,
        })
    }
}

fn start(
    mut call: HostedCall,
    mut journal: JournalWriter,
    role: DriverRole,
    network: &Arc<SharedNetwork>,
) -> Result<Driver> {
    call.settings.core.seeds.are_guarded = true;
    let earlier_journal_len = journal.len();
    journal.append_events(call.seeds.into_iter().map(JournalEvent::Seed).collect())?;
    let lane = match role {
        DriverRole::Temporary => Lane::Interactive,
        _ => Lane::Background,
    };
    Driver::start(DriverConfig {
        network: Some(Network::within(network, &call.settings, lane)?),
        dir: call.dir,
        settings: call.settings,
        registry: Arc::new(call.registry),
        browser: call.browser,
        earlier_journal_len,
        stays_when_idle: false,
        role,
    })
}
