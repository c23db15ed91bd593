//! Gives hosts their turns, picks the request for each turn, and hands each result to whoever
//! wanted the request.
//!
//! A host first asks for any robots.txt, then for what the browser wants, then for what the
//! session needs, and then for its pages.

mod pages;
pub mod robots;
pub mod subresources;

use std::time::Duration;

use anyhow::Result;
use crawlhost_model::link::HostId;
use crawlhost_model::request::{ActiveRequest, FetchError, Purpose, ResponseMeta};
use crawlhost_util::clock::Time;

use self::robots::RobotsFetcher;
use self::subresources::Subresources;
use crate::admission::Admission;
use crate::context::Context;
use crate::dispatch::{Delay, Dispatcher, Started};
use crate::frontier::host::Readiness;
use crate::hosts::Hosts;
use crate::router::RobotsError;
use crate::session::errand;

/// Bounds the work of one poll, so that responses never wait long for the core.
const TURNS_PER_POLL: usize = 1024;
/// A host whose next request is further off than this is skipped as the target of a connectivity
/// probe.
const MAX_PROBE_WAIT: Duration = Duration::from_mins(5);

/// The parts that make requests, borrowed for one step of the core.
pub struct Requests<'a> {
    pub cx: &'a mut Context,
    pub hosts: &'a mut Hosts,
    pub admission: &'a mut Admission,
    pub dispatcher: &'a mut Dispatcher,
    pub robots: &'a mut RobotsFetcher,
    pub subresources: &'a mut Subresources,
}

impl Requests<'_> {
    /// Starts at most `room` requests that are due. Returns when the next one will be.
    pub fn start_due(&mut self, room: usize, is_revisiting: bool) -> Result<Option<Time>> {
        let max_in_flight = self.dispatcher.requests_in_flight() + room;
        for _ in 0..TURNS_PER_POLL {
            if self.dispatcher.is_full() || self.dispatcher.has_too_many_lookups() {
                return Ok(None);
            }
            if self.hosts.is_halted(is_revisiting, self.cx)
                || self.subresources.is_render_queue_full()
            {
                return self.start_urgent();
            }
            if self.hosts.is_at_page_limit(self.cx) {
                self.hosts.stop_new_pages(self.cx);
            }
            if self.dispatcher.requests_in_flight() >= max_in_flight {
                break;
            }
            let has_activated = self.hosts.activate_next(self.cx)?;
            self.fail_abandoned()?;
            match self.hosts.next_turn(self.cx.now) {
                Some(id) => self.take_turn(id)?,
                None if has_activated => {}
                None => return Ok(self.hosts.next_wakeup()),
            }
        }
        Ok(Some(self.cx.now))
    }

    /// Starts only the requests that are not for pages. While no page may start, the pages in the
    /// browser must still be able to finish, and other nodes must still get their robots.txt.
    fn start_urgent(&mut self) -> Result<Option<Time>> {
        if self.subresources.is_empty() && !self.cx.router.is_in_cluster() {
            return Ok(None);
        }
        let mut next_due: Option<Time> = None;
        let frontier = self.hosts.frontier();
        for id in frontier.in_memory_where(|_, host| host.has_urgent_requests()) {
            if self.dispatcher.is_full() {
                break;
            }
            self.take_turn(id)?;
            if self.hosts.get(id, self.cx)?.has_urgent_requests()
                && let Readiness::Work { at, .. } = self.hosts.readiness(id, self.cx)?
                && (at > self.cx.now || !self.hosts.awaits_ip_slot(id))
            {
                next_due = Some(next_due.map_or(at, |earlier| earlier.min(at)));
            }
        }
        Ok(next_due)
    }

    fn take_turn(&mut self, id: HostId) -> Result<()> {
        let Self {
            cx,
            hosts,
            dispatcher,
            ..
        } = self;
        // A turn from the scheduler is only a hint, since the host may have changed after its
        // offer.
        let is_due = matches!(hosts.readiness(id, cx)?, Readiness::Work { at, .. } if at <= cx.now);
        let runtime = &hosts.get(id, cx)?.runtime;
        let delay = if !is_due || !cx.router.owns(id) {
            None
        } else if !runtime.robots_fetches.is_empty() {
            self.robots.start_next(id, dispatcher, hosts, cx)?
        } else if !runtime.subresources.is_empty() {
            self.subresources.start_next(id, dispatcher, hosts, cx)?
        } else if runtime.has_errand {
            errand::start(id, dispatcher, hosts, cx)?
        } else {
            pages::start_next(id, self.admission, dispatcher, hosts, cx)?
        };
        if delay != Some(Delay::IpSlot) {
            hosts.schedule(id, cx)?;
        }
        self.fail_abandoned()
    }

    /// Tests whether our own network is up. Returns when to call again.
    pub fn probe_network(&mut self) -> Result<Option<Time>> {
        let Some(probe) = self.dispatcher.next_probe() else {
            return Ok(None);
        };
        let now = self.cx.now;
        match self.dispatcher.start(&probe, self.hosts, self.cx)? {
            Started::Sent | Started::Delayed(Delay::IpSlot) => {}
            Started::Delayed(Delay::Until(at)) if at <= now + MAX_PROBE_WAIT => {
                return Ok(Some(at));
            }
            _ => self.dispatcher.skip_probe(now),
        }
        Ok(Some(now + Duration::from_secs(1)))
    }

    /// Handles the result of a request. Returns whether the response is to be archived.
    pub fn finish(
        &mut self,
        request: &ActiveRequest,
        result: Result<ResponseMeta, FetchError>,
    ) -> Result<bool> {
        let Self {
            cx,
            hosts,
            admission,
            ..
        } = self;
        let failure = self.dispatcher.finish(request, &result, hosts, cx)?;
        let is_dead_end = match &result {
            Ok(response) => admission.hold_if_dead_end(request, response, hosts, cx)?,
            Err(_) => false,
        };
        let should_archive = match (&request.purpose, failure) {
            _ if is_dead_end => false,
            (Purpose::ConnectivityProbe, _) => false,
            (Purpose::Page | Purpose::Subresource | Purpose::Session, None) => true,
            (Purpose::Session, Some(failure)) => {
                let session = &mut self.dispatcher.session;
                errand::on_failure(session, failure, request.id.host, hosts, cx)?;
                false
            }
            (Purpose::Page, Some(failure)) => {
                pages::on_failure(request, failure, admission, hosts, cx)?
            }
            (Purpose::Subresource, Some(failure)) => {
                self.subresources.on_failure(request, failure, hosts, cx)?;
                false
            }
            // A redirect is followed here. Otherwise the rules arrive later, with
            // `Event::Captured`.
            (Purpose::Robots(fetch), None) => {
                if let Some(location) = result.ok().and_then(|response| response.location) {
                    self.robots.follow_redirect(fetch, &location, hosts, cx)?;
                }
                true
            }
            (Purpose::Robots(fetch), Some(failure)) => {
                self.robots.on_failure(fetch, failure, hosts, cx)?;
                false
            }
        };
        if should_archive {
            self.dispatcher.start_response();
        }
        hosts.schedule(request.id.host, cx)?;
        self.fail_abandoned()?;
        Ok(should_archive)
    }

    /// Fails the requests of the hosts that were given up, so that nobody waits for them.
    pub fn fail_abandoned(&mut self) -> Result<()> {
        while let Some(abandoned) = self.hosts.next_abandoned() {
            self.subresources.fail_abandoned(&abandoned, self.cx);
            if abandoned.has_errand {
                let session = &mut self.dispatcher.session;
                errand::give_up(session, &abandoned.reason, self.hosts, self.cx)?;
            }
            for fetch in abandoned.robots_fetches {
                let error = RobotsError {
                    message: abandoned.reason.clone(),
                    is_permanent: false,
                };
                self.robots.finish(fetch, Err(error), self.hosts, self.cx)?;
            }
        }
        Ok(())
    }
}
