//! The one entry of the database that holds the core's counts, and its pending work outside the
//! hosts' queues.
//!
//! Postcard stores fields by position, so the order here is part of the crawl folder's format.

use std::collections::VecDeque;

use anyhow::Result;
use crawlhost_model::link::HostId;
use crawlhost_state::{Db, Keyspace};
use serde::{Deserialize, Serialize};

use crate::admission::scoring::ScoringQueue;
use crate::config::PluginHashes;
use crate::context::CommitPoint;
use crate::controls::Controls;
use crate::recheck::pass::Recheck;
use crate::recheck::wanted::WantedRechecks;
use crate::reparse::ReparseQueue;
use crate::revisit::recrawl::Recrawl;
use crate::tables::revisits::RevisitQueue;
use crate::totals::Totals;

fn key() -> Vec<u8> {
    Keyspace::Meta.key(&[b"ledger"])
}

/// The entry as it is read.
#[derive(Default, Deserialize)]
pub struct CrawlMeta {
    pub committed: CommitPoint,
    pub totals: Totals,
    pub run: u32,
    /// Hash of the page limits that hosts were retired under.
    pub page_limits_hash: u64,
    /// The settings that held URLs were refused under.
    pub admission_rules: Vec<u64>,
    pub plugins: PluginHashes,
    pub scoring: ScoringQueue,
    pub reparses: ReparseQueue,
    pub rechecks: WantedRechecks,
    pub recheck: Recheck,
    pub revisits: RevisitQueue,
    pub recrawl: Recrawl,
    pub controls: Controls,
    pub recently_parked: VecDeque<HostId>,
}

/// The entry as it is written: the same fields in the same order, borrowed from their parts.
#[derive(Serialize)]
pub struct CrawlMetaRef<'a> {
    pub committed: CommitPoint,
    pub totals: &'a Totals,
    pub run: u32,
    pub page_limits_hash: u64,
    pub admission_rules: Vec<u64>,
    pub plugins: PluginHashes,
    pub scoring: &'a ScoringQueue,
    pub reparses: &'a ReparseQueue,
    pub rechecks: &'a WantedRechecks,
    pub recheck: &'a Recheck,
    pub revisits: &'a RevisitQueue,
    pub recrawl: &'a Recrawl,
    pub controls: &'a Controls,
    pub recently_parked: &'a VecDeque<HostId>,
}

impl CrawlMeta {
    pub fn load(db: &Db) -> Result<Self> {
        Ok(db.load(&key())?.unwrap_or_default())
    }
}

impl CrawlMetaRef<'_> {
    pub fn save(&self, db: &mut Db) -> Result<()> {
        db.save(key(), self)
    }
}
