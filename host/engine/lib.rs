//! Runs one crawl on one machine. It joins the core's decisions to threads, sockets, plugins and
//! files.
//!
//! Nothing here is process-wide. It logs only through `tracing`, and leaves signals and the
//! terminal to its caller.

pub mod check;
pub mod config;
pub mod control;
pub mod crawl_dir;
pub mod driver;
pub mod error;
pub mod export;
pub mod import;
pub mod launch;
pub mod library;
pub mod process;
pub mod resources;
pub mod retention;
mod secrets;
pub mod shared_network;
pub mod status;
pub mod thread;
pub mod uploader;
