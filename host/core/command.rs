//! What the core asks the driver to do.

use std::sync::Arc;
use std::time::Duration;

use crawlhost_model::link::{CaptureLocation, HostId, Key, Link};
use crawlhost_model::request::PreparedRequest;
use serde::{Deserialize, Serialize};

pub enum Command {
    /// Look up a host's addresses, and answer with `Event::Resolved`.
    Resolve {
        host: HostId,
        name: String,
        /// True if a proxy will resolve the name too. An empty list is then a good answer.
        is_proxied: bool,
    },
    /// Send a request, and answer with `Core::finish_request`.
    Fetch(Box<PreparedRequest>),
    /// Run the filters and prioritizers. Answer with `Event::Scored`, in the order of asking.
    Score(Arc<Vec<Link>>),
    /// Answer with `Event::Reparsed`.
    Reparse(Reparse),
    /// Answer with `Event::RevisitsLoaded`.
    LoadRevisits(LoadRevisits),
    /// Give the browser a subresource that it asked for, or the reason why there is none.
    ServeSubresource {
        url: String,
        result: Result<CaptureLocation, String>,
    },
}

impl Command {
    /// Whether carrying it out may read a capture, however recent.
    pub fn reads_archive(&self) -> bool {
        match self {
            Self::Reparse(_) | Self::LoadRevisits(_) | Self::ServeSubresource { .. } => true,
            Self::Resolve { .. } | Self::Fetch(_) | Self::Score(_) => false,
        }
    }
}

/// A job to extract the links from an archived page again, as if it had this depth and staleness.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Reparse {
    pub key: Key,
    pub location: CaptureLocation,
    pub depth: u16,
    pub stale: u8,
}

/// A job to make a link from each capture, with which to visit its URL again.
pub struct LoadRevisits {
    pub locations: Vec<Option<CaptureLocation>>,
    /// True if the recrawler plugins should also be asked when each visit is due.
    pub is_for_planning: bool,
}

pub struct Revisit {
    pub link: Link,
    /// The time from the last visit to the next, if a recrawler gave one.
    pub interval: Option<Duration>,
}
