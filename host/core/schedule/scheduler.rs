//! Decides whose turn it is among the hosts that have work.
//!
//! Invariants: a host is in at most one [`QueueState`], and never gets a turn before the time that
//! it asked for. No address has more than `per_ip` slots taken, unless a host's own `per-host`
//! setting is higher. An entry in a queue whose host has since moved to another state is skipped.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, VecDeque};
use std::net::IpAddr;

use crawlhost_model::link::HostId;
use crawlhost_util::clock::Time;
use foldhash::HashMap;

use super::round_robin::{BANDS, Band, WeightedRoundRobin};

#[derive(Clone, Copy, PartialEq)]
enum QueueState {
    Snoozed {
        until: Time,
        band: Band,
    },
    Ready(Band),
    /// Other hosts have all the slots of its address.
    Blocked,
}

#[derive(Default)]
struct IpSlots {
    claims: u32,
    blocked: VecDeque<HostId>,
}

pub struct Scheduler {
    per_ip: u32,
    states: HashMap<HostId, QueueState>,
    snoozed: BinaryHeap<Reverse<(Time, HostId)>>,
    ready: [VecDeque<HostId>; BANDS],
    round_robin: WeightedRoundRobin,
    ip_slots: HashMap<IpAddr, IpSlots>,
    /// Addresses that may have room for a blocked host.
    freed: VecDeque<IpAddr>,
}

impl Scheduler {
    pub fn new(per_ip: u32) -> Self {
        Self {
            per_ip,
            states: HashMap::default(),
            snoozed: BinaryHeap::new(),
            ready: Default::default(),
            round_robin: WeightedRoundRobin::default(),
            ip_slots: HashMap::default(),
            freed: VecDeque::new(),
        }
    }

    /// Notes that the host has work of this band from `at` on. This replaces its earlier offer.
    pub fn offer(&mut self, host: HostId, band: Band, at: Time, now: Time) {
        let state = if at <= now {
            QueueState::Ready(band)
        } else {
            QueueState::Snoozed { until: at, band }
        };
        match (self.states.get(&host), state) {
            (Some(QueueState::Blocked), QueueState::Ready(_)) => return,
            (Some(QueueState::Ready(offered)), QueueState::Ready(_)) if *offered >= band => return,
            (Some(QueueState::Snoozed { until, .. }), QueueState::Snoozed { .. })
                if *until == at => {}
            (_, QueueState::Ready(_)) => self.ready[band.index()].push_back(host),
            _ => self.snoozed.push(Reverse((at, host))),
        }
        self.states.insert(host, state);
    }

    pub fn set_per_ip(&mut self, per_ip: u32) {
        self.per_ip = per_ip;
        // In a fixed order, so that a simulation can be repeated.
        self.freed
            .extend(self.ip_slots.keys().copied().collect::<BTreeSet<_>>());
    }

    pub fn is_blocked(&self, host: HostId) -> bool {
        self.states.get(&host) == Some(&QueueState::Blocked)
    }

    pub fn withdraw(&mut self, host: HostId) {
        self.states.remove(&host);
    }

    /// Takes the next host whose turn it is. It gets no other until it is offered again.
    pub fn next_turn(&mut self, now: Time) -> Option<HostId> {
        while let Some(&Reverse((due, host))) = self.snoozed.peek()
            && due <= now
        {
            self.snoozed.pop();
            if let Some(&QueueState::Snoozed { until, band }) = self.states.get(&host)
                && until == due
            {
                self.offer(host, band, now, now);
            }
        }
        let host = self.next_unblocked().or_else(|| self.next_ready())?;
        self.states.remove(&host);
        Some(host)
    }

    fn next_unblocked(&mut self) -> Option<HostId> {
        while let Some(&address) = self.freed.front() {
            if let Some(slots) = self
                .ip_slots
                .get_mut(&address)
                .filter(|slots| slots.claims < self.per_ip)
            {
                match slots.blocked.pop_front() {
                    Some(host) if self.states.get(&host) == Some(&QueueState::Blocked) => {
                        return Some(host);
                    }
                    Some(_) => continue,
                    None if slots.claims == 0 => {
                        self.ip_slots.remove(&address);
                    }
                    None => {}
                }
            }
            self.freed.pop_front();
        }
        None
    }

    fn next_ready(&mut self) -> Option<HostId> {
        loop {
            let band = self
                .round_robin
                .pick((0..BANDS).filter(|band| !self.ready[*band].is_empty()))?;
            let host = self.ready[band].pop_front()?;
            if matches!(self.states.get(&host), Some(QueueState::Ready(offered)) if offered.index() == band)
            {
                return Some(host);
            }
        }
    }

    /// Takes one of the address's slots. If that fails, the host's turn comes again when there is
    /// room.
    pub fn claim(&mut self, host: HostId, address: IpAddr, own_limit: Option<u32>) -> bool {
        let claimed = self.try_claim(address, own_limit);
        if !claimed {
            self.ip_slots
                .entry(address)
                .or_default()
                .blocked
                .push_back(host);
            self.states.insert(host, QueueState::Blocked);
        }
        claimed
    }

    pub fn try_claim(&mut self, address: IpAddr, own_limit: Option<u32>) -> bool {
        let slots = self.ip_slots.entry(address).or_default();
        let has_room = slots.claims < self.per_ip.max(own_limit.unwrap_or(0));
        if has_room {
            slots.claims += 1;
        }
        has_room
    }

    pub fn release(&mut self, address: IpAddr) {
        if let Some(slots) = self.ip_slots.get_mut(&address) {
            slots.claims -= 1;
            self.freed.push_back(address);
        }
    }

    /// The time at which the next snoozed host is due. Call it after [`Self::next_turn`] has
    /// returned `None`.
    pub fn next_wakeup(&self) -> Option<Time> {
        self.snoozed.peek().map(|Reverse((due, _))| *due)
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
        assert_eq!(scheduler.next_turn(Time(8)), None);
        assert_eq!(scheduler.next_wakeup(), Some(Time(9)));
        assert_eq!(
            [scheduler.next_turn(Time(9)), scheduler.next_turn(Time(99))],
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
            std::iter::from_fn(|| scheduler.next_turn(Time(0))).collect::<Vec<_>>(),
            [C, A, B]
        );
    }

    #[test]
    fn a_blocked_host_that_passes_its_turn_does_not_strand_the_next() {
        let mut scheduler = Scheduler::new(1);
        let address = IpAddr::from([127, 0, 0, 1]);
        assert_eq!(
            [A, B, C].map(|host| scheduler.claim(host, address, None)),
            [true, false, false]
        );
        assert_eq!(scheduler.next_turn(Time(0)), None);
        scheduler.release(address);
        assert_eq!(
            std::iter::from_fn(|| scheduler.next_turn(Time(0))).collect::<Vec<_>>(),
            [B, C]
        );
        assert!(scheduler.ip_slots.is_empty());
    }
}
