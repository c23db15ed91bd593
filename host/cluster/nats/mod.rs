//! A blocking client for one crawl's data in NATS. Every call returns or fails within a few
//! seconds.

mod connect;
mod error;
mod streams;

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use async_nats::Subscriber;
use async_nats::connection::State;
use async_nats::jetstream::{self, ErrorCode, kv, stream};
use crawlhost_engine::config::Options;
use futures_util::future::try_join_all;
use tokio::runtime::Runtime;

pub use self::connect::TIMEOUT;
use self::connect::{connect, without_secrets};
pub use self::error::{Unavailable, retry_while_unavailable};
pub use self::streams::STATE_KEY;

/// How long a process that is starting waits for NATS. An election takes up to about ten seconds,
/// and after a restart of all servers there are several in a row.
pub const PATIENCE: Duration = Duration::from_secs(40);
/// What a message's headers may add to its payload.
const HEADER_BYTES: usize = 256;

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
        Self::connect(urls, options, store, may_create)
            .with_context(|| format!("--cluster {}", without_secrets(urls)))
    }

    fn connect(
        urls: &str,
        options: &Options,
        store: Option<&str>,
        may_create: bool,
    ) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("nats")
            .enable_all()
            .build()?;
        let client = runtime.block_on(connect(urls, options))?;
        ensure!(
            client.server_info().jetstream,
            "it has no JetStream; start it with nats-server -js"
        );
        let jetstream = runtime.block_on(async {
            jetstream::ContextBuilder::new()
                .timeout(TIMEOUT)
                .ack_timeout(TIMEOUT)
                .build(client.clone())
        });
        let (crawl_id, streams) = retry_while_unavailable(PATIENCE, || {
            let result = runtime.block_on(streams::open(&jetstream, &client, store, may_create));
            if result.is_err() {
                runtime.block_on(change_server(&client));
            }
            result
        })?;
        Ok(Self {
            runtime: Arc::new(runtime),
            client,
            jetstream,
            bucket: streams.bucket,
            queue: streams.queue,
            crawl_id,
        })
    }

    /// Returns a number that grows with each new connection. A server can have lost data only if
    /// this has changed.
    pub(super) fn connection_number(&self) -> u64 {
        self.client.statistics().connects.load(Relaxed)
    }

    /// Whether the connection with this number is still up.
    pub(super) fn is_connected_by(&self, connection: u64) -> bool {
        self.client.connection_state() == State::Connected && self.connection_number() == connection
    }

    /// Connects to another of the servers, if there are several.
    pub(super) fn change_server(&self) {
        let client = self.client.clone();
        self.spawn(async move { change_server(&client).await });
    }

    /// Returns whether the servers say that they do not have this crawl.
    pub(super) fn lacks_streams(&self) -> bool {
        self.runtime
            .block_on(streams::are_missing(&self.jetstream, &self.crawl_id))
    }

    pub(super) fn accepts_payload(&self, bytes: usize) -> bool {
        bytes + HEADER_BYTES <= self.client.max_payload()
    }

    /// Returns one of this crawl's subjects, such as that of mailbox 3 for `("mail", 3)`.
    pub(super) fn subject(&self, kind: &str, number: u64) -> String {
        format!("crawlhost.{}.{kind}.{number}", self.crawl_id)
    }

    pub(super) fn subscribe(&self, subject: String) -> Result<Subscriber> {
        self.block_on(async { Ok(self.client.subscribe(subject).await?) })
    }

    /// Sends an empty message to whoever is listening. It may get lost.
    pub(super) fn announce(&self, subject: String) {
        let _ = self.block_on(async {
            self.client.publish(subject, Default::default()).await?;
            Ok(self.client.flush().await?)
        });
    }

    /// Sends a request, and waits for the reply for `timeout` at most.
    pub(super) async fn request(
        &self,
        subject: String,
        payload: Vec<u8>,
        timeout: Duration,
    ) -> Result<bytes::Bytes> {
        let request = async_nats::Request::new()
            .payload(payload.into())
            .timeout(None);
        let reply = tokio::time::timeout(timeout, self.client.send_request(subject, request));
        Ok(reply.await??.payload)
    }

    /// Answers a request. If the answer gets lost, the asker times out.
    pub(super) fn reply(&self, request: async_nats::Message, payload: Vec<u8>) {
        let Some(subject) = request.reply else {
            return;
        };
        let client = self.client.clone();
        self.spawn(async move {
            let _ = client.publish(subject, payload.into()).await;
        });
    }

    /// Runs a task in the background, on the connection's runtime.
    pub(super) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.runtime.spawn(task);
    }

    /// Blocks on a call to NATS, for a few seconds at most.
    pub(super) fn block_on<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        self.block_on_with_timeout(2 * TIMEOUT, call)
    }

    /// Blocks on a call to NATS, for `limit` at most. Any failure is [`Unavailable`].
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
            .map_err(|error| Unavailable(error.to_string()).into())
    }

    /// Returns a key's value and revision, or `None` if there is no such key.
    pub(super) fn get(&self, key: &str) -> Result<Option<kv::Entry>> {
        self.block_on(self.entry(key.into()))
    }

    /// Like [`Self::get`], for several keys at once.
    pub(super) fn get_all(
        &self,
        keys: impl Iterator<Item = String>,
    ) -> Result<Vec<Option<kv::Entry>>> {
        self.block_on(try_join_all(keys.map(|key| self.entry(key))))
    }

    async fn entry(&self, key: String) -> Result<Option<kv::Entry>> {
        let entry = self.bucket.entry(key).await?;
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
                Err(error) if is_lost_race(&error) => Ok(None),
                Err(error) => Err(error.into()),
            }
        })
    }
}

async fn change_server(client: &async_nats::Client) {
    if client.server_info().cluster.is_some() {
        let _ = tokio::time::timeout(TIMEOUT, client.force_reconnect()).await;
    }
}

/// From version 2.11 on, a replicated stream has a second code for this, which it gives while the
/// rival write is in flight. The library knows only the first.
fn is_lost_race(error: &kv::UpdateError) -> bool {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    let mut server_errors = causes.filter_map(|cause| cause.downcast_ref::<jetstream::Error>());
    error.kind() == kv::UpdateErrorKind::WrongLastRevision
        || server_errors
            .any(|error| error.error_code() == ErrorCode::STREAM_WRONG_LAST_SEQUENCE_CONSTANT)
}
