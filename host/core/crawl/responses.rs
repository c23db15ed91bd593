//! The steps from a response to the state: whether to keep it, its annotations, and its record.

use anyhow::Result;
use crawlhost_model::link::{CaptureLocation, Key, Link, LinkKind, UrlId};
use crawlhost_model::page::ParsedPage;
use crawlhost_model::request::{ActiveRequest, FetchError, Purpose, ResponseMeta};
use crawlhost_model::session::Reading;
use crawlhost_util::clock::Time;

use super::Core;
use crate::admission::outlinks;
use crate::capture::recorder::{CaptureInfo, ParsedCapture};
use crate::capture::{terms, views, walls};
use crate::command::Reparse;
use crate::requests::robots;
use crate::session::errand;
use crate::session::lapse::{self, Outcome};
use crate::tables::dedup::DedupKey;
use crate::tables::urls::UrlState;

impl Core {
    /// Handles the result of a request. Returns whether to keep the response. If so, the driver
    /// parses it, calls [`Self::annotate`], archives it and sends [`Event::Captured`](crate::Event::Captured).
    pub fn finish_request(
        &mut self,
        request: &ActiveRequest,
        result: Result<ResponseMeta, FetchError>,
        now: Time,
    ) -> Result<bool> {
        self.cx.now = now;
        self.requests().finish(request, result)
    }

    /// Handles what the `login` plugin has read from a response that was to be kept, and whose
    /// request has a session's tag. Returns whether to keep it still.
    pub fn finish_reading(
        &mut self,
        request: &ActiveRequest,
        reading: &Reading,
        now: Time,
    ) -> Result<bool> {
        self.cx.now = now;
        let Self { cx, hosts, .. } = self;
        let session = &mut self.dispatcher.session;
        if let Purpose::Session = request.purpose {
            errand::on_reading(session, reading, hosts, cx)?;
            self.dispatcher.finish_response();
            return Ok(false);
        }
        let tag = request.session.unwrap_or_default();
        match lapse::judge(session, request, tag, reading, hosts, cx)? {
            Outcome::Keep => return Ok(true),
            Outcome::Retry => self.fetch_again(request.id)?,
            Outcome::SetAside => {
                self.dispatcher.finish_response();
                lapse::set_aside(request.id, hosts, cx)?;
            }
            Outcome::Closed => {
                self.dispatcher.finish_response();
                lapse::give_up(request, &mut self.admission, hosts, cx)?;
            }
        }
        Ok(false)
    }

    /// In a cluster, returns what to look up on other nodes before [`Self::annotate`].
    pub fn unknown_dedup_keys(
        &mut self,
        link: &Link,
        payload: Option<Key>,
        page: &ParsedPage,
    ) -> Result<Vec<DedupKey>> {
        self.recorder.unknown_keys(link, payload, page)
    }

    /// Compares a page with the rest of the crawl and fills in its annotations, before it is
    /// archived. Returns the location of a near-duplicate, whose URL the driver must put in the
    /// annotations.
    pub fn annotate(
        &mut self,
        request: &mut ActiveRequest,
        payload: Option<Key>,
        page: &mut ParsedPage,
    ) -> Result<Option<CaptureLocation>> {
        self.recorder
            .annotate(request, payload, page, &mut self.hosts, &mut self.cx)
    }

    /// Gives up a response that was to be archived, and makes its URL due again.
    pub(super) fn fetch_again(&mut self, id: UrlId) -> Result<()> {
        self.dispatcher.finish_response();
        self.hosts.mark_for_retry(id, &self.cx)?;
        self.hosts.schedule(id.host, &mut self.cx)
    }

    pub(super) fn on_captured(
        &mut self,
        request: ActiveRequest,
        info: CaptureInfo,
        mut page: ParsedPage,
    ) -> Result<()> {
        let Self { cx, hosts, .. } = self;
        let ActiveRequest { id, link, .. } = request;
        self.dispatcher.finish_response();
        if let Some(file) = page.robots.take()
            && let Purpose::Robots(fetch) = request.purpose
            && !page.is_redirect
        {
            self.robots.finish(fetch, Ok(file), hosts, cx)?;
        }
        // If the handlers changed while the page was in flight, the recheck for that swap may have
        // missed it, so ask for another.
        let pending = hosts.get(id.host, cx)?.pending(id.key);
        if page.is_unread && pending.is_some_and(|url| url.handlers != cx.plugins.handlers) {
            cx.rechecks.add_unread(Some(cx.now));
        }
        let capture = ParsedCapture {
            id,
            link,
            info,
            page,
        };
        self.record(capture, false)
    }

    /// Applies a capture to the state. A replay takes the same steps as a live fetch.
    pub(super) fn record(&mut self, mut capture: ParsedCapture, is_replayed: bool) -> Result<()> {
        let Self {
            cx,
            hosts,
            admission,
            ..
        } = self;
        cx.totals.archive_bytes += capture.info.size;
        if capture.page.annotations.is_superseded {
            return Ok(());
        }
        if capture.link.kind == LinkKind::Subresource {
            return self.subresources.on_captured(capture, cx);
        }
        if capture.has_changed() == Some(false) {
            capture.page.leave_scope_alone();
        }
        // Only the site itself can say what may be fetched, and not a file that was imported.
        if let Some(file) = &capture.page.robots
            && !capture.page.is_redirect
            && capture.page.annotations.source.is_none()
        {
            robots::replay(&capture.link, file, capture.info.at, hosts, cx)?;
        }
        if let Some(new_terms) = capture.page.terms.take() {
            terms::update(&capture.link, &new_terms, capture.info.at, cx)?;
        }
        let mut seed_target = None;
        if capture.link.kind != LinkKind::Robots {
            let record = self
                .recorder
                .record(&capture, &mut self.reparses, hosts, cx)?;
            admission
                .seeds_mut()
                .on_capture(&capture.link, &record, &capture.page);
            walls::on_archived(&capture, is_replayed, hosts, cx)?;
            views::learn(&capture, is_replayed, admission, hosts, cx)?;
            if capture.page.is_redirect && record.is_seed_or_its_target(&capture.link) {
                seed_target = capture.page.links.first().cloned();
            }
        }
        let ParsedCapture { id, link, page, .. } = capture;
        outlinks::follow(id, &link, page, admission, hosts, cx)?;
        if let Some(target) = seed_target {
            admission.seeds_mut().mark_redirect_target(&target, cx)?;
        }
        hosts.schedule(id.host, cx)
    }

    pub(super) fn on_reparsed(
        &mut self,
        job: Reparse,
        result: Option<(Link, ParsedPage)>,
    ) -> Result<()> {
        let Self {
            cx,
            hosts,
            admission,
            ..
        } = self;
        self.reparses.finish(job);
        let Some((link, mut page)) = result else {
            return Ok(());
        };
        let id = cx.url_id(&link.url);
        if page.needs_refetch
            && cx.router.owns(id.host)
            && let Some(record) = cx.urls.get(id.key)?
            && record.state == UrlState::Fetched
        {
            admission.enqueue(id, link, record, cx);
            return Ok(());
        }
        page.leave_scope_alone();
        outlinks::follow(id, &link, page, admission, hosts, cx)
    }
}
