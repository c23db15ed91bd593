//! The state that all parts of the core share.

use std::time::Duration;

use anyhow::Result;
use crawlhost_model::journal::{JournalEvent, RefusalCause};
use crawlhost_model::link::{CaptureLocation, HostId, Key, Link, UrlId};
use crawlhost_state::Db;
use crawlhost_util::clock::Time;
use serde::{Deserialize, Serialize};

use crate::command::Command;
use crate::config::{CoreConfig, PluginHashes};
use crate::controls::Controls;
use crate::partition::delta::DeltaLog;
use crate::recheck::wanted::WantedRechecks;
use crate::router::Router;
use crate::tables::revisits::{DueRevisit, RevisitQueue};
use crate::tables::scope::ScopeTable;
use crate::tables::shells::Shells;
use crate::tables::troubles::Troubles;
use crate::tables::urls::{UrlRecord, UrlTable};
use crate::totals::Totals;

/// How much of the archive and of the journal a commit of the state reflects.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct CommitPoint {
    pub archive: CaptureLocation,
    pub journal: u64,
}

/// The time, the settings, the shared tables and the outputs. The core lends it to each call.
///
/// None of its fields calls back into the rest of the core, so using one never starts other work.
pub struct Context {
    /// The time of the event or the poll that is being handled.
    pub now: Time,
    pub config: CoreConfig,
    pub plugins: PluginHashes,
    pub controls: Controls,
    /// The number of this run of the crawl.
    pub run: u32,
    pub committed: CommitPoint,
    /// The core's only source of randomness, so that a simulation can be repeated from its seed.
    pub rng: fastrand::Rng,

    pub db: Db,
    pub urls: UrlTable,
    pub scope: ScopeTable,
    pub revisits: RevisitQueue,
    pub shells: Shells,
    pub troubles: Troubles,
    pub rechecks: WantedRechecks,
    pub totals: Totals,

    pub router: Router,
    /// In a cluster, the changes for the next checkpoint.
    pub delta: Option<DeltaLog>,
    /// For the driver to carry out.
    pub commands: Vec<Command>,
    /// For the driver to write to the journal.
    pub events: Vec<JournalEvent>,
}

impl Context {
    pub fn url_id(&self, url: &str) -> UrlId {
        self.config.partitioner.url_id(url)
    }

    pub fn host_id(&self, name: &str) -> HostId {
        self.config.partitioner.host_id(name)
    }

    pub fn host_id_of_url(&self, url: &str) -> HostId {
        self.config.partitioner.host_id_of_url(url)
    }

    /// An offset in the journal that every event from now on will lie after.
    pub fn journal_offset(&self) -> u64 {
        self.committed.journal
    }

    /// The URL's record, or a blank one if the crawl has not met it.
    pub fn record_or_new(&mut self, id: UrlId, link: &Link) -> Result<UrlRecord> {
        Ok(self.urls.get(id.key)?.unwrap_or(UrlRecord::new(link)))
    }

    /// Asks that the URLs which are held for these causes be looked at again.
    pub fn recheck_now(&mut self, causes: &[RefusalCause]) {
        self.rechecks.add_causes(causes, self.now);
    }

    /// Like [`Self::recheck_now`], but waits up to `wait`, so that several requests share one
    /// recheck. Each recheck reads the journal, so this is for changes that come often.
    pub fn recheck_within(&mut self, causes: &[RefusalCause], wait: Duration) {
        self.rechecks.add_causes(causes, self.now + wait);
    }

    /// Notes in the URL's record whether its latest capture needs a browser.
    pub fn set_needs_browser(
        &mut self,
        key: Key,
        record: &mut UrlRecord,
        is_shell: bool,
    ) -> Result<()> {
        self.shells
            .set(key, record, is_shell, &mut self.db, &mut self.totals)
    }

    /// Notes a visit in the URL's record, and adds the URL to the revisit queue.
    pub fn schedule_revisit(&mut self, key: Key, record: &mut UrlRecord, at: Time) -> Result<()> {
        record.generation = record.generation.wrapping_add(1);
        record.visited = at.as_seconds();
        let revisit = DueRevisit::new(key, record.generation);
        self.revisits.push_unplanned(&mut self.db, revisit)
    }
}
