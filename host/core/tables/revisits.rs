//! When each fetched URL is to be visited again.
//!
//! Every result adds an entry, whether or not the run revisits. So a later `--refresh` or
//! `--recrawl` has the list of pages without reading the archive.
//!
//! There is no sorted index. Entries whose waits are within a tenth of each other share a FIFO
//! queue, which is therefore nearly in order of time: none comes early, or late by more than that
//! tenth.

use std::collections::{BTreeMap, VecDeque};

use anyhow::Result;
use crawlhost_model::link::Key;
use crawlhost_state::{Db, DiskQueue};
use crawlhost_util::clock::Time;
use serde::{Deserialize, Serialize};

/// The `owner` that these queues pass to `DiskQueue::new`. The lists of inactive hosts have 0 and
/// 2, and every other owner is a host's id.
const QUEUE_OWNER: u64 = 1;
const QUEUES_PER_DOUBLING: f32 = 8.0;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct DueRevisit {
    pub key: Key,
    /// The URL's `UrlRecord::generation` when this entry was made. If that has changed since, the entry
    /// is out of date.
    pub generation: u8,
    /// True if a sitemap or a feed said that the page has changed.
    pub is_prompted: bool,
}

impl DueRevisit {
    pub fn new(key: Key, generation: u8) -> Self {
        Self {
            key,
            generation,
            is_prompted: false,
        }
    }
}

type TimedQueue = DiskQueue<(Time, DueRevisit)>;

/// Invariant: no queue here is empty.
#[derive(Default, Serialize, Deserialize)]
pub struct RevisitQueue {
    last_queue_id: u32,
    /// Entries that the recrawlers have yet to be asked about.
    unplanned: VecDeque<TimedQueue>,
    /// By length of wait. Each queue comes with the time of its first entry.
    planned: BTreeMap<u16, (Time, TimedQueue)>,
    /// Entries that a refresh has made due, whatever their time.
    forced: VecDeque<TimedQueue>,
}

fn new_queue(last_id: &mut u32) -> TimedQueue {
    *last_id = last_id.wrapping_add(1);
    DiskQueue::new(QUEUE_OWNER, *last_id)
}

fn push(
    queues: &mut VecDeque<TimedQueue>,
    last_id: &mut u32,
    db: &mut Db,
    revisit: DueRevisit,
) -> Result<()> {
    let mut queue = queues.pop_back().unwrap_or_else(|| new_queue(last_id));
    queue.push(db, &(Time(0), revisit))?;
    queues.push_back(queue);
    Ok(())
}

fn pop(queues: &mut VecDeque<TimedQueue>, db: &mut Db) -> Result<Option<DueRevisit>> {
    let Some(queue) = queues.front_mut() else {
        return Ok(None);
    };
    let first = queue.pop(db)?;
    if queue.is_empty() {
        queues.pop_front();
    }
    Ok(first.map(|(_, revisit)| revisit))
}

impl RevisitQueue {
    pub fn push_unplanned(&mut self, db: &mut Db, revisit: DueRevisit) -> Result<()> {
        push(&mut self.unplanned, &mut self.last_queue_id, db, revisit)
    }

    pub fn pop_unplanned(&mut self, db: &mut Db) -> Result<Option<DueRevisit>> {
        pop(&mut self.unplanned, db)
    }

    pub fn push_forced(&mut self, db: &mut Db, revisit: DueRevisit) -> Result<()> {
        push(&mut self.forced, &mut self.last_queue_id, db, revisit)
    }

    pub fn pop_forced(&mut self, db: &mut Db) -> Result<Option<DueRevisit>> {
        pop(&mut self.forced, db)
    }

    pub fn has_forced(&self) -> bool {
        !self.forced.is_empty()
    }

    pub fn plan(&mut self, db: &mut Db, revisit: DueRevisit, due: Time, now: Time) -> Result<()> {
        let centiseconds = (due - now).as_secs_f32() * 100.0;
        let class = (centiseconds.log2() * QUEUES_PER_DOUBLING) as u16;
        let (_, queue) = self
            .planned
            .entry(class)
            .or_insert_with(|| (due, new_queue(&mut self.last_queue_id)));
        queue.push(db, &(due, revisit))
    }

    /// Discards every planned time. This moves whole queues, so its cost does not depend on their
    /// length.
    pub fn unplan_all(&mut self) {
        let planned = std::mem::take(&mut self.planned);
        self.unplanned
            .extend(planned.into_values().map(|(_, queue)| queue));
    }

    pub fn force_all(&mut self) {
        self.unplan_all();
        self.forced.append(&mut self.unplanned);
    }

    pub fn next_due(&self) -> Option<Time> {
        self.planned.values().map(|(first, _)| *first).min()
    }

    pub fn pop_due(&mut self, db: &mut Db, now: Time) -> Result<Option<DueRevisit>> {
        let earliest = self.planned.iter_mut().min_by_key(|(_, (first, _))| *first);
        let Some((&class, (first, queue))) = earliest else {
            return Ok(None);
        };
        if *first > now {
            return Ok(None);
        }
        let revisit = queue.pop(db)?.map(|(_, revisit)| revisit);
        if let Some((next, _)) = queue.peek(db)? {
            *first = next;
        } else {
            self.planned.remove(&class);
        }
        Ok(revisit)
    }

    pub fn flush(&mut self, db: &mut Db) -> Result<()> {
        let planned = self.planned.values_mut().map(|(_, queue)| queue);
        for queue in planned.chain(&mut self.unplanned).chain(&mut self.forced) {
            queue.flush(db)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn no_revisit_is_early_or_late_by_over_a_tenth() {
        let folder = tempfile::tempdir().unwrap();
        let mut db = Db::open(folder.path()).unwrap();
        let mut queue = RevisitQueue::default();
        let mut rng = fastrand::Rng::with_seed(1);
        let mut planned = Vec::new();
        let mut popped = 0;
        let mut now = Time(0);
        while popped < 5000 {
            if planned.len() < 5000 {
                let wait = Duration::from_secs_f64(2f64.powf(4.0 + 8.0 * rng.f64()));
                let revisit = DueRevisit::new(Key::new(0, planned.len() as u64), 0);
                queue.plan(&mut db, revisit, now + wait, now).unwrap();
                planned.push((now + wait, wait));
            }
            now = now + Duration::from_millis(100);
            while let Some(revisit) = queue.pop_due(&mut db, now).unwrap() {
                let (due, wait) = planned[revisit.key.mixed_bits() as usize];
                assert!(due <= now);
                assert!(now - due <= wait / 10, "{wait:?} was {:?} late", now - due);
                popped += 1;
            }
        }
        assert_eq!(queue.next_due(), None);
    }
}
