//! Gives the requests of several crawls their turns at a host and at an address.

use std::collections::HashMap;
use std::hash::Hash;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crawlhost_core::{
    CoreConfig, HostLimits, HostOverrides, Politeness, asks_to_slow_down, is_transient,
};
use crawlhost_model::request::{PreparedRequest, Purpose, ResponseMeta};
use crawlhost_util::clock::{Clock, Time};
use crawlhost_util::sync::lock;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// A table with fewer entries than this is not worth clearing out.
const MIN_ENTRIES_TO_SWEEP: usize = 256;

/// Whether someone is waiting for a request.
#[derive(Clone, Copy, PartialEq)]
pub enum Lane {
    Interactive,
    /// Only one such request at a time stands in a host's line. So however many there are, an
    /// interactive request waits for one of them, and neither lane can starve the other.
    Background,
}

pub struct Pacer {
    limits: HostLimits,
    overrides: HostOverrides,
    per_ip: u32,
    clock: Clock,
    /// When an earlier process may last have made a request.
    unseen_contact: Time,
    hosts: Mutex<Table<String, HostTurns>>,
    addresses: Mutex<Table<IpAddr, Semaphore>>,
}

/// Tokio's locks are fair, so each is a line.
struct HostTurns {
    limits: HostLimits,
    background_line: tokio::sync::Mutex<()>,
    line: tokio::sync::Mutex<()>,
    /// One for each request that may be in flight.
    slots: Arc<Semaphore>,
    pace: Mutex<Pace>,
}

#[derive(Default)]
struct Pace {
    politeness: Politeness,
    /// As the latest crawl that has read the robots.txt knows it.
    crawl_delay: Duration,
}

impl HostTurns {
    fn not_before(&self, unseen_contact: Time) -> Time {
        let pace = lock(&self.pace);
        let delay = self.limits.delay.max(pace.crawl_delay);
        pace.politeness
            .not_before(delay)
            .max(unseen_contact + delay)
    }
}

/// The right to make one request. Dropping it ends the request.
pub struct Turn<'a> {
    clock: &'a Clock,
    host: Arc<HostTurns>,
    has_started: bool,
    _slots: (OwnedSemaphorePermit, Option<OwnedSemaphorePermit>),
}

impl Pacer {
    pub fn new(config: &CoreConfig, is_resumed: bool) -> Self {
        let clock = Clock::start();
        Self {
            limits: config.limits,
            overrides: config.overrides.clone(),
            per_ip: config.per_ip,
            unseen_contact: if is_resumed { clock.now() } else { Time(0) },
            clock,
            hosts: Mutex::default(),
            addresses: Mutex::default(),
        }
    }

    pub fn closed_for(&self, name: &str) -> Duration {
        let until = lock(&self.host(name).pace).politeness.closed_until();
        until - self.clock.now()
    }

    pub async fn await_turn(&self, prepared: &PreparedRequest, lane: Lane) -> Turn<'_> {
        let host = self.host(prepared.request.link.parts().host);
        let _background = match lane {
            Lane::Background => Some(host.background_line.lock().await),
            Lane::Interactive => None,
        };
        let _front = host.line.lock().await;
        let has_crawl_delay = {
            let mut pace = lock(&host.pace);
            if !matches!(prepared.request.purpose, Purpose::Robots(_)) {
                pace.crawl_delay = prepared.crawl_delay;
            }
            !pace.crawl_delay.is_zero()
        };
        // A host with a `Crawl-delay` gets one request at a time.
        let wanted = if has_crawl_delay {
            host.limits.per_host
        } else {
            1
        };
        let host_slots = acquire(host.slots.clone(), wanted).await;
        // A host that was given a higher limit of its own is not held to that of its address.
        let address = prepared
            .request
            .ip_slot
            .filter(|_| host.limits.per_host <= self.per_ip);
        let wait = || host.not_before(self.unseen_contact) - self.clock.now();
        loop {
            // Even a sleep of no length would wait for the timer's next millisecond.
            if !wait().is_zero() {
                tokio::time::sleep(wait()).await;
            }
            let address_slot = match address {
                Some(address) => Some(acquire(self.address(address), 1).await),
                None => None,
            };
            // Another request may have ended meanwhile, and the delay counts from that too.
            if wait().is_zero() {
                return Turn {
                    clock: &self.clock,
                    host: host.clone(),
                    has_started: false,
                    _slots: (host_slots, address_slot),
                };
            }
        }
    }

    fn host(&self, name: &str) -> Arc<HostTurns> {
        let create = || {
            let limits = self.overrides.of(name).apply_to(&self.limits);
            HostTurns {
                limits,
                background_line: Default::default(),
                line: Default::default(),
                slots: Arc::new(Semaphore::new(limits.per_host as usize)),
                pace: Mutex::default(),
            }
        };
        let is_rested = |host: &HostTurns| host.not_before(Time(0)) < self.clock.now();
        lock(&self.hosts).get(name.into(), create, is_rested)
    }

    fn address(&self, address: IpAddr) -> Arc<Semaphore> {
        let create = || Semaphore::new(self.per_ip as usize);
        lock(&self.addresses).get(address, create, |_| true)
    }
}

async fn acquire(slots: Arc<Semaphore>, count: u32) -> OwnedSemaphorePermit {
    let permit = slots.acquire_many_owned(count).await;
    permit.expect("the semaphore is never closed")
}

impl Turn<'_> {
    /// Call as the request is sent. A turn that is dropped before that costs the host no delay.
    pub fn start(&mut self) {
        self.has_started = true;
        self.note_contact();
    }

    pub fn on_response(&self, response: &ResponseMeta) {
        let politeness = &mut lock(&self.host.pace).politeness;
        if asks_to_slow_down(response) {
            politeness.on_overload(self.clock.now(), response.retry_after);
        } else if !is_transient(response.status) {
            politeness.on_success(response.latency);
        }
    }

    fn note_contact(&self) {
        let politeness = &mut lock(&self.host.pace).politeness;
        politeness.on_contact(self.clock.now(), &mut fastrand::Rng::new());
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if self.has_started {
            self.note_contact();
        }
    }
}

/// Shared values, which are forgotten once nobody uses them.
struct Table<K, V> {
    entries: HashMap<K, Arc<V>>,
    sweep_at: usize,
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self {
            entries: HashMap::new(),
            sweep_at: MIN_ENTRIES_TO_SWEEP,
        }
    }
}

impl<K: Hash + Eq, V> Table<K, V> {
    fn get(
        &mut self,
        key: K,
        create: impl FnOnce() -> V,
        may_forget: impl Fn(&V) -> bool,
    ) -> Arc<V> {
        if self.entries.len() >= self.sweep_at {
            self.entries
                .retain(|_, value| Arc::strong_count(value) > 1 || !may_forget(value));
            self.sweep_at = MIN_ENTRIES_TO_SWEEP.max(2 * self.entries.len());
        }
        self.entries
            .entry(key)
            .or_insert_with(|| Arc::new(create()))
            .clone()
    }
}
