//! A member of a cluster: the loop that runs beside its driver.

mod checkpointer;
mod heartbeat;
mod job;
mod leave;
mod merger;
mod partitions;
mod rounds;
mod saved_values;
mod seeds;
mod session;

pub use leave::{ClusterSummary, NodeExit};
pub use rounds::Node;
pub use saved_values::SavedValuesSync;
pub use session::Session;
