//! Links on their way to a queue, through the filters and prioritizers.
//!
//! New links and those queued under other plugins take the same way, in batches that span pages.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use crawlhost_model::journal::RefusalCause;
use crawlhost_model::link::{HostId, Link, LinkKind, UrlId};
use crawlhost_model::verdict::Verdict;
use crawlhost_util::clock::Time;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::admit::UrlRecord;
use crate::schedule::Band;
use crate::{Command, Core, PluginHashes};

const BATCH: usize = 1024;
/// One being judged and one ready. Meanwhile links gather, so batches grow with the load.
const BATCHES_OUT: usize = 2;
/// Fewer links than this wait a moment for more, as long as the workers have pages in hand.
const WORTH_A_CALL: usize = 256;
const GATHERING: Duration = Duration::from_millis(25);
/// Links that one host hands in for judging again before the next host does.
const SHARE: usize = 64;
const RETRY_UNJUDGED: Duration = Duration::from_mins(10);

#[derive(Serialize, Deserialize)]
struct ScoringBatch {
    hosts: Vec<HostId>,
    links: Arc<Vec<Link>>,
    judges: u64,
}

/// Part of every commit, since these links are in no queue.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct ScoringQueue {
    out: VecDeque<ScoringBatch>,
    waiting: VecDeque<(HostId, Link)>,
    /// Of both, for the cap on a host's queue.
    per_host: HashMap<HostId, u64>,
}

impl ScoringBatch {
    fn unpack(self) -> impl DoubleEndedIterator<Item = (HostId, Link)> {
        self.hosts.into_iter().zip(Arc::unwrap_or_clone(self.links))
    }
}

impl ScoringQueue {
    pub fn len(&self) -> usize {
        self.waiting.len()
            + self
                .out
                .iter()
                .map(|parcel| parcel.hosts.len())
                .sum::<usize>()
    }

    pub fn push(&mut self, host: HostId, link: Link) {
        *self.per_host.entry(host).or_default() += 1;
        self.waiting.push_back((host, link));
    }

    pub fn count_of(&self, host: HostId) -> u64 {
        self.per_host.get(&host).copied().unwrap_or(0)
    }

    pub fn find(&self, id: UrlId) -> Option<&Link> {
        let out = self
            .out
            .iter()
            .flat_map(|parcel| parcel.hosts.iter().zip(parcel.links.iter()));
        let mut all = out.chain(self.waiting.iter().map(|(host, link)| (host, link)));
        all.find(|(host, link)| **host == id.host && UrlId::on(id.host, &link.url) == id)
            .map(|(_, link)| link)
    }

    fn count_out(&mut self, hosts: &[HostId]) {
        for run in hosts.chunk_by(|a, b| a == b) {
            match self.count_of(run[0]).saturating_sub(run.len() as u64) {
                0 => self.per_host.remove(&run[0]),
                left => self.per_host.insert(run[0], left),
            };
        }
    }

    fn put_back(&mut self, parcel: ScoringBatch) {
        parcel
            .unpack()
            .rev()
            .for_each(|item| self.waiting.push_front(item));
    }

    pub fn restart(&mut self) {
        while let Some(parcel) = self.out.pop_back() {
            self.put_back(parcel);
        }
    }
}

impl Core {
    /// Call at the start and after every swap.
    pub fn set_plugins(&mut self, digests: PluginHashes, now: Time) -> Result<()> {
        let old = std::mem::replace(&mut self.ledger.digests, digests);
        if old.filters != digests.filters {
            self.ledger.reviews.ask(
                &[RefusalCause::Filter, RefusalCause::Unjudged],
                now,
                Duration::ZERO,
            );
        }
        if old.handlers != digests.handlers {
            self.ledger.reviews.ask_for_unread(now);
            // Those that are out are being read by the old handlers.
            let out: Vec<_> = self
                .ledger
                .rereads
                .iter()
                .take(self.ledger.rereads_out)
                .copied()
                .collect();
            self.ledger.rereads.extend(out);
        }
        // The other hosts catch up when they become active, which is when their order starts to matter.
        self.load.outdated_hosts.clear();
        for id in self.frontier.active() {
            self.check_judges(id)?;
            self.plan(id, now)?;
        }
        Ok(())
    }

    pub(super) fn check_judges(&mut self, id: HostId) -> Result<()> {
        let queue = &mut self.frontier.host(&self.store, id)?.queue;
        queue.set_judges(self.ledger.digests.judges);
        self.load
            .outdated_hosts
            .extend(queue.has_outdated().then_some(id));
        Ok(())
    }

    /// Returns when to call again, if it held links back.
    pub(super) fn order_judging(&mut self, now: Time) -> Result<Option<Time>> {
        while self.ledger.judging.out.len() < BATCHES_OUT {
            self.gather_outdated(now)?;
            let judging = &mut self.ledger.judging;
            if judging.waiting.is_empty() {
                break;
            }
            let since = *self.load.gathering_since.get_or_insert(now);
            if judging.waiting.len() < WORTH_A_CALL
                && self.load.replies > 0
                && now < since + GATHERING
            {
                return Ok(Some(since + GATHERING));
            }
            self.load.gathering_since = None;
            let (hosts, links): (_, Vec<_>) = judging
                .waiting
                .drain(..judging.waiting.len().min(BATCH))
                .unzip();
            let links = Arc::new(links);
            self.orders.push(Command::Judge(links.clone()));
            judging.out.push_back(ScoringBatch {
                hosts,
                links,
                judges: self.ledger.digests.judges,
            });
        }
        Ok(None)
    }

    fn gather_outdated(&mut self, now: Time) -> Result<()> {
        while self.ledger.judging.waiting.len() < BATCH && !self.is_halted() {
            let Some(id) = self.load.outdated_hosts.pop_front() else {
                break;
            };
            let queue = &mut self.frontier.host(&self.store, id)?.queue;
            for _ in 0..SHARE {
                let Some(link) = queue.pop_outdated(&mut self.store)? else {
                    break;
                };
                self.ledger.judging.push(id, link);
            }
            if queue.has_outdated() {
                self.load.outdated_hosts.push_back(id);
            } else {
                self.plan(id, now)?;
            }
        }
        Ok(())
    }

    /// The judgements of the oldest batch that is out, one for each link.
    pub fn judged(&mut self, judgements: Vec<Verdict>, now: Time) -> Result<()> {
        let Some(parcel) = self.ledger.judging.out.pop_front() else {
            return Ok(());
        };
        if parcel.judges != self.ledger.digests.judges {
            self.ledger.judging.put_back(parcel);
            return Ok(());
        }
        self.ledger.judging.count_out(&parcel.hosts);
        let mut fed = Vec::new();
        for ((host, mut link), judgement) in parcel.unpack().zip(judgements) {
            // Its record goes with its partition, whose next holder judges it.
            if !self.owns(host.partition()) {
                continue;
            }
            let (cause, detail) = match judgement {
                // The entry that it was first queued by still stands.
                Verdict::Refused(_) | Verdict::Unjudged(_) if link.promoted => continue,
                Verdict::Refused(reason) => (RefusalCause::Filter, reason),
                Verdict::Unjudged(filter) => {
                    self.ledger
                        .reviews
                        .ask(&[RefusalCause::Unjudged], now, RETRY_UNJUDGED);
                    (RefusalCause::Unjudged, filter)
                }
                Verdict::Accepted(score) => {
                    link.priority = score.map(|score| (score * 100.0).round() as u8);
                    let queue = &mut self
                        .frontier
                        .named_host(&self.store, host, &link.url)?
                        .queue;
                    queue.set_judges(self.ledger.digests.judges);
                    queue.push(&mut self.store, score.map_or(Band::MIDDLE, Band::of), &link)?;
                    fed.extend((fed.last() != Some(&host)).then_some(host));
                    continue;
                }
            };
            let id = UrlId::on(host, &link.url);
            // As a seed or an asset it has another entry, which is judged by itself.
            let outranked = |known: &UrlRecord| {
                known.is(UrlRecord::SEED)
                    || known.is(UrlRecord::ASSET) && link.kind != LinkKind::Asset
            };
            if let Some(known) = self
                .seen
                .get(id.key)?
                .filter(|known| known.awaits(&link) && !outranked(known))
            {
                self.hold(id, link, known, cause, Some(detail));
            }
        }
        fed.into_iter().try_for_each(|host| self.wake(host, now))
    }
}
