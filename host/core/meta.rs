//! The core's own part of the state: counts, and work that is in hand but in no queue.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use crawlhost_model::journal::RefusalCause;
use crawlhost_model::link::{CaptureLocation, HostId};
use crawlhost_state::Keyspace;
use crawlhost_util::clock::Time;
use serde::{Deserialize, Serialize};

use crate::control::Controls;
use crate::recheck::Recheck;
use crate::recrawl::Recrawl;
use crate::scoring::ScoringQueue;
use crate::{CoreConfig, Reparse};

const MAX_EXAMPLES: usize = 5;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct CommitPoint {
    pub archive: CaptureLocation,
    pub journal: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Totals {
    pub seeds: u64,
    /// URLs fetched or failed, as the page limits count them.
    pub pages: u64,
    /// Pages that a server gave a final answer for, even if that was a 404.
    pub answered: u64,
    /// Of those, the ones with an error status.
    pub error_statuses: u64,
    pub duplicates: u64,
    pub near_duplicates: u64,
    pub plugin_errors: u64,
    pub catch_all_hosts: u64,
    pub archive_bytes: u64,
    /// Further captures of URLs that had one, and those of them that found a change.
    pub revisits: u64,
    pub changes: u64,
    /// Times that a URL lost its latest capture.
    pub pruned: u64,
    /// Tries that went wrong, by a short name for how.
    pub errors: BTreeMap<String, u64>,
    /// The first of this run's failures, in words.
    #[serde(skip)]
    pub troubles: Vec<String>,
}

impl Totals {
    pub fn add(&mut self, other: &Self) {
        macro_rules! add {
            ($($field:ident)*) => { $(self.$field += other.$field;)* };
        }
        add!(seeds pages answered error_statuses duplicates near_duplicates plugin_errors);
        add!(catch_all_hosts archive_bytes revisits changes pruned);
        other
            .errors
            .iter()
            .for_each(|(reason, count)| *self.errors.entry(reason.clone()).or_default() += count);
    }

    /// Whether any URL has ever given a page, and not just an error or a redirect.
    pub fn has_pages(&self) -> bool {
        self.answered > self.error_statuses || self.changes > 0 || self.pruned > 0
    }

    pub(super) fn count_error(&mut self, reason: impl Into<String>) {
        *self.errors.entry(reason.into()).or_default() += 1;
    }

    pub(super) fn note_trouble(&mut self, what: &str, why: &str) {
        if self.troubles.len() < MAX_EXAMPLES {
            self.troubles.push(format!("{what}: {why}"));
        }
    }
}

/// Each changes when its plugins might answer differently.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct PluginHashes {
    pub handlers: u64,
    pub filters: u64,
    /// Filters and prioritizers together.
    pub judges: u64,
    pub recrawlers: u64,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct CrawlMeta {
    pub checkpoint: CommitPoint,
    pub totals: Totals,
    pub run: u32,
    /// Stands for the budgets that hosts were retired under.
    pub budgets: u64,
    /// The settings that held URLs were refused under.
    rules: Vec<u64>,
    pub digests: PluginHashes,
    pub judging: ScoringQueue,
    pub rereads: VecDeque<Reparse>,
    /// How many of the first rereads have been ordered.
    #[serde(skip)]
    pub rereads_out: usize,
    pub reviews: Recheck,
    pub revisits: Recrawl,
    pub steering: Controls,
    /// The latest few to be parked. They may have recovered.
    pub parked: VecDeque<HostId>,
}

pub(super) fn ledger_key() -> Vec<u8> {
    Keyspace::Checkpoint.key(&[b"ledger"])
}

impl CrawlMeta {
    pub fn restart(&mut self, policy: &CoreConfig, now: Time) {
        self.run += 1;
        self.judging.restart();
        self.reviews.restart();
        let CoreConfig {
            reach,
            max_depth,
            max_queue,
            assets,
            allow_private,
            agent,
            obeys_nofollow,
            ..
        } = *policy;
        let switches = [
            assets,
            allow_private,
            policy.proxies.is_empty(),
            obeys_nofollow,
        ]
        .map(u64::from);
        let rules = [[reach as u64, max_depth.into(), max_queue, agent], switches].concat();
        if std::mem::replace(&mut self.rules, rules) != self.rules {
            let causes = [
                RefusalCause::Scope,
                RefusalCause::Nofollow,
                RefusalCause::Depth,
                RefusalCause::QueueFull,
                RefusalCause::Robots,
                RefusalCause::Private,
            ];
            self.reviews.ask(&causes, now, Duration::ZERO);
        }
        self.reviews
            .ask(&[RefusalCause::Unjudged], now, Duration::ZERO);
    }
}
