//! Answers other nodes' questions about the fingerprints that this node owns.

use std::time::Instant;

use anyhow::Result;
use async_nats::Message;
use crawlhost_core::{DedupEntry, DedupKey};
use crawlhost_engine::driver::DriverHandle;
use crawlhost_util::sync::lock;
use futures_util::StreamExt;

use super::claims::Claims;
use super::protocol::{Answer, Question, SUBJECT};
use super::shard_map::{ShardMap, SharedShardMap};
use crate::member::FencingToken;
use crate::nats::Nats;

/// Further questions are dropped while this many wait. Their askers time out, and ask again.
const MAX_WAITING: usize = 1024;

/// Answers on a thread of its own, until the driver ends.
pub fn start(nats: &Nats, shards: SharedShardMap, driver: DriverHandle) -> Result<()> {
    let node = lock(&shards).node;
    let mut requests = nats.subscribe(nats.subject(SUBJECT, node))?;
    let (sender, waiting) = crossbeam_channel::bounded(MAX_WAITING);
    nats.spawn(async move {
        while let Some(request) = requests.next().await {
            if sender
                .try_send(request)
                .is_err_and(|error| error.is_disconnected())
            {
                return;
            }
        }
    });
    let mut server = Server {
        nats: nats.clone(),
        driver,
        claims: Claims::default(),
    };
    let thread = std::thread::Builder::new().name("dedup-server".into());
    thread.spawn(move || -> Result<()> {
        for first in &waiting {
            // The driver is asked once for all, since it may take a few milliseconds to answer.
            let requests = std::iter::once(first).chain(waiting.try_iter()).collect();
            let shards = lock(&shards).clone();
            server.answer_all(requests, &shards)?;
        }
        Ok(())
    })?;
    Ok(())
}

struct Server {
    nats: Nats,
    driver: DriverHandle,
    claims: Claims,
}

impl Server {
    fn answer_all(&mut self, requests: Vec<Message>, shards: &ShardMap) -> Result<()> {
        self.claims.sweep(Instant::now());
        let questions: Vec<(Question, Message)> = requests
            .into_iter()
            .filter_map(|request| Some((postcard::from_bytes(&request.payload).ok()?, request)))
            .collect();
        let keys = questions.iter().flat_map(|(question, _)| &question.look_up);
        let mut entries = self
            .driver
            .dedup_entries(keys.copied().collect())?
            .into_iter();
        for (question, request) in questions {
            for key in question.release {
                self.claims.release(key, question.from);
            }
            let mut answers = Vec::new();
            for (key, entry) in question.look_up.into_iter().zip(&mut entries) {
                answers.push(self.answer(key, entry, question.from, shards));
            }
            self.nats.reply(request, postcard::to_stdvec(&answers)?);
        }
        Ok(())
    }

    fn answer(
        &mut self,
        key: DedupKey,
        entry: Option<DedupEntry>,
        asker: FencingToken,
        shards: &ShardMap,
    ) -> Answer {
        if !shards.served.contains(key.partition()) {
            return Answer::NotHere;
        }
        match entry {
            // The node's own pages enter its tables before they are in a checkpoint.
            Some(entry) if asker != shards.node && shards.is_open_file(entry.location().file) => {
                Answer::Busy
            }
            Some(entry) => Answer::Found(entry),
            None if self
                .claims
                .claim(key, asker, Instant::now() + shards.claim_time()) =>
            {
                Answer::Claimed
            }
            None => Answer::Busy,
        }
    }
}
