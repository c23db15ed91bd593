//! The core as one node of a cluster: it has only some partitions, and they come and go.
//!
//! A partition is *owned* while its hosts are fetched here, and *held* until all that happened to it here has been
//! handed over. Whatever the tables say of any other is stale, and is overwritten if that partition comes back.

mod record;
mod router;
mod takeover;

use std::collections::BTreeMap;

use anyhow::Result;
use crawlhost_model::journal::{JournalEntry, JournalEvent};
use crawlhost_model::link::{HostId, Key, Link, OriginId, Partitions, UrlId};
use crawlhost_model::request::RobotsFetch;
use crawlhost_util::clock::Time;
use foldhash::HashMap;
pub use record::DeltaRecord;
use record::{DeltaKey, DeltaKind, DeltaValue};
pub use router::HostMessage;
use serde::{Deserialize, Serialize};

use crate::Core;
use crate::admit::UrlState;
use crate::frontier::HostState;

const MOVED: &str = "its host was passing to another node";

#[derive(Default)]
pub(super) struct Ownership {
    owned: Partitions,
    held: Partitions,
    /// Each with the partition that it is for.
    letters: Vec<(u16, HostMessage)>,
    changes: BTreeMap<DeltaKey, DeltaValue>,
    /// How many of each partition's URLs are in each state, to take off the counts when it leaves.
    counts: HashMap<(u16, UrlState), i64>,
    /// Errands for robots.txt that other nodes run, with when to stop waiting for each.
    abroad: Vec<(Time, RobotsFetch)>,
    /// Pages that were last visited before this are due at once.
    refresh_since: Option<Time>,
    /// The timetable has appointments for partitions that are not yet its own, and must not be read.
    is_inheriting: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NodeActivity {
    #[default]
    Busy,
    /// It has work, but has used up the pages that it was allowed.
    Halted,
    Idle,
}

/// What changed since the last one.
pub struct StateDelta {
    /// In the order of their names.
    pub records: Vec<DeltaRecord>,
    /// The partitions that they are about, and those of them that this node is now done with.
    pub held: Partitions,
    pub released: Partitions,
    /// The pages that it may still fetch, if there is a limit.
    pub allowance: Option<u64>,
    pub wants_pages: bool,
    pub counts: UrlCounts,
}

/// Of URLs, and of parked hosts.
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

impl Ownership {
    fn record(&mut self, partition: u16, subject: DeltaKind, key: Key, change: DeltaValue) {
        if self.held.has(partition) {
            let name = DeltaKey {
                partition,
                subject,
                key,
            };
            let older = self.changes.remove(&name);
            self.changes.insert(name, change.over(older));
        }
    }

    pub fn is_backed_up(&self) -> bool {
        self.letters.len() >= 1 << 18
    }
}

impl Core {
    /// Call on a new state. It starts with no partition, and no pages allowed if there is a limit.
    pub fn join_cluster(&mut self) {
        self.share = Some(Ownership::default());
        (self.seen.changes, self.scope.changes) = (Some(Vec::new()), Some(Vec::new()));
        (self.content.changes, self.frontier.saved) = (Some(Vec::new()), Some(Default::default()));
        self.policy.max_pages = self.policy.max_pages.map(|_| 0);
    }

    pub(super) fn owns(&self, partition: u16) -> bool {
        self.share
            .as_ref()
            .is_none_or(|share| share.owned.has(partition))
    }

    /// No new request goes to their hosts. A later handover releases them, once those under way have ended.
    pub fn surrender(&mut self, partitions: Partitions, now: Time) -> Result<()> {
        self.share
            .iter_mut()
            .for_each(|share| share.owned = share.owned - partitions);
        for id in self
            .frontier
            .in_memory_where(|id, _| partitions.has(id.partition()))
        {
            let host = self.frontier.host(&self.store, id)?;
            host.now.awaits_robots = false;
            for errand in std::mem::take(&mut host.now.errands) {
                self.end_errand(&errand, now, now)?;
            }
            self.fail_loads(id, MOVED)?;
            self.scheduler.withdraw(id);
            self.frontier
                .set_standing(&mut self.store, id, HostState::Idle, now)?;
        }
        Ok(())
    }

    /// The partitions that it has surrendered, and not yet released.
    pub fn leaving(&self) -> Partitions {
        self.share
            .as_ref()
            .map(|share| share.held - share.owned)
            .unwrap_or_default()
    }

    /// The most pages that this node may have fetched in all.
    pub fn allow_pages(&mut self, limit: Option<u64>, now: Time) -> Result<()> {
        if std::mem::replace(&mut self.policy.max_pages, limit) != limit {
            self.policy.pacing.exhausted = false;
            self.adopt_pace(now)?;
        }
        Ok(())
    }

    fn has_work(&self) -> bool {
        self.frontier.active_count() > 0 || self.frontier.has_waiting() || self.review_may_be_due()
    }

    /// Whether only its share of the page limit keeps it from some work.
    pub fn lacks_pages(&self) -> bool {
        self.is_at_page_limit()
            && (self.has_work()
                || self.frontier.retired_hosts() > 0 && self.policy.pacing.exhausted)
    }

    pub fn activity(&self) -> NodeActivity {
        match () {
            () if !self.is_idle() || self.awaits_revisits() => NodeActivity::Busy,
            () if self.lacks_pages() => NodeActivity::Halted,
            () if self.has_work() => NodeActivity::Busy,
            () => NodeActivity::Idle,
        }
    }

    pub(super) fn is_inheriting(&self) -> bool {
        self.share.as_ref().is_some_and(|share| share.is_inheriting)
    }

    pub fn has_changes(&self) -> bool {
        let is_pending = |share: &Ownership| !share.changes.is_empty() || share.held != share.owned;
        self.share.as_ref().is_some_and(is_pending)
            || self.seen.changes.as_ref().is_some_and(|it| !it.is_empty())
    }

    pub(super) fn note_queued(&mut self, id: UrlId, link: &Link) {
        let Some(share) = &mut self.share else { return };
        let change = DeltaValue::Url {
            known: None,
            link: postcard::to_stdvec(link).ok(),
            entry: None,
        };
        share.record(id.host.partition(), DeltaKind::Url, id.key, change);
    }

    pub(super) fn note_rules(&mut self, host: HostId, origin: OriginId, rules: &str) {
        let Some(share) = &mut self.share else { return };
        share.record(
            host.partition(),
            DeltaKind::Rules,
            origin.name_on(host),
            DeltaValue::Rules(origin, rules.into()),
        );
    }

    /// Call for each entry of the journal. Those that a review reads go with their partition.
    pub fn note(&mut self, entry: &JournalEntry) -> Result<()> {
        let Some(share) = &mut self.share else {
            return Ok(());
        };
        let (url, subject) = match &entry.event {
            JournalEvent::Refused { link, .. }
            | JournalEvent::Failed { link, .. }
            | JournalEvent::Pruned { link, .. } => (&link.url, DeltaKind::Url),
            JournalEvent::Lowered { url, .. } => (url, DeltaKind::Lowered),
            JournalEvent::Unread { url, .. } => (url, DeltaKind::Unread),
            _ => return Ok(()),
        };
        let (key, entry) = (
            self.policy.partitioner.url_id(url).key,
            Some(serde_json::to_string(entry)?),
        );
        share.record(
            key.partition(),
            subject,
            key,
            DeltaValue::Url {
                known: None,
                link: None,
                entry,
            },
        );
        Ok(())
    }

    /// Call before the partitions that are held change, so that nothing stale is recorded for one.
    fn gather_changes(&mut self) -> Result<()> {
        let Some(share) = &mut self.share else {
            return Ok(());
        };
        for (key, known, before) in self.seen.changes.iter_mut().flat_map(std::mem::take) {
            for (state, change) in [(before, -1), (known.state, 1)] {
                *share.counts.entry((key.partition(), state)).or_default() += change;
            }
            share.record(
                key.partition(),
                DeltaKind::Url,
                key,
                DeltaValue::Url {
                    known: Some(known),
                    link: None,
                    entry: None,
                },
            );
        }
        for (partition, key, value) in self.scope.changes.iter_mut().flat_map(std::mem::take) {
            share.record(partition, DeltaKind::Scope, key, DeltaValue::Scope(value));
        }
        for (partition, key, sighting) in self.content.changes.iter_mut().flat_map(std::mem::take) {
            share.record(
                partition,
                DeltaKind::Content,
                key,
                DeltaValue::Content(sighting),
            );
        }
        for id in self.frontier.take_changed() {
            let bytes = self.frontier.peek(&self.store, id, |host| {
                (!host.name.is_empty()).then(|| postcard::to_stdvec(host))
            })?;
            if let Some(bytes) = bytes {
                share.record(
                    id.partition(),
                    DeltaKind::Host,
                    Key::new(0, id.0),
                    DeltaValue::Host(bytes?),
                );
            }
        }
        Ok(())
    }

    /// The events so far must have been noted.
    pub fn hand_over(&mut self) -> Result<StateDelta> {
        self.gather_changes()?;
        let (pages, wants_pages) = (
            self.ledger.totals.pages,
            !self.is_idle() || self.has_work() || self.lacks_pages(),
        );
        if !wants_pages {
            self.policy.max_pages = self.policy.max_pages.map(|_| pages + self.load.pages);
        }
        let is_out = |(_, host): &(_, &crate::frontier::Host)| {
            host.now.in_flight > 0 || host.taken.iter().any(|url| url.out)
        };
        let in_use: Partitions = self
            .frontier
            .in_memory()
            .filter(is_out)
            .map(|(id, _)| id.partition())
            .collect();
        let Some(share) = &mut self.share else {
            anyhow::bail!("this crawl is in no cluster")
        };
        let (held, released) = (share.held, share.held - share.owned - in_use);
        share.held = held - released;
        for ((_, state), count) in share
            .counts
            .extract_if(|(partition, _), _| released.has(*partition))
        {
            self.seen.count(state, -count);
        }
        let records = std::mem::take(&mut share.changes)
            .into_iter()
            .map(|(name, change)| DeltaRecord { name, change })
            .collect();
        let allowance = self
            .policy
            .max_pages
            .map(|limit| limit.saturating_sub(pages));
        let counts = UrlCounts {
            queued: self.seen.queued(),
            held: self.seen.reasons().map(|reason| reason.count).sum(),
            failed: self.seen.failed(),
            parked: self.frontier.parked_hosts(),
        };
        Ok(StateDelta {
            records,
            held,
            released,
            allowance,
            wants_pages,
            counts,
        })
    }
}
