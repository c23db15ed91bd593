//! Politeness: which host may be asked, and when. Nothing here touches the database.

pub mod outage;
pub mod politeness;
pub mod round_robin;
pub mod scheduler;
