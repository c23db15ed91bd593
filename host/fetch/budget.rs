//! Counts the bytes of bodies from their first packet until they are archived.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Above this no new request starts.
const FULL: usize = 96 << 20;
/// Above this only a few bodies may grow large, and the others wait for them.
const CROWDED: usize = 256 << 20;
const LARGE: usize = 1 << 20;
const LARGE_AT_ONCE: usize = 8;

pub struct Budget {
    held: AtomicUsize,
    large: Arc<Semaphore>,
}

impl Budget {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { held: AtomicUsize::new(0), large: Arc::new(Semaphore::new(LARGE_AT_ONCE)) })
    }

    pub fn is_full(&self) -> bool {
        self.held.load(Relaxed) > FULL
    }

    pub fn open(self: &Arc<Self>) -> Charge {
        Charge { budget: self.clone(), bytes: 0, permit: None }
    }
}

/// One body's share, given back when this is dropped.
pub struct Charge {
    budget: Arc<Budget>,
    bytes: usize,
    permit: Option<OwnedSemaphorePermit>,
}

impl Charge {
    pub(super) async fn grow(&mut self, bytes: usize) {
        self.bytes += bytes;
        let held = self.budget.held.fetch_add(bytes, Relaxed);
        if held > CROWDED && self.bytes > LARGE && self.permit.is_none() {
            self.permit = self.budget.large.clone().acquire_owned().await.ok();
        }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.budget.held.fetch_sub(self.bytes, Relaxed);
    }
}
