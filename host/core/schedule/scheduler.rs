//! Decides whose turn it is among the hosts that have work.
//!
//! Invariants: a host is in at most one [`QueueState`]; it is never offered before the time it asked for;
//! and no address has more than `per_address` claims out, unless a host is allowed more by name.
//! Queue entries whose host has since moved to
//! another turn are skipped when they come up.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, VecDeque};
use std::net::IpAddr;

use crawlhost_model::link::HostId;
use crawlhost_util::clock::Time;
use foldhash::HashMap;

use super::{BANDS, Band, WeightedRoundRobin};

#[derive(Clone, Copy, PartialEq)]
enum QueueState {
    Snoozed {
        until: Time,
        band: Band,
    },
    Ready(Band),
    /// Other hosts are using all of its address's claims.
    Blocked,
}

#[derive(Default)]
struct IpSlots {
    claims: u32,
    blocked: VecDeque<HostId>,
}

pub struct Scheduler {
    per_address: u32,
    turns: HashMap<HostId, QueueState>,
    snoozed: BinaryHeap<Reverse<(Time, HostId)>>,
    ready: [VecDeque<HostId>; BANDS],
    rota: WeightedRoundRobin,
    gates: HashMap<IpAddr, IpSlots>,
    /// Addresses that may have room for a blocked host.
    opened: VecDeque<IpAddr>,
}

impl Scheduler {
    pub fn new(per_address: u32) -> Self {
        let (turns, snoozed, ready, rota, gates, opened) = Default::default();
        Self {
            per_address,
            turns,
            snoozed,
            ready,
            rota,
            gates,
            opened,
        }
    }

    /// The host has work of this band that can start at `at`. This replaces what it asked for before.
    pub fn offer(&mut self, host: HostId, band: Band, at: Time, now: Time) {
        let turn = if at <= now {
            QueueState::Ready(band)
        } else {
            QueueState::Snoozed { until: at, band }
        };
        match (self.turns.get(&host), turn) {
            (Some(QueueState::Blocked), QueueState::Ready(_)) => return,
            (Some(QueueState::Ready(held)), QueueState::Ready(_)) if *held >= band => return,
            (Some(QueueState::Snoozed { until, .. }), QueueState::Snoozed { .. })
                if *until == at => {}
            (_, QueueState::Ready(_)) => self.ready[band.index()].push_back(host),
            _ => self.snoozed.push(Reverse((at, host))),
        }
        self.turns.insert(host, turn);
    }

    pub fn set_per_address(&mut self, per_address: u32) {
        self.per_address = per_address;
        // In a fixed order, so that a simulation can be repeated.
        self.opened
            .extend(self.gates.keys().copied().collect::<BTreeSet<_>>());
    }

    pub fn is_blocked(&self, host: HostId) -> bool {
        self.turns.get(&host) == Some(&QueueState::Blocked)
    }

    pub fn withdraw(&mut self, host: HostId) {
        self.turns.remove(&host);
    }

    /// Takes the next host whose turn it is. It gets no other until it is offered again.
    pub fn next(&mut self, now: Time) -> Option<HostId> {
        while let Some(Reverse((due, host))) =
            self.snoozed.peek().copied().filter(|next| next.0.0 <= now)
        {
            self.snoozed.pop();
            if let Some(&QueueState::Snoozed { until, band }) = self.turns.get(&host)
                && until == due
            {
                self.offer(host, band, now, now);
            }
        }
        let host = self.next_unblocked().or_else(|| self.next_ready())?;
        self.turns.remove(&host);
        Some(host)
    }

    fn next_unblocked(&mut self) -> Option<HostId> {
        while let Some(&address) = self.opened.front() {
            if let Some(gate) = self
                .gates
                .get_mut(&address)
                .filter(|gate| gate.claims < self.per_address)
            {
                match gate.blocked.pop_front() {
                    Some(host) if self.turns.get(&host) == Some(&QueueState::Blocked) => {
                        return Some(host);
                    }
                    Some(_) => continue,
                    None if gate.claims == 0 => drop(self.gates.remove(&address)),
                    None => {}
                }
            }
            self.opened.pop_front();
        }
        None
    }

    fn next_ready(&mut self) -> Option<HostId> {
        loop {
            let band = self
                .rota
                .pick((0..BANDS).filter(|band| !self.ready[*band].is_empty()))?;
            let host = self.ready[band].pop_front()?;
            if matches!(self.turns.get(&host), Some(QueueState::Ready(held)) if held.index() == band)
            {
                return Some(host);
            }
        }
    }

    /// Claims the address for one request. If that fails, the host's turn comes again when there is room.
    pub fn claim(&mut self, host: HostId, address: IpAddr, allowed: Option<u32>) -> bool {
        let claimed = self.try_claim(address, allowed);
        if !claimed {
            self.gates
                .entry(address)
                .or_default()
                .blocked
                .push_back(host);
            self.turns.insert(host, QueueState::Blocked);
        }
        claimed
    }

    pub fn try_claim(&mut self, address: IpAddr, allowed: Option<u32>) -> bool {
        let gate = self.gates.entry(address).or_default();
        let room = gate.claims < self.per_address.max(allowed.unwrap_or(0));
        gate.claims += u32::from(room);
        room
    }

    pub fn release(&mut self, address: IpAddr) {
        if let Some(gate) = self.gates.get_mut(&address) {
            gate.claims -= 1;
            self.opened.push_back(address);
        }
    }

    /// When [`Self::next`], having returned nothing, may next return a host without any other call.
    pub fn next_wakeup(&self) -> Option<Time> {
        self.snoozed.peek().map(|next| next.0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const A: HostId = HostId(1);
    const B: HostId = HostId(2);
    const C: HostId = HostId(3);

    #[test]
    fn a_host_is_offered_once_and_never_early() {
        let mut scheduler = Scheduler::new(1);
        scheduler.offer(A, Band::TOP, Time(5), Time(0));
        scheduler.offer(A, Band::TOP, Time(9), Time(0));
        assert_eq!(scheduler.next(Time(8)), None);
        assert_eq!(scheduler.next_wakeup(), Some(Time(9)));
        assert_eq!(
            [scheduler.next(Time(9)), scheduler.next(Time(99))],
            [Some(A), None]
        );
    }

    #[test]
    fn better_work_goes_first() {
        let mut scheduler = Scheduler::new(1);
        for (host, band) in [
            (A, Band::MIDDLE),
            (B, Band::MIDDLE),
            (C, Band::MIDDLE),
            (C, Band::TOP),
        ] {
            scheduler.offer(host, band, Time(0), Time(0));
        }
        assert_eq!(
            std::iter::from_fn(|| scheduler.next(Time(0))).collect::<Vec<_>>(),
            [C, A, B]
        );
    }

    #[test]
    fn a_blocked_host_that_passes_its_turn_does_not_strand_the_next() {
        let (mut scheduler, address) = (Scheduler::new(1), IpAddr::from([127, 0, 0, 1]));
        assert_eq!(
            [A, B, C].map(|host| scheduler.claim(host, address, None)),
            [true, false, false]
        );
        assert_eq!(scheduler.next(Time(0)), None);
        scheduler.release(address);
        assert_eq!(
            std::iter::from_fn(|| scheduler.next(Time(0))).collect::<Vec<_>>(),
            [B, C]
        );
        assert!(scheduler.gates.is_empty());
    }
}
