//! A partition's state, as it travels from node to node through the store. This is a part of the store's format.

use crawlhost_model::link::{Key, OriginId};
use serde::{Deserialize, Serialize};

use crate::admit::{DedupEntry, UrlRecord, UrlState};

/// A host comes after its rules, so that it finds them.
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
    pub(super) subject: DeltaKind,
    pub(super) key: Key,
}

#[derive(Serialize, Deserialize)]
pub enum DeltaValue {
    /// What is `None` stays as an older change left it. There is no record of queues: a URL that is queued has
    /// its link here, and is queued again by whoever takes it over.
    Url {
        known: Option<UrlRecord>,
        link: Option<Vec<u8>>,
        /// The line of the journal that says why it is held, or has no capture.
        entry: Option<String>,
    },
    Host(Vec<u8>),
    Rules(OriginId, String),
    Scope(u32),
    Content(DedupEntry),
}

#[derive(Serialize, Deserialize)]
pub struct DeltaRecord {
    pub name: DeltaKey,
    pub(super) change: DeltaValue,
}

impl DeltaValue {
    pub fn over(self, older: Option<Self>) -> Self {
        match (self, older) {
            (
                Self::Url { known, link, entry },
                Some(Self::Url {
                    known: before,
                    link: old_link,
                    entry: old_entry,
                }),
            ) => Self::Url {
                known: known.or(before),
                link: link.or(old_link),
                entry: entry.or(old_entry),
            },
            (newer, _) => newer,
        }
    }
}

impl DeltaRecord {
    /// Leaves out what its URL's state has made useless.
    pub fn over(self, older: Option<Self>) -> Self {
        let mut change = self.change.over(older.map(|older| older.change));
        if let DeltaValue::Url {
            known: Some(known),
            link,
            entry,
        } = &mut change
        {
            link.take_if(|_| known.state != UrlState::Queued);
            entry.take_if(|_| {
                !matches!(known.state, UrlState::Held(_))
                    && (known.place.is_some() || known.state == UrlState::Queued)
            });
        }
        Self { change, ..self }
    }

    /// The link by which its URL is queued, if it is.
    pub fn take_link(&mut self) -> Option<Vec<u8>> {
        if let DeltaValue::Url { link, .. } = &mut self.change {
            link.take()
        } else {
            None
        }
    }
}
