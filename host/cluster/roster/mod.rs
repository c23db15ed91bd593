//! Reading and changing the [`ClusterState`](crate::membership::ClusterState).
//!
//! The nodes agree on it through one value in NATS (`value`). NATS acknowledges a write before it
//! is on disk, and so can go back in time. Every change that must last is therefore copied to the
//! store too (`copies`), and `Roster` makes sure that NATS is never behind those copies.

pub mod copies;
mod handle;
mod sweeper;
pub mod value;

pub use handle::{RolledBack, Roster};
