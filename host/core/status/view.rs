//! A read-only view of the core: whether it has work, and its counts. `hosts.rs` has more methods.

use anyhow::Result;
use crawlhost_model::link::Partitions;
use crawlhost_state::Db;
use crawlhost_util::clock::Time;

use crate::admission::Admission;
use crate::config::CoreConfig;
use crate::context::{CommitPoint, Context};
use crate::dispatch::Dispatcher;
use crate::hosts::Hosts;
use crate::partition::node::NodeActivity;
use crate::recheck::pass::Recheck;
use crate::reparse::ReparseQueue;
use crate::requests::subresources::Subresources;
use crate::revisit::recrawl::{self, Recrawl};
use crate::tables::dedup::DedupIndex;
use crate::tables::troubles::Failure;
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
    pub error_pages: u64,
    pub requests: usize,
    pub active_hosts: usize,
    pub waiting_hosts: u64,
    pub parked_hosts: u64,
    pub retired_hosts: u64,
    pub hosts_in_trouble: u64,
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

    pub(super) fn is_halted(self) -> bool {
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
            error_pages: self.cx.troubles.error_pages(),
            requests: self.dispatcher.requests_in_flight(),
            active_hosts: frontier.active_hosts(),
            waiting_hosts: frontier.waiting_hosts(),
            parked_hosts: frontier.parked_hosts(),
            retired_hosts: frontier.retired_hosts(),
            hosts_in_trouble: self.cx.troubles.host_count(),
            at_page_limit: self.hosts.is_at_page_limit(self.cx),
            at_connection_limit: self.dispatcher.is_full(),
            next_revisit: recrawl::next_due(self.cx),
        }
    }

    /// The reasons for which some URL is held.
    pub fn refusals(self) -> impl Iterator<Item = &'a RefusalCount> {
        self.cx.urls.refusals()
    }

    /// The latest URLs that went wrong, the newest first.
    pub fn failures(self) -> impl Iterator<Item = &'a Failure> {
        self.cx.troubles.failures()
    }

    pub fn blocked(self) -> impl Iterator<Item = &'a str> {
        self.cx.controls.blocked()
    }

    /// The name under which a host is blocked, if it is.
    pub fn blocked_as(self, host: &str) -> Option<&str> {
        self.cx.controls.blocked_as(host)
    }
}
