//! Limits the memory that response bodies take, from their first packet until they are archived.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};

/// While less than this is reserved, a body's buffer is sized by its `Content-Length` at once,
/// which saves moving it as it grows.
const PREALLOCATE_BELOW: usize = 32 << 20;
/// A `Content-Length` is believed up to this size.
const MAX_PREALLOCATION: usize = 4 << 20;
/// While more than this is reserved, no new request starts.
const FULL_ABOVE: usize = 96 << 20;
/// While more than this is reserved, a body needs a permit to grow past each of the [`TIERS`].
const PERMITS_ABOVE: usize = 128 << 20;
/// While complete bodies of more than this many bytes for each core await the workers, further
/// bodies are left in their sockets.
const MAX_BACKLOG_PER_CORE: usize = 2 * LARGE_BODY;

const SMALL_BODY: usize = 4 << 10;
const LARGE_BODY: usize = 1 << 20;

/// A body size, and how many bodies may grow past it at once.
struct Tier {
    size: usize,
    permits: usize,
}

/// Every body takes its permits in this order, so there is no deadlock.
const TIERS: [Tier; 2] = [
    Tier {
        size: SMALL_BODY,
        permits: 128,
    },
    Tier {
        size: LARGE_BODY,
        permits: 8,
    },
];

/// The memory for bodies, shared by all the requests of a crawl.
pub struct MemoryBudget {
    reserved_bytes: AtomicUsize,
    /// What complete bodies have reserved, up to [`LARGE_BODY`] for each.
    backlog_bytes: AtomicUsize,
    max_backlog_bytes: usize,
    /// Wakes one body that was left in its socket, which wakes the next if there is still room.
    backlog_drained: Notify,
    /// The permits for each of the [`TIERS`].
    semaphores: [Arc<Semaphore>; 2],
}

impl MemoryBudget {
    pub fn new() -> Arc<Self> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Arc::new(Self {
            reserved_bytes: AtomicUsize::new(0),
            backlog_bytes: AtomicUsize::new(0),
            max_backlog_bytes: MAX_BACKLOG_PER_CORE * cores,
            backlog_drained: Notify::new(),
            semaphores: TIERS.map(|tier| Arc::new(Semaphore::new(tier.permits))),
        })
    }

    /// Whether so much is reserved that no new request should start.
    pub fn is_full(&self) -> bool {
        self.reserved_bytes.load(Relaxed) > FULL_ABOVE
    }

    /// Returns an empty reservation for one body.
    pub fn reserve(self: &Arc<Self>) -> Reservation {
        Reservation {
            budget: self.clone(),
            reserved_bytes: 0,
            backlog_bytes: 0,
            permits: Vec::new(),
        }
    }

    fn is_backed_up(&self) -> bool {
        self.backlog_bytes.load(SeqCst) > self.max_backlog_bytes
    }

    fn wake_next(&self) {
        if !self.is_backed_up() {
            self.backlog_drained.notify_one();
        }
    }

    async fn wait_for_backlog(&self) {
        while self.is_backed_up() {
            self.backlog_drained.notified().await;
        }
        self.wake_next();
    }
}

/// One body's share of the budget, which is given back when this is dropped.
pub struct Reservation {
    budget: Arc<MemoryBudget>,
    reserved_bytes: usize,
    backlog_bytes: usize,
    permits: Vec<OwnedSemaphorePermit>,
}

impl Reservation {
    /// Grows `buffer` to hold `additional` more bytes, which must not take it past `max_len`.
    /// `expected_len` is its final length according to the server.
    ///
    /// Returns how long that had to wait for the budget, which is not the server's fault.
    pub(crate) async fn make_room(
        &mut self,
        buffer: &mut Vec<u8>,
        additional: usize,
        expected_len: usize,
        max_len: usize,
    ) -> Duration {
        let needed = buffer.len() + additional;
        if needed <= buffer.capacity() {
            return Duration::ZERO;
        }
        let start = Instant::now();
        let ceiling = if expected_len >= needed {
            expected_len
        } else {
            max_len
        };
        let mut capacity = (2 * buffer.capacity()).min(ceiling).max(needed);

        let outgrows_small = self.reserved_bytes <= SMALL_BODY && capacity > SMALL_BODY;
        if outgrows_small && self.budget.is_backed_up() {
            self.budget.wait_for_backlog().await;
        }
        if self.budget.reserved_bytes.load(Relaxed) > PERMITS_ABOVE {
            self.acquire_permits(capacity).await;
        }

        let total = &self.budget.reserved_bytes;
        if total.load(Relaxed) < PREALLOCATE_BELOW {
            capacity = capacity.max(expected_len.min(MAX_PREALLOCATION));
            // The allocator keeps freed memory for each size apart, so few sizes take less of it.
            if capacity < LARGE_BODY {
                capacity = capacity.next_power_of_two();
            }
        } else if !self.permits.is_empty() {
            capacity = capacity.max(expected_len.min(LARGE_BODY));
        }
        buffer.reserve_exact(capacity - buffer.len());
        total.fetch_add(capacity - self.reserved_bytes, Relaxed);
        self.reserved_bytes = capacity;
        start.elapsed()
    }

    /// Waits for the permits that a buffer of this capacity needs and does not have yet.
    async fn acquire_permits(&mut self, capacity: usize) {
        let tiers = TIERS.iter().zip(&self.budget.semaphores);
        for (tier, semaphore) in tiers.skip(self.permits.len()) {
            if capacity > tier.size
                && let Ok(permit) = semaphore.clone().acquire_owned().await
            {
                self.permits.push(permit);
            }
        }
    }

    /// Records that no more of the body will come, so that it counts towards the backlog.
    pub(crate) fn complete(&mut self) {
        // One huge body is work for one core, and must not keep work from the others.
        self.backlog_bytes = self.reserved_bytes.min(LARGE_BODY);
        self.budget
            .backlog_bytes
            .fetch_add(self.backlog_bytes, Relaxed);
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.budget
            .reserved_bytes
            .fetch_sub(self.reserved_bytes, Relaxed);
        self.budget
            .backlog_bytes
            .fetch_sub(self.backlog_bytes, SeqCst);
        self.budget.wake_next();
    }
}
