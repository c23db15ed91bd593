//! The driver's loop: poll the core, carry out its commands, commit, and handle what comes back.
//!
//! [`Driver`] has more methods in `start.rs`, `inbox.rs` and `archiving.rs`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use crawlhost_archive::Codec;
use crawlhost_core::{Command, Core, Event};
use crawlhost_model::journal::Action;
use crawlhost_model::link::{CaptureLocation, Partitions};
use crawlhost_plugin::Registry;
use crawlhost_state::Db;
use crawlhost_util::clock::{Clock, Time};
use crossbeam_channel::Receiver;

use super::archive_reader::ArchiveReader;
use super::capture_feed::CaptureFeed;
use super::fetcher::Fetcher;
use super::handle::DriverHandle;
use super::importer::Importer;
use super::issuers::IssuerRequests;
use super::lifecycle::Lifecycle;
use super::message::Message;
use super::outbox::Outbox;
use super::plugin_watcher::PluginWatcher;
use super::render_queue::RenderQueue;
use super::replay::Replay;
use super::request::{LastLook, NodeSnapshot, Reply, RequestKind};
use super::responder::Responder;
use super::run_limits::RunLimits;
use super::shared_dedup::SharedDedup;
use super::storage::Storage;
use super::worker::Job;
use super::workers::Workers;
use crate::crawl_dir::CrawlDir;
use crate::error::Error;
use crate::import::{Backlog, ImportCounts};
use crate::status::{Backpressure, Monitor, Phase, StopReason, Summary};

/// The longest that the loop waits with nothing to do.
const TICK: Duration = Duration::from_millis(250);
/// The most requests to start in one go. Their responses then get a chance to fill the memory
/// budget before more start.
const BURST: usize = 64;
const MAX_LAST_LOOK: Duration = Duration::from_secs(2);

/// What the run was asked for, beyond what its parts are set up with.
pub(super) struct RunOptions {
    pub(super) release: bool,
    /// Under `--refresh`, the run's first archive file.
    pub(super) refresh_file: Option<u32>,
    pub(super) refresh_unrendered: bool,
    pub(super) quiet: bool,
    pub(super) stays_when_idle: bool,
}

/// Dropping a driver joins its threads and closes the state.
pub struct Driver {
    pub(super) core: Core,
    pub(super) storage: Storage,
    pub(super) replay: Replay,
    pub(super) importer: Option<Importer>,
    pub(super) workers: Workers,
    /// `None` in a run that fetches nothing.
    pub(super) fetcher: Option<Fetcher>,
    pub(super) renders: Option<RenderQueue>,
    pub(super) issuers: IssuerRequests,
    pub(super) archive_reader: ArchiveReader,
    /// `None` on one machine.
    pub(super) shared_dedup: Option<SharedDedup>,
    pub(super) registry: Arc<Registry>,
    pub(super) watcher: Option<PluginWatcher>,
    pub(super) monitor: Monitor,
    pub(super) lifecycle: Lifecycle,
    pub(super) limits: RunLimits,
    pub(super) options: RunOptions,
    pub(super) dir: CrawlDir,
    pub(super) clock: Clock,
    pub(super) inbox: Receiver<Message>,
    pub(super) outbox: Outbox,
    /// Requests that wait for the state to catch up.
    pub(super) deferred: Vec<RequestKind>,
    pub(super) end_watcher: Option<Reply<LastLook>>,
}

impl Driver {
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
        let inbox = std::mem::replace(&mut self.inbox, crossbeam_channel::never());
        let end_watcher = self.end_watcher.take();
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
        let renders = renders.unwrap_or_default();
        let summary = self
            .monitor
            .summary(self.core.view(), report, reason, renders);
        if let Some(watcher) = end_watcher {
            self.allow_last_look(&watcher, reason, &inbox);
        }
        Ok(summary)
    }

    /// Lets the dashboard read the final state. Other requests are dropped, so their askers learn
    /// that the run has ended.
    fn allow_last_look(
        &mut self,
        watcher: &Reply<LastLook>,
        reason: StopReason,
        inbox: &Receiver<Message>,
    ) {
        self.monitor.on_end();
        let (look, has_looked) = crossbeam_channel::bounded(0);
        let _ = watcher.send(Ok(LastLook { reason, look }));
        let deadline = crossbeam_channel::after(MAX_LAST_LOOK);
        loop {
            crossbeam_channel::select! {
                recv(inbox) -> message => {
                    if let Ok(Message::Request(request)) = message
                        && request.kind.is_for_last_look()
                    {
                        self.responder().answer(request.kind);
                    }
                }
                recv(has_looked) -> _ => return,
                recv(deadline) -> _ => return,
            }
        }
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
            self.receive(wait.min(self.monitor.until_next_sample(now)))?;
            self.flush_archive_in_background()?;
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
            if command.reads_archive() {
                self.flush_archive()?;
            }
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

    pub(super) fn responder(&mut self) -> Responder<'_> {
        Responder {
            core: &mut self.core,
            storage: &mut self.storage,
            lifecycle: &mut self.lifecycle,
            end_watcher: &mut self.end_watcher,
            monitor: &self.monitor,
            plugins: self.workers.plugins(),
            is_replaying: !self.replay.is_idle(),
            now: self.clock.now(),
        }
    }
}
