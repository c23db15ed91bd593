//! Several machines on one crawl: `--cluster`. docs/architecture.md has the protocol.
//!
//! NATS keeps who has which partitions (`membership`), who is alive (`lease`) and the messages
//! between nodes (`transport`). The store keeps everything else.

mod assignment;
mod checkpoint;
mod client;
mod control;
mod join;
mod lease;
mod membership;
mod nats;
mod node;
mod segment;
mod segment_list;
mod settings;
mod shared_files;
mod transport;

pub use client::ClusterClient;
pub use join::{JoinedNode, join};
pub use node::{ClusterSummary, Node, NodeExit};
