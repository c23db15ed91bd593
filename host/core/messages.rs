//! What the core orders, and what it is told in return.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::archive::Place;
use crate::frontier::Errand;
use crate::link::{HostId, Key, Link, UrlId};

pub enum Order {
    /// Answer with `resolved`.
    Resolve(HostId, String),
    /// Answer with `fetched`.
    Fetch(Box<Fetch>),
    /// Answer with `judged`, in the order of asking.
    Judge(Arc<Vec<Link>>),
    /// Answer with `reread`.
    Reread(Reread),
    /// Answer with `recalled`.
    Recall(Recall),
    /// The end of a `load`: where the response for this URL is, or why there is none.
    Loaded(String, Result<Place, String>),
}

pub struct Fetch {
    pub ticket: Ticket,
    /// The only ones to connect to. Empty if a proxy is to find them.
    pub addresses: Vec<IpAddr>,
    pub cookie: Option<String>,
    /// The user's extra headers may go with it.
    pub trusted: bool,
}

/// Goes with a request from start to end.
pub struct Ticket {
    pub id: UrlId,
    pub link: Link,
    pub purpose: Purpose,
    pub claim: Option<IpAddr>,
    /// The host's breaker was open.
    pub probe: bool,
}

pub enum Purpose {
    Page,
    Robots(Errand),
    /// For the browser.
    Load,
    /// To learn whether our network is up.
    Witness,
}

impl Ticket {
    /// Whether the request should also fail if the name servers do not answer.
    pub fn tests_network(&self) -> bool {
        matches!(self.purpose, Purpose::Witness)
    }
}

#[derive(Default)]
pub struct Reply {
    pub status: u16,
    /// Until the headers came.
    pub latency: Duration,
    pub retry_after: Option<Duration>,
    pub set_cookies: Vec<String>,
    pub location: Option<String>,
    /// Why the body ended early, if another try might get all of it.
    pub broken: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trouble {
    /// This process is out of sockets or ports.
    Exhausted,
    /// We broke it off, as this node may no longer have the host.
    Withdrawn,
    /// This machine says that it has no route.
    NoNetwork,
    /// Nothing was sent, so the URL cannot be to blame.
    Unreachable,
    /// Trying again soon will not help: a bad certificate, or a name that does not exist.
    Rejected,
    /// The request was sent, and no proper reply came.
    Unanswered,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub trouble: Trouble,
    pub message: String,
}

/// Take the links from an archived page again, as if it had this depth and staleness.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Reread {
    pub key: Key,
    pub place: Place,
    pub depth: u16,
    pub stale: u8,
}

/// Make a link from each capture, with which to visit its URL again.
pub struct Recall {
    pub places: Vec<Option<Place>>,
    /// Also ask the recrawlers.
    pub to_plan: bool,
}

pub struct Recalled {
    pub link: Link,
    /// From the last visit to the next, if a recrawler said.
    pub interval: Option<Duration>,
}
