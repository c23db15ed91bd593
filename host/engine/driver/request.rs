//! What other threads can ask of a running driver. Each request carries the channel for its reply.

use anyhow::Result;
use crawlhost_core::{
    DedupEntry, DedupKey, DeltaRecord, Event, Failure, HostMessage, HostReport, HostView,
    NodeActivity, StateDelta, Totals, UrlRecord, UrlStatus,
};
use crawlhost_model::input::HostSearch;
use crawlhost_model::link::Partitions;
use crawlhost_state::Db;
use crawlhost_store::url_index::IndexEntry;
use crawlhost_util::clock::Time;
use crossbeam_channel::Sender;

use crate::status::{Charts, Progress, Report, StopReason};

pub type Reply<T> = Sender<Result<T>>;

pub struct HandleRequest {
    /// True if the request must wait until the state has caught up with the archive and journal.
    pub needs_state: bool,
    pub kind: RequestKind,
}

pub enum RequestKind {
    Report(Reply<Report>),
    Charts(Reply<Charts>),
    Progress(Reply<Progress>),
    Hosts(Vec<String>, Reply<Vec<HostView>>),
    Host(String, Reply<Option<HostReport>>),
    FindHosts {
        search: HostSearch,
        limit: usize,
        reply: Reply<FoundHosts>,
    },
    Failures(Reply<Vec<Failure>>),
    /// The reply comes when the run has ended.
    WatchEnd(Reply<LastLook>),
    DbSnapshot(Reply<Db>),
    BlockedAs(String, Reply<Option<String>>),
    UrlRecord(String, Reply<Option<UrlRecord>>),
    UrlStatus(String, Reply<UrlStatus>),
    /// The reply says whether the core has room for more.
    Apply(Box<Event>, Reply<bool>),
    /// The reply comes once the next commit is on disk.
    Commit(Reply<()>),
    Stop(StopReason, Reply<()>),
    SetPruneCutoff(Option<Time>, Reply<()>),

    // For a store or a cluster.
    FileSize(Reply<u64>),
    FinishFile(Reply<ArchiveBoundary>),
    NodeStatus(Reply<NodeStatus>),
    DedupEntries(Vec<DedupKey>, Reply<Vec<Option<DedupEntry>>>),
    NodeSnapshot {
        next_file: u32,
        reply: Reply<NodeSnapshot>,
    },
    /// The reply says whether the core has room for more.
    ChangePartitions(PartitionChange, Reply<bool>),
}

impl RequestKind {
    /// Whether it may be answered after the last commit.
    pub fn is_for_last_look(&self) -> bool {
        matches!(
            self,
            Self::Report(_)
                | Self::Charts(_)
                | Self::Hosts(..)
                | Self::FindHosts { .. }
                | Self::Failures(_)
        )
    }
}

/// While this lasts, and for two seconds at most, a driver whose run has ended still tells of its
/// totals, hosts and failures.
pub struct LastLook {
    /// Why the run has ended.
    pub reason: StopReason,
    #[expect(dead_code, reason = "the driver waits for its drop")]
    pub(super) look: Sender<()>,
}

/// The hosts that the driver finds without a search of the database.
pub struct FoundHosts {
    pub in_trouble: Vec<HostView>,
    pub has_unlisted_trouble: bool,
    /// The active hosts with the longest queues.
    pub busiest: Vec<HostView>,
    /// A snapshot, in which to look for the others.
    pub db: Db,
}

/// A change to what a node of a cluster owns or may do. The core's `Partitioning` explains each.
pub enum PartitionChange {
    ImportRecords(Vec<DeltaRecord>),
    TakeOver(Partitions),
    Requeue(Vec<Vec<u8>>),
    Release(Partitions),
    AllowPages(Option<u64>),
    RefreshSince(Option<Time>),
}

/// A point up to which the archive's files are finished.
pub struct ArchiveBoundary {
    pub next_file: u32,
    /// The journal's length, once the next commit is on disk.
    pub journal: u64,
    pub archive_bytes: u64,
    /// On one machine with a store, the captures since the last boundary, for the store's index.
    pub captures: Vec<IndexEntry>,
}

/// What a node needs to know of its driver in each round.
pub struct NodeStatus {
    /// For other nodes, each with its partition.
    pub messages: Vec<(u16, HostMessage)>,
    pub activity: NodeActivity,
    pub has_changes: bool,
    pub has_room: bool,
    pub lacks_pages: bool,
    /// The size of the archive file that captures go to now.
    pub file_size: u64,
}

/// All that a node has done since its last snapshot. The archive's finished files and the journal
/// agree with it.
pub struct NodeSnapshot {
    pub boundary: ArchiveBoundary,
    pub delta: StateDelta,
    pub messages: Vec<(u16, HostMessage)>,
    pub activity: NodeActivity,
    pub totals: Totals,
    /// True if no request is under way.
    pub has_no_requests: bool,
}
