//! Crawls and batches, which run in the background and outlive a kill.
//!
//! A job is a folder: what was asked, how far it has come, an ordinary crawl's folder, and the
//! documents that were exported from that.

mod archive;
mod batch;
mod delivery;
mod failures;
mod job;
mod manager;
mod publish;
mod results;
mod runner;
mod state;

pub use archive::{wacz, warc_files};
pub use job::Job;
pub use manager::Jobs;
pub use results::{Results, Start};
pub use state::{JobKind, Status};
