//! A blocking client for one crawl's data in NATS. Every call returns or fails within a few
//! seconds.

mod connect;
mod streams;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use async_nats::jetstream::{self, kv, stream};
use crawlhost_engine::config::Options;
use tokio::runtime::Runtime;

use self::connect::{TIMEOUT, connect, without_secrets};
use self::streams::STATE_KEY;
use crate::membership::ClusterState;

/// How often to retry a compare-and-set of the cluster state that loses to another writer.
const MAX_UPDATE_ATTEMPTS: u64 = 100;

/// A connection to the NATS servers of one crawl.
#[derive(Clone)]
pub struct Nats {
    runtime: Arc<Runtime>,
    pub(super) client: async_nats::Client,
    pub(super) jetstream: jetstream::Context,
    /// The key-value bucket that holds the cluster state and the leases.
    pub(super) bucket: kv::Store,
    /// The work queue that holds the messages between nodes.
    pub(super) queue: stream::Stream,
    /// Part of every name and subject, so that crawls can share a server.
    crawl_id: String,
}

impl Nats {
    /// Connects to the servers that `--cluster` names, and opens a crawl there.
    ///
    /// `store` is the URL of the crawl's store, and can be left out if the servers have only one
    /// crawl. With `may_create`, a crawl that they do not have yet is created.
    pub fn open(options: &Options, store: Option<&str>, may_create: bool) -> Result<Self> {
        let urls = options.cluster_urls().context("give --cluster")?;
        ensure!(
            !options.lacks_cluster_password(),
            "this cluster has a password, which is not stored; give --cluster again"
        );
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("nats")
            .enable_all()
            .build()?;
        let runtime = Arc::new(runtime);
        let opening = Self::open_async(runtime.clone(), urls, options, store, may_create);
        runtime
            .block_on(opening)
            .with_context(|| format!("--cluster {}", without_secrets(urls)))
    }

    async fn open_async(
        runtime: Arc<Runtime>,
        urls: &str,
        options: &Options,
        store: Option<&str>,
        may_create: bool,
    ) -> Result<Self> {
        let client = connect(urls, options).await?;
        let jetstream = jetstream::ContextBuilder::new()
            .timeout(TIMEOUT)
            .ack_timeout(TIMEOUT)
            .build(client.clone());
        ensure!(
            client.server_info().jetstream,
            "it has no JetStream; start it with nats-server -js"
        );
        let crawl_id = match store {
            Some(url) => streams::crawl_id(url),
            None => streams::find_only_crawl(&jetstream).await?,
        };
        let streams = if may_create {
            streams::open_or_create(&jetstream, &crawl_id, &client.server_info()).await?
        } else {
            let store = store.unwrap_or_default();
            streams::open(&jetstream, &crawl_id)
                .await
                .with_context(|| format!("it has no crawl that is stored in {store}"))?
        };
        Ok(Self {
            runtime,
            client,
            jetstream,
            bucket: streams.bucket,
            queue: streams.queue,
            crawl_id,
        })
    }

    /// Returns one of this crawl's subjects, such as that of mailbox 3 for `("mail", 3)`.
    pub(super) fn subject(&self, kind: &str, number: u64) -> String {
        format!("crawlhost.{}.{kind}.{number}", self.crawl_id)
    }

    /// Runs a task in the background, on the connection's runtime.
    pub(super) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.runtime.spawn(task);
    }

    /// Blocks on a call to NATS, for a few seconds at most.
    pub(super) fn block_on<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        self.block_on_with_timeout(2 * TIMEOUT, call)
    }

    /// Blocks on a call to NATS, for `limit` at most.
    pub(super) fn block_on_with_timeout<T>(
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

    /// Returns a key's value and revision, or `None` if there is no such key.
    pub(super) fn get(&self, key: &str) -> Result<Option<kv::Entry>> {
        let entry = self.block_on(async { Ok(self.bucket.entry(key).await?) })?;
        Ok(entry.filter(|entry| entry.operation == kv::Operation::Put))
    }

    /// Writes a key if it is still at `revision`. Returns the new revision, or `None` if it was
    /// not.
    ///
    /// After an error, the value may or may not have been written.
    pub(super) fn compare_and_set(
        &self,
        key: &str,
        value: Vec<u8>,
        revision: u64,
    ) -> Result<Option<u64>> {
        self.block_on(async {
            match self.bucket.update(key, value.into(), revision).await {
                Ok(new_revision) => Ok(Some(new_revision)),
                Err(error) if error.kind() == kv::UpdateErrorKind::WrongLastRevision => Ok(None),
                Err(error) => Err(error.into()),
            }
        })
    }

    /// Returns the cluster state and its revision, which is 0 for a crawl that has not begun.
    pub(super) fn read_state(&self) -> Result<(ClusterState, u64)> {
        let Some(entry) = self.get(STATE_KEY)? else {
            return Ok((ClusterState::new(), 0));
        };
        Ok((ClusterState::decode(&entry.value)?, entry.revision))
    }

    /// Changes the cluster state by compare-and-set, and returns the result.
    ///
    /// `change` returns whether to write, and is called again if another node wrote first. After an
    /// error, the change may or may not have been written.
    pub(super) fn update_state(
        &self,
        mut change: impl FnMut(&mut ClusterState) -> Result<bool>,
    ) -> Result<ClusterState> {
        for attempt in 0..MAX_UPDATE_ATTEMPTS {
            let (mut state, revision) = self.read_state()?;
            if !change(&mut state)? {
                return Ok(state);
            }
            let new_revision = self.compare_and_set(STATE_KEY, state.encode()?, revision)?;
            if new_revision.is_some() {
                return Ok(state);
            }
            let backoff = Duration::from_millis(fastrand::u64(..=5 * attempt));
            std::thread::sleep(backoff);
        }
        bail!("too many nodes are writing to NATS at once")
    }
}
