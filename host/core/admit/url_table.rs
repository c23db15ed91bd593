//! The state of every URL that the crawl has met. Queues only hold hints; this table decides.

use std::num::NonZeroU64;

use anyhow::Result;
use crawlhost_model::journal::RefusalCause;
use crawlhost_model::link::{CaptureLocation, Key, Link, Provenance};
use crawlhost_state::{Db, DiskMap, Keyspace};
use crawlhost_util::format::clip;
use serde::{Deserialize, Serialize};

use super::TableId;

/// Further details share one entry for their cause. The journal has them all.
const MAX_REASONS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum UrlState {
    /// Being judged, waiting or being fetched.
    Queued,
    /// With the position of its reason.
    Held(u8),
    Fetched,
    Redirected,
    Failed,
    /// A guess of ours that came to nothing.
    Dropped,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct UrlRecord {
    pub state: UrlState,
    /// The least of all the ways to it.
    pub depth: u16,
    /// Likewise while it waits. Once it is fetched, the count that its links were given.
    pub stale: u8,
    /// Its latest capture.
    pub place: Option<CaptureLocation>,
    /// When it last had a result, in seconds since 1970.
    pub visited: u32,
    /// Counts its results, going round.
    pub stamp: u8,
    /// See [`Self::noted_at`].
    pub noted: Option<NonZeroU64>,
    /// Common ones come first, as they are stored in as few bytes as they need.
    pub flags: u16,
}

impl UrlRecord {
    pub const SEED: u16 = 1;
    /// Some page needs it as an asset.
    pub const ASSET: u16 = 2;
    /// A redirect has brought the crawl back to it for a cookie.
    pub const COOKIE: u16 = 4;
    /// A redirect has brought the crawl back to it under another spelling.
    pub const RESPELT: u16 = 8;
    /// It has been counted as a page.
    pub const COUNTED: u16 = 16;
    /// The user let it go from a trap rule.
    pub const RELEASED: u16 = 32;
    /// It was last queued as something other than an ordinary page.
    pub const SPECIAL: u16 = 64;
    /// It was last queued as a revisit.
    pub const REVISIT: u16 = 128;
    /// A `lastmod` said that it had changed, and it had not.
    pub const DOUBTED: u16 = 256;
    /// Its place and its time of visit are those of a request that the browser made.
    pub const LOADED: u16 = 512;
    /// A seed redirects to it, in one step or several.
    pub const SEED_TARGET: u16 = 1024;

    pub fn new(link: &Link) -> Self {
        let Provenance { depth, stale, .. } = link.provenance;
        Self {
            state: UrlState::Dropped,
            depth,
            stale,
            place: None,
            visited: 0,
            stamp: 0,
            noted: None,
            flags: 0,
        }
    }

    pub fn note(&mut self, journal: u64) {
        self.noted = NonZeroU64::new(journal + 1);
    }

    /// No line about its latest refusal or run of failed tries lies before this offset in the journal.
    pub fn noted_at(&self) -> Option<u64> {
        self.noted.map(|offset| offset.get() - 1)
    }

    pub fn is(&self, flag: u16) -> bool {
        self.flags & flag != 0
    }

    pub fn flag(&mut self, flag: u16, on: bool) {
        self.flags = if on {
            self.flags | flag
        } else {
            self.flags & !flag
        };
    }

    /// Whether a queue's entry is one that it waits in now, and not one from before its last result.
    pub fn awaits(&self, link: &Link) -> bool {
        let stamp = link.previous.as_ref().map(|previous| previous.stamp);
        self.state == UrlState::Queued && stamp == self.is(Self::REVISIT).then_some(self.stamp)
    }

    /// Returns whether the flag is new.
    pub fn mark(&mut self, flag: u16) -> bool {
        let was = self.is(flag);
        self.flags |= flag;
        !was
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct RefusalCount {
    pub cause: RefusalCause,
    pub detail: String,
    /// URLs held for it now.
    pub count: u64,
    pub example: String,
    /// No refusal for it lies before this offset in the journal.
    pub since: u64,
}

#[derive(Default, Serialize, Deserialize)]
struct Counts {
    queued: u64,
    failed: u64,
    answered: u64,
    reasons: Vec<RefusalCount>,
}

pub struct UrlTable {
    table: DiskMap<UrlRecord>,
    counts: Counts,
    /// In a cluster, each change with the state before it, until someone takes them.
    pub changes: Option<Vec<(Key, UrlRecord, UrlState)>>,
}

fn counts_key() -> Vec<u8> {
    Keyspace::Checkpoint.key(&[b"seen"])
}

impl UrlTable {
    pub fn open(store: &Db) -> Result<Self> {
        let table = DiskMap::open(store, TableId::Urls as u8, 400_000)?;
        Ok(Self {
            table,
            counts: store.load(&counts_key())?.unwrap_or_default(),
            changes: None,
        })
    }

    pub fn commit(&mut self, store: &mut Db) -> Result<()> {
        self.table.commit(store)?;
        store.save(counts_key(), &self.counts)
    }

    pub fn get(&mut self, key: Key) -> Result<Option<UrlRecord>> {
        self.table.get(key)
    }

    /// Stores `known`, moving it from the state that it has to `state`.
    pub fn set(&mut self, key: Key, known: UrlRecord, state: UrlState) {
        self.count(known.state, -1);
        self.count(state, 1);
        self.table.put(key, UrlRecord { state, ..known });
        self.changes
            .iter_mut()
            .for_each(|changes| changes.push((key, UrlRecord { state, ..known }, known.state)));
    }

    /// Takes another node's word for it, whatever was known here before.
    pub fn adopt(&mut self, key: Key, known: UrlRecord) {
        self.count(known.state, 1);
        self.table.put(key, known);
    }

    pub fn count(&mut self, state: UrlState, change: i64) {
        let count = match state {
            UrlState::Queued => &mut self.counts.queued,
            UrlState::Failed => &mut self.counts.failed,
            UrlState::Held(reason) => &mut self.counts.reasons[usize::from(reason)].count,
            UrlState::Fetched | UrlState::Redirected => &mut self.counts.answered,
            UrlState::Dropped => return,
        };
        *count = count.saturating_add_signed(change);
    }

    /// The state of being held for this reason. `journal` is an offset that its entry will lie after.
    pub fn held_for(
        &mut self,
        cause: RefusalCause,
        detail: &str,
        url: &str,
        journal: u64,
    ) -> UrlState {
        let reasons = &mut self.counts.reasons;
        let find = |detail: &str| {
            reasons
                .iter()
                .position(|reason| reason.cause == cause && reason.detail == detail)
        };
        let detail = if find(detail).is_none() && reasons.len() >= MAX_REASONS {
            ""
        } else {
            detail
        };
        let index = find(detail).unwrap_or(reasons.len());
        if index == reasons.len() {
            reasons.push(RefusalCount {
                cause,
                detail: detail.into(),
                count: 0,
                example: String::new(),
                since: journal,
            });
        }
        let reason = &mut reasons[index];
        if reason.count == 0 {
            reason.example = clip(url, 200).into();
        }
        reason.since = reason.since.min(journal);
        UrlState::Held(index as u8)
    }

    pub fn reason_of(&self, state: UrlState) -> Option<&RefusalCount> {
        if let UrlState::Held(reason) = state {
            self.counts.reasons.get(usize::from(reason))
        } else {
            None
        }
    }

    pub fn cause_of(&self, state: UrlState) -> Option<RefusalCause> {
        self.reason_of(state).map(|reason| reason.cause)
    }

    /// The reasons that hold something.
    pub fn reasons(&self) -> impl Iterator<Item = &RefusalCount> {
        self.counts.reasons.iter().filter(|reason| reason.count > 0)
    }

    pub fn holds(&self, cause: RefusalCause) -> bool {
        self.reasons().any(|reason| reason.cause == cause)
    }

    pub fn known(&self) -> u64 {
        let Counts {
            queued,
            failed,
            answered,
            ..
        } = self.counts;
        queued + failed + answered + self.reasons().map(|reason| reason.count).sum::<u64>()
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
}
