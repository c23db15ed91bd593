//! Distinguishes an outage of our own network from hosts that are down.
//!
//! When nothing answers, we probe hosts that answered lately. Until one does, no other request
//! starts, and no failure is held against a host or a URL.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::time::Duration;

use crawlhost_model::link::HostId;
use crawlhost_util::clock::Time;

const MAX_TARGETS: usize = 4;
/// Fewer unrelated hosts than this can plausibly fail together.
const MIN_TARGETS: usize = 3;
/// This many failures in a row, over all hosts, suggest an outage.
const SUSPICIOUS_FAILURES: u32 = 3;
const PROBE_STEP: Duration = Duration::from_millis(250);
const MAX_PROBE_INTERVAL: Duration = Duration::from_secs(15);
/// After a probe succeeds, no outage is suspected for this long. Otherwise a series of dead hosts
/// would cause a series of probes to one live host.
const PROBE_VALIDITY: Duration = Duration::from_secs(10);
/// After this long the targets are taken to be dead themselves, so that the crawl can end.
const MAX_OUTAGE: Duration = Duration::from_hours(24);

/// A host that answered lately.
pub struct ProbeTarget {
    pub host: HostId,
    pub origin: String,
    pub address: IpAddr,
}

struct SuspectedOutage {
    since: Time,
    failed_probes: u32,
    /// `None` while a probe is in flight.
    next_probe: Option<Time>,
}

#[derive(Default)]
pub struct OutageDetector {
    /// Hosts that answered lately, newest first. No two have the same address.
    targets: VecDeque<ProbeTarget>,
    failures: u32,
    known_up_until: Time,
    outage: Option<SuspectedOutage>,
}

impl OutageDetector {
    pub fn is_suspected(&self) -> bool {
        self.outage.is_some()
    }

    /// Whether every target has failed a probe.
    pub fn is_confirmed(&self) -> bool {
        self.outage
            .as_ref()
            .is_some_and(|outage| outage.failed_probes as usize >= self.targets.len())
    }

    /// Call when any host answers, whatever it says.
    pub fn on_answer(&mut self, host: HostId, origin: &str, address: IpAddr, now: Time) {
        self.failures = 0;
        if self.outage.is_some() {
            self.outage = None;
            self.known_up_until = now + PROBE_VALIDITY;
        }
        if self.targets.iter().all(|target| target.address != address) {
            self.targets.push_front(ProbeTarget {
                host,
                origin: origin.into(),
                address,
            });
            self.targets.truncate(MAX_TARGETS);
        }
    }

    /// Call when a request or a look-up gets no answer. `is_local` says that this machine
    /// reported having no network.
    pub fn on_no_answer(&mut self, is_local: bool, now: Time) {
        self.failures = self.failures.saturating_add(1);
        let min_targets = if is_local { 1 } else { MIN_TARGETS };
        let is_suspicious = self.targets.len() >= min_targets
            && self.failures >= SUSPICIOUS_FAILURES
            && now >= self.known_up_until;
        if is_suspicious && self.outage.is_none() {
            self.outage = Some(SuspectedOutage {
                since: now,
                failed_probes: 0,
                next_probe: Some(now),
            });
        }
    }

    /// Which host to probe next, and when.
    pub fn next_probe(&self) -> Option<(&ProbeTarget, Time)> {
        let outage = self.outage.as_ref()?;
        let target = &self.targets[outage.failed_probes as usize % self.targets.len()];
        Some((target, outage.next_probe?))
    }

    pub fn on_probe_sent(&mut self) {
        if let Some(outage) = &mut self.outage {
            outage.next_probe = None;
        }
    }

    pub fn on_probe_failed(&mut self, now: Time) {
        let Some(outage) = &mut self.outage else {
            return;
        };
        outage.failed_probes += 1;
        let interval = (PROBE_STEP * outage.failed_probes).min(MAX_PROBE_INTERVAL);
        outage.next_probe = Some(now + interval);
        if now - outage.since > MAX_OUTAGE {
            *self = Self::default();
        }
    }
}
