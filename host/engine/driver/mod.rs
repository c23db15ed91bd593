//! Runs the core against the real world: threads, sockets, files and the clock.
//!
//! The core and the archive's writer live on the thread that calls [`Driver::run`]. Every other
//! thread reports to it through one inbox, so none of the crawl's decisions needs a lock.

mod archive_reader;
mod archiving;
mod capture_feed;
mod committer;
mod config;
mod event_loop;
mod fetcher;
mod handle;
mod importer;
mod inbox;
mod issuers;
mod lifecycle;
mod message;
mod outbox;
mod permit;
mod plugin_watcher;
mod render_queue;
mod render_stats;
mod replay;
mod request;
mod responder;
mod run_limits;
mod scorer;
mod shared_dedup;
mod start;
mod storage;
mod trace;
mod worker;
mod workers;

pub use capture_feed::{CaptureFeed, FeedCursor};
pub use config::{DriverConfig, DriverRole};
pub use event_loop::Driver;
pub use fetcher::Network;
pub use handle::DriverHandle;
pub use permit::FetchPermit;
pub use request::{ArchiveBoundary, LastLook, NodeSnapshot, NodeStatus, PartitionChange};
pub use shared_dedup::{DedupRequest, SharedDedup, WaitingPage};
