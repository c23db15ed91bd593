//! Lets `prune` change a cluster's archive, whether or not nodes are running.
//!
//! The roster tells the nodes of the prune. From then on they store a payload again instead of
//! referring to an old capture. Once each has made a checkpoint, the store shows all the old captures
//! that are needed.

use std::time::{Duration, Instant, SystemTime};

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

const REPORT_INTERVAL: Duration = Duration::from_secs(15);
const POLL_INTERVAL: Duration = Duration::from_millis(250);

pub struct ClusterPruner {
    roster: Roster,
    id: u64,
}

impl ClusterPruner {
    /// Returns once no node can add a reference to a capture from before the cutoff.
    pub(crate) fn begin(roster: Roster, cutoff: Time) -> Result<Self> {
        let id = fastrand::u64(..);
        let pruner = Self { roster, id };
        pruner.commit(|state| {
            // An earlier prune may still be rewriting a file, so its cutoff goes on holding.
            let cutoff = state
                .prune
                .map_or(cutoff, |earlier| earlier.cutoff.max(cutoff));
            state.prune = Some(Prune { id, cutoff });
            Ok(true)
        })?;
        let mut detector = FailureDetector::default();
        let mut report_at = Instant::now() + REPORT_INTERVAL;
        while !retry_while_unavailable(PATIENCE, || pruner.have_all_nodes_heard(&mut detector))? {
            if Instant::now() >= report_at {
                report_at += REPORT_INTERVAL;
                let nodes = pruner.awaited_nodes(&*pruner.roster.recent()?).join(", ");
                tracing::info!("Waiting for a checkpoint from {nodes}.");
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        Ok(pruner)
    }

    /// Names the nodes that have made no checkpoint since they heard of this prune.
    fn awaited_nodes(&self, state: &ClusterState) -> Vec<String> {
        let mut awaited = Vec::new();
        for (node, member) in &state.members {
            // A node that is reading its seeds has fetched nothing yet.
            if member.unread_seeds.is_empty() && member.progress.prune != Some(self.id) {
                awaited.push(format!("node {node} on {}", member.name));
            }
        }
        awaited
    }

    /// If the last nodes have died, nobody else would remove them, and so this does.
    fn have_all_nodes_heard(&self, detector: &mut FailureDetector) -> Result<bool> {
        let state = self.roster.current()?;
        self.check_not_overtaken(&state)?;
        if !self.awaited_nodes(&state).is_empty() {
            detector.evict(&self.roster, &state, None)?;
            return Ok(false);
        }
        // The markers of the latest checkpoints may still be on their way.
        self.roster.copy_to_store(&state)?;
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

    /// Fails if another prune has begun since this one did.
    pub fn check_turn(&self) -> Result<()> {
        self.check_not_overtaken(&*retry_while_unavailable(PATIENCE, || {
            self.roster.current()
        })?)
    }

    fn check_not_overtaken(&self, state: &ClusterState) -> Result<()> {
        ensure!(
            state.prune.is_some_and(|prune| prune.id == self.id),
            "another prune of this crawl has begun; nothing is lost, so run this one again afterwards"
        );
        Ok(())
    }

    fn commit(&self, mut change: impl FnMut(&mut ClusterState) -> Result<bool>) -> Result<u64> {
        let commit = || self.roster.commit(&mut change);
        Ok(retry_while_unavailable(PATIENCE, commit)?.sequence)
    }

    /// Adds events to the crawl's journal, and tells the owner of each URL that loses its capture.
    pub fn journal(&self, events: Vec<JournalEvent>) -> Result<()> {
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
        self.commit(|state| Ok(state.prune.take_if(|prune| prune.id == self.id).is_some()))?;
        self.roster.tidy_up();
        Ok(())
    }
}
