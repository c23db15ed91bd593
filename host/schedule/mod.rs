//! Politeness: which host may be asked, and when. Nothing here does I/O or reads a clock.

mod outage;
mod pace;
mod rota;
mod scheduler;

pub use outage::Outage;
pub use pace::{Pace, backoff};
pub use rota::{BANDS, Band, Rota};
pub use scheduler::Scheduler;
