//! Everything that the crawl keeps per host, and what follows from it for the host's next move.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::time::Duration;

use crawlhost_model::link::{HostId, Key, Link, OriginId};
use crawlhost_model::request::RobotsFetch;
use crawlhost_util::clock::Time;
use serde::{Deserialize, Serialize};

use super::cookies::Cookies;
use super::limits::{HostLimits, HostOverride};
use super::origin::Origin;
use super::queue::{Eligibility, Queue};
use crate::admit::traps::TrapStats;
use crate::schedule::{Band, Politeness};

const MAX_ORIGINS: usize = 64;
/// With this many URLs awaiting a retry, a host starts no new ones.
const MAX_RETRYING: usize = 64;
/// Requests after which an active host makes way for a waiting one.
const TURN: u32 = 200;
/// A host that asks us to stay away for longer than this is parked, so that the crawl can end.
const LONG_CLOSURE: Duration = Duration::from_mins(15);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum HostState {
    /// It has nothing queued.
    Idle,
    /// It has work, but there is no room among the active hosts.
    Waiting,
    Active,
    /// It keeps failing, and is left alone for a while with its queue.
    Parked,
    /// It has used up its budget.
    Retired,
}

/// A URL that has left the queue and is not settled yet.
#[derive(Serialize, Deserialize)]
pub struct PendingUrl {
    pub key: Key,
    pub link: Link,
    /// Failures that may be this URL's own.
    pub attempts: u8,
    /// Failures to connect, which are not.
    pub misses: u8,
    pub due: Time,
    /// Stand for the filters that accepted it, and the handlers in use when it was taken.
    pub filters: u64,
    pub handlers: u64,
    /// It is being fetched or processed. After a restart it is simply due.
    #[serde(skip)]
    pub out: bool,
    #[serde(skip)]
    pub next_try: NextTry,
}

/// What is to be different when a URL is asked for again.
#[derive(Clone, Copy, Default)]
pub struct NextTry {
    pub new_connection: bool,
    pub spare_cookies: bool,
}

impl PendingUrl {
    /// It is due at once. `filters` and `handlers` stand for those in use.
    pub fn new(key: Key, link: Link, filters: u64, handlers: u64) -> Self {
        Self {
            key,
            link,
            attempts: 0,
            misses: 0,
            due: Time(0),
            filters,
            handlers,
            out: false,
            next_try: NextTry::default(),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct DnsEntry {
    pub list: Vec<IpAddr>,
    pub refresh_at: Time,
    pub expires: Time,
    /// The name servers may differ in another run.
    pub run: u32,
}

pub enum Readiness {
    Work {
        band: Band,
        at: Time,
    },
    /// Nothing can start until something that is under way ends.
    Busy,
    Leave(HostState),
}

#[derive(Serialize, Deserialize)]
pub struct Host {
    /// Empty until it has had something to fetch.
    pub name: String,
    pub standing: HostState,
    pub queue: Queue,
    pub taken: Vec<PendingUrl>,
    pub pace: Politeness,
    origins: Vec<Origin>,
    pub cookies: Cookies,
    pub yields: TrapStats,
    pub addresses: Option<DnsEntry>,
    /// Its name once led to a public address, so a private one is a rebinding.
    pub was_public: bool,
    /// The outline of the page that it gives for a path that does not exist.
    pub catch_all: Option<u64>,
    pub pages: u64,
    pub times_parked: u8,
    /// The number of recalls of retired hosts when it last joined their roster.
    pub(super) retired_after: Option<u32>,
    /// What last went wrong.
    pub trouble: Option<String>,
    #[serde(skip)]
    pub own: HostOverride,
    #[serde(skip)]
    pub now: HostRuntime,
}

/// What does not outlive the process.
#[derive(Default)]
pub struct HostRuntime {
    pub in_flight: u32,
    pub errands: VecDeque<RobotsFetch>,
    /// What the browser wants from it.
    pub loads: VecDeque<Link>,
    pub awaits_robots: bool,
    pub awaits_browser: bool,
    pub resolving: bool,
    /// There is no address to use while the look-up is out.
    pub awaits_address: bool,
    pub failed_lookups: u8,
    pub nameless: bool,
    pub requests_this_turn: u32,
    /// Cookies that the site has not shown a need for.
    pub spare_cookies: Cookies,
}

impl Host {
    pub fn new(id: HostId) -> Self {
        Self {
            name: String::new(),
            standing: HostState::Idle,
            queue: Queue::new(id),
            taken: Vec::new(),
            pace: Politeness::default(),
            origins: Vec::new(),
            cookies: Cookies::default(),
            yields: TrapStats::default(),
            addresses: None,
            was_public: false,
            catch_all: None,
            pages: 0,
            times_parked: 0,
            retired_after: None,
            trouble: None,
            own: HostOverride::default(),
            now: HostRuntime::default(),
        }
    }

    pub(super) fn transplanted(self, id: HostId, own: HostOverride) -> Self {
        Self {
            standing: HostState::Idle,
            queue: Queue::new(id),
            addresses: None,
            retired_after: None,
            own,
            ..self
        }
    }

    pub fn origin(&mut self, id: OriginId) -> &mut Origin {
        if self.origins.iter().all(|origin| origin.id != id) {
            self.origins.truncate(MAX_ORIGINS - 1);
            self.origins.insert(0, Origin::new(id));
        }
        self.origins
            .iter_mut()
            .find(|origin| origin.id == id)
            .expect("it was just added")
    }

    pub fn known_origin(&self, id: OriginId) -> Option<&Origin> {
        self.origins.iter().find(|origin| origin.id == id)
    }

    fn crawl_delay(&self) -> Duration {
        self.origins
            .iter()
            .map(|origin| origin.crawl_delay)
            .max()
            .unwrap_or_default()
    }

    pub fn delay(&self, pacing: &HostLimits) -> Duration {
        self.own.over(pacing).delay.max(self.crawl_delay())
    }

    /// Whether something that refers to it is under way.
    pub fn is_busy(&self) -> bool {
        self.now.in_flight > 0
            || self.now.resolving
            || self.now.awaits_robots
            || self.taken.iter().any(|url| url.out)
    }

    /// Whether it has requests to make that are not from its queue.
    pub fn has_chores(&self) -> bool {
        !self.now.errands.is_empty() || !self.now.loads.is_empty()
    }

    pub fn is_given_up(&self, now: Time) -> bool {
        self.pace.is_hopeless() || self.now.nameless || self.pace.closed_until > now + LONG_CLOSURE
    }

    pub fn has_only_a_dead_port(&self, now: Time) -> bool {
        self.queue.has_shelved()
            && !self.is_given_up(now)
            && self.origins.iter().any(Origin::has_answered)
    }

    /// Gives a parked host another chance.
    pub fn forgive(&mut self) {
        self.pace.forgive();
        self.origins.iter_mut().for_each(Origin::forgive);
        self.queue.unshelve();
        (self.now.nameless, self.now.failed_lookups) = (false, 0);
    }

    /// Call before it is planned. An earlier run whose clock was ahead has left times that are too late by as much.
    pub fn correct_clock(&mut self, now: Time) {
        let ahead = self.pace.correct_clock(now);
        self.taken
            .iter_mut()
            .for_each(|url| url.due = url.due.less(ahead));
    }

    pub fn allowance(&self, pacing: &HostLimits) -> Eligibility {
        let out = || {
            self.taken
                .iter()
                .filter(|url| url.out && url.link.is_new_page())
                .count() as u64
        };
        if self
            .own
            .over(pacing)
            .budget
            .is_some_and(|budget| self.pages + out() >= budget)
        {
            Eligibility::Revisits
        } else {
            Eligibility::Any
        }
    }

    pub fn retries(&self, allowance: Eligibility) -> impl Iterator<Item = &PendingUrl> {
        self.taken
            .iter()
            .filter(move |url| !url.out && allowance.covers(&url.link))
    }

    pub fn may_take_more(&self, allowance: Eligibility) -> bool {
        self.retries(allowance).count() < MAX_RETRYING
    }

    pub fn untake(&mut self, key: Key) -> Option<PendingUrl> {
        self.taken
            .iter()
            .position(|url| url.key == key)
            .map(|index| self.taken.remove(index))
    }

    /// `floor` is a time at which a request from an earlier run may have ended unrecorded.
    pub fn not_before(&self, pacing: &HostLimits, floor: Time) -> Time {
        self.pace
            .not_before(self.delay(pacing))
            .max(floor + self.delay(pacing))
    }

    pub fn outlook(
        &self,
        pacing: &HostLimits,
        floor: Time,
        others_wait: bool,
        now: Time,
    ) -> Readiness {
        let has_urls = !self.taken.is_empty() || self.queue.len() > 0;
        let leave = |standing| match self.is_busy() {
            true => Readiness::Busy,
            false => Readiness::Leave(if has_urls { standing } else { HostState::Idle }),
        };
        let work = |band, at: Time| Readiness::Work {
            band,
            at: at.max(self.not_before(pacing, floor)),
        };
        if self.is_given_up(now) {
            return leave(HostState::Parked);
        }
        let one_at_a_time = self.pace.is_open() || !self.crawl_delay().is_zero();
        let at_once = if one_at_a_time {
            1
        } else {
            self.own.over(pacing).per_host
        };
        if self.now.in_flight >= at_once || self.now.awaits_address {
            return Readiness::Busy;
        }
        if !self.now.errands.is_empty() {
            return work(Band::TOP, now);
        }
        if self.now.awaits_robots {
            return Readiness::Busy;
        }
        if !self.now.loads.is_empty() {
            return work(Band::TOP, now);
        }
        if self.now.awaits_browser {
            return Readiness::Busy;
        }
        if others_wait && self.now.requests_this_turn >= TURN {
            return leave(HostState::Waiting);
        }
        let allowance = self.allowance(pacing);
        match (
            self.queue.best_band(allowance),
            self.retries(allowance).map(|url| url.due).min(),
        ) {
            (Some(band), _) if self.may_take_more(allowance) => work(band, now),
            (_, Some(due)) => work(Band::MIDDLE, due),
            _ if self.queue.has_outdated() => Readiness::Busy,
            _ if allowance == Eligibility::Revisits => leave(HostState::Retired),
            _ => leave(if self.queue.has_shelved() {
                HostState::Parked
            } else {
                HostState::Idle
            }),
        }
    }
}
