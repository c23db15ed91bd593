//! The state of one host, and the rules for when it can make its next request.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::time::Duration;

use crawlhost_model::link::{HostId, Key, Link, LinkKind, OriginId, Provenance};
use crawlhost_model::request::RobotsFetch;
use crawlhost_util::clock::Time;
use serde::{Deserialize, Serialize};

use super::cookie_jar::CookieJar;
use super::limits::{HostLimits, HostOverride};
use super::origin::Origin;
use super::outcomes::Outcomes;
use super::queue::{Eligibility, HostQueue};
use super::shapes::ShapeModel;
use super::traps::TrapStats;
use super::waiting::Place;
use crate::schedule::politeness::Politeness;
use crate::schedule::round_robin::Band;

const MAX_ORIGINS: usize = 64;
/// With this many URLs awaiting a retry, a host starts no new ones.
const MAX_RETRYING: usize = 64;
/// After this many requests, an active host makes way for a waiting one.
const REQUESTS_PER_ACTIVATION: u32 = 200;
/// A host that asks us to stay away for longer than this is parked, so that the crawl can end.
const MAX_RETRY_AFTER_WAIT: Duration = Duration::from_mins(15);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum HostState {
    /// The host has nothing queued.
    Idle,
    /// The host has work, but there is no room among the active hosts. The frontier turns this
    /// into [`Self::InLine`], so only a folder of format 2 has it stored.
    Waiting,
    Active,
    /// The host keeps failing, and is left alone for a while with its queue.
    Parked,
    /// The host has reached its page limit.
    Retired,
    /// The host waits for room among the active hosts, at this place.
    InLine(Place),
}

/// A URL that has left the queue and has no result yet.
#[derive(Serialize, Deserialize)]
pub struct PendingUrl {
    pub key: Key,
    pub link: Link,
    /// The failures that came after the request was sent, for which this URL may be to blame.
    pub attempts: u8,
    pub connect_failures: u8,
    pub due: Time,
    /// Hash of the filters that accepted the URL.
    pub filters: u64,
    /// Hash of the handlers that were in use when it left the queue.
    pub handlers: u64,
    /// True while the URL is being fetched or processed. After a restart it is simply due.
    #[serde(skip)]
    pub in_flight: bool,
    #[serde(skip)]
    pub next_try: NextTry,
}

/// What is to be different when a URL is requested again.
#[derive(Clone, Copy, Default)]
pub struct NextTry {
    pub new_connection: bool,
    pub spare_cookies: bool,
    /// How often the session has been checked or opened again for this URL.
    pub errands: u8,
}

impl PendingUrl {
    /// A URL that is due at once. `filters` and `handlers` are the hashes of the plugins in use.
    pub fn new(key: Key, link: Link, filters: u64, handlers: u64) -> Self {
        Self {
            key,
            link,
            attempts: 0,
            connect_failures: 0,
            due: Time(0),
            filters,
            handlers,
            in_flight: false,
            next_try: NextTry::default(),
        }
    }

    pub fn failures(&self) -> u8 {
        self.attempts.saturating_add(self.connect_failures)
    }

    /// Whether the URL is in flight, and will count towards the page limits.
    pub fn is_page_in_flight(&self) -> bool {
        self.in_flight && self.link.is_new_page()
    }
}

#[derive(Serialize, Deserialize)]
pub struct DnsEntry {
    pub addresses: Vec<IpAddr>,
    pub refresh_at: Time,
    pub expires: Time,
    /// The run that got the answer. Another run may have other name servers.
    pub run: u32,
}

/// What a host can do next.
pub enum Readiness {
    /// A request of this priority can start at that time.
    Work { band: Band, at: Time },
    /// Nothing can start until something that is under way ends.
    Busy,
    /// The host should leave the active ones, for this state.
    Leave(HostState),
}

#[derive(Serialize, Deserialize)]
pub struct Host {
    /// Empty until the host has had something to fetch.
    pub name: String,
    pub state: HostState,
    pub queue: HostQueue,
    pub pending: Vec<PendingUrl>,
    pub politeness: Politeness,
    origins: Vec<Origin>,
    pub cookies: CookieJar,
    pub trap_stats: TrapStats,
    pub dns: Option<DnsEntry>,
    /// True if the name once led to a public address, so that a private one is a rebinding.
    pub was_public: bool,
    /// The outline hash of the page that the host gives for a path that does not exist.
    pub catch_all: Option<u64>,
    pub pages: u64,
    /// How often in a row the host has been parked.
    pub times_parked: u8,
    /// The value of `InactiveHosts::recalls` when this host was last put on the retired list. It
    /// keeps the host from being listed twice.
    pub(super) retired_at_recall: Option<u32>,
    pub last_error: Option<String>,
    /// [`Self::encode`] stores these two after the other fields.
    #[serde(skip)]
    pub shapes: ShapeModel,
    #[serde(skip)]
    pub outcomes: Outcomes,
    #[serde(skip)]
    pub overrides: HostOverride,
    #[serde(skip)]
    pub runtime: HostRuntime,
}

/// The part of a host's state that is not stored.
#[derive(Default)]
pub struct HostRuntime {
    pub in_flight: u32,
    /// Requests for a robots.txt on this host. After a redirect, the rules are another host's.
    pub robots_fetches: VecDeque<RobotsFetch>,
    /// What the browser wants from this host.
    pub subresources: VecDeque<Link>,
    /// True if the next request that opens or checks the session is for this host.
    pub has_errand: bool,
    pub awaits_session: bool,
    pub awaits_robots: bool,
    /// True while too many of the host's pages wait for the browser.
    pub awaits_browser: bool,
    pub is_resolving: bool,
    /// True if there is no cached address to use while the look-up is in flight.
    pub awaits_dns: bool,
    pub failed_lookups: u8,
    pub is_unresolvable: bool,
    pub requests_since_activation: u32,
    /// True if the host became active before the last swap of filters or prioritizers.
    pub predates_swap: bool,
    /// Cookies that are sent only if a page is refused without them. See `dispatch/cookies.rs`.
    pub spare_cookies: CookieJar,
    pub challenges_in_a_row: u8,
    /// True if a seed has met a wall, and no page has come through since.
    pub is_entry_walled: bool,
    /// The URLs that soft 404s have shown to be gone since the host last gave a page.
    pub gone_in_a_row: Vec<String>,
}

impl Host {
    pub fn new(id: HostId) -> Self {
        Self {
            name: String::new(),
            state: HostState::Idle,
            queue: HostQueue::new(id),
            pending: Vec::new(),
            politeness: Politeness::default(),
            origins: Vec::new(),
            cookies: CookieJar::default(),
            trap_stats: TrapStats::default(),
            dns: None,
            was_public: false,
            catch_all: None,
            pages: 0,
            times_parked: 0,
            retired_at_recall: None,
            last_error: None,
            shapes: ShapeModel::default(),
            outcomes: Outcomes::default(),
            overrides: HostOverride::default(),
            runtime: HostRuntime::default(),
        }
    }

    /// Returns the stored form. Most hosts have no shapes and no failures, which then take no room.
    pub fn encode(&self) -> postcard::Result<Vec<u8>> {
        let bytes = postcard::to_stdvec(self)?;
        if self.shapes.is_empty() && self.outcomes == Outcomes::default() {
            return Ok(bytes);
        }
        postcard::to_extend(&(&self.shapes, &self.outcomes), bytes)
    }

    pub fn decode(bytes: &[u8]) -> postcard::Result<Self> {
        let (mut host, rest) = postcard::take_from_bytes::<Self>(bytes)?;
        if !rest.is_empty() {
            (host.shapes, host.outcomes) = postcard::from_bytes(rest)?;
        }
        Ok(host)
    }

    /// Clears what only made sense on the node that this host came from.
    pub(super) fn forget_node(&mut self, id: HostId) {
        self.state = HostState::Idle;
        self.queue = HostQueue::new(id);
        self.dns = None;
        self.retired_at_recall = None;
        self.outcomes.is_counted_in_trouble = false;
    }

    /// The origin with this id, which is added if it is new.
    pub fn origin(&mut self, id: OriginId) -> &mut Origin {
        if let Some(index) = self.origins.iter().position(|origin| origin.id == id) {
            return &mut self.origins[index];
        }
        self.origins.truncate(MAX_ORIGINS - 1);
        self.origins.insert(0, Origin::new(id));
        &mut self.origins[0]
    }

    pub fn known_origin(&self, id: OriginId) -> Option<&Origin> {
        self.origins.iter().find(|origin| origin.id == id)
    }

    /// Queues a request for the robots.txt that applies to `wanted`. `id` is this host's.
    pub fn request_robots(&mut self, id: HostId, wanted: &Link) {
        let url = wanted.parts();
        let link = Link {
            provenance: Provenance {
                depth: wanted.provenance.depth,
                ..Provenance::default()
            },
            ..Link::new(format!("{}/robots.txt", url.origin), LinkKind::Robots)
        };
        self.runtime.awaits_robots = true;
        self.runtime.robots_fetches.push_back(RobotsFetch {
            link,
            owner: id,
            origin: OriginId::of(&url),
        });
    }

    pub fn pending(&self, key: Key) -> Option<&PendingUrl> {
        self.pending.iter().find(|url| url.key == key)
    }

    pub fn pending_mut(&mut self, key: Key) -> Option<&mut PendingUrl> {
        self.pending.iter_mut().find(|url| url.key == key)
    }

    pub fn remove_pending(&mut self, key: Key) -> Option<PendingUrl> {
        let index = self.pending.iter().position(|url| url.key == key)?;
        Some(self.pending.remove(index))
    }

    /// The pending URLs that wait for another try.
    pub fn retries(&self, eligibility: Eligibility) -> impl Iterator<Item = &PendingUrl> {
        self.pending
            .iter()
            .filter(move |url| !url.in_flight && eligibility.covers(&url.link))
    }

    pub fn may_take_more(&self, eligibility: Eligibility) -> bool {
        self.retries(eligibility).count() < MAX_RETRYING
    }

    /// Whether a request is in flight, or a page is being processed.
    pub fn has_requests_under_way(&self) -> bool {
        self.runtime.in_flight > 0 || self.pending.iter().any(|url| url.in_flight)
    }

    /// Whether anything that refers to the host is under way, so that it must stay in memory.
    pub fn is_busy(&self) -> bool {
        let runtime = &self.runtime;
        self.has_requests_under_way()
            || runtime.is_resolving
            || runtime.awaits_robots
            || runtime.awaits_session
    }

    /// Whether the host has requests that go ahead of its queue.
    pub fn has_urgent_requests(&self) -> bool {
        let runtime = &self.runtime;
        !runtime.robots_fetches.is_empty() || !runtime.subresources.is_empty() || runtime.has_errand
    }

    /// Whether the host should be parked.
    pub fn is_given_up(&self, now: Time) -> bool {
        self.politeness.is_hopeless()
            || self.runtime.is_unresolvable
            || self.politeness.closed_until() > now + MAX_RETRY_AFTER_WAIT
    }

    /// Whether the host answers, although URLs on one of its ports have been set aside.
    pub fn has_only_a_dead_port(&self, now: Time) -> bool {
        self.queue.has_deferred()
            && !self.is_given_up(now)
            && self.origins.iter().any(Origin::has_answered)
    }

    /// Gives a parked host another chance.
    pub fn reset_failures(&mut self) {
        self.politeness.reset_breaker();
        for origin in &mut self.origins {
            origin.reset_unreachable();
        }
        self.queue.restore_deferred();
        self.runtime.is_unresolvable = false;
        self.runtime.failed_lookups = 0;
    }

    /// Moves back the times that were stored by a run whose clock was ahead.
    pub fn correct_clock(&mut self, now: Time) {
        let ahead = self.politeness.correct_clock(now);
        for url in &mut self.pending {
            url.due = url.due.saturating_sub(ahead);
        }
    }

    /// Which URLs the host's page limit still allows.
    pub fn eligibility(&self, limits: &HostLimits) -> Eligibility {
        let Some(max_pages) = self.overrides.apply_to(limits).max_pages else {
            return Eligibility::Any;
        };
        let in_flight = self.pending.iter().filter(|url| url.is_page_in_flight());
        if self.pages + in_flight.count() as u64 >= max_pages {
            Eligibility::Revisits
        } else {
            Eligibility::Any
        }
    }

    pub fn crawl_delay(&self) -> Duration {
        let delays = self.origins.iter().map(|origin| origin.crawl_delay);
        delays.max().unwrap_or_default()
    }

    /// The delay between requests: that of the settings, or `Crawl-delay` if it is longer.
    pub fn delay(&self, limits: &HostLimits) -> Duration {
        self.overrides
            .apply_to(limits)
            .delay
            .max(self.crawl_delay())
    }

    /// The earliest time for another request. The delay also counts from `unseen_contact`, when a
    /// killed run or another node may last have contacted the host.
    pub fn not_before(&self, limits: &HostLimits, unseen_contact: Time) -> Time {
        let delay = self.delay(limits);
        self.politeness
            .not_before(delay)
            .max(unseen_contact + delay)
    }

    fn max_in_flight(&self, limits: &HostLimits) -> u32 {
        if self.politeness.is_breaker_open() || !self.crawl_delay().is_zero() {
            1
        } else {
            self.overrides.apply_to(limits).per_host
        }
    }

    /// The band in which the host would wait for room.
    pub fn waiting_band(&self) -> Band {
        match self.queue.best_band(Eligibility::Any) {
            Some(band) => band,
            // It moves up as its URLs get their new scores.
            None if self.queue.has_outdated() => Band::BOTTOM,
            None => Band::MIDDLE,
        }
    }

    /// Whether the host has been active for long enough to make way for any that waits.
    pub fn has_had_its_turn(&self) -> bool {
        self.runtime.requests_since_activation >= REQUESTS_PER_ACTIVATION
    }

    /// What the host can do next. `must_make_way` says that a waiting host is to have its room.
    pub fn readiness(
        &self,
        limits: &HostLimits,
        unseen_contact: Time,
        must_make_way: bool,
        now: Time,
    ) -> Readiness {
        let work = |band, due: Time| Readiness::Work {
            band,
            at: due.max(self.not_before(limits, unseen_contact)),
        };
        let runtime = &self.runtime;
        if self.is_given_up(now) {
            return self.leave_as(HostState::Parked);
        }
        if runtime.in_flight >= self.max_in_flight(limits) || runtime.awaits_dns {
            return Readiness::Busy;
        }
        if !runtime.robots_fetches.is_empty() {
            return work(Band::TOP, now);
        }
        if runtime.awaits_robots {
            return Readiness::Busy;
        }
        if !runtime.subresources.is_empty() || runtime.has_errand {
            return work(Band::TOP, now);
        }
        if runtime.awaits_browser || runtime.awaits_session {
            return Readiness::Busy;
        }
        if must_make_way {
            return self.leave_as(HostState::Waiting);
        }

        let eligibility = self.eligibility(limits);
        if let Some(band) = self.queue.best_band(eligibility)
            && self.may_take_more(eligibility)
        {
            work(band, now)
        } else if let Some(due) = self.retries(eligibility).map(|url| url.due).min() {
            work(Band::MIDDLE, due)
        } else if self.queue.has_outdated() {
            Readiness::Busy
        } else if eligibility == Eligibility::Revisits {
            self.leave_as(HostState::Retired)
        } else if self.queue.has_deferred() {
            self.leave_as(HostState::Parked)
        } else {
            self.leave_as(HostState::Idle)
        }
    }

    /// A host stops being active only once nothing is under way. With no URL left it becomes idle,
    /// whatever `state` is.
    fn leave_as(&self, state: HostState) -> Readiness {
        if self.is_busy() {
            Readiness::Busy
        } else if self.pending.is_empty() && self.queue.len() == 0 {
            Readiness::Leave(HostState::Idle)
        } else {
            Readiness::Leave(state)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frontier::shapes::Ruling;

    #[test]
    fn shapes_are_stored_after_the_fields_of_release_0_1_0() {
        let mut host = Host::new(HostId(1));
        let released_form = postcard::to_stdvec(&host).unwrap();
        assert_eq!(host.encode().unwrap(), released_form);
        assert!(Host::decode(&released_form).unwrap().shapes.is_empty());

        let ruling = Ruling {
            shape: "/w?do=edit&id=*".into(),
            is_view: true,
            samples: Vec::new(),
        };
        host.shapes.restore(ruling, 1);
        let stored = Host::decode(&host.encode().unwrap()).unwrap();
        assert!(stored.shapes.is_view("/w?do=edit&id=*"));
    }
}
