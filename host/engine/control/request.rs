//! What one process can ask of a crawl in another.

use crawlhost_model::input::HostSearch;
use crawlhost_model::journal::Action;
use crawlhost_util::clock::Time;
use serde::{Deserialize, Serialize};

/// This passes only between processes of one version, so its format need not stay stable.
#[derive(Clone, Serialize, Deserialize)]
pub enum ControlRequest {
    Status,
    Host(String),
    Why {
        url: String,
        /// What selects the crawl in the commands that the answer suggests, with a space in front.
        flag: String,
    },
    Charts,
    Failures,
    SearchHosts {
        search: HostSearch,
        only_in_trouble: bool,
    },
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
