//! A member of a cluster: the loop that runs beside its driver.

mod checkpointer;
mod job;
mod merger;
mod partitions;
mod rounds;
mod session;

pub use rounds::{ClusterSummary, Node, NodeExit};
