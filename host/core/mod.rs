//! The crawl's decisions. Events and `now` come in; [`Order`]s and journal events go out.
//!
//! Nothing here touches a socket, a plugin, the archive or a clock, so days of crawling can be
//! simulated in a test. The store is the only thing read, and it is written only by [`Core::commit`].

mod admission;
mod captures;
mod clearance;
mod cookies;
mod detours;
mod dispatch;
mod inspection;
mod judging;
mod ledger;
mod loading;
mod messages;
mod outcomes;
mod proxies;
mod refresh;
mod replay;
mod rereads;
mod review;
mod revisits;
mod robots;
mod seeds;
mod share;
#[cfg(test)]
mod simulation;
mod standing;
mod steering;
mod terms;

use std::sync::Arc;

use anyhow::Result;
pub use captures::Stored;
pub use cookies::Credentials;
pub use inspection::{HostView, Inquiry, Status};
pub use ledger::{Checkpoint, Digests, Totals};
use ledger::{Ledger, ledger_key};
pub use messages::{Failure, Fetch, Order, Purpose, Recall, Recalled, Reply, Reread, Ticket, Trouble};
pub use proxies::Proxies;
use refresh::Refresh;
pub use review::Review;
pub use revisits::Intervals;
use seeds::{SeedResults, Task};
use share::Share;
pub use share::{Activity, Counts, Handover, Letter, Record};

use crate::admit::{Content, Reach, Scope, Seen};
use crate::archive::journal::Event;
use crate::clock::Time;
use crate::frontier::{Frontier, Overrides, Pacing};
use crate::process::Met;
use crate::schedule::{Outage, Scheduler};
use crate::state::{Batch, Store};

#[derive(Clone)]
pub struct Policy {
    pub reach: Reach,
    pub pacing: Pacing,
    pub overrides: Overrides,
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
    policy: Policy,
    store: Store,
    seen: Seen,
    scope: Scope,
    /// For the workers.
    pub met: Arc<Met>,
    content: Content,
    frontier: Frontier,
    scheduler: Scheduler,
    outage: Outage,
    ledger: Ledger,
    load: Load,
    refresh: Refresh,
    seeds: SeedResults,
    secret_jars: cookies::SecretJars,
    dead_ends: detours::DeadEnds,
    /// `None` on one machine.
    share: Option<Share>,
    rng: fastrand::Rng,
    /// When an earlier run's last request may have ended.
    floor: Time,
    started: Time,
    /// Where the archive ended, by the state, when this run began.
    earlier_captures_end: crate::archive::Place,
    /// For the driver to carry out.
    pub orders: Vec<Order>,
    /// For the driver to journal.
    pub events: Vec<Event>,
}

/// Work that has been ordered and has not come back.
#[derive(Default)]
struct Load {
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
    outdated_hosts: std::collections::VecDeque<crate::link::HostId>,
    /// What the browser has asked for.
    awaited: foldhash::HashMap<crate::link::Key, loading::Awaited>,
    /// So many pages wait for it that no host may start another.
    awaits_browser: bool,
    /// The origins whose robots.txt the running review has asked for.
    rechecked: foldhash::HashSet<(crate::link::HostId, crate::frontier::OriginId)>,
}

impl Load {
    fn is_full(&self) -> bool {
        self.requests + self.lookups >= self.capacity
    }
}

impl Core {
    /// `resumed` says that an earlier run may have made requests.
    pub fn open(mut store: Store, policy: Policy, resumed: bool, now: Time, seed: u64) -> Result<Self> {
        let mut ledger: Ledger = store.load(&ledger_key())?.unwrap_or_default();
        let frontier = Frontier::open(&mut store, policy.max_active_hosts)?;
        ledger.restart(&policy, now);
        let mut core = Self {
            seen: Seen::open(&store)?,
            scope: Scope::open(&store, policy.reach)?,
            met: Arc::new(Met::new()),
            content: Content::open(&store)?,
            scheduler: Scheduler::new(policy.per_address),
            outage: Outage::default(),
            load: Load::default(),
            refresh: Refresh::open(&store)?,
            seeds: SeedResults::new(if ledger.totals.has_pages() { Task::Resume } else { Task::Start }),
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

    /// How much of the archive and the journal the state reflects.
    pub fn checkpoint(&self) -> Checkpoint {
        self.ledger.checkpoint
    }

    /// Everything since the last commit, as one batch. Apply it only once the archive and the journal
    /// are safely on disk up to `checkpoint`, and before the next commit.
    pub fn commit(&mut self, checkpoint: Checkpoint) -> Result<Batch> {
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
            && !self.share.as_ref().is_some_and(Share::is_backed_up)
    }

    /// Whether the links that were fed in have all been placed.
    pub fn is_settled(&self) -> bool {
        self.ledger.judging.len() == 0 && self.ledger.rereads.is_empty()
    }

    /// Whether there is nothing to fetch, now or after a wait. A review may still find something.
    pub fn is_idle(&self) -> bool {
        let no_hosts = self.frontier.active_count() == 0 && !self.frontier.has_waiting();
        self.is_quiet() && self.is_settled() && (no_hosts && self.ledger.revisits.is_settled() || self.is_halted())
    }

    fn starts_no_page(&self) -> bool {
        self.is_halted() || self.load.awaits_browser
    }

    /// Whether the page limit keeps all pages from starting. Revisits go on once no page can fail and make room.
    fn is_halted(&self) -> bool {
        self.is_at_page_limit() && !(self.is_revisiting() && self.load.pages == 0)
    }

    fn is_at_page_limit(&self) -> bool {
        self.policy.max_pages.is_some_and(|limit| self.ledger.totals.pages + self.load.pages >= limit)
    }
}
