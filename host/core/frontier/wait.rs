//! What keeps a host from its next request, and whether it is in trouble, for `status` and `why`.
//! The scheduler does not use this.

use crawlhost_util::clock::Time;
use serde::{Deserialize, Serialize};

use super::host::{Host, HostState, Readiness};
use super::limits::HostLimits;

/// A host is in trouble once this many of its pages in a row have gone wrong.
const TROUBLE_AFTER: u8 = 5;

/// What keeps a host from its next request. [`Wait::explain`] says what each means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Wait {
    Delay,
    CrawlDelay,
    Strain,
    RetryAfter,
    Reply,
    Address,
    Dns,
    Robots,
    Retry,
    Breaker,
    Processing,
    Browser,
    Turn,
    Room,
    Parked,
    HostLimit,
    PageLimit,
    Blocked,
    Paused,
    Nothing,
}

impl Wait {
    /// The wait in words. It reads after "the host is".
    pub fn explain(self) -> &'static str {
        match self {
            Self::Delay => "resting between requests (see --delay)",
            Self::CrawlDelay => "resting for the Crawl-delay in robots.txt",
            Self::Strain => "resting longer, after slow replies or a 429 or 503",
            Self::RetryAfter => "staying away for as long as Retry-After asked",
            Self::Reply => "waiting for replies, with all the requests out that --per-host allows",
            Self::Address => "waiting for other hosts on the same address (see --per-ip)",
            Self::Dns => "waiting for DNS (see --dns)",
            Self::Robots => "waiting for robots.txt",
            Self::Retry => "waiting to retry after a failure",
            Self::Breaker => "failing, and so only probed now and then",
            Self::Processing => "waiting for pages or links to be processed",
            Self::Browser => "waiting for pages to be rendered (see --tabs)",
            Self::Turn => "ready, and waiting for a turn",
            Self::Room => "in line for a place among the active hosts",
            Self::Parked => "parked after repeated failures",
            Self::HostLimit => "at the page limit for a host (see --max-pages-per-host)",
            Self::PageLimit => "stopped by --max-pages",
            Self::Blocked => "blocked",
            Self::Paused => "paused",
            Self::Nothing => "idle, with nothing queued",
        }
    }
}

/// Says how a host is in trouble, if it is. Its `last_error` has the cause.
pub fn trouble_of(host: &Host) -> Option<&'static str> {
    let outcomes = &host.outcomes;
    if host.pages > 0 && outcomes.went_wrong >= host.pages {
        Some("all of its pages went wrong")
    } else if host.times_parked > 0 || host.politeness.is_breaker_open() {
        Some("it keeps failing")
    } else if outcomes.wrong_in_a_row >= TROUBLE_AFTER {
        Some("its latest pages went wrong")
    } else if host.pages == 0 && host.last_error.is_some() && host.state != HostState::Idle {
        Some("it has given no page yet")
    } else {
        None
    }
}

/// What the host waits for, and until when if it waits for a time.
pub fn of_host(
    host: &Host,
    limits: &HostLimits,
    unseen_contact: Time,
    now: Time,
) -> (Wait, Option<Time>) {
    let readiness = host.readiness(limits, unseen_contact, false, now);
    let closed_until = host.politeness.closed_until();
    let wait = match (host.state, readiness) {
        (HostState::Waiting | HostState::InLine(_), _) => Wait::Room,
        (HostState::Parked, _) | (_, Readiness::Leave(HostState::Parked)) => {
            if closed_until > now {
                return (Wait::RetryAfter, Some(closed_until));
            }
            Wait::Parked
        }
        (HostState::Retired, _) | (_, Readiness::Leave(HostState::Retired)) => Wait::HostLimit,
        (HostState::Idle, _) | (_, Readiness::Leave(_)) => Wait::Nothing,
        (_, Readiness::Busy) if host.runtime.awaits_dns => Wait::Dns,
        (_, Readiness::Busy) if host.runtime.awaits_robots => Wait::Robots,
        (_, Readiness::Busy) if host.runtime.in_flight > 0 => Wait::Reply,
        (_, Readiness::Busy) if host.runtime.awaits_browser => Wait::Browser,
        (_, Readiness::Busy) => Wait::Processing,
        (_, Readiness::Work { at, .. }) if at <= now => Wait::Turn,
        (_, Readiness::Work { at, .. }) => {
            return (reason_for_rest(host, limits, unseen_contact, at), Some(at));
        }
    };
    (wait, None)
}

fn reason_for_rest(host: &Host, limits: &HostLimits, unseen_contact: Time, until: Time) -> Wait {
    let politeness = &host.politeness;
    let delay = host.delay(limits);
    if politeness.closed_until() >= until {
        Wait::RetryAfter
    } else if host.runtime.failed_lookups > 0 {
        Wait::Dns
    } else if politeness.is_breaker_open() {
        Wait::Breaker
    } else if politeness.paused_until() >= until || host.not_before(limits, unseen_contact) < until
    {
        Wait::Retry
    } else if politeness.strain() > delay / 2 {
        Wait::Strain
    } else if delay > host.overrides.apply_to(limits).delay {
        Wait::CrawlDelay
    } else {
        Wait::Delay
    }
}
