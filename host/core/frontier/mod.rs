//! The hosts and their queues, as they are stored.
//!
//! Invariants: only about [`limits::MAX_ACTIVE_HOSTS`] hosts are active, and only those stay in
//! memory past a commit. Any other host that has URLs queued is on a list, from which it becomes
//! active again.
//!
//! The types here are stored by position, so their fields and variants must keep their order.

pub mod cookie_jar;
pub mod host;
mod inactive;
pub mod limits;
pub mod origin;
pub mod outcomes;
pub mod queue;
pub mod shapes;
pub mod traps;
pub mod wait;
mod waiting;

use std::collections::hash_map::Entry;

use anyhow::Result;
use crawlhost_model::link::{HostId, Link, UrlParts, is_within};
use crawlhost_state::{Db, Keyspace};
use crawlhost_util::clock::Time;
use foldhash::{HashMap, HashSet};

use self::host::{Host, HostState};
use self::inactive::InactiveHosts;
use self::limits::HostOverrides;
use crate::schedule::round_robin::Band;

/// What was taken from a list of inactive hosts.
pub(crate) enum Listed {
    Host(HostId),
    /// An entry whose host has moved on since. There may be more.
    Stale,
    Nothing,
}

pub struct Frontier {
    /// The hosts that are in memory.
    hosts: HashMap<HostId, Host>,
    /// The hosts that may have changed since the last commit.
    touched: HashSet<HostId>,
    active: HashSet<HostId>,
    has_active_changed: bool,
    max_active: usize,
    inactive: InactiveHosts,
    overrides: HostOverrides,
    /// The hosts that commits have saved since [`Self::take_changed`]. `None` unless tracked.
    saved: Option<HashSet<HostId>>,
}

fn host_key(id: HostId) -> Vec<u8> {
    Keyspace::Host.key(&[&id.0.to_be_bytes()])
}

fn active_key() -> Vec<u8> {
    Keyspace::Meta.key(&[b"active"])
}

fn load_host(db: &Db, id: HostId, overrides: &HostOverrides) -> Result<Host> {
    let stored = db.load_with(&host_key(id), Host::decode)?;
    let mut host = stored.unwrap_or_else(|| Host::new(id));
    host.overrides = overrides.of(&host.name);
    Ok(host)
}

impl Frontier {
    /// The name and the number of pages of each host, as of the last commit. It ends early at a
    /// host that cannot be read.
    pub fn committed_hosts(db: &Db) -> Result<impl Iterator<Item = (String, u64)>> {
        let hosts = db.committed::<Host>(Keyspace::Host)?.map_while(Result::ok);
        Ok(hosts.map(|host| (host.name, host.pages)))
    }

    /// Visits every entry of every queue as of the last commit, even those that are out of date.
    pub fn for_each_queued(db: &Db, mut visit: impl FnMut(Link) -> Result<()>) -> Result<()> {
        let mut db = db.view_of_last_commit()?;
        for host in db.committed::<Host>(Keyspace::Host)? {
            let host = host?;
            for url in host.pending {
                visit(url.link)?;
            }
            host.queue.for_each(&mut db, &mut visit)?;
        }
        Ok(())
    }

    /// Loads the frontier. The hosts that were active or parked are waiting again.
    pub(crate) fn open(db: &mut Db, max_active: usize) -> Result<Self> {
        let mut inactive = InactiveHosts::load(db)?;
        let were_active: Vec<HostId> = db.load(&active_key())?.unwrap_or_default();
        for id in were_active {
            inactive.push_unsorted(db, id)?;
        }
        let mut frontier = Self {
            hosts: HashMap::default(),
            touched: HashSet::default(),
            active: HashSet::default(),
            has_active_changed: true,
            max_active,
            inactive,
            overrides: HostOverrides::default(),
            saved: None,
        };
        frontier.recall_parked(db, None)?;
        Ok(frontier)
    }

    pub(crate) fn commit(&mut self, db: &mut Db) -> Result<()> {
        for id in self.touched.drain() {
            let Some(host) = self.hosts.get_mut(&id) else {
                continue;
            };
            host.queue.flush(db)?;
            db.save_bytes(host_key(id), host.encode()?);
            if let Some(saved) = &mut self.saved {
                saved.insert(id);
            }
            if !self.active.contains(&id) && !host.is_busy() {
                self.hosts.remove(&id);
            }
        }
        if self.has_active_changed {
            self.has_active_changed = false;
            db.save(active_key(), &self.active())?;
        }
        self.inactive.commit(db)
    }

    /// Loads a host. Whatever is changed through the result is saved at the next commit.
    pub(crate) fn host(&mut self, db: &Db, id: HostId) -> Result<&mut Host> {
        self.touched.insert(id);
        Ok(match self.hosts.entry(id) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(load_host(db, id, &self.overrides)?),
        })
    }

    /// Like [`Self::host`], but a new host takes its name from `url`.
    pub(crate) fn named_host(&mut self, db: &Db, id: HostId, url: &str) -> Result<&mut Host> {
        if self.host(db, id)?.name.is_empty() {
            let name = UrlParts::of(url).host;
            let overrides = self.overrides.of(name);
            let host = self.host(db, id)?;
            host.name = name.into();
            host.overrides = overrides;
        }
        self.host(db, id)
    }

    /// Looks at a host and changes nothing, even if the crawl has never met it.
    pub(crate) fn peek<T>(&self, db: &Db, id: HostId, look: impl FnOnce(&Host) -> T) -> Result<T> {
        Ok(match self.hosts.get(&id) {
            Some(host) => look(host),
            None => look(&load_host(db, id, &self.overrides)?),
        })
    }

    /// The hosts in memory, in an order that differs from run to run. No decision may depend on it.
    pub(crate) fn in_memory(&self) -> impl Iterator<Item = (HostId, &Host)> {
        self.hosts.iter().map(|(id, host)| (*id, host))
    }

    /// Some of the hosts in memory, in the order of their ids.
    pub(crate) fn in_memory_where(&self, is_wanted: impl Fn(HostId, &Host) -> bool) -> Vec<HostId> {
        let wanted = self.in_memory().filter(|(id, host)| is_wanted(*id, host));
        let mut ids: Vec<_> = wanted.map(|(id, _)| id).collect();
        ids.sort_unstable();
        ids
    }

    /// The active hosts, in the order of their ids.
    pub(crate) fn active(&self) -> Vec<HostId> {
        let mut ids: Vec<_> = self.active.iter().copied().collect();
        ids.sort_unstable();
        ids
    }

    pub(crate) fn is_active(&self, id: HostId) -> bool {
        self.active.contains(&id)
    }

    /// Whether another host may become active.
    pub(crate) fn has_room(&self) -> bool {
        self.active.len() < self.max_active
    }

    pub(crate) fn has_waiting(&self) -> bool {
        self.waiting_hosts() > 0
    }

    pub(crate) fn active_hosts(&self) -> usize {
        self.active.len()
    }

    pub(crate) fn waiting_hosts(&self) -> u64 {
        self.inactive.waiting_hosts()
    }

    pub(crate) fn parked_hosts(&self) -> u64 {
        self.inactive.parked_hosts()
    }

    pub(crate) fn retired_hosts(&self) -> u64 {
        self.inactive.retired_hosts()
    }

    /// Takes the next host that should become active, if there is room for it. The caller must
    /// change its state.
    pub(crate) fn next_in_line(&mut self, db: &mut Db, now: Time) -> Result<Listed> {
        if !self.has_room() {
            return Ok(Listed::Nothing);
        }
        if let Some(id) = self.inactive.pop_due(db, now)? {
            return Ok(Listed::Host(id));
        }
        let Some((id, place)) = self.inactive.line.pop(db)? else {
            return self.next_unsorted(db);
        };
        let state = self.peek(db, id, |host| host.state)?;
        Ok(if state == HostState::InLine(place) {
            Listed::Host(id)
        } else {
            Listed::Stale
        })
    }

    /// Takes the next waiting host that has no place in the line, or one from before the last swap.
    /// The caller must change its state.
    pub(crate) fn next_unsorted(&mut self, db: &mut Db) -> Result<Listed> {
        let outdated = self.inactive.line.pop_outdated(db)?;
        let id = match outdated {
            Some(id) => id,
            None => match self.inactive.pop_unsorted(db)? {
                Some(id) => id,
                None => return Ok(Listed::Nothing),
            },
        };
        let is_valid = match self.peek(db, id, |host| host.state)? {
            HostState::InLine(place) => self.inactive.line.is_outdated(place),
            _ => outdated.is_none() && !self.is_active(id),
        };
        Ok(if is_valid {
            Listed::Host(id)
        } else {
            Listed::Stale
        })
    }

    /// The best band that has a waiting host, by the scores of the plugins in use.
    pub(crate) fn best_waiting_band(&self) -> Option<Band> {
        self.inactive.line.best_band()
    }

    /// Marks the order of the waiting hosts as outdated if the filters or prioritizers have
    /// changed. Returns whether they have.
    pub(crate) fn set_scorers(&mut self, scorers: u64) -> bool {
        self.inactive.line.set_scorers(scorers)
    }

    /// Moves a waiting host to another band, if its best URL is now in that.
    pub(crate) fn update_place(&mut self, db: &mut Db, id: HostId, now: Time) -> Result<()> {
        let (state, band) = self.peek(db, id, |host| (host.state, host.waiting_band()))?;
        let line = &self.inactive.line;
        match state {
            HostState::InLine(place)
                if !line.is_outdated(place) && place != line.place_for(band) =>
            {
                self.set_state(db, id, HostState::Waiting, now)
            }
            _ => Ok(()),
        }
    }

    /// Changes a host's state, and puts it on the list for the new one.
    pub(crate) fn set_state(
        &mut self,
        db: &mut Db,
        id: HostId,
        state: HostState,
        now: Time,
    ) -> Result<()> {
        self.host(db, id)?;
        if let Some(host) = self.hosts.get_mut(&id) {
            self.inactive.set_state(db, id, host, state, now)?;
        }
        self.has_active_changed |= if state == HostState::Active {
            self.active.insert(id)
        } else {
            self.active.remove(&id)
        };
        Ok(())
    }

    /// Moves parked hosts to the waiting list at once: those within `domain`, or all of them.
    pub(crate) fn recall_parked(&mut self, db: &mut Db, domain: Option<&str>) -> Result<()> {
        self.inactive.recall_parked(db, |db, id| {
            let Some(domain) = domain else {
                return Ok(true);
            };
            Ok(match self.hosts.get(&id) {
                Some(host) => is_within(&host.name, domain),
                None => is_within(&load_host(db, id, &self.overrides)?.name, domain),
            })
        })
    }

    /// Moves the retired hosts to the waiting list. Call when a page limit has changed.
    pub(crate) fn recall_retired(&mut self, db: &mut Db) -> Result<()> {
        self.inactive.recall_retired(db)
    }

    pub(crate) fn set_overrides(&mut self, overrides: HostOverrides) {
        for host in self.hosts.values_mut() {
            host.overrides = overrides.of(&host.name);
        }
        self.overrides = overrides;
    }

    pub(crate) fn track_changes(&mut self) {
        self.saved = Some(HashSet::default());
    }

    /// The hosts that may have changed since the last call.
    pub(crate) fn take_changed(&mut self) -> HashSet<HostId> {
        let mut changed = self.saved.as_mut().map(std::mem::take).unwrap_or_default();
        changed.extend(&self.touched);
        changed
    }

    /// Stores a host that comes from another node. Its queue does not come with it: its URLs are
    /// queued anew.
    pub(crate) fn adopt(
        &mut self,
        db: &mut Db,
        id: HostId,
        mut host: Host,
        now: Time,
    ) -> Result<()> {
        self.set_state(db, id, HostState::Idle, now)?;
        host.forget_node(id);
        host.overrides = self.overrides.of(&host.name);
        *self.host(db, id)? = host;
        Ok(())
    }
}
