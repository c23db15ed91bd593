//! Moves a node's partitions towards the share that it should have.

use std::collections::BTreeSet;
use std::io::{BufReader, BufWriter, Read, Seek, Write};
use std::time::Duration;

use anyhow::Result;
use crawlhost_core::Event;
use crawlhost_engine::driver::{DriverHandle, PartitionChange};
use crawlhost_engine::error::Stopped;
use crawlhost_model::journal::Action;
use crawlhost_model::link::Partitions;
use crawlhost_model::link::rank::Ranks;
use crawlhost_store::Bucket;
use crawlhost_util::format::count;

use super::job::BackgroundJob;
use super::session::{Fatal, Session};
use crate::objects::StoredObject;
use crate::roster::RolledBack;
use crate::segment;
use crate::segment_list::SegmentList;

/// How many records or links go to the driver in one request.
const BATCH_SIZE: usize = 4096;

pub struct PartitionMover {
    /// The partitions that the core owns, or will once the takeover ends.
    owned: Partitions,
    /// The `owned` partitions, and the ones that the core has given up but no checkpoint has
    /// released yet.
    held: Partitions,
    /// The partitions of the takeover that is under way.
    incoming: Partitions,
    takeover: BackgroundJob<()>,
    /// True while `--release` waits for the held URLs to be taken over.
    is_release_pending: bool,
    quiet: bool,
}

impl PartitionMover {
    pub fn new(release: bool, quiet: bool) -> Self {
        Self {
            owned: Partitions::default(),
            held: Partitions::default(),
            incoming: Partitions::default(),
            takeover: BackgroundJob::idle(),
            is_release_pending: release,
            quiet,
        }
    }

    pub fn is_taking_over(&self) -> bool {
        !self.incoming.is_empty()
    }

    /// Whether other nodes wait for a checkpoint to release some partitions.
    pub fn is_handing_over(&self) -> bool {
        self.held != self.owned
    }

    /// The partitions whose whole state is in the core.
    pub fn loaded(&self) -> Partitions {
        self.held - self.incoming
    }

    pub fn owns_all(&self) -> bool {
        self.owned - self.incoming == Partitions::ALL
    }

    /// Fails if the roster has forgotten that the node claimed some of its partitions.
    pub fn check_still_assigned(&self, session: &Session) -> Result<()> {
        let forgotten = self.owned - session.member()?.assignment.partitions;
        if !forgotten.is_empty() {
            return Err(RolledBack.into());
        }
        Ok(())
    }

    pub fn on_released(&mut self, partitions: Partitions) {
        self.held = self.held - partitions;
    }

    pub fn step(&mut self, driver: &DriverHandle, session: &mut Session) -> Result<()> {
        self.finish_takeover(driver, session)?;
        // A node that is on its way out hands everything over at once, as it ends.
        if self.is_taking_over() || session.fatal.is_some() || session.member()?.is_leaving {
            return Ok(());
        }
        let node = session.node;
        let target = session.member()?.share;
        let surplus = self.owned - target;
        if !surplus.is_empty() {
            driver.change_partitions(PartitionChange::Release(surplus))?;
            self.owned = self.owned - surplus;
        }
        let can_claim = session
            .state
            .free
            .iter()
            .any(|free| !(free.partitions & target).is_empty());
        if can_claim {
            session.state = session.roster.update(|state| Ok(state.claim(node)))?;
        }
        // Compare with the cluster state, and not with the result of the claim. A claim that timed
        // out may still have succeeded.
        let new = session.member()?.assignment.partitions - self.held;
        if !new.is_empty() {
            self.start_takeover(new, driver, session)?;
        }
        Ok(())
    }

    fn finish_takeover(&mut self, driver: &DriverHandle, session: &mut Session) -> Result<()> {
        match self.takeover.take_result() {
            Some(Err(error)) if error.is::<Stopped>() => return Err(error),
            Some(Err(error)) => {
                session.fatal = Some(Fatal::Failed(error.context("cannot take partitions over")))
            }
            Some(Ok(())) => {
                self.incoming = Partitions::default();
                if self.is_release_pending {
                    self.is_release_pending = false;
                    driver.apply_now(Event::Control(Action::Release(None)))?;
                }
            }
            None => {}
        }
        Ok(())
    }

    fn start_takeover(
        &mut self,
        partitions: Partitions,
        driver: &DriverHandle,
        session: &Session,
    ) -> Result<()> {
        driver.change_partitions(PartitionChange::RefreshSince(session.state.refresh_since))?;
        if !self.quiet {
            tracing::info!(
                "Taking over {}.",
                count(partitions.len().into(), "partition")
            );
        }
        let assignment = &session.member()?.assignment;
        let segments = assignment.segments.restricted_to(partitions);
        let saved_ranks = assignment.ranks.clone();
        let ranks = session.ranks.clone();
        let bucket = session.bucket().clone();
        let spool = tempfile::tempfile_in(session.dir.scratch()?)?;
        let driver = driver.clone();
        self.takeover.start("takeover", move || {
            load_ranks(&saved_ranks, &bucket, &ranks)?;
            take_over(partitions, &segments, &bucket, spool, &driver)
        })?;
        self.incoming = partitions;
        self.owned = self.owned | partitions;
        self.held = self.held | partitions;
        Ok(())
    }
}

/// Takes in the ranks that the partitions' earlier owners saved, before their links are scored.
fn load_ranks(ids: &BTreeSet<u64>, bucket: &Bucket, ranks: &Ranks) -> Result<()> {
    for id in ids {
        if let Some(encoded) = bucket.get(&StoredObject::Ranks(*id).name(), Duration::MAX)? {
            ranks.merge(&encoded);
        }
    }
    Ok(())
}

/// Gives the core the partitions' records, and then their queued links.
///
/// The links wait in `spool` meanwhile. Fetching starts with the first of them, so it waits only
/// for the tables, and not for the queues.
fn take_over(
    partitions: Partitions,
    segments: &SegmentList,
    bucket: &Bucket,
    spool: std::fs::File,
    driver: &DriverHandle,
) -> Result<()> {
    let mut spool = BufWriter::new(spool);
    let mut link_count = 0;
    let mut records = Vec::new();
    segment::merge(bucket, segments.as_slice(), |mut record| {
        if let Some(link) = record.take_link() {
            spool.write_all(&u32::try_from(link.len())?.to_le_bytes())?;
            spool.write_all(&link)?;
            link_count += 1;
        }
        records.push(record);
        if records.len() >= BATCH_SIZE {
            driver
                .change_partitions(PartitionChange::ImportRecords(std::mem::take(&mut records)))?;
        }
        Ok(())
    })?;
    driver.change_partitions(PartitionChange::ImportRecords(records))?;
    driver.change_partitions(PartitionChange::TakeOver(partitions))?;

    let mut spool = BufReader::new(spool.into_inner()?);
    spool.rewind()?;
    for done in (0..link_count).step_by(BATCH_SIZE) {
        let size = BATCH_SIZE.min(link_count - done);
        let links = (0..size)
            .map(|_| read_link(&mut spool))
            .collect::<Result<_>>()?;
        let mut has_room = driver.change_partitions(PartitionChange::Requeue(links))?;
        while !has_room {
            std::thread::sleep(Duration::from_millis(5));
            has_room = driver.change_partitions(PartitionChange::Requeue(Vec::new()))?;
        }
    }
    Ok(())
}

fn read_link(spool: &mut impl Read) -> Result<Vec<u8>> {
    let mut len = [0; 4];
    spool.read_exact(&mut len)?;
    let mut link = vec![0; u32::from_le_bytes(len) as usize];
    spool.read_exact(&mut link)?;
    Ok(link)
}
