//! The lists of hosts that have URLs queued but are not active. They are on disk, so they can be
//! of any length.
//!
//! The lists only hold hints: a host may be on one twice, or have nothing left to do.

use std::time::Duration;

use anyhow::Result;
use crawlhost_model::link::HostId;
use crawlhost_state::{Db, DiskQueue, Keyspace};
use crawlhost_util::clock::Time;
use serde::{Deserialize, Serialize};

use super::host::{Host, HostState};
use super::waiting::WaitingLine;

/// How long a host stays parked the first time, the second, and so on. The last value repeats.
const PARKED_MINUTES: [u64; 7] = [5, 20, 80, 320, 1280, 5120, 20_480];
const LEVELS: usize = PARKED_MINUTES.len();
/// The `owner` that these queues pass to `DiskQueue::new`.
const QUEUE_OWNER: u64 = 0;

#[derive(Serialize, Deserialize)]
pub struct InactiveHosts {
    /// Stored by itself, since format 2 did not have it.
    #[serde(skip)]
    pub line: WaitingLine,
    /// The hosts that were moved from another list, and have no place in the line yet.
    unsorted: DiskQueue<HostId>,
    retired: DiskQueue<HostId>,
    /// Each host with the time that it is due. There is one queue for each value of
    /// `PARKED_MINUTES`, so each is in order of time.
    parked: [DiskQueue<(Time, HostId)>; LEVELS],
    /// The first entry of each of those queues, taken off it to be looked at.
    first_parked: [Option<(Time, HostId)>; LEVELS],
    parked_hosts: u64,
    retired_hosts: u64,
    /// How often the retired hosts have been moved to the waiting list.
    recalls: u32,
}

fn key() -> Vec<u8> {
    Keyspace::Meta.key(&[b"rosters"])
}

impl InactiveHosts {
    pub fn load(db: &Db) -> Result<Self> {
        let stored = db.load(&key())?.unwrap_or_else(|| Self {
            line: WaitingLine::default(),
            unsorted: DiskQueue::new(QUEUE_OWNER, 0),
            retired: DiskQueue::new(QUEUE_OWNER, 1),
            parked: std::array::from_fn(|level| DiskQueue::new(QUEUE_OWNER, 2 + level as u32)),
            first_parked: [None; LEVELS],
            parked_hosts: 0,
            retired_hosts: 0,
            recalls: 0,
        });
        let line = WaitingLine::load(db)?;
        Ok(Self { line, ..stored })
    }

    pub fn commit(&mut self, db: &mut Db) -> Result<()> {
        self.line.commit(db)?;
        self.unsorted.flush(db)?;
        self.retired.flush(db)?;
        for queue in &mut self.parked {
            queue.flush(db)?;
        }
        db.save(key(), self)
    }

    pub fn waiting_hosts(&self) -> u64 {
        self.line.hosts() + self.unsorted.len()
    }

    pub fn parked_hosts(&self) -> u64 {
        self.parked_hosts
    }

    pub fn retired_hosts(&self) -> u64 {
        self.retired_hosts
    }

    pub fn push_unsorted(&mut self, db: &mut Db, id: HostId) -> Result<()> {
        self.unsorted.push(db, &id)
    }

    pub fn pop_unsorted(&mut self, db: &mut Db) -> Result<Option<HostId>> {
        self.unsorted.pop(db)
    }

    /// Takes a parked host that is due.
    pub fn pop_due(&mut self, db: &mut Db, now: Time) -> Result<Option<HostId>> {
        for (queue, first) in self.parked.iter_mut().zip(&mut self.first_parked) {
            if first.is_none() {
                *first = queue.pop(db)?;
            }
            if let Some((_, id)) = first.take_if(|(due, _)| *due <= now) {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    /// Changes a host's state, and puts it on the list for the new one.
    pub fn set_state(
        &mut self,
        db: &mut Db,
        id: HostId,
        host: &mut Host,
        state: HostState,
        now: Time,
    ) -> Result<()> {
        match host.state {
            HostState::Parked => self.parked_hosts = self.parked_hosts.saturating_sub(1),
            HostState::Retired => self.retired_hosts = self.retired_hosts.saturating_sub(1),
            HostState::InLine(place) => self.line.leave(place),
            HostState::Idle | HostState::Waiting | HostState::Active => {}
        }
        host.state = state;
        match state {
            HostState::Idle | HostState::Active => {}
            HostState::Waiting | HostState::InLine(_) => {
                host.state = HostState::InLine(self.line.join(db, id, host.waiting_band())?);
            }
            HostState::Retired => {
                self.retired_hosts += 1;
                // A retired host comes back for each revisit, and must be listed only once.
                if host.retired_at_recall != Some(self.recalls) {
                    host.retired_at_recall = Some(self.recalls);
                    self.retired.push(db, &id)?;
                }
            }
            HostState::Parked => {
                self.parked_hosts += 1;
                let level = usize::from(host.times_parked).min(LEVELS - 1);
                host.times_parked = host.times_parked.saturating_add(1);
                let due = now + Duration::from_mins(PARKED_MINUTES[level]);
                self.parked[level].push(db, &(due, id))?;
            }
        }
        Ok(())
    }

    /// Moves the chosen parked hosts to the waiting list. The others keep their order.
    pub fn recall_parked(
        &mut self,
        db: &mut Db,
        is_chosen: impl Fn(&Db, HostId) -> Result<bool>,
    ) -> Result<()> {
        for (queue, first) in self.parked.iter_mut().zip(&mut self.first_parked) {
            let count = queue.len() + u64::from(first.is_some());
            for _ in 0..count {
                let entry = match first.take() {
                    Some(entry) => Some(entry),
                    None => queue.pop(db)?,
                };
                let Some((due, id)) = entry else { break };
                if is_chosen(db, id)? {
                    self.unsorted.push(db, &id)?;
                } else {
                    queue.push(db, &(due, id))?;
                }
            }
        }
        Ok(())
    }

    pub fn recall_retired(&mut self, db: &mut Db) -> Result<()> {
        self.recalls += 1;
        while let Some(id) = self.retired.pop(db)? {
            self.unsorted.push(db, &id)?;
        }
        Ok(())
    }
}
