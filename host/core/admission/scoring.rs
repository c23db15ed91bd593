//! Links on their way to a host's queue, through the filters and prioritizers.
//!
//! New links and links that were queued under other plugins take the same way, in batches that
//! span pages.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use crawlhost_model::link::{HostId, Link, UrlId};
use crawlhost_util::clock::Time;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::command::Command;
use crate::context::Context;

pub const BATCH_SIZE: usize = 1024;
/// One batch is being scored and one is ready. Links gather meanwhile, so batches grow with load.
const MAX_BATCHES: usize = 2;
/// Fewer links than this wait for [`LINGER`], as long as the workers are processing pages that may
/// add more.
const SMALL_BATCH: usize = 256;
const LINGER: Duration = Duration::from_millis(25);

#[derive(Serialize, Deserialize)]
struct ScoringBatch {
    /// The host of each link.
    hosts: Vec<HostId>,
    links: Arc<Vec<Link>>,
    /// Hash of the plugins that were in use when the batch started.
    scorers: u64,
}

impl ScoringBatch {
    fn into_links(self) -> impl DoubleEndedIterator<Item = (HostId, Link)> {
        self.hosts.into_iter().zip(Arc::unwrap_or_clone(self.links))
    }
}

/// The whole queue is part of every commit, since its links are nowhere else.
#[derive(Default, Serialize, Deserialize)]
pub struct ScoringQueue {
    started: VecDeque<ScoringBatch>,
    waiting: VecDeque<(HostId, Link)>,
    /// Each host's links, started or waiting. They count towards `--max-queue`.
    per_host: HashMap<HostId, u64>,
    /// When the waiting links were first held back for more to come.
    #[serde(skip)]
    lingering_since: Option<Time>,
}

impl ScoringQueue {
    pub fn len(&self) -> usize {
        let started: usize = self.started.iter().map(|batch| batch.hosts.len()).sum();
        started + self.waiting.len()
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    pub fn count_for(&self, host: HostId) -> u64 {
        self.per_host.get(&host).copied().unwrap_or(0)
    }

    pub fn push(&mut self, host: HostId, link: Link) {
        *self.per_host.entry(host).or_default() += 1;
        self.waiting.push_back((host, link));
    }

    pub fn find(&self, id: UrlId) -> Option<&Link> {
        let started = self.started.iter();
        let started = started.flat_map(|batch| batch.hosts.iter().zip(batch.links.iter()));
        let waiting = self.waiting.iter().map(|(host, link)| (host, link));
        started
            .chain(waiting)
            .find(|(host, link)| **host == id.host && UrlId::on_host(id.host, &link.url) == id)
            .map(|(_, link)| link)
    }

    pub fn may_start_batch(&self) -> bool {
        self.started.len() < MAX_BATCHES
    }

    /// Returns until when to hold the waiting links back, or `None` to score them now.
    pub fn linger(&mut self, more_links_are_coming: bool, now: Time) -> Option<Time> {
        let until = *self.lingering_since.get_or_insert(now) + LINGER;
        let should_wait = more_links_are_coming && self.waiting.len() < SMALL_BATCH && now < until;
        should_wait.then_some(until)
    }

    pub fn start_batch(&mut self, cx: &mut Context) {
        self.lingering_since = None;
        let size = self.waiting.len().min(BATCH_SIZE);
        let (hosts, links): (_, Vec<_>) = self.waiting.drain(..size).unzip();
        let links = Arc::new(links);
        cx.commands.push(Command::Score(links.clone()));
        self.started.push_back(ScoringBatch {
            hosts,
            links,
            scorers: cx.plugins.scorers,
        });
    }

    /// Ends the oldest batch and returns its links. If the plugins have changed since it started,
    /// its links wait again instead.
    pub fn finish_batch(
        &mut self,
        scorers: u64,
    ) -> Option<impl Iterator<Item = (HostId, Link)> + use<>> {
        let batch = self.started.pop_front()?;
        if batch.scorers != scorers {
            self.put_back(batch);
            return None;
        }
        for same_host in batch.hosts.chunk_by(|a, b| a == b) {
            let host = same_host[0];
            let left = self.count_for(host).saturating_sub(same_host.len() as u64);
            if left == 0 {
                self.per_host.remove(&host);
            } else {
                self.per_host.insert(host, left);
            }
        }
        Some(batch.into_links())
    }

    /// Makes every waiting link go through the filters.
    pub fn require_filters(&mut self) {
        for (_, link) in &mut self.waiting {
            link.has_passed_filters = false;
        }
    }

    /// Returns the links of the batches that an earlier run had started to the waiting list.
    pub fn restart(&mut self) {
        while let Some(batch) = self.started.pop_back() {
            self.put_back(batch);
        }
    }

    fn put_back(&mut self, batch: ScoringBatch) {
        for (host, mut link) in batch.into_links().rev() {
            link.has_passed_filters = false;
            self.waiting.push_front((host, link));
        }
    }
}
