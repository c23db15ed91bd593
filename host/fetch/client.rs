//! The HTTP client, set up to do nothing by itself: no redirects, retries, decoding or look-ups.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use foldhash::HashMap;
use http::{HeaderMap, HeaderValue};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::Url;

use crate::link::HostId;

/// Longer than the usual delays, and short enough that few idle sockets gather.
const IDLE: Duration = Duration::from_secs(5);
const MAX_HEADERS: usize = 1000;

/// How to reach sites and what to tell them.
#[derive(Clone)]
pub struct Access {
    pub user_agent: HeaderValue,
    /// Only for the seeds' sites.
    pub headers: HeaderMap,
    /// By host or domain.
    pub host_headers: HashMap<String, HeaderMap>,
    pub ca_file: Option<PathBuf>,
    pub proxy: Option<Url>,
    pub dns: Vec<SocketAddr>,
    pub timeout: Duration,
}

pub struct Client {
    pub(super) access: Access,
    authorities: Vec<reqwest::Certificate>,
    system_roots: bool,
    pins: Arc<Pins>,
    pooled: reqwest::Client,
    unpooled: OnceLock<reqwest::Client>,
    /// Hosts that may have idle connections. The pool has no overall cap, so this is one.
    warm: Mutex<Warm>,
}

struct Warm {
    last_use: HashMap<HostId, Instant>,
    limit: usize,
    swept: Instant,
}

impl Client {
    /// At most about `idle_sockets` connections are kept open between requests.
    pub fn new(access: Access, per_host: usize, idle_sockets: usize) -> Result<Self> {
        #[expect(
            deprecated,
            reason = "ring has no post-quantum key exchange, but it builds fast with only a C compiler"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let authorities = access.ca_file.as_ref().map(|path| {
            let read =
                || anyhow::Ok(reqwest::Certificate::from_pem_bundle(&crate::input::read_text(path)?.into_bytes())?);
            let found = read().with_context(|| format!("--ca-file {}", path.display()))?;
            ensure!(!found.is_empty(), "--ca-file {}: it holds no certificate; give a PEM file", path.display());
            Ok(found)
        });
        let authorities = authorities.transpose()?.unwrap_or_default();
        let pins =
            Arc::new(Pins { proxy: access.proxy.as_ref().and_then(Url::host_str).map(Into::into), ..Pins::default() });
        let first = build(&access, &authorities, true, &pins, per_host);
        let system_roots = first.is_ok();
        let pooled = first.or_else(|_| build(&access, &authorities, false, &pins, per_host));
        let pooled = pooled.context("cannot set up HTTP; check --ca-file and --proxy")?;
        if !system_roots && authorities.is_empty() {
            tracing::warn!("this machine has no CA certificates, so HTTPS will fail; install ca-certificates");
        }
        let warm =
            Mutex::new(Warm { last_use: HashMap::default(), limit: idle_sockets / per_host, swept: Instant::now() });
        Ok(Self { access, authorities, system_roots, pins, pooled, unpooled: OnceLock::new(), warm })
    }

    /// One that keeps the connection if there are descriptors to spare.
    pub(super) fn for_host(&self, host: HostId) -> &reqwest::Client {
        let (mut warm, now) = (lock(&self.warm), Instant::now());
        if now - warm.swept > IDLE {
            // The pool looks for idle connections once in each period, so one can live for two.
            warm.last_use.retain(|_, used| now - *used < 2 * IDLE + self.access.timeout);
            warm.swept = now;
        }
        if warm.last_use.len() < warm.limit || warm.last_use.contains_key(&host) {
            warm.last_use.insert(host, now);
            return &self.pooled;
        }
        let unpooled = || build(&self.access, &self.authorities, self.system_roots, &self.pins, 0);
        self.unpooled.get_or_init(|| unpooled().unwrap_or_else(|_| self.pooled.clone()))
    }

    /// Until the result is dropped, the name leads to these addresses and to no others.
    pub(super) fn pin(&self, name: &str, addresses: Vec<IpAddr>) -> Pin<'_> {
        let mut table = lock(&self.pins.table);
        let (held, users) = table.entry(name.into()).or_default();
        (*held, *users) = (addresses, *users + 1);
        Pin { pins: &self.pins, name: name.into() }
    }
}

fn build(
    access: &Access,
    authorities: &[reqwest::Certificate],
    system_roots: bool,
    pins: &Arc<Pins>,
    idle_per_host: usize,
) -> reqwest::Result<reqwest::Client> {
    let builder = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .no_gzip()
        .no_brotli()
        .no_deflate()
        .no_zstd()
        .no_proxy()
        .dns_resolver(pins.clone())
        // Ends before the whole request's timeout, so that the host and not the URL gets the blame.
        .connect_timeout((access.timeout * 9 / 10).min(Duration::from_secs(15)))
        .pool_idle_timeout(IDLE)
        .pool_max_idle_per_host(idle_per_host)
        .http1_title_case_headers()
        .http1_allow_obsolete_multiline_headers_in_responses(true)
        .http1_allow_spaces_after_header_name_in_responses(true)
        .http1_ignore_invalid_headers_in_responses(true)
        .http1_max_headers(MAX_HEADERS)
        .http2_max_header_list_size(256 << 10);
    let authorities = authorities.iter().cloned();
    let builder = if system_roots { builder.tls_certs_merge(authorities) } else { builder.tls_certs_only(authorities) };
    match &access.proxy {
        Some(proxy) => builder.proxy(reqwest::Proxy::all(proxy.clone())?).build(),
        None => builder.build(),
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

/// The addresses that passed the guard, for the names being fetched. A second look-up at the time of
/// connecting could give others.
#[derive(Default)]
struct Pins {
    table: Mutex<HashMap<String, (Vec<IpAddr>, usize)>>,
    proxy: Option<String>,
}

impl Resolve for Pins {
    fn resolve(&self, name: Name) -> Resolving {
        let name = name.as_str().trim_end_matches('.').to_owned();
        let is_proxy = self.proxy.as_ref() == Some(&name);
        let pinned = lock(&self.table).get(&name).map(|(addresses, _)| addresses.clone()).unwrap_or_default();
        Box::pin(async move {
            let addresses: Vec<SocketAddr> = match is_proxy {
                true => tokio::net::lookup_host((name, 0)).await?.collect(),
                false => pinned.into_iter().map(|address| (address, 0).into()).collect(),
            };
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

pub(super) struct Pin<'a> {
    pins: &'a Pins,
    name: String,
}

impl Drop for Pin<'_> {
    fn drop(&mut self) {
        let mut table = lock(&self.pins.table);
        let Some((_, users)) = table.get_mut(&self.name) else { return };
        *users -= 1;
        if *users == 0 {
            table.remove(&self.name);
        }
    }
}
