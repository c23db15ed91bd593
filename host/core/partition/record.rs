//! A partition's state, as it travels from node to node through the store.
//!
//! This is part of the store's format, so fields and variants must keep their order.

use crawlhost_model::link::{CaptureLocation, Key, OriginId};
use serde::{Deserialize, Serialize};

use crate::tables::dedup::{DedupEntry, DedupKey};
use crate::tables::urls::{UrlRecord, UrlState};

/// Records are applied in this order, so a host finds its rules in place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum DeltaKind {
    Scope,
    Rules,
    Host,
    Content,
    Url,
    Lowered,
    Unread,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct DeltaKey {
    pub partition: u16,
    pub(super) kind: DeltaKind,
    pub(super) key: Key,
}

impl DeltaKey {
    /// The key of a URL's record.
    pub fn of_url(key: Key) -> Self {
        Self {
            partition: key.partition(),
            kind: DeltaKind::Url,
            key,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub enum DeltaValue {
    Url(UrlDelta),
    /// A serialised `Host`.
    Host(Vec<u8>),
    Rules(OriginId, String),
    Scope(u32),
    Content(DedupEntry),
}

/// A change to a URL. A field that is `None` stays as an older change left it.
#[derive(Default, Serialize, Deserialize)]
pub struct UrlDelta {
    pub record: Option<UrlRecord>,
    /// The serialised link by which the URL is queued. Queues themselves do not travel: whoever
    /// takes the partition over queues these links again.
    pub link: Option<Vec<u8>>,
    /// The line of the journal that says why the URL is held, or has no capture.
    pub journal_line: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct DeltaRecord {
    pub name: DeltaKey,
    pub(super) value: DeltaValue,
}

impl DeltaValue {
    /// Merges this change with an older one to the same thing.
    pub fn merged_over(self, older: Option<Self>) -> Self {
        match (self, older) {
            (Self::Url(newer), Some(Self::Url(older))) => Self::Url(UrlDelta {
                record: newer.record.or(older.record),
                link: newer.link.or(older.link),
                journal_line: newer.journal_line.or(older.journal_line),
            }),
            (newer, _) => newer,
        }
    }
}

impl DeltaRecord {
    pub(super) fn of_fingerprint(key: Key, entry: DedupEntry) -> Self {
        Self {
            name: DeltaKey {
                partition: DedupKey::of(key, &entry).partition(),
                kind: DeltaKind::Content,
                key,
            },
            value: DeltaValue::Content(entry),
        }
    }

    /// Format 1 kept a fingerprint in the partition of its page. For such a record, this returns a
    /// copy in the partition of its hash.
    pub fn relocated(&self) -> Option<Self> {
        let DeltaValue::Content(entry) = self.value else {
            return None;
        };
        let moved = Self::of_fingerprint(self.name.key, entry);
        (moved.name != self.name).then_some(moved)
    }

    /// For a URL's record, returns where its latest capture is, if it has one. Returns `None` if
    /// this change leaves that as it was.
    pub fn capture_location(&self) -> Option<Option<CaptureLocation>> {
        match &self.value {
            DeltaValue::Url(url) => url.record.map(|record| record.location),
            _ => None,
        }
    }

    /// Merges this record with an older one, and leaves out what the URL's state has made useless.
    pub fn merged_over(self, older: Option<Self>) -> Self {
        let mut value = self.value.merged_over(older.map(|older| older.value));
        if let DeltaValue::Url(url) = &mut value
            && let Some(record) = url.record
        {
            let is_queued = record.state == UrlState::Queued;
            let is_held = matches!(record.state, UrlState::Held(_));
            if !is_queued {
                url.link = None;
            }
            if !is_held && (is_queued || record.location.is_some()) {
                url.journal_line = None;
            }
        }
        Self { value, ..self }
    }

    /// Takes the serialised link by which the record's URL is queued, if it is.
    pub fn take_link(&mut self) -> Option<Vec<u8>> {
        match &mut self.value {
            DeltaValue::Url(url) => url.link.take(),
            _ => None,
        }
    }
}
