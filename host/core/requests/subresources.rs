//! Fetches what pages in the browser ask for. These requests go ahead of a host's queue, but at
//! that host's pace and under its rules.
//!
//! A URL that has a capture of its own is answered with that. Otherwise the capture that is made
//! here stands in for one. It leaves the URL's state as it was, so a link to the URL still makes
//! it a page.

use std::time::Duration;

use anyhow::Result;
use crawlhost_model::journal::JournalEvent;
use crawlhost_model::link::{CaptureLocation, HostId, Key, Note, UrlId};
use crawlhost_model::request::{ActiveRequest, Purpose, Request};
use crawlhost_util::clock::Time;
use foldhash::HashMap;

use crate::capture::recorder::ParsedCapture;
use crate::capture::settle;
use crate::command::Command;
use crate::context::Context;
use crate::dispatch::failure::FailedAttempt;
use crate::dispatch::{Delay, Dispatcher, Started};
use crate::frontier::host::HostState;
use crate::hosts::{Abandoned, Hosts};
use crate::router::{HostMessage, SubresourceRequest};
use crate::schedule::politeness::backoff;
use crate::tables::urls::UrlRecord;

/// For how long a subresource's capture serves pages that are on their first visit.
const MAX_AGE: Duration = Duration::from_hours(24);

/// Where a subresource's response is, or why there is none.
type Answer = Result<CaptureLocation, String>;

#[derive(Default)]
struct PendingSubresource {
    /// The host of each page that wants it, with the URL as that page spells it.
    waiters: Vec<(HostId, String)>,
    was_retried: bool,
}

pub struct Subresources {
    pending: HashMap<Key, PendingSubresource>,
    run_started: Time,
    /// True while the render queue is full. No host starts a new page until it drains.
    is_render_queue_full: bool,
}

impl Subresources {
    pub fn new(run_started: Time) -> Self {
        Self {
            pending: HashMap::default(),
            run_started,
            is_render_queue_full: false,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    pub fn is_render_queue_full(&self) -> bool {
        self.is_render_queue_full
    }

    pub fn set_render_queue_full(&mut self, is_full: bool) {
        self.is_render_queue_full = is_full;
    }

    pub fn request(
        &mut self,
        wanted: SubresourceRequest,
        hosts: &mut Hosts,
        cx: &mut Context,
    ) -> Result<()> {
        let id = cx.url_id(&wanted.link.url);
        let Some(wanted) = cx
            .router
            .route(id.host, wanted, HostMessage::FetchSubresource)
        else {
            return Ok(());
        };
        if let Some(location) = self.usable_capture(id.key, &wanted, cx)? {
            answer(wanted.page_host, wanted.link.url, Ok(location), cx);
            return Ok(());
        }
        let waiters = &mut self.pending.entry(id.key).or_default().waiters;
        waiters.push((wanted.page_host, wanted.link.url.clone()));
        if waiters.len() > 1 {
            return Ok(());
        }
        let host = hosts.get_for_url(id.host, &wanted.link.url, cx)?;
        if host.state == HostState::Parked {
            let cause = host.last_error.as_deref().unwrap_or_default();
            self.finish(id.key, Err(format!("its host is parked: {cause}")), cx);
            return Ok(());
        }
        host.runtime.subresources.push_back(wanted.link);
        hosts.activate(id.host, cx)
    }

    fn usable_capture(
        &self,
        key: Key,
        wanted: &SubresourceRequest,
        cx: &mut Context,
    ) -> Result<Option<CaptureLocation>> {
        if wanted.link.note(Note::Reload).is_some() {
            return Ok(None);
        }
        let Some(record) = cx.urls.get(key)? else {
            return Ok(None);
        };
        // A revisit must also see changes in the data that the page loads, so it needs a more
        // recent capture.
        let oldest = match cx.config.recrawl {
            _ if !wanted.is_revisit => cx.now.saturating_sub(MAX_AGE),
            Some(intervals) => self.run_started.max(cx.now.saturating_sub(intervals.min)),
            None => self.run_started,
        };
        if record.has(UrlRecord::SUBRESOURCE) && Time::from_seconds(record.visited) < oldest {
            return Ok(None);
        }
        Ok(record.location)
    }

    /// Starts the host's first subresource. Returns what that has to wait for, if anything.
    pub fn start_next(
        &mut self,
        host: HostId,
        dispatcher: &mut Dispatcher,
        hosts: &mut Hosts,
        cx: &mut Context,
    ) -> Result<Option<Delay>> {
        let Some(link) = hosts.get(host, cx)?.runtime.subresources.front().cloned() else {
            return Ok(None);
        };
        let request = Request {
            id: UrlId::on_host(host, &link.url),
            link,
            purpose: Purpose::Subresource,
        };
        let refusal = match dispatcher.start(&request, hosts, cx)? {
            Started::Delayed(delay) => return Ok(Some(delay)),
            Started::Sent => None,
            Started::Refused(cause) => {
                let blocked_as = cx.controls.blocked_as(request.link.parts().host);
                Some(cause.explain(blocked_as.unwrap_or_default()))
            }
            Started::RobotsUnreachable => Some("its robots.txt cannot be fetched".into()),
        };
        hosts.get(host, cx)?.runtime.subresources.pop_front();
        if let Some(reason) = refusal {
            self.finish(request.id.key, Err(reason), cx);
        }
        Ok(None)
    }

    /// A tab is waiting, so a subresource is retried only once.
    pub fn on_failure(
        &mut self,
        request: &ActiveRequest,
        failure: FailedAttempt,
        hosts: &mut Hosts,
        cx: &mut Context,
    ) -> Result<()> {
        let ActiveRequest { id, link, .. } = request;
        let Some(pending) = self.pending.get_mut(&id.key) else {
            return Ok(());
        };
        let host = hosts.get(id.host, cx)?;
        let has_retry_left =
            cx.config.retries > 0 && !failure.is_permanent() && !pending.was_retried;
        if cx.router.owns(id.host) && (failure.is_excused || has_retry_left) {
            pending.was_retried |= !failure.is_excused;
            host.politeness
                .pause_until(cx.now + backoff(1, &mut cx.rng));
            host.runtime.subresources.push_back(link.clone());
            return Ok(());
        }
        if !failure.is_excused {
            host.politeness
                .on_failure(cx.now, request.is_breaker_probe, &mut cx.rng);
            host.last_error = Some(failure.message.clone());
        }
        self.finish(id.key, Err(failure.message), cx);
        Ok(())
    }

    pub fn on_captured(&mut self, capture: ParsedCapture, cx: &mut Context) -> Result<()> {
        let ParsedCapture { id, link, info, .. } = capture;
        let mut record = cx.record_or_new(id, &link)?;
        let has_own_capture = record.location.is_some() && !record.has(UrlRecord::SUBRESOURCE);
        if record.has_result() || has_own_capture {
            // The URL's own result stands, so exports must leave this capture out.
            cx.events.push(JournalEvent::Replaced {
                url: link.url,
                place: Some(info.location),
            });
        } else {
            // A replay may bring the same capture again, which must not replace itself.
            if record.location == Some(info.location) {
                record.location = None;
            }
            settle::drop_subresource_capture(&link.url, &mut record, cx);
            record.location = Some(info.location);
            record.visited = info.at.as_seconds();
            record.insert(UrlRecord::SUBRESOURCE);
            cx.urls.update(id.key, record);
        }
        self.finish(id.key, Ok(info.location), cx);
        Ok(())
    }

    pub fn fail_abandoned(&mut self, abandoned: &Abandoned, cx: &mut Context) {
        for link in &abandoned.subresources {
            let key = UrlId::on_host(abandoned.host, &link.url).key;
            self.finish(key, Err(abandoned.reason.clone()), cx);
        }
    }

    fn finish(&mut self, key: Key, result: Answer, cx: &mut Context) {
        let pending = self.pending.remove(&key).unwrap_or_default();
        for (page_host, url) in pending.waiters {
            answer(page_host, url, result.clone(), cx);
        }
    }
}

/// Answers a page on `page_host`. A page is rendered by the node that owns its host.
pub fn answer(page_host: HostId, url: String, result: Answer, cx: &mut Context) {
    let routed = cx.router.route(page_host, (url, result), |(url, result)| {
        HostMessage::SubresourceResult {
            page_host,
            url,
            result,
        }
    });
    if let Some((url, result)) = routed {
        cx.commands.push(Command::ServeSubresource { url, result });
    }
}
