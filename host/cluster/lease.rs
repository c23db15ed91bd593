//! Leases, which show that a node is alive.
//!
//! No clocks are compared: each node times, by its own clock, how long a value has stayed the same.
//!
//! A node may fetch until `LEASE_DURATION` after it *sent* a renewal that succeeded. Another node
//! marks it as evicted only when the value has not changed for `EVICTION_DELAY` after it was
//! *read*, and by a write that fails if the lease has been renewed.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use anyhow::Result;
use crawlhost_engine::driver::FetchPermit;
use crawlhost_util::clock::uptime;
use foldhash::HashMap;

use crate::membership::{ClusterState, FencingToken, Member};
use crate::nats::Nats;

const RENEWAL_INTERVAL: Duration = Duration::from_secs(1);
const LEASE_DURATION: Duration = Duration::from_secs(8);
const EVICTION_DELAY: Duration = Duration::from_secs(10);
/// After NATS has been unreachable, the other nodes get this long to reconnect before any is
/// evicted.
const RECONNECT_GRACE: Duration = Duration::from_secs(5);

// The two values that a lease's key can have.
const ALIVE: &[u8] = b"alive";
const EVICTED: &[u8] = b"evicted";

fn key(lease_id: u64) -> String {
    format!("lease.{lease_id:016x}")
}

/// This node's own lease.
pub struct Lease {
    /// The random ID of the lease, which is in its key.
    pub id: u64,
    is_lost: AtomicBool,
    /// The uptime, in milliseconds, of the latest renewal that failed.
    last_failure_ms: AtomicU64,
}

impl Lease {
    /// Creates a lease, and extends `permit` each time that the lease is renewed.
    ///
    /// Renewals have a thread of their own, so they go on whatever else the node is waiting for.
    pub fn acquire(nats: &Nats, permit: Arc<FetchPermit>) -> Result<Arc<Self>> {
        let lease = Arc::new(Self {
            id: fastrand::u64(..),
            is_lost: AtomicBool::new(false),
            last_failure_ms: AtomicU64::new(0),
        });
        let revision = nats
            .compare_and_set(&key(lease.id), ALIVE.into(), 0)?
            .unwrap_or_default();
        let nats = nats.clone();
        let renewer = lease.clone();
        std::thread::Builder::new()
            .name("lease".into())
            .spawn(move || renewer.renew_until_lost(&nats, &permit, revision))?;
        Ok(lease)
    }

    /// Returns whether another node has evicted this one.
    pub fn is_lost(&self) -> bool {
        self.is_lost.load(SeqCst)
    }

    fn renew_until_lost(&self, nats: &Nats, permit: &FetchPermit, mut revision: u64) {
        while !self.is_lost() {
            let sent_at = uptime();
            match self.renew(nats, &mut revision) {
                Ok(true) => permit.lease_until(sent_at + LEASE_DURATION),
                Ok(false) | Err(_) => {
                    let now_ms = uptime().as_millis() as u64;
                    self.last_failure_ms.store(now_ms, SeqCst);
                }
            }
            std::thread::sleep((sent_at + RENEWAL_INTERVAL).saturating_sub(uptime()));
        }
        permit.lease_until(Duration::ZERO);
    }

    /// Makes one attempt to renew the lease, and returns whether it succeeded.
    fn renew(&self, nats: &Nats, revision: &mut u64) -> Result<bool> {
        let key = key(self.id);
        if let Some(new_revision) = nats.compare_and_set(&key, ALIVE.into(), *revision)? {
            *revision = new_revision;
            return Ok(true);
        }
        match live_revision(nats, self.id)? {
            // A renewal that seemed to time out has arrived after all.
            Some(current) => *revision = current,
            None => self.is_lost.store(true, SeqCst),
        }
        Ok(false)
    }

    /// Returns whether a renewal failed so recently that other nodes may not have reconnected yet.
    fn has_failed_recently(&self) -> bool {
        uptime() <= Duration::from_millis(self.last_failure_ms.load(SeqCst)) + RECONNECT_GRACE
    }
}

/// Returns the revision of a lease, or `None` if it is missing or marked as evicted.
fn live_revision(nats: &Nats, lease_id: u64) -> Result<Option<u64>> {
    match nats.get(&key(lease_id))? {
        Some(entry) if entry.value == ALIVE => Ok(Some(entry.revision)),
        _ => Ok(None),
    }
}

/// Deletes the lease of a node that is no longer a member.
pub fn delete(nats: &Nats, lease_id: u64) -> Result<()> {
    nats.block_on(async { Ok(nats.bucket.purge(key(lease_id)).await?) })
}

/// Returns whether any of these members is renewing its lease. This takes a few seconds if none is.
pub fn any_is_alive<'a>(
    nats: &Nats,
    members: impl Iterator<Item = &'a Member> + Clone,
) -> Result<bool> {
    let read_revisions = || -> Result<Vec<_>> {
        let members = members.clone();
        members
            .map(|member| live_revision(nats, member.lease_id))
            .collect()
    };
    let initial = read_revisions()?;
    if initial.iter().all(Option::is_none) {
        return Ok(false);
    }
    let start = Instant::now();
    while start.elapsed() < 3 * RENEWAL_INTERVAL {
        std::thread::sleep(RENEWAL_INTERVAL / 5);
        for (current, initial) in read_revisions()?.iter().zip(&initial) {
            if current.is_some() && current != initial {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// The latest revision of another member's lease.
struct Observation {
    revision: u64,
    first_read_at: Instant,
}

/// Watches the other members' leases, and evicts the members that stop renewing theirs.
#[derive(Default)]
pub struct FailureDetector {
    observations: HashMap<FencingToken, Observation>,
    last_check: Option<Instant>,
}

impl FailureDetector {
    /// Marks expired leases as evicted, and returns the other members whose leases are over for
    /// good.
    pub fn evict(
        &mut self,
        nats: &Nats,
        state: &ClusterState,
        own: &Lease,
    ) -> Result<Vec<FencingToken>> {
        if self
            .last_check
            .is_some_and(|at| at.elapsed() < RENEWAL_INTERVAL)
        {
            return Ok(Vec::new());
        }
        self.last_check = Some(Instant::now());
        self.observations
            .retain(|node, _| state.members.contains_key(node));

        let mut evicted = Vec::new();
        for (&node, member) in &state.members {
            if member.lease_id == own.id {
                continue;
            }
            let key = key(member.lease_id);
            let entry = nats.get(&key)?;
            let revision = entry.as_ref().map_or(0, |entry| entry.revision);
            let unchanged_for = self.observe(node, revision);
            let has_expired = unchanged_for >= EVICTION_DELAY && !own.has_failed_recently();
            let is_over = match entry {
                Some(entry) if entry.value != ALIVE => true,
                Some(_) if has_expired => nats
                    .compare_and_set(&key, EVICTED.into(), revision)?
                    .is_some(),
                Some(_) => false,
                None => has_expired,
            };
            if is_over {
                evicted.push(node);
            }
        }
        Ok(evicted)
    }

    /// Records the revision of a node's lease, and returns how long ago it was first read.
    fn observe(&mut self, node: FencingToken, revision: u64) -> Duration {
        if let Some(known) = self.observations.get(&node)
            && known.revision == revision
        {
            return known.first_read_at.elapsed();
        }
        let observation = Observation {
            revision,
            first_read_at: Instant::now(),
        };
        self.observations.insert(node, observation);
        Duration::ZERO
    }
}
