//! Politeness: which host may be asked, and when. Nothing here does I/O or reads a clock.

mod outage;
mod politeness;
mod round_robin;
mod scheduler;

pub use outage::OutageDetector;
pub use politeness::{Politeness, backoff};
pub use round_robin::{BANDS, Band, WeightedRoundRobin};
pub use scheduler::Scheduler;
