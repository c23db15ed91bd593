//! What the core orders, and what it is told in return.

use std::sync::Arc;
use std::time::Duration;

use crawlhost_model::link::{CaptureLocation, HostId, Key, Link};
use crawlhost_model::request::PreparedRequest;
use serde::{Deserialize, Serialize};

pub enum Command {
    /// Answer with `resolved`. If a proxy will resolve the name too, no addresses are a good answer.
    Resolve {
        host: HostId,
        name: String,
        is_proxied: bool,
    },
    /// Answer with `fetched`.
    Fetch(Box<PreparedRequest>),
    /// Answer with `judged`, in the order of asking.
    Judge(Arc<Vec<Link>>),
    /// Answer with `reread`.
    Reread(Reparse),
    /// Answer with `recalled`.
    Recall(LoadRevisits),
    /// The end of a `load`: where the response for this URL is, or why there is none.
    Loaded(String, Result<CaptureLocation, String>),
}

/// Take the links from an archived page again, as if it had this depth and staleness.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Reparse {
    pub key: Key,
    pub place: CaptureLocation,
    pub depth: u16,
    pub stale: u8,
}

/// Make a link from each capture, with which to visit its URL again.
pub struct LoadRevisits {
    pub places: Vec<Option<CaptureLocation>>,
    /// Also ask the recrawlers.
    pub to_plan: bool,
}

pub struct Revisit {
    pub link: Link,
    /// From the last visit to the next, if a recrawler said.
    pub interval: Option<Duration>,
}
