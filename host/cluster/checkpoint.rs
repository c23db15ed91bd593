//! Makes what a node has done count. Each step can be made again after a failure.
//!
//! The order is the protocol: letters are sent, files are uploaded, the roster names them, a mark in the store says
//! so to those who have only the store, and last the letters that were read are acknowledged.

use std::ops::Range;
use std::time::Duration;

use anyhow::Result;
use crawlhost_archive::RemoteFiles;
use crawlhost_core::{NodeActivity, StateDelta, Totals};
use crawlhost_engine::crawl_dir::CrawlDir;
use crawlhost_engine::driver::NodeSnapshot;
use crawlhost_store::RemoteStore;

use crate::Nats;
use crate::membership::{ClusterState, FencingToken};
use crate::segment::{SegmentFile, SegmentWriter};
use crate::segment_list::Segment;
use crate::transport::Transport;

/// The node comes back to it, and has other things to see to meanwhile.
pub const ONE_TRY: Duration = Duration::from_nanos(1);

pub struct Checkpoint {
    /// Of its archive file, and so its own.
    pub number: u32,
    journal: Range<u64>,
    state: Option<SegmentFile>,
    pub handover: StateDelta,
    pub totals: Totals,
    activity: (NodeActivity, u64),
    is_uploaded: bool,
}

impl Checkpoint {
    /// `heard` is the orders that had been carried out before it was sealed.
    pub fn new(
        sealed: NodeSnapshot,
        number: u32,
        journal_from: u64,
        heard: u64,
        folder: &CrawlDir,
    ) -> Result<Self> {
        let NodeSnapshot {
            mark,
            mut handover,
            activity,
            totals,
            ..
        } = sealed;
        let records = std::mem::take(&mut handover.records);
        let state = (!records.is_empty()).then(|| {
            let mut builder = SegmentWriter::new(folder)?;
            records
                .into_iter()
                .try_for_each(|record| builder.push(&record.over(None)))?;
            builder.finish()
        });
        let (journal, state, activity) = (
            journal_from..mark.journal,
            state.transpose()?,
            (activity, heard),
        );
        Ok(Self {
            number,
            journal,
            state,
            handover,
            totals,
            activity,
            is_uploaded: false,
        })
    }

    pub fn journal_end(&self) -> u64 {
        self.journal.end
    }

    /// `None` if the node is no longer a member, in which case none of it counts.
    pub fn commit(
        &mut self,
        term: FencingToken,
        nats: &Nats,
        mail: &mut Transport,
        folder: &CrawlDir,
        depot: &RemoteStore,
    ) -> Result<Option<ClusterState>> {
        mail.send()?;
        if !self.is_uploaded {
            self.upload(folder, depot, ONE_TRY)?;
            self.is_uploaded = true;
        }
        let roster = nats.amend(|roster| Ok(self.enter(roster, term)))?;
        let Some((sequence, number)) = roster
            .members
            .get(&term)
            .and_then(|member| member.checkpoint)
        else {
            return Ok(None);
        };
        depot.confirm(sequence, number, ONE_TRY)?;
        mail.acknowledge().map(|()| Some(roster))
    }

    fn upload(&self, folder: &CrawlDir, depot: &RemoteStore, patience: Duration) -> Result<()> {
        let archive = folder.archive();
        if let Some((name, _)) = archive.local_files()?.get(&self.number) {
            depot.replace(name, Some(&archive.folder.join(name)), patience)?;
        }
        if !self.journal.is_empty() {
            let name = RemoteStore::journal_name(self.number.into());
            depot.bucket.put_file(
                &name,
                &folder.journal(),
                Some(self.journal.clone()),
                patience,
            )?;
        }
        self.state
            .iter()
            .try_for_each(|state| state.upload(&depot.bucket, patience))
    }

    /// Returns whether that changed the roster.
    fn enter(&self, roster: &mut ClusterState, term: FencingToken) -> bool {
        if roster
            .members
            .get(&term)
            .is_none_or(|member| member.files[0] != self.number)
        {
            return false;
        }
        let StateDelta {
            held,
            released,
            allowance,
            wants_pages,
            counts,
            ..
        } = self.handover;
        roster.checkpoints += 1;
        let (next_file, sequence, kept) = (
            roster.next_file(),
            roster.checkpoints,
            allowance.unwrap_or(0),
        );
        roster.members.entry(term).and_modify(|member| {
            (member.files, member.checkpoint) =
                ([member.files[1], next_file], Some((sequence, self.number)));
            (member.totals, member.activity, member.lot.counts) =
                (self.totals.clone(), self.activity, counts);
            // It has claimed partitions that it has not taken over yet.
            if member.lot.partitions != held {
                member.activity.0 = NodeActivity::Busy;
            }
            self.state.iter().for_each(|it| {
                member.lot.chain.push(Segment {
                    id: it.id,
                    size: it.size,
                    partitions: held,
                })
            });
        });
        // A limit may have been lowered since it was given what it has kept.
        let kept = kept.min(roster.pages_for(term));
        let granted = if wants_pages {
            roster.grant(term, kept)
        } else {
            0
        };
        roster
            .members
            .entry(term)
            .and_modify(|member| member.allowance = kept + granted);
        roster.release(term, released);
        true
    }
}
