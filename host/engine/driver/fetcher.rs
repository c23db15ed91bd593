//! Carries out the core's look-ups and requests on the tokio runtime.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use crawlhost_core::Event;
use crawlhost_fetch::{Bandwidth, Client, Dns, Issuers, MemoryBudget, Reservation};
use crawlhost_model::link::HostId;
use crawlhost_model::proxies::Proxies;
use crawlhost_model::request::{FetchError, FetchErrorKind, PreparedRequest};
use crawlhost_plugin::PluginSet;
use tokio::task::JoinSet;

use super::message::{FetchResult, Fetched, Message};
use super::outbox::Outbox;
use super::permit::FetchPermit;
use crate::config::ResolvedConfig;
use crate::process::ContentConfig;
use crate::resources::{Resources, SocketShare};
use crate::shared_network::{Lane, SharedNetwork, Tenant};

/// What the tasks of one crawl's requests share.
struct FetchContext {
    client: Client,
    dns: Arc<Dns>,
    proxies: Proxies,
    content: ContentConfig,
    permit: Arc<FetchPermit>,
    /// `None` unless the crawl takes turns with others.
    tenant: Option<Tenant>,
}

/// A crawl's HTTP client and resolver. Making one checks the settings, and sends nothing.
pub struct Network {
    context: Arc<FetchContext>,
    resources: Arc<Resources>,
    sockets: SocketShare,
}

impl Network {
    pub fn new(
        settings: &ResolvedConfig,
        permit: Arc<FetchPermit>,
        resources: Arc<Resources>,
    ) -> Result<Self> {
        let config = settings.client_config()?;
        let sockets = SocketShare::new(resources.clone());
        let runtime = resources.runtime().clone();
        let _guard = runtime.enter();
        let context = FetchContext {
            dns: Arc::new(Dns::new(&config.dns)?),
            proxies: config.proxies.clone(),
            // There may be as many idle connections as requests.
            client: Client::new(config, sockets.size())?,
            content: settings.content.clone(),
            permit,
            tenant: None,
        };
        Ok(Self {
            context: Arc::new(context),
            resources,
            sockets,
        })
    }

    /// Makes the network of a crawl that takes turns at each host with the others of `shared`.
    pub fn within(
        shared: &Arc<SharedNetwork>,
        settings: &ResolvedConfig,
        lane: Lane,
    ) -> Result<Self> {
        let config = settings.client_config()?;
        let context = FetchContext {
            tenant: Some(Tenant::new(shared.clone(), lane)),
            dns: shared.dns.clone(),
            proxies: config.proxies.clone(),
            client: shared.client.with_config(config),
            content: settings.content.clone(),
            permit: Arc::new(FetchPermit::unlimited()),
        };
        Ok(Self {
            context: Arc::new(context),
            resources: shared.resources.clone(),
            sockets: SocketShare::new(shared.resources.clone()),
        })
    }

    /// How many requests the crawl may have in flight when no other crawl is running.
    pub(super) fn max_sockets(&self) -> usize {
        self.resources.sockets()
    }
}

/// A network whose results go to a driver.
pub struct Fetcher {
    network: Network,
    memory: Arc<MemoryBudget>,
    outbox: Outbox,
    tasks: JoinSet<()>,
}

impl Fetcher {
    pub fn new(network: Network, memory: Arc<MemoryBudget>, outbox: Outbox) -> Self {
        Self {
            network,
            memory,
            outbox,
            tasks: JoinSet::new(),
        }
    }

    /// Ends the requests in flight. The runtime outlives the crawl, so they would otherwise go on
    /// beside those of the next run.
    pub fn cancel_all(&mut self) {
        self.tasks.abort_all();
    }

    /// Whether the store or the cluster allows a request to start.
    pub fn is_permitted(&self, archive_bytes: u64) -> bool {
        self.network.context.permit.allows_start(archive_bytes)
    }

    /// Whether the bodies that wait to be archived fill their budget.
    pub fn is_out_of_memory(&self) -> bool {
        self.memory.is_full()
    }

    /// How many more requests the sockets and `--max-rate` allow.
    pub fn room(&self, in_flight: usize) -> usize {
        let sockets = self.network.sockets.size().saturating_sub(in_flight);
        self.bandwidth()
            .map_or(sockets, |bandwidth| sockets.min(bandwidth.room()))
    }

    /// How long all downloads so far take at `--max-rate`, if that is given.
    pub fn bandwidth_used(&self) -> Option<Duration> {
        self.bandwidth().map(Bandwidth::time_used)
    }

    fn bandwidth(&self) -> Option<&Bandwidth> {
        self.network.context.client.bandwidth.as_deref()
    }

    pub fn issuers(&self) -> &Issuers {
        &self.network.context.client.issuers
    }

    pub fn resolve(&mut self, host: HostId, name: String, is_proxied: bool) {
        let context = self.network.context.clone();
        self.spawn(async move {
            let answer = if is_proxied {
                Ok(context.dns.resolve_if_possible(&name).await)
            } else {
                context.dns.resolve(&name).await
            };
            Event::Resolved { host, answer }.into()
        });
    }

    /// `plugins` decide which bodies are worth downloading.
    pub fn fetch(&mut self, prepared: Box<PreparedRequest>, plugins: Arc<PluginSet>) {
        let context = self.network.context.clone();
        let mut memory = self.memory.reserve();
        if let Some(bandwidth) = self.bandwidth() {
            bandwidth.charge_request();
        }
        self.spawn(async move {
            let fetch = context.fetch(&prepared, &mut memory, &plugins);
            let result = match context.permit.within_lease(fetch).await {
                Some(result) => result,
                None => Err(FetchError::new(
                    FetchErrorKind::Withdrawn,
                    "this node's lease ended".into(),
                )),
            };
            Message::Fetched(Box::new(Fetched {
                request: prepared.request,
                result,
                memory,
            }))
        });
    }

    fn spawn(&mut self, task: impl Future<Output = Message> + Send + 'static) {
        // The set keeps each finished task until it is taken out.
        while self.tasks.try_join_next().is_some() {}
        let guard = ReplyGuard(Some(self.outbox.clone()));
        let task = async move {
            let message = task.await;
            guard.send(message);
        };
        self.tasks.spawn_on(task, self.network.resources.runtime());
    }
}

impl FetchContext {
    async fn fetch(
        &self,
        prepared: &PreparedRequest,
        memory: &mut Reservation,
        plugins: &PluginSet,
    ) -> FetchResult {
        let link = &prepared.request.link;
        let url = link.parts();
        // A connectivity probe reuses a known address. The crawl also needs DNS, so the probe tests
        // that with a look-up.
        let tests_dns = prepared.request.tests_network()
            && url.address().is_none()
            && !self.proxies.apply_to(&url);
        // Boxing keeps this rare look-up from enlarging the task of every request.
        if tests_dns
            && let Err(error) = Box::pin(self.dns.resolve(url.host)).await
            && error.kind != FetchErrorKind::Rejected
        {
            return Err(error);
        }
        let body_limit = |headers: &_| {
            let is_wanted = self.content.wants_body(link.kind, headers, plugins);
            is_wanted.then(|| self.content.max_size_of(link.kind))
        };
        let Some(tenant) = &self.tenant else {
            return crawlhost_fetch::fetch(&self.client, prepared, memory, body_limit).await;
        };
        let client = tenant.client_for(prepared, &self.client);
        // Boxing keeps this from enlarging the task of every request in an ordinary crawl.
        let fetch = Box::pin(crawlhost_fetch::fetch(client, prepared, memory, body_limit));
        Box::pin(tenant.in_turn(prepared, fetch)).await
    }
}

/// Makes sure that the driver hears from a task, even one that panics.
struct ReplyGuard(Option<Outbox>);

impl ReplyGuard {
    fn send(mut self, message: Message) {
        if let Some(outbox) = self.0.take() {
            outbox.send(message);
        }
    }
}

impl Drop for ReplyGuard {
    fn drop(&mut self) {
        if let Some(outbox) = self.0.take() {
            let error = anyhow!("a request hit a bug in crawlhost; run the same command to resume");
            outbox.send(Message::Failed(error));
        }
    }
}
