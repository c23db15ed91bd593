//! Upgrades a cluster from format 1, which crawlhost 0.1.0 wrote.
//!
//! That kept the settings in the roster, and each fingerprint in the partition of its page. The
//! upgrade only adds to the state, and takes effect with one write to NATS. So one that is cut short
//! can simply be made again.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use crawlhost_core::{DeltaKey, DeltaRecord};
use crawlhost_store::{Bucket, DEFAULT_RETRY_FOR, RemoteStore, StoreOwner};

use crate::membership::ClusterState;
use crate::nats::Nats;
use crate::roster::{copies, value};
use crate::segment::{self, SegmentFile, SegmentWriter};
use crate::segment_list::Segment;
use crate::{lease, settings};

/// Fingerprints are sorted in memory, this many at a time.
const RECORDS_PER_SEGMENT: usize = 1 << 20;

pub fn upgrade(nats: &Nats, store: &RemoteStore, scratch: &Path) -> Result<()> {
    loop {
        let mut current = value::read(nats)?;
        let state = &mut current.state;
        if !state.needs_migration() {
            return Ok(());
        }
        ensure!(
            !lease::any_is_alive(nats, state.members.values())?,
            "nodes of crawlhost 0.1.0 are running this crawl; stop them all with Ctrl-C, and then start this version on each"
        );
        tracing::info!("Upgrading the crawl from the format of crawlhost 0.1.0.");
        // A node that was only frozen must not keep its partitions by renewing its lease.
        for member in state.members.values() {
            lease::delete(nats, member.lease_id)?;
        }
        relocate_fingerprints(state, &store.bucket, scratch)?;
        let text = state.take_format_1_settings();
        state.settings = Some(settings::upload_text(&store.bucket, &text)?);
        state.sequence += 1;
        store.set_owner(&StoreOwner::Cluster)?;
        if value::replace(nats, state, current.revision)?.is_some() {
            return copies::write(&store.bucket, state, DEFAULT_RETRY_FOR);
        }
    }
}

/// Copies each fingerprint to the partition of its hash. Merges drop the old records in time.
fn relocate_fingerprints(state: &mut ClusterState, bucket: &Bucket, scratch: &Path) -> Result<()> {
    let mut files = Vec::new();
    let mut records = BTreeMap::new();
    for assignment in state.assignments() {
        segment::merge(bucket, assignment.segments.as_slice(), |record| {
            if let Some(moved) = record.relocated() {
                records.insert(moved.name, moved);
            }
            if records.len() >= RECORDS_PER_SEGMENT {
                files.push(upload(std::mem::take(&mut records), bucket, scratch)?);
            }
            Ok(())
        })?;
    }
    if !records.is_empty() {
        files.push(upload(records, bucket, scratch)?);
    }
    for assignment in state.assignments_mut() {
        for (id, size) in &files {
            assignment.segments.push(Segment {
                id: *id,
                size: *size,
                partitions: assignment.partitions,
            });
        }
    }
    Ok(())
}

/// Stores records as a segment, and returns its ID and size.
fn upload(
    records: BTreeMap<DeltaKey, DeltaRecord>,
    bucket: &Bucket,
    scratch: &Path,
) -> Result<(u64, u64)> {
    let mut writer = SegmentWriter::new(scratch)?;
    for record in records.values() {
        writer.push(record)?;
    }
    let file: SegmentFile = writer.finish()?;
    file.upload(bucket, DEFAULT_RETRY_FOR)?;
    Ok((file.id, file.size))
}
