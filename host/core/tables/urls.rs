//! The state of every URL that the crawl has met. Queues only hold hints; this table decides.

use std::num::NonZeroU64;

use anyhow::Result;
use crawlhost_model::journal::RefusalCause;
use crawlhost_model::link::{CaptureLocation, Key, Link};
use crawlhost_state::{Db, DiskMap, Keyspace};
use crawlhost_util::format::clip;
use serde::{Deserialize, Serialize};

use super::id::TableId;

/// Beyond this many, refusals share one count for each cause. The journal keeps every detail.
const MAX_REFUSAL_COUNTS: usize = 200;
const MEMTABLE_SIZE: usize = 400_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum UrlState {
    /// Being scored, waiting in a queue, or being fetched.
    Queued,
    /// Refused. The number is the index of its [`RefusalCount`].
    Held(u8),
    Fetched,
    Redirected,
    Failed,
    /// Not wanted. This is also the state of a record that has not been stored yet.
    Dropped,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct UrlRecord {
    pub state: UrlState,
    /// The least depth of all the links to the URL.
    pub depth: u16,
    /// While the URL waits, the least count of stale pages before it. Once it is fetched, the
    /// count that its links were given.
    pub stale: u8,
    /// The latest capture.
    pub location: Option<CaptureLocation>,
    /// When the URL last had a result, in seconds since 1970.
    pub visited: u32,
    /// Counts the URL's results, wrapping round. A queue entry with another count is out of date.
    pub generation: u8,
    /// [`Self::journal_offset`] plus one, which makes the record smaller.
    journal_position: Option<NonZeroU64>,
    /// The common flags have the low bits, as a number is stored in as few bytes as it needs.
    flags: u16,
}

impl UrlRecord {
    pub const SEED: u16 = 1;
    /// Some page needs the URL as an asset.
    pub const ASSET: u16 = 2;
    /// A redirect has brought the crawl back to the URL with a new cookie.
    pub const COOKIE: u16 = 4;
    /// A redirect has brought the crawl back to the URL under another spelling.
    pub const RESPELT: u16 = 8;
    /// The URL has been counted as a page.
    pub const COUNTED: u16 = 16;
    /// The user has released the URL from a trap rule.
    pub const RELEASED: u16 = 32;
    /// The URL was last queued as something other than an ordinary page.
    pub const NOT_PLAIN_PAGE: u16 = 64;
    /// The URL was last queued as a revisit.
    pub const REVISIT: u16 = 128;
    /// A `lastmod` said that the page had changed, and it had not.
    pub const LASTMOD_UNRELIABLE: u16 = 256;
    /// `location` and `visited` are those of a request that the browser made.
    pub const SUBRESOURCE: u16 = 512;
    /// A seed redirects to the URL, in one step or several.
    pub const SEED_TARGET: u16 = 1024;
    /// The latest capture is an empty shell that was not rendered.
    pub const NEEDS_BROWSER: u16 = 2048;
    /// The latest result is a failure or an error page.
    pub const WENT_WRONG: u16 = 4096;
    /// The latest result is an error page.
    pub const ERROR_PAGE: u16 = 8192;

    pub(crate) fn new(link: &Link) -> Self {
        Self {
            state: UrlState::Dropped,
            depth: link.provenance.depth,
            stale: link.provenance.stale,
            location: None,
            visited: 0,
            generation: 0,
            journal_position: None,
            flags: 0,
        }
    }

    /// No line about the URL's latest refusal, or its latest run of failed tries, lies before this
    /// offset in the journal.
    pub fn journal_offset(&self) -> Option<u64> {
        self.journal_position.map(|position| position.get() - 1)
    }

    pub(crate) fn set_journal_offset(&mut self, offset: u64) {
        self.journal_position = NonZeroU64::new(offset + 1);
    }

    pub(crate) fn clear_journal_offset(&mut self) {
        self.journal_position = None;
    }

    /// Whether any of these flags is set.
    pub fn has(&self, flags: u16) -> bool {
        self.flags & flags != 0
    }

    pub(crate) fn set(&mut self, flag: u16, is_on: bool) {
        if is_on {
            self.flags |= flag;
        } else {
            self.flags &= !flag;
        }
    }

    /// Sets the flag, and returns whether it was clear.
    pub(crate) fn insert(&mut self, flag: u16) -> bool {
        let was_clear = !self.has(flag);
        self.flags |= flag;
        was_clear
    }

    pub(crate) fn with_depth(self, depth: u16) -> Self {
        Self { depth, ..self }
    }

    pub fn has_result(&self) -> bool {
        matches!(
            self.state,
            UrlState::Fetched | UrlState::Redirected | UrlState::Failed
        )
    }

    /// Whether `link` is a current queue entry of this URL, and not one left from before its last
    /// result.
    pub fn is_queued_as(&self, link: &Link) -> bool {
        let entry_generation = link.previous.as_ref().map(|previous| previous.generation);
        let own_generation = self.has(Self::REVISIT).then_some(self.generation);
        self.state == UrlState::Queued && entry_generation == own_generation
    }

    /// Whether the URL, reached by this link, is a seed or lies at the end of a seed's redirects.
    pub(crate) fn is_seed_or_its_target(&self, link: &Link) -> bool {
        link.provenance.from_seed || self.has(Self::SEED | Self::SEED_TARGET)
    }
}

/// The URLs that are held for one reason.
#[derive(Clone, Serialize, Deserialize)]
pub struct RefusalCount {
    pub cause: RefusalCause,
    pub detail: String,
    /// How many URLs are held for this reason now.
    pub count: u64,
    pub example: String,
    /// No refusal for this reason lies before this offset in the journal.
    pub since: u64,
}

#[derive(Default, Serialize, Deserialize)]
struct Counts {
    queued: u64,
    failed: u64,
    answered: u64,
    refusals: Vec<RefusalCount>,
}

/// A write to the table, for a cluster's checkpoint.
pub struct UrlChange {
    pub key: Key,
    pub record: UrlRecord,
    pub old_state: UrlState,
}

pub struct UrlTable {
    table: DiskMap<UrlRecord>,
    counts: Counts,
    /// `None` unless changes are tracked.
    changes: Option<Vec<UrlChange>>,
}

fn counts_key() -> Vec<u8> {
    Keyspace::Meta.key(&[b"seen"])
}

impl UrlTable {
    pub fn open(db: &Db) -> Result<Self> {
        Ok(Self {
            table: DiskMap::open(db, TableId::Urls as u8, MEMTABLE_SIZE)?,
            counts: db.load(&counts_key())?.unwrap_or_default(),
            changes: None,
        })
    }

    pub fn commit(&mut self, db: &mut Db) -> Result<()> {
        self.table.commit(db)?;
        db.save(counts_key(), &self.counts)
    }

    pub fn track_changes(&mut self) {
        self.changes = Some(Vec::new());
    }

    pub fn has_changes(&self) -> bool {
        self.changes
            .as_ref()
            .is_some_and(|changes| !changes.is_empty())
    }

    pub fn take_changes(&mut self) -> Vec<UrlChange> {
        self.changes
            .as_mut()
            .map(std::mem::take)
            .unwrap_or_default()
    }

    pub fn get(&mut self, key: Key) -> Result<Option<UrlRecord>> {
        self.table.get(key)
    }

    /// Stores a record whose state has not changed.
    pub fn update(&mut self, key: Key, record: UrlRecord) {
        self.set_state(key, record, record.state);
    }

    /// Stores a record in a new state. `record.state` must still be the old state, so that the
    /// counts can be updated.
    pub fn set_state(&mut self, key: Key, mut record: UrlRecord, state: UrlState) {
        let old_state = record.state;
        record.state = state;
        self.adjust_count(old_state, -1);
        self.adjust_count(state, 1);
        self.table.put(key, record);
        if let Some(changes) = &mut self.changes {
            changes.push(UrlChange {
                key,
                record,
                old_state,
            });
        }
    }

    /// Stores another node's record, whatever was known here before.
    pub fn adopt(&mut self, key: Key, record: UrlRecord) {
        self.adjust_count(record.state, 1);
        self.table.put(key, record);
    }

    pub fn adjust_count(&mut self, state: UrlState, change: i64) {
        let count = match state {
            UrlState::Queued => &mut self.counts.queued,
            UrlState::Failed => &mut self.counts.failed,
            UrlState::Held(index) => &mut self.counts.refusals[usize::from(index)].count,
            UrlState::Fetched | UrlState::Redirected => &mut self.counts.answered,
            UrlState::Dropped => return,
        };
        *count = count.saturating_add_signed(change);
    }

    /// The state of being held for this reason. The refusal's line lies after `journal_offset`.
    pub fn held_state(
        &mut self,
        cause: RefusalCause,
        detail: &str,
        url: &str,
        journal_offset: u64,
    ) -> UrlState {
        let mut detail = detail;
        let mut position = self.position_of(cause, detail);
        if position.is_none() && self.counts.refusals.len() >= MAX_REFUSAL_COUNTS {
            detail = "";
            position = self.position_of(cause, detail);
        }
        let refusals = &mut self.counts.refusals;
        let index = position.unwrap_or(refusals.len());
        if position.is_none() {
            refusals.push(RefusalCount {
                cause,
                detail: detail.into(),
                count: 0,
                example: String::new(),
                since: journal_offset,
            });
        }
        let refusal = &mut refusals[index];
        if refusal.count == 0 {
            refusal.example = clip(url, 200).into();
        }
        refusal.since = refusal.since.min(journal_offset);
        UrlState::Held(index as u8)
    }

    fn position_of(&self, cause: RefusalCause, detail: &str) -> Option<usize> {
        let mut refusals = self.counts.refusals.iter();
        refusals.position(|refusal| refusal.cause == cause && refusal.detail == detail)
    }

    pub fn refusal_of(&self, state: UrlState) -> Option<&RefusalCount> {
        match state {
            UrlState::Held(index) => self.counts.refusals.get(usize::from(index)),
            _ => None,
        }
    }

    pub fn cause_of(&self, state: UrlState) -> Option<RefusalCause> {
        self.refusal_of(state).map(|refusal| refusal.cause)
    }

    /// The reasons for which some URL is held.
    pub fn refusals(&self) -> impl Iterator<Item = &RefusalCount> {
        self.counts
            .refusals
            .iter()
            .filter(|refusal| refusal.count > 0)
    }

    pub fn holds_any(&self, cause: RefusalCause) -> bool {
        self.refusals().any(|refusal| refusal.cause == cause)
    }

    pub fn known(&self) -> u64 {
        self.queued() + self.failed() + self.answered() + self.held()
    }

    pub fn queued(&self) -> u64 {
        self.counts.queued
    }

    pub fn answered(&self) -> u64 {
        self.counts.answered
    }

    pub fn failed(&self) -> u64 {
        self.counts.failed
    }

    pub fn held(&self) -> u64 {
        self.refusals().map(|refusal| refusal.count).sum()
    }
}
