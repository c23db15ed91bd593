//! One host's URLs, in priority bands.

use std::collections::VecDeque;

use anyhow::Result;
use crawlhost_model::link::{HostId, Link, UrlId, UrlParts};
use crawlhost_state::{Db, DiskQueue};
use serde::{Deserialize, Serialize};

use crate::schedule::{Band, WeightedRoundRobin};

/// Which URLs a host may fetch.
#[derive(Clone, Copy, PartialEq)]
pub enum Eligibility {
    Any,
    /// A page limit is reached, and visiting a page again adds none.
    Revisits,
}

impl Eligibility {
    pub fn covers(self, link: &Link) -> bool {
        self == Self::Any || link.previous.is_some()
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Bands {
    lanes: Vec<(Band, DiskQueue<Link>)>,
    rota: WeightedRoundRobin,
}

impl Bands {
    fn best(&self) -> Option<Band> {
        self.lanes.iter().map(|(band, _)| *band).max()
    }

    fn pop(&mut self, store: &mut Db) -> Result<Option<Link>> {
        let picked = self
            .rota
            .pick(self.lanes.iter().map(|(band, _)| band.index()));
        let Some(index) = self
            .lanes
            .iter()
            .position(|(band, _)| Some(band.index()) == picked)
        else {
            return Ok(None);
        };
        let (_, lane) = &mut self.lanes[index];
        let link = lane.pop(store)?;
        if lane.is_empty() {
            self.lanes.swap_remove(index);
        }
        Ok(link)
    }

    /// Only the best band keeps its head in memory.
    fn flush(&mut self, store: &mut Db) -> Result<()> {
        let best = self.best();
        self.lanes
            .iter_mut()
            .filter(|(band, _)| Some(*band) != best)
            .for_each(|(_, lane)| lane.rest());
        self.lanes
            .iter_mut()
            .try_for_each(|(_, lane)| lane.flush(store))
    }
}

/// Invariant: no lane here is empty.
#[derive(Clone, Serialize, Deserialize)]
pub struct Queue {
    owner: HostId,
    lanes_made: u32,
    /// Stands for the filters and prioritizers that the bands were sorted by.
    judges: u64,
    /// These two take turns, so that neither starves however many the other has.
    new: Bands,
    revisits: Bands,
    revisit_next: bool,
    /// Sorted by other judges, the best first. Nothing is fetched from here before it is judged again.
    outdated: VecDeque<DiskQueue<Link>>,
    /// URLs on a port that does not answer, set aside so that the host's other ports can go on.
    shelf: Option<DiskQueue<Link>>,
}

impl Queue {
    pub fn new(owner: HostId) -> Self {
        let (new, revisits, outdated) = Default::default();
        Self {
            owner,
            lanes_made: 0,
            judges: 0,
            new,
            revisits,
            revisit_next: false,
            outdated,
            shelf: None,
        }
    }

    fn new_lane(&mut self) -> DiskQueue<Link> {
        self.lanes_made = self.lanes_made.wrapping_add(1);
        DiskQueue::new(self.owner.0, self.lanes_made)
    }

    fn lanes(&self) -> impl Iterator<Item = &DiskQueue<Link>> {
        let sorted = self
            .new
            .lanes
            .iter()
            .chain(&self.revisits.lanes)
            .map(|(_, lane)| lane);
        sorted.chain(&self.outdated).chain(&self.shelf)
    }

    pub fn len(&self) -> u64 {
        self.lanes().map(DiskQueue::len).sum()
    }

    /// The URL's best entry. It reads the whole queue, so call it on a copy and off the core's thread.
    pub fn find(&self, store: &mut Db, url: &str) -> Option<Link> {
        let id = UrlId::on(self.owner, url);
        let mut search = |clue: &str| {
            let is_it =
                |link: &Link| link.url.contains(clue) && UrlId::on(self.owner, &link.url) == id;
            self.lanes()
                .filter_map(|lane| lane.find(store, clue.as_bytes(), is_it))
                .max_by_key(|link| link.priority)
        };
        // Another spelling nearly always has the same path, and keys cost far more than a search for that.
        search(UrlParts::of(url).path).or_else(|| search(""))
    }

    /// Empties it, in no order.
    pub fn drain(
        &mut self,
        store: &mut Db,
        mut visit: impl FnMut(Link) -> Result<()>,
    ) -> Result<()> {
        let sorted = self
            .new
            .lanes
            .drain(..)
            .chain(self.revisits.lanes.drain(..))
            .map(|(_, lane)| lane);
        for mut lane in sorted
            .chain(self.outdated.drain(..))
            .chain(self.shelf.take())
        {
            while let Some(link) = lane.pop(store)? {
                visit(link)?;
            }
        }
        Ok(())
    }

    pub fn best_band(&self, allowance: Eligibility) -> Option<Band> {
        self.new
            .best()
            .filter(|_| allowance == Eligibility::Any)
            .max(self.revisits.best())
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
            let mut lanes: Vec<_> = self
                .new
                .lanes
                .drain(..)
                .chain(self.revisits.lanes.drain(..))
                .collect();
            lanes.sort_by_key(|(band, _)| *band);
            lanes
                .into_iter()
                .for_each(|(_, lane)| self.outdated.push_front(lane));
        }
    }

    fn bands_for(&mut self, link: &Link) -> &mut Vec<(Band, DiskQueue<Link>)> {
        if link.previous.is_some() {
            &mut self.revisits.lanes
        } else {
            &mut self.new.lanes
        }
    }

    pub fn push(&mut self, store: &mut Db, band: Band, link: &Link) -> Result<()> {
        if let Some((_, lane)) = self
            .bands_for(link)
            .iter_mut()
            .find(|(own, _)| *own == band)
        {
            return lane.push(store, link);
        }
        let mut lane = self.new_lane();
        lane.push(store, link)?;
        self.bands_for(link).push((band, lane));
        Ok(())
    }

    fn next_bands(&mut self, allowance: Eligibility) -> &mut Bands {
        self.revisit_next ^= true;
        let their_turn = self.revisit_next && !self.revisits.lanes.is_empty();
        if their_turn || allowance == Eligibility::Revisits || self.new.lanes.is_empty() {
            &mut self.revisits
        } else {
            &mut self.new
        }
    }

    pub fn pop(&mut self, store: &mut Db, allowance: Eligibility) -> Result<Option<Link>> {
        self.next_bands(allowance).pop(store)
    }

    /// A copy of any URL that is ready.
    pub fn sample(
        &mut self,
        store: &mut Db,
        allowance: Eligibility,
        rng: &mut fastrand::Rng,
    ) -> Result<Option<Link>> {
        rng.choice(&mut self.next_bands(allowance).lanes)
            .map_or(Ok(None), |(_, lane)| lane.sample(store, rng))
    }

    pub fn pop_outdated(&mut self, store: &mut Db) -> Result<Option<Link>> {
        let Some(lane) = self.outdated.front_mut() else {
            return Ok(None);
        };
        let link = lane.pop(store)?;
        self.outdated.pop_front_if(|lane| lane.is_empty());
        Ok(link)
    }

    pub fn shelve(&mut self, store: &mut Db, link: &Link) -> Result<()> {
        let shelf = self.shelf.take().unwrap_or_else(|| self.new_lane());
        self.shelf.insert(shelf).push(store, link)
    }

    pub fn unshelve(&mut self) {
        self.outdated.extend(self.shelf.take());
    }

    pub fn flush(&mut self, store: &mut Db) -> Result<()> {
        self.new.flush(store)?;
        self.revisits.flush(store)?;
        self.outdated
            .iter_mut()
            .chain(&mut self.shelf)
            .try_for_each(|lane| lane.flush(store))
    }
}
