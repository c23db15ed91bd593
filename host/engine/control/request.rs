//! What one process can ask of a crawl in another.

use crawlhost_model::journal::Action;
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
}

impl ControlRequest {
    pub fn changes_the_crawl(&self) -> bool {
        matches!(self, Self::Add(_) | Self::Act(_))
    }
}
