//! The crawl's index, in sled. Only this folder knows that.
//!
//! sled is slow and large with one small entry per URL, so it holds blocks: a [`Lane`] packs a queue
//! into compressed blocks, and a [`Table`] packs a map into sorted runs behind Bloom filters.

mod block;
mod lane;
mod run;
mod scratch;
mod series;
mod store;
mod table;

pub use lane::Lane;
pub use scratch::Scratch;
pub use store::{Batch, Space, Store};
pub use table::Table;
