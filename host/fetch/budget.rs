//! Counts the bytes of bodies from their first packet until they are archived.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Above this no new request starts.
const FULL: usize = 96 << 20;
/// Above this a body needs a permit to grow past each of the sizes below, and the others wait for one.
const CROWDED: usize = 192 << 20;
/// Each size, and how many bodies may pass it at once. A body takes permits in this order, so none waits for ever.
const TIERS: [(usize, usize); 2] = [(SMALL_BODY, 128), (1 << 20, 8)];
pub(super) const SMALL_BODY: usize = 8 << 10;

pub struct Budget {
    held: AtomicUsize,
    permits: [Arc<Semaphore>; 2],
}

impl Budget {
    pub fn new() -> Arc<Self> {
        let permits = TIERS.map(|(_, at_once)| Arc::new(Semaphore::new(at_once)));
        Arc::new(Self { held: AtomicUsize::new(0), permits })
    }

    pub fn is_full(&self) -> bool {
        self.held.load(Relaxed) > FULL
    }

    pub fn open(self: &Arc<Self>) -> Charge {
        Charge { budget: self.clone(), bytes: 0, permits: Vec::new() }
    }
}

/// One body's share, given back when this is dropped.
pub struct Charge {
    budget: Arc<Budget>,
    bytes: usize,
    permits: Vec<OwnedSemaphorePermit>,
}

impl Charge {
    /// Returns how long it had to wait, which is not the server's fault.
    pub(super) async fn grow(&mut self, bytes: usize) -> Duration {
        self.bytes += bytes;
        if self.budget.held.fetch_add(bytes, Relaxed) <= CROWDED {
            return Duration::ZERO;
        }
        let start = Instant::now();
        for ((size, _), permits) in TIERS.iter().zip(&self.budget.permits).skip(self.permits.len()) {
            if self.bytes > *size {
                self.permits.extend(permits.clone().acquire_owned().await);
            }
        }
        start.elapsed()
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.budget.held.fetch_sub(self.bytes, Relaxed);
    }
}
