//! A read-only view of the core: whether it has work, its counts, and what each host waits for.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use crawlhost_model::link::{HostId, Partitions};
use crawlhost_state::Db;
use crawlhost_util::clock::Time;
use serde::{Deserialize, Serialize};

use crate::admission::Admission;
use crate::config::CoreConfig;
use crate::context::{CommitPoint, Context};
use crate::dispatch::Dispatcher;
use crate::frontier::host::{Host, HostState};
use crate::frontier::wait::{self, Wait};
use crate::hosts::Hosts;
use crate::partition::node::NodeActivity;
use crate::recheck::pass::Recheck;
use crate::reparse::ReparseQueue;
use crate::requests::subresources::Subresources;
use crate::revisit::recrawl::{self, Recrawl};
use crate::tables::dedup::DedupIndex;
use crate::tables::urls::RefusalCount;
use crate::totals::Totals;

/// These queues are in memory, so past these lengths the core takes on no more work.
const MAX_LINKS_TO_SCORE: usize = 16_384;
const MAX_REPARSES: usize = 1024;

#[derive(Debug)]
pub struct Status {
    pub totals: Totals,
    pub known: u64,
    pub queued: u64,
    pub failed: u64,
    pub requests: usize,
    pub active_hosts: usize,
    pub waiting_hosts: u64,
    pub parked_hosts: u64,
    pub retired_hosts: u64,
    pub at_page_limit: bool,
    pub at_connection_limit: bool,
    /// When the next page is due, under `--recrawl`.
    pub next_revisit: Option<Time>,
}

impl Status {
    /// The hosts at their own page limit. At the crawl's limit every host is retired, so none
    /// counts.
    pub fn hosts_at_own_limit(&self) -> u64 {
        if self.at_page_limit {
            0
        } else {
            self.retired_hosts
        }
    }
}

/// One host of a crawl. It serialises to what `crawlhost status HOST --json` prints.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HostView {
    /// The host's name.
    pub host: String,
    /// Its pages that were fetched or given up.
    pub fetched: u64,
    /// Its URLs that wait to be fetched.
    pub queued: u64,
    /// Its requests that are under way.
    pub in_flight: u32,
    /// What keeps it from its next request.
    pub waits_for: Wait,
    /// The same, in words.
    pub explanation: String,
    /// How long that wait will last, if it is for a time.
    pub wait_seconds: Option<f64>,
    /// The delay in force, including `Crawl-delay` and what is added while the host struggles.
    pub delay_seconds: f64,
    /// The most requests that it may have at once.
    pub per_host: u32,
    /// Its page limit.
    pub max_pages: Option<u64>,
    /// What last went wrong.
    pub last_error: Option<String>,
}

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub(crate) cx: &'a Context,
    pub(crate) hosts: &'a Hosts,
    pub(crate) admission: &'a Admission,
    pub(crate) dispatcher: &'a Dispatcher,
    pub(crate) subresources: &'a Subresources,
    pub(crate) reparses: &'a ReparseQueue,
    pub(crate) dedup: &'a DedupIndex,
    pub(crate) recheck: &'a Recheck,
    pub(crate) recrawl: &'a Recrawl,
}

impl<'a> View<'a> {
    pub fn config(self) -> &'a CoreConfig {
        &self.cx.config
    }

    /// How much of the archive and the journal the last commit reflects.
    pub fn committed(self) -> CommitPoint {
        self.cx.committed
    }

    /// The hosts and their queues as of the last commit, for reading on another thread.
    pub fn db_snapshot(self) -> Result<Db> {
        self.cx.db.view_of_last_commit()
    }

    // Whether there is work.

    pub fn has_commands(self) -> bool {
        !self.cx.commands.is_empty()
    }

    pub fn has_journal_events(self) -> bool {
        !self.cx.events.is_empty()
    }

    pub fn requests_in_flight(self) -> usize {
        self.dispatcher.requests_in_flight()
    }

    /// Whether every request has been answered, and its response recorded.
    pub fn has_no_requests(self) -> bool {
        self.dispatcher.requests_in_flight() == 0 && !self.dispatcher.has_responses_in_progress()
    }

    /// Whether more links may be fed in without memory growing.
    pub fn has_room(self) -> bool {
        self.admission.scoring().len() < MAX_LINKS_TO_SCORE
            && self.reparses.len() < MAX_REPARSES
            && !self.cx.router.is_backed_up()
    }

    /// Whether the links that were fed in have all been queued or held.
    pub fn has_no_pending_links(self) -> bool {
        self.admission.scoring().len() == 0 && self.reparses.len() == 0
    }

    /// Whether there is nothing to fetch, now or after a wait. A recheck may still find something.
    pub fn is_idle(self) -> bool {
        let is_out_of_urls = !self.has_hosts_with_work() && self.recrawl.is_settled(self.cx);
        self.has_no_requests()
            && self.has_no_pending_links()
            && (is_out_of_urls || self.is_halted())
    }

    /// Whether the crawl must go on when it is idle, since pages will come due.
    pub fn awaits_revisits(self) -> bool {
        // A node's totals leave out the pages that it took over.
        let answered = if self.cx.router.is_in_cluster() {
            self.cx.urls.answered()
        } else {
            self.cx.totals.answered
        };
        self.cx.config.recrawl.is_some() && answered > 0
    }

    pub fn is_paused(self) -> bool {
        self.cx.controls.is_paused()
    }

    /// Whether our own network is down.
    pub fn is_offline(self) -> bool {
        self.dispatcher.is_offline()
    }

    /// Why no seed gave a page, if that makes the run a failure. Ask once it is out of work.
    pub fn seed_failure(self) -> Option<String> {
        self.admission.seeds().failure(self.hosts, self.cx)
    }

    /// Why the crawl cannot sign in or stay signed in. The run must then stop.
    pub fn session_failure(self) -> Option<&'a str> {
        self.dispatcher.session.failure()
    }

    /// Why the session makes the run a failure, if it does. Ask once the run has ended.
    pub fn final_session_failure(self) -> Option<String> {
        match self.session_failure() {
            Some(cause) => Some(cause.into()),
            None => self
                .dispatcher
                .session
                .late_failure()
                .filter(|_| self.is_idle()),
        }
    }

    fn is_halted(self) -> bool {
        let is_revisiting = self.recrawl.is_revisiting(self.cx);
        self.hosts.is_halted(is_revisiting, self.cx)
    }

    fn has_hosts_with_work(self) -> bool {
        let frontier = self.hosts.frontier();
        frontier.active_hosts() > 0 || frontier.has_waiting()
    }

    // As a node of a cluster.

    fn has_work_to_start(self) -> bool {
        self.has_hosts_with_work() || self.recheck.is_pending(self.cx)
    }

    pub(crate) fn has_work_left(self) -> bool {
        !self.is_idle() || self.has_work_to_start() || self.lacks_pages()
    }

    /// Whether the node has work, but has used up its share of the page limit.
    pub fn lacks_pages(self) -> bool {
        let has_retired_hosts =
            self.cx.config.limits.is_crawl_full && self.hosts.frontier().retired_hosts() > 0;
        self.hosts.is_at_page_limit(self.cx) && (self.has_work_to_start() || has_retired_hosts)
    }

    pub fn activity(self) -> NodeActivity {
        if !self.is_idle() || self.awaits_revisits() {
            NodeActivity::Busy
        } else if self.lacks_pages() {
            NodeActivity::Halted
        } else if self.has_work_to_start() {
            NodeActivity::Busy
        } else {
            NodeActivity::Idle
        }
    }

    /// The partitions that the node no longer owns, but has not yet released.
    pub fn leaving(self) -> Partitions {
        match &self.cx.delta {
            Some(delta) => delta.held() - self.cx.router.owned(),
            None => Partitions::default(),
        }
    }

    /// Whether a checkpoint would have anything in it.
    pub fn has_changes(self) -> bool {
        let has_logged = self
            .cx
            .delta
            .as_ref()
            .is_some_and(|delta| !delta.is_empty());
        has_logged
            || self.dedup.has_changes()
            || self.cx.urls.has_changes()
            || !self.leaving().is_empty()
    }

    // Counts.

    pub fn totals(self) -> &'a Totals {
        &self.cx.totals
    }

    pub fn status(self) -> Status {
        let frontier = self.hosts.frontier();
        Status {
            totals: self.cx.totals.clone(),
            known: self.cx.urls.known(),
            queued: self.cx.urls.queued(),
            failed: self.cx.urls.failed(),
            requests: self.dispatcher.requests_in_flight(),
            active_hosts: frontier.active_hosts(),
            waiting_hosts: frontier.waiting_hosts(),
            parked_hosts: frontier.parked_hosts(),
            retired_hosts: frontier.retired_hosts(),
            at_page_limit: self.hosts.is_at_page_limit(self.cx),
            at_connection_limit: self.dispatcher.is_full(),
            next_revisit: recrawl::next_due(self.cx),
        }
    }

    /// The reasons for which some URL is held.
    pub fn refusals(self) -> impl Iterator<Item = &'a RefusalCount> {
        self.cx.urls.refusals()
    }

    pub fn blocked(self) -> impl Iterator<Item = &'a str> {
        self.cx.controls.blocked()
    }

    /// The name under which a host is blocked, if it is.
    pub fn blocked_as(self, host: &str) -> Option<&str> {
        self.cx.controls.blocked_as(host)
    }

    // Hosts.

    /// The host with this name, or `None` if the crawl has never had work for it.
    pub fn host(self, name: &str, now: Time) -> Result<Option<HostView>> {
        let id = self.cx.host_id(name);
        self.hosts.frontier().peek(&self.cx.db, id, |host| {
            let is_known = !host.name.is_empty() || self.blocked_as(name).is_some();
            is_known.then(|| self.describe(id, name, host, now))
        })
    }

    /// Like [`Self::host`], but an unknown host is shown with its settings and no counts.
    pub(crate) fn any_host(self, name: &str, now: Time) -> Result<HostView> {
        let id = self.cx.host_id(name);
        let frontier = self.hosts.frontier();
        frontier.peek(&self.cx.db, id, |host| self.describe(id, name, host, now))
    }

    /// Of the active hosts whose names contain `text`, those with the longest queues.
    pub fn busiest_hosts(self, text: &str, limit: usize, now: Time) -> Vec<HostView> {
        let matching = self
            .active_hosts()
            .filter(|(_, host)| host.name.contains(text));
        let mut hosts: Vec<_> = matching.collect();
        hosts.sort_by_cached_key(|(id, host)| (Reverse(host.queue.len()), *id));
        hosts
            .into_iter()
            .take(limit)
            .map(|(id, host)| self.describe(id, &host.name, host, now))
            .collect()
    }

    /// The latest few hosts to be parked that have not recovered.
    pub fn recently_parked(self, now: Time) -> Result<Vec<HostView>> {
        let frontier = self.hosts.frontier();
        let mut parked = Vec::new();
        for &id in self.hosts.recently_parked() {
            let view = frontier.peek(&self.cx.db, id, |host| {
                self.describe(id, &host.name, host, now)
            })?;
            if view.waits_for == Wait::Parked {
                parked.push(view);
            }
        }
        Ok(parked)
    }

    /// How many active hosts wait for each thing.
    pub fn waits(self, now: Time) -> BTreeMap<Wait, u64> {
        let mut counts = BTreeMap::new();
        for (id, host) in self.active_hosts() {
            let (wait, _) = self.wait_of(id, &host.name, host, now);
            *counts.entry(wait).or_default() += 1;
        }
        counts
    }

    fn active_hosts(self) -> impl Iterator<Item = (HostId, &'a Host)> {
        let hosts = self.hosts.frontier().in_memory();
        hosts.filter(|(_, host)| host.state == HostState::Active)
    }

    /// What the host waits for, and until when. A cause that holds the whole crawl back goes
    /// before one of the host's own.
    fn wait_of(self, id: HostId, name: &str, host: &Host, now: Time) -> (Wait, Option<Time>) {
        let limits = &self.cx.config.limits;
        let (own_wait, until) = wait::of_host(host, limits, self.hosts.unseen_contact(), now);
        let is_retired_by_crawl = limits.is_crawl_full && host.state == HostState::Retired;
        let wait = match own_wait {
            _ if self.blocked_as(name).is_some() => Wait::Blocked,
            Wait::Nothing if self.admission.scoring().count_for(id) > 0 => Wait::Processing,
            Wait::Nothing | Wait::Parked => own_wait,
            _ if self.is_halted() || is_retired_by_crawl => Wait::PageLimit,
            Wait::HostLimit => own_wait,
            _ if self.is_paused() => Wait::Paused,
            Wait::Turn if self.subresources.is_render_queue_full() => Wait::Browser,
            Wait::Turn if self.hosts.awaits_ip_slot(id) => Wait::Address,
            _ => return (own_wait, until),
        };
        (wait, None)
    }

    fn describe(self, id: HostId, name: &str, host: &Host, now: Time) -> HostView {
        let (waits_for, until) = self.wait_of(id, name, host, now);
        let config = &self.cx.config;
        let limits = config.overrides.of(name).apply_to(&config.limits);
        let being_scored = self.admission.scoring().count_for(id);
        let seconds = |span: Duration| span.as_millis() as f64 / 1000.0;
        HostView {
            host: name.into(),
            fetched: host.pages,
            queued: host.queue.len() + host.pending.len() as u64 + being_scored,
            in_flight: host.runtime.in_flight,
            waits_for,
            explanation: waits_for.explain().into(),
            wait_seconds: until.map(|until| seconds(until - now)),
            delay_seconds: seconds(host.delay(&limits) + host.politeness.strain()),
            per_host: limits.per_host,
            max_pages: if limits.is_crawl_full {
                None
            } else {
                limits.max_pages
            },
            last_error: host.last_error.clone(),
        }
    }
}
