//! The crawl's index on disk. This is the only crate that uses sled.
//!
//! sled is slow and large with one small entry per URL, so it holds blocks: a [`DiskQueue`] packs a
//! queue into compressed blocks, and a [`DiskMap`] packs a map into sorted runs behind Bloom
//! filters.

mod background;
mod block;
mod db;
mod error;
mod map;
mod queue;
mod run;
mod series;
mod temp_map;

pub use db::{Db, Keyspace, WriteBatch};
pub use error::StateDamaged;
pub use map::DiskMap;
pub use queue::DiskQueue;
pub use temp_map::TempMap;
