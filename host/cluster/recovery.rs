//! Brings NATS into line with the store, before a node joins.
//!
//! If NATS has lost its latest writes, or all of them, the crawl goes on from the latest copy of
//! the roster in the store. That copy names all of the state, and the mail that may not have
//! arrived.

use std::path::Path;

use anyhow::{Result, bail};
use crawlhost_model::link::PARTITIONS;
use crawlhost_store::{DEFAULT_RETRY_FOR, RemoteStore, StoreOwner};

use crate::lease::{self, EVICTION_DELAY};
use crate::membership::ClusterState;
use crate::migration;
use crate::nats::Nats;
use crate::roster::copies;
use crate::roster::value::{self, Versioned};

/// Nodes may have been given numbers that the store never heard of, and may yet use them. A restore
/// skips more numbers than there can be of those.
const SKIPPED_FILES: u32 = 4 * PARTITIONS as u32;
const SKIPPED_CHECKPOINTS: u64 = 1_000_000;
/// The first wait may see the last uploads of nodes that have just lost NATS.
const MAX_WAITS: usize = 2;

/// Returns once NATS has the crawl that the store has, in the current format. `scratch` is a folder
/// for temporary files.
pub fn prepare(nats: &Nats, store: &RemoteStore, scratch: &Path) -> Result<()> {
    let url = &store.bucket.url;
    let owner = store.owner()?;
    if let Some(StoreOwner::Machine(_)) = owner {
        bail!("{url} holds one machine's crawl; give the cluster another --store");
    }
    // The store is read first, since it gets its first checkpoint only after NATS has.
    let has_copy = copies::latest_sequence(&store.bucket, DEFAULT_RETRY_FOR)? > 0;
    let state = restore_if_behind(nats, store)?;
    // This is repeated at each join, in case a restore was cut short.
    if let (Some(skipped), Some(_)) = (&state.skipped, &owner) {
        store.void_checkpoints(skipped.start - 1, skipped.end, DEFAULT_RETRY_FOR)?;
    }
    // Another node may have begun the crawl since the owner was read.
    if owner.is_none() && state.sequence > 0 && store.owner()?.is_none() {
        bail!(
            "{url} is empty, but NATS knows a crawl that was stored there; restore it, or give another --store"
        );
    }
    if state.needs_migration() {
        return migration::upgrade(nats, store, scratch);
    }
    let is_unknown_to_nats = owner.is_some() && !has_copy && state.sequence == 0;
    if is_unknown_to_nats && store.has_checkpoints()? && value::read(nats)?.revision == 0 {
        bail!(
            "{url} holds a crawl of crawlhost 0.1.0, which can go on only with the NATS server \
             that it began with; give that --cluster, or another --store"
        );
    }
    Ok(())
}

/// Returns the state that NATS has afterwards.
fn restore_if_behind(nats: &Nats, store: &RemoteStore) -> Result<ClusterState> {
    let url = &store.bucket.url;
    let mut waited_for = Vec::new();
    loop {
        let copy = copies::latest(&store.bucket)?;
        let current = value::read(nats)?;
        let Some(copy) = copy.filter(|copy| copy.sequence > current.state.sequence) else {
            return Ok(current.state);
        };
        if copy.members.is_empty() || waited_for.contains(&copy.sequence) {
            restore(copy, &current, nats, store)?;
            continue;
        }
        if waited_for.len() == MAX_WAITS {
            bail!(
                "the crawl in {url} is running with another NATS server; give that --cluster, or stop its nodes"
            );
        }
        if !value::prove_latest(nats, &current)? {
            continue;
        }
        // Its nodes may still be fetching, until their leases run out. If they use another NATS,
        // the store gets a new copy meanwhile.
        for member in copy.members.values() {
            lease::delete(nats, member.lease_id)?;
        }
        if waited_for.is_empty() {
            tracing::info!(
                "NATS is behind the store. Waiting for the leases of earlier nodes to run out."
            );
        }
        waited_for.push(copy.sequence);
        std::thread::sleep(EVICTION_DELAY);
    }
}

/// Puts a copy of the roster in NATS, without its members. This does nothing if another node has
/// changed the value since `current` was read.
fn restore(
    mut state: ClusterState,
    current: &Versioned,
    nats: &Nats,
    store: &RemoteStore,
) -> Result<()> {
    for (node, member) in state.members.clone() {
        if let Some(checkpoint) = member.checkpoint {
            store.confirm_checkpoint(checkpoint.sequence, checkpoint.file, DEFAULT_RETRY_FOR)?;
        }
        state.remove_member(node);
    }
    state.skipped = Some(state.sequence + 1..state.sequence + SKIPPED_CHECKPOINTS);
    state.sequence += SKIPPED_CHECKPOINTS;
    state.skip_files(SKIPPED_FILES);
    state.mailbox_count = state.mailbox_count.max(current.state.mailbox_count);
    state.store.clone_from(&store.bucket.url);
    if value::replace(nats, &state, current.revision)?.is_some() {
        tracing::warn!(
            "NATS lacked some or all of the crawl in {}, which goes on from its last checkpoints there",
            state.store
        );
        copies::write(&store.bucket, &state, DEFAULT_RETRY_FOR)?;
    }
    Ok(())
}
