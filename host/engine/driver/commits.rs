//! When to commit, and what goes into a commit.

use std::time::{Duration, SystemTime};

use anyhow::Result;
use crawlhost_core::CommitPoint;
use crawlhost_util::clock::{Time, timestamp};

use super::committer::Commit;
use super::messages::Message;
use super::{Driver, trace};

const COMMIT_INTERVAL: Duration = Duration::from_secs(1);
/// A kill costs the ranks this much of the crawl, which only blurs the order.
pub const RANKS_INTERVAL: Duration = Duration::from_mins(5);

impl Driver {
    /// Returns whether the crawl is over instead.
    pub(super) fn commit_if_due(&mut self, now: Time) -> Result<bool> {
        let out_of_work = if self.network.is_some() {
            self.core.is_idle()
        } else {
            self.core.is_settled()
        };
        let done =
            out_of_work && self.backlog.is_empty() && !self.core.awaits_revisits() && !self.stays;
        let is_awaited = !self.committer.waiters.is_empty();
        if !self.committer.is_busy()
            && (done || is_awaited || self.committer.since_start() >= COMMIT_INTERVAL)
        {
            let may_review = self.backlog.is_empty() && self.network.is_some();
            self.pending_review = may_review.then(|| self.core.next_review(now)).flatten();
            if done && self.pending_review.is_none() {
                return Ok(true);
            }
            if self.changed || is_awaited || self.pending_review.is_some() {
                self.commit()?;
            }
        }
        Ok(false)
    }

    /// Events get their time here, and reach the disk with the next commit.
    pub(super) fn stamp_events(&mut self) -> Result<()> {
        if !self.core.has_events() {
            return Ok(());
        }
        let at = timestamp(SystemTime::now());
        for event in self.core.take_events() {
            trace::event(&event);
            let entry = crawlhost_model::journal::JournalEntry {
                at: at.clone(),
                event,
            };
            self.core.note(&entry)?;
            self.journal.push_entry(&entry)?;
        }
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        self.stamp_events()?;
        let (frames, journal) = self.journal.take()?;
        let checkpoint = self.backlog.recovered_to().unwrap_or(CommitPoint {
            archive: self.writer.end(),
            journal,
        });
        let batch = self.core.commit(checkpoint)?;
        let ranks = (self.ranks_due <= self.clock.now()).then(|| {
            self.ranks_due = self.clock.now() + RANKS_INTERVAL;
            (self.threads.ranks(), self.folder.ranks())
        });
        let report = (self.report()?.at_rest(), self.folder.report());
        self.committer.begin(Commit {
            archives: self.writer.take_unsynced()?,
            frames,
            batch,
            ranks,
            report,
        });
        self.changed = false;
        Ok(())
    }

    /// Commits what is in hand, and waits for the disk.
    pub(super) fn finish(&mut self) -> Result<()> {
        self.await_commit()?;
        self.ranks_due = Time(0);
        self.commit()?;
        self.await_commit()?;
        self.registry.persist()
    }

    /// Whatever else arrives meanwhile is left for the next run, to which the state still owes it.
    fn await_commit(&mut self) -> Result<()> {
        while self.committer.is_busy() {
            if let Message::Committed(result) = self.inbox.recv()? {
                self.committer.finished(result)?;
            }
        }
        Ok(())
    }
}
