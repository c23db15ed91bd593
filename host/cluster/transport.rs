//! Carries messages between nodes, in compressed batches on a JetStream work queue.
//!
//! Each node has a mailbox, which is a subject of that queue. A batch goes to the mailbox of the
//! node that owns its partitions. A node that receives a message for another forwards it, so a
//! stale cluster state loses nothing. A batch is acknowledged only once a checkpoint holds its
//! effects.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use async_nats::jetstream::consumer::{PullConsumer, pull};
use async_nats::jetstream::message::{AckKind, Acker};
use bytes::Bytes;
use crawlhost_core::HostMessage;
use crawlhost_model::link::PARTITIONS;
use futures_util::StreamExt;
use futures_util::future::try_join_all;

use crate::membership::{ClusterState, FencingToken};
use crate::nats::Nats;

/// A batch ends at this size before compression, well within the megabyte that NATS accepts.
const BATCH_BYTES: usize = 256 << 10;
/// The limit when decompressing a batch.
const MAX_BATCH_BYTES: usize = 8 << 20;
const BATCHES_AT_ONCE: usize = 64;
/// NATS redelivers a dead node's batches after this long. A live node keeps extending the deadline.
const ACK_WAIT: Duration = Duration::from_secs(10);
/// A server that was killed can come back with a consumer that has passed batches which the stream
/// still has. A new consumer starts from the first batch, so each is replaced after this long.
const CONSUMER_LIFETIME: Duration = Duration::from_secs(30);

struct OutgoingBatch {
    mailbox: u64,
    compressed: Vec<u8>,
}

/// Reads one mailbox.
struct Consumer {
    inner: PullConsumer,
    created_at: Instant,
}

/// One node's end of the message queue.
pub struct Transport {
    nats: Nats,
    /// The consumer of each mailbox that this node reads.
    consumers: BTreeMap<u64, Consumer>,
    unsent: Vec<OutgoingBatch>,
    /// The batches that were received since the last checkpoint began.
    received: Vec<Acker>,
    /// The batches that the checkpoint under way covers.
    in_checkpoint: Vec<Acker>,
    deadlines_extended_at: Instant,
}

impl Transport {
    pub fn new(nats: Nats) -> Self {
        Self {
            nats,
            consumers: BTreeMap::new(),
            unsent: Vec::new(),
            received: Vec::new(),
            in_checkpoint: Vec::new(),
            deadlines_extended_at: Instant::now(),
        }
    }

    /// Batches messages for the owners of their partitions. Nothing is sent before [`Self::send`].
    ///
    /// The messages for a partition that has no owner go to `fallback_mailbox`.
    pub fn enqueue(
        &mut self,
        messages: Vec<(u16, HostMessage)>,
        state: &ClusterState,
        fallback_mailbox: u64,
    ) -> Result<()> {
        let mut mailbox_cache = [None; PARTITIONS as usize];
        let mut open_batches = BTreeMap::<u64, Vec<u8>>::new();
        for (partition, message) in messages {
            let find_mailbox = || match state.owner_of(partition) {
                Some((_, owner)) => owner.mailbox,
                None => fallback_mailbox,
            };
            let mailbox = *mailbox_cache[usize::from(partition)].get_or_insert_with(find_mailbox);
            let batch = open_batches.remove(&mailbox).unwrap_or_default();
            let batch = postcard::to_extend(&message, batch)?;
            if batch.len() >= BATCH_BYTES {
                self.finish_batch(mailbox, &batch)?;
            } else {
                open_batches.insert(mailbox, batch);
            }
        }
        for (mailbox, batch) in open_batches {
            self.finish_batch(mailbox, &batch)?;
        }
        Ok(())
    }

    fn finish_batch(&mut self, mailbox: u64, batch: &[u8]) -> Result<()> {
        let compressed = zstd::bulk::compress(batch, 1)?;
        self.unsent.push(OutgoingBatch {
            mailbox,
            compressed,
        });
        Ok(())
    }

    /// Sends all batches, and returns once NATS has stored them.
    pub fn send(&mut self) -> Result<()> {
        while !self.unsent.is_empty() {
            let count = self.unsent.len().min(BATCHES_AT_ONCE);
            let publishes = self.unsent[..count].iter().map(|batch| self.publish(batch));
            self.nats.block_on(try_join_all(publishes))?;
            self.unsent.drain(..count);
        }
        Ok(())
    }

    async fn publish(&self, batch: &OutgoingBatch) -> Result<()> {
        let subject = self.nats.subject("mail", batch.mailbox);
        let payload = batch.compressed.clone().into();
        let stored = self.nats.jetstream.publish(subject, payload).await?;
        stored.await?;
        Ok(())
    }

    /// Passes the batches in a node's mailbox to `deliver`, which returns whether there is room for
    /// more.
    ///
    /// The oldest node that is not leaving also reads the mailboxes that have no owner.
    pub fn receive(
        &mut self,
        state: &ClusterState,
        node: FencingToken,
        mut deliver: impl FnMut(Vec<HostMessage>) -> Result<bool>,
    ) -> Result<()> {
        let oldest_node = state
            .members
            .iter()
            .find(|(_, member)| !member.is_leaving)
            .map(|(oldest, _)| *oldest);
        for mailbox in 0..state.mailbox_count {
            let reader = state.mailbox_owner(mailbox).or(oldest_node);
            if reader != Some(node) {
                continue;
            }
            let mut has_room = true;
            for (batch, acker) in self.fetch(mailbox)? {
                match decode_batch(&batch) {
                    Ok(messages) => has_room = deliver(messages)?,
                    Err(error) => tracing::warn!("{error:#}"),
                }
                self.received.push(acker);
            }
            if !has_room {
                break;
            }
        }
        Ok(())
    }

    fn fetch(&mut self, mailbox: u64) -> Result<Vec<(Bytes, Acker)>> {
        // A consumer must stay for as long as any batch awaits its acknowledgement.
        if self.received.is_empty() && self.in_checkpoint.is_empty() {
            self.consumers
                .retain(|_, consumer| consumer.created_at.elapsed() < CONSUMER_LIFETIME);
        }
        let result = self.nats.block_on(async {
            let consumer = match self.consumers.entry(mailbox) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert(Consumer::create(&self.nats, mailbox).await?),
            };
            consumer.fetch().await
        });
        if result.is_err() {
            self.consumers.clear();
        }
        result
    }

    /// Returns whether any batch has been received since the last checkpoint began.
    pub fn has_unacknowledged(&self) -> bool {
        !self.received.is_empty()
    }

    /// Assigns the batches received so far to the checkpoint that is beginning.
    pub fn begin_checkpoint(&mut self) {
        self.in_checkpoint.append(&mut self.received);
    }

    /// Acknowledges the batches of a checkpoint that has been committed. If an acknowledgement is
    /// lost, its messages only arrive again.
    pub fn acknowledge(&mut self) -> Result<()> {
        let ackers = std::mem::take(&mut self.in_checkpoint);
        self.send_acks(ackers.iter(), AckKind::Ack)
    }

    /// Tells NATS, when that is due, not to redeliver the batches that this node is still working
    /// on.
    pub fn extend_ack_deadlines(&mut self) -> Result<()> {
        if self.deadlines_extended_at.elapsed() < ACK_WAIT / 2 {
            return Ok(());
        }
        self.deadlines_extended_at = Instant::now();
        let ackers = self.received.iter().chain(&self.in_checkpoint);
        self.send_acks(ackers, AckKind::Progress)
    }

    fn send_acks<'a>(&self, ackers: impl Iterator<Item = &'a Acker>, kind: AckKind) -> Result<()> {
        self.nats.block_on(async {
            for acker in ackers {
                acker
                    .ack_with(kind)
                    .await
                    .map_err(anyhow::Error::from_boxed)?;
            }
            Ok(self.nats.client.flush().await?)
        })
    }

    /// Returns the size in bytes of all batches in the cluster that are not yet acknowledged.
    pub fn backlog(&self) -> Result<u64> {
        self.nats
            .block_on(async { Ok(self.nats.queue.get_info().await?.state.bytes) })
    }
}

impl Consumer {
    /// Replaces a mailbox's consumer on the server with a new one.
    async fn create(nats: &Nats, mailbox: u64) -> Result<Self> {
        let name = format!("slot-{mailbox}");
        let config = pull::Config {
            durable_name: Some(name.clone()),
            filter_subject: nats.subject("mail", mailbox),
            ack_wait: ACK_WAIT,
            max_ack_pending: -1,
            ..Default::default()
        };
        // This fails if there is no old consumer, which is fine.
        let _ = nats.queue.delete_consumer(&name).await;
        Ok(Self {
            inner: nats.queue.get_or_create_consumer(&name, config).await?,
            created_at: Instant::now(),
        })
    }

    /// Returns the batches that are waiting, each with the means to acknowledge it.
    async fn fetch(&self) -> Result<Vec<(Bytes, Acker)>> {
        let request = self.inner.fetch().max_messages(BATCHES_AT_ONCE);
        let mut messages = request.messages().await?;
        let mut batches = Vec::new();
        while let Some(Ok(message)) = messages.next().await {
            let (message, acker) = message.split();
            batches.push((message.payload, acker));
        }
        Ok(batches)
    }
}

fn decode_batch(compressed: &[u8]) -> Result<Vec<HostMessage>> {
    const UNREADABLE: &str = "a batch of links in NATS cannot be read, and is left out";
    let size = zstd::zstd_safe::get_frame_content_size(compressed)
        .ok()
        .flatten()
        .context(UNREADABLE)?;
    let capacity = MAX_BATCH_BYTES.min(size as usize);
    let bytes = zstd::bulk::decompress(compressed, capacity).context(UNREADABLE)?;
    let mut messages = Vec::new();
    let mut unread = bytes.as_slice();
    while !unread.is_empty() {
        let (message, rest) = postcard::take_from_bytes(unread).context(UNREADABLE)?;
        messages.push(message);
        unread = rest;
    }
    Ok(messages)
}
