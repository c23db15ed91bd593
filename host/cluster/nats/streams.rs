//! Finds and creates the two JetStream streams that each crawl has.

use std::fmt::Display;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use async_nats::ServerInfo;
use async_nats::jetstream::{self, kv, stream};
use futures_util::TryStreamExt;
use xxhash_rust::xxh3::xxh3_64;

use crate::membership::ClusterState;

/// The key of the [`ClusterState`] in a crawl's bucket.
pub const STATE_KEY: &str = "roster";
/// A crawl's bucket and its queue are both named with this prefix and the crawl's ID.
const NAME_PREFIX: &str = "crawlhost-";
/// Before this version of the server, two writers could both win a compare-and-set on a replicated
/// value.
const MIN_VERSION_FOR_REPLICAS: &[u32] = &[2, 9, 21];

/// A crawl's key-value bucket and its work queue.
pub struct CrawlStreams {
    pub bucket: kv::Store,
    pub queue: stream::Stream,
}

/// Returns the ID of the crawl whose store has this URL.
pub fn crawl_id(store_url: &str) -> String {
    format!("{:016x}", xxh3_64(store_url.as_bytes()))
}

/// Returns the ID of the servers' crawl. Fails unless they have exactly one.
pub async fn find_only_crawl(jetstream: &jetstream::Context) -> Result<String> {
    let names: Vec<String> = jetstream.stream_names().try_collect().await?;
    let mut crawls = Vec::new();
    for name in &names {
        let Some(crawl_id) = name.strip_prefix(NAME_PREFIX) else {
            continue;
        };
        // A first node that was refused leaves streams without a state, which are not a crawl.
        let bucket = jetstream.get_key_value(name).await?;
        if let Some(state) = bucket.get(STATE_KEY).await? {
            crawls.push((crawl_id, state));
        }
    }
    match crawls[..] {
        [] => bail!("it has no crawl; start one with --cluster and --store"),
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

/// Opens the streams of an existing crawl.
pub async fn open(jetstream: &jetstream::Context, crawl_id: &str) -> Option<CrawlStreams> {
    let name = format!("{NAME_PREFIX}{crawl_id}");
    Some(CrawlStreams {
        bucket: jetstream.get_key_value(&name).await.ok()?,
        queue: jetstream.get_stream(&name).await.ok()?,
    })
}

/// Opens a crawl's streams, and creates those that are missing. They get three replicas if there
/// are several servers that can safely keep them.
pub async fn open_or_create(
    jetstream: &jetstream::Context,
    crawl_id: &str,
    server: &ServerInfo,
) -> Result<CrawlStreams> {
    let version: Vec<u32> = server
        .version
        .split(['.', '-'])
        .filter_map(|part| part.parse().ok())
        .collect();
    let has_several_servers = server.cluster.is_some();
    let may_replicate = has_several_servers && version.as_slice() >= MIN_VERSION_FOR_REPLICAS;
    let wanted_replicas = if may_replicate { 3 } else { 1 };

    let mut result = try_open_or_create(jetstream, crawl_id, wanted_replicas).await;
    // A server may refuse a stream that another node is creating at that moment, which the next
    // attempt finds. The last attempt settles for one replica.
    for replicas in [wanted_replicas, wanted_replicas, 1] {
        if result.is_ok() {
            break;
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
        result = try_open_or_create(jetstream, crawl_id, replicas).await;
    }
    let streams = result?;

    if has_several_servers && streams.queue.cached_info().config.num_replicas < 2 {
        tracing::warn!(
            "only one NATS server holds this crawl, which cannot go on without it; \
             for replicas, begin a crawl while three servers of version 2.9.21 or later are up"
        );
    }
    Ok(streams)
}

async fn try_open_or_create(
    jetstream: &jetstream::Context,
    crawl_id: &str,
    replicas: usize,
) -> Result<CrawlStreams> {
    let name = format!("{NAME_PREFIX}{crawl_id}");
    // The library's way to create a bucket fails on a server before 2.10, so this creates the
    // stream behind the bucket. Direct gets stay off, so that reads go to the leader and are never
    // stale.
    let bucket_config = stream::Config {
        name: format!("KV_{name}"),
        subjects: vec![format!("$KV.{name}.>")],
        max_messages_per_subject: 1,
        allow_rollup: true,
        discard: stream::DiscardPolicy::New,
        num_replicas: replicas,
        ..Default::default()
    };
    jetstream
        .get_or_create_stream(bucket_config)
        .await
        .map_err(refused)?;
    let bucket = jetstream.get_key_value(&name).await.map_err(refused)?;

    let queue_config = stream::Config {
        name,
        subjects: vec![format!("crawlhost.{crawl_id}.mail.*")],
        retention: stream::RetentionPolicy::WorkQueue,
        num_replicas: replicas,
        ..Default::default()
    };
    let queue = jetstream
        .get_or_create_stream(queue_config)
        .await
        .map_err(refused)?;
    Ok(CrawlStreams { bucket, queue })
}

fn refused(error: impl Display) -> anyhow::Error {
    anyhow!("it will not keep the crawl's streams ({error})")
}
