//! What one process can ask of a crawl in another.

use crawlhost_model::journal::Action;
use crawlhost_util::clock::Time;
use serde::{Deserialize, Serialize};

/// This passes only between processes of one version, so its format need not stay stable.
#[derive(Clone, Serialize, Deserialize)]
pub enum ControlRequest {
    Status,
    Host(String),
    Why(String),
    /// Asks for the location of a URL's latest capture.
    Locate(String),
    Add(Vec<String>),
    Act(Action),
    /// Removes the captures from before this time.
    Prune(Time),
}

impl ControlRequest {
    pub fn changes_the_crawl(&self) -> bool {
        matches!(self, Self::Add(_) | Self::Act(_) | Self::Prune(_))
    }
}
