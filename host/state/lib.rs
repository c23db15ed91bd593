//! The crawl's index on disk. This is the only crate that uses sled.
//!
//! sled's memory, and the time that it takes to open, grow with what it holds. So it holds only
//! what a commit must change in one step: a few crawl-wide values, the latest writes, and the names
//! of the files that have all the rest. Those files are the sorted runs of a few log-structured
//! merge trees: one for each [`DiskMap`], and one for the records of the [`Db`], among which are
//! the blocks of each [`DiskQueue`].

mod background;
mod block;
mod bloom;
mod db;
mod error;
mod keyspace;
mod lsm;
mod manifest;
mod map;
mod merge;
mod migrate;
mod queue;
mod record;
mod run;
mod run_set;
mod series;
mod store;
mod temp_map;

pub use db::Db;
pub use error::StateDamaged;
pub use keyspace::Keyspace;
pub use map::DiskMap;
pub use queue::DiskQueue;
pub use run::RUNS_FOLDER;
pub use store::WriteBatch;
pub use temp_map::TempMap;
