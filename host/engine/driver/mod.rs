//! Runs the core against the real world: threads, sockets, files and the clock.
//!
//! The core and the archive's writer live on the calling thread. Everything else reports to it
//! through one inbox, so none of the crawl's decisions needs a lock.

mod bottleneck;
mod cluster_report;
mod commits;
mod committer;
mod gate;
mod handle;
mod issuers;
mod messages;
mod monitor;
mod network;
mod node;
mod pool;
mod progress;
mod reload;
mod render_queue;
mod render_stats;
mod replay;
mod report;
mod start;
pub mod summary;
mod trace;
mod uploader;
mod worker;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use committer::Committer;
use crawlhost_archive::{WarcWriter, journal};
use crawlhost_core::{CaptureInfo, Command, Core, RecheckPass};
use crawlhost_fetch::MemoryBudget;
use crawlhost_model::journal::Action;
use crawlhost_plugin::{PluginSet, Registry};
use crawlhost_state::Db;
use crawlhost_util::clock::{Clock, Time};
use crossbeam_channel::Receiver;
pub use gate::FetchPermit;
use handle::HandleRequest;
pub use handle::{CrawlHandle, Stopped};
use issuers::IssuerRequests;
use messages::{Message, Processed, Received};
use monitor::{Backpressure, Monitor};
pub use network::{Network, socket_budget};
pub use node::{NodeSnapshot, NodeStatus};
use pool::{Asker, Workers};
use progress::Progress;
use render_queue::RenderQueue;
use replay::Replay;
pub use report::{NodeReport, Phase, Report};
pub use start::Plan;
pub use uploader::Uploader;
use worker::Job;

use crate::crawl_dir::CrawlDir;

/// If the disk takes longer than this over a commit, fetching waits for it.
const SLOW_COMMIT: Duration = Duration::from_secs(10);
const TICK: Duration = Duration::from_millis(250);
const LONGEST_NAP: Duration = Duration::from_millis(8);
/// Requests to start in one go. Their replies then get a chance to fill the budget before more start.
const BURST: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum StopReason {
    Finished,
    Interrupted,
    /// By `ctl stop`.
    Stopped,
}

/// The error of a run in which no seed gave a page, with the causes. All that it did fetch is stored as usual.
#[derive(Debug)]
pub struct NoPage(String);

impl std::fmt::Display for NoPage {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "no seed gave a page: {}", self.0)
    }
}

impl std::error::Error for NoPage {}

pub struct Driver {
    core: Core,
    folder: CrawlDir,
    clock: Clock,
    writer: WarcWriter,
    journal: journal::JournalEncoder,
    committer: Committer,
    /// A review that starts once the commit under way is on disk.
    pending_review: Option<RecheckPass>,
    backlog: Replay,
    inbox: Receiver<Message>,
    threads: Workers,
    network: Option<network::Fetcher>,
    studio: Option<RenderQueue>,
    issuer_requests: IssuerRequests,
    budget: Arc<MemoryBudget>,
    registry: Arc<Registry>,
    lineup: Arc<PluginSet>,
    progress: Progress,
    monitor: Monitor,
    remote: CrawlHandle,
    /// Calls that wait for the state to catch up.
    deferred: Vec<HandleRequest>,
    /// Interrupts so far: one lets requests finish, and two does not.
    stops: u32,
    stopped_as: StopReason,
    stays: bool,
    changed: bool,
    /// `--release`, and `--refresh` with this run's first archive file. They wait until the state knows every URL.
    once_caught_up: Option<(bool, Option<u32>)>,
    ranks_due: Time,
}

/// Adds the next step to an error that stopped a crawl.
fn advise(error: anyhow::Error, folder: &CrawlDir) -> anyhow::Error {
    let (cause, flag) = (format!("{error:#}"), folder.flag());
    if ["No space left", "quota exceeded", "File too large"]
        .iter()
        .any(|sign| cause.contains(sign))
    {
        anyhow::anyhow!(
            "{cause}. The disk is full; nothing is lost. Free some space, then run: crawlhost{flag}"
        )
    } else if cause.contains("the state") || cause.contains("corrupt") {
        anyhow::anyhow!(
            "{cause}. Nothing is lost; to rebuild the state, run: crawlhost repair{flag}"
        )
    } else {
        error
    }
}

impl Driver {
    pub fn remote(&self) -> CrawlHandle {
        self.remote.clone()
    }

    pub fn run(mut self) -> Result<StopReason> {
        let ending = self.work().map_err(|error| advise(error, &self.folder))?;
        let Self {
            core,
            threads,
            mut progress,
            folder,
            network,
            studio,
            ..
        } = self;
        progress.rendered = studio.map(|studio| studio.counts).unwrap_or_default();
        if !progress.quiet {
            summary::print(&core, &progress, ending, &folder, network.is_some());
        }
        let failure = core
            .seed_failure()
            .filter(|_| network.is_some() && ending == StopReason::Finished);
        // Freeing the tables and closing sled would only keep the user waiting: all of it is on disk.
        std::mem::forget((core, threads, network));
        failure.map_or(Ok(ending), |causes| Err(NoPage(causes).into()))
    }

    /// For a driver with no network. Returns the state once that has caught up, or `None` after an interrupt.
    pub fn catch_up(mut self) -> Result<Option<Db>> {
        let ending = self.work().map_err(|error| advise(error, &self.folder))?;
        (ending == StopReason::Finished)
            .then(|| self.core.store_view())
            .transpose()
    }

    /// For a cluster's node. Returns with what is left to hand over.
    pub fn run_as_node(mut self) -> Result<(StopReason, NodeSnapshot)> {
        let ending = self.work().map_err(|error| advise(error, &self.folder))?;
        if self.backlog.is_recovering() {
            tracing::warn!(
                "this node stopped while it was reading its seeds; give them again when you start it"
            );
        }
        let sealed = self.seal(u32::MAX)?;
        // The driver's calls must fail from here on, which they do once its inbox is gone.
        let Self {
            core,
            threads,
            network,
            inbox,
            ..
        } = self;
        inbox.try_iter().for_each(drop);
        std::mem::forget((core, threads, network));
        Ok((ending, sealed))
    }

    fn work(&mut self) -> Result<StopReason> {
        loop {
            let now = self.clock.now();
            let fed = self.stops == 0 && self.backlog.feed(&mut self.core, &self.lineup, now)?;
            if let Some((release, refresh)) = self
                .once_caught_up
                .take_if(|_| !self.backlog.is_recovering())
            {
                self.begin(release, refresh, now)?;
            }
            let hold = self.hold();
            self.monitor.note_hold(hold, now);
            self.mind_studio(hold.is_some(), now)?;
            let may_fetch =
                self.network.is_some() && self.stops == 0 && !self.backlog.is_recovering();
            let wakeup = self.core.poll(
                now,
                if may_fetch && hold.is_none() {
                    BURST
                } else {
                    0
                },
            )?;
            if may_fetch {
                self.core.end_refresh_if_done()?;
            }
            self.changed |= fed || self.core.has_commands() || self.core.has_events();
            self.carry_out_orders();
            self.stamp_events()?;

            if self.stops > 1 || self.stops == 1 && self.core.is_quiet() {
                return self.finish().map(|()| self.stopped_as);
            }
            if self.commit_if_due(now)? {
                return self.finish().map(|()| StopReason::Finished);
            }
            self.monitor.tick(&self.core, &self.lineup, now);
            self.progress
                .show(&self.core, self.phase(), &self.monitor, now);

            let wait = if fed {
                Duration::ZERO
            } else {
                wakeup.map_or(TICK, |wakeup| (wakeup - now).min(TICK))
            };
            let nap = if wait.is_zero() || !self.inbox.is_empty() {
                Duration::ZERO
            } else {
                self.nap()
            };
            std::thread::sleep(nap);
            let first = self.inbox.recv_timeout(wait.saturating_sub(nap)).ok();
            for message in first
                .into_iter()
                .chain(self.inbox.clone().try_iter().take(256))
            {
                self.handle(message)?;
            }
            self.flush_archive()?;
        }
    }

    /// How long to let messages and turns gather, at no cost that matters. Waking for each would take more in
    /// switches between threads than the work itself does.
    fn nap(&self) -> Duration {
        self.threads
            .slack()
            .max(self.core.least_delay() / 200)
            .min(LONGEST_NAP)
    }

    /// Call before anything that may read the archive: the core's orders, and calls.
    fn flush_archive(&mut self) -> Result<()> {
        let start = self.clock.now();
        self.writer
            .flush()
            .map(|()| self.monitor.note_writing(self.clock.now() - start))
    }

    /// The state has caught up.
    fn begin(&mut self, release: bool, refresh: Option<u32>, now: Time) -> Result<()> {
        self.progress.begin(&self.core.status());
        self.monitor.restart_rates();
        release
            .then(|| self.core.steer(Action::Release(None), now))
            .transpose()?;
        if self.core.take_up_refresh(refresh)? && !self.progress.quiet && self.network.is_some() {
            tracing::info!("Going on with the refresh that an earlier run began.");
        }
        if self.network.is_some() && self.phase() == Phase::Paused {
            tracing::warn!(
                "the crawl is paused; to go on, run: crawlhost ctl resume{}",
                self.folder.flag()
            );
        }
        std::mem::take(&mut self.deferred)
            .into_iter()
            .for_each(|call| (call.run)(self));
        Ok(())
    }

    fn hold(&self) -> Option<Backpressure> {
        let is_behind = self.budget.is_full() || self.threads.is_behind() || !self.core.has_room();
        let archive_bytes = self.core.totals().archive_bytes;
        match () {
            () if self
                .network
                .as_ref()
                .is_some_and(|it| !it.gate().lets_start(archive_bytes)) =>
            {
                Some(Backpressure::Store)
            }
            () if self.committer.busy_for() > SLOW_COMMIT => Some(Backpressure::Disk),
            () => is_behind.then_some(Backpressure::Backlog),
        }
    }

    fn phase(&self) -> Phase {
        match () {
            () if self.stops > 0 => Phase::Stopping,
            () if self.backlog.is_recovering() => Phase::Starting,
            () if self.core.is_paused() => Phase::Paused,
            () if self.core.is_offline() => Phase::Offline,
            () => Phase::Running,
        }
    }

    fn report(&self) -> Result<Report> {
        let report =
            self.monitor
                .report(&self.core, &self.lineup, self.phase(), self.clock.now())?;
        Ok(if self.network.is_some() {
            report
        } else {
            report.at_rest()
        })
    }

    fn carry_out_orders(&mut self) {
        for order in self.core.take_commands() {
            match (order, &self.network) {
                (Command::Judge(links), _) => self.threads.judge(links, self.lineup.clone()),
                (Command::Reread(reread), _) => {
                    self.threads.work(Job::Reread(reread), self.lineup.clone())
                }
                (Command::Recall(recall), _) => {
                    self.threads.work(Job::Recall(recall), self.lineup.clone())
                }
                (Command::Loaded(url, answer), _) => {
                    self.issuer_loaded(&url, &answer);
                    self.studio.iter_mut().for_each(|studio| {
                        studio.loaded(url.clone(), answer.clone(), self.clock.now())
                    });
                }
                (
                    Command::Resolve {
                        host,
                        name,
                        is_proxied,
                    },
                    Some(network),
                ) => network.resolve(host, name, is_proxied),
                (Command::Fetch(fetch), Some(network)) => {
                    network.fetch(fetch, self.budget.open(), self.lineup.clone())
                }
                (_, None) => unreachable!("the core was given no room for requests"),
            }
        }
    }

    fn handle(&mut self, message: Message) -> Result<()> {
        let now = self.clock.now();
        self.changed |= !matches!(message, Message::Committed(_) | Message::Call(_));
        match message {
            Message::Resolved(id, answer) => self.core.resolved(id, answer, now)?,
            Message::Fetched(fetched) => {
                let (ticket, outcome, charge) = *fetched;
                let (mut outcome, exchange) = outcome.map_or_else(
                    |failure| (Err(failure), None),
                    |(reply, whole)| (Ok(reply), Some(whole)),
                );
                if let Err(failure) = &mut outcome {
                    self.seek_issuer(&ticket, failure, now);
                }
                trace::request(&ticket.link.url, &outcome);
                if let (true, Some(exchange)) =
                    (self.core.fetched(&ticket, outcome, now)?, exchange)
                {
                    let received = Received {
                        ticket,
                        exchange,
                        charge,
                        may_render: true,
                    };
                    self.threads
                        .work(Job::Process(Box::new(received)), self.lineup.clone());
                }
            }
            Message::Processed(processed) => self.archive(*processed, now)?,
            Message::Reread(order, result) => {
                self.core.reread(order, result.map(|found| *found), now)?
            }
            Message::Recalled(results) => self.core.recalled(results, now)?,
            Message::Judged(judgements) => self.core.judged(judgements, now)?,
            Message::Shell(sitter) => self.seat(*sitter, now)?,
            Message::Tab(page, news) => self.hear_tab(page, news, now)?,
            Message::Vetted(Asker::Page(page), link, judgement) => {
                self.vetted(page, *link, judgement, now)?
            }
            Message::Vetted(Asker::Handshake(host), link, judgement) => {
                self.issuer_vetted(host, *link, judgement, now)?
            }
            Message::Committed(result) => {
                self.committer.finished(result)?;
                if let Some(review) = self.pending_review.take() {
                    self.backlog = Replay::review(&self.folder, review)?;
                }
            }
            Message::Plugins(changes) => self.note_changes(changes)?,
            Message::Call(call) if call.needs_state && self.backlog.is_recovering() => {
                self.deferred.push(call)
            }
            Message::Call(call) => self.flush_archive().map(|()| (call.run)(self))?,
            Message::Stop => {
                self.stops += 1;
                if self.stops == 1 && !self.core.is_quiet() && !self.progress.quiet {
                    tracing::info!(
                        "Stopping once the requests under way have ended. Press Ctrl-C again to leave them for next time."
                    );
                }
            }
            Message::Failed(error) => return Err(error),
        }
        Ok(())
    }

    fn archive(
        &mut self,
        Processed {
            mut ticket,
            packed,
            mut findings,
            ..
        }: Processed,
        now: Time,
    ) -> Result<()> {
        let (payload, at) = (packed.payload_key, packed.at);
        self.studio
            .iter_mut()
            .for_each(|studio| studio.conclude(&ticket, &mut findings));
        let lookalike = self.core.annotate(&mut ticket, payload, &mut findings)?;
        let lookalike = lookalike
            .map(|place| self.writer.url_at(place))
            .transpose()?
            .flatten();
        findings.annotations.near_duplicate_of = lookalike.filter(|url| *url != ticket.link.url);
        let (place, size) = self
            .writer
            .append(&ticket.link, packed, &mut findings.annotations)?;
        if let Some(mime) = findings
            .unhandled_type
            .as_ref()
            .filter(|_| ticket.link.provenance.from_seed)
        {
            self.progress.unread_seeds.insert(mime.clone());
        }
        if ticket.link.kind.is_counted() {
            self.monitor.note_page(
                &ticket.link.url,
                findings.status,
                findings.title.as_deref(),
                now,
            );
        }
        self.core.captured(
            ticket,
            CaptureInfo {
                place,
                size,
                payload,
                at,
            },
            findings,
            now,
        )
    }
}
