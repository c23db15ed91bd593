//! The core itself, which owns the parts. `events.rs` hands each event to the right one, and
//! `responses.rs` takes a response through them.

mod events;
mod responses;

use std::sync::Arc;

use anyhow::Result;
use crawlhost_model::journal::{JournalEvent, RefusalCause};
use crawlhost_model::link::UrlParts;
use crawlhost_model::seen_cache::SeenCache;
use crawlhost_state::{Db, WriteBatch};
use crawlhost_util::clock::Time;

use crate::admission::Admission;
use crate::capture::recorder::Recorder;
use crate::command::Command;
use crate::config::CoreConfig;
use crate::context::{CommitPoint, Context};
use crate::dispatch::Dispatcher;
use crate::hosts::Hosts;
use crate::meta::{CrawlMeta, CrawlMetaRef};
use crate::partition::node::Partitioning;
use crate::recheck::pass::Recheck;
use crate::recheck::wanted::CAUSES_FROM_SETTINGS;
use crate::reparse::ReparseQueue;
use crate::requests::Requests;
use crate::requests::robots::RobotsFetcher;
use crate::requests::subresources::Subresources;
use crate::revisit::recrawl::Recrawl;
use crate::revisit::refresh::Refresh;
use crate::router::Router;
use crate::status::url::{self, UrlStatus};
use crate::status::view::View;
use crate::tables::scope::ScopeTable;
use crate::tables::shells::Shells;
use crate::tables::troubles::Troubles;
use crate::tables::urls::{UrlRecord, UrlTable};

pub struct Core {
    cx: Context,
    hosts: Hosts,
    admission: Admission,
    dispatcher: Dispatcher,
    robots: RobotsFetcher,
    subresources: Subresources,
    recorder: Recorder,
    reparses: ReparseQueue,
    recheck: Recheck,
    recrawl: Recrawl,
    refresh: Refresh,
}

impl Core {
    /// Loads the state. `is_resumed` says that an earlier run may have made requests.
    pub fn open(
        db: Db,
        config: CoreConfig,
        is_resumed: bool,
        now: Time,
        rng_seed: u64,
    ) -> Result<Self> {
        let mut meta = CrawlMeta::load(&db)?;
        let mut cx = Context {
            now,
            plugins: meta.plugins,
            controls: meta.controls,
            run: meta.run + 1,
            committed: meta.committed,
            rng: fastrand::Rng::with_seed(rng_seed),
            urls: UrlTable::open(&db)?,
            scope: ScopeTable::open(&db, config.scope, config.partitioner.clone())?
                .with_seeds_as_folders(config.seeds.are_folders),
            revisits: meta.revisits,
            shells: Shells::open(&db, &mut meta.totals)?,
            troubles: Troubles::open(&db, &meta.totals)?,
            rechecks: meta.rechecks,
            totals: meta.totals,
            router: Router::default(),
            delta: None,
            commands: Vec::new(),
            events: Vec::new(),
            config,
            db,
        };

        let mut recheck = meta.recheck;
        recheck.restart(&mut cx);
        if meta.admission_rules != cx.config.admission_rules() {
            cx.recheck_now(&CAUSES_FROM_SETTINGS);
        }
        cx.recheck_now(&[RefusalCause::Unjudged, RefusalCause::Requests]);

        let unseen_contact = if is_resumed { now } else { Time(0) };
        Ok(Self {
            hosts: Hosts::open(
                meta.page_limits_hash,
                meta.recently_parked,
                unseen_contact,
                &mut cx,
            )?,
            admission: Admission::new(meta.scoring, &cx),
            dispatcher: Dispatcher::new(&cx),
            robots: RobotsFetcher::default(),
            subresources: Subresources::new(now),
            recorder: Recorder::open(&cx.db)?,
            reparses: meta.reparses,
            recheck,
            recrawl: meta.recrawl,
            refresh: Refresh::open(&cx.db)?,
            cx,
        })
    }

    /// Returns every change since the last commit, as one batch.
    ///
    /// Apply the batch only once the archive and the journal are safely on disk up to `point`,
    /// and before the next commit.
    pub fn commit(&mut self, point: CommitPoint) -> Result<WriteBatch> {
        let cx = &mut self.cx;
        debug_assert!(cx.events.is_empty(), "events must be journalled first");
        cx.committed = point;
        cx.urls.commit(&mut cx.db)?;
        cx.scope.commit(&mut cx.db)?;
        self.recorder.dedup_mut().commit(&mut cx.db)?;
        self.hosts.frontier_mut().commit(&mut cx.db)?;
        cx.revisits.flush(&mut cx.db)?;
        cx.shells.commit(&mut cx.db, &cx.totals)?;
        cx.troubles.commit(&mut cx.db)?;
        self.refresh.commit(&mut cx.db)?;
        let meta = CrawlMetaRef {
            committed: point,
            totals: &cx.totals,
            run: cx.run,
            page_limits_hash: self.hosts.page_limits_hash(),
            admission_rules: cx.config.admission_rules(),
            plugins: cx.plugins,
            scoring: self.admission.scoring(),
            reparses: &self.reparses,
            rechecks: &cx.rechecks,
            recheck: &self.recheck,
            revisits: &cx.revisits,
            recrawl: &self.recrawl,
            controls: &cx.controls,
            recently_parked: self.hosts.recently_parked(),
        };
        meta.save(&mut cx.db)?;
        cx.db.seal()
    }

    /// Queues the commands that are due, with at most `room` new requests among them. Returns
    /// when to call again if no event comes first.
    pub fn poll(&mut self, now: Time, room: usize) -> Result<Option<Time>> {
        self.cx.now = now;
        self.robots.expire_remote(&mut self.hosts, &mut self.cx)?;
        self.requests().fail_abandoned()?;

        let mut next_request = None;
        let mut next_revisit = None;
        let mut next_sorting = None;
        let is_revisiting = self.recrawl.is_revisiting(&self.cx);
        if room > 0 && !self.cx.controls.is_paused() && self.view().has_room() {
            if self.dispatcher.suspects_outage() {
                next_request = self.requests().probe_network()?;
            } else {
                next_request = self.requests().start_due(room, is_revisiting)?;
                if !self.hosts.is_halted(is_revisiting, &self.cx) {
                    next_sorting = self.hosts.sort_waiting(&mut self.cx)?;
                }
                let refresh_file = self.refresh.first_file();
                next_revisit = self.recrawl.poll(refresh_file, &mut self.cx)?;
            }
        }

        let next_batch = self.admission.start_scoring(
            self.dispatcher.has_responses_in_progress(),
            self.hosts.is_halted(is_revisiting, &self.cx),
            &mut self.hosts,
            &mut self.cx,
        )?;
        self.reparses.start_jobs(&mut self.cx.commands);
        self.requests().fail_abandoned()?;
        let wakeups = [next_request, next_revisit, next_sorting, next_batch];
        Ok(wakeups.into_iter().flatten().min())
    }

    /// Starts a pass over the journal if one is due, and returns the offset to read from.
    ///
    /// Ask just before a commit, and start reading once that is on disk. Send each event as
    /// `Event::Recheck`, and then `Event::RecheckEnded`.
    pub fn start_recheck(&mut self, now: Time) -> Option<u64> {
        self.cx.now = now;
        let is_idle = self.view().is_idle();
        self.recheck.start(is_idle, &self.hosts, &mut self.cx)
    }

    /// Starts the refresh that the journal asks for, or goes on with it. Returns whether an
    /// earlier run began it.
    ///
    /// Call once the replay has ended. If this run was given `--refresh`, `requested` is its first
    /// archive file.
    pub fn resume_refresh(&mut self, requested: Option<u32>) -> Result<bool> {
        self.refresh.resume(
            requested,
            &mut self.recrawl,
            &mut self.admission,
            &mut self.cx,
        )
    }

    /// Makes the pages that need a browser due for a revisit. Call once the replay has ended.
    pub fn refresh_unrendered(&mut self) -> Result<()> {
        let cx = &mut self.cx;
        cx.shells
            .start_refresh(&mut cx.db, &mut cx.urls, &mut cx.revisits)
    }

    /// Call after each poll of a run that fetches.
    pub fn end_refresh_if_done(&mut self) -> Result<()> {
        if self.cx.shells.is_refreshing() && self.view().is_idle() {
            self.cx.shells.end_refresh();
        }
        // Under `--recrawl` the crawl may never be idle, so the refresh ends at once. If it stayed
        // open, the next `--refresh` would only continue it.
        let is_done = self.recrawl.is_refreshing()
            && (self.view().is_idle() || self.cx.config.recrawl.is_some());
        if !is_done {
            return Ok(());
        }
        self.refresh
            .end(&mut self.recrawl, &mut self.admission, &mut self.cx)
    }

    /// Takes the commands that the driver must carry out.
    pub fn take_commands(&mut self) -> Vec<Command> {
        std::mem::take(&mut self.cx.commands)
    }

    /// Takes the events that the driver must write to the journal.
    pub fn take_journal_events(&mut self) -> Vec<JournalEvent> {
        std::mem::take(&mut self.cx.events)
    }

    /// Adds a journal event of the driver's own, so that it keeps its place among the core's.
    pub fn push_journal_event(&mut self, event: JournalEvent) {
        self.cx.events.push(event);
    }

    /// The cache by which workers drop links that the core has lately seen.
    pub fn seen_cache(&self) -> Arc<SeenCache> {
        self.admission.seen_cache().clone()
    }

    pub fn view(&self) -> View<'_> {
        View {
            cx: &self.cx,
            hosts: &self.hosts,
            admission: &self.admission,
            dispatcher: &self.dispatcher,
            subresources: &self.subresources,
            reparses: &self.reparses,
            dedup: self.recorder.dedup(),
            recheck: &self.recheck,
            recrawl: &self.recrawl,
        }
    }

    pub fn url_record(&mut self, url: &str) -> Result<Option<UrlRecord>> {
        let id = self.cx.url_id(url);
        self.cx.urls.get(id.key)
    }

    /// All that the core has on one URL, for `why`.
    pub fn url_status(&mut self, url: &str, now: Time) -> Result<UrlStatus> {
        self.cx.now = now;
        let host = self.view().any_host(UrlParts::of(url).host, now)?;
        url::status(url, host, &self.admission, &mut self.hosts, &mut self.cx)
    }

    /// The operations by which a node of a cluster gains and loses partitions.
    pub fn partitioning(&mut self, now: Time) -> Partitioning<'_> {
        self.cx.now = now;
        let has_work_left = self.view().has_work_left();
        Partitioning {
            has_work_left,
            cx: &mut self.cx,
            hosts: &mut self.hosts,
            admission: &mut self.admission,
            robots: &mut self.robots,
            subresources: &mut self.subresources,
            dedup: self.recorder.dedup_mut(),
            recrawl: &mut self.recrawl,
        }
    }

    fn requests(&mut self) -> Requests<'_> {
        Requests {
            cx: &mut self.cx,
            hosts: &mut self.hosts,
            admission: &mut self.admission,
            dispatcher: &mut self.dispatcher,
            robots: &mut self.robots,
            subresources: &mut self.subresources,
        }
    }

    /// Lets a test put the core in a state that is hard to reach by events.
    #[cfg(test)]
    pub(crate) fn internals(&mut self) -> (&mut Hosts, &mut Context) {
        (&mut self.hosts, &mut self.cx)
    }
}
