//! Questions and commands for a crawl, whether or not it is running.
//!
//! A running crawl answers on a socket in its folder. For one that is not running, the asking
//! process starts a driver that fetches nothing. The same [`Controller`] answers either way.

mod blocker;
mod explain;
mod host_list;
mod offline;
mod pruner;
pub mod remedy;
mod request;
mod service;
mod socket;
mod url_report;

pub use host_list::HostList;
pub use offline::OfflineCrawl;
pub use request::ControlRequest;
pub use service::Controller;
pub use socket::{ControlClient, SocketGuard, serve};
pub use url_report::{Attempt, Blocker, UrlReport};
