//! Looks this node's pages up on the owners of their fingerprints, in batches.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use crawlhost_core::DedupKey;
use crawlhost_engine::driver::{DedupRequest, WaitingPage};
use crawlhost_util::sync::lock;
use crossbeam_channel::{Receiver, Sender, select};
use foldhash::HashMap;

use super::lookup::{Lookup, NextStep};
use super::protocol::{Answer, Question, SUBJECT};
use super::shard_map::{ShardMap, SharedShardMap, TAKEOVER_TIME};
use crate::member::FencingToken;
use crate::nats::Nats;

/// Each node is asked at most once in this time multiplied by the number of nodes. So a node sends
/// at most 100 questions a second, whatever the size of the cluster.
const INTERVAL_PER_NODE: Duration = Duration::from_millis(10);
/// A question has at most this many keys of each kind, to stay within what NATS accepts.
const KEYS_PER_QUESTION: usize = 16_384;
const REPLY_TIMEOUT: Duration = Duration::from_secs(2);
const LONGEST_SLEEP: Duration = Duration::from_secs(1);

type PageId = u64;

struct Page {
    waiting: WaitingPage,
    lookup: Lookup,
    deadline: Instant,
}

/// What is to go to one node with the next question.
#[derive(Default)]
struct Outgoing {
    look_up: Vec<(PageId, DedupKey)>,
    release: Vec<DedupKey>,
    last_sent: Option<Instant>,
}

struct Reply {
    asked: Vec<(PageId, DedupKey)>,
    /// Empty if the node did not answer.
    answers: Vec<Answer>,
}

struct Client {
    nats: Nats,
    shards: ShardMap,
    pages: HashMap<PageId, Page>,
    next_id: PageId,
    outgoing: HashMap<FencingToken, Outgoing>,
    /// The keys to ask for later, by when.
    retries: BTreeMap<(Instant, PageId), Vec<DedupKey>>,
    /// Since when each partition has failed to answer.
    unreachable: HashMap<u16, Instant>,
    replies: Sender<Reply>,
}

/// Serves the driver's requests on a thread of its own, until the driver is dropped.
pub fn start(nats: &Nats, shards: SharedShardMap, requests: Receiver<DedupRequest>) -> Result<()> {
    let (reply_sender, replies) = crossbeam_channel::unbounded();
    let mut client = Client {
        nats: nats.clone(),
        shards: ShardMap::default(),
        pages: HashMap::default(),
        next_id: 0,
        outgoing: HashMap::default(),
        retries: BTreeMap::new(),
        unreachable: HashMap::default(),
        replies: reply_sender,
    };
    let thread = std::thread::Builder::new().name("dedup-client".into());
    thread.spawn(move || client.run(&shards, &requests, &replies))?;
    Ok(())
}

impl Client {
    fn run(
        &mut self,
        shards: &SharedShardMap,
        requests: &Receiver<DedupRequest>,
        replies: &Receiver<Reply>,
    ) {
        loop {
            self.shards = lock(shards).clone();
            let wakeup = self.do_what_is_due();
            select! {
                recv(requests) -> request => match request {
                    Ok(request) => self.on_request(request),
                    Err(_) => return,
                },
                recv(replies) -> reply => if let Ok(reply) = reply {
                    self.on_reply(reply);
                },
                default(wakeup.saturating_duration_since(Instant::now())) => {}
            }
        }
    }

    fn on_request(&mut self, request: DedupRequest) {
        match request {
            DedupRequest::LookUp(keys, waiting) => {
                self.next_id += 1;
                let page = Page {
                    waiting,
                    lookup: Lookup::new(keys.len()),
                    deadline: Instant::now() + self.shards.claim_time(),
                };
                self.pages.insert(self.next_id, page);
                self.ask(self.next_id, keys);
            }
            DedupRequest::Release(keys) => self.release(keys),
        }
    }

    fn outgoing_for(&mut self, key: DedupKey) -> Option<&mut Outgoing> {
        let (owner, _) = self.shards.state.owner_of(key.partition())?;
        Some(self.outgoing.entry(owner).or_default())
    }

    fn ask(&mut self, page: PageId, keys: Vec<DedupKey>) {
        for key in keys {
            match self.outgoing_for(key) {
                Some(outgoing) => outgoing.look_up.push((page, key)),
                None => self.on_answer(page, key, Answer::NotHere),
            }
        }
    }

    fn release(&mut self, keys: Vec<DedupKey>) {
        for key in keys {
            if let Some(outgoing) = self.outgoing_for(key) {
                outgoing.release.push(key);
            }
        }
    }

    fn on_reply(&mut self, reply: Reply) {
        let answers = reply
            .answers
            .into_iter()
            .chain(std::iter::repeat(Answer::NotHere));
        for ((page, key), answer) in reply.asked.into_iter().zip(answers) {
            self.on_answer(page, key, answer);
        }
    }

    fn on_answer(&mut self, id: PageId, key: DedupKey, answer: Answer) {
        let now = Instant::now();
        let answer = self.unless_given_up(key.partition(), answer, now);
        let Some(page) = self.pages.get_mut(&id) else {
            return;
        };
        let Some(step) = page.lookup.on_answer(key, answer) else {
            return;
        };
        // Nodes that are leaving read no mail, so what the page waits for might never come.
        let may_wait = now < page.deadline && !self.shards.is_leaving();
        if let NextStep::Ask {
            keys,
            after,
            release,
        } = step
        {
            self.release(release);
            if may_wait {
                self.retries.insert((now + after, id), keys);
                return;
            }
        }
        if let Some(Page {
            waiting, lookup, ..
        }) = self.pages.remove(&id)
        {
            waiting.resume(lookup.found, lookup.claimed);
        }
    }

    /// Returns `None` for a partition that has been away for too long to be waited for. Most pages
    /// have a fingerprint in some node's share, so waiting would halt the whole crawl.
    fn unless_given_up(&mut self, partition: u16, answer: Answer, now: Instant) -> Option<Answer> {
        if !matches!(answer, Answer::NotHere) {
            self.unreachable.remove(&partition);
            return Some(answer);
        }
        let since = *self.unreachable.entry(partition).or_insert(now);
        (now < since + TAKEOVER_TIME).then_some(answer)
    }

    /// Makes the retries and sends the questions that are due. Returns when more will be.
    fn do_what_is_due(&mut self) -> Instant {
        let now = Instant::now();
        while let Some(retry) = self
            .retries
            .first_entry()
            .filter(|retry| retry.key().0 <= now)
        {
            let ((_, page), keys) = retry.remove_entry();
            self.ask(page, keys);
        }
        let next_retry = self.retries.keys().next().map(|(at, _)| *at);
        let mut wakeup = next_retry.unwrap_or(now + LONGEST_SLEEP);

        let interval = INTERVAL_PER_NODE * self.shards.state.members.len() as u32;
        let mut outgoing = std::mem::take(&mut self.outgoing);
        for (node, batch) in &mut outgoing {
            if !batch.is_empty() && batch.last_sent.is_none_or(|at| now >= at + interval) {
                self.send(*node, batch);
                batch.last_sent = Some(now);
            }
            if let Some(last_sent) = batch.last_sent.filter(|_| !batch.is_empty()) {
                wakeup = wakeup.min(last_sent + interval);
            }
        }
        outgoing.retain(|node, batch| {
            !batch.is_empty() || self.shards.state.members.contains_key(node)
        });
        self.outgoing = outgoing;
        wakeup
    }

    fn send(&self, node: FencingToken, batch: &mut Outgoing) {
        let asked = take_first(&mut batch.look_up);
        let question = Question {
            from: self.shards.node,
            release: take_first(&mut batch.release),
            look_up: asked.iter().map(|(_, key)| *key).collect(),
        };
        let nats = self.nats.clone();
        let replies = self.replies.clone();
        self.nats.spawn(async move {
            let answers = ask_node(&nats, node, &question).await.unwrap_or_default();
            // This fails only once the driver is gone.
            let _ = replies.send(Reply { asked, answers });
        });
    }
}

impl Outgoing {
    fn is_empty(&self) -> bool {
        self.look_up.is_empty() && self.release.is_empty()
    }
}

fn take_first<T>(keys: &mut Vec<T>) -> Vec<T> {
    keys.drain(..keys.len().min(KEYS_PER_QUESTION)).collect()
}

async fn ask_node(nats: &Nats, node: FencingToken, question: &Question) -> Result<Vec<Answer>> {
    let payload = postcard::to_stdvec(question)?;
    let reply = nats
        .request(nats.subject(SUBJECT, node), payload, REPLY_TIMEOUT)
        .await?;
    Ok(postcard::from_bytes(&reply)?)
}
