//! The steps that end a URL's time in the frontier, whatever its result.

use anyhow::Result;
use crawlhost_model::journal::JournalEvent;
use crawlhost_model::link::{Link, LinkKind, UrlId};

use super::outcome::{self, Problem};
use crate::context::Context;
use crate::hosts::Hosts;
use crate::tables::urls::{UrlRecord, UrlState};

/// Removes the URL from its host's pending URLs, and counts it as a page if this is its first
/// result.
pub fn settle(
    id: UrlId,
    link: &Link,
    record: &mut UrlRecord,
    hosts: &mut Hosts,
    cx: &mut Context,
) -> Result<()> {
    hosts.remove_pending(id, cx)?;
    let host = hosts.get(id.host, cx)?;
    if link.kind.is_counted() && record.insert(UrlRecord::COUNTED) {
        host.pages += 1;
        cx.totals.pages += 1;
    }
    if !host.politeness.is_failing() {
        host.times_parked = 0;
    }
    Ok(())
}

/// Gives up on a URL. Returns whether the failure is its result, which it is unless the URL has
/// an earlier capture.
pub fn fail(
    id: UrlId,
    link: &Link,
    error: &str,
    hosts: &mut Hosts,
    cx: &mut Context,
) -> Result<bool> {
    let mut record = cx.record_or_new(id, link)?;
    drop_subresource_capture(&link.url, &mut record, cx);
    settle(id, link, &mut record, hosts, cx)?;
    let problem = Some(Problem::of_failure(error));
    outcome::note(id, link, problem, &mut record, hosts, cx)?;
    record.visited = cx.now.as_seconds();
    if record.journal_offset().is_none() {
        record.set_journal_offset(cx.journal_offset());
    }
    let has_capture = record.location.is_some();
    if has_capture {
        cx.schedule_revisit(id.key, &mut record, cx.now)?;
    }
    // The crawler guessed this URL, so it does not count as a failed one.
    let state = if link.kind == LinkKind::Guess && !has_capture {
        UrlState::Dropped
    } else {
        UrlState::Failed
    };
    cx.urls.set_state(id.key, record, state);
    Ok(!has_capture)
}

/// Drops the capture that was made for the browser, if the URL has one. Call before the URL gets
/// another result.
pub fn drop_subresource_capture(url: &str, record: &mut UrlRecord, cx: &mut Context) {
    if !record.has(UrlRecord::SUBRESOURCE) {
        return;
    }
    record.set(UrlRecord::SUBRESOURCE, false);
    record.visited = 0;
    if let Some(location) = record.location.take() {
        cx.events.push(JournalEvent::Replaced {
            url: url.into(),
            place: Some(location),
        });
    }
}
