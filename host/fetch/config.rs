//! The HTTP client's settings.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use crawlhost_model::proxies::Proxies;
use foldhash::HashMap;
use http::{HeaderMap, HeaderValue};

/// How to reach sites, and which headers to send them.
#[derive(Clone)]
pub struct ClientConfig {
    pub user_agent: HeaderValue,
    /// The user's extra headers, which go only to the seeds' sites.
    pub headers: HeaderMap,
    /// The user's extra headers for particular sites, by host or domain.
    pub host_headers: HashMap<String, HeaderMap>,
    /// The `Authorization` for seeds' hosts, by exact name.
    pub basic_auth: HashMap<String, HeaderValue>,
    /// A PEM file of certificates to trust besides the system's.
    pub ca_file: Option<PathBuf>,
    pub proxies: Proxies,
    /// The name servers to ask. If there are none, the system's are used.
    pub dns: Vec<SocketAddr>,
    /// The time limit for a whole request, including its body.
    pub timeout: Duration,
    /// The most bytes a second, over all requests.
    pub max_rate: Option<u64>,
}
