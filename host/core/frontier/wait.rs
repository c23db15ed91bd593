//! What keeps a host from its next request, for people to see. No decision rests on it.

use crawlhost_util::clock::Time;
use serde::{Deserialize, Serialize};

use super::{Host, HostLimits, HostState, Readiness};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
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
            Self::Parked => {
                "parked after repeated failures (crawlhost ctl release tries again now)"
            }
            Self::HostLimit => "at the page limit for a host (see --max-pages-per-host)",
            Self::PageLimit => "stopped by --max-pages",
            Self::Blocked => "blocked (see crawlhost ctl unblock)",
            Self::Paused => "paused (see crawlhost ctl resume)",
            Self::Nothing => "idle, with nothing queued",
        }
    }
}

impl Host {
    /// Also when the wait ends, if it is for a time.
    pub fn wait(&self, pacing: &HostLimits, floor: Time, now: Time) -> (Wait, Option<Time>) {
        let untimed = match (self.standing, self.outlook(pacing, floor, false, now)) {
            (HostState::Waiting, _) => Wait::Room,
            (HostState::Parked, _) | (_, Readiness::Leave(HostState::Parked))
                if self.pace.closed_until > now =>
            {
                return (Wait::RetryAfter, Some(self.pace.closed_until));
            }
            (HostState::Parked, _) | (_, Readiness::Leave(HostState::Parked)) => Wait::Parked,
            (HostState::Retired, _) | (_, Readiness::Leave(HostState::Retired)) => Wait::HostLimit,
            (HostState::Idle, _) | (_, Readiness::Leave(_)) => Wait::Nothing,
            (_, Readiness::Busy) if self.now.awaits_address => Wait::Dns,
            (_, Readiness::Busy) if self.now.in_flight > 0 => Wait::Reply,
            (_, Readiness::Busy) if self.now.awaits_robots => Wait::Robots,
            (_, Readiness::Busy) if self.now.awaits_browser => Wait::Browser,
            (_, Readiness::Busy) => Wait::Processing,
            (_, Readiness::Work { at, .. }) if at <= now => Wait::Turn,
            (_, Readiness::Work { at, .. }) => return (self.rest(pacing, floor, at), Some(at)),
        };
        (untimed, None)
    }

    fn rest(&self, pacing: &HostLimits, floor: Time, until: Time) -> Wait {
        match () {
            () if self.pace.closed_until >= until => Wait::RetryAfter,
            () if self.now.failed_lookups > 0 => Wait::Dns,
            () if self.pace.is_open() => Wait::Breaker,
            () if self.pace.rest_until >= until || self.not_before(pacing, floor) < until => {
                Wait::Retry
            }
            () if self.pace.strain > self.delay(pacing) / 2 => Wait::Strain,
            () if self.delay(pacing) > self.own.over(pacing).delay => Wait::CrawlDelay,
            () => Wait::Delay,
        }
    }
}
