//! The hosts that wait for room among the active ones, by the band of their best URL. The bands
//! share the room as they share a host's turns.
//!
//! The counts are exact, but the queues hold hints: an entry is valid only while its host's state
//! names the same [`Place`]. So a host whose band changes simply gets a second entry.

use std::collections::VecDeque;

use anyhow::Result;
use crawlhost_model::link::HostId;
use crawlhost_state::{Db, DiskQueue, Keyspace};
use serde::{Deserialize, Serialize};

use crate::schedule::round_robin::{BANDS, Band, WeightedRoundRobin};

/// The `owner` that these queues pass to `DiskQueue::new`. The other lists of inactive hosts have
/// 0, and the revisits 1.
const QUEUE_OWNER: u64 = 2;

/// Where a host waits.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    band: Band,
    /// The value of `WaitingLine::swaps` when the host was given this place.
    swaps: u32,
}

#[derive(Serialize, Deserialize)]
struct BandQueue {
    band: Band,
    hosts: u64,
    entries: DiskQueue<HostId>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct WaitingLine {
    /// Hash of the filters and prioritizers by which the hosts are sorted.
    scorers: u64,
    /// How often those have changed.
    swaps: u32,
    queues: Vec<BandQueue>,
    round_robin: WeightedRoundRobin,
    /// The queues from before the last swap, best first.
    outdated: VecDeque<DiskQueue<HostId>>,

    /// The hosts in all the queues, outdated or not.
    hosts: u64,
}

fn key() -> Vec<u8> {
    Keyspace::Meta.key(&[b"line"])
}

impl WaitingLine {
    pub fn load(db: &Db) -> Result<Self> {
        Ok(db.load(&key())?.unwrap_or_default())
    }

    pub fn commit(&mut self, db: &mut Db) -> Result<()> {
        let current = self.queues.iter_mut().map(|queue| &mut queue.entries);
        for entries in current.chain(&mut self.outdated) {
            entries.flush(db)?;
        }
        db.save(key(), self)
    }

    pub fn hosts(&self) -> u64 {
        self.hosts
    }

    /// The best band in which a host waits that has had its place since the last swap.
    pub fn best_band(&self) -> Option<Band> {
        let occupied = self.queues.iter().filter(|queue| queue.hosts > 0);
        occupied.map(|queue| queue.band).max()
    }

    /// The place that a host of this band would get now.
    pub fn place_for(&self, band: Band) -> Place {
        let swaps = self.swaps;
        Place { band, swaps }
    }

    pub fn is_outdated(&self, place: Place) -> bool {
        place.swaps != self.swaps
    }

    fn queue_of(&mut self, band: Band) -> &mut BandQueue {
        let found = self.queues.iter().position(|queue| queue.band == band);
        if found.is_none() {
            let id = self.swaps.wrapping_mul(BANDS as u32) + band.index() as u32;
            self.queues.push(BandQueue {
                band,
                hosts: 0,
                entries: DiskQueue::new(QUEUE_OWNER, id),
            });
        }
        let index = found.unwrap_or(self.queues.len() - 1);
        &mut self.queues[index]
    }

    /// Puts a host at the end of a band's queue. Its state must then name the result.
    pub fn join(&mut self, db: &mut Db, id: HostId, band: Band) -> Result<Place> {
        self.hosts += 1;
        let queue = self.queue_of(band);
        queue.hosts += 1;
        queue.entries.push(db, &id)?;
        Ok(self.place_for(band))
    }

    /// Call when a host's state stops naming this place.
    pub fn leave(&mut self, place: Place) {
        self.hosts -= 1;
        if !self.is_outdated(place) {
            self.queue_of(place.band).hosts -= 1;
        }
    }

    /// Takes the next entry, with the place that its host must have for it to be valid.
    pub fn pop(&mut self, db: &mut Db) -> Result<Option<(HostId, Place)>> {
        let occupied = self.queues.iter().filter(|queue| queue.hosts > 0);
        let picked = self
            .round_robin
            .pick(occupied.map(|queue| queue.band.index()));
        let mut queues = self.queues.iter_mut();
        let Some(queue) = queues.find(|queue| Some(queue.band.index()) == picked) else {
            return Ok(None);
        };
        let (id, band) = (queue.entries.pop(db)?, queue.band);
        Ok(id.map(|id| (id, self.place_for(band))))
    }

    /// Marks all places as outdated if the filters or prioritizers have changed, and returns whether
    /// they have. This moves whole queues, so its cost does not depend on their length.
    pub fn set_scorers(&mut self, scorers: u64) -> bool {
        if self.scorers == scorers {
            return false;
        }
        self.scorers = scorers;
        self.swaps = self.swaps.wrapping_add(1);
        self.queues.sort_by_key(|queue| queue.band);
        for queue in self.queues.drain(..) {
            self.outdated.push_front(queue.entries);
        }
        true
    }

    /// Takes the next entry from before the last swap. It is valid if its host has an outdated
    /// place.
    pub fn pop_outdated(&mut self, db: &mut Db) -> Result<Option<HostId>> {
        while let Some(entries) = self.outdated.front_mut() {
            if let Some(id) = entries.pop(db)? {
                return Ok(Some(id));
            }
            self.outdated.pop_front();
        }
        Ok(None)
    }
}
