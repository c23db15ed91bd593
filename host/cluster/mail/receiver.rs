//! Reads a node's mailbox, and acknowledges what a checkpoint has made safe.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::time::{Duration, Instant};

use anyhow::Result;
use async_nats::jetstream::consumer::{PullConsumer, pull};
use async_nats::jetstream::message::{AckKind, Acker, Message};
use crawlhost_core::HostMessage;
use futures_util::StreamExt;

use super::batch;
use crate::member::FencingToken;
use crate::membership::ClusterState;
use crate::nats::Nats;

const BATCHES_AT_ONCE: usize = 64;
/// NATS redelivers a dead node's batches after this long. A live node keeps extending the deadline.
const ACK_WAIT: Duration = Duration::from_secs(10);
/// A server that was killed can come back with a consumer that has passed batches which the stream
/// still has. A new consumer starts from the first batch, so each is replaced after this long.
const CONSUMER_LIFETIME: Duration = Duration::from_secs(30);

/// Reads one mailbox.
struct Consumer {
    inner: PullConsumer,
    created_at: Instant,
    connection: u64,
}

/// The means to acknowledge a batch, and the connection over which that came.
struct Receipt {
    acker: Acker,
    connection: u64,
}

pub struct MailReceiver {
    nats: Nats,
    /// The consumer of each mailbox that this node reads.
    consumers: BTreeMap<u64, Consumer>,
    /// Where to go on among the mailboxes that have no owner.
    next_unowned: u64,
    /// The sequence number of the latest batch from each mailbox.
    read_up_to: BTreeMap<u64, u64>,
    /// The batches that were received since the last checkpoint began.
    received: Vec<Receipt>,
    /// The batches that the checkpoint under way covers.
    in_checkpoint: Vec<Receipt>,
    deadlines_extended_at: Instant,
}

impl MailReceiver {
    pub fn new(nats: Nats) -> Self {
        Self {
            nats,
            consumers: BTreeMap::new(),
            next_unowned: 0,
            read_up_to: BTreeMap::new(),
            received: Vec::new(),
            in_checkpoint: Vec::new(),
            deadlines_extended_at: Instant::now(),
        }
    }

    /// Passes the batches in a node's mailbox to `deliver`, which returns whether there is room for
    /// more. The coordinator also reads the mailboxes that have no owner, one in each call.
    pub fn receive(
        &mut self,
        state: &ClusterState,
        node: FencingToken,
        mut deliver: impl FnMut(Vec<HostMessage>) -> Result<bool>,
    ) -> Result<()> {
        if let Some(member) = state.members.get(&node)
            && !self.read_mailbox(member.mailbox, &mut deliver)?
        {
            return Ok(());
        }
        // A node that is still reading its seeds reads no mail.
        let is_unread = |mailbox| {
            let owner = state
                .mailbox_owner(mailbox)
                .and_then(|owner| state.members.get(&owner));
            owner.is_none_or(|owner| !owner.unread_seeds.is_empty())
        };
        let in_turn = (self.next_unowned..state.mailbox_count).chain(0..self.next_unowned);
        let mut unowned = in_turn.filter(|mailbox| is_unread(*mailbox));
        if state.coordinator() == Some(node)
            && let Some(mailbox) = unowned.next()
        {
            self.next_unowned = mailbox + 1;
            self.read_mailbox(mailbox, &mut deliver)?;
        }
        Ok(())
    }

    /// Returns whether there is room for more.
    fn read_mailbox(
        &mut self,
        mailbox: u64,
        deliver: &mut impl FnMut(Vec<HostMessage>) -> Result<bool>,
    ) -> Result<bool> {
        let mut has_room = true;
        let connection = self.nats.connection_number();
        for message in self.fetch(mailbox)? {
            if let Ok(info) = message.info() {
                self.read_up_to.insert(mailbox, info.stream_sequence);
            }
            let (message, acker) = message.split();
            match batch::decode(&message.payload) {
                Ok(messages) => has_room = deliver(messages)?,
                Err(error) => tracing::warn!("{error:#}"),
            }
            self.received.push(Receipt { acker, connection });
        }
        Ok(has_room)
    }

    fn fetch(&mut self, mailbox: u64) -> Result<Vec<Message>> {
        // A consumer must stay for as long as any batch awaits its acknowledgement.
        if self.received.is_empty() && self.in_checkpoint.is_empty() {
            let connection = self.nats.connection_number();
            self.consumers.retain(|_, consumer| {
                consumer.created_at.elapsed() < CONSUMER_LIFETIME
                    && consumer.connection == connection
            });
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

    pub fn read_up_to(&self) -> BTreeMap<u64, u64> {
        self.read_up_to.clone()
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
        let receipts = std::mem::take(&mut self.in_checkpoint);
        self.send_acks(receipts.iter(), AckKind::Ack)
    }

    /// Tells NATS, when that is due, not to redeliver the batches that this node is still working
    /// on.
    pub fn extend_ack_deadlines(&mut self) -> Result<()> {
        if self.deadlines_extended_at.elapsed() < ACK_WAIT / 2 {
            return Ok(());
        }
        self.deadlines_extended_at = Instant::now();
        let receipts = self.received.iter().chain(&self.in_checkpoint);
        self.send_acks(receipts, AckKind::Progress)
    }

    fn send_acks<'a>(
        &self,
        receipts: impl Iterator<Item = &'a Receipt>,
        kind: AckKind,
    ) -> Result<()> {
        // An acknowledgement names its batch by number. After a restart of the server, that may be
        // the number of another batch.
        let is_valid = |receipt: &&Receipt| self.nats.is_connected_by(receipt.connection);
        self.nats.block_on(async {
            for receipt in receipts.filter(is_valid) {
                receipt
                    .acker
                    .ack_with(kind)
                    .await
                    .map_err(anyhow::Error::from_boxed)?;
            }
            Ok(self.nats.client.flush().await?)
        })
    }
}

impl Consumer {
    /// Replaces a mailbox's consumer on the server with a new one.
    async fn create(nats: &Nats, mailbox: u64) -> Result<Self> {
        let connection = nats.connection_number();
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
            connection,
        })
    }

    /// Returns the batches that are waiting.
    async fn fetch(&self) -> Result<Vec<Message>> {
        let request = self.inner.fetch().max_messages(BATCHES_AT_ONCE);
        let mut messages = request.messages().await?;
        let mut batches = Vec::new();
        while let Some(Ok(message)) = messages.next().await {
            batches.push(message);
        }
        Ok(batches)
    }
}
