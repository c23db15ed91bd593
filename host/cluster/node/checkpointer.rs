//! Decides when a node makes a checkpoint, and sees each one through to the store.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use crawlhost_core::NodeActivity;
use crawlhost_engine::driver::{NodeSnapshot, NodeStatus};
use crawlhost_model::link::Partitions;

use super::session::{Fatal, Session};
use crate::checkpoint::Checkpoint;
use crate::transport::Transport;

/// The interval grows with the number of nodes, since they all write to the one cluster state.
const MIN_INTERVAL: Duration = Duration::from_secs(3);
const INTERVAL_PER_NODE: Duration = Duration::from_millis(500);
const MAX_FILE_BYTES: u64 = 256 << 20;
/// How much may be archived after a checkpoint, before fetching waits for the next.
const MAX_UNSHIPPED_BYTES: u64 = 4 * MAX_FILE_BYTES;

/// What a checkpoint that is in the store means for the node.
pub struct Committed {
    pub released: Partitions,
    /// The most pages that the node may now have fetched in all.
    pub page_limit: Option<u64>,
}

pub struct Checkpointer {
    /// A checkpoint that has been begun, and is not in the store yet.
    pending: Option<Checkpoint>,
    last_commit: Instant,
    /// How much of the node's journal the store has.
    journal_shipped: u64,
    cache_bytes: u64,
}

impl Checkpointer {
    pub fn new(cache_bytes: u64) -> Self {
        Self {
            pending: None,
            last_commit: Instant::now(),
            journal_shipped: 0,
            cache_bytes,
        }
    }

    /// Whether to start a checkpoint. `has_news` says that the node has changes that no checkpoint
    /// has. `is_handing_over` says that others wait for its partitions.
    pub fn is_due(
        &self,
        status: &NodeStatus,
        has_news: bool,
        is_handing_over: bool,
        session: &Session,
    ) -> bool {
        let state = &session.state;
        let interval = MIN_INTERVAL.max(INTERVAL_PER_NODE * state.members.len() as u32);
        let elapsed = self.last_commit.elapsed();
        let can_get_pages = state.max_pages.is_none() || state.grantable_pages(session.node, 0) > 0;
        // The crawl can end only once every node has said that it is out of work.
        let has_run_out = has_news && status.activity != NodeActivity::Busy;
        let is_urgent = is_handing_over || has_run_out || (status.lacks_pages && can_get_pages);
        let is_file_full = status.file_size >= MAX_FILE_BYTES.min(self.cache_bytes / 4).max(1);
        is_file_full || (has_news && elapsed >= interval) || (is_urgent && elapsed >= interval / 6)
    }

    /// Turns a snapshot into a checkpoint. The snapshot exists nowhere else, so a failure is fatal.
    pub fn begin(
        &mut self,
        snapshot: NodeSnapshot,
        actions_applied: u64,
        transport: &mut Transport,
        session: &mut Session,
    ) {
        match self.make(snapshot, actions_applied, transport, session) {
            Ok(checkpoint) => self.pending = Some(checkpoint),
            Err(error) => session.fatal = Some(Fatal::Failed(error)),
        }
    }

    fn make(
        &self,
        mut snapshot: NodeSnapshot,
        actions_applied: u64,
        transport: &mut Transport,
        session: &Session,
    ) -> Result<Checkpoint> {
        let member = session.member()?;
        let [current_file, _] = member.files;
        transport.enqueue(
            std::mem::take(&mut snapshot.messages),
            &session.state,
            member.mailbox,
        )?;
        transport.begin_checkpoint();
        Checkpoint::new(
            snapshot,
            current_file,
            self.journal_shipped,
            actions_applied,
            &session.dir,
        )
    }

    /// Puts the pending checkpoint in the store, if there is one. After a failure, call it again.
    pub fn commit(
        &mut self,
        transport: &mut Transport,
        session: &mut Session,
    ) -> Result<Option<Committed>> {
        let Some(checkpoint) = &mut self.pending else {
            return Ok(None);
        };
        let Session {
            node,
            nats,
            dir,
            store,
            ..
        } = &*session;
        let Some(state) = checkpoint.commit(*node, nats, transport, dir, store)? else {
            session.fatal = Some(Fatal::Evicted);
            bail!("this node was given up for dead");
        };
        session.state = state;
        let released = checkpoint.delta.released;
        let pages = checkpoint.totals.pages;
        // Allow at least one byte, or a node with a tiny `--cache-size` would never fetch.
        let room = (self.cache_bytes / 2).clamp(1, MAX_UNSHIPPED_BYTES);
        let archive_limit = checkpoint.totals.archive_bytes + room;
        session.permit.set_archive_limit(archive_limit);
        self.journal_shipped = checkpoint.journal_end();
        self.pending = None;
        self.last_commit = Instant::now();

        let member = session.member()?;
        let is_stored = |number| !member.files.contains(&number);
        if let Err(error) = session.dir.trim_cache(self.cache_bytes / 2, is_stored) {
            tracing::warn!("cannot trim the cache: {error:#}");
        }
        Ok(Some(Committed {
            released,
            page_limit: session.state.max_pages.map(|_| pages + member.allowance),
        }))
    }
}
