//! Tells our own network being down from hosts being dead.
//!
//! When nothing answers, we ask witnesses: hosts that answered lately. Until one does, no other
//! request starts and no failure is held against a host or a URL.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::time::Duration;

use crawlhost_model::link::HostId;
use crawlhost_util::clock::Time;

const WITNESSES: usize = 4;
/// Fewer unrelated hosts than this can plausibly fail together.
const QUORUM: usize = 3;
const SUSPICIOUS_FAILURES: u32 = 3;
const MAX_PAUSE: Duration = Duration::from_secs(15);
/// A witness's answer is good for this long, so that a run of dead hosts does not pester it.
const VOUCHED: Duration = Duration::from_secs(10);
/// After this long the witnesses are taken to be dead themselves, so that the crawl can end.
const PATIENCE: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone)]
pub struct ProbeTarget {
    pub host: HostId,
    pub origin: String,
    pub address: IpAddr,
}

struct SuspectedOutage {
    since: Time,
    probes: u32,
    /// `None` while a probe is out.
    next_probe: Option<Time>,
}

#[derive(Default)]
pub struct OutageDetector {
    /// On different addresses, the latest first.
    witnesses: VecDeque<ProbeTarget>,
    failures: u32,
    vouched_until: Time,
    suspicion: Option<SuspectedOutage>,
}

impl OutageDetector {
    pub fn is_suspected(&self) -> bool {
        self.suspicion.is_some()
    }

    /// Every witness has been asked in vain.
    pub fn is_confirmed(&self) -> bool {
        self.suspicion
            .as_ref()
            .is_some_and(|suspicion| suspicion.probes as usize >= self.witnesses.len())
    }

    /// Some host answered, whatever it said.
    pub fn answered(&mut self, host: HostId, origin: &str, address: IpAddr, now: Time) {
        self.failures = 0;
        if self.suspicion.take().is_some() {
            self.vouched_until = now + VOUCHED;
        }
        if self.witnesses.iter().all(|known| known.address != address) {
            self.witnesses.push_front(ProbeTarget {
                host,
                origin: origin.into(),
                address,
            });
            self.witnesses.truncate(WITNESSES);
        }
    }

    /// A request or look-up got no answer. `local` says that this machine reported having no network.
    pub fn unanswered(&mut self, local: bool, now: Time) {
        self.failures = self.failures.saturating_add(1);
        let witnessed = self.witnesses.len() >= if local { 1 } else { QUORUM };
        if witnessed && self.failures >= SUSPICIOUS_FAILURES && now >= self.vouched_until {
            self.suspicion.get_or_insert(SuspectedOutage {
                since: now,
                probes: 0,
                next_probe: Some(now),
            });
        }
    }

    /// Whom to ask next, and when.
    pub fn next_probe(&self) -> Option<(&ProbeTarget, Time)> {
        let suspicion = self.suspicion.as_ref()?;
        Some((
            &self.witnesses[suspicion.probes as usize % self.witnesses.len()],
            suspicion.next_probe?,
        ))
    }

    pub fn probe_sent(&mut self) {
        if let Some(suspicion) = &mut self.suspicion {
            suspicion.next_probe = None;
        }
    }

    pub fn probe_failed(&mut self, now: Time) {
        let Some(suspicion) = &mut self.suspicion else {
            return;
        };
        suspicion.probes += 1;
        suspicion.next_probe =
            Some(now + (Duration::from_millis(250) * suspicion.probes).min(MAX_PAUSE));
        if now - suspicion.since > PATIENCE {
            *self = Self::default();
        }
    }
}
