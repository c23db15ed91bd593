//! Makes a commit durable, on a thread of its own so that the crawl never waits for a sync.
//!
//! The order matters: first the archive, then the journal, then the state. So after a power cut,
//! the journal and the state never refer to data that was lost.

use std::fs::File;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use crawlhost_archive::journal::JournalWriter;
use crawlhost_core::CommitPoint;
use crawlhost_model::link::rank::Ranks;
use crawlhost_state::WriteBatch;
use crossbeam_channel::Sender;

use super::message::Message;
use super::outbox::Outbox;
use crate::crawl_dir::CrawlDir;
use crate::status::Report;
use crate::thread::JoinOnDrop;

pub struct Commit {
    /// The files that have been written to since the last commit.
    pub archive_files: Vec<Arc<File>>,
    pub journal_frames: Vec<u8>,
    pub state: WriteBatch,
    pub point: CommitPoint,
    pub report: Report,
    /// Given only now and then, since the ranks are large.
    pub ranks: Option<Arc<Ranks>>,
}

pub struct Committer {
    commits: Sender<Commit>,
    _thread: JoinOnDrop,
}

impl Committer {
    /// Without a folder to make durable, only the journal is written, which a recheck reads.
    pub fn start(
        mut journal: JournalWriter,
        dir: Option<CrawlDir>,
        outbox: &Outbox,
    ) -> Result<Self> {
        let (commits, queue) = crossbeam_channel::unbounded();
        let thread = outbox.spawn("commit", move |outbox| {
            for commit in queue {
                let result = match &dir {
                    Some(dir) => write(commit, &mut journal, dir),
                    None => journal.append(&commit.journal_frames),
                };
                outbox.send(Message::Committed(result));
            }
            Ok(())
        })?;
        Ok(Self {
            commits,
            _thread: thread,
        })
    }

    /// The driver gets [`Message::Committed`] once the commit is on disk.
    pub fn submit(&self, commit: Commit) -> Result<()> {
        let result = self.commits.send(commit);
        result.map_err(|_| anyhow!("the commit thread has ended; run the same command to resume"))
    }
}

fn write(commit: Commit, journal: &mut JournalWriter, dir: &CrawlDir) -> Result<()> {
    for file in &commit.archive_files {
        crawlhost_archive::sync(file).context("cannot sync the archive")?;
    }
    journal.append(&commit.journal_frames)?;
    commit.state.apply().context("cannot write the state")?;
    dir.save_commit_point(commit.point)?;
    commit.report.save(dir)?;
    if let Some(ranks) = commit.ranks {
        ranks.save(&dir.ranks())?;
    }
    Ok(())
}
