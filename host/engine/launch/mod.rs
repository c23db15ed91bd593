//! From what a user asked for to a driver that is ready to run.
//!
//! Everything that can be wrong with the call is found here, before a request is sent.

mod demo;
mod hosted;
mod invocation;
mod seeds;
mod service;
mod standalone;

pub use hosted::{HostedCall, HostedCrawl};
pub use invocation::Invocation;
pub use seeds::Seeds;
pub use service::{Service, driver_config};
pub use standalone::{CheckedCrawl, StandaloneCrawl};
