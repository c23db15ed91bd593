//! Starts and finishes every request. No other code makes a [`Command::Fetch`].

use std::net::{IpAddr, Ipv6Addr};
use std::time::Duration;

use anyhow::Result;
use crawlhost_model::journal::{JournalEvent, RefusalCause};
use crawlhost_model::link::{HostId, Link, LinkKind, UrlId};
use crawlhost_model::request::{
    ActiveRequest, FetchError, FetchErrorKind, PreparedRequest, Purpose, Request, ResponseMeta,
};
use crawlhost_model::session::SessionTag;
use crawlhost_util::clock::{Time, timestamp};

use super::cookies::CookiePolicy;
use super::dns::{self, Lookups};
use super::failure::{self, FailedAttempt};
use super::guard::{self, Resolution};
use super::session::Session;
use crate::command::Command;
use crate::context::Context;
use crate::frontier::origin::Permission;
use crate::hosts::Hosts;
use crate::schedule::outage::OutageDetector;

const MAX_LOOKUPS: usize = 256;

/// What became of a request that was to be started.
pub enum Started {
    Sent,
    /// The request has to wait. The caller tries again later.
    Delayed(Delay),
    Refused(RefusalCause),
    /// The robots.txt cannot be fetched, so nothing on that origin is allowed for now.
    RobotsUnreachable,
}

/// What a request has to wait for.
#[derive(Clone, Copy, PartialEq)]
pub enum Delay {
    /// Another node owns the host.
    NotOwned,
    Until(Time),
    /// A look-up has been started.
    Dns,
    /// A request for robots.txt has been queued.
    Robots,
    /// The scheduler gives the host another turn once its address has a free slot.
    IpSlot,
    /// The crawl is signing in, or checking that it still is.
    Session,
}

pub struct Dispatcher {
    requests: usize,
    lookups: Lookups,
    /// Responses that are being parsed and archived.
    responses: usize,
    /// The most requests and look-ups at once. It shrinks when the process runs out of sockets.
    capacity: usize,
    cookies: CookiePolicy,
    outage: OutageDetector,
    pub session: Session,
}

impl Dispatcher {
    pub fn new(cx: &Context) -> Self {
        Self {
            requests: 0,
            lookups: Lookups::default(),
            responses: 0,
            capacity: cx.config.connections,
            cookies: CookiePolicy::new(cx),
            session: Session::new(&cx.config.credentials),
            outage: OutageDetector::default(),
        }
    }

    pub fn set_capacity(&mut self, capacity: usize) {
        self.capacity = capacity;
    }

    pub fn requests_in_flight(&self) -> usize {
        self.requests
    }

    pub fn is_full(&self) -> bool {
        self.requests + self.lookups.in_flight() >= self.capacity
    }

    pub fn has_too_many_lookups(&self) -> bool {
        self.lookups.in_flight() >= MAX_LOOKUPS
    }

    pub fn has_responses_in_progress(&self) -> bool {
        self.responses > 0
    }

    /// Counts a response that the driver is to parse and archive.
    pub fn start_response(&mut self) {
        self.responses += 1;
    }

    pub fn finish_response(&mut self) {
        self.responses -= 1;
    }

    /// Checks a request, and sends it if it passes.
    ///
    /// The checks are: ownership, the block list, the host's delay, the address guard, robots.txt
    /// and the limit per IP address. A robots.txt is exempt from its own rules. So is a
    /// connectivity probe, which also reuses an address that has passed the guard before.
    pub fn start(
        &mut self,
        request: &Request,
        hosts: &mut Hosts,
        cx: &mut Context,
    ) -> Result<Started> {
        let host = request.id.host;
        let url = request.link.parts();
        let is_probe = matches!(request.purpose, Purpose::ConnectivityProbe);
        if !cx.router.owns(host) {
            return Ok(Started::Delayed(Delay::NotOwned));
        }
        if cx.controls.blocked_as(url.host).is_some() {
            return Ok(Started::Refused(RefusalCause::Blocked));
        }
        if matches!(request.purpose, Purpose::Page)
            && self.session.holds(host, &request.link, hosts, cx)?
        {
            return Ok(Started::Delayed(Delay::Session));
        }
        let earliest = self.earliest_start(request, hosts, cx)?;
        if earliest > cx.now {
            return Ok(Started::Delayed(Delay::Until(earliest)));
        }

        let resolution = match self.outage.next_probe() {
            Some((target, _)) if is_probe => Resolution::Allowed(vec![target.address]),
            _ => guard::resolve(host, &url, &mut self.lookups, hosts, cx)?,
        };
        let permission = match request.purpose {
            Purpose::Page | Purpose::Subresource | Purpose::Session => {
                hosts.permission(host, &url, cx)?
            }
            Purpose::Robots(_) | Purpose::ConnectivityProbe => Permission::Allowed,
        };
        let addresses = match (resolution, permission) {
            (Resolution::Private, _) => return Ok(Started::Refused(RefusalCause::Private)),
            (_, Permission::Forbidden) => return Ok(Started::Refused(RefusalCause::Robots)),
            (Resolution::Pending, _) => return Ok(Started::Delayed(Delay::Dns)),
            (_, Permission::Unreachable) => return Ok(Started::RobotsUnreachable),
            (_, Permission::Unknown) => {
                hosts.get(host, cx)?.request_robots(host, &request.link);
                return Ok(Started::Delayed(Delay::Robots));
            }
            (Resolution::Allowed(addresses), Permission::Allowed) => addresses,
        };

        let has_slot = match addresses.first() {
            None => true,
            Some(address) if is_probe => hosts.try_claim_ip_slot(*address),
            Some(address) => hosts.claim_ip_slot(host, *address, cx)?,
        };
        if !has_slot {
            return Ok(Started::Delayed(Delay::IpSlot));
        }
        self.send(request, addresses, hosts, cx)?;
        Ok(Started::Sent)
    }

    fn earliest_start(&self, request: &Request, hosts: &mut Hosts, cx: &Context) -> Result<Time> {
        let mut earliest = hosts.not_before(request.id.host, cx)?;
        if let Purpose::ConnectivityProbe = request.purpose {
            if let Some((_, due)) = self.outage.next_probe() {
                earliest = earliest.max(due);
            }
            // A connectivity probe does not come through the scheduler, so `--per-host` has not
            // been checked.
            if hosts.get(request.id.host, cx)?.runtime.in_flight > 0 {
                earliest = earliest.max(cx.now + Duration::from_secs(1));
            }
        }
        Ok(earliest)
    }

    fn send(
        &mut self,
        request: &Request,
        addresses: Vec<IpAddr>,
        hosts: &mut Hosts,
        cx: &mut Context,
    ) -> Result<()> {
        let Request { id, link, purpose } = request;
        let url = link.parts();
        let is_downgrade = cx.scope.is_downgrade(id.host, &url)?;
        let is_trusted = !is_downgrade && cx.scope.is_seed_site(id.host, &url)?;
        let pending = hosts.get(id.host, cx)?.pending(id.key);
        let next_try = pending.map(|url| url.next_try).unwrap_or_default();
        // A subresource gets every cookie that a browser would have been given with the page.
        let has_spare_cookies = next_try.spare_cookies || matches!(purpose, Purpose::Subresource);
        let cookie = self
            .cookies
            .header_for(id.host, link, has_spare_cookies, hosts, cx)?;
        let (session, form) = match purpose {
            Purpose::Page => (self.session.tag_page(link), None),
            Purpose::Session => (Some(SessionTag::default()), self.session.form_to_send()),
            _ => (None, None),
        };

        let host = hosts.get(id.host, cx)?;
        host.politeness.on_contact(cx.now, &mut cx.rng);
        host.runtime.in_flight += 1;
        host.runtime.requests_since_activation += 1;
        self.requests += 1;
        if let Purpose::ConnectivityProbe = purpose {
            self.outage.on_probe_sent();
        }
        cx.commands.push(Command::Fetch(Box::new(PreparedRequest {
            request: ActiveRequest {
                id: *id,
                link: link.clone(),
                purpose: purpose.clone(),
                ip_slot: addresses.first().copied(),
                is_breaker_probe: host.politeness.is_breaker_open(),
                has_spare_cookies,
                session,
            },
            addresses,
            cookie,
            crawl_delay: host.crawl_delay(),
            is_trusted,
            is_downgrade,
            // If an idle connection ended under a form, nobody could tell whether it had arrived.
            needs_new_connection: next_try.new_connection || form.is_some(),
            form,
        })));
        Ok(())
    }

    /// Applies the result of a request to its host. Returns the failure, if the request must be
    /// made again or given up.
    pub fn finish(
        &mut self,
        request: &ActiveRequest,
        result: &Result<ResponseMeta, FetchError>,
        hosts: &mut Hosts,
        cx: &mut Context,
    ) -> Result<Option<FailedAttempt>> {
        self.requests -= 1;
        if let Some(address) = request.ip_slot {
            hosts.release_ip_slot(address);
        }
        let failure = match result {
            Ok(response) => self.on_response(request, response, hosts, cx)?,
            Err(error) => Some(self.on_error(error, cx.now)),
        };
        if failure.is_some() {
            cx.totals.count_error(failure::error_name(result));
        }
        if request.tests_network() && result.is_err() {
            self.outage.on_probe_failed(cx.now);
        }
        self.session.on_finished(request, result, hosts, cx)?;
        let host = hosts.get(request.id.host, cx)?;
        host.runtime.in_flight -= 1;
        let was_not_sent = result.as_ref().is_ok_and(|response| response.is_cached);
        if was_not_sent && host.runtime.requests_since_activation == 1 {
            host.politeness.forget_contact();
        } else {
            host.politeness.on_contact(cx.now, &mut cx.rng);
        }
        Ok(failure)
    }

    fn on_response(
        &mut self,
        request: &ActiveRequest,
        response: &ResponseMeta,
        hosts: &mut Hosts,
        cx: &mut Context,
    ) -> Result<Option<FailedAttempt>> {
        let ActiveRequest { id, link, .. } = request;
        // Behind a proxy the address is unknown, so the domain's partition stands in for it.
        let stand_in = Ipv6Addr::from(u128::from(id.host.partition()));
        let address = request.ip_slot.unwrap_or(stand_in.into());
        self.outage
            .on_answer(id.host, link.parts().origin, address, cx.now);
        // Capacity that was lost to a lack of sockets comes back slowly.
        if cx.rng.u8(..32) == 0 {
            self.capacity = cx.config.connections.min(self.capacity + 1);
        }

        let needs_spare_cookies = self.cookies.on_response(request, response, hosts, cx)?;
        let host = hosts.get(id.host, cx)?;
        if needs_spare_cookies && let Some(url) = host.pending_mut(id.key) {
            url.next_try.spare_cookies = true;
            return Ok(Some(FailedAttempt {
                kind: None,
                message: format!("status {}", response.status),
                is_excused: true,
            }));
        }

        if failure::asks_to_slow_down(response) {
            host.politeness.on_overload(cx.now, response.retry_after);
            if response.retry_after.is_some() {
                cx.events.push(JournalEvent::Closed {
                    host: link.parts().host.into(),
                    until: timestamp(host.politeness.closed_until().into()),
                });
            }
        }
        let failure = FailedAttempt::of_response(request, response);
        if failure.is_none() && !request.tests_network() {
            host.politeness.on_success(response.latency);
        }
        Ok(failure)
    }

    fn on_error(&mut self, error: &FetchError, now: Time) -> FailedAttempt {
        if error.kind == FetchErrorKind::Exhausted {
            let in_flight = self.requests + self.lookups.in_flight();
            self.capacity = (in_flight * 3 / 4).max(1);
        } else if !error.kind.is_lasting() && !error.kind.is_blameless() {
            let is_local = error.kind == FetchErrorKind::NoNetwork;
            self.outage.on_no_answer(is_local, now);
        }
        FailedAttempt {
            kind: Some(error.kind),
            message: error.message.clone(),
            is_excused: error.kind.is_blameless() || self.outage.is_suspected(),
        }
    }

    pub fn finish_lookup(
        &mut self,
        host: HostId,
        answer: Result<(Vec<IpAddr>, Duration), FetchError>,
        hosts: &mut Hosts,
        cx: &mut Context,
    ) -> Result<()> {
        self.lookups.finish();
        match answer {
            Ok((addresses, ttl)) => dns::on_answer(host, addresses, ttl, hosts, cx)?,
            Err(error) => {
                let failure = self.on_error(&error, cx.now);
                cx.totals.count_error("dns");
                dns::on_failure(host, failure, hosts, cx)?;
            }
        }
        hosts.schedule(host, cx)
    }

    /// Whether our own network may be down. No request but a probe should start meanwhile.
    pub fn suspects_outage(&self) -> bool {
        self.outage.is_suspected()
    }

    pub fn is_offline(&self) -> bool {
        self.outage.is_confirmed()
    }

    /// The next request by which to test the network, unless one is in flight. It asks a host
    /// that answered lately for its robots.txt.
    pub fn next_probe(&self) -> Option<Request> {
        let (target, _) = self.outage.next_probe()?;
        let link = Link::new(format!("{}/robots.txt", target.origin), LinkKind::Robots);
        Some(Request {
            id: UrlId::on_host(target.host, &link.url),
            link,
            purpose: Purpose::ConnectivityProbe,
        })
    }

    /// Moves on to the next host, since this one cannot be probed.
    pub fn skip_probe(&mut self, now: Time) {
        self.outage.on_probe_failed(now);
    }
}
