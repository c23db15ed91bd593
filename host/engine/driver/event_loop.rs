//! The driver's loop: poll the core, carry out its commands, commit, and handle what comes back.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use crawlhost_archive::{ArchiveTooShort, Codec};
use crawlhost_core::{Command, CommitPoint, Core, Event, PluginHashes, SubresourceRequest};
use crawlhost_fetch::MemoryBudget;
use crawlhost_model::journal::{Action, JournalEvent};
use crawlhost_model::link::rank::Ranks;
use crawlhost_model::link::{CaptureLocation, Link, Partitions};
use crawlhost_plugin::{PluginEvent, Registry, Role, Swap};
use crawlhost_state::Db;
use crawlhost_util::clock::{Clock, Time};
use crawlhost_util::disk;
use crawlhost_util::format::variant_name;
use crossbeam_channel::Receiver;

use super::archive_reader::ArchiveReader;
use super::capture_feed::CaptureFeed;
use super::config::{DriverConfig, DriverRole};
use super::fetcher::Fetcher;
use super::handle::DriverHandle;
use super::importer::Importer;
use super::issuers::IssuerRequests;
use super::lifecycle::Lifecycle;
use super::message::{Fetched, Message, Processed, Received, Requester};
use super::outbox::Outbox;
use super::plugin_watcher::PluginWatcher;
use super::render_queue::RenderQueue;
use super::replay::Replay;
use super::request::{HandleRequest, NodeSnapshot, RequestKind};
use super::responder::Responder;
use super::run_limits::RunLimits;
use super::shared_dedup::SharedDedup;
use super::storage::Storage;
use super::trace;
use super::worker::Job;
use super::workers::Workers;
use crate::crawl_dir::CrawlDir;
use crate::error::Error;
use crate::import::{Backlog, ImportCounts};
use crate::status::{Backpressure, Monitor, Phase, Report, StopReason, Summary};

/// The longest that the loop waits with nothing to do.
const TICK: Duration = Duration::from_millis(250);
const MAX_BATCHING_DELAY: Duration = Duration::from_millis(8);
const MESSAGES_PER_TURN: usize = 256;
/// The most requests to start in one go. Their responses then get a chance to fill the memory
/// budget before more start.
const BURST: usize = 64;
/// sled can damage its own files if it is opened with no room to write.
const ROOM_TO_OPEN: u64 = 2 << 20;

/// What the run was asked for, beyond what its parts are set up with.
struct RunOptions {
    release: bool,
    /// Under `--refresh`, the run's first archive file.
    refresh_file: Option<u32>,
    refresh_unrendered: bool,
    quiet: bool,
    stays_when_idle: bool,
}

/// Dropping a driver joins its threads and closes the state.
pub struct Driver {
    core: Core,
    storage: Storage,
    replay: Replay,
    importer: Option<Importer>,
    workers: Workers,
    /// `None` in a run that fetches nothing.
    fetcher: Option<Fetcher>,
    renders: Option<RenderQueue>,
    issuers: IssuerRequests,
    archive_reader: ArchiveReader,
    /// `None` on one machine.
    shared_dedup: Option<SharedDedup>,
    registry: Arc<Registry>,
    watcher: Option<PluginWatcher>,
    monitor: Monitor,
    lifecycle: Lifecycle,
    limits: RunLimits,
    options: RunOptions,
    dir: CrawlDir,
    clock: Clock,
    inbox: Receiver<Message>,
    outbox: Outbox,
    /// Requests that wait for the state to catch up.
    deferred: Vec<RequestKind>,
}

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

    pub fn handle(&self) -> DriverHandle {
        DriverHandle::new(self.outbox.clone())
    }

    /// Where this run's captures can be followed as they are archived.
    pub fn capture_feed(&self) -> Arc<CaptureFeed> {
        self.storage.capture_feed()
    }

    /// Makes the run take in these captures, once the state has caught up.
    pub fn import(&mut self, backlog: Backlog, codec: Codec) -> Result<()> {
        self.importer = Some(Importer::new(
            backlog,
            self.dir.archive(),
            codec,
            &self.workers,
        )?);
        Ok(())
    }

    pub fn import_counts(&self) -> Option<ImportCounts> {
        Some(self.importer.as_ref()?.counts().clone())
    }

    /// Runs until the crawl is finished or stopped. From then on, every handle's calls fail.
    pub fn run(&mut self) -> Result<Summary> {
        let result = self.run_loop();
        self.inbox = crossbeam_channel::never();
        self.deferred.clear();
        if let Some(fetcher) = &mut self.fetcher {
            fetcher.cancel_all();
        }
        self.storage.close();
        self.watcher = None;
        // Dropping the queue ends the browser.
        let renders = self.renders.take().map(|renders| renders.counts());
        let reason = result?;
        if let Some(cause) = self.core.view().final_session_failure() {
            return Err(Error::SignedOut(cause).into());
        }
        let report = self.responder().report()?.at_rest();
        let view = self.core.view();
        Ok(self
            .monitor
            .summary(view, report, reason, renders.unwrap_or_default()))
    }

    /// For a node whose run has ended: what is left to hand over.
    pub fn last_snapshot(&mut self) -> Result<NodeSnapshot> {
        self.responder().node_snapshot(u32::MAX)
    }

    pub fn db_snapshot(&self) -> Result<Db> {
        self.core.view().db_snapshot()
    }

    fn run_loop(&mut self) -> Result<StopReason> {
        loop {
            let now = self.clock.now();
            let has_replayed = self.feed_replay(now)?;
            self.limits
                .enforce(&mut self.lifecycle, self.core.view(), now);
            let wakeup = self.poll_core(now)?;
            if self.core.view().session_failure().is_some() {
                self.lifecycle.stop(StopReason::Stopped);
            }
            if let Some(reason) = self.lifecycle.reason_to_end(self.core.view()) {
                self.finish()?;
                return Ok(reason);
            }
            let is_finished = self.commit_if_due(now)?;
            if is_finished {
                self.finish()?;
                return Ok(StopReason::Finished);
            }
            self.monitor
                .tick(self.core.view(), self.workers.plugins(), now);

            let wait = match wakeup {
                _ if has_replayed => Duration::ZERO,
                Some(wakeup) => (wakeup - now).min(TICK),
                None => TICK,
            };
            self.receive(wait)?;
            self.flush_archive()?;
        }
    }

    /// Returns whether there was anything to feed.
    fn feed_replay(&mut self, now: Time) -> Result<bool> {
        if self.lifecycle.is_ending() {
            return Ok(false);
        }
        let has_replayed = self
            .replay
            .feed(&mut self.core, self.workers.plugins(), now)?;
        if has_replayed {
            self.storage.mark_changed();
        }
        if self.lifecycle == Lifecycle::Starting && !self.replay.is_recovering() {
            self.on_caught_up(now)?;
        }
        match &mut self.importer {
            Some(importer) if !has_replayed && self.lifecycle == Lifecycle::Running => importer
                .feed(
                    &mut self.core,
                    &mut self.storage,
                    self.workers.plugins(),
                    now,
                ),
            _ => Ok(has_replayed),
        }
    }

    /// Does what had to wait until the state knows every URL.
    fn on_caught_up(&mut self, now: Time) -> Result<()> {
        self.lifecycle = Lifecycle::Running;
        self.monitor.start_counting(self.core.view().totals());
        if self.options.release {
            self.core
                .handle(Event::Control(Action::Release(None)), now)?;
        }
        if self.options.refresh_unrendered {
            self.core.refresh_unrendered()?;
        }
        let is_earlier_refresh = self.core.resume_refresh(self.options.refresh_file)?;
        if self.fetcher.is_some() {
            if is_earlier_refresh && !self.options.quiet {
                tracing::info!("Going on with the refresh that an earlier run began.");
            }
            if self.lifecycle.phase(self.core.view()) == Phase::Paused {
                let flag = self.dir.flag();
                tracing::warn!("the crawl is paused; to go on, run: crawlhost ctl resume{flag}");
            }
        }
        for request in std::mem::take(&mut self.deferred) {
            self.responder().answer(request);
        }
        Ok(())
    }

    /// Polls the core, and carries out its commands. Returns when to poll again.
    fn poll_core(&mut self, now: Time) -> Result<Option<Time>> {
        let backpressure = self.backpressure();
        self.monitor.set_backpressure(backpressure, now);
        if let Some(time) = self.fetcher.as_ref().and_then(Fetcher::bandwidth_used) {
            self.monitor.set_bandwidth_used(time);
        }
        self.update_renders(backpressure.is_some(), now)?;

        let may_fetch = self.fetcher.is_some() && self.lifecycle == Lifecycle::Running;
        let room = match &self.fetcher {
            Some(fetcher) if may_fetch && backpressure.is_none() => fetcher
                .room(self.core.view().requests_in_flight())
                .min(BURST),
            _ => 0,
        };
        let wakeup = self.core.poll(now, room)?;
        if may_fetch {
            self.core.end_refresh_if_done()?;
        }
        for command in self.core.take_commands() {
            self.storage.mark_changed();
            self.carry_out(command, now);
        }
        self.storage.journal_events(&mut self.core, now)?;
        Ok(wakeup)
    }

    /// What keeps requests from starting, on our side.
    fn backpressure(&self) -> Option<Backpressure> {
        let view = self.core.view();
        let fetcher = self.fetcher.as_ref();
        if fetcher.is_some_and(|fetcher| !fetcher.is_permitted(view.totals().archive_bytes)) {
            Some(Backpressure::Store)
        } else if self.storage.is_slow() {
            Some(Backpressure::Disk)
        } else if fetcher.is_some_and(Fetcher::is_out_of_memory)
            || self.workers.is_behind()
            || !view.has_room()
        {
            Some(Backpressure::Backlog)
        } else {
            None
        }
    }

    fn update_renders(&mut self, has_backpressure: bool, now: Time) -> Result<()> {
        let Some(renders) = &mut self.renders else {
            return Ok(());
        };
        let view = self.core.view();
        renders.set_paused(has_backpressure || view.is_paused() || view.is_offline());
        let leaving = if self.lifecycle.is_ending() {
            Partitions::ALL
        } else {
            view.leaving()
        };
        let has_discarded = renders.discard(leaving, &mut self.core, now)?;
        if has_discarded {
            self.storage.mark_changed();
        }
        Ok(())
    }

    fn carry_out(&mut self, command: Command, now: Time) {
        match (command, &mut self.fetcher) {
            (Command::Score(links), _) => self.workers.score(links),
            (Command::Reparse(job), _) => self.workers.submit(Job::Reparse(job)),
            (Command::LoadRevisits(job), _) => self.workers.submit(Job::LoadRevisits(job)),
            (Command::ServeSubresource { url, result }, _) => {
                self.serve_subresource(url, result, now);
            }
            (Command::Fetch(request), Some(fetcher)) => {
                fetcher.fetch(request, self.workers.plugins().clone());
            }
            (
                Command::Resolve {
                    host,
                    name,
                    is_proxied,
                },
                Some(fetcher),
            ) => fetcher.resolve(host, name, is_proxied),
            (Command::Fetch(_) | Command::Resolve { .. }, None) => {
                unreachable!("the core was given no room for requests")
            }
        }
    }

    fn serve_subresource(
        &mut self,
        url: String,
        result: Result<CaptureLocation, String>,
        now: Time,
    ) {
        if self.issuers.is_wanted(&url) {
            match &result {
                Ok(location) => self.archive_reader.read_issuer(url.clone(), *location),
                Err(problem) => self.issuers.on_problem(&url, problem.clone()),
            }
        }
        if let Some(renders) = &mut self.renders {
            renders.serve(url, result, now);
        }
    }

    /// Starts a commit if one is due. Returns whether the crawl has finished instead.
    fn commit_if_due(&mut self, now: Time) -> Result<bool> {
        let view = self.core.view();
        let is_out_of_work = match self.fetcher {
            Some(_) => view.is_idle(),
            None => view.has_no_pending_links(),
        };
        let may_finish = is_out_of_work
            && self.replay.is_idle()
            && self.importer.as_ref().is_none_or(Importer::is_done)
            && !view.awaits_revisits()
            && !self.options.stays_when_idle;
        if self.storage.is_committing() || !(may_finish || self.storage.is_commit_due()) {
            return Ok(false);
        }
        if self.replay.is_idle()
            && self.fetcher.is_some()
            && let Some(offset) = self.core.start_recheck(now)
        {
            self.replay = Replay::AwaitingCommit { offset };
            self.storage.mark_changed();
        } else if may_finish {
            return Ok(true);
        }
        if self.storage.needs_commit() {
            self.commit(now)?;
        }
        Ok(false)
    }

    fn commit(&mut self, now: Time) -> Result<()> {
        let report = self.responder().report()?.at_rest();
        self.storage
            .commit(&mut self.core, self.replay.recovered_to(), report, now)
    }

    /// Makes the last commit, and waits until it is on disk.
    fn finish(&mut self) -> Result<()> {
        self.await_commit()?;
        self.storage.save_ranks_with_next_commit();
        self.commit(self.clock.now())?;
        self.await_commit()?;
        self.registry.persist_kv_stores()
    }

    /// Waits for the commit that is under way. Other messages are dropped: their work is still
    /// pending in the state, so the next run does it.
    fn await_commit(&mut self) -> Result<()> {
        while self.storage.is_committing() {
            if let Message::Committed(result) = self.inbox.recv()? {
                self.storage.on_committed(result)?;
            }
        }
        Ok(())
    }

    /// Handles the messages that are there, or that come within `wait`.
    fn receive(&mut self, wait: Duration) -> Result<()> {
        let mut delay = Duration::ZERO;
        if !wait.is_zero() && self.inbox.is_empty() {
            delay = self.batching_delay();
            std::thread::sleep(delay);
        }
        if let Ok(message) = self.inbox.recv_timeout(wait.saturating_sub(delay)) {
            self.on_message(message)?;
        }
        for _ in 0..MESSAGES_PER_TURN {
            let Ok(message) = self.inbox.try_recv() else {
                break;
            };
            self.on_message(message)?;
        }
        Ok(())
    }

    /// How long to sleep so that messages are handled in batches, without slowing the crawl
    /// noticeably. Waking for each message would cost more in context switches than handling it
    /// does.
    fn batching_delay(&self) -> Duration {
        let unnoticed = self.core.view().config().least_delay() / 200;
        self.workers.slack().max(unnoticed).min(MAX_BATCHING_DELAY)
    }

    /// Call before anything that may read the archive: the core's commands, and a handle's
    /// requests.
    fn flush_archive(&mut self) -> Result<()> {
        let start = self.clock.now();
        self.storage.flush()?;
        self.monitor.add_disk_time(self.clock.now() - start);
        Ok(())
    }

    fn on_message(&mut self, message: Message) -> Result<()> {
        let now = self.clock.now();
        if !matches!(message, Message::Committed(_) | Message::Request(_)) {
            self.storage.mark_changed();
        }
        match message {
            Message::Core(event) => self.core.handle(*event, now)?,
            Message::Fetched(fetched) => self.on_fetched(*fetched, now)?,
            Message::SessionRead(received, reading) => {
                if self.core.finish_reading(&received.request, &reading, now)? {
                    self.workers.submit(Job::Process(received));
                }
            }
            Message::Processed(mut processed) => {
                if let Some(renders) = &mut self.renders {
                    renders.on_processed(&processed.request, &mut processed.page);
                }
                if let Some(processed) = self.look_up_on_other_nodes(processed)? {
                    self.archive(processed, now)?;
                }
            }
            Message::LookedUp { processed, found } => {
                self.core.partitioning(now).cache(found);
                self.archive(processed, now)?;
            }
            Message::OriginalsRead { processed, read } => {
                self.storage.cache_originals(read);
                self.archive(processed, now)?;
            }
            Message::NeedsRender(job) => {
                let renders = self.renders.as_mut();
                let renders = renders.context("a page needs a browser, but there is none")?;
                renders.enqueue(*job, &self.workers, &mut self.core, now)?;
            }
            Message::Tab(page, event) => {
                if let Some(renders) = &mut self.renders {
                    renders.on_tab_event(page, event, &self.workers, &mut self.core, now)?;
                }
            }
            Message::Filtered {
                requester,
                link,
                refusal,
            } => self.on_filtered(requester, *link, refusal, now)?,
            Message::IssuerRead { url, response } => {
                if let Some(fetcher) = &self.fetcher {
                    let may_be_unshipped = self.dir.store.is_some();
                    self.issuers
                        .on_read(&url, *response, may_be_unshipped, fetcher.issuers());
                }
            }
            Message::Committed(result) => {
                self.storage.on_committed(result)?;
                if let Replay::AwaitingCommit { offset } = self.replay {
                    self.replay = Replay::recheck(&self.dir, offset)?;
                }
            }
            Message::Plugins(changes) => self.on_plugins_changed(changes, now)?,
            Message::Request(request) => self.on_request(*request)?,
            Message::Interrupt => self.on_interrupt(),
            Message::Failed(error) => return Err(error),
        }
        Ok(())
    }

    fn on_fetched(&mut self, fetched: Fetched, now: Time) -> Result<()> {
        let request = fetched.request;
        let (result, exchange) = match fetched.result {
            Ok((response, exchange)) => (Ok(response), Some(exchange)),
            Err(mut error) => {
                self.issuers
                    .on_failure(request.id.host, &mut error, &self.workers, now);
                (Err(error), None)
            }
        };
        trace::request(&request, &result);
        let should_archive = self.core.finish_request(&request, result, now)?;
        if should_archive && let Some(exchange) = exchange {
            let job = match request.session {
                Some(_) => Job::ReadSession,
                None => Job::Process,
            };
            self.workers.submit(job(Box::new(Received {
                request,
                exchange,
                memory: fetched.memory,
                may_render: true,
            })));
        }
        Ok(())
    }

    /// Hands a response to the cluster, if another node may have its content. Otherwise returns it.
    fn look_up_on_other_nodes(
        &mut self,
        processed: Box<Processed>,
    ) -> Result<Option<Box<Processed>>> {
        match &self.shared_dedup {
            Some(dedup) => dedup.look_up(processed, &mut self.core, &self.outbox),
            None => Ok(Some(processed)),
        }
    }

    /// Appends a response to the archive, and tells the core. If it refers to a capture that only
    /// the store has, it comes back here once that has been read.
    fn archive(&mut self, mut processed: Box<Processed>, now: Time) -> Result<()> {
        let Processed {
            request,
            encoded,
            page,
            ..
        } = &mut *processed;
        let near_duplicate = self.core.annotate(request, encoded.payload_key, page)?;
        if let Some(wall) = page.wall_before_good_capture() {
            if let Some(dedup) = &self.shared_dedup {
                dedup.release(processed.claims);
            }
            return self
                .core
                .handle(Event::Walled(processed.request, wall), now);
        }
        if let Some(read) = self.storage.reads_needed_for(&processed, near_duplicate)? {
            self.archive_reader.read_originals(processed, read);
            return Ok(());
        }
        let Processed {
            request,
            encoded,
            mut page,
            claims,
            ..
        } = *processed;
        if self.storage.confirms_lost_capture(&encoded, &page)? {
            return self.core.handle(Event::ConfirmedCaptureLost(request), now);
        }
        let info = self
            .storage
            .append(&request, encoded, &mut page, near_duplicate)?;
        self.monitor.on_capture(&request.link, &page, now);
        let event = Event::Captured {
            request,
            info,
            page,
        };
        self.core.handle(event, now)?;
        if let Some(dedup) = &self.shared_dedup {
            dedup.release(self.core.partitioning(now).unknown(claims)?);
        }
        Ok(())
    }

    fn on_filtered(
        &mut self,
        requester: Requester,
        link: Link,
        refusal: Option<String>,
        now: Time,
    ) -> Result<()> {
        match (requester, refusal) {
            (Requester::Page(page), refusal) => {
                if let Some(renders) = &mut self.renders {
                    renders.on_filtered(page, link, refusal, &mut self.core, now)?;
                }
            }
            (Requester::Handshake(_), Some(refusal)) => self.issuers.on_problem(&link.url, refusal),
            (Requester::Handshake(host), None) => {
                let wanted = SubresourceRequest {
                    link,
                    page_host: host,
                    is_revisit: false,
                };
                self.core.handle(Event::SubresourceWanted(wanted), now)?;
            }
        }
        Ok(())
    }

    fn on_plugins_changed(&mut self, changes: Vec<PluginEvent>, now: Time) -> Result<()> {
        for change in changes {
            if matches!(change.action, Swap::Refused | Swap::RolledBack) {
                tracing::warn!("{}", change.message);
            } else if !self.options.quiet {
                tracing::info!("{}", change.message);
            }
            let plugin = change.plugin.as_deref();
            if let Some(plugin) = plugin {
                self.monitor.on_swap(change.action, plugin.label(), now);
            }
            self.core.push_journal_event(JournalEvent::Plugin {
                action: variant_name(change.action),
                name: plugin
                    .map(|plugin| plugin.name().into())
                    .unwrap_or_default(),
                hash: plugin.map(|plugin| plugin.hash.clone()).unwrap_or_default(),
                file: Some(change.file),
            });
        }
        self.adopt_plugins()
    }

    /// Switches the workers and the core to the registry's current plugins.
    fn adopt_plugins(&mut self) -> Result<()> {
        let plugins = self.registry.plugin_set();
        let hashes = PluginHashes {
            handlers: plugins.digest(&[Role::Handler]),
            filters: plugins.digest(&[Role::Filter]),
            scorers: plugins.digest(&[Role::Filter, Role::Prioritizer]),
            recrawlers: plugins.digest(&[Role::Recrawler]),
            lacks_classifier: !plugins.has_role(Role::Classifier),
            earlier_scorers: None,
        };
        self.workers.set_plugins(plugins);
        self.core
            .handle(Event::PluginsChanged(hashes), self.clock.now())
    }

    fn on_request(&mut self, request: HandleRequest) -> Result<()> {
        if request.needs_state && self.replay.is_recovering() {
            self.deferred.push(request.kind);
        } else {
            self.flush_archive()?;
            self.responder().answer(request.kind);
        }
        Ok(())
    }

    fn on_interrupt(&mut self) {
        let must_wait = !self.lifecycle.is_ending() && !self.core.view().has_no_requests();
        self.lifecycle.interrupt();
        if must_wait && !self.options.quiet {
            tracing::info!(
                "Stopping once the requests under way have ended. Press Ctrl-C again to leave them for next time."
            );
        }
    }

    fn responder(&mut self) -> Responder<'_> {
        Responder {
            core: &mut self.core,
            storage: &mut self.storage,
            lifecycle: &mut self.lifecycle,
            monitor: &self.monitor,
            plugins: self.workers.plugins(),
            is_replaying: !self.replay.is_idle(),
            now: self.clock.now(),
        }
    }
}
