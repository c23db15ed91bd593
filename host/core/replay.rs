//! Brings the state up to date with the journal, at a start or in a repair.

use anyhow::Result;
use crawlhost_model::journal::{Action, JournalEvent, RefusalCause};
use crawlhost_model::link::{CaptureLocation, Link, LinkKind};
use crawlhost_util::clock::parse_w3c;

use crate::admission::Admission;
use crate::capture::{settle, terms, views};
use crate::context::Context;
use crate::frontier::shapes::Ruling;
use crate::hosts::Hosts;
use crate::recheck::wanted::Release;
use crate::tables::urls::{UrlRecord, UrlState};

/// Applies a journal event whose frame starts at `offset`. Applying one twice does no harm.
pub fn apply(
    event: JournalEvent,
    offset: u64,
    admission: &mut Admission,
    hosts: &mut Hosts,
    cx: &mut Context,
) -> Result<()> {
    match event {
        JournalEvent::Seed(url) => admission.add_seed(url, hosts, cx)?,
        JournalEvent::Failed { link, error } => {
            let id = cx.url_id(&link.url);
            if cx.record_or_new(id, &link)?.location.is_none() {
                settle::fail(id, &link, &error, hosts, cx)?;
                hosts.schedule(id.host, cx)?;
            }
        }
        JournalEvent::Refused {
            link,
            cause,
            detail,
        } => {
            let id = cx.url_id(&link.url);
            let mut record = cx.record_or_new(id, &link)?;
            // A URL that is queued will meet the rule again when its turn comes.
            if matches!(record.state, UrlState::Dropped | UrlState::Held(_)) {
                record.set_journal_offset(offset);
                let state = cx.urls.held_state(cause, &detail, &link.url, offset);
                cx.urls.set_state(id.key, record, state);
            }
        }
        JournalEvent::Queued { link } => {
            let id = cx.url_id(&link.url);
            let record = cx.record_or_new(id, &link)?;
            if matches!(record.state, UrlState::Dropped | UrlState::Held(_)) {
                admission.enqueue(id, link, record, cx);
            }
        }
        JournalEvent::Closed { host, until } => {
            if let Some(until) = parse_w3c(&until)
                && until > cx.now
            {
                let host = hosts.get(cx.host_id(&host), cx)?;
                host.politeness.close_until(until, cx.now);
            }
        }
        JournalEvent::Terms { url, terms, .. } => terms::save(&url, &terms, cx)?,
        JournalEvent::Shape {
            host,
            shape,
            is_view,
            samples,
        } => {
            let ruling = Ruling {
                shape,
                is_view,
                samples,
            };
            views::replay(&host, ruling, hosts, cx)?;
        }
        JournalEvent::Walled { wall, .. } => cx.totals.count_error(wall.name()),
        JournalEvent::Control(action) => apply_control(&action, offset, hosts, cx)?,
        JournalEvent::Pruned { link, place } => forget_capture(&link, place, hosts, cx)?,
        JournalEvent::Lowered { .. } => cx.rechecks.note_lowered(offset),
        JournalEvent::Unread { .. } => cx.rechecks.note_unread(offset),
        _ => {}
    }
    Ok(())
}

/// Applies a `ctl` command that was given when the journal had the length `offset`.
pub fn apply_control(
    action: &Action,
    offset: u64,
    hosts: &mut Hosts,
    cx: &mut Context,
) -> Result<()> {
    let frontier = hosts.frontier_mut();
    match action {
        Action::Pause => cx.controls.set_paused(true),
        Action::Resume => cx.controls.set_paused(false),
        // Queues need no change, since every request is checked just before it is made.
        Action::Block(domain) => cx.controls.block(domain),
        Action::Unblock(domain) => {
            cx.controls.unblock(domain);
            cx.recheck_now(&[RefusalCause::Blocked]);
            frontier.recall_parked(&mut cx.db, Some(domain))?;
        }
        Action::Release(domain) => {
            let release = Release::new(domain.clone(), offset);
            cx.rechecks.add_release(release, cx.now);
            frontier.recall_parked(&mut cx.db, domain.as_deref())?;
        }
        // These are kept in the settings, or do not outlast the run.
        Action::Stop | Action::Set { .. } | Action::Load { .. } | Action::Unload(_) => {}
    }
    Ok(())
}

/// Notes that a capture was pruned. Its URL stays fetched, so that only a revisit fetches it again.
pub fn forget_capture(
    link: &Link,
    location: CaptureLocation,
    hosts: &mut Hosts,
    cx: &mut Context,
) -> Result<()> {
    let id = cx.url_id(&link.url);
    let mut record = cx.record_or_new(id, link)?;
    if record.location == Some(location) {
        record.location = None;
        cx.set_needs_browser(id.key, &mut record, false)?;
    }
    let is_being_revisited = record.state == UrlState::Queued && record.has(UrlRecord::REVISIT);
    if link.kind == LinkKind::Subresource || is_being_revisited {
        cx.urls.update(id.key, record);
    } else if record.location.is_none() {
        settle::settle(id, link, &mut record, hosts, cx)?;
        cx.urls.set_state(id.key, record, UrlState::Fetched);
        cx.totals.pruned += 1;
    }
    Ok(())
}
