//! The core as one node of a cluster, which has only some partitions at a time.
//!
//! A node *owns* a partition while it fetches from its hosts. It *holds* the partition until all
//! that happened to it here has gone into a checkpoint. What the tables say of any other partition
//! is out of date, and is overwritten if that partition comes back.

pub mod delta;
pub mod node;
pub mod record;
mod takeover;
