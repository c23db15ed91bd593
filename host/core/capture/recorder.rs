//! Compares a page with the rest of the crawl before it is archived, and records it afterwards.

use anyhow::Result;
use crawlhost_model::journal::JournalEvent;
use crawlhost_model::link::{CaptureLocation, Key, Link, LinkKind, UrlId, UrlParts};
use crawlhost_model::page::ParsedPage;
use crawlhost_model::request::ActiveRequest;
use crawlhost_state::Db;
use crawlhost_util::clock::Time;

use super::outcome::{self, Problem};
use super::settle;
use crate::admission::detours;
use crate::context::Context;
use crate::dispatch::failure::is_transient;
use crate::hosts::Hosts;
use crate::reparse::ReparseQueue;
use crate::tables::dedup::{DedupIndex, DedupKey};
use crate::tables::urls::{UrlRecord, UrlState};
use crate::totals::Totals;

/// Where and when a response was archived.
pub struct CaptureInfo {
    pub location: CaptureLocation,
    /// The bytes that it takes in the archive.
    pub size: u64,
    /// The key by which an identical body is found, if the body may be shared.
    pub payload: Option<Key>,
    /// When the request started.
    pub at: Time,
}

/// An archived response, with what was parsed from it.
pub struct ParsedCapture {
    pub id: UrlId,
    pub link: Link,
    pub info: CaptureInfo,
    pub page: ParsedPage,
}

impl ParsedCapture {
    /// Whether the page differs from its last visit. `None` for a first visit.
    pub(crate) fn has_changed(&self) -> Option<bool> {
        let history = self.page.annotations.history.as_ref()?;
        Some(history.latest().changed)
    }
}

pub struct Recorder {
    dedup: DedupIndex,
}

impl Recorder {
    pub fn open(db: &Db) -> Result<Self> {
        let dedup = DedupIndex::open(db)?;
        Ok(Self { dedup })
    }

    pub fn dedup(&self) -> &DedupIndex {
        &self.dedup
    }

    pub fn dedup_mut(&mut self) -> &mut DedupIndex {
        &mut self.dedup
    }

    /// Returns the keys that [`Self::annotate`] would look up in vain, and that another node of a
    /// cluster may have entries for.
    pub fn unknown_keys(
        &mut self,
        link: &Link,
        payload: Option<Key>,
        page: &ParsedPage,
    ) -> Result<Vec<DedupKey>> {
        let mut keys = Vec::new();
        if link.kind.is_counted()
            && let Some(payload) = payload
        {
            let is_copy = self.dedup.original(payload)?.is_some() && page.rendered.is_none();
            if is_copy {
                return Ok(keys);
            }
            keys.push(DedupKey::Payload(payload));
        }
        if let Some(fingerprint) = &page.fingerprint
            && link.kind != LinkKind::Guess
        {
            keys.extend(DedupIndex::text_keys(fingerprint));
        }
        self.dedup.unknown(keys)
    }

    /// Fills in the page's annotations. Returns the location of a near-duplicate, if it has one.
    pub fn annotate(
        &mut self,
        request: &mut ActiveRequest,
        payload: Option<Key>,
        page: &mut ParsedPage,
        hosts: &mut Hosts,
        cx: &mut Context,
    ) -> Result<Option<CaptureLocation>> {
        let ActiveRequest { id, link, .. } = request;
        let annotations = &mut page.annotations;
        // Only pages are deduplicated. Otherwise a page's original could be a file, such as a
        // robots.txt, that exports leave out.
        if link.kind.is_counted()
            && let Some(payload) = payload
        {
            annotations.original = self.dedup.original(payload)?;
        }
        if matches!(link.kind, LinkKind::Robots | LinkKind::Subresource) {
            return Ok(None);
        }
        let record = cx.urls.get(id.key)?;
        annotations.replaces = record.and_then(|record| record.location);
        // Only a revisit may refer to the capture that it replaces.
        if link.previous.is_none() && annotations.original == annotations.replaces {
            annotations.original = None;
        }
        if let Some(record) = record {
            lower_depths(link, page, record.depth);
        }

        let Some(fingerprint) = &page.fingerprint else {
            return Ok(None);
        };
        if link.kind == LinkKind::Guess {
            return Ok(None);
        }
        let catch_all = hosts.get(id.host, cx)?.catch_all;
        // Many hosts answer every path with their home page, which is still a page.
        let is_home = link.kind == LinkKind::Seed || link.parts().target == "/";
        page.annotations.soft_404 =
            !is_home && catch_all.is_some() && catch_all == fingerprint.outline;
        if page.is_copy() {
            return Ok(None);
        }
        self.dedup.near_duplicate(id.host, fingerprint)
    }

    /// Makes the capture its URL's result, and returns the URL's record.
    pub fn record(
        &mut self,
        capture: &ParsedCapture,
        reparses: &mut ReparseQueue,
        hosts: &mut Hosts,
        cx: &mut Context,
    ) -> Result<UrlRecord> {
        let ParsedCapture {
            id,
            link,
            info,
            page,
        } = capture;
        let mut record = cx.record_or_new(*id, link)?;
        replace_result(capture, &mut record, cx);
        record.depth = record.depth.min(link.provenance.depth);
        record.stale = page.annotations.stale;
        if !page.is_unmodified {
            cx.set_needs_browser(id.key, &mut record, page.needs_browser)?;
        }
        settle::settle(*id, link, &mut record, hosts, cx)?;
        // Format 2 counted error pages without flagging them, and they must not count twice.
        let is_old_error_page = capture.has_changed() == Some(false)
            && page.status >= 400
            && !record.has(UrlRecord::WENT_WRONG);
        if is_old_error_page {
            record.set(UrlRecord::ERROR_PAGE, true);
        }
        outcome::note(
            *id,
            link,
            Problem::of_page(link, page),
            &mut record,
            hosts,
            cx,
        )?;
        if is_worth_revisiting(capture, &record, cx)? {
            cx.schedule_revisit(id.key, &mut record, info.at)?;
        }
        if page.status < 300 {
            // Once the cookie has expired, the site may redirect to this URL again to set a new
            // one. Clearing the flag lets the crawl follow that redirect.
            record.set(UrlRecord::COOKIE, false);
        }
        if let Some(has_changed) = capture.has_changed()
            && !link.is_tdmrep()
        {
            let was_prompted = link
                .previous
                .as_ref()
                .is_some_and(|previous| previous.prompted);
            let is_doubted =
                !has_changed && (was_prompted || record.has(UrlRecord::LASTMOD_UNRELIABLE));
            record.set(UrlRecord::LASTMOD_UNRELIABLE, is_doubted);
            cx.totals.revisits += 1;
            cx.totals.changes += u64::from(has_changed);
        }

        let is_guess = link.kind == LinkKind::Guess;
        let state = if page.is_redirect {
            UrlState::Redirected
        } else if is_transient(page.status) && !is_guess {
            UrlState::Failed
        } else {
            UrlState::Fetched
        };
        cx.urls.set_state(id.key, record, state);
        if state == UrlState::Fetched && !is_guess && capture.has_changed().is_none() {
            count_page(page, &mut cx.totals);
        }
        self.learn_from_content(capture, reparses, hosts, cx)?;
        Ok(record)
    }

    /// Feeds the indexes that find duplicates, soft 404s and traps.
    fn learn_from_content(
        &mut self,
        capture: &ParsedCapture,
        reparses: &mut ReparseQueue,
        hosts: &mut Hosts,
        cx: &mut Context,
    ) -> Result<()> {
        let ParsedCapture {
            id,
            link,
            info,
            page,
        } = capture;
        let annotations = &page.annotations;
        if let Some(payload) = info.payload
            && annotations.original.is_none()
            && link.kind.is_counted()
        {
            self.dedup.add_original(payload, info.location);
        }
        let Some(fingerprint) = &page.fingerprint else {
            return Ok(());
        };
        let host = hosts.get(id.host, cx)?;
        if link.kind == LinkKind::Guess {
            // A guessed URL, such as /sitemap.xml, gave a page. So this is the host's soft 404.
            host.catch_all = fingerprint.outline;
            cx.totals.catch_all_hosts += 1;
            cx.events.push(JournalEvent::CatchAll {
                host: link.parts().host.into(),
            });
            return Ok(());
        }
        if annotations.history.is_none() {
            host.trap_stats
                .add_page(&link.parts(), annotations.stale > 0);
        }
        if !page.is_copy() && annotations.near_duplicate_of.is_none() {
            self.dedup.add_text(id.host, fingerprint, info.location);
        }
        if annotations.stale == 0
            && let Some(referrer) = &link.referrer
        {
            clear_staleness(referrer, reparses, hosts, cx)?;
        }
        Ok(())
    }
}

/// Lowers the depths of the page and its links, if a shorter path to it was found while it was in
/// flight.
fn lower_depths(link: &mut Link, page: &mut ParsedPage, known_depth: u16) {
    let gain = link.provenance.depth.saturating_sub(known_depth);
    link.provenance.depth -= gain;
    for outlink in &mut page.links {
        let depth = &mut outlink.link.provenance.depth;
        *depth = depth.saturating_sub(gain);
    }
}

/// Points the record at the new capture, and journals the capture or failure that it replaces.
fn replace_result(capture: &ParsedCapture, record: &mut UrlRecord, cx: &mut Context) {
    let url = &capture.link.url;
    let location = capture.info.location;
    settle::drop_subresource_capture(url, record, cx);
    let had_failed = record.location.is_none() && record.visited > 0;
    let replaced = record.location.filter(|old| *old != location);
    record.location = Some(location);
    if replaced.is_some() || had_failed {
        cx.events.push(JournalEvent::Replaced {
            url: url.clone(),
            place: replaced,
        });
    }
}

fn is_worth_revisiting(
    capture: &ParsedCapture,
    record: &UrlRecord,
    cx: &mut Context,
) -> Result<bool> {
    let ParsedCapture { id, link, page, .. } = capture;
    // A site can add a tdmrep.json at any time, so even a missing one is revisited.
    if link.is_tdmrep() {
        return Ok(true);
    }
    let is_wrong_guess =
        link.kind == LinkKind::Guess && (page.status != 200 || page.fingerprint.is_some());
    Ok(!is_wrong_guess && !detours::is_outside_scope(id.host, link, record, cx)?)
}

fn count_page(page: &ParsedPage, totals: &mut Totals) {
    totals.answered += 1;
    if page.status >= 400 {
        totals.error_statuses += 1;
        totals.count_error(format!("http-{}", page.status));
    } else if page.is_copy() {
        totals.duplicates += 1;
    }
    if page.annotations.near_duplicate_of.is_some() {
        totals.near_duplicates += 1;
    }
    if page.annotations.error.is_some() {
        totals.plugin_errors += 1;
        totals.count_error("plugin");
    }
    if page.annotations.unrendered.is_some() {
        totals.count_error("render");
    }
}

/// Clears the staleness of a page that has led to new content. Such a page is a listing and not a
/// trap, so it is parsed again to admit its other links.
fn clear_staleness(
    url: &str,
    reparses: &mut ReparseQueue,
    hosts: &mut Hosts,
    cx: &mut Context,
) -> Result<()> {
    let id = cx.url_id(url);
    let Some(mut record) = cx.urls.get(id.key)? else {
        return Ok(());
    };
    if record.state == UrlState::Fetched && record.stale > 0 && cx.router.owns(id.host) {
        record.stale = 0;
        cx.urls.update(id.key, record);
        let host = hosts.get(id.host, cx)?;
        host.trap_stats.add_page(&UrlParts::of(url), false);
        reparses.push(id.key, &record);
    }
    Ok(())
}
