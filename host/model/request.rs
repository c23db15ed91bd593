//! A request on its way from the core to the network, and what comes of it.

use std::net::IpAddr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::link::{HostId, Link, OriginId, UrlId};

/// One step in getting a robots.txt. After a redirect it is run by another host than its owner.
#[derive(Clone, Serialize, Deserialize)]
pub struct RobotsFetch {
    pub link: Link,
    pub owner: HostId,
    pub origin: OriginId,
}

pub struct PreparedRequest {
    pub ticket: ActiveRequest,
    /// The only ones to connect to. Empty if a proxy is to find them.
    pub addresses: Vec<IpAddr>,
    pub cookie: Option<String>,
    /// The user's extra headers may go with it.
    pub is_trusted: bool,
    /// It is plain HTTP to a site that the user named with HTTPS only, so none of their headers go with it.
    pub is_downgrade: bool,
    /// Its last try was lost on a connection that had been used before.
    pub needs_new_connection: bool,
}

/// Goes with a request from start to end.
pub struct ActiveRequest {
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
    Robots(RobotsFetch),
    /// For the browser.
    Subresource,
    /// To learn whether our network is up.
    ConnectivityProbe,
}

impl ActiveRequest {
    /// Whether the request should also fail if the name servers do not answer.
    pub fn tests_network(&self) -> bool {
        matches!(self.purpose, Purpose::ConnectivityProbe)
    }
}

#[derive(Default)]
pub struct ResponseMeta {
    pub status: u16,
    /// Until the headers came.
    pub latency: Duration,
    pub retry_after: Option<Duration>,
    pub set_cookies: Vec<String>,
    pub location: Option<String>,
    /// Why the body ended early, if another try might get all of it.
    pub cut_short: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FetchErrorKind {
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
