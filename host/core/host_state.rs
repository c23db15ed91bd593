//! Moves hosts between idle, waiting, active and parked, and keeps the scheduler told of the active ones.

use anyhow::Result;
use crawlhost_model::journal::JournalEvent;
use crawlhost_model::link::HostId;
use crawlhost_util::clock::Time;

use crate::Core;
use crate::frontier::{Eligibility, HostState, Readiness};

const PARKED_TO_SHOW: usize = 50;

impl Core {
    /// The host has new URLs.
    pub(super) fn wake(&mut self, id: HostId, now: Time) -> Result<()> {
        if self.frontier.is_active(id) {
            return self.plan(id, now);
        }
        let host = self.frontier.host(&self.store, id)?;
        let has_revisits = host.standing == HostState::Retired
            && host.queue.best_band(Eligibility::Revisits).is_some();
        if host.standing == HostState::Parked && host.has_only_a_dead_port(now) {
            // Not by `activate`, which would try that port again for every new link.
            self.frontier
                .set_standing(&mut self.store, id, HostState::Active, now)?;
            self.check_judges(id)?;
            self.plan(id, now)
        } else if host.standing != HostState::Idle && !has_revisits {
            Ok(())
        } else if self.frontier.has_room() && !self.frontier.has_waiting() {
            self.activate(id, now)
        } else {
            self.frontier
                .set_standing(&mut self.store, id, HostState::Waiting, now)
        }
    }

    pub(super) fn activate(&mut self, id: HostId, now: Time) -> Result<()> {
        if !self.frontier.is_active(id) && self.owns(id.partition()) {
            self.frontier
                .set_standing(&mut self.store, id, HostState::Active, now)?;
            let host = self.frontier.host(&self.store, id)?;
            host.correct_clock(now);
            host.forgive();
            host.now.requests_this_turn = 0;
            self.check_judges(id)?;
        }
        self.plan(id, now)
    }

    /// Tells the scheduler what the host can do next. Call after anything about an active host changes.
    pub(super) fn plan(&mut self, id: HostId, now: Time) -> Result<()> {
        let host = self.frontier.host(&self.store, id)?;
        if host.is_given_up(now) {
            let why = host.trouble.clone().unwrap_or_default();
            for errand in std::mem::take(&mut host.now.errands) {
                self.robots_failed(&errand, &why, false, now)?;
            }
            self.fail_loads(id, &why)?;
        }
        if !self.frontier.is_active(id) {
            return Ok(());
        }
        let others_wait = self.frontier.has_waiting();
        let host = self.frontier.host(&self.store, id)?;
        match host.outlook(&self.policy.pacing, self.floor, others_wait, now) {
            Readiness::Work { band, at } => self.scheduler.offer(id, band, at, now),
            Readiness::Busy => self.scheduler.withdraw(id),
            Readiness::Leave(standing) => {
                if standing == HostState::Parked {
                    let (host, cause) =
                        (host.name.clone(), host.trouble.clone().unwrap_or_default());
                    self.ledger.totals.note_trouble(&host, &cause);
                    self.events.push(JournalEvent::Parked { host, cause });
                    self.ledger.parked.retain(|other| *other != id);
                    self.ledger.parked.push_front(id);
                    self.ledger.parked.truncate(PARKED_TO_SHOW);
                }
                self.scheduler.withdraw(id);
                self.frontier
                    .set_standing(&mut self.store, id, standing, now)?;
            }
        }
        Ok(())
    }
}
