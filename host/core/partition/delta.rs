//! Collects the changes to a node's partitions between two checkpoints.

use std::collections::BTreeMap;

use crawlhost_model::link::{HostId, Key, Link, OriginId, Partitions, UrlId};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::record::{DeltaKey, DeltaKind, DeltaRecord, DeltaValue, UrlDelta};
use crate::router::HostMessage;
use crate::tables::dedup::DedupEntry;
use crate::tables::urls::{UrlChange, UrlState, UrlTable};

/// What has changed on a node since its last checkpoint.
pub struct StateDelta {
    /// Sorted by `DeltaKey`.
    pub records: Vec<DeltaRecord>,
    /// The new fingerprints that belong to other nodes, each with its partition. Send them only
    /// once the checkpoint is committed, or a page could be stored as a copy of one that is lost.
    pub fingerprints: Vec<(u16, HostMessage)>,
    /// The partitions that the records are about.
    pub held: Partitions,
    /// The partitions in `held` that this node gives up with this checkpoint.
    pub released: Partitions,
    /// How many more pages the node may fetch, if the crawl has a limit.
    pub pages_left: Option<u64>,
    pub wants_pages: bool,
    pub counts: UrlCounts,
}

/// How many URLs are in each state, and how many hosts are parked.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct UrlCounts {
    pub queued: u64,
    pub held: u64,
    pub failed: u64,
    pub parked: u64,
}

impl std::iter::Sum for UrlCounts {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, more| Self {
            queued: sum.queued + more.queued,
            held: sum.held + more.held,
            failed: sum.failed + more.failed,
            parked: sum.parked + more.parked,
        })
    }
}

#[derive(Default)]
pub struct DeltaLog {
    held: Partitions,
    changes: BTreeMap<DeltaKey, DeltaValue>,
    fingerprints_for_others: Vec<(u16, HostMessage)>,
    /// How many of each partition's URLs are in each state, to take off the counts when it leaves.
    counts: HashMap<(u16, UrlState), i64>,
}

impl DeltaLog {
    pub fn held(&self) -> Partitions {
        self.held
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// Adds a change, unless it is to a partition that this node does not hold.
    pub fn add(&mut self, partition: u16, kind: DeltaKind, key: Key, value: DeltaValue) {
        if !self.held.contains(partition) {
            return;
        }
        let name = DeltaKey {
            partition,
            kind,
            key,
        };
        let older = self.changes.remove(&name);
        self.changes.insert(name, value.merged_over(older));
    }

    pub fn add_url(&mut self, kind: DeltaKind, key: Key, delta: UrlDelta) {
        self.add(key.partition(), kind, key, DeltaValue::Url(delta));
    }

    pub fn add_fingerprint(&mut self, key: Key, entry: DedupEntry) {
        let record = DeltaRecord::of_fingerprint(key, entry);
        let partition = record.name.partition;
        if self.held.contains(partition) {
            self.changes.insert(record.name, record.value);
        } else {
            let message = HostMessage::Fingerprint(key, entry);
            self.fingerprints_for_others.push((partition, message));
        }
    }

    pub fn take_fingerprints_for_others(&mut self) -> Vec<(u16, HostMessage)> {
        std::mem::take(&mut self.fingerprints_for_others)
    }

    pub fn add_url_change(&mut self, change: UrlChange) {
        self.count(change.key, change.old_state, -1);
        self.count(change.key, change.record.state, 1);
        let delta = UrlDelta {
            record: Some(change.record),
            ..UrlDelta::default()
        };
        self.add_url(DeltaKind::Url, change.key, delta);
    }

    pub fn add_queued_link(&mut self, id: UrlId, link: &Link) {
        let delta = UrlDelta {
            link: postcard::to_stdvec(link).ok(),
            ..UrlDelta::default()
        };
        self.add_url(DeltaKind::Url, id.key, delta);
    }

    pub fn add_rules(&mut self, host: HostId, origin: OriginId, rules: &str) {
        let value = DeltaValue::Rules(origin, rules.into());
        self.add(
            host.partition(),
            DeltaKind::Rules,
            origin.key_on(host),
            value,
        );
    }

    pub fn count(&mut self, key: Key, state: UrlState, change: i64) {
        *self.counts.entry((key.partition(), state)).or_default() += change;
    }

    pub fn hold(&mut self, partitions: Partitions) {
        self.held = self.held | partitions;
    }

    /// Lets go of the partitions, and takes their URLs off the table's counts.
    pub fn release(&mut self, partitions: Partitions, urls: &mut UrlTable) {
        self.held = self.held - partitions;
        let released = self
            .counts
            .extract_if(|(partition, _), _| partitions.contains(*partition));
        for ((_, state), count) in released {
            urls.adjust_count(state, -count);
        }
    }

    pub fn take_records(&mut self) -> Vec<DeltaRecord> {
        let changes = std::mem::take(&mut self.changes).into_iter();
        changes
            .map(|(name, value)| DeltaRecord { name, value })
            .collect()
    }
}
