//! When each fetched URL is to be visited again.
//!
//! Every result adds an appointment, whether or not the run revisits, so a later `--refresh` or
//! `--recrawl` has the list of pages without reading the archive.
//!
//! There is no sorted index. Appointments whose waits are within a tenth of each other share a lane,
//! which is therefore nearly in order of time: none comes early, or late by more than that tenth.

use std::collections::{BTreeMap, VecDeque};

use anyhow::Result;
use crawlhost_model::link::Key;
use crawlhost_state::{Db, DiskQueue};
use crawlhost_util::clock::Time;
use serde::{Deserialize, Serialize};

/// The rosters have 0, and every other owner is a host.
const LANE_OWNER: u64 = 1;
const LANES_PER_DOUBLING: f32 = 8.0;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct DueRevisit {
    pub key: Key,
    /// The URL's count of results. Once that moves on, this appointment is void.
    pub stamp: u8,
    /// A sitemap or a feed said that it has changed.
    pub prompted: bool,
}

type DueRevisits = DiskQueue<(Time, DueRevisit)>;

/// Invariant: no lane here is empty.
#[derive(Default, Serialize, Deserialize)]
pub struct RevisitQueue {
    lanes_made: u32,
    /// The recrawlers have yet to be asked about these.
    unplanned: VecDeque<DueRevisits>,
    /// By length of wait, each with the time of its first.
    planned: BTreeMap<u16, (Time, DueRevisits)>,
    /// Due whatever their time.
    called: VecDeque<DueRevisits>,
}

fn pop(lanes: &mut VecDeque<DueRevisits>, store: &mut Db) -> Result<Option<DueRevisit>> {
    let first = lanes
        .front_mut()
        .map(|lane| lane.pop(store))
        .transpose()?
        .flatten();
    lanes.pop_front_if(|lane| lane.is_empty());
    Ok(first.map(|(_, appointment)| appointment))
}

impl RevisitQueue {
    fn new_lane(lanes_made: &mut u32) -> DueRevisits {
        *lanes_made = lanes_made.wrapping_add(1);
        DiskQueue::new(LANE_OWNER, *lanes_made)
    }

    pub fn add(&mut self, store: &mut Db, appointment: DueRevisit) -> Result<()> {
        Self::push(
            &mut self.unplanned,
            &mut self.lanes_made,
            store,
            appointment,
        )
    }

    /// It is due whatever its time.
    pub fn call(&mut self, store: &mut Db, appointment: DueRevisit) -> Result<()> {
        Self::push(&mut self.called, &mut self.lanes_made, store, appointment)
    }

    fn push(
        lanes: &mut VecDeque<DueRevisits>,
        made: &mut u32,
        store: &mut Db,
        new: DueRevisit,
    ) -> Result<()> {
        if lanes.is_empty() {
            lanes.push_back(Self::new_lane(made));
        }
        lanes
            .back_mut()
            .map_or(Ok(()), |lane| lane.push(store, &(Time(0), new)))
    }

    pub fn next_unplanned(&mut self, store: &mut Db) -> Result<Option<DueRevisit>> {
        pop(&mut self.unplanned, store)
    }

    pub fn plan(
        &mut self,
        store: &mut Db,
        appointment: DueRevisit,
        due: Time,
        now: Time,
    ) -> Result<()> {
        let class = (((due - now).as_secs_f32() * 100.0).log2() * LANES_PER_DOUBLING) as u16;
        let (_, lane) = self
            .planned
            .entry(class)
            .or_insert_with(|| (due, Self::new_lane(&mut self.lanes_made)));
        lane.push(store, &(due, appointment))
    }

    /// For when the recrawlers or their bounds have changed. Lanes change hands, and no appointment moves.
    pub fn unplan(&mut self) {
        self.unplanned.extend(
            std::mem::take(&mut self.planned)
                .into_values()
                .map(|(_, lane)| lane),
        );
    }

    pub fn call_all(&mut self) {
        self.unplan();
        self.called.append(&mut self.unplanned);
    }

    pub fn has_called(&self) -> bool {
        !self.called.is_empty()
    }

    pub fn next_called(&mut self, store: &mut Db) -> Result<Option<DueRevisit>> {
        pop(&mut self.called, store)
    }

    pub fn next_time(&self) -> Option<Time> {
        self.planned.values().map(|(first, _)| *first).min()
    }

    pub fn next_due(&mut self, store: &mut Db, now: Time) -> Result<Option<DueRevisit>> {
        let due = self
            .planned
            .iter_mut()
            .filter(|(_, (first, _))| *first <= now);
        let Some((&class, (first, lane))) = due.min_by_key(|(_, (first, _))| *first) else {
            return Ok(None);
        };
        let appointment = lane.pop(store)?.map(|(_, appointment)| appointment);
        match lane.peek(store)? {
            Some((next, _)) => *first = next,
            None => drop(self.planned.remove(&class)),
        }
        Ok(appointment)
    }

    pub fn flush(&mut self, store: &mut Db) -> Result<()> {
        let planned = self.planned.values_mut().map(|(_, lane)| lane);
        planned
            .chain(&mut self.unplanned)
            .chain(&mut self.called)
            .try_for_each(|lane| lane.flush(store))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn no_appointment_is_early_or_late_by_over_a_tenth() {
        let folder = tempfile::tempdir().unwrap();
        let (mut store, mut table) = (Db::open(folder.path()).unwrap(), RevisitQueue::default());
        let (mut rng, mut asked, mut now) = (fastrand::Rng::with_seed(1), Vec::new(), Time(0));
        let mut kept = 0;
        while kept < 5000 {
            if asked.len() < 5000 {
                let wait = Duration::from_secs_f64(2f64.powf(4.0 + 8.0 * rng.f64()));
                let appointment = DueRevisit {
                    key: Key::new(0, asked.len() as u64),
                    stamp: 0,
                    prompted: false,
                };
                table
                    .plan(&mut store, appointment, now + wait, now)
                    .unwrap();
                asked.push((now + wait, wait));
            }
            now = now + Duration::from_millis(100);
            while let Some(appointment) = table.next_due(&mut store, now).unwrap() {
                let (due, wait) = asked[appointment.key.mixed_bits() as usize];
                assert!(
                    due <= now && now - due <= wait / 10,
                    "{wait:?} was {:?} late",
                    now - due
                );
                kept += 1;
            }
        }
        assert_eq!(table.next_time(), None);
    }
}
