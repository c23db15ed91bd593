//! The connections, the resolver and the turns that the crawls share.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use crawlhost_fetch::{Client, ClientConfig, Dns, MemoryBudget};
use crawlhost_model::link::{Link, LinkKind, Partitioner, UrlParts, address};
use crawlhost_model::request::{ActiveRequest, FetchError, PreparedRequest, Purpose, ResponseMeta};
use crawlhost_model::response::Exchange;
use http::HeaderMap;

use super::pacer::{Lane, Pacer};
use super::robots_cache::RobotsCache;
use crate::config::ResolvedConfig;
use crate::resources::Resources;

pub struct SharedNetwork {
    pub(crate) client: Client,
    pub(crate) dns: Arc<Dns>,
    pub(crate) resources: Arc<Resources>,
    config: ClientConfig,
    allows_private: bool,
    pacer: Pacer,
    robots: RobotsCache,
}

/// Why [`SharedNetwork::post`] got no response.
pub enum PostError {
    /// The address guard refused the URL.
    Private,
    Failed(FetchError),
}

impl SharedNetwork {
    /// The delays and limits in `settings` hold for all crawls together. `is_resumed` says that an
    /// earlier process may just have made requests.
    pub fn new(
        settings: &ResolvedConfig,
        is_resumed: bool,
        resources: Arc<Resources>,
    ) -> Result<Arc<Self>> {
        let config = settings.client_config()?;
        let runtime = resources.runtime().clone();
        let _guard = runtime.enter();
        Ok(Arc::new(Self {
            client: Client::new(config.clone(), resources.sockets())?,
            dns: Arc::new(Dns::new(&config.dns)?),
            allows_private: settings.core.allow_private,
            pacer: Pacer::new(&settings.core, is_resumed),
            robots: RobotsCache::default(),
            config,
            resources,
        }))
    }

    /// How much longer a host has asked, by `Retry-After`, to be left alone.
    pub fn closed_for(&self, host: &str) -> Duration {
        self.pacer.closed_for(host)
    }

    /// Whether the address guard would refuse a URL, as far as that shows without a look-up.
    pub fn is_plainly_private(&self, url: &str) -> bool {
        let url = UrlParts::of(url);
        let is_private = match url.address() {
            Some(literal) => !address::is_public(literal),
            None => address::is_local_name(url.host),
        };
        is_private && !self.allows_private
    }

    /// Sends a message that is no part of a crawl, such as a webhook. It passes the address guard,
    /// and waits for no turn. A redirect is for the caller to follow.
    pub async fn post(
        &self,
        url: &str,
        headers: HeaderMap,
        body: String,
        timeout: Duration,
    ) -> Result<ResponseMeta, PostError> {
        let request = PreparedRequest {
            addresses: self.allowed_addresses(url).await?,
            request: ActiveRequest {
                id: Partitioner::default().url_id(url),
                link: Link::new(url.into(), LinkKind::Subresource),
                purpose: Purpose::Subresource,
                ip_slot: None,
                is_breaker_probe: false,
                has_spare_cookies: false,
                session: None,
            },
            cookie: None,
            crawl_delay: Duration::ZERO,
            form: Some(body),
            is_trusted: true,
            is_downgrade: false,
            // If an idle connection ended under it, nobody could tell whether it had arrived.
            needs_new_connection: true,
        };
        let client = self.client.with_config(ClientConfig {
            headers,
            host_headers: Default::default(),
            timeout,
            ..self.config.clone()
        });
        let mut memory = MemoryBudget::new().reserve();
        let result = crawlhost_fetch::fetch(&client, &request, &mut memory, |_| None).await;
        Ok(result.map_err(PostError::Failed)?.0)
    }

    /// The addresses that a request may connect to, or none if a proxy resolves the name.
    async fn allowed_addresses(&self, url: &str) -> Result<Vec<IpAddr>, PostError> {
        if self.is_plainly_private(url) {
            return Err(PostError::Private);
        }
        let url = UrlParts::of(url);
        let is_proxied = self.config.proxies.apply_to(&url);
        let found = match url.address() {
            Some(literal) => return Ok(vec![literal]),
            None if is_proxied => self.dns.resolve_if_possible(url.host).await.0,
            None => {
                self.dns
                    .resolve(url.host)
                    .await
                    .map_err(PostError::Failed)?
                    .0
            }
        };
        if !self.allows_private && !found.iter().copied().all(address::is_public) {
            return Err(PostError::Private);
        }
        Ok(if is_proxied { Vec::new() } else { found })
    }
}

/// One crawl's place in a shared network.
pub struct Tenant {
    network: Arc<SharedNetwork>,
    lane: Lane,
}

impl Tenant {
    pub fn new(network: Arc<SharedNetwork>, lane: Lane) -> Self {
        Self { network, lane }
    }

    /// Returns the client to send a request with. A robots.txt is fetched without the crawl's own
    /// headers, since a `Range` or a wrong password would make its rules vanish.
    pub fn client_for<'a>(&'a self, prepared: &PreparedRequest, own: &'a Client) -> &'a Client {
        match prepared.request.purpose {
            Purpose::Robots(_) => &self.network.client,
            _ => own,
        }
    }

    /// Runs `fetch` once it is the request's turn. A robots.txt that another crawl has just read is
    /// not fetched again.
    pub async fn in_turn(
        &self,
        prepared: &PreparedRequest,
        fetch: impl Future<Output = Result<(ResponseMeta, Exchange), FetchError>>,
    ) -> Result<(ResponseMeta, Exchange), FetchError> {
        let SharedNetwork { pacer, robots, .. } = &*self.network;
        let url = &prepared.request.link.url;
        let is_shareable =
            matches!(prepared.request.purpose, Purpose::Robots(_)) && prepared.cookie.is_none();
        let cached = || is_shareable.then(|| robots.get(url))?;
        if let Some(answer) = cached() {
            return Ok(answer);
        }
        let mut turn = pacer.await_turn(prepared, self.lane).await;
        // The crawl that was ahead in the line may have asked for the same file.
        if let Some(answer) = cached() {
            return Ok(answer);
        }
        turn.start();
        let answer = fetch.await?;
        turn.on_response(&answer.0);
        if is_shareable {
            robots.put(url, &answer);
        }
        Ok(answer)
    }
}
