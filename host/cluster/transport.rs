//! Letters between nodes, in compressed batches on a JetStream work queue.
//!
//! A batch goes to the mailbox of the node that holds its partitions. Whoever reads a letter that is not theirs sends
//! it on, so a stale roster loses nothing. A batch is acknowledged only once a checkpoint has what came of it.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use async_nats::jetstream::consumer::{PullConsumer, pull};
use async_nats::jetstream::message::{AckKind, Acker};
use crawlhost_core::HostMessage;
use crawlhost_model::link::PARTITIONS;
use futures_util::StreamExt;

use crate::Nats;
use crate::membership::{ClusterState, FencingToken};

/// Before compression, and well within the megabyte that NATS takes.
const BATCH_BYTES: usize = 256 << 10;
const MAX_BATCH_BYTES: usize = 8 << 20;
const BATCHES_AT_ONCE: usize = 64;
/// What a dead node had read comes again after this. A living one keeps saying that it is still at work.
const ACK_WAIT: Duration = Duration::from_secs(10);
/// A server that was killed can come back with a consumer that has passed batches which the stream still has.
/// A new one starts from the first, so none is kept for long.
const CONSUMER_LIFE: Duration = Duration::from_secs(30);

pub struct Transport {
    nats: Nats,
    consumers: BTreeMap<u64, (PullConsumer, Instant)>,
    /// Each with its mailbox.
    unsent: Vec<(u64, Vec<u8>)>,
    read: Vec<Acker>,
    /// Those that the checkpoint under way covers.
    sealed: Vec<Acker>,
    reassured: Instant,
}

impl Transport {
    pub fn new(nats: Nats) -> Self {
        let (consumers, unsent, read, sealed) = Default::default();
        Self {
            nats,
            consumers,
            unsent,
            read,
            sealed,
            reassured: Instant::now(),
        }
    }

    /// What nobody holds goes to `spare`. Nothing is sent before [`Self::send`].
    pub fn post(
        &mut self,
        letters: Vec<(u16, HostMessage)>,
        roster: &ClusterState,
        spare: u64,
    ) -> Result<()> {
        let mut slots = [None; PARTITIONS as usize];
        let mut batches = BTreeMap::<u64, Vec<u8>>::new();
        for (partition, letter) in letters {
            let holder = || {
                roster
                    .holder_of(partition)
                    .map_or(spare, |(_, member)| member.slot)
            };
            let slot = *slots[usize::from(partition)].get_or_insert_with(holder);
            let batch = postcard::to_extend(&letter, batches.remove(&slot).unwrap_or_default())?;
            if batch.len() >= BATCH_BYTES {
                self.pack(slot, &batch)?
            } else {
                drop(batches.insert(slot, batch))
            }
        }
        batches
            .into_iter()
            .try_for_each(|(slot, batch)| self.pack(slot, &batch))
    }

    fn pack(&mut self, slot: u64, batch: &[u8]) -> Result<()> {
        self.unsent.push((slot, zstd::bulk::compress(batch, 1)?));
        Ok(())
    }

    /// Returns once NATS has stored all that was posted.
    pub fn send(&mut self) -> Result<()> {
        while !self.unsent.is_empty() {
            let count = self.unsent.len().min(BATCHES_AT_ONCE);
            let publish = async |(slot, batch): &(u64, Vec<u8>)| {
                anyhow::Ok(
                    self.nats
                        .jetstream
                        .publish(self.nats.subject("mail", *slot), batch.clone().into())
                        .await?
                        .await?,
                )
            };
            let all = self.unsent[..count].iter().map(publish);
            self.nats.wait(futures_util::future::try_join_all(all))?;
            self.unsent.drain(..count);
        }
        Ok(())
    }

    /// From a member's own mailbox, and if it is the oldest, from those that have no node.
    /// `deliver` returns whether there is room for more.
    pub fn receive(
        &mut self,
        roster: &ClusterState,
        term: FencingToken,
        mut deliver: impl FnMut(Vec<HostMessage>) -> Result<bool>,
    ) -> Result<()> {
        let is_oldest = roster
            .members
            .iter()
            .find(|(_, member)| !member.is_leaving)
            .is_some_and(|(first, _)| *first == term);
        let reader = |slot: u64| {
            roster
                .members
                .iter()
                .find(|(_, member)| member.slot == slot)
                .map(|(term, _)| *term)
        };
        for slot in (0..roster.slots)
            .filter(|slot| reader(*slot).map_or(is_oldest, |reader| reader == term))
        {
            let mut has_room = true;
            for (batch, acker) in self.fetch(slot)? {
                match unpack(&batch) {
                    Ok(letters) => has_room = deliver(letters)?,
                    Err(error) => tracing::warn!("{error:#}"),
                }
                self.read.push(acker);
            }
            if !has_room {
                break;
            }
        }
        Ok(())
    }

    fn fetch(&mut self, slot: u64) -> Result<Vec<(bytes::Bytes, Acker)>> {
        let Self {
            nats,
            consumers,
            read,
            sealed,
            ..
        } = self;
        consumers.retain(|_, (_, made)| {
            made.elapsed() < CONSUMER_LIFE || !read.is_empty() || !sealed.is_empty()
        });
        let fetched = nats.wait(async {
            if let Entry::Vacant(vacant) = consumers.entry(slot) {
                let (name, filter_subject) = (format!("slot-{slot}"), nats.subject("mail", slot));
                let (durable_name, ack_wait) = (Some(name.clone()), ACK_WAIT);
                let config = pull::Config {
                    durable_name,
                    filter_subject,
                    ack_wait,
                    max_ack_pending: -1,
                    ..Default::default()
                };
                let _ = nats.mail.delete_consumer(&name).await;
                vacant.insert((
                    nats.mail.get_or_create_consumer(&name, config).await?,
                    Instant::now(),
                ));
            }
            let (mut messages, mut batches) = (
                consumers[&slot]
                    .0
                    .fetch()
                    .max_messages(BATCHES_AT_ONCE)
                    .messages()
                    .await?,
                Vec::new(),
            );
            while let Some(Ok(message)) = messages.next().await {
                let (message, acker) = message.split();
                batches.push((message.payload, acker));
            }
            Ok(batches)
        });
        fetched.inspect_err(|_| self.consumers.clear())
    }

    pub fn has_unacknowledged(&self) -> bool {
        !self.read.is_empty()
    }

    /// Call as a checkpoint is sealed.
    pub fn seal(&mut self) {
        self.sealed.append(&mut self.read);
    }

    /// Call once that checkpoint counts. An acknowledgement that is lost only brings its letters again.
    pub fn acknowledge(&mut self) -> Result<()> {
        let sealed = std::mem::take(&mut self.sealed);
        self.tell(sealed.iter(), AckKind::Ack)
    }

    pub fn reassure(&mut self) -> Result<()> {
        if self.reassured.elapsed() < ACK_WAIT / 2 {
            return Ok(());
        }
        self.reassured = Instant::now();
        self.tell(self.read.iter().chain(&self.sealed), AckKind::Progress)
    }

    fn tell<'a>(&self, ackers: impl Iterator<Item = &'a Acker>, kind: AckKind) -> Result<()> {
        self.nats.wait(async {
            for acker in ackers {
                acker
                    .ack_with(kind)
                    .await
                    .map_err(anyhow::Error::from_boxed)?;
            }
            Ok(self.nats.client.flush().await?)
        })
    }

    /// The bytes of all batches that are not acknowledged.
    pub fn backlog(&self) -> Result<u64> {
        self.nats
            .wait(async { Ok(self.nats.mail.get_info().await?.state.bytes) })
    }
}

fn unpack(batch: &[u8]) -> Result<Vec<HostMessage>> {
    const UNREADABLE: &str = "a batch of links in NATS cannot be read, and is left out";
    let size = zstd::zstd_safe::get_frame_content_size(batch)
        .ok()
        .flatten()
        .context(UNREADABLE)?;
    let bytes =
        zstd::bulk::decompress(batch, MAX_BATCH_BYTES.min(size as usize)).context(UNREADABLE)?;
    let (mut rest, mut letters) = (bytes.as_slice(), Vec::new());
    while !rest.is_empty() {
        let letter;
        (letter, rest) = postcard::take_from_bytes(rest).context(UNREADABLE)?;
        letters.push(letter);
    }
    Ok(letters)
}
