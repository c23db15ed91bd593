//! The crawl's decisions. Events and `now` come in; [`Command`]s and journal events go out.
//!
//! Nothing here touches a socket, a plugin, the archive or a clock, so days of crawling can be
//! simulated in a test. The store is the only thing read, and it is written only by [`Core::commit`].

mod admission;
pub mod admit;
mod captures;
mod control;
mod cookies;
mod detours;
mod dispatch;
pub mod frontier;
mod guard;
mod host_state;
mod messages;
mod meta;
mod partition;
mod recheck;
mod recrawl;
mod refresh;
mod reparse;
mod replay;
mod retry;
mod robots;
pub mod schedule;
mod scoring;
mod seeds;
#[cfg(test)]
mod simulation;
mod status;
mod subresources;
mod terms;

use std::sync::Arc;

use admit::{DedupIndex, Scope, ScopeTable, UrlTable};
use anyhow::Result;
pub use captures::CaptureInfo;
pub use cookies::Credentials;
use crawlhost_model::journal::JournalEvent;
use crawlhost_model::link::Partitioner;
use crawlhost_model::proxies::Proxies;
use crawlhost_model::seen_cache::SeenCache;
use crawlhost_state::{Db, WriteBatch};
use crawlhost_util::clock::Time;
use frontier::{Frontier, HostLimits, HostOverrides};
pub use messages::{Command, LoadRevisits, Reparse, Revisit};
pub use meta::{CommitPoint, PluginHashes, Totals};
use meta::{CrawlMeta, ledger_key};
use partition::Ownership;
pub use partition::{DeltaRecord, HostMessage, NodeActivity, StateDelta, UrlCounts};
pub use recheck::RecheckPass;
pub use recrawl::Intervals;
use refresh::Refresh;
use schedule::{OutageDetector, Scheduler};
use seeds::{SeedResults, Task};
pub use status::{HostView, Status, UrlStatus};

#[derive(Clone)]
pub struct CoreConfig {
    /// Fixed for the life of the crawl.
    pub partitioner: Partitioner,
    pub reach: Scope,
    pub pacing: HostLimits,
    pub overrides: HostOverrides,
    pub per_address: u32,
    /// Requests at once, over all hosts.
    pub connections: usize,
    pub max_active_hosts: usize,
    pub max_pages: Option<u64>,
    pub max_depth: u16,
    pub max_queue: u64,
    pub retries: u8,
    pub assets: bool,
    pub allow_private: bool,
    pub obeys_nofollow: bool,
    pub proxies: Proxies,
    pub credentials: Credentials,
    /// Stands for the product token.
    pub agent: u64,
    pub recrawl: Option<Intervals>,
}

pub struct Core {
    policy: CoreConfig,
    store: Db,
    seen: UrlTable,
    scope: ScopeTable,
    /// For the workers.
    met: Arc<SeenCache>,
    content: DedupIndex,
    frontier: Frontier,
    scheduler: Scheduler,
    outage: OutageDetector,
    ledger: CrawlMeta,
    load: InFlightCounts,
    refresh: Refresh,
    seeds: SeedResults,
    secret_jars: cookies::SecretJars,
    dead_ends: detours::DeadEnds,
    /// `None` on one machine.
    share: Option<Ownership>,
    rng: fastrand::Rng,
    /// When an earlier run's last request may have ended.
    floor: Time,
    started: Time,
    /// Where the archive ended, by the state, when this run began.
    earlier_captures_end: crawlhost_model::link::CaptureLocation,
    /// For the driver to carry out.
    orders: Vec<Command>,
    /// For the driver to journal.
    events: Vec<JournalEvent>,
}

/// Work that has been ordered and has not come back.
#[derive(Default)]
struct InFlightCounts {
    requests: usize,
    lookups: usize,
    /// Requests allowed at once. It shrinks when the process runs out of sockets.
    capacity: usize,
    /// Being fetched or processed, and due to count as pages.
    pages: u64,
    /// Replies that are being processed.
    replies: usize,
    /// Of those that the settings give to any host.
    least_delay: std::time::Duration,
    /// When the links that await judging were first held back for more.
    gathering_since: Option<Time>,
    /// Active hosts with URLs to judge again, in turn.
    outdated_hosts: std::collections::VecDeque<crawlhost_model::link::HostId>,
    /// What the browser has asked for.
    awaited: foldhash::HashMap<crawlhost_model::link::Key, subresources::PendingSubresource>,
    /// So many pages wait for it that no host may start another.
    awaits_browser: bool,
    /// The origins whose robots.txt the running review has asked for.
    rechecked: foldhash::HashSet<(
        crawlhost_model::link::HostId,
        crawlhost_model::link::OriginId,
    )>,
}

impl InFlightCounts {
    fn is_full(&self) -> bool {
        self.requests + self.lookups >= self.capacity
    }
}

impl Core {
    /// `resumed` says that an earlier run may have made requests.
    pub fn open(
        mut store: Db,
        policy: CoreConfig,
        resumed: bool,
        now: Time,
        seed: u64,
    ) -> Result<Self> {
        let mut ledger: CrawlMeta = store.load(&ledger_key())?.unwrap_or_default();
        let frontier = Frontier::open(&mut store, policy.max_active_hosts)?;
        ledger.restart(&policy, now);
        let mut core = Self {
            seen: UrlTable::open(&store)?,
            scope: ScopeTable::open(&store, policy.reach, policy.partitioner.clone())?,
            met: Arc::new(SeenCache::new()),
            content: DedupIndex::open(&store)?,
            scheduler: Scheduler::new(policy.per_address),
            outage: OutageDetector::default(),
            load: InFlightCounts::default(),
            refresh: Refresh::open(&store)?,
            seeds: SeedResults::new(if ledger.totals.has_pages() {
                Task::Resume
            } else {
                Task::Start
            }),
            secret_jars: Default::default(),
            dead_ends: Default::default(),
            share: None,
            rng: fastrand::Rng::with_seed(seed),
            floor: if resumed { now } else { Time(0) },
            started: now,
            earlier_captures_end: ledger.checkpoint.archive,
            orders: Vec::new(),
            events: Vec::new(),
            frontier,
            ledger,
            store,
            policy,
        };
        core.adopt_pace(now)?;
        Ok(core)
    }

    pub fn partitioner(&self) -> &Partitioner {
        &self.policy.partitioner
    }

    /// The cache by which workers drop links that the core has lately seen.
    pub fn seen_cache(&self) -> Arc<SeenCache> {
        self.met.clone()
    }

    /// Takes the commands that the driver must carry out.
    pub fn take_commands(&mut self) -> Vec<Command> {
        std::mem::take(&mut self.orders)
    }

    /// Takes the events that the driver must write to the journal.
    pub fn take_events(&mut self) -> Vec<JournalEvent> {
        std::mem::take(&mut self.events)
    }

    pub fn has_commands(&self) -> bool {
        !self.orders.is_empty()
    }

    pub fn has_events(&self) -> bool {
        !self.events.is_empty()
    }

    /// Adds an event of the driver's own, so that it keeps its place among the core's.
    pub fn push_event(&mut self, event: JournalEvent) {
        self.events.push(event);
    }

    /// How much of the archive and the journal the state reflects.
    pub fn checkpoint(&self) -> CommitPoint {
        self.ledger.checkpoint
    }

    /// Everything since the last commit, as one batch. Apply it only once the archive and the journal
    /// are safely on disk up to `checkpoint`, and before the next commit.
    pub fn commit(&mut self, checkpoint: CommitPoint) -> Result<WriteBatch> {
        debug_assert!(self.events.is_empty(), "events must be journalled first");
        self.ledger.checkpoint = checkpoint;
        self.seen.commit(&mut self.store)?;
        self.scope.commit(&mut self.store)?;
        self.content.commit(&mut self.store)?;
        self.frontier.commit(&mut self.store)?;
        self.ledger.revisits.timetable.flush(&mut self.store)?;
        self.refresh.commit(&mut self.store)?;
        self.store.save(ledger_key(), &self.ledger)?;
        Ok(self.store.seal())
    }

    /// Whether every request has been answered and its reply recorded.
    pub fn is_quiet(&self) -> bool {
        self.load.requests == 0 && self.load.replies == 0
    }

    /// Whether more links may be fed in without memory growing.
    pub fn has_room(&self) -> bool {
        self.ledger.judging.len() < 16_384
            && self.ledger.rereads.len() < 1024
            && !self.share.as_ref().is_some_and(Ownership::is_backed_up)
    }

    /// Whether the links that were fed in have all been placed.
    pub fn is_settled(&self) -> bool {
        self.ledger.judging.len() == 0 && self.ledger.rereads.is_empty()
    }

    /// Whether there is nothing to fetch, now or after a wait. A review may still find something.
    pub fn is_idle(&self) -> bool {
        let no_hosts = self.frontier.active_count() == 0 && !self.frontier.has_waiting();
        self.is_quiet()
            && self.is_settled()
            && (no_hosts && self.ledger.revisits.is_settled() || self.is_halted())
    }

    fn starts_no_page(&self) -> bool {
        self.is_halted() || self.load.awaits_browser
    }

    /// Whether the page limit keeps all pages from starting. Revisits go on once no page can fail and make room.
    fn is_halted(&self) -> bool {
        self.is_at_page_limit() && !(self.is_revisiting() && self.load.pages == 0)
    }

    fn is_at_page_limit(&self) -> bool {
        self.policy
            .max_pages
            .is_some_and(|limit| self.ledger.totals.pages + self.load.pages >= limit)
    }
}
