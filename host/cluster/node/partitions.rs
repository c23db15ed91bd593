//! Moves a node's partitions towards the share that it should have.

use std::io::{BufReader, BufWriter, Read, Seek, Write};
use std::time::Duration;

use anyhow::Result;
use crawlhost_core::Event;
use crawlhost_engine::driver::{DriverHandle, PartitionChange};
use crawlhost_engine::error::Stopped;
use crawlhost_model::journal::Action;
use crawlhost_model::link::Partitions;
use crawlhost_store::Bucket;
use crawlhost_util::format::count;

use super::job::BackgroundJob;
use super::session::{Fatal, Session};
use crate::segment_list::SegmentList;
use crate::{assignment, segment};

/// How many records or links go to the driver in one request.
const BATCH_SIZE: usize = 4096;

pub struct PartitionMover {
    /// The partitions that the core owns, or will once the takeover ends.
    owned: Partitions,
    /// The `owned` partitions, and the ones that the core has given up but no checkpoint has
    /// released yet.
    held: Partitions,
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
            takeover: BackgroundJob::idle(),
            is_release_pending: release,
            quiet,
        }
    }

    pub fn is_taking_over(&self) -> bool {
        self.takeover.is_running()
    }

    /// Whether other nodes wait for a checkpoint to release some partitions.
    pub fn is_handing_over(&self) -> bool {
        self.held != self.owned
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
        let target = assignment::target_partitions(&session.state, node);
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
            session.state = session.nats.update_state(|state| {
                Ok(state.claim(node, assignment::target_partitions(state, node)))
            })?;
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
            Some(Ok(())) if self.is_release_pending => {
                self.is_release_pending = false;
                driver.apply_now(Event::Control(Action::Release(None)))?;
            }
            Some(Ok(())) | None => {}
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
        let segments = session
            .member()?
            .assignment
            .segments
            .restricted_to(partitions);
        let bucket = session.store.bucket.clone();
        let spool = tempfile::tempfile_in(session.dir.scratch()?)?;
        let driver = driver.clone();
        self.takeover.start("takeover", move || {
            take_over(partitions, &segments, &bucket, spool, &driver)
        })?;
        self.owned = self.owned | partitions;
        self.held = self.held | partitions;
        Ok(())
    }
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
