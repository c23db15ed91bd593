//! The core itself, which owns the parts and hands each event to the right one.

use std::sync::Arc;

use anyhow::Result;
use crawlhost_model::journal::{Action, JournalEvent, RefusalCause};
use crawlhost_model::link::{CaptureLocation, HostId, Key, Link, LinkKind, UrlId, UrlParts};
use crawlhost_model::page::{Outlink, ParsedPage};
use crawlhost_model::request::{ActiveRequest, FetchError, Purpose, ResponseMeta};
use crawlhost_model::seen_cache::SeenCache;
use crawlhost_model::session::Reading;
use crawlhost_state::{Db, WriteBatch};
use crawlhost_util::clock::Time;

use crate::admission::{Admission, outlinks};
use crate::capture::recorder::{CaptureInfo, ParsedCapture, Recorder};
use crate::capture::{terms, views, walls};
use crate::command::{Command, Reparse};
use crate::config::{CoreConfig, PluginHashes};
use crate::context::{CommitPoint, Context};
use crate::dispatch::Dispatcher;
use crate::event::Event;
use crate::hosts::Hosts;
use crate::meta::{CrawlMeta, CrawlMetaRef};
use crate::partition::node::Partitioning;
use crate::recheck::pass::Recheck;
use crate::recheck::wanted::CAUSES_FROM_SETTINGS;
use crate::reparse::ReparseQueue;
use crate::replay;
use crate::requests::Requests;
use crate::requests::robots::{self, RobotsFetcher};
use crate::requests::subresources::{self, Subresources};
use crate::revisit::recrawl::Recrawl;
use crate::revisit::refresh::Refresh;
use crate::router::{HostMessage, Router};
use crate::session::errand;
use crate::session::lapse::{self, Outcome};
use crate::status::url::{self, UrlStatus};
use crate::status::view::View;
use crate::tables::dedup::DedupKey;
use crate::tables::scope::ScopeTable;
use crate::tables::shells::Shells;
use crate::tables::urls::{UrlRecord, UrlState, UrlTable};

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

    pub fn handle(&mut self, event: Event, now: Time) -> Result<()> {
        self.cx.now = now;
        let Self {
            cx,
            hosts,
            admission,
            ..
        } = self;
        match event {
            Event::Seeds(urls) => {
                cx.events
                    .extend(urls.iter().cloned().map(JournalEvent::Seed));
                for url in urls {
                    admission.add_seed(url, hosts, cx)?;
                }
            }
            Event::Control(action) => self.on_control(action)?,
            Event::Reconfigured(config) => self.on_reconfigured(*config)?,
            Event::Pruning(events) => {
                for event in events {
                    match event {
                        JournalEvent::Pruned { link, place } => self.on_pruned(link, place)?,
                        other => self.cx.events.push(other),
                    }
                }
            }
            Event::PluginsChanged(plugins) => self.on_plugins_changed(plugins)?,
            Event::Resolved { host, answer } => {
                self.dispatcher.finish_lookup(host, answer, hosts, cx)?;
            }
            Event::Captured {
                request,
                info,
                page,
            } => self.on_captured(request, info, page)?,
            Event::Discarded(request) => self.fetch_again(request.id)?,
            Event::Walled(ActiveRequest { id, link, .. }, wall) => {
                self.dispatcher.finish_response();
                walls::keep_earlier_capture(id, &link, wall, admission, hosts, cx)?;
            }
            Event::ConfirmedCaptureLost(ActiveRequest { id, .. }) => {
                if let Some(pending) = hosts.get(id.host, cx)?.pending_mut(id.key) {
                    pending.link.drop_validators();
                }
                self.fetch_again(id)?;
            }
            Event::Scored(verdicts) => admission.finish_scoring(verdicts, hosts, cx)?,
            Event::Reparsed { job, result } => self.on_reparsed(job, result)?,
            Event::RevisitsLoaded(results) => self.recrawl.on_loaded(results, admission, cx)?,
            Event::SubresourceWanted(wanted) => self.subresources.request(wanted, hosts, cx)?,
            Event::RenderBacklog { host, is_full } => self.on_render_backlog(host, is_full)?,
            Event::Recheck(event) => {
                self.recheck
                    .on_event(event, &mut self.reparses, admission, hosts, cx)?;
            }
            Event::RecheckEnded => {
                self.recheck.finish();
                admission.seen_cache().clear();
            }
            Event::ReplayEvent { event, offset } => self.replay_event(event, offset)?,
            Event::ReplayCapture(capture) => self.record(capture, true)?,
            Event::ReplayEnded => cx.rechecks.drop_needless(&cx.urls),
            Event::Messages(messages) => {
                for message in messages {
                    self.on_message(message)?;
                }
            }
        }
        self.requests().fail_abandoned()
    }

    /// Handles the result of a request. Returns whether to keep the response. If so, the driver
    /// parses it, calls [`Self::annotate`], archives it and sends [`Event::Captured`].
    pub fn finish_request(
        &mut self,
        request: &ActiveRequest,
        result: Result<ResponseMeta, FetchError>,
        now: Time,
    ) -> Result<bool> {
        self.cx.now = now;
        self.requests().finish(request, result)
    }

    /// Handles what the `login` plugin has read from a response that was to be kept, and whose
    /// request has a session's tag. Returns whether to keep it still.
    pub fn finish_reading(
        &mut self,
        request: &ActiveRequest,
        reading: &Reading,
        now: Time,
    ) -> Result<bool> {
        self.cx.now = now;
        let Self { cx, hosts, .. } = self;
        let session = &mut self.dispatcher.session;
        if let Purpose::Session = request.purpose {
            errand::on_reading(session, reading, hosts, cx)?;
            self.dispatcher.finish_response();
            return Ok(false);
        }
        let tag = request.session.unwrap_or_default();
        match lapse::judge(session, request, tag, reading, hosts, cx)? {
            Outcome::Keep => return Ok(true),
            Outcome::Retry => self.fetch_again(request.id)?,
            Outcome::SetAside => {
                self.dispatcher.finish_response();
                lapse::set_aside(request.id, hosts, cx)?;
            }
            Outcome::Closed => {
                self.dispatcher.finish_response();
                lapse::give_up(request, &mut self.admission, hosts, cx)?;
            }
        }
        Ok(false)
    }

    /// In a cluster, returns what to look up on other nodes before [`Self::annotate`].
    pub fn unknown_dedup_keys(
        &mut self,
        link: &Link,
        payload: Option<Key>,
        page: &ParsedPage,
    ) -> Result<Vec<DedupKey>> {
        self.recorder.unknown_keys(link, payload, page)
    }

    /// Compares a page with the rest of the crawl and fills in its annotations, before it is
    /// archived. Returns the location of a near-duplicate, whose URL the driver must put in the
    /// annotations.
    pub fn annotate(
        &mut self,
        request: &mut ActiveRequest,
        payload: Option<Key>,
        page: &mut ParsedPage,
    ) -> Result<Option<CaptureLocation>> {
        self.recorder
            .annotate(request, payload, page, &mut self.hosts, &mut self.cx)
    }

    /// Starts a pass over the journal if one is due, and returns the offset to read from.
    ///
    /// Ask just before a commit, and start reading once that is on disk. Send each event as
    /// [`Event::Recheck`], and then [`Event::RecheckEnded`].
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

    fn on_control(&mut self, action: Action) -> Result<()> {
        let offset = self.cx.journal_offset();
        replay::apply_control(&action, offset, &mut self.hosts, &mut self.cx)?;
        self.cx.events.push(JournalEvent::Control(action));
        Ok(())
    }

    fn on_reconfigured(&mut self, new: CoreConfig) -> Result<()> {
        let config = &mut self.cx.config;
        config.limits = new.limits;
        config.overrides = new.overrides;
        config.per_ip = new.per_ip;
        config.connections = new.connections;
        // A node's page limit is the share that the cluster gives it.
        if !self.cx.router.is_in_cluster() {
            config.max_pages = new.max_pages;
        }
        self.dispatcher.set_capacity(new.connections);
        self.hosts.apply_config(&mut self.cx)
    }

    fn on_plugins_changed(&mut self, plugins: PluginHashes) -> Result<()> {
        let cx = &mut self.cx;
        let old = cx.plugins;
        cx.plugins = plugins.after(old);
        if old.filters != plugins.filters {
            self.admission.on_filters_changed();
            cx.recheck_now(&[RefusalCause::Filter, RefusalCause::Unjudged]);
        }
        if plugins.lacks_classifier {
            cx.recheck_now(&[RefusalCause::View]);
        }
        if old.handlers != plugins.handlers {
            cx.rechecks.add_unread(Some(cx.now));
            self.reparses.repeat_started();
        }
        self.hosts.rescore(cx)
    }

    fn on_render_backlog(&mut self, host: Option<HostId>, is_full: bool) -> Result<()> {
        let Some(id) = host else {
            self.subresources.set_render_queue_full(is_full);
            return Ok(());
        };
        self.hosts.get(id, &self.cx)?.runtime.awaits_browser = is_full;
        self.hosts.schedule(id, &mut self.cx)
    }

    /// Gives up a response that was to be archived, and makes its URL due again.
    fn fetch_again(&mut self, id: UrlId) -> Result<()> {
        self.dispatcher.finish_response();
        self.hosts.mark_for_retry(id, &self.cx)?;
        self.hosts.schedule(id.host, &mut self.cx)
    }

    fn on_pruned(&mut self, link: Link, location: CaptureLocation) -> Result<()> {
        replay::forget_capture(&link, location, &mut self.hosts, &mut self.cx)?;
        self.cx.events.push(JournalEvent::Pruned {
            link,
            place: location,
        });
        if self.recrawl.is_revisiting(&self.cx) {
            self.cx.rechecks.add_uncaptured();
        }
        Ok(())
    }

    fn on_captured(
        &mut self,
        request: ActiveRequest,
        info: CaptureInfo,
        mut page: ParsedPage,
    ) -> Result<()> {
        let Self { cx, hosts, .. } = self;
        let ActiveRequest { id, link, .. } = request;
        self.dispatcher.finish_response();
        if let Some(file) = page.robots.take()
            && let Purpose::Robots(fetch) = request.purpose
            && !page.is_redirect
        {
            self.robots.finish(fetch, Ok(file), hosts, cx)?;
        }
        // If the handlers changed while the page was in flight, the recheck for that swap may have
        // missed it, so ask for another.
        let pending = hosts.get(id.host, cx)?.pending(id.key);
        if page.is_unread && pending.is_some_and(|url| url.handlers != cx.plugins.handlers) {
            cx.rechecks.add_unread(Some(cx.now));
        }
        let capture = ParsedCapture {
            id,
            link,
            info,
            page,
        };
        self.record(capture, false)
    }

    /// Applies a capture to the state. A replay takes the same steps as a live fetch.
    fn record(&mut self, mut capture: ParsedCapture, is_replayed: bool) -> Result<()> {
        let Self {
            cx,
            hosts,
            admission,
            ..
        } = self;
        cx.totals.archive_bytes += capture.info.size;
        if capture.page.annotations.is_superseded {
            return Ok(());
        }
        if capture.link.kind == LinkKind::Subresource {
            return self.subresources.on_captured(capture, cx);
        }
        if capture.has_changed() == Some(false) {
            capture.page.leave_scope_alone();
        }
        // Only the site itself can say what may be fetched, and not a file that was imported.
        if let Some(file) = &capture.page.robots
            && !capture.page.is_redirect
            && capture.page.annotations.source.is_none()
        {
            robots::replay(&capture.link, file, capture.info.at, hosts, cx)?;
        }
        if let Some(new_terms) = capture.page.terms.take() {
            terms::update(&capture.link, &new_terms, capture.info.at, cx)?;
        }
        let mut seed_target = None;
        if capture.link.kind != LinkKind::Robots {
            let record = self
                .recorder
                .record(&capture, &mut self.reparses, hosts, cx)?;
            admission
                .seeds_mut()
                .on_capture(&capture.link, &record, &capture.page);
            walls::on_archived(&capture, is_replayed, hosts, cx)?;
            views::learn(&capture, is_replayed, admission, hosts, cx)?;
            if capture.page.is_redirect && record.is_seed_or_its_target(&capture.link) {
                seed_target = capture.page.links.first().cloned();
            }
        }
        let ParsedCapture { id, link, page, .. } = capture;
        outlinks::follow(id, &link, page, admission, hosts, cx)?;
        if let Some(target) = seed_target {
            admission.seeds_mut().mark_redirect_target(&target, cx)?;
        }
        hosts.schedule(id.host, cx)
    }

    fn on_reparsed(&mut self, job: Reparse, result: Option<(Link, ParsedPage)>) -> Result<()> {
        let Self {
            cx,
            hosts,
            admission,
            ..
        } = self;
        self.reparses.finish(job);
        let Some((link, mut page)) = result else {
            return Ok(());
        };
        let id = cx.url_id(&link.url);
        if page.needs_refetch
            && cx.router.owns(id.host)
            && let Some(record) = cx.urls.get(id.key)?
            && record.state == UrlState::Fetched
        {
            admission.enqueue(id, link, record, cx);
            return Ok(());
        }
        page.leave_scope_alone();
        outlinks::follow(id, &link, page, admission, hosts, cx)
    }

    fn replay_event(&mut self, event: JournalEvent, offset: u64) -> Result<()> {
        match event {
            JournalEvent::Refresh { first_file } => self.refresh.replay_start(first_file),
            JournalEvent::Refreshed { .. } => self.refresh.replay_end(&mut self.recrawl),
            other => replay::apply(
                other,
                offset,
                &mut self.admission,
                &mut self.hosts,
                &mut self.cx,
            )?,
        }
        Ok(())
    }

    fn on_message(&mut self, message: HostMessage) -> Result<()> {
        let Self {
            cx,
            hosts,
            admission,
            ..
        } = self;
        let host = message.host(&cx.config.partitioner);
        // The partition may have moved on since the message was sent.
        let Some(message) = cx.router.route(host, message, |message| message) else {
            return Ok(());
        };
        let outlink = |link: Link, rank_share| Outlink {
            id: UrlId::on_host(host, &link.url),
            link,
            rank_share,
        };
        match message {
            HostMessage::Link(link) => admission.add_link(outlink(link, None), hosts, cx)?,
            HostMessage::RankedLink(link, share) => {
                admission.add_link(outlink(link, Some(share)), hosts, cx)?;
            }
            HostMessage::Fingerprint(key, entry) => self.recorder.dedup_mut().add(key, entry),
            HostMessage::Seed(url) => {
                cx.events.push(JournalEvent::Seed(url.clone()));
                admission.add_seed(url, hosts, cx)?;
            }
            HostMessage::SeedRedirect(url) => {
                cx.scope.add_redirect_target(host, &UrlParts::of(&url))?;
                admission.on_scope_grown(cx);
            }
            HostMessage::FetchRobots(fetch) => robots::enqueue(host, fetch, hosts, cx)?,
            HostMessage::RobotsResult { fetch, result } => {
                self.robots.finish(fetch, result, hosts, cx)?;
            }
            HostMessage::Pruned { link, location } => self.on_pruned(link, location)?,
            HostMessage::FetchSubresource(wanted) => {
                self.subresources.request(wanted, hosts, cx)?;
            }
            HostMessage::SubresourceResult {
                page_host,
                url,
                result,
            } => subresources::answer(page_host, url, result, cx),
        }
        Ok(())
    }

    /// Lets a test put the core in a state that is hard to reach by events.
    #[cfg(test)]
    pub(crate) fn internals(&mut self) -> (&mut Hosts, &mut Context) {
        (&mut self.hosts, &mut self.cx)
    }
}
