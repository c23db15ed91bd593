//! Several machines on one crawl: `--cluster`. docs/architecture.md has the protocol.
//!
//! NATS keeps who has what (`roster`), who is alive (`lease`) and links on their way (`mail`). The store keeps all else.

mod assignment;
mod checkpoint;
mod client;
mod control;
mod lease;
mod membership;
mod nats;
mod node;
mod segment;
mod segment_list;
mod settings;
mod transport;

pub use client::ClusterClient;
pub use nats::Nats;
pub use node::{Node, NodeExit};
pub use settings::{SettingsChanged, SharedSettings};
