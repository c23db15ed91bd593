//! A partition's state, as it travels from node to node through the store. This is a part of the store's format.

use serde::{Deserialize, Serialize};

use crate::admit::{Known, Sighting, State};
use crate::frontier::OriginId;
use crate::link::Key;

/// A host comes after its rules, so that it finds them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Subject {
    Scope,
    Rules,
    Host,
    Content,
    Url,
    Lowered,
    Unread,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Name {
    pub partition: u16,
    pub(super) subject: Subject,
    pub(super) key: Key,
}

#[derive(Serialize, Deserialize)]
pub enum Change {
    /// What is `None` stays as an older change left it. There is no record of queues: a URL that is queued has
    /// its link here, and is queued again by whoever takes it over.
    Url {
        known: Option<Known>,
        link: Option<Vec<u8>>,
        /// The line of the journal that says why it is held, or has no capture.
        entry: Option<String>,
    },
    Host(Vec<u8>),
    Rules(OriginId, String),
    Scope(u32),
    Content(Sighting),
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub name: Name,
    pub(super) change: Change,
}

impl Change {
    pub fn over(self, older: Option<Self>) -> Self {
        match (self, older) {
            (Self::Url { known, link, entry }, Some(Self::Url { known: before, link: old_link, entry: old_entry })) => {
                Self::Url { known: known.or(before), link: link.or(old_link), entry: entry.or(old_entry) }
            }
            (newer, _) => newer,
        }
    }
}

impl Record {
    /// Leaves out what its URL's state has made useless.
    pub fn over(self, older: Option<Self>) -> Self {
        let mut change = self.change.over(older.map(|older| older.change));
        if let Change::Url { known: Some(known), link, entry } = &mut change {
            link.take_if(|_| known.state != State::Queued);
            entry.take_if(|_| {
                !matches!(known.state, State::Held(_)) && (known.place.is_some() || known.state == State::Queued)
            });
        }
        Self { change, ..self }
    }

    /// The link by which its URL is queued, if it is.
    pub fn take_link(&mut self) -> Option<Vec<u8>> {
        if let Change::Url { link, .. } = &mut self.change { link.take() } else { None }
    }
}
