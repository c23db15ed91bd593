//! Moves hosts between idle, waiting, active, parked and retired, and tells the scheduler what each
//! active host can do.

use std::collections::VecDeque;
use std::net::IpAddr;

use anyhow::Result;
use crawlhost_model::journal::JournalEvent;
use crawlhost_model::link::{HostId, Link, LinkKind, OriginId, UrlId, UrlParts};
use crawlhost_model::request::RobotsFetch;
use crawlhost_util::clock::Time;

use crate::context::Context;
use crate::frontier::host::{Host, HostState, PendingUrl, Readiness};
use crate::frontier::limits::MAX_ACTIVE_HOSTS;
use crate::frontier::origin::Permission;
use crate::frontier::queue::Eligibility;
use crate::frontier::wait::trouble_of;
use crate::frontier::{Frontier, Listed};
use crate::schedule::scheduler::Scheduler;

/// How many of the latest hosts to be parked `status` can show.
const MAX_RECENTLY_PARKED: usize = 50;

/// Bounds the work of one poll, so that responses never wait long for the core.
const SORTED_PER_POLL: usize = 256;
/// No waiting host is lined up to be scored again while this many hosts are.
const MAX_TO_RESCORE: usize = 2 * MAX_ACTIVE_HOSTS;

/// Requests that a host will no longer make. Whoever waits for them must be told.
pub struct Abandoned {
    pub host: HostId,
    pub reason: String,
    pub robots_fetches: VecDeque<RobotsFetch>,
    pub subresources: VecDeque<Link>,
    pub has_errand: bool,
}

impl Abandoned {
    fn take_from(id: HostId, host: &mut Host, reason: String) -> Self {
        Self {
            host: id,
            reason,
            robots_fetches: std::mem::take(&mut host.runtime.robots_fetches),
            subresources: std::mem::take(&mut host.runtime.subresources),
            has_errand: std::mem::take(&mut host.runtime.has_errand),
        }
    }
}

pub struct Hosts {
    frontier: Frontier,
    scheduler: Scheduler,
    /// When a killed run or another node may last have made a request that the state does not
    /// record. Every host's delay counts from here too.
    unseen_contact: Time,
    /// Requests that are being fetched or processed, and will count as pages.
    pages_in_flight: u64,
    /// Hash of the page limits that hosts were retired under.
    page_limits_hash: u64,
    /// The newest first. They may have recovered since.
    recently_parked: VecDeque<HostId>,
    /// Hosts whose queues were scored before the last swap of plugins, in the order of their turns.
    to_rescore: VecDeque<HostId>,
    abandoned: VecDeque<Abandoned>,
}

impl Hosts {
    pub fn open(
        page_limits_hash: u64,
        recently_parked: VecDeque<HostId>,
        unseen_contact: Time,
        cx: &mut Context,
    ) -> Result<Self> {
        let mut hosts = Self {
            frontier: Frontier::open(&mut cx.db, cx.config.max_active_hosts)?,
            scheduler: Scheduler::new(cx.config.per_ip),
            unseen_contact,
            pages_in_flight: 0,
            page_limits_hash,
            recently_parked,
            to_rescore: VecDeque::new(),
            abandoned: VecDeque::new(),
        };
        hosts.apply_config(cx)?;
        Ok(hosts)
    }

    /// Applies new delays and limits to every host.
    pub fn apply_config(&mut self, cx: &mut Context) -> Result<()> {
        let hash = cx.config.overrides.page_limits_hash(&cx.config.limits);
        if hash != self.page_limits_hash {
            self.page_limits_hash = hash;
            self.frontier.recall_retired(&mut cx.db)?;
        }
        self.frontier.set_overrides(cx.config.overrides.clone());
        self.scheduler.set_per_ip(cx.config.per_ip);
        for id in self.frontier.active() {
            self.schedule(id, cx)?;
        }
        Ok(())
    }

    pub fn frontier(&self) -> &Frontier {
        &self.frontier
    }

    pub fn frontier_mut(&mut self) -> &mut Frontier {
        &mut self.frontier
    }

    pub fn page_limits_hash(&self) -> u64 {
        self.page_limits_hash
    }

    pub fn recently_parked(&self) -> &VecDeque<HostId> {
        &self.recently_parked
    }

    pub fn unseen_contact(&self) -> Time {
        self.unseen_contact
    }

    pub fn set_unseen_contact(&mut self, at: Time) {
        self.unseen_contact = at;
    }

    /// Loads a host. Whatever is changed through the result is saved at the next commit.
    pub fn get(&mut self, id: HostId, cx: &Context) -> Result<&mut Host> {
        self.frontier.host(&cx.db, id)
    }

    /// Like [`Self::get`], for a host that is about to be given this URL. A new host gets its name.
    pub fn get_for_url(&mut self, id: HostId, url: &str, cx: &Context) -> Result<&mut Host> {
        self.frontier.named_host(&cx.db, id, url)
    }

    /// What the host's robots.txt says of a URL.
    pub fn permission(&mut self, id: HostId, url: &UrlParts, cx: &Context) -> Result<Permission> {
        let origin = self.get(id, cx)?.origin(OriginId::of(url));
        origin.permission(&cx.db, id, cx.config.agent_hash, url.target, cx.now)
    }

    /// The earliest time at which politeness allows the host another request.
    pub fn not_before(&mut self, id: HostId, cx: &Context) -> Result<Time> {
        let host = self.frontier.host(&cx.db, id)?;
        Ok(host.not_before(&cx.config.limits, self.unseen_contact))
    }

    pub fn readiness(&mut self, id: HostId, cx: &Context) -> Result<Readiness> {
        let others_wait = self.frontier.has_waiting();
        let is_outranked = others_wait && self.is_outranked(id, cx)?;
        let host = self.frontier.host(&cx.db, id)?;
        let must_make_way = is_outranked || (others_wait && host.has_had_its_turn());
        Ok(host.readiness(
            &cx.config.limits,
            self.unseen_contact,
            must_make_way,
            cx.now,
        ))
    }

    /// Whether a host has its room only by the order from before the last swap. Otherwise a host
    /// keeps its room for its whole turn, so that its connection is used more than once.
    fn is_outranked(&mut self, id: HostId, cx: &Context) -> Result<bool> {
        let host = self.frontier.host(&cx.db, id)?;
        if !host.runtime.predates_swap {
            return Ok(false);
        }
        let Some(own) = host.queue.best_band(Eligibility::Any) else {
            return Ok(false);
        };
        Ok(!self.frontier.has_room() && Some(own) < self.frontier.best_waiting_band())
    }

    // Moving between states.

    /// Call when the host has new URLs.
    pub fn wake(&mut self, id: HostId, cx: &mut Context) -> Result<()> {
        if self.frontier.is_active(id) {
            return self.schedule(id, cx);
        }
        let host = self.get(id, cx)?;
        if host.state == HostState::Parked && host.has_only_a_dead_port(cx.now) {
            // `activate` would try the dead port again for every new link.
            self.set_state(id, HostState::Active, cx)?;
            self.check_scorers(id, cx)?;
            return self.schedule(id, cx);
        }
        if let HostState::InLine(_) = host.state {
            return self.frontier.update_place(&mut cx.db, id, cx.now);
        }
        let has_revisits = host.state == HostState::Retired
            && host.queue.best_band(Eligibility::Revisits).is_some();
        if host.state != HostState::Idle && !has_revisits {
            return Ok(());
        }
        if self.frontier.has_room() && !self.frontier.has_waiting() {
            self.activate(id, cx)
        } else {
            self.set_state(id, HostState::Waiting, cx)
        }
    }

    /// Makes the host active at once, even if it is parked or others are waiting.
    pub fn activate(&mut self, id: HostId, cx: &mut Context) -> Result<()> {
        if !self.frontier.is_active(id) && cx.router.owns(id) {
            self.set_state(id, HostState::Active, cx)?;
            let host = self.get(id, cx)?;
            host.correct_clock(cx.now);
            host.reset_failures();
            host.runtime.requests_since_activation = 0;
            host.runtime.predates_swap = false;
            self.check_scorers(id, cx)?;
        }
        self.schedule(id, cx)
    }

    /// Activates the next host in line, if there is room. Returns whether to call again.
    pub fn activate_next(&mut self, cx: &mut Context) -> Result<bool> {
        match self.frontier.next_in_line(&mut cx.db, cx.now)? {
            Listed::Host(id) if cx.router.owns(id) => self.activate(id, cx)?,
            Listed::Host(id) => self.set_state(id, HostState::Idle, cx)?,
            Listed::Stale => {}
            Listed::Nothing => return Ok(false),
        }
        Ok(true)
    }

    /// Gives places in the line to some of the waiting hosts that lack one, and has their URLs
    /// scored again if there has been a swap. Returns when to call again, if more may be left.
    pub fn sort_waiting(&mut self, cx: &mut Context) -> Result<Option<Time>> {
        if self.frontier.has_room() && self.frontier.best_waiting_band().is_none() {
            // They are about to become active anyway.
            return Ok(None);
        }
        for _ in 0..SORTED_PER_POLL {
            if self.to_rescore.len() >= MAX_TO_RESCORE {
                return Ok(None);
            }
            match self.frontier.next_unsorted(&mut cx.db)? {
                Listed::Host(id) if cx.router.owns(id) => {
                    self.check_scorers(id, cx)?;
                    self.set_state(id, HostState::Waiting, cx)?;
                }
                Listed::Host(id) => self.set_state(id, HostState::Idle, cx)?,
                Listed::Stale => {}
                Listed::Nothing => return Ok(None),
            }
        }
        Ok(Some(cx.now))
    }

    /// Tells the scheduler what the host can do next. Call after any change to an active host.
    pub fn schedule(&mut self, id: HostId, cx: &mut Context) -> Result<()> {
        self.update_turn(id, cx)?;
        if cx.router.owns(id) {
            self.update_trouble(id, cx)?;
        }
        Ok(())
    }

    /// Counts the host among those in trouble, or no longer.
    pub fn update_trouble(&mut self, id: HostId, cx: &mut Context) -> Result<()> {
        let host = self.get(id, cx)?;
        let is_in_trouble = trouble_of(host).is_some();
        if is_in_trouble != host.outcomes.is_counted_in_trouble {
            host.outcomes.is_counted_in_trouble = is_in_trouble;
            cx.troubles.set_host(id, is_in_trouble);
        }
        Ok(())
    }

    fn update_turn(&mut self, id: HostId, cx: &mut Context) -> Result<()> {
        let host = self.frontier.host(&cx.db, id)?;
        if host.is_given_up(cx.now) && host.has_urgent_requests() {
            let reason = host.last_error.clone().unwrap_or_default();
            self.abandoned
                .push_back(Abandoned::take_from(id, host, reason));
        }
        if !self.frontier.is_active(id) {
            return Ok(());
        }
        match self.readiness(id, cx)? {
            Readiness::Work { band, at } => self.scheduler.offer(id, band, at, cx.now),
            Readiness::Busy => self.scheduler.withdraw(id),
            Readiness::Leave(state) => {
                if state == HostState::Parked {
                    self.report_parked(id, cx)?;
                }
                self.scheduler.withdraw(id);
                self.set_state(id, state, cx)?;
            }
        }
        Ok(())
    }

    fn set_state(&mut self, id: HostId, state: HostState, cx: &mut Context) -> Result<()> {
        self.frontier.set_state(&mut cx.db, id, state, cx.now)
    }

    fn report_parked(&mut self, id: HostId, cx: &mut Context) -> Result<()> {
        let host = self.get(id, cx)?;
        let name = host.name.clone();
        let cause = host.last_error.clone().unwrap_or_default();
        cx.totals.add_example_failure(&name, &cause);
        cx.events.push(JournalEvent::Parked { host: name, cause });
        self.recently_parked.retain(|other| *other != id);
        self.recently_parked.push_front(id);
        self.recently_parked.truncate(MAX_RECENTLY_PARKED);
        Ok(())
    }

    /// The requests of the next host that was given up. The core drains these after every step.
    pub fn next_abandoned(&mut self) -> Option<Abandoned> {
        self.abandoned.pop_front()
    }

    /// Stops all work for a host that is passing to another node.
    pub fn evict(&mut self, id: HostId, cx: &mut Context) -> Result<Abandoned> {
        let host = self.get(id, cx)?;
        host.runtime.awaits_robots = false;
        let reason = "its host was passing to another node".to_owned();
        let abandoned = Abandoned::take_from(id, host, reason);
        self.scheduler.withdraw(id);
        self.set_state(id, HostState::Idle, cx)?;
        Ok(abandoned)
    }

    // Turns and IP slots.

    /// Takes the next host whose turn it is. It gets no other until it is scheduled again.
    pub fn next_turn(&mut self, now: Time) -> Option<HostId> {
        self.scheduler.next_turn(now)
    }

    pub fn next_wakeup(&self) -> Option<Time> {
        self.scheduler.next_wakeup()
    }

    /// Takes one of the address's slots. If none is free, the host gets a turn when one is.
    pub fn claim_ip_slot(&mut self, id: HostId, address: IpAddr, cx: &Context) -> Result<bool> {
        let own_limit = self.get(id, cx)?.overrides.per_host;
        Ok(self.scheduler.claim(id, address, own_limit))
    }

    /// Takes one of the address's slots if one is free, and otherwise changes nothing.
    pub fn try_claim_ip_slot(&mut self, address: IpAddr) -> bool {
        self.scheduler.try_claim(address, None)
    }

    pub fn release_ip_slot(&mut self, address: IpAddr) {
        self.scheduler.release(address);
    }

    pub fn awaits_ip_slot(&self, id: HostId) -> bool {
        self.scheduler.is_blocked(id)
    }

    // URLs that have left their queue.

    pub fn pages_in_flight(&self) -> u64 {
        self.pages_in_flight
    }

    /// Notes that a pending URL has been sent as this kind of link.
    pub fn mark_in_flight(&mut self, id: UrlId, kind: LinkKind, cx: &Context) -> Result<()> {
        if let Some(url) = self.frontier.host(&cx.db, id.host)?.pending_mut(id.key) {
            url.in_flight = true;
            url.link.kind = kind;
            self.pages_in_flight += u64::from(url.link.is_new_page());
        }
        Ok(())
    }

    /// Notes that a pending URL is no longer in flight, and must be tried again.
    pub fn mark_for_retry(&mut self, id: UrlId, cx: &Context) -> Result<()> {
        if let Some(url) = self.frontier.host(&cx.db, id.host)?.pending_mut(id.key) {
            self.pages_in_flight -= u64::from(url.is_page_in_flight());
            url.in_flight = false;
        }
        Ok(())
    }

    pub fn remove_pending(&mut self, id: UrlId, cx: &Context) -> Result<Option<PendingUrl>> {
        let url = self.get(id.host, cx)?.remove_pending(id.key);
        if url.as_ref().is_some_and(PendingUrl::is_page_in_flight) {
            self.pages_in_flight -= 1;
        }
        Ok(url)
    }

    /// Sets a pending URL aside until its host is next activated.
    pub fn defer(&mut self, id: UrlId, cx: &mut Context) -> Result<()> {
        if let Some(url) = self.remove_pending(id, cx)? {
            self.get(id.host, cx)?.queue.defer(&mut cx.db, &url.link)?;
        }
        Ok(())
    }

    // The crawl's page limit.

    pub fn is_at_page_limit(&self, cx: &Context) -> bool {
        let pages = cx.totals.pages + self.pages_in_flight;
        cx.config.max_pages.is_some_and(|limit| pages >= limit)
    }

    /// Whether the page limit keeps every page from starting. Revisits add no pages, so they go
    /// on once no page is in flight that could fail and make room.
    pub fn is_halted(&self, is_revisiting: bool, cx: &Context) -> bool {
        let may_revisit = is_revisiting && self.pages_in_flight == 0;
        self.is_at_page_limit(cx) && !may_revisit
    }

    /// Restricts every host to revisits. This changes the hash of the page limits, so the next run
    /// reactivates the hosts that are retired from here on.
    pub fn stop_new_pages(&mut self, cx: &mut Context) {
        if !cx.config.limits.is_crawl_full {
            cx.config.limits.is_crawl_full = true;
            self.page_limits_hash = cx.config.overrides.page_limits_hash(&cx.config.limits);
        }
    }

    // Scoring queues again after a swap of plugins.

    /// Lines up the active hosts to be scored again, if the plugins for that have changed.
    /// [`Self::sort_waiting`] adds the waiting ones. Parked and retired hosts follow when they come
    /// back, which is when their order starts to matter.
    pub fn rescore(&mut self, cx: &mut Context) -> Result<()> {
        if !self.frontier.set_scorers(cx.plugins.scorers) {
            return Ok(());
        }
        self.to_rescore.clear();
        for id in self.frontier.active() {
            self.get(id, cx)?.runtime.predates_swap = true;
            self.check_scorers(id, cx)?;
            self.schedule(id, cx)?;
        }
        Ok(())
    }

    fn check_scorers(&mut self, id: HostId, cx: &Context) -> Result<()> {
        let queue = &mut self.get(id, cx)?.queue;
        queue.set_scorers(&cx.plugins);
        if queue.has_outdated() {
            self.to_rescore.push_back(id);
        }
        Ok(())
    }

    /// Takes up to `limit` links to score again from the host whose turn it is.
    pub fn take_outdated(
        &mut self,
        limit: usize,
        cx: &mut Context,
    ) -> Result<Option<(HostId, Vec<Link>)>> {
        let Some(id) = self.to_rescore.pop_front() else {
            return Ok(None);
        };
        let queue = &mut self.get(id, cx)?.queue;
        let mut links = Vec::new();
        while links.len() < limit
            && let Some(link) = queue.pop_outdated(&mut cx.db, cx.plugins.filters)?
        {
            links.push(link);
        }
        if queue.has_outdated() {
            self.to_rescore.push_back(id);
        } else {
            self.schedule(id, cx)?;
        }
        Ok(Some((id, links)))
    }
}
