//! Finds and creates the two JetStream streams that each crawl has.

use std::fmt::Display;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail};
use async_nats::jetstream::context::{CreateStreamErrorKind, GetStreamErrorKind};
use async_nats::jetstream::{self, ErrorCode, kv, stream};
use async_nats::{Client, ServerInfo};
use futures_util::TryStreamExt;
use xxhash_rust::xxh3::xxh3_64;

use super::error::Unavailable;
use crate::membership::ClusterState;

/// The key of the [`ClusterState`] in a crawl's bucket.
pub const STATE_KEY: &str = "roster";
/// A crawl's bucket and its queue are both named with this prefix and the crawl's ID.
const NAME_PREFIX: &str = "crawlhost-";
const REPLICAS: usize = 3;
/// Before this version of the server, two writers could both win a compare-and-set on a replicated
/// value.
const MIN_VERSION_FOR_REPLICAS: &[u32] = &[2, 9, 21];
/// A server may refuse a stream that another node is creating at that moment, or one with replicas
/// while it has yet to hear from its peers.
const CREATE_ATTEMPTS: usize = 8;
const CREATE_INTERVAL: Duration = Duration::from_millis(250);
/// What servers answer while they have no leader.
const PASSING_ERRORS: [ErrorCode; 4] = [
    ErrorCode::CLUSTER_INCOMPLETE,
    ErrorCode::CLUSTER_NOT_AVAILABLE,
    ErrorCode::CLUSTER_NOT_LEADER,
    ErrorCode::STREAM_OFFLINE,
];

/// A crawl's key-value bucket and its work queue.
pub struct CrawlStreams {
    pub bucket: kv::Store,
    pub queue: stream::Stream,
}

fn unavailable(error: impl Display) -> anyhow::Error {
    Unavailable(error.to_string()).into()
}

/// Returns the ID and the streams of the crawl whose store has this URL, or else of the only one.
pub async fn open(
    jetstream: &jetstream::Context,
    client: &Client,
    store_url: Option<&str>,
    may_create: bool,
) -> Result<(String, CrawlStreams)> {
    let crawl_id = match store_url {
        Some(url) => format!("{:016x}", xxh3_64(url.as_bytes())),
        None => find_only_crawl(jetstream).await?,
    };
    let [bucket_config, queue_config] = configs(&crawl_id);
    let name = queue_config.name.clone();
    let queue = if may_create {
        let server = client.server_info();
        let bucket = open_or_create(jetstream, bucket_config, &server).await?;
        let queue = open_or_create(jetstream, queue_config, &server).await?;
        let replicas = [&bucket, &queue].map(|stream| stream.cached_info().config.num_replicas);
        if server.cluster.is_some() && replicas.contains(&1) {
            tracing::warn!(
                "only one NATS server holds this crawl, which stands still without it; \
                 for replicas, start a node while three servers of version 2.9.21 or later are up"
            );
        }
        queue
    } else {
        existing(jetstream, &name).await?.with_context(|| {
            let url = store_url.unwrap_or_default();
            format!(
                "it has no crawl that is stored in {url}; to resume one from there, start a node"
            )
        })?
    };
    let bucket = jetstream.get_key_value(&name).await.map_err(unavailable)?;
    Ok((crawl_id, CrawlStreams { bucket, queue }))
}

/// Returns whether the servers say that one of the crawl's streams does not exist.
pub async fn are_missing(jetstream: &jetstream::Context, crawl_id: &str) -> bool {
    for config in configs(crawl_id) {
        match existing(jetstream, &config.name).await {
            Ok(Some(_)) => {}
            Ok(None) => return true,
            Err(_) => return false,
        }
    }
    false
}

async fn existing(jetstream: &jetstream::Context, name: &str) -> Result<Option<stream::Stream>> {
    let error = match jetstream.get_stream(name).await {
        Ok(stream) => return Ok(Some(stream)),
        Err(error) => error,
    };
    match error.kind() {
        GetStreamErrorKind::JetStream(cause) if cause.code() == 404 => Ok(None),
        GetStreamErrorKind::JetStream(cause) => Err(refusal(cause)),
        _ => Err(unavailable(error)),
    }
}

fn refusal(error: jetstream::Error) -> anyhow::Error {
    if PASSING_ERRORS.contains(&error.error_code()) {
        return unavailable(error);
    }
    anyhow!("it will not keep the crawl's streams ({error})")
}

/// Returns the ID of the servers' crawl. Fails unless they have exactly one.
async fn find_only_crawl(jetstream: &jetstream::Context) -> Result<String> {
    let names: Vec<String> = jetstream
        .stream_names()
        .try_collect()
        .await
        .map_err(unavailable)?;
    let mut crawls = Vec::new();
    for name in &names {
        let Some(crawl_id) = name.strip_prefix(NAME_PREFIX) else {
            continue;
        };
        // A first node that was refused leaves streams without a state, which are not a crawl.
        let bucket = jetstream.get_key_value(name).await.map_err(unavailable)?;
        if let Some(state) = bucket.get(STATE_KEY).await.map_err(unavailable)? {
            crawls.push((crawl_id, state));
        }
    }
    match crawls[..] {
        [] => bail!("it has no crawl; start or resume one with --cluster and --store"),
        [(crawl_id, _)] => Ok(crawl_id.into()),
        _ => {
            let stores: Vec<_> = crawls
                .iter()
                .filter_map(|(_, state)| ClusterState::decode(state).ok())
                .map(|state| state.store)
                .collect();
            bail!(
                "it has {} crawls; say which with --store: {}",
                crawls.len(),
                stores.join(", ")
            )
        }
    }
}

/// Returns the settings of the stream behind a crawl's bucket, and of its queue.
fn configs(crawl_id: &str) -> [stream::Config; 2] {
    let name = format!("{NAME_PREFIX}{crawl_id}");
    // The library's way to create a bucket fails on a server before 2.10, so the stream behind the
    // bucket is created instead. Direct gets stay off, so that reads go to the leader.
    let bucket = stream::Config {
        name: format!("KV_{name}"),
        subjects: vec![format!("$KV.{name}.>")],
        max_messages_per_subject: 1,
        allow_rollup: true,
        discard: stream::DiscardPolicy::New,
        ..Default::default()
    };
    let queue = stream::Config {
        name,
        subjects: vec![format!("crawlhost.{crawl_id}.mail.*")],
        retention: stream::RetentionPolicy::WorkQueue,
        ..Default::default()
    };
    [bucket, queue]
}

/// Opens a stream, or creates it. It gets three replicas if there are servers that can safely keep
/// them, even if it had only one so far.
async fn open_or_create(
    jetstream: &jetstream::Context,
    mut config: stream::Config,
    server: &ServerInfo,
) -> Result<stream::Stream> {
    let version: Vec<u32> = server
        .version
        .split(['.', '-'])
        .filter_map(|part| part.parse().ok())
        .collect();
    let may_replicate = server.cluster.is_some() && version.as_slice() >= MIN_VERSION_FOR_REPLICAS;
    config.num_replicas = if may_replicate { REPLICAS } else { 1 };

    if let Some(stream) = existing(jetstream, &config.name).await? {
        let mut stored = stream.cached_info().config.clone();
        let has_too_few = stored.num_replicas < config.num_replicas;
        stored.num_replicas = config.num_replicas;
        if has_too_few && jetstream.update_stream(stored).await.is_ok() {
            return jetstream
                .get_stream(&config.name)
                .await
                .map_err(unavailable);
        }
        return Ok(stream);
    }
    for _ in 1..CREATE_ATTEMPTS {
        match create(jetstream, config.clone()).await {
            Err(error) if !error.is::<Unavailable>() => tokio::time::sleep(CREATE_INTERVAL).await,
            result => return result,
        }
    }
    config.num_replicas = 1;
    create(jetstream, config).await
}

async fn create(jetstream: &jetstream::Context, config: stream::Config) -> Result<stream::Stream> {
    let result = jetstream.get_or_create_stream(config).await;
    result.map_err(|error| match error.kind() {
        CreateStreamErrorKind::JetStream(cause) => refusal(cause),
        _ => unavailable(error),
    })
}
