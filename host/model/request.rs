//! A request on its way from the core to the network, and what comes of it.

use std::net::IpAddr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::link::{HostId, Link, OriginId, UrlId};
use crate::session::SessionTag;

/// A request that the core wants to make, before any check.
pub struct Request {
    pub id: UrlId,
    pub link: Link,
    pub purpose: Purpose,
}

/// Why a request is made. This decides which checks apply, and who gets the response.
#[derive(Clone)]
pub enum Purpose {
    /// A URL from a host's queue.
    Page,
    Robots(RobotsFetch),
    /// Something that a page in the browser asked for.
    Subresource,
    /// A test of whether our own network is up.
    ConnectivityProbe,
    /// A step in signing in, or a check that the crawl still is.
    Session,
}

/// One request on the way to a robots.txt. After a redirect, `link` may be on another host.
#[derive(Clone, Serialize, Deserialize)]
pub struct RobotsFetch {
    pub link: Link,
    /// The host that the rules are for.
    pub owner: HostId,
    pub origin: OriginId,
}

/// A request that has passed every check, with all that is needed to send it.
pub struct PreparedRequest {
    pub request: ActiveRequest,
    /// The only addresses that may be connected to. Empty if a proxy resolves the name.
    pub addresses: Vec<IpAddr>,
    pub cookie: Option<String>,
    /// The host's `Crawl-delay`, or zero. The core has kept to it; other crawls may have to as well.
    pub crawl_delay: Duration,
    /// A body, which makes the request a POST. It is a URL-encoded form, unless the client's own
    /// headers name another type.
    pub form: Option<String>,
    /// True if the user's extra headers may go with the request.
    pub is_trusted: bool,
    /// True for plain HTTP to a site that the user named with HTTPS only. None of the user's
    /// headers go with such a request.
    pub is_downgrade: bool,
    /// True if the last try was lost on a connection that had been used before.
    pub needs_new_connection: bool,
}

/// A request that is in flight. The driver hands it back to the core with the result.
pub struct ActiveRequest {
    pub id: UrlId,
    pub link: Link,
    pub purpose: Purpose,
    /// The address whose `--per-ip` limit the request counts against.
    pub ip_slot: Option<IpAddr>,
    /// True if the host's circuit breaker was open when the request started.
    pub is_breaker_probe: bool,
    /// True if the host's spare cookies went with the request.
    pub has_spare_cookies: bool,
    /// Set if the `login` plugin must read the response before anything else does.
    pub session: Option<SessionTag>,
}

impl ActiveRequest {
    /// Whether the request should also fail if the name servers do not answer.
    pub fn tests_network(&self) -> bool {
        matches!(self.purpose, Purpose::ConnectivityProbe)
    }
}

/// What the core needs to know of a response before it is parsed.
#[derive(Clone, Default)]
pub struct ResponseMeta {
    pub status: u16,
    /// The time until the headers came.
    pub latency: Duration,
    pub retry_after: Option<Duration>,
    pub set_cookies: Vec<String>,
    pub location: Option<String>,
    /// Why the body ended early, if another try might get all of it.
    pub cut_short: Option<&'static str>,
    /// True if another crawl fetched this lately, so that no request was sent.
    pub is_cached: bool,
}

/// Why a request or a DNS look-up gave no answer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FetchErrorKind {
    /// This process is out of sockets or ports.
    Exhausted,
    /// The node's lease ended during the request, so another node may own the host by now.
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

impl FetchErrorKind {
    /// Whether trying again soon is of no use.
    pub fn is_lasting(self) -> bool {
        matches!(self, Self::Rejected | Self::ProxyLogin)
    }

    /// Whether neither the host nor the URL has done anything wrong.
    pub fn is_blameless(self) -> bool {
        matches!(
            self,
            Self::Exhausted | Self::Withdrawn | Self::IdleClosed | Self::AwaitsIssuer
        )
    }
}

#[derive(Clone, Debug)]
pub struct FetchError {
    pub kind: FetchErrorKind,
    pub message: String,
    /// The URL of a certificate that might make the server's own one trusted.
    pub missing_issuer: Option<String>,
}

impl FetchError {
    pub fn new(kind: FetchErrorKind, message: String) -> Self {
        Self {
            kind,
            message,
            missing_issuer: None,
        }
    }
}
