//! Runs a pass over the journal. The driver reads the events, and this decides what each means now.

use std::time::Duration;

use anyhow::Result;
use crawlhost_model::journal::{JournalEvent, RefusalCause};
use crawlhost_model::link::{HostId, Link, OriginId, UrlId};
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::wanted::RecheckPass;
use crate::admission::Admission;
use crate::context::Context;
use crate::frontier::origin::Permission;
use crate::hosts::Hosts;
use crate::reparse::ReparseQueue;
use crate::tables::urls::{UrlRecord, UrlState};

/// While some URL is held for its depth, pages whose depth was lowered are parsed again this often,
/// to lower the depths of their links.
const LOWERING_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Default, Serialize, Deserialize)]
pub struct Recheck {
    running: Option<RecheckPass>,
    /// The origins whose robots.txt the running pass has asked for.
    #[serde(skip)]
    refetched_robots: HashSet<(HostId, OriginId)>,
    /// The crawl's page count when it last retried, while idle, the URLs that a filter failed on.
    #[serde(skip)]
    pages_at_last_retry: Option<u64>,
}

impl Recheck {
    /// Makes a pass that an earlier run left unfinished start over.
    pub fn restart(&mut self, cx: &mut Context) {
        if let Some(pass) = self.running.take() {
            cx.rechecks.put_back(pass);
        }
    }

    /// Whether a pass is running or may yet start.
    pub fn is_pending(&self, cx: &Context) -> bool {
        self.running.is_some()
            || cx.rechecks.due().is_some()
            || cx.rechecks.may_lift_depth_limit(&cx.urls)
    }

    /// Starts a pass if one is due and could find something. Returns the offset to read from.
    pub fn start(&mut self, is_idle: bool, hosts: &Hosts, cx: &mut Context) -> Option<u64> {
        if cx.rechecks.may_lift_depth_limit(&cx.urls) {
            cx.rechecks.bring_forward(cx.now + LOWERING_INTERVAL);
        }
        let is_due = cx
            .rechecks
            .due()
            .is_some_and(|due| is_idle || due <= cx.now);
        if !is_due || self.running.is_some() || hosts.is_at_page_limit(cx) {
            return None;
        }
        // A filter that never answers must not keep the crawl from ending. So an idle crawl asks
        // again only if it has got a page since it last asked, or the filters have changed.
        if is_idle && cx.urls.holds_any(RefusalCause::Unjudged) {
            let has_progressed = self.pages_at_last_retry != Some(cx.totals.pages);
            self.pages_at_last_retry = Some(cx.totals.pages);
            if !has_progressed && !cx.rechecks.has_cause(RefusalCause::Filter) {
                cx.rechecks.remove_cause(RefusalCause::Unjudged);
            }
        }
        let has_uncaptured = cx.urls.failed() + cx.totals.pruned > 0;
        self.running = cx.rechecks.take(&cx.urls, has_uncaptured);
        self.running.as_ref().map(|pass| pass.from)
    }

    pub fn finish(&mut self) {
        self.running = None;
        self.refetched_robots.clear();
    }

    pub fn on_event(
        &mut self,
        event: JournalEvent,
        reparses: &mut ReparseQueue,
        admission: &mut Admission,
        hosts: &mut Hosts,
        cx: &mut Context,
    ) -> Result<()> {
        let Some(pass) = &self.running else {
            return Ok(());
        };
        match event {
            JournalEvent::Refused { link, cause, .. } if pass.causes.contains(&cause) => {
                self.on_refused(link, cause, admission, hosts, cx)?;
            }
            JournalEvent::Failed { link, .. } | JournalEvent::Pruned { link, .. }
                if pass.retries_uncaptured =>
            {
                if let Some((id, record)) = own_record(&link.url, cx)?
                    && matches!(record.state, UrlState::Failed | UrlState::Fetched)
                    && record.location.is_none()
                {
                    admission.enqueue(id, link, record, cx);
                }
            }
            JournalEvent::Lowered { url, depth, .. } if pass.lowered_from.is_some() => {
                // If the depth was lowered again, that has its own event.
                if let Some((id, record)) = own_record(&url, cx)?
                    && record.depth == depth
                {
                    reparses.push(id.key, &record);
                }
            }
            JournalEvent::Unread { url, .. } if pass.unread_from.is_some() => {
                if let Some((id, record)) = own_record(&url, cx)? {
                    reparses.push(id.key, &record);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn on_refused(
        &mut self,
        link: Link,
        cause: RefusalCause,
        admission: &mut Admission,
        hosts: &mut Hosts,
        cx: &mut Context,
    ) -> Result<()> {
        let Some((id, mut record)) = own_record(&link.url, cx)? else {
            return Ok(());
        };
        if cx.urls.cause_of(record.state) != Some(cause) {
            return Ok(());
        }
        if cause == RefusalCause::Robots {
            let stays_held = match hosts.permission(id.host, &link.parts(), cx)? {
                Permission::Forbidden => true,
                Permission::Unknown => self.refetch_robots(id.host, &link, hosts, cx)?,
                Permission::Allowed | Permission::Unreachable => false,
            };
            if stays_held {
                return Ok(());
            }
        }
        let mut releases = self.running.iter().flat_map(|pass| &pass.releases);
        if RefusalCause::RELEASABLE.contains(&cause)
            && releases.any(|release| release.covers(&link, &record))
        {
            record.insert(UrlRecord::RELEASED);
            record.stale = 0;
        }
        admission.admit(id, link, record, hosts, cx)
    }

    /// Fetches expired rules again, if it can. Returns whether they are on their way.
    ///
    /// Changed rules ask for another recheck, so the held URL need not go through its queue to
    /// find out.
    fn refetch_robots(
        &mut self,
        id: HostId,
        held: &Link,
        hosts: &mut Hosts,
        cx: &mut Context,
    ) -> Result<bool> {
        let origin = OriginId::of(&held.parts());
        if self.refetched_robots.contains(&(id, origin)) {
            return Ok(true);
        }
        if !hosts.frontier().has_room() {
            return Ok(false);
        }
        let host = hosts.get(id, cx)?;
        if !host.origin(origin).has_answered() {
            return Ok(false);
        }
        self.refetched_robots.insert((id, origin));
        host.request_robots(id, held);
        hosts.activate(id, cx)?;
        Ok(true)
    }
}

/// The URL's id and record, unless it is unknown or another node owns its host.
fn own_record(url: &str, cx: &mut Context) -> Result<Option<(UrlId, UrlRecord)>> {
    let id = cx.url_id(url);
    if !cx.router.owns(id.host) {
        return Ok(None);
    }
    Ok(cx.urls.get(id.key)?.map(|record| (id, record)))
}
