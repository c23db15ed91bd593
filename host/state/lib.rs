//! The crawl's index, in sled. Only this folder knows that.
//!
//! sled is slow and large with one small entry per URL, so it holds blocks: a [`DiskQueue`] packs a queue
//! into compressed blocks, and a [`DiskMap`] packs a map into sorted runs behind Bloom filters.

mod background;
mod block;
mod error;
mod queue;
mod run;
mod series;
mod store;
mod table;
mod temp_map;

pub use error::StateDamaged;
pub use queue::DiskQueue;
pub use store::{Db, Keyspace, WriteBatch};
pub use table::DiskMap;
pub use temp_map::TempMap;
