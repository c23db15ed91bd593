//! Sends a node's messages, and keeps track of them until they have been acknowledged.

use std::collections::{BTreeMap, VecDeque};

use anyhow::Result;
use crawlhost_core::HostMessage;
use crawlhost_model::link::PARTITIONS;
use crawlhost_store::Bucket;
use futures_util::future::try_join_all;

use super::batch::{self, Batch, BatchBuilder};
use super::log::{self, NewLog};
use super::queue::QueueState;
use super::transit::SentBatch;
use crate::member::MailLog;
use crate::membership::ClusterState;
use crate::nats::Nats;

const BATCHES_AT_ONCE: usize = 16;
/// Only this many mailboxes get a batch that is not full in each round, in turn. So a node sends no
/// more messages in a large cluster than in a small one.
const MAILBOXES_PER_ROUND: usize = 4;

struct AddressedBatch {
    mailbox: u64,
    batch: Batch,
}

/// How far the messages of a log have come. `connection` is the one over which the first was sent.
#[derive(Clone, Copy, PartialEq)]
enum Delivery {
    /// It is not known that NATS has them.
    InDoubt,
    Sending {
        connection: u64,
    },
    Sent {
        connection: u64,
        last_sequence: u64,
    },
    /// They have been acknowledged, or will be in the next log.
    Done,
}

/// What a checkpoint does to the node's mail logs.
pub struct MailUpdate {
    pub added: Option<NewLog>,
    pub removed: Vec<u64>,
    /// The batches of the new log that wait for the checkpoint to be committed.
    held_back: VecDeque<AddressedBatch>,
    connection: u64,
}

pub struct MailSender {
    nats: Nats,
    /// Where the messages go whose partition has no owner.
    fallback_mailbox: u64,
    /// The batches that are being filled, by mailbox.
    open: BTreeMap<u64, BatchBuilder>,
    next_in_turn: u64,
    unsent: VecDeque<AddressedBatch>,
    /// The batches for the next log, whether or not they have been sent.
    unlogged: Vec<Batch>,
    /// The connection at the time of the last log.
    unlogged_since: u64,
    logs: BTreeMap<u64, Delivery>,
    /// The batches that may not have been acknowledged, oldest first.
    sent: VecDeque<SentBatch>,
    last_sequence: u64,
}

impl MailSender {
    pub fn new(nats: Nats, fallback_mailbox: u64) -> Self {
        Self {
            fallback_mailbox,
            open: BTreeMap::new(),
            next_in_turn: 0,
            unsent: VecDeque::new(),
            unlogged: Vec::new(),
            unlogged_since: nats.connection_number(),
            logs: BTreeMap::new(),
            sent: VecDeque::new(),
            last_sequence: 0,
            nats,
        }
    }

    /// Batches messages for the owners of their partitions.
    pub fn enqueue(
        &mut self,
        messages: Vec<(u16, HostMessage)>,
        state: &ClusterState,
    ) -> Result<()> {
        let mut mailbox_cache = [None; PARTITIONS as usize];
        for (partition, message) in messages {
            let find_mailbox = || match state.owner_of(partition) {
                Some((_, owner)) => owner.mailbox,
                None => self.fallback_mailbox,
            };
            let mailbox = *mailbox_cache[usize::from(partition)].get_or_insert_with(find_mailbox);
            let batch = self.open.entry(mailbox).or_default();
            batch.push(&message)?;
            if batch.is_full() {
                self.close_batch(mailbox)?;
            }
        }
        Ok(())
    }

    fn close_batch(&mut self, mailbox: u64) -> Result<()> {
        if let Some(builder) = self.open.remove(&mailbox) {
            let batch = builder.finish()?;
            self.unlogged.push(batch.clone());
            self.unsent.push_back(AddressedBatch { mailbox, batch });
        }
        Ok(())
    }

    /// Closes the open batches of the next few mailboxes.
    fn close_in_turn(&mut self, count: usize) -> Result<()> {
        let later = self.open.range(self.next_in_turn..);
        let earlier = self.open.range(..self.next_in_turn);
        let in_turn = later.chain(earlier).map(|(mailbox, _)| *mailbox);
        for mailbox in in_turn.take(count).collect::<Vec<_>>() {
            self.close_batch(mailbox)?;
            self.next_in_turn = mailbox + 1;
        }
        Ok(())
    }

    /// Sends the batches that are full or whose turn it is. Returns once NATS has them.
    pub fn send(&mut self) -> Result<()> {
        self.close_in_turn(MAILBOXES_PER_ROUND)?;
        while !self.unsent.is_empty() {
            let group = self.unsent.iter().take(BATCHES_AT_ONCE);
            let publishes = group.map(|batch| self.publish(batch));
            let sent = self.nats.block_on(try_join_all(publishes))?;
            self.unsent.drain(..sent.len());
            self.last_sequence = sent.iter().map(|batch| batch.sequence).max().unwrap_or(0);
            self.sent
                .extend(sent.into_iter().filter(|batch| batch.urls > 0));
        }
        for delivery in self.logs.values_mut() {
            if let Delivery::Sending { connection } = *delivery {
                *delivery = Delivery::Sent {
                    connection,
                    last_sequence: self.last_sequence,
                };
            }
        }
        Ok(())
    }

    async fn publish(&self, addressed: &AddressedBatch) -> Result<SentBatch> {
        let AddressedBatch { mailbox, batch } = addressed;
        let subject = self.nats.subject("mail", *mailbox);
        let stored = self
            .nats
            .jetstream
            .publish(subject, batch.compressed.clone());
        Ok(SentBatch {
            mailbox: *mailbox,
            sequence: stored.await?.await?.sequence,
            urls: batch.urls,
        })
    }

    /// Works out which logs have been delivered. `own_logs` are those that the roster gives this
    /// node. No checkpoint may be under way.
    pub fn track(&mut self, own_logs: &[MailLog], queue: QueueState) {
        for log in own_logs {
            self.logs.entry(log.id).or_insert(Delivery::InDoubt);
        }
        for delivery in self.logs.values_mut() {
            *delivery = delivery.in_view_of(queue);
        }
        let unacknowledged = queue.first_sequence..=queue.last_sequence;
        self.sent
            .retain(|batch| unacknowledged.contains(&batch.sequence));
    }

    /// Enqueues the messages of the oldest log that is in doubt, if there is any. Each `ctl add` makes
    /// a log, and later ones must not keep an earlier one waiting.
    pub fn resend_a_log(
        &mut self,
        own_logs: &[MailLog],
        bucket: &Bucket,
        state: &ClusterState,
    ) -> Result<()> {
        let mut ids = own_logs
            .iter()
            .map(|log| log.id)
            .chain(self.logs.keys().copied());
        let Some(id) = ids.find(|id| self.logs.get(id) == Some(&Delivery::InDoubt)) else {
            return Ok(());
        };
        for compressed in log::read(bucket, id)? {
            let messages = batch::decode(&compressed).unwrap_or_else(|error| {
                tracing::warn!("{error:#}");
                Vec::new()
            });
            let lasting = messages.into_iter().filter(HostMessage::is_lasting);
            let addressed =
                lasting.map(|message| (message.host(&state.partitioner).partition(), message));
            self.enqueue(addressed.collect(), state)?;
        }
        self.logs.insert(id, Delivery::Done);
        Ok(())
    }

    /// Whether a checkpoint would add or remove a log.
    pub fn has_changes(&self) -> bool {
        let has_done_log = self
            .logs
            .values()
            .any(|delivery| *delivery == Delivery::Done);
        has_done_log || !self.open.is_empty() || !self.unlogged.is_empty()
    }

    /// The size that the next log has so far.
    pub fn unlogged_bytes(&self) -> usize {
        self.unlogged
            .iter()
            .map(|batch| batch.compressed.len())
            .sum()
    }

    /// Puts all messages so far in the log of the checkpoint that is beginning. `after_commit` are
    /// in that log too, but are not sent before [`Self::on_committed`].
    pub fn begin_checkpoint(
        &mut self,
        after_commit: Vec<(u16, HostMessage)>,
        state: &ClusterState,
    ) -> Result<MailUpdate> {
        self.close_in_turn(usize::MAX)?;
        let ready_count = self.unsent.len();
        self.enqueue(after_commit, state)?;
        self.close_in_turn(usize::MAX)?;
        let done = self
            .logs
            .iter()
            .filter(|(_, delivery)| **delivery == Delivery::Done);
        let update = MailUpdate {
            removed: done.map(|(id, _)| *id).collect(),
            added: NewLog::of(std::mem::take(&mut self.unlogged)),
            held_back: self.unsent.split_off(ready_count),
            connection: self.unlogged_since,
        };
        self.unlogged_since = self.nats.connection_number();
        Ok(update)
    }

    pub fn on_committed(&mut self, update: MailUpdate) {
        for id in &update.removed {
            self.logs.remove(id);
        }
        if let Some(log) = update.added {
            let connection = update.connection;
            self.logs
                .insert(log.entry.id, Delivery::Sending { connection });
        }
        self.unsent.extend(update.held_back);
    }

    /// Returns the URLs that NATS does not have yet, and the batches that it may still have.
    pub fn outstanding(&self, own_logs: &[MailLog]) -> (u64, Vec<SentBatch>) {
        let is_in_doubt = |log: &&MailLog| {
            self.logs
                .get(&log.id)
                .is_none_or(|delivery| *delivery == Delivery::InDoubt)
        };
        let in_logs = own_logs.iter().filter(is_in_doubt).map(|log| log.urls);
        let open = self.open.values().map(BatchBuilder::urls);
        let unsent = self.unsent.iter().map(|addressed| addressed.batch.urls);
        let urls = in_logs.chain(open).chain(unsent).sum();
        (urls, self.sent.iter().copied().collect())
    }
}

impl Delivery {
    fn in_view_of(self, queue: QueueState) -> Self {
        match self {
            // The server may have restarted without its latest batches. Others would then have
            // their sequence numbers.
            Self::Sending { connection } | Self::Sent { connection, .. }
                if connection != queue.connection =>
            {
                Self::InDoubt
            }
            Self::Sent { last_sequence, .. } if last_sequence > queue.last_sequence => {
                Self::InDoubt
            }
            Self::Sent { last_sequence, .. } if last_sequence < queue.first_sequence => Self::Done,
            unchanged => unchanged,
        }
    }
}
