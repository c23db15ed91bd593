//! Keeps a crawl in an object store, for `--store`. docs/storage.md describes the layout.

mod bucket;
mod failure;
mod http_client;
mod profile;
mod reader;
mod remote;
mod runtime;
mod s3;
pub mod url_index;

pub use bucket::{Bucket, GuardFailed};
pub use remote::{DEFAULT_RETRY_FOR, RemoteStore, StoreOwner};
