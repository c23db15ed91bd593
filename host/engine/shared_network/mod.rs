//! One network for many crawls in a process, so that together they are as polite as one.
//!
//! Each crawl's core still makes all of its own checks. Its requests then wait here for their turn
//! among those of the others.

mod network;
mod pacer;
mod robots_cache;

pub use network::{PostError, SharedNetwork, Tenant};
pub use pacer::Lane;
