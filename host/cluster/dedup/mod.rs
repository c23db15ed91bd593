//! One index of duplicates for the whole cluster, in which each fingerprint belongs to the
//! partition of its hash.
//!
//! Before a node archives a page, it asks the owners of the page's fingerprints. An owner that has
//! no entry gives the node a *claim*, and the entry follows by mail once the page is in a
//! checkpoint. A page on another node that meets a claim waits for that. So two nodes that fetch the
//! same content at once store it once, and no capture refers to one that a crash could undo.
//!
//! Whatever goes wrong here costs only a second copy: a page that gets no answer is stored whole.

mod claims;
mod client;
mod lookup;
mod protocol;
mod server;
mod shard_map;

pub use client::start as start_client;
pub use server::start as start_server;
pub use shard_map::{ShardMap, SharedShardMap};
