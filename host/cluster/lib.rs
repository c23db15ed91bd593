//! Several machines on one crawl: `--cluster`. docs/architecture.md has the protocol.
//!
//! Through NATS the nodes agree who has which partitions (`roster`), show that they are alive
//! (`lease`), pass links on (`mail`) and look for duplicates (`dedup`). The store keeps everything
//! that lasts, so a crawl can do without what NATS has lost (`recovery`).

mod assignment;
mod checkpoint;
mod client;
mod control;
mod dedup;
mod eviction;
mod join;
mod lease;
mod mail;
mod member;
mod membership;
mod migration;
mod nats;
mod node;
mod objects;
mod pruner;
mod recovery;
mod roster;
mod segment;
mod segment_list;
mod settings;
mod shared_files;
mod url_index;

pub use client::ClusterClient;
pub use join::{JoinedNode, join};
pub use nats::Unavailable;
pub use node::{ClusterSummary, Node, NodeExit};
pub use pruner::ClusterPruner;
pub use url_index::ClusterUrlIndex;
