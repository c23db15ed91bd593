//! Writes the records of a partition that another node had into this node's tables.

use anyhow::{Context as _, Result};
use crawlhost_model::journal::{JournalEntry, JournalEvent};
use crawlhost_model::link::{HostId, Key};
use crawlhost_util::clock::Time;

use super::record::{DeltaKey, DeltaKind, DeltaRecord, DeltaValue};
use crate::context::Context;
use crate::frontier::host::Host;
use crate::frontier::origin::Origin;
use crate::hosts::Hosts;
use crate::tables::dedup::DedupIndex;
use crate::tables::revisits::DueRevisit;
use crate::tables::urls::{UrlRecord, UrlState};

pub const DAMAGED: &str = "a checkpoint in the store is damaged";

/// Adopts one record, and returns the journal entry that came with it. A page that was last
/// visited before `refreshes_since` is due at once.
pub fn adopt(
    record: DeltaRecord,
    refreshes_since: Option<Time>,
    dedup: &mut DedupIndex,
    hosts: &mut Hosts,
    cx: &mut Context,
) -> Result<Option<JournalEntry>> {
    let DeltaKey { kind, key, .. } = record.name;
    // The key of a host's or its rules' record holds the host's id.
    let host_id = HostId(key.mixed_bits());
    match record.value {
        DeltaValue::Scope(value) => cx.scope.adopt(key, value),
        DeltaValue::Content(entry) => dedup.adopt(key, entry),
        DeltaValue::Rules(origin, rules) => {
            Origin::new(origin).adopt_rules(&mut cx.db, host_id, &rules)?;
        }
        DeltaValue::Host(bytes) => {
            let host = Host::decode(&bytes).context(DAMAGED)?;
            hosts
                .frontier_mut()
                .adopt(&mut cx.db, host_id, host, cx.now)?;
            hosts.update_trouble(host_id, cx)?;
        }
        DeltaValue::Url(url) => {
            let entry: Option<JournalEntry> = match url.journal_line {
                Some(line) => Some(serde_json::from_str(&line).context(DAMAGED)?),
                None => None,
            };
            let event = entry.as_ref().map(|entry| &entry.event);
            match (kind, url.record) {
                (DeltaKind::Url, Some(record)) => {
                    adopt_url(key, record, event, refreshes_since, cx)?
                }
                (DeltaKind::Lowered, _) => cx.rechecks.note_lowered(cx.journal_offset()),
                (DeltaKind::Unread, _) => cx.rechecks.note_unread(cx.journal_offset()),
                _ => {}
            }
            return Ok(entry);
        }
    }
    Ok(None)
}

fn adopt_url(
    key: Key,
    mut record: UrlRecord,
    event: Option<&JournalEvent>,
    refreshes_since: Option<Time>,
    cx: &mut Context,
) -> Result<()> {
    // Offsets in the journal, and the index in `UrlState::Held`, differ from node to node.
    let offset = cx.journal_offset();
    match event {
        Some(_) => record.set_journal_offset(offset),
        None => record.clear_journal_offset(),
    }
    if let UrlState::Held(_) = record.state {
        record.state = match event {
            Some(JournalEvent::Refused {
                link,
                cause,
                detail,
            }) => cx.urls.held_state(*cause, detail, &link.url, offset),
            _ => UrlState::Dropped,
        };
    }
    if let Some(JournalEvent::Pruned { .. }) = event {
        cx.totals.pruned += 1;
    }
    cx.urls.adopt(key, record);
    if let Some(delta) = &mut cx.delta {
        delta.count(key, record.state, 1);
    }

    let can_be_revisited =
        record.location.is_some() && record.visited > 0 && record.state != UrlState::Queued;
    if !can_be_revisited {
        return Ok(());
    }
    let revisit = DueRevisit::new(key, record.generation);
    if refreshes_since.is_some_and(|since| record.visited <= since.as_seconds()) {
        cx.revisits.push_forced(&mut cx.db, revisit)
    } else {
        cx.revisits.push_unplanned(&mut cx.db, revisit)
    }
}
