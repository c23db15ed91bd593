//! Decides when a node makes a checkpoint, and sees each one through to the store.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use crawlhost_core::NodeActivity;
use crawlhost_engine::crawl_dir::CacheSize;
use crawlhost_engine::driver::{NodeSnapshot, NodeStatus};
use crawlhost_model::link::Partitions;

use super::session::{Fatal, Session};
use crate::checkpoint::{Checkpoint, SavedRanks, write_segment};
use crate::member::Progress;

/// However large the cache, fetching waits once this much is in no checkpoint.
const MAX_UNSHIPPED_BYTES: u64 = 1 << 30;
/// The log of messages is kept in memory until it is uploaded.
const MAX_MAIL_LOG_BYTES: usize = 16 << 20;
/// How often the ranks are saved, besides when partitions move. A death loses the links that were
/// counted since then, which affects only the order of fetching.
const RANKS_INTERVAL: Duration = Duration::from_mins(5);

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
    ranks_due: Instant,
    /// How much of the node's journal the store has.
    journal_shipped: u64,
    cache: CacheSize,
}

impl Checkpointer {
    pub fn new(cache: CacheSize) -> Self {
        Self {
            pending: None,
            last_commit: Instant::now(),
            ranks_due: Instant::now() + RANKS_INTERVAL,
            journal_shipped: 0,
            cache,
        }
    }

    /// Whether to start a checkpoint. `is_handing_over` says that others wait for some of the
    /// node's partitions.
    pub fn is_due(
        &self,
        status: &NodeStatus,
        progress: Progress,
        is_handing_over: bool,
        session: &Session,
    ) -> Result<bool> {
        let state = &session.state;
        let reported = session.member()?.progress;
        let has_news = status.has_changes
            || progress != reported
            || session.sender.has_changes()
            || session.receiver.has_unacknowledged();
        // The crawl can end only once every node has said that it is out of work.
        let has_run_out = has_news && progress.activity != NodeActivity::Busy;
        let can_get_pages = state.max_pages.is_none() || state.grantable_pages(session.node, 0) > 0;
        let is_urgent = is_handing_over
            || has_run_out
            || (status.lacks_pages && can_get_pages)
            || progress.prune != reported.prune;
        let is_full = status.file_size >= self.cache.file_bytes()
            || session.sender.unlogged_bytes() >= MAX_MAIL_LOG_BYTES;
        let interval = state.checkpoint_interval();
        let elapsed = self.last_commit.elapsed();
        Ok(is_full || (has_news && elapsed >= interval) || (is_urgent && elapsed >= interval / 6))
    }

    pub fn save_ranks_with_next(&mut self) {
        self.ranks_due = Instant::now();
    }

    /// Turns a snapshot into a checkpoint. The snapshot exists nowhere else, so a failure is fatal.
    pub fn begin(
        &mut self,
        snapshot: NodeSnapshot,
        progress: Progress,
        is_taking_over: bool,
        session: &mut Session,
    ) {
        match self.make(snapshot, progress, is_taking_over, session) {
            Ok(checkpoint) => self.pending = Some(checkpoint),
            Err(error) => session.fatal = Some(Fatal::Failed(error)),
        }
    }

    fn make(
        &mut self,
        snapshot: NodeSnapshot,
        progress: Progress,
        is_taking_over: bool,
        session: &mut Session,
    ) -> Result<Checkpoint> {
        let mut delta = snapshot.delta;
        let fingerprints = std::mem::take(&mut delta.fingerprints);
        session.sender.enqueue(snapshot.messages, &session.state)?;
        let mail = session
            .sender
            .begin_checkpoint(fingerprints, &session.state)?;
        session.receiver.begin_checkpoint();

        let mut ranks = None;
        let are_ranks_due = !delta.released.is_empty() || self.ranks_due <= Instant::now();
        if are_ranks_due && !delta.held.is_empty() {
            self.ranks_due = Instant::now() + RANKS_INTERVAL;
            ranks = Some(SavedRanks {
                id: fastrand::u64(..),
                encoded: session.ranks.encode()?.into(),
                is_complete: !is_taking_over,
            });
        }
        Ok(Checkpoint {
            file_number: session.member()?.files.current,
            journal: self.journal_shipped..snapshot.boundary.journal,
            segment: write_segment(std::mem::take(&mut delta.records), &session.dir)?,
            totals: snapshot.totals,
            is_uploaded: false,
            delta,
            mail,
            ranks,
            progress,
        })
    }

    /// Puts the pending checkpoint in the store, if there is one. After a failure, call it again.
    pub fn commit(&mut self, session: &mut Session) -> Result<Option<Committed>> {
        let Some(mut checkpoint) = self.pending.take() else {
            return Ok(None);
        };
        session.state = match checkpoint.commit(session.node, &session.roster, &session.dir) {
            Ok(Some(state)) => state,
            Ok(None) => {
                session.fatal = Some(Fatal::Evicted);
                bail!("this node was given up for dead");
            }
            Err(error) => {
                self.pending = Some(checkpoint);
                return Err(error);
            }
        };
        self.journal_shipped = checkpoint.journal.end;
        self.last_commit = Instant::now();
        session.sender.on_committed(checkpoint.mail);
        if let Err(error) = session.receiver.acknowledge() {
            tracing::debug!("{error:#}; some messages will come again");
        }

        let room = self.cache.unsent_bytes().min(MAX_UNSHIPPED_BYTES);
        session
            .permit
            .set_archive_limit(checkpoint.totals.archive_bytes + room);
        let member = session.member()?;
        let is_stored = |number| !member.files.contains(number);
        if let Err(error) = session.dir.trim_cache(self.cache.kept_bytes(), is_stored) {
            tracing::warn!("cannot trim the cache: {error:#}");
        }
        let page_limit = checkpoint.totals.pages + member.allowance;
        Ok(Some(Committed {
            released: checkpoint.delta.released,
            page_limit: session.state.max_pages.map(|_| page_limit),
        }))
    }
}
