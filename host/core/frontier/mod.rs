//! The hosts and their queues.
//!
//! Invariants: at most about [`MAX_ACTIVE`] hosts are active, and only those stay in memory past a
//! commit. Any other host that has URLs queued is on a roster, from which it becomes active again.
//! Rosters only hold hints: a host may be on one twice, or with nothing left to do.

pub mod cookies;
mod host;
mod limits;
mod origin;
mod queue;
mod revisit_queue;
mod wait;

use std::collections::hash_map::Entry;
use std::time::Duration;

use anyhow::Result;
use crawlhost_model::link::{HostId, Link, UrlParts, is_within};
use crawlhost_state::{Db, DiskQueue, Keyspace};
use crawlhost_util::clock::Time;
use foldhash::{HashMap, HashSet};
pub use host::{DnsEntry, Host, HostState, NextTry, PendingUrl, Readiness};
pub use limits::{HostLimits, HostOverride, HostOverrides};
pub use origin::{Origin, Permission};
pub use queue::{Eligibility, Queue};
pub use revisit_queue::{DueRevisit, RevisitQueue};
use serde::{Deserialize, Serialize};
pub use wait::Wait;

pub const MAX_ACTIVE: usize = 16_384;
/// How long a host stays parked the first, second... time. The last holds from then on.
const PARKED_MINUTES: [u64; 7] = [5, 20, 80, 320, 1280, 5120, 20_480];

#[derive(Serialize, Deserialize)]
struct InactiveHosts {
    waiting: DiskQueue<HostId>,
    /// Hosts that have used up their budget.
    retired: DiskQueue<HostId>,
    /// By how often they were parked, with the time that each is due. So each lane is in order of time.
    parked: [DiskQueue<(Time, HostId)>; PARKED_MINUTES.len()],
    /// The first of each parked lane, taken off it to be looked at.
    next_due: [Option<(Time, HostId)>; PARKED_MINUTES.len()],
    parked_hosts: u64,
    retired_hosts: u64,
    /// How often the retired were recalled.
    recalls: u32,
}

impl InactiveHosts {
    fn new() -> Self {
        let parked = std::array::from_fn(|times| DiskQueue::new(0, 2 + times as u32));
        let (waiting, retired) = (DiskQueue::new(0, 0), DiskQueue::new(0, 1));
        Self {
            waiting,
            retired,
            parked,
            next_due: Default::default(),
            parked_hosts: 0,
            retired_hosts: 0,
            recalls: 0,
        }
    }
}

pub struct Frontier {
    hosts: HashMap<HostId, Host>,
    /// Read or changed since the last commit.
    touched: HashSet<HostId>,
    active: HashSet<HostId>,
    active_changed: bool,
    max_active: usize,
    rosters: InactiveHosts,
    overrides: HostOverrides,
    /// In a cluster, the hosts that were saved, until someone takes them.
    pub saved: Option<HashSet<HostId>>,
}

fn host_key(id: HostId) -> Vec<u8> {
    Keyspace::Host.key(&[&id.0.to_be_bytes()])
}

fn load(store: &Db, id: HostId, overrides: &HostOverrides) -> Result<Host> {
    let mut host = store.load(&host_key(id))?.unwrap_or_else(|| Host::new(id));
    host.own = overrides.of(&host.name);
    Ok(host)
}

fn own_key(name: &str) -> Vec<u8> {
    Keyspace::Checkpoint.key(&[name.as_bytes()])
}

impl Frontier {
    /// The hosts that were active or parked are waiting again.
    pub fn open(store: &mut Db, max_active: usize) -> Result<Self> {
        let mut rosters: InactiveHosts = store
            .load(&own_key("rosters"))?
            .unwrap_or_else(InactiveHosts::new);
        for id in store
            .load::<Vec<HostId>>(&own_key("active"))?
            .unwrap_or_default()
        {
            rosters.waiting.push(store, &id)?;
        }
        let (hosts, touched, active, overrides) = Default::default();
        let mut frontier = Self {
            hosts,
            touched,
            active,
            active_changed: true,
            max_active,
            rosters,
            overrides,
            saved: None,
        };
        frontier.recall_parked(store, None).map(|()| frontier)
    }

    /// All of them, or only a host and its subdomains. The others keep their order.
    pub fn recall_parked(&mut self, store: &mut Db, domain: Option<&str>) -> Result<()> {
        for lane in 0..self.rosters.parked.len() {
            let mut first = self.rosters.next_due[lane].take();
            for _ in 0..self.rosters.parked[lane].len() + u64::from(first.is_some()) {
                let next = first.take().map_or_else(
                    || self.rosters.parked[lane].pop(store),
                    |first| Ok(Some(first)),
                );
                let Some((due, id)) = next? else { break };
                if domain.map_or(Ok(true), |domain| {
                    self.peek(store, id, |host| is_within(&host.name, domain))
                })? {
                    self.rosters.waiting.push(store, &id)?;
                } else {
                    self.rosters.parked[lane].push(store, &(due, id))?;
                }
            }
        }
        Ok(())
    }

    pub fn set_overrides(&mut self, overrides: HostOverrides) {
        self.hosts
            .values_mut()
            .for_each(|host| host.own = overrides.of(&host.name));
        self.overrides = overrides;
    }

    /// For when the budget has changed.
    pub fn recall_retired(&mut self, store: &mut Db) -> Result<()> {
        self.rosters.recalls += 1;
        while let Some(id) = self.rosters.retired.pop(store)? {
            self.rosters.waiting.push(store, &id)?;
        }
        Ok(())
    }

    /// Whatever is changed through the result is saved at the next commit.
    pub fn host(&mut self, store: &Db, id: HostId) -> Result<&mut Host> {
        self.touched.insert(id);
        Ok(match self.hosts.entry(id) {
            Entry::Occupied(host) => host.into_mut(),
            Entry::Vacant(place) => place.insert(load(store, id, &self.overrides)?),
        })
    }

    /// The same for a host that is to be given work, which must know its name by then.
    pub fn named_host(&mut self, store: &Db, id: HostId, url: &str) -> Result<&mut Host> {
        if self.host(store, id)?.name.is_empty() {
            let name = UrlParts::of(url).host;
            let own = self.overrides.of(name);
            let host = self.host(store, id)?;
            (host.name, host.own) = (name.into(), own);
        }
        self.host(store, id)
    }

    /// Looks at a host and changes nothing, not even for one that the crawl has never met.
    pub fn peek<T>(&self, store: &Db, id: HostId, look: impl FnOnce(&Host) -> T) -> Result<T> {
        Ok(match self.hosts.get(&id) {
            Some(host) => look(host),
            None => look(&load(store, id, &self.overrides)?),
        })
    }

    /// The hosts that may have changed since the last call.
    pub fn take_changed(&mut self) -> HashSet<HostId> {
        let mut changed = self.saved.as_mut().map(std::mem::take).unwrap_or_default();
        changed.extend(&self.touched);
        changed
    }

    /// Takes another node's host. Its queue does not come with it: its URLs are judged and queued anew.
    pub fn adopt(&mut self, store: &mut Db, id: HostId, host: Host, now: Time) -> Result<()> {
        self.set_standing(store, id, HostState::Idle, now)?;
        let own = self.overrides.of(&host.name);
        *self.host(store, id)? = host.transplanted(id, own);
        Ok(())
    }

    pub fn in_memory(&self) -> impl Iterator<Item = (HostId, &Host)> {
        self.hosts.iter().map(|(id, host)| (*id, host))
    }

    /// The name of each host as of some recent commit, and its number of pages.
    pub fn committed(store: &Db) -> impl Iterator<Item = (String, u64)> {
        store
            .committed::<Host>(Keyspace::Host)
            .map(|host| (host.name, host.pages))
    }

    /// Every entry of every queue as of the last commit, spent ones too. It is for a crawl that has stopped.
    pub fn for_each_queued(store: &Db, mut visit: impl FnMut(Link) -> Result<()>) -> Result<()> {
        // Taking entries off the queues changes only a view, which is never applied.
        for mut host in store.committed::<Host>(Keyspace::Host) {
            host.taken.into_iter().try_for_each(|url| visit(url.link))?;
            if host.queue.len() > 0 {
                host.queue.drain(&mut store.view()?, &mut visit)?;
            }
        }
        Ok(())
    }

    pub fn is_active(&self, id: HostId) -> bool {
        self.active.contains(&id)
    }

    pub fn active_count(&self) -> usize {
        self.active.len()
    }

    /// In the order of their ids. A hash map's order differs from run to run, and no decision may depend on that.
    pub fn in_memory_where(&self, is_wanted: impl Fn(HostId, &Host) -> bool) -> Vec<HostId> {
        let mut ids: Vec<_> = self
            .in_memory()
            .filter(|(id, host)| is_wanted(*id, host))
            .map(|(id, _)| id)
            .collect();
        ids.sort_unstable();
        ids
    }

    /// In the order of their ids.
    pub fn active(&self) -> Vec<HostId> {
        let mut ids: Vec<_> = self.active.iter().copied().collect();
        ids.sort_unstable();
        ids
    }

    pub fn has_waiting(&self) -> bool {
        !self.rosters.waiting.is_empty()
    }

    pub fn waiting_hosts(&self) -> u64 {
        self.rosters.waiting.len()
    }

    pub fn has_room(&self) -> bool {
        self.active.len() < self.max_active
    }

    pub fn parked_hosts(&self) -> u64 {
        self.rosters.parked_hosts
    }

    pub fn retired_hosts(&self) -> u64 {
        self.rosters.retired_hosts
    }

    /// A waiting host, or a parked one that is due, if there is room for it.
    pub fn next_in_line(&mut self, store: &mut Db, now: Time) -> Result<Option<HostId>> {
        if !self.has_room() {
            return Ok(None);
        }
        for (lane, first) in self
            .rosters
            .parked
            .iter_mut()
            .zip(&mut self.rosters.next_due)
        {
            if first.is_none() {
                *first = lane.pop(store)?;
            }
            if let Some((_, id)) = first.take_if(|(due, _)| *due <= now) {
                return Ok(Some(id));
            }
        }
        self.rosters.waiting.pop(store)
    }

    /// Moves a host, putting it on the roster for its new standing.
    pub fn set_standing(
        &mut self,
        store: &mut Db,
        id: HostId,
        standing: HostState,
        now: Time,
    ) -> Result<()> {
        let recalls = self.rosters.recalls;
        let host = self.host(store, id)?;
        // A retired host comes back for each revisit, and must not lengthen the roster each time.
        let is_listed =
            standing == HostState::Retired && host.retired_after.replace(recalls) == Some(recalls);
        let (old, times) = (
            std::mem::replace(&mut host.standing, standing),
            usize::from(host.times_parked),
        );
        host.times_parked = host
            .times_parked
            .saturating_add((standing == HostState::Parked).into());
        let rosters = &mut self.rosters;
        for (standing, change) in [(old, -1), (standing, 1)] {
            match standing {
                HostState::Parked => {
                    rosters.parked_hosts = rosters.parked_hosts.saturating_add_signed(change)
                }
                HostState::Retired => {
                    rosters.retired_hosts = rosters.retired_hosts.saturating_add_signed(change)
                }
                _ => {}
            }
        }
        self.active_changed |= if standing == HostState::Active {
            self.active.insert(id)
        } else {
            self.active.remove(&id)
        };
        match standing {
            HostState::Idle | HostState::Active => Ok(()),
            HostState::Waiting => rosters.waiting.push(store, &id),
            HostState::Retired if is_listed => Ok(()),
            HostState::Retired => rosters.retired.push(store, &id),
            HostState::Parked => {
                let times = times.min(PARKED_MINUTES.len() - 1);
                rosters.parked[times].push(
                    store,
                    &(now + Duration::from_mins(PARKED_MINUTES[times]), id),
                )
            }
        }
    }

    pub fn commit(&mut self, store: &mut Db) -> Result<()> {
        for id in self.touched.drain() {
            let Some(host) = self.hosts.get_mut(&id) else {
                continue;
            };
            host.queue.flush(store)?;
            store.save(host_key(id), host)?;
            self.saved.iter_mut().for_each(|saved| _ = saved.insert(id));
            if !self.active.contains(&id) && !host.is_busy() {
                self.hosts.remove(&id);
            }
        }
        if std::mem::take(&mut self.active_changed) {
            store.save(own_key("active"), &self.active())?;
        }
        self.rosters.waiting.flush(store)?;
        self.rosters.retired.flush(store)?;
        self.rosters
            .parked
            .iter_mut()
            .try_for_each(|lane| lane.flush(store))?;
        store.save(own_key("rosters"), &self.rosters)
    }
}
