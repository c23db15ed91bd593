//! Lets `prune` change a cluster's archive, whether or not nodes are running.
//!
//! The roster tells the nodes of the prune. From then on they store a payload again sooner than
//! refer to an old capture. Once each has made a checkpoint, the store shows all the old captures
//! that are needed.

use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use crawlhost_archive::journal::JournalEncoder;
use crawlhost_core::HostMessage;
use crawlhost_model::journal::JournalEvent;
use crawlhost_store::{DEFAULT_RETRY_FOR, RemoteStore};
use crawlhost_util::clock::{Time, timestamp};

use crate::eviction::FailureDetector;
use crate::mail::log::LogWriter;
use crate::membership::{ClusterState, Prune};
use crate::nats::{PATIENCE, retry_while_unavailable};
use crate::roster::Roster;

const POLL_INTERVAL: Duration = Duration::from_millis(250);

pub struct ClusterPruner {
    roster: Roster,
    prune: Prune,
}

impl ClusterPruner {
    /// Returns once no node can add a reference to a capture from before the cutoff.
    pub(crate) fn begin(roster: Roster, cutoff: Time) -> Result<Self> {
        let prune = Prune {
            id: fastrand::u64(..),
            cutoff,
        };
        let pruner = Self { roster, prune };
        pruner.commit(|state| {
            state.prune = Some(prune);
            Ok(true)
        })?;
        let mut detector = FailureDetector::default();
        while !retry_while_unavailable(PATIENCE, || pruner.have_all_nodes_heard(&mut detector))? {
            std::thread::sleep(POLL_INTERVAL);
        }
        Ok(pruner)
    }

    /// If the last nodes have died, nobody else would remove them, and so this does.
    fn have_all_nodes_heard(&self, detector: &mut FailureDetector) -> Result<bool> {
        let state = self.roster.current()?;
        self.check_not_overtaken(&state)?;
        // A node that is reading its seeds has fetched nothing yet.
        let mut fetching = state
            .members
            .values()
            .filter(|member| member.unread_seeds.is_empty());
        if !fetching.all(|member| member.progress.prune == Some(self.prune.id)) {
            detector.evict(&self.roster, &state, None)?;
            return Ok(false);
        }
        // The markers of the latest checkpoints may still be on their way.
        self.roster.copy_to_store(&state, DEFAULT_RETRY_FOR)?;
        for last in state
            .members
            .values()
            .filter_map(|member| member.checkpoint)
        {
            self.roster
                .store
                .confirm_checkpoint(last.sequence, last.file, DEFAULT_RETRY_FOR)?;
        }
        Ok(true)
    }

    fn check_not_overtaken(&self, state: &ClusterState) -> Result<()> {
        ensure!(
            state.prune == Some(self.prune),
            "another prune of this crawl has begun; nothing is lost, so run this one again afterwards"
        );
        Ok(())
    }

    fn commit(&self, mut change: impl FnMut(&mut ClusterState) -> Result<bool>) -> Result<u64> {
        let commit = || self.roster.commit(DEFAULT_RETRY_FOR, &mut change);
        Ok(retry_while_unavailable(PATIENCE, commit)?.checkpoints)
    }

    /// Adds events to the crawl's journal, and tells the owner of each URL that loses its capture.
    pub fn journal(&self, events: Vec<JournalEvent>) -> Result<()> {
        if events.is_empty() {
            let state = retry_while_unavailable(PATIENCE, || self.roster.current())?;
            return self.check_not_overtaken(&state);
        }
        let store = &self.roster.store;
        let mut mail = LogWriter::new(&store.bucket);
        let mut journal = JournalEncoder::new(0)?;
        let now = timestamp(SystemTime::now());
        for event in events {
            if let JournalEvent::Pruned { link, place } = &event {
                mail.push(HostMessage::Pruned {
                    link: link.clone(),
                    location: *place,
                })?;
            }
            journal.push(&now, event)?;
        }
        let logs = mail.finish()?;
        let (frames, _) = journal.take()?;

        // This is a checkpoint that has only a part of the journal.
        let mut file_number = 0;
        let sequence = self.commit(|state| {
            self.check_not_overtaken(state)?;
            file_number = state.allocate_file();
            state.add_mail_logs(&logs);
            Ok(true)
        })?;
        let name = RemoteStore::journal_name(file_number.into());
        store.bucket.put(&name, frames, DEFAULT_RETRY_FOR)?;
        store.confirm_checkpoint(sequence, file_number, DEFAULT_RETRY_FOR)
    }

    /// Lets the nodes refer to old captures again. If a prune is cut short they never do, which
    /// costs one more copy of each old payload that they fetch again.
    pub fn finish(self) -> Result<()> {
        self.commit(|state| Ok(state.prune.take_if(|prune| *prune == self.prune).is_some()))?;
        self.roster.tidy_up();
        Ok(())
    }
}
