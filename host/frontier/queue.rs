//! One host's URLs, in priority bands.

use std::collections::VecDeque;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::link::{HostId, Link};
use crate::schedule::{Band, Rota};
use crate::state::{Lane, Store};

/// Invariant: no lane here is empty.
#[derive(Serialize, Deserialize)]
pub struct Queue {
    owner: HostId,
    lanes_made: u32,
    /// Stands for the filters and prioritizers that the bands were sorted by.
    judges: u64,
    bands: Vec<(Band, Lane<Link>)>,
    rota: Rota,
    /// Sorted by other judges, the best first. Nothing is fetched from here before it is judged again.
    outdated: VecDeque<Lane<Link>>,
    /// URLs on a port that does not answer, set aside so that the host's other ports can go on.
    shelf: Option<Lane<Link>>,
}

impl Queue {
    pub fn new(owner: HostId) -> Self {
        let (bands, rota, outdated) = Default::default();
        Self { owner, lanes_made: 0, judges: 0, bands, rota, outdated, shelf: None }
    }

    fn new_lane(&mut self) -> Lane<Link> {
        self.lanes_made = self.lanes_made.wrapping_add(1);
        Lane::new(self.owner.0, self.lanes_made)
    }

    pub fn len(&self) -> u64 {
        self.bands.iter().map(|(_, lane)| lane).chain(&self.outdated).chain(&self.shelf).map(Lane::len).sum()
    }

    pub fn best_band(&self) -> Option<Band> {
        self.bands.iter().map(|(band, _)| *band).max()
    }

    pub fn has_outdated(&self) -> bool {
        !self.outdated.is_empty()
    }

    pub fn has_shelved(&self) -> bool {
        self.shelf.is_some()
    }

    /// Takes no time however long the queue is: lanes change hands, and no URL moves.
    pub fn set_judges(&mut self, judges: u64) {
        if std::mem::replace(&mut self.judges, judges) != judges {
            self.bands.sort_by_key(|(band, _)| *band);
            self.bands.drain(..).for_each(|(_, lane)| self.outdated.push_front(lane));
        }
    }

    pub fn push(&mut self, store: &mut Store, band: Band, link: &Link) -> Result<()> {
        let index = self.bands.iter().position(|(own, _)| *own == band).unwrap_or(self.bands.len());
        if index == self.bands.len() {
            let lane = self.new_lane();
            self.bands.push((band, lane));
        }
        self.bands[index].1.push(store, link)
    }

    pub fn pop(&mut self, store: &mut Store) -> Result<Option<Link>> {
        let picked = self.rota.pick(self.bands.iter().map(|(band, _)| band.index()));
        let Some(index) = self.bands.iter().position(|(band, _)| Some(band.index()) == picked) else { return Ok(None) };
        let best = self.best_band();
        let (band, lane) = &mut self.bands[index];
        let link = lane.pop(store)?;
        if lane.is_empty() {
            self.bands.swap_remove(index);
        } else if Some(*band) != best {
            lane.rest();
        }
        Ok(link)
    }

    /// A copy of any URL that is ready.
    pub fn sample(&mut self, store: &mut Store, rng: &mut fastrand::Rng) -> Result<Option<Link>> {
        rng.choice(&mut self.bands).map_or(Ok(None), |(_, lane)| lane.sample(store, rng))
    }

    pub fn pop_outdated(&mut self, store: &mut Store) -> Result<Option<Link>> {
        let Some(lane) = self.outdated.front_mut() else { return Ok(None) };
        let link = lane.pop(store)?;
        self.outdated.pop_front_if(|lane| lane.is_empty());
        Ok(link)
    }

    pub fn shelve(&mut self, store: &mut Store, link: &Link) -> Result<()> {
        let shelf = self.shelf.take().unwrap_or_else(|| self.new_lane());
        self.shelf.insert(shelf).push(store, link)
    }

    pub fn unshelve(&mut self) {
        self.outdated.extend(self.shelf.take());
    }

    pub fn flush(&mut self, store: &mut Store) -> Result<()> {
        let mut lanes = self.bands.iter_mut().map(|(_, lane)| lane).chain(&mut self.outdated).chain(&mut self.shelf);
        lanes.try_for_each(|lane| lane.flush(store))
    }
}
