//! The operations by which a node gains partitions, checkpoints them and gives them up.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use crawlhost_model::journal::{JournalEntry, JournalEvent, RefusalCause};
use crawlhost_model::link::rank::Ranks;
use crawlhost_model::link::{Key, Link, Partitions};
use crawlhost_util::clock::Time;
use serde::{Deserialize, Serialize};

use super::delta::{DeltaLog, StateDelta, UrlCounts};
use super::record::{DeltaKind, DeltaRecord, DeltaValue, UrlDelta};
use super::takeover::{self, DAMAGED};
use crate::admission::Admission;
use crate::context::Context;
use crate::hosts::Hosts;
use crate::recheck::wanted::CAUSES_FROM_SETTINGS;
use crate::requests::robots::RobotsFetcher;
use crate::requests::subresources::Subresources;
use crate::revisit::recrawl::Recrawl;
use crate::router::{HostMessage, Router};
use crate::tables::dedup::{DedupEntry, DedupIndex, DedupKey};

const NOT_IN_CLUSTER: &str = "this crawl is in no cluster";
const RECHECK_WITHIN: Duration = Duration::from_mins(10);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NodeActivity {
    #[default]
    Busy,
    /// The node has work, but has used up the pages that it was allowed.
    Halted,
    Idle,
}

/// The parts of the core that partitions pass through, borrowed for one operation.
///
/// To take partitions over, call [`Self::inherit`] with all their records, then
/// [`Self::take_over`], and last [`Self::requeue`] with their links.
pub struct Partitioning<'a> {
    /// True if the node could use more pages from the crawl's limit.
    pub(crate) has_work_left: bool,
    pub(crate) cx: &'a mut Context,
    pub(crate) hosts: &'a mut Hosts,
    pub(crate) admission: &'a mut Admission,
    pub(crate) robots: &'a mut RobotsFetcher,
    pub(crate) subresources: &'a mut Subresources,
    pub(crate) dedup: &'a mut DedupIndex,
    pub(crate) recrawl: &'a mut Recrawl,
}

impl Partitioning<'_> {
    /// Turns a new, empty core into a node of a cluster. It starts with no partition, and if the
    /// crawl has a page limit, with no pages allowed.
    pub fn join_cluster(mut self, ranks: Arc<Ranks>) {
        let Self { cx, .. } = &mut self;
        cx.router = Router::for_cluster();
        cx.delta = Some(DeltaLog::default());
        cx.urls.track_changes();
        cx.scope.track_changes();
        if let Some(max_pages) = &mut cx.config.max_pages {
            *max_pages = 0;
        }
        self.admission.set_ranks(ranks);
        self.dedup.track_changes();
        self.hosts.frontier_mut().track_changes();
    }

    /// Sets the most pages that this node may have fetched in all.
    pub fn allow_pages(self, limit: Option<u64>) -> Result<()> {
        if self.cx.config.max_pages == limit {
            return Ok(());
        }
        self.cx.config.max_pages = limit;
        self.cx.config.limits.is_crawl_full = false;
        self.hosts.apply_config(self.cx)
    }

    /// Pages that are taken over from now on are due at once, unless they were visited since then.
    pub fn refresh_since(self, since: Option<Time>) {
        self.recrawl.set_refreshes_since(since);
    }

    /// Takes the messages for other nodes, each with the partition that it is for.
    pub fn take_messages(self) -> Vec<(u16, HostMessage)> {
        self.cx.router.take_outgoing()
    }

    /// Looks keys up in this node's part of the index of duplicates.
    pub fn look_up(self, keys: &[DedupKey]) -> Result<Vec<Option<DedupEntry>>> {
        keys.iter().map(|key| self.dedup.get(*key)).collect()
    }

    /// Keeps only the keys that this node has no entry for.
    pub fn unknown(self, keys: Vec<DedupKey>) -> Result<Vec<DedupKey>> {
        self.dedup.unknown(keys)
    }

    /// Keeps entries that other nodes have found, for [`crate::Core::annotate`].
    pub fn cache(self, entries: Vec<(DedupKey, DedupEntry)>) {
        for (key, entry) in entries {
            self.dedup.cache(key, entry);
        }
    }

    /// Stores the records of partitions that this node is taking over. Each record must be fully
    /// merged, and be given only once. Returns the entries to add to this node's journal, so that
    /// rechecks find them.
    pub fn import_records(self, records: Vec<DeltaRecord>) -> Result<Vec<JournalEntry>> {
        self.recrawl.set_suspended(true);
        let refreshes_since = self.recrawl.refreshes_since();
        let mut entries = Vec::new();
        for record in records {
            let entry = takeover::adopt(record, refreshes_since, self.dedup, self.hosts, self.cx)?;
            if let Some(entry) = entry {
                entries.push(entry);
            }
        }
        Ok(entries)
    }

    /// Starts to own the partitions whose records have been imported.
    pub fn take_over(mut self, partitions: Partitions) -> Result<()> {
        self.collect_changes()?;
        let cx = self.cx;
        cx.delta.as_mut().context(NOT_IN_CLUSTER)?.hold(partitions);
        cx.router.set_owned(cx.router.owned() | partitions);
        self.recrawl.set_suspended(false);
        if self.recrawl.refreshes_since().is_some() {
            self.recrawl.set_refreshing(true);
            cx.rechecks.add_uncaptured();
        }
        // The previous owner may have made requests after its last checkpoint, so every host's
        // delay counts from now.
        self.hosts.set_unseen_contact(cx.now);
        self.admission.seen_cache().clear();
        // The settings, the plugins or the block list may have changed while no node owned these
        // partitions.
        use RefusalCause::{Blocked, Filter, Unjudged};
        cx.recheck_within(&CAUSES_FROM_SETTINGS, RECHECK_WITHIN);
        cx.recheck_within(&[Filter, Unjudged, Blocked], RECHECK_WITHIN);
        cx.rechecks.add_unread(None);
        Ok(())
    }

    /// Queues the links that [`DeltaRecord::take_link`] gave.
    pub fn requeue(self, links: Vec<Vec<u8>>) -> Result<()> {
        for bytes in links {
            let link: Link = postcard::from_bytes(&bytes).context(DAMAGED)?;
            self.admission
                .rescore(self.cx.host_id_of_url(&link.url), link);
        }
        Ok(())
    }

    /// Stops owning the partitions, so that no new request goes to their hosts. A later delta
    /// releases each, once the requests that are under way have ended.
    pub fn release_partitions(self, partitions: Partitions) -> Result<()> {
        let Self { cx, hosts, .. } = self;
        cx.router.set_owned(cx.router.owned() - partitions);
        let frontier = hosts.frontier();
        for id in frontier.in_memory_where(|id, _| partitions.contains(id.partition())) {
            let abandoned = hosts.evict(id, cx)?;
            for fetch in &abandoned.robots_fetches {
                self.robots.resume_owner(fetch, Duration::ZERO, hosts, cx)?;
            }
            self.subresources.fail_abandoned(&abandoned, cx);
        }
        cx.troubles.forget_hosts(partitions);
        Ok(())
    }

    /// Call for each entry that is written to the journal. Those that a recheck reads must travel
    /// with their partition.
    pub fn note_journal_entry(&mut self, entry: &JournalEntry) -> Result<()> {
        let Some(delta) = &mut self.cx.delta else {
            return Ok(());
        };
        let (url, kind) = match &entry.event {
            JournalEvent::Refused { link, .. }
            | JournalEvent::Failed { link, .. }
            | JournalEvent::Pruned { link, .. } => (&link.url, DeltaKind::Url),
            JournalEvent::Lowered { url, .. } => (url, DeltaKind::Lowered),
            JournalEvent::Unread { url, .. } => (url, DeltaKind::Unread),
            _ => return Ok(()),
        };
        let change = UrlDelta {
            journal_line: Some(serde_json::to_string(entry)?),
            ..UrlDelta::default()
        };
        delta.add_url(kind, self.cx.config.partitioner.url_id(url).key, change);
        Ok(())
    }

    /// Takes what has changed since the last call. Every journal entry so far must have been noted.
    pub fn take_delta(mut self) -> Result<StateDelta> {
        self.collect_changes()?;
        let Self { cx, hosts, .. } = self;
        // A node without work gives back the pages that it was allowed.
        if !self.has_work_left
            && let Some(max_pages) = &mut cx.config.max_pages
        {
            *max_pages = cx.totals.pages + hosts.pages_in_flight();
        }
        let in_use: Partitions = hosts
            .frontier()
            .in_memory()
            .filter(|(_, host)| host.has_requests_under_way())
            .map(|(id, _)| id.partition())
            .collect();
        let delta = cx.delta.as_mut().context(NOT_IN_CLUSTER)?;
        let held = delta.held();
        let released = held - cx.router.owned() - in_use;
        delta.release(released, &mut cx.urls);
        let max_pages = cx.config.max_pages;
        Ok(StateDelta {
            records: delta.take_records(),
            fingerprints: delta.take_fingerprints_for_others(),
            held,
            released,
            pages_left: max_pages.map(|limit| limit.saturating_sub(cx.totals.pages)),
            wants_pages: self.has_work_left,
            counts: UrlCounts {
                queued: cx.urls.queued(),
                held: cx.urls.held(),
                failed: cx.urls.failed(),
                parked: hosts.frontier().parked_hosts(),
            },
        })
    }

    /// Moves the tables' changes into the log. Call before the held partitions change, so that
    /// nothing out of date is logged for one of them.
    fn collect_changes(&mut self) -> Result<()> {
        let cx = &mut *self.cx;
        let delta = cx.delta.as_mut().context(NOT_IN_CLUSTER)?;
        for change in cx.urls.take_changes() {
            delta.add_url_change(change);
        }
        for change in cx.scope.take_changes() {
            let value = DeltaValue::Scope(change.value);
            delta.add(change.partition, DeltaKind::Scope, change.key, value);
        }
        for (key, entry) in self.dedup.take_changes() {
            delta.add_fingerprint(key, entry);
        }
        let frontier = self.hosts.frontier_mut();
        for id in frontier.take_changed() {
            // A host without a name was only looked at.
            let bytes = frontier.peek(&cx.db, id, |host| {
                (!host.name.is_empty()).then(|| host.encode())
            })?;
            if let Some(bytes) = bytes {
                let value = DeltaValue::Host(bytes?);
                delta.add(id.partition(), DeltaKind::Host, Key::new(0, id.0), value);
            }
        }
        Ok(())
    }
}
