//! Questions and orders for a crawl, whether or not it is running.
//!
//! A running crawl answers on a socket in its folder. For one that is not, the asking process starts a
//! driver that fetches nothing. The same [`Controller`] answers either way.

mod explain;
mod offline;
mod service;
mod socket;

use crawlhost_model::journal::Action;
pub use explain::{Attempt, UrlReport};
pub use offline::OfflineCrawl;
use serde::{Deserialize, Serialize};
pub use service::Controller;
pub use socket::{ControlClient, SocketGuard, serve};

/// It passes only between processes of one version, so it is no promise to users.
#[derive(Clone, Serialize, Deserialize)]
pub enum ControlRequest {
    Status,
    Host(String),
    Why(String),
    /// The place of a URL's latest capture.
    Locate(String),
    Add(Vec<String>),
    Act(Action),
}

impl ControlRequest {
    pub fn changes_the_crawl(&self) -> bool {
        matches!(self, Self::Add(_) | Self::Act(_))
    }
}
