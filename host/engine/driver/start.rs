//! Opens the state, and starts what a driver needs.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use crawlhost_archive::{Codec, WarcWriter, journal};
use crawlhost_core::{CommitPoint, Core, CoreConfig};
use crawlhost_fetch::MemoryBudget;
use crawlhost_model::journal::JournalEvent;
use crawlhost_plugin::Registry;
use crawlhost_state::Db;
use crawlhost_util::clock::{Clock, Time};
use crawlhost_util::disk;
use crossbeam_channel::Sender;
use tokio::signal::unix::{SignalKind, signal};

use super::commits::RANKS_INTERVAL;
use super::committer::Committer;
use super::messages::Message;
use super::monitor::Monitor;
use super::pool::Workers;
use super::progress::Progress;
use super::render_queue::RenderQueue;
use super::replay::Replay;
use super::{CrawlHandle, Driver, Network, Report, StopReason, advise, reload};
use crate::crawl_dir::CrawlDir;
use crate::process::ContentConfig;

const ROOM_TO_OPEN: u64 = 2 << 20;

pub struct Plan {
    pub folder: CrawlDir,
    pub policy: CoreConfig,
    pub appetite: ContentConfig,
    pub codec: Codec,
    pub registry: Arc<Registry>,
    /// `None` to bring the state up to date and fetch nothing.
    pub network: Option<Network>,
    pub browser: Option<crawlhost_render::RenderConfig>,
    /// The journal's length before this run added seeds.
    pub journal_before: u64,
    pub release: bool,
    pub refresh: bool,
    pub quiet: bool,
    /// It goes on with nothing to do, to answer its [`CrawlHandle`].
    pub stays: bool,
    /// For a cluster's node, the number of its first archive file.
    pub first_file: Option<u32>,
}

fn open_core(plan: &Plan, now: Time) -> Result<Core> {
    let (folder, state) = (&plan.folder, plan.folder.state());
    // sled can damage its own files if it is opened with no room to write.
    disk::require_room(state.parent().unwrap_or(&state), ROOM_TO_OPEN)?;
    let open = || {
        Core::open(
            Db::open(&state)?,
            plan.policy.clone(),
            plan.journal_before > 0,
            now,
            fastrand::u64(..),
        )
    };
    let core = open().with_context(|| format!("cannot open the state in {}", state.display()))?;
    let CommitPoint { archive, journal } = core.checkpoint();
    let is_covered = folder.archive().reaches(archive) && journal <= plan.journal_before;
    ensure!(
        is_covered,
        "the archive or the journal in {} is shorter than the state expects",
        folder.root.display()
    );
    Ok(core)
}

impl Driver {
    /// The caller holds the folder's lock.
    pub fn start(plan: Plan, runtime: &tokio::runtime::Runtime) -> Result<Self> {
        let clock = Clock::start();
        let (outbox, inbox) = crossbeam_channel::unbounded();
        forward_signals(runtime, outbox.clone())?;
        let mut core =
            open_core(&plan, clock.now()).map_err(|error| advise(error, &plan.folder))?;
        plan.first_file.is_some().then(|| core.join_cluster());
        let studio = |setup| {
            RenderQueue::new(
                setup,
                plan.folder.browser(),
                plan.folder.archive(),
                outbox.clone(),
            )
        };
        let studio = plan.browser.clone().map(studio).transpose()?;
        let Plan {
            folder,
            appetite,
            codec,
            registry,
            network,
            quiet,
            release,
            refresh,
            stays,
            first_file,
            ..
        } = plan;
        let mut appender = journal::JournalWriter::open(&folder.journal_for_writing())?;
        let mut monitor = Monitor::default();
        if network.is_none() {
            monitor.earlier_plugins = Report::saved(&folder)
                .map(|report| report.plugins)
                .unwrap_or_default();
        }
        registry.keep()?;
        let threads = Workers::start(&folder, &appetite, codec, core.seen_cache(), &outbox)?;
        if network.is_some() {
            reload::start_watching(registry.clone(), outbox.clone())?;
        }
        // What a cluster has archived reaches a node through its checkpoints, and not by a replay.
        let (writer, replayed) = match first_file {
            Some(number) => (
                WarcWriter::at(&folder.archive(), codec, number)?,
                folder.archive().only_local(),
            ),
            None => (
                WarcWriter::open(&folder.archive(), codec, core.checkpoint().archive)?,
                folder.archive(),
            ),
        };
        // Like a seed, it reaches the core by the replay below.
        let refresh = refresh.then_some(writer.end().file);
        if let Some(first_file) = refresh {
            appender.append_event(JournalEvent::Refresh { first_file })?;
        }
        let mut driver = Self {
            writer,
            journal: journal::JournalEncoder::new(folder.journal_len())?,
            committer: Committer::start(appender, outbox.clone())?,
            pending_review: None,
            backlog: Replay::recovery(
                &folder,
                replayed,
                core.checkpoint(),
                threads.processor(&appetite),
            )?,
            remote: CrawlHandle(outbox.clone()),
            network: network.map(|network| network.reporting_to(outbox)),
            budget: MemoryBudget::new(),
            lineup: registry.lineup(),
            progress: Progress::new(quiet),
            deferred: Vec::new(),
            stops: 0,
            stopped_as: StopReason::Interrupted,
            changed: true,
            once_caught_up: Some((release, refresh)),
            ranks_due: clock.now() + RANKS_INTERVAL,
            stays,
            studio,
            issuer_requests: Default::default(),
            monitor,
            core,
            folder,
            clock,
            inbox,
            threads,
            registry,
        };
        driver.adopt_lineup()?;
        Ok(driver)
    }
}

fn forward_signals(runtime: &tokio::runtime::Runtime, outbox: Sender<Message>) -> Result<()> {
    let _context = runtime.enter();
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let (mut signals, outbox) = (signal(kind)?, outbox.clone());
        runtime.spawn(async move {
            while signals.recv().await.is_some() && outbox.send(Message::Stop).is_ok() {}
        });
    }
    Ok(())
}
