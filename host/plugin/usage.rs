//! Counts the work that a version of a plugin has done in this run.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// A version's totals over all threads.
#[derive(Default)]
pub struct Usage {
    calls: AtomicU64,
    nanoseconds: AtomicU64,
    traps: AtomicU64,
}

impl Usage {
    pub(crate) fn record_call(&self, time: Duration, trapped: bool) {
        self.calls.fetch_add(1, Relaxed);
        self.nanoseconds.fetch_add(time.as_nanos() as u64, Relaxed);
        self.traps.fetch_add(trapped.into(), Relaxed);
    }

    pub fn calls(&self) -> u64 {
        self.calls.load(Relaxed)
    }

    /// Returns the processor time used, including that of the host's functions.
    pub fn time(&self) -> Duration {
        Duration::from_nanos(self.nanoseconds.load(Relaxed))
    }

    /// Returns how many calls have trapped, timed out or given an invalid answer.
    pub fn traps(&self) -> u64 {
        self.traps.load(Relaxed)
    }
}
