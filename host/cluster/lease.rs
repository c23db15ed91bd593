//! Leases, which show that a node is alive.
//!
//! No clocks are compared: each node times, by its own clock, how long a value has stayed the same.
//!
//! A node may fetch until `LEASE_DURATION` after it *sent* a renewal that succeeded. Another node
//! marks it as evicted only when the value has not changed for `EVICTION_DELAY` after it was
//! *read*, and by a write that fails if the lease has been renewed.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use anyhow::Result;
use async_nats::jetstream::kv;
use crawlhost_engine::driver::FetchPermit;
use crawlhost_util::clock::uptime;

use crate::member::Member;
use crate::nats::Nats;

pub const RENEWAL_INTERVAL: Duration = Duration::from_secs(1);
const LEASE_DURATION: Duration = Duration::from_secs(8);
pub const EVICTION_DELAY: Duration = Duration::from_secs(10);
/// After NATS has been unreachable, the other nodes get this long to reconnect before any is
/// evicted.
const RECONNECT_GRACE: Duration = Duration::from_secs(5);
/// A server that is cut off from the others still keeps its clients. So a node whose renewals have
/// failed for this long tries another.
const CHANGE_SERVER_AFTER: Duration = Duration::from_millis(2500);

// The two values that a lease's key can have.
const ALIVE: &[u8] = b"alive";
const EVICTED: &[u8] = b"evicted";

fn key(lease_id: u64) -> String {
    format!("lease.{lease_id:016x}")
}

/// What NATS has under a lease's key.
#[derive(Clone, Copy, PartialEq)]
pub enum LeaseState {
    Held { revision: u64 },
    Evicted,
    Missing,
}

impl LeaseState {
    fn of(entry: Option<kv::Entry>) -> Self {
        match entry {
            Some(entry) if entry.value == ALIVE => Self::Held {
                revision: entry.revision,
            },
            Some(_) => Self::Evicted,
            None => Self::Missing,
        }
    }

    /// Returns 0 unless the lease is held.
    pub fn revision(self) -> u64 {
        match self {
            Self::Held { revision } => revision,
            Self::Evicted | Self::Missing => 0,
        }
    }
}

/// This node's own lease. It is renewed until it is lost or dropped.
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
        let (id, revision) = loop {
            let id = fastrand::u64(..);
            if let Some(revision) = nats.compare_and_set(&key(id), ALIVE.into(), 0)? {
                break (id, revision);
            }
        };
        let lease = Arc::new(Self {
            id,
            is_lost: AtomicBool::new(false),
            last_failure_ms: AtomicU64::new(0),
        });
        let nats = nats.clone();
        let renewed = Arc::downgrade(&lease);
        std::thread::Builder::new()
            .name("lease".into())
            .spawn(move || keep_renewing(&renewed, &nats, &permit, revision))?;
        Ok(lease)
    }

    /// Returns whether another node has evicted this one.
    pub fn is_lost(&self) -> bool {
        self.is_lost.load(SeqCst)
    }

    /// Returns whether a renewal failed so recently that other nodes may not have reconnected yet.
    pub fn has_failed_recently(&self) -> bool {
        uptime() <= Duration::from_millis(self.last_failure_ms.load(SeqCst)) + RECONNECT_GRACE
    }

    /// Makes one attempt to renew the lease, and returns whether it succeeded.
    fn renew(&self, nats: &Nats, revision: &mut u64) -> Result<bool> {
        let key = key(self.id);
        if let Some(new_revision) = nats.compare_and_set(&key, ALIVE.into(), *revision)? {
            *revision = new_revision;
            return Ok(true);
        }
        match LeaseState::of(nats.get(&key)?) {
            // A renewal that seemed to time out has arrived after all.
            LeaseState::Held { revision: current } => *revision = current,
            LeaseState::Evicted | LeaseState::Missing => self.is_lost.store(true, SeqCst),
        }
        Ok(false)
    }
}

fn keep_renewing(lease: &Weak<Lease>, nats: &Nats, permit: &FetchPermit, mut revision: u64) {
    let mut last_good_at = uptime();
    while let Some(lease) = lease.upgrade().filter(|lease| !lease.is_lost()) {
        let sent_at = uptime();
        if let Ok(true) = lease.renew(nats, &mut revision) {
            permit.lease_until(sent_at + LEASE_DURATION);
            last_good_at = uptime();
        } else {
            lease
                .last_failure_ms
                .store(uptime().as_millis() as u64, SeqCst);
            if uptime() > last_good_at + CHANGE_SERVER_AFTER {
                nats.change_server();
                last_good_at = uptime();
            }
        }
        std::thread::sleep((sent_at + RENEWAL_INTERVAL).saturating_sub(uptime()));
    }
    permit.lease_until(Duration::ZERO);
}

/// Reads the members' leases, all in one round trip.
pub fn read_all<'a>(
    nats: &Nats,
    members: impl Iterator<Item = &'a Member>,
) -> Result<Vec<LeaseState>> {
    let entries = nats.get_all(members.map(|member| key(member.lease_id)))?;
    Ok(entries.into_iter().map(LeaseState::of).collect())
}

/// Ends a lease, unless it has been renewed since `revision`. Returns whether it did.
pub fn evict(nats: &Nats, lease_id: u64, revision: u64) -> Result<bool> {
    let new_revision = nats.compare_and_set(&key(lease_id), EVICTED.into(), revision)?;
    Ok(new_revision.is_some())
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
    let initial = read_all(nats, members.clone())?;
    if initial.iter().all(|lease| lease.revision() == 0) {
        return Ok(false);
    }
    let start = Instant::now();
    while start.elapsed() < 3 * RENEWAL_INTERVAL {
        std::thread::sleep(RENEWAL_INTERVAL / 5);
        for (current, initial) in read_all(nats, members.clone())?.iter().zip(&initial) {
            if current.revision() > initial.revision() {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
