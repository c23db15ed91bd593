//! The connection to NATS, and a crawl's things there. Calls block, and fail within a few seconds.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use async_nats::jetstream::{self, kv, stream};
use async_nats::{ConnectOptions, ServerAddr};
use crawlhost_engine::config::Options;
use futures_util::TryStreamExt;
use percent_encoding::percent_decode_str;
use tokio::runtime::Runtime;

use crate::membership::ClusterState;

const TIMEOUT: Duration = Duration::from_secs(3);
const PREFIX: &str = "crawlhost-";
const ROSTER: &str = "roster";
const MAX_ROSTER_BYTES: usize = 64 << 20;

#[derive(Clone)]
pub struct Nats {
    runtime: Arc<Runtime>,
    pub(super) client: async_nats::Client,
    pub(super) jetstream: jetstream::Context,
    pub(super) values: kv::Store,
    pub(super) mail: stream::Stream,
    /// Stands for the crawl's store, so that crawls can share a server.
    crawl: String,
}

/// The URLs of the servers, without what must stay secret.
fn shown(urls: &str) -> String {
    urls.split(',')
        .map(|url| url.rsplit('@').next().unwrap_or_default())
        .collect::<Vec<_>>()
        .join(",")
}

async fn connect(
    urls: &str,
    credentials: Option<&Path>,
    ca_file: Option<&Path>,
) -> Result<async_nats::Client> {
    let servers = urls
        .split(',')
        .map(str::parse)
        .collect::<Result<Vec<ServerAddr>, _>>();
    let servers = servers
        .ok()
        .context("write it like nats://host:4222 or tls://user:password@host:4222")?;
    let plain = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let mut options = match servers
        .iter()
        .find_map(|server| Some((server.username()?, server.password())))
    {
        Some((user, Some(password))) => {
            ConnectOptions::with_user_and_password(plain(user), plain(password))
        }
        Some((token, None)) => ConnectOptions::with_token(plain(token)),
        None => ConnectOptions::new(),
    };
    if let Some(path) = credentials {
        let cannot = || {
            format!(
                "--cluster-credentials {}: it is not a NATS .creds file that can be read",
                path.display()
            )
        };
        options = options.credentials_file(path).await.with_context(cannot)?;
    }
    // With one tls:// URL all servers must have it. Otherwise each says whether it wants it.
    if servers.iter().all(|server| server.scheme() != "tls") {
        options = options.tls_optional();
    }
    let options = options
        .name("crawlhost")
        .tls_client_config(crawlhost_fetch::tls_config(ca_file, Default::default())?)
        .connection_timeout(TIMEOUT)
        .ping_interval(Duration::from_secs(2))
        .reconnect_delay_callback(|attempts| {
            Duration::from_millis(if attempts > 1 { 500 } else { 0 })
        });
    options.connect(servers).await.map_err(|error| {
        let advice = match error.to_string() {
            text if let Some(path) = credentials.filter(|_| text.contains("authoriz")) => &format!(
                "it does not accept {}, so check that its user is of this server",
                path.display()
            ),
            text if text.contains("authoriz") => {
                "give the user and password in the URL, or --cluster-credentials"
            }
            text if text.contains("certificate") => {
                "if its certificate is from a private authority, give --ca-file"
            }
            _ => "check the address, and start the server with nats-server -js",
        };
        anyhow!("cannot connect ({error}); {advice}")
    })
}

/// With three replicas, if the servers are several and can bear that.
async fn create_safest(
    jetstream: &jetstream::Context,
    crawl: &str,
    server: &async_nats::ServerInfo,
) -> Result<(kv::Store, stream::Stream)> {
    let version: Vec<u32> = server
        .version
        .split(['.', '-'])
        .filter_map(|part| part.parse().ok())
        .collect();
    // Before this, two writers could both win a compare-and-set on a value that is replicated.
    let may_replicate = server.cluster.is_some() && version[..] >= [2, 9, 21][..];
    let wanted = if may_replicate { 3 } else { 1 };
    let mut made = create(jetstream, crawl, wanted).await;
    // A server may refuse a stream that another node is making at that moment, which the next attempt finds.
    for replicas in [wanted, wanted, 1] {
        if made.is_err() {
            tokio::time::sleep(Duration::from_millis(200)).await;
            made = create(jetstream, crawl, replicas).await;
        }
    }
    let made = made?;
    if server.cluster.is_some() && made.1.cached_info().config.num_replicas < 2 {
        tracing::warn!(
            "only one NATS server holds this crawl, which cannot go on without it; \
             for replicas, begin a crawl while three servers of version 2.9.21 or later are up"
        );
    }
    Ok(made)
}

async fn create(
    jetstream: &jetstream::Context,
    crawl: &str,
    replicas: usize,
) -> Result<(kv::Store, stream::Stream)> {
    let name = format!("{PREFIX}{crawl}");
    // The library's way to make a bucket fails on a server before 2.10, so it is made as the stream that it is.
    // Without direct gets, reads go to the leader and are never stale.
    let bucket = stream::Config {
        name: format!("KV_{name}"),
        subjects: vec![format!("$KV.{name}.>")],
        max_messages_per_subject: 1,
        allow_rollup: true,
        discard: stream::DiscardPolicy::New,
        num_replicas: replicas,
        ..Default::default()
    };
    let refused =
        |error: &dyn std::fmt::Display| anyhow!("it will not keep the crawl's streams ({error})");
    jetstream
        .get_or_create_stream(bucket)
        .await
        .map_err(|error| refused(&error))?;
    let values = jetstream
        .get_key_value(&name)
        .await
        .map_err(|error| refused(&error))?;
    let (subjects, retention) = (
        vec![format!("crawlhost.{crawl}.mail.*")],
        stream::RetentionPolicy::WorkQueue,
    );
    let mail = stream::Config {
        name,
        subjects,
        retention,
        num_replicas: replicas,
        ..Default::default()
    };
    Ok((
        values,
        jetstream
            .get_or_create_stream(mail)
            .await
            .map_err(|error| refused(&error))?,
    ))
}

fn unpack(roster: &[u8]) -> Result<ClusterState> {
    ClusterState::parse(&zstd::bulk::decompress(roster, MAX_ROSTER_BYTES)?)
}

/// A first node that was refused leaves streams without a roster, which are no crawl.
async fn only_crawl(jetstream: &jetstream::Context) -> Result<String> {
    let (names, mut begun) = (
        jetstream
            .stream_names()
            .try_collect::<Vec<String>>()
            .await?,
        Vec::new(),
    );
    for crawl in names.iter().filter_map(|name| name.strip_prefix(PREFIX)) {
        let roster = jetstream
            .get_key_value(format!("{PREFIX}{crawl}"))
            .await?
            .get(ROSTER)
            .await?;
        begun.extend(roster.map(|roster| (crawl, roster)));
    }
    match &begun[..] {
        [] => bail!("it has no crawl; start one with --cluster and --store"),
        [(crawl, _)] => Ok((*crawl).into()),
        crawls => {
            let stores = crawls
                .iter()
                .filter_map(|(_, roster)| Some(unpack(roster).ok()?.store));
            bail!(
                "it has {} crawls; say which with --store: {}",
                crawls.len(),
                Vec::from_iter(stores).join(", ")
            )
        }
    }
}

impl Nats {
    /// `store` is the URL of the crawl's bucket, and can be left out if the server has only one crawl.
    pub fn open(options: &Options, store: Option<&str>, may_create: bool) -> Result<Self> {
        let urls = options.cluster().context("give --cluster")?;
        ensure!(
            !options.lacks_cluster_password(),
            "this cluster has a password, which is not stored; give --cluster again"
        );
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("nats")
            .enable_all()
            .build();
        let runtime = Arc::new(runtime?);
        let open = async {
            let [credentials, ca_file] = [&options.cluster_credentials, &options.ca_file]
                .map(|path| path.as_deref().filter(|path| !path.as_os_str().is_empty()));
            let client = connect(urls, credentials, ca_file).await?;
            let jetstream = jetstream::ContextBuilder::new()
                .timeout(TIMEOUT)
                .ack_timeout(TIMEOUT)
                .build(client.clone());
            ensure!(
                client.server_info().jetstream,
                "it has no JetStream; start it with nats-server -js"
            );
            let named =
                store.map(|url| format!("{:016x}", xxhash_rust::xxh3::xxh3_64(url.as_bytes())));
            let crawl = if let Some(crawl) = named {
                crawl
            } else {
                only_crawl(&jetstream).await?
            };
            let (values, mail) = if may_create {
                create_safest(&jetstream, &crawl, &client.server_info()).await?
            } else {
                let name = format!("{PREFIX}{crawl}");
                let found = jetstream
                    .get_key_value(&name)
                    .await
                    .ok()
                    .zip(jetstream.get_stream(&name).await.ok());
                found.with_context(|| {
                    format!(
                        "it has no crawl that is stored in {}",
                        store.unwrap_or_default()
                    )
                })?
            };
            anyhow::Ok(Self {
                runtime: runtime.clone(),
                client,
                jetstream,
                values,
                mail,
                crawl,
            })
        };
        runtime
            .block_on(open)
            .with_context(|| format!("--cluster {}", shown(urls)))
    }

    pub(super) fn subject(&self, kind: &str, number: u64) -> String {
        format!("crawlhost.{}.{kind}.{number}", self.crawl)
    }

    pub(super) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.runtime.spawn(task);
    }

    pub(super) fn wait<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        self.wait_for(2 * TIMEOUT, call)
    }

    pub(super) fn wait_for<T>(
        &self,
        limit: Duration,
        call: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let timed = async {
            tokio::time::timeout(limit, call)
                .await
                .unwrap_or_else(|_| Err(anyhow!("timed out")))
        };
        self.runtime
            .block_on(timed)
            .map_err(|error| anyhow!("NATS does not answer ({error})"))
    }

    /// With its revision. `None` if there is no such key.
    pub(super) fn get(&self, key: &str) -> Result<Option<kv::Entry>> {
        let entry = self.wait(async { Ok(self.values.entry(key).await?) })?;
        Ok(entry.filter(|entry| entry.operation == kv::Operation::Put))
    }

    /// Returns the new revision, or `None` if the key is no longer at `revision`. An error leaves it unknown.
    pub(super) fn swap(&self, key: &str, value: Vec<u8>, revision: u64) -> Result<Option<u64>> {
        self.wait(async {
            match self.values.update(key, value.into(), revision).await {
                Err(error) if error.kind() == kv::UpdateErrorKind::WrongLastRevision => Ok(None),
                written => Ok(Some(written?)),
            }
        })
    }

    /// With its revision, which is 0 for a crawl that has not begun.
    pub(super) fn roster(&self) -> Result<(ClusterState, u64)> {
        let Some(entry) = self.get(ROSTER)? else {
            return Ok((ClusterState::new(), 0));
        };
        Ok((unpack(&entry.value)?, entry.revision))
    }

    /// `change` returns whether to write, and may be called again. After an error it may or may not have been written.
    pub(super) fn amend(
        &self,
        mut change: impl FnMut(&mut ClusterState) -> Result<bool>,
    ) -> Result<ClusterState> {
        for attempt in 0..100 {
            let (mut roster, revision) = self.roster()?;
            let packed =
                |roster| anyhow::Ok(zstd::bulk::compress(&serde_json::to_vec(roster)?, 1)?);
            if !change(&mut roster)? || self.swap(ROSTER, packed(&roster)?, revision)?.is_some() {
                return Ok(roster);
            }
            std::thread::sleep(Duration::from_millis(fastrand::u64(..=5 * attempt)));
        }
        bail!("too many nodes are writing to NATS at once")
    }
}
