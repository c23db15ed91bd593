//! Counts the memory of bodies from their first packet until they are archived.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};

/// Up to this a body gets the room that it says it needs at once, which saves moving it as it grows.
const CALM: usize = 32 << 20;
/// Above this no new request starts.
const FULL: usize = 96 << 20;
/// Above this a body needs a permit to grow past each of the sizes below, and the others wait for one.
const CROWDED: usize = 128 << 20;
/// Each size, and how many bodies may pass it at once. A body takes permits in this order, so none waits for ever.
const TIERS: [(usize, usize); 2] = [(SMALL_BODY, 128), (LARGE_BODY, 8)];
const SMALL_BODY: usize = 4 << 10;
const LARGE_BODY: usize = 1 << 20;
/// While this much, for each core, is whole and awaits the workers, further bodies are left in their sockets.
const BACKED_UP: usize = 8 << 20;

pub struct MemoryBudget {
    held: AtomicUsize,
    /// The part of that which is whole.
    arrived: AtomicUsize,
    backed_up: usize,
    /// Wakes one body that was left in its socket, which wakes the next if there is still room.
    caught_up: Notify,
    permits: [Arc<Semaphore>; 2],
}

impl MemoryBudget {
    pub fn new() -> Arc<Self> {
        let permits = TIERS.map(|(_, at_once)| Arc::new(Semaphore::new(at_once)));
        let backed_up = BACKED_UP * std::thread::available_parallelism().map_or(1, usize::from);
        let (held, arrived, caught_up) = Default::default();
        Arc::new(Self {
            held,
            arrived,
            backed_up,
            caught_up,
            permits,
        })
    }

    pub fn is_full(&self) -> bool {
        self.held.load(Relaxed) > FULL
    }

    fn is_backed_up(&self) -> bool {
        self.arrived.load(SeqCst) > self.backed_up
    }

    fn wake_next(&self) {
        (!self.is_backed_up()).then(|| self.caught_up.notify_one());
    }

    pub fn open(self: &Arc<Self>) -> Reservation {
        Reservation {
            budget: self.clone(),
            bytes: 0,
            arrived: 0,
            permits: Vec::new(),
        }
    }
}

/// One body's share, given back when this is dropped.
pub struct Reservation {
    budget: Arc<MemoryBudget>,
    bytes: usize,
    arrived: usize,
    permits: Vec<OwnedSemaphorePermit>,
}

impl Reservation {
    /// Makes room in the body for `more` bytes, which do not take it past `limit`. Returns how long that had
    /// to wait, which is not the server's fault.
    pub(super) async fn make_room(
        &mut self,
        body: &mut Vec<u8>,
        more: usize,
        stated: usize,
        limit: usize,
    ) -> Duration {
        let (needed, budget) = (body.len() + more, &self.budget);
        if needed <= body.capacity() {
            return Duration::ZERO;
        }
        let start = Instant::now();
        let doubled = (2 * body.capacity())
            .min(if stated >= needed { stated } else { limit })
            .max(needed);
        if self.bytes <= SMALL_BODY && doubled > SMALL_BODY && budget.is_backed_up() {
            while budget.is_backed_up() {
                budget.caught_up.notified().await;
            }
            budget.wake_next();
        }
        if budget.held.load(Relaxed) > CROWDED {
            for ((size, _), permits) in TIERS.iter().zip(&budget.permits).skip(self.permits.len()) {
                if doubled > *size {
                    self.permits.extend(permits.clone().acquire_owned().await);
                }
            }
        }
        let is_trusted = budget.held.load(Relaxed) < CALM || !self.permits.is_empty();
        let capacity = if is_trusted {
            doubled.max(stated.min(LARGE_BODY))
        } else {
            doubled
        };
        body.reserve_exact(capacity - body.len());
        budget.held.fetch_add(capacity - self.bytes, Relaxed);
        self.bytes = capacity;
        start.elapsed()
    }

    /// No more of the body will come.
    pub(super) fn complete(&mut self) {
        self.arrived = self.bytes;
        self.budget.arrived.fetch_add(self.arrived, Relaxed);
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.budget.held.fetch_sub(self.bytes, Relaxed);
        self.budget.arrived.fetch_sub(self.arrived, SeqCst);
        self.budget.wake_next();
    }
}
