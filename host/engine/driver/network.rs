//! Carries out the core's look-ups and requests on the tokio runtime.

use std::sync::Arc;

use anyhow::Result;
use crawlhost_fetch::{Client, ClientConfig, Dns, Issuers, Reservation};
use crawlhost_model::link::HostId;
use crawlhost_model::proxies::Proxies;
use crawlhost_model::request::{FetchError, FetchErrorKind, PreparedRequest};
use crawlhost_plugin::PluginSet;
use crossbeam_channel::Sender;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::runtime::Handle;

use super::FetchPermit;
use super::messages::{FetchResult, Message};
use crate::process::ContentConfig;

/// Descriptors left for the archive, the state and the runtime, besides a few for each worker.
const RESERVED: usize = 32;

/// Takes all the descriptors that the system allows, and returns how many requests may be under way.
/// As many again are left for idle connections.
pub fn socket_budget() -> usize {
    let limit = getrlimit(Resource::Nofile);
    // Some systems call the maximum unlimited and still refuse that much.
    for wanted in [limit.maximum, Some(10_240)]
        .into_iter()
        .filter(|wanted| *wanted > limit.current)
    {
        if setrlimit(
            Resource::Nofile,
            Rlimit {
                current: wanted,
                ..limit
            },
        )
        .is_ok()
        {
            break;
        }
    }
    let descriptors = getrlimit(Resource::Nofile)
        .current
        .unwrap_or(u64::MAX)
        .min(1 << 20) as usize;
    let reserved = RESERVED + 2 * std::thread::available_parallelism().map_or(1, usize::from);
    (descriptors.saturating_sub(reserved) / 2).max(1)
}

struct FetchContext {
    client: Client,
    dns: Dns,
    proxies: Proxies,
    appetite: ContentConfig,
    gate: Arc<FetchPermit>,
}

pub struct Network {
    equipment: Arc<FetchContext>,
    runtime: Handle,
}

/// A network whose results go to a driver.
pub(super) struct Fetcher {
    network: Network,
    outbox: Sender<Message>,
}

impl Network {
    pub fn new(
        runtime: &Handle,
        access: ClientConfig,
        appetite: ContentConfig,
        idle_sockets: usize,
        gate: Arc<FetchPermit>,
    ) -> Result<Self> {
        let _context = runtime.enter();
        let dns = Dns::new(&access.dns)?;
        let proxies = access.proxies.clone();
        let client = Client::new(access, idle_sockets)?;
        Ok(Self {
            equipment: Arc::new(FetchContext {
                client,
                dns,
                proxies,
                appetite,
                gate,
            }),
            runtime: runtime.clone(),
        })
    }

    pub(super) fn reporting_to(self, outbox: Sender<Message>) -> Fetcher {
        Fetcher {
            network: self,
            outbox,
        }
    }
}

impl Fetcher {
    pub(super) fn gate(&self) -> &FetchPermit {
        &self.network.equipment.gate
    }

    pub(super) fn issuers(&self) -> &Issuers {
        &self.network.equipment.client.issuers
    }

    fn spawn(&self, task: impl Future<Output = Message> + Send + 'static) {
        let mut outbox = ReplyGuard(Some(self.outbox.clone()));
        self.network.runtime.spawn(async move {
            let message = task.await;
            outbox.send(message);
        });
    }

    pub(super) fn resolve(&self, id: HostId, name: String, is_proxied: bool) {
        let equipment = self.network.equipment.clone();
        self.spawn(async move {
            let dns = &equipment.dns;
            let answer = if is_proxied {
                Ok(dns.resolve_if_possible(&name).await)
            } else {
                dns.resolve(&name).await
            };
            Message::Resolved(id, answer)
        });
    }

    pub(super) fn fetch(
        &self,
        order: Box<PreparedRequest>,
        mut charge: Reservation,
        lineup: Arc<PluginSet>,
    ) {
        let equipment = self.network.equipment.clone();
        self.spawn(async move {
            let outcome = equipment
                .gate
                .within_lease(equipment.fetch(&order, &mut charge, &lineup))
                .await;
            let withdrawn = || {
                Err(FetchError::new(
                    FetchErrorKind::Withdrawn,
                    "this node's lease ended".into(),
                ))
            };
            let outcome = outcome.unwrap_or_else(withdrawn);
            Message::Fetched(Box::new((order.ticket, outcome, charge)))
        });
    }
}

impl FetchContext {
    async fn fetch(
        &self,
        order: &PreparedRequest,
        charge: &mut Reservation,
        lineup: &PluginSet,
    ) -> FetchResult {
        let (kind, url) = (order.ticket.link.kind, order.ticket.link.parts());
        if order.ticket.tests_network()
            && url.address().is_none()
            && !self.proxies.apply_to(&url)
            && let Err(failure) = Box::pin(self.dns.resolve(url.host)).await
            && failure.kind != FetchErrorKind::Rejected
        {
            return Err(failure);
        }
        let limit = |headers: &_| {
            self.appetite
                .wants_body(kind, headers, lineup)
                .then(|| self.appetite.max_size_of(kind))
        };
        crawlhost_fetch::fetch(&self.client, order, charge, limit).await
    }
}

/// Makes sure that the core hears of a task, even one that panics.
struct ReplyGuard(Option<Sender<Message>>);

impl ReplyGuard {
    fn send(&mut self, message: Message) {
        self.0.take().map(|outbox| outbox.send(message));
    }
}

impl Drop for ReplyGuard {
    fn drop(&mut self) {
        if self.0.is_some() {
            self.send(Message::Failed(anyhow::anyhow!(
                "a request hit a bug in crawlhost; run the same command to resume"
            )));
        }
    }
}
