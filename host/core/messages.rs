//! What the core orders, and what it is told in return.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::archive::Place;
use crate::frontier::Errand;
use crate::link::{HostId, Key, Link, UrlId};

pub enum Order {
    /// Answer with `resolved`. If a proxy will resolve the name too, no addresses are a good answer.
    Resolve { host: HostId, name: String, is_proxied: bool },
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
    /// It is plain HTTP to a site that the user named with HTTPS only, so none of their headers go with it.
    pub is_downgrade: bool,
    /// Its last try was lost on a connection that had been used before.
    pub needs_new_connection: bool,
}

/// Goes with a request from start to end.
pub struct Ticket {
    pub id: UrlId,
    pub link: Link,
    pub purpose: Purpose,
    pub claim: Option<IpAddr>,
    /// The host's breaker was open.
    pub probe: bool,
    /// The host's spare cookies went with it.
    pub has_spare_cookies: bool,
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
    /// The proxy wants another login. Nothing reached the site.
    ProxyLogin,
    /// A connection that had been idle ended as the request set out, which a server is free to do.
    IdleClosed,
    /// The server's chain of certificates has a gap, and what should fill it is being fetched.
    AwaitsIssuer,
    /// The request was sent, and no proper reply came.
    Unanswered,
}

impl Trouble {
    /// Whether trying again soon is of no use.
    pub fn is_lasting(self) -> bool {
        matches!(self, Self::Rejected | Self::ProxyLogin)
    }

    /// Whether neither the host nor the URL has done anything wrong.
    pub fn is_blameless(self) -> bool {
        matches!(self, Self::Exhausted | Self::Withdrawn | Self::IdleClosed | Self::AwaitsIssuer)
    }
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub trouble: Trouble,
    pub message: String,
    /// The URL of a certificate that might make the server's own one trusted.
    pub missing_issuer: Option<String>,
}

impl Failure {
    pub fn new(trouble: Trouble, message: String) -> Self {
        Self { trouble, message, missing_issuer: None }
    }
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
