//! A crawl's folder: its layout, its format version, its lock and its object store.

mod cache_size;
mod commit_point;
mod layout;
mod lock;
mod read_only;
mod stored;

pub use cache_size::CacheSize;
pub use layout::CrawlDir;
pub use lock::DirLock;
