//! What the end of a look-up or a request means for its host and its URL.

use std::net::Ipv6Addr;
use std::time::Duration;

use anyhow::Result;
use crawlhost_model::journal::JournalEvent;
use crawlhost_model::link::{Link, LinkKind, UrlId};
use crawlhost_model::request::{ActiveRequest, FetchError, FetchErrorKind, Purpose, ResponseMeta};
use crawlhost_util::clock::{Time, timestamp};

use crate::Core;
use crate::admit::{UrlRecord, UrlState};
use crate::schedule::backoff;

/// The wait after a failure that was our own.
pub(super) const BREATHER: Duration = Duration::from_millis(300);
/// Failures to connect after which a URL is set aside, in case only its port is dead.
const MAX_MISSES: u8 = 8;

/// Whether the status says that the same request may succeed later.
pub(super) fn is_passing(status: u16) -> bool {
    matches!(status, 408 | 425 | 429 | 500 | 502..=504 | 506..)
}

fn error_name(outcome: &Result<ResponseMeta, FetchError>) -> String {
    let name = match outcome.as_ref().map_err(|failure| failure.kind) {
        Ok(reply) if reply.status >= 400 => return format!("http-{}", reply.status),
        Ok(_) => "cut-off",
        Err(FetchErrorKind::Exhausted) => "out-of-sockets",
        Err(FetchErrorKind::Withdrawn) => "lease-ended",
        Err(FetchErrorKind::NoNetwork) => "no-network",
        Err(FetchErrorKind::Unreachable) => "connection",
        Err(FetchErrorKind::Rejected) => "certificate",
        Err(FetchErrorKind::ProxyLogin) => "proxy-login",
        Err(FetchErrorKind::IdleClosed) => "idle-closed",
        Err(FetchErrorKind::AwaitsIssuer) => "missing-issuer",
        Err(FetchErrorKind::Unanswered) => "no-reply",
    };
    name.into()
}

/// A request that has to be made again, or given up.
pub(super) struct FailedAttempt {
    pub trouble: Option<FetchErrorKind>,
    pub message: String,
    /// It says nothing about the host: we were out of sockets or off the network, for example.
    pub excused: bool,
}

impl Core {
    /// A request has ended. Returns whether to process and archive the reply, and then call `captured`.
    pub fn fetched(
        &mut self,
        ticket: &ActiveRequest,
        outcome: Result<ResponseMeta, FetchError>,
        now: Time,
    ) -> Result<bool> {
        self.load.requests -= 1;
        ticket
            .claim
            .into_iter()
            .for_each(|address| self.scheduler.release(address));
        let setback = match &outcome {
            Ok(reply) => self.hear(ticket, reply, now)?,
            Err(failure) => Some(self.setback(failure, now)),
        };
        setback
            .is_some()
            .then(|| self.ledger.totals.count_error(error_name(&outcome)));
        let host = self.frontier.host(&self.store, ticket.id.host)?;
        host.now.in_flight -= 1;
        host.pace.contact(now, &mut self.rng);
        let is_dead_end = match &outcome {
            Ok(reply) => self.end_detour(ticket, reply)?,
            Err(_) => false,
        };
        let keep = match (&ticket.purpose, setback) {
            _ if is_dead_end => false,
            (Purpose::ConnectivityProbe, _) => {
                if outcome.is_err() {
                    self.outage.probe_failed(now);
                }
                false
            }
            (Purpose::Robots(errand), setback) => {
                self.robots_fetched(errand, outcome.ok(), setback, now)?
            }
            (Purpose::Page | Purpose::Subresource, None) => true,
            (Purpose::Subresource, Some(setback)) => {
                self.load_failed(ticket, setback, now).map(|()| false)?
            }
            (Purpose::Page, Some(setback)) => self.retry_or_give_up(ticket, setback, now)?,
        };
        self.load.replies += usize::from(keep);
        self.plan(ticket.id.host, now)?;
        Ok(keep)
    }

    fn hear(
        &mut self,
        ticket: &ActiveRequest,
        reply: &ResponseMeta,
        now: Time,
    ) -> Result<Option<FailedAttempt>> {
        // Behind a proxy the address is unknown, and the domain stands in for it.
        let address = ticket
            .claim
            .unwrap_or(Ipv6Addr::from(u128::from(ticket.id.host.partition())).into());
        self.outage
            .answered(ticket.id.host, ticket.link.parts().origin, address, now);
        if self.rng.u8(..32) == 0 {
            self.load.capacity = self.policy.connections.min(self.load.capacity + 1);
        }
        let lacked_cookies = self.take_cookies(ticket, reply)?;
        let host = self.frontier.host(&self.store, ticket.id.host)?;
        if let Some(url) = host
            .taken
            .iter_mut()
            .find(|url| lacked_cookies && url.key == ticket.id.key)
        {
            url.next_try.spare_cookies = true;
            return Ok(Some(FailedAttempt {
                trouble: None,
                message: format!("status {}", reply.status),
                excused: true,
            }));
        }
        if matches!(reply.status, 429 | 503)
            || reply.retry_after.is_some() && is_passing(reply.status)
        {
            host.pace.refused(now, reply.retry_after);
            if reply.retry_after.is_some() {
                let until = timestamp(host.pace.closed_until.into());
                self.events.push(JournalEvent::Closed {
                    host: ticket.link.parts().host.into(),
                    until,
                });
            }
        }
        let message = match (reply.cut_short, reply.retry_after) {
            (_, Some(wait)) if is_passing(reply.status) => {
                format!(
                    "status {}, with a request to wait {} s",
                    reply.status,
                    wait.as_secs()
                )
            }
            _ if is_passing(reply.status)
                || reply.status >= 500 && matches!(ticket.purpose, Purpose::Robots(_)) =>
            {
                format!("status {}", reply.status)
            }
            (Some(why), _) => why.into(),
            (None, _) => {
                if !ticket.tests_network() {
                    host.pace.served(reply.latency);
                }
                return Ok(None);
            }
        };
        Ok(Some(FailedAttempt {
            trouble: None,
            message,
            excused: false,
        }))
    }

    pub(super) fn setback(&mut self, failure: &FetchError, now: Time) -> FailedAttempt {
        match failure.kind {
            FetchErrorKind::Exhausted => {
                self.load.capacity = ((self.load.requests + self.load.lookups) * 3 / 4).max(1)
            }
            trouble if trouble.is_lasting() || trouble.is_blameless() => {}
            trouble => self
                .outage
                .unanswered(trouble == FetchErrorKind::NoNetwork, now),
        }
        let excused = failure.kind.is_blameless() || self.outage.is_suspected();
        FailedAttempt {
            trouble: Some(failure.kind),
            message: failure.message.clone(),
            excused,
        }
    }

    /// Returns whether a last, bad reply is to be archived as the URL's result.
    fn retry_or_give_up(
        &mut self,
        ticket: &ActiveRequest,
        setback: FailedAttempt,
        now: Time,
    ) -> Result<bool> {
        let (
            ActiveRequest { id, link, .. },
            FailedAttempt {
                trouble,
                message,
                excused,
            },
        ) = (ticket, setback);
        let host = self.frontier.host(&self.store, id.host)?;
        let Some(url) = host.taken.iter_mut().find(|url| url.key == id.key) else {
            return Ok(false);
        };
        let reached = matches!(trouble, None | Some(FetchErrorKind::Unanswered));
        if trouble == Some(FetchErrorKind::IdleClosed) {
            url.next_try.new_connection = true;
        } else if excused {
            url.due = now + BREATHER;
        } else {
            // A URL that is known to be bad says nothing new about its host.
            if !reached || url.attempts == 0 || ticket.probe {
                host.pace.failed(now, ticket.probe, &mut self.rng);
            }
            let tries = if reached {
                &mut url.attempts
            } else {
                &mut url.misses
            };
            *tries = tries.saturating_add(1);
            url.due = now + backoff(if reached { url.attempts } else { 1 }, &mut self.rng);
            host.trouble = Some(message.clone());
            if let Some(mut known) = self
                .seen
                .get(id.key)?
                .filter(|_| url.attempts.saturating_add(url.misses) == 1)
            {
                known.note(self.ledger.checkpoint.journal);
                self.seen.set(id.key, known, known.state);
            }
        }
        let spent = reached && !excused && url.attempts > self.policy.retries;
        if spent {
            self.ledger.totals.note_trouble(&link.url, &message);
            let known = self.seen.get(id.key)?.unwrap_or(UrlRecord::new(link));
            self.seeds.note_problem(link, &known, || message.clone());
            // An outage is no reason to show an error page in place of a good capture.
            if trouble.is_none() && link.previous.is_none() {
                return Ok(true);
            }
        }
        url.out = false;
        self.load.pages -= u64::from(link.is_new_page());
        if url.misses >= MAX_MISSES {
            self.shelve(*id)?;
        }
        if spent && self.fail(*id, link, now)? {
            self.events.push(JournalEvent::Failed {
                link: link.clone(),
                error: message,
            });
        } else if !excused {
            self.events.push(JournalEvent::Retry {
                url: link.url.clone(),
                error: message,
            });
        }
        Ok(false)
    }

    /// Returns whether the failure is the URL's result, as it is unless there is an earlier capture.
    pub(super) fn fail(&mut self, id: UrlId, link: &Link, now: Time) -> Result<bool> {
        let mut known = self.seen.get(id.key)?.unwrap_or(UrlRecord::new(link));
        self.forget_load(&link.url, &mut known);
        self.settle(id, link, &mut known)?;
        known.visited = now.as_seconds();
        known.note(known.noted_at().unwrap_or(self.ledger.checkpoint.journal));
        if known.place.is_some() {
            self.book(id.key, &mut known, now)?;
        }
        let was_a_guess = link.kind == LinkKind::Probe && known.place.is_none();
        self.seen.set(
            id.key,
            known,
            if was_a_guess {
                UrlState::Dropped
            } else {
                UrlState::Failed
            },
        );
        Ok(known.place.is_none())
    }
}
