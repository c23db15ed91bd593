//! Keeps a crawl in an object store, for `--store`. docs/storage.md describes the layout.

mod bucket;
mod reader;
mod remote;
mod runtime;

pub use bucket::Bucket;
pub use remote::{DEFAULT_RETRY_FOR, RemoteStore, StoreOwner};
