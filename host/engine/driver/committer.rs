//! Makes a commit durable, on a thread of its own so that the crawl never waits for a sync.
//!
//! The order is the protocol: the archive, then the journal, then the state. So neither of the later
//! two ever speaks of something that a power cut could take from an earlier one.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use crawlhost_archive::journal::JournalWriter;
use crawlhost_model::link::rank::Ranks;
use crawlhost_state::WriteBatch;
use crossbeam_channel::Sender;

use super::messages::Message;
use super::pool::spawn;
use super::report::Report;

pub struct Commit {
    pub archives: Vec<Arc<File>>,
    pub frames: Vec<u8>,
    pub batch: WriteBatch,
    /// With the file to keep them in, now and then.
    pub ranks: Option<(Arc<Ranks>, PathBuf)>,
    pub report: (Report, PathBuf),
}

/// One commit at a time.
pub struct Committer {
    commits: Sender<Commit>,
    started: Instant,
    busy: bool,
    /// To be told when the next commit is on disk.
    pub waiters: Vec<Sender<()>>,
    told_of_this: Vec<Sender<()>>,
}

impl Committer {
    pub fn start(mut journal: JournalWriter, outbox: Sender<Message>) -> Result<Self> {
        let (commits, queue) = crossbeam_channel::unbounded();
        spawn("commit", outbox, move |outbox| {
            for Commit {
                archives,
                frames,
                batch,
                ranks,
                report: (report, report_path),
            } in queue
            {
                let write = || {
                    archives
                        .iter()
                        .try_for_each(|file| crawlhost_archive::sync(file))
                        .context("cannot sync the archive")?;
                    journal.append(&frames)?;
                    batch.apply().context("cannot write the state")?;
                    // It is not worth a sync: without it, `status` only takes longer.
                    let scratch = report_path.with_added_extension("new");
                    std::fs::write(&scratch, serde_json::to_vec(&report)?)
                        .and_then(|()| std::fs::rename(&scratch, &report_path))
                        .with_context(|| format!("cannot write {}", report_path.display()))?;
                    ranks.map_or(Ok(()), |(ranks, path)| ranks.save(&path))
                };
                let _ = outbox.send(Message::Committed(write()));
            }
            Ok(())
        })?;
        Ok(Self {
            commits,
            started: Instant::now(),
            busy: false,
            waiters: Vec::new(),
            told_of_this: Vec::new(),
        })
    }

    pub fn begin(&mut self, commit: Commit) {
        debug_assert!(!self.busy);
        self.told_of_this = std::mem::take(&mut self.waiters);
        (self.started, self.busy) = (Instant::now(), self.commits.send(commit).is_ok());
    }

    pub fn finished(&mut self, result: Result<()>) -> Result<()> {
        self.busy = false;
        result.map(|()| {
            self.told_of_this
                .drain(..)
                .for_each(|waiter| _ = waiter.send(()))
        })
    }

    pub fn is_busy(&self) -> bool {
        self.busy
    }

    pub fn since_start(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn busy_for(&self) -> Duration {
        if self.busy {
            self.since_start()
        } else {
            Duration::ZERO
        }
    }
}
