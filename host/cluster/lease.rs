//! Who is alive. No clocks are compared: each node times, by its own, how long a value has stayed the same.
//!
//! A node may fetch until `LEASE` after it *sent* a renewal that succeeded. Another marks it as evicted only when the
//! value has not changed for `EVICTION` after it was *read*, and by a write that fails if it has been renewed.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use anyhow::Result;
use crawlhost_engine::driver::FetchPermit;
use crawlhost_util::clock::uptime;
use foldhash::HashMap;

use crate::Nats;
use crate::membership::{ClusterState, FencingToken, Member};

const RENEWAL: Duration = Duration::from_secs(1);
const LEASE: Duration = Duration::from_secs(8);
const EVICTION: Duration = Duration::from_secs(10);
/// After NATS has been away, the others get this long to find it again.
const GRACE: Duration = Duration::from_secs(5);
const ALIVE: &[u8] = b"alive";

fn key(token: u64) -> String {
    format!("lease.{token:016x}")
}

pub struct Lease {
    is_lost: AtomicBool,
    /// The uptime, in milliseconds, of the latest renewal that failed.
    faltered_at: AtomicU64,
    pub token: u64,
}

impl Lease {
    /// It is renewed on a thread of its own, whatever else the node is waiting for.
    pub fn take(nats: &Nats, gate: Arc<FetchPermit>) -> Result<Arc<Self>> {
        let lease = Arc::new(Self {
            is_lost: false.into(),
            faltered_at: 0.into(),
            token: fastrand::u64(..),
        });
        let mut revision = nats
            .swap(&key(lease.token), ALIVE.into(), 0)?
            .unwrap_or_default();
        let (nats, renewed) = (nats.clone(), lease.clone());
        std::thread::Builder::new()
            .name("lease".into())
            .spawn(move || {
                while !renewed.is_lost() {
                    let sent = uptime();
                    match renewed.renew(&nats, &mut revision) {
                        Ok(true) => gate.lease_until(sent + LEASE),
                        Ok(false) | Err(_) => renewed
                            .faltered_at
                            .store(uptime().as_millis() as u64, SeqCst),
                    }
                    std::thread::sleep((sent + RENEWAL).saturating_sub(uptime()));
                }
                gate.lease_until(Duration::ZERO);
            })?;
        Ok(lease)
    }

    fn renew(&self, nats: &Nats, revision: &mut u64) -> Result<bool> {
        if let Some(next) = nats.swap(&key(self.token), ALIVE.into(), *revision)? {
            *revision = next;
            return Ok(true);
        }
        match nats
            .get(&key(self.token))?
            .filter(|entry| entry.value == ALIVE)
        {
            // A renewal that seemed to time out has arrived after all.
            Some(entry) => *revision = entry.revision,
            None => self.is_lost.store(true, SeqCst),
        }
        Ok(false)
    }

    pub fn is_lost(&self) -> bool {
        self.is_lost.load(SeqCst)
    }

    fn is_steady(&self) -> bool {
        uptime() > Duration::from_millis(self.faltered_at.load(SeqCst)) + GRACE
    }
}

/// For a member that is no longer on the roster.
pub fn forget(nats: &Nats, token: u64) -> Result<()> {
    nats.wait(async { Ok(nats.values.purge(key(token)).await?) })
}

/// Whether it renews its lease. This takes a few seconds if it does not.
pub fn any_is_alive<'a>(
    nats: &Nats,
    members: impl Iterator<Item = &'a Member> + Clone,
) -> Result<bool> {
    let revisions = || -> Result<Vec<_>> {
        members
            .clone()
            .map(|it| {
                Ok(nats
                    .get(&key(it.token))?
                    .filter(|it| it.value == ALIVE)
                    .map(|it| it.revision))
            })
            .collect()
    };
    let (first, start) = (revisions()?, Instant::now());
    while first.iter().any(Option::is_some) && start.elapsed() < 3 * RENEWAL {
        std::thread::sleep(RENEWAL / 5);
        if revisions()?
            .iter()
            .zip(&first)
            .any(|(now, then)| now.is_some() && now != then)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

#[derive(Default)]
pub struct FailureDetector {
    /// Each member's latest revision, and when it was first read.
    seen: HashMap<FencingToken, (u64, Instant)>,
    looked: Option<Instant>,
}

impl FailureDetector {
    /// The other members whose leases are over for good.
    pub fn evict(
        &mut self,
        nats: &Nats,
        roster: &ClusterState,
        own: &Lease,
    ) -> Result<Vec<FencingToken>> {
        let mut evicted = Vec::new();
        if self.looked.is_some_and(|looked| looked.elapsed() < RENEWAL) {
            return Ok(evicted);
        }
        self.looked = Some(Instant::now());
        self.seen
            .retain(|term, _| roster.members.contains_key(term));
        for (term, member) in roster
            .members
            .iter()
            .filter(|(_, member)| member.token != own.token)
        {
            let entry = nats.get(&key(member.token))?;
            let revision = entry.as_ref().map_or(0, |entry| entry.revision);
            let seen = self.seen.entry(*term).or_insert((revision, Instant::now()));
            if seen.0 != revision {
                *seen = (revision, Instant::now());
            }
            let is_stale = seen.1.elapsed() >= EVICTION && own.is_steady();
            let is_over = match entry {
                Some(entry) if entry.value != ALIVE => true,
                Some(_) => {
                    is_stale
                        && nats
                            .swap(&key(member.token), b"evicted".into(), revision)?
                            .is_some()
                }
                None => is_stale,
            };
            evicted.extend(is_over.then_some(*term));
        }
        Ok(evicted)
    }
}
