//! Opens the state, and starts the driver's threads.

use std::sync::Arc;

use anyhow::{Context, Result};
use crawlhost_archive::ArchiveTooShort;
use crawlhost_core::{CommitPoint, Core};
use crawlhost_fetch::MemoryBudget;
use crawlhost_model::link::rank::Ranks;
use crawlhost_state::Db;
use crawlhost_util::clock::{Clock, Time};
use crawlhost_util::disk;

use super::archive_reader::ArchiveReader;
use super::config::{DriverConfig, DriverRole};
use super::event_loop::{Driver, RunOptions};
use super::fetcher::Fetcher;
use super::issuers::IssuerRequests;
use super::lifecycle::Lifecycle;
use super::outbox::Outbox;
use super::plugin_watcher::PluginWatcher;
use super::render_queue::RenderQueue;
use super::replay::Replay;
use super::run_limits::RunLimits;
use super::storage::Storage;
use super::workers::Workers;
use crate::status::{Monitor, Report};

/// sled can damage its own files if it is opened with no room to write.
const ROOM_TO_OPEN: u64 = 2 << 20;

fn open_core(config: &DriverConfig, now: Time) -> Result<Core> {
    let state = config.dir.state();
    let db = if let DriverRole::Temporary = config.role {
        Db::in_memory()
    } else {
        disk::require_free_space(state.parent().unwrap_or(&state), ROOM_TO_OPEN)?;
        Db::open(&state)
    };
    let sockets = config
        .network
        .as_ref()
        .map_or(1, |network| network.max_sockets());
    let core_config = config.settings.core_within(sockets);
    let is_resumed = config.earlier_journal_len > 0;
    let mut core = db
        .and_then(|db| Core::open(db, core_config, is_resumed, now, fastrand::u64(..)))
        .with_context(|| format!("cannot open the state in {}", state.display()))?;
    let CommitPoint { archive, journal } = core.view().committed();
    if !config.dir.archive().reaches(archive) || journal > config.earlier_journal_len {
        let crawl_dir = config.dir.root.clone();
        return Err(ArchiveTooShort { crawl_dir }.into());
    }
    if let DriverRole::Node { ranks, .. } = &config.role {
        core.partitioning(now).join_cluster(ranks.clone());
    }
    Ok(core)
}

impl Driver {
    /// Opens the state and starts the threads. Nothing is fetched before [`Self::run`].
    pub fn start(config: DriverConfig) -> Result<Self> {
        let clock = Clock::start();
        let core = open_core(&config, clock.now())?;
        let DriverConfig {
            dir,
            settings,
            registry,
            ..
        } = config;
        let (outbox, inbox) = Outbox::new();
        let memory = MemoryBudget::new();
        let renders = match config.browser {
            Some(browser) => Some(RenderQueue::new(browser, &dir, memory.clone(), &outbox)?),
            None => None,
        };
        registry.store_copies()?;
        let (ranks, shared_dedup) = match &config.role {
            DriverRole::Node { ranks, dedup, .. } => (ranks.clone(), Some(dedup.clone())),
            _ => (Arc::new(Ranks::load(&dir.ranks())), None),
        };
        let workers = Workers::start(
            &dir,
            &settings,
            registry.plugin_set(),
            ranks,
            core.seen_cache(),
            config.role.worker_count(),
            &outbox,
        )?;
        let committed = core.view().committed();
        let storage = Storage::open(
            &dir,
            &settings,
            &config.role,
            committed,
            workers.ranks(),
            &outbox,
        )?;
        // What a cluster has archived reaches a node through its checkpoints, and not by a replay.
        let replayed_archive = match config.role {
            DriverRole::Node { .. } => dir.archive().only_local(),
            _ => dir.archive(),
        };
        let monitor = match config.network {
            Some(_) => Monitor::live(),
            None => Monitor::offline(Report::saved(&dir)),
        };
        let watcher = (config.network.is_some() && registry.is_writable())
            .then(|| PluginWatcher::start(registry.clone(), &outbox))
            .transpose()?;
        let mut driver = Self {
            replay: Replay::recovery(&dir, replayed_archive, committed, workers.processor())?,
            limits: match config.network {
                Some(_) => RunLimits::new(&settings, dir.archive(), clock.now()),
                None => RunLimits::default(),
            },
            options: RunOptions {
                release: settings.release,
                refresh_unrendered: settings.refresh_unrendered,
                refresh_file: settings.refresh.then(|| storage.end().file),
                quiet: settings.quiet,
                stays_when_idle: config.stays_when_idle,
            },
            fetcher: config
                .network
                .map(|network| Fetcher::new(network, memory, outbox.clone())),
            importer: None,
            issuers: IssuerRequests::default(),
            archive_reader: ArchiveReader::start(dir.archive(), &outbox)?,
            lifecycle: Lifecycle::Starting,
            deferred: Vec::new(),
            end_watcher: None,
            shared_dedup,
            core,
            storage,
            workers,
            renders,
            registry,
            watcher,
            monitor,
            dir,
            clock,
            inbox,
            outbox,
        };
        driver.adopt_plugins()?;
        Ok(driver)
    }
}
