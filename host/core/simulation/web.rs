//! A simulated web that misbehaves at random, and audits whoever crawls it.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::Duration;

use crawlhost_model::link::UrlParts;
use crawlhost_model::request::{FetchError, FetchErrorKind, ResponseMeta};
use crawlhost_util::clock::Time;

pub const RETRIES: u8 = 3;

#[derive(Clone, Default)]
pub struct Site {
    pub pages: u32,
    pub latency: Duration,
    pub crawl_delay: Duration,
    /// Percent of requests that fail.
    pub flakiness: u8,
    /// Connections are refused from the first time until the second.
    pub down: (Time, Time),
    /// Sites with the same number share an address.
    pub server: u32,
    /// Where its robots.txt redirects.
    pub robots_at: Option<usize>,
    busy: bool,
    rest_from: Option<Time>,
    closed_until: Time,
    /// The crawler cannot honour a delay before it has been told of it.
    delay_known: bool,
}

impl Site {
    pub fn new(pages: u32, server: u32) -> Self {
        Self {
            pages,
            server,
            latency: Duration::from_millis(50),
            ..Self::default()
        }
    }
}

pub struct Web {
    pub sites: Vec<Site>,
    pub delay: Duration,
    pub per_address: u32,
    /// Our own network is down from the first time until the second.
    pub outage: (Time, Time),
    pub rng: fastrand::Rng,
    /// Every request that was served, with its start.
    pub served: Vec<(Time, String)>,
    pub lookups: u64,
    failures: HashMap<String, u8>,
    on_server: HashMap<u32, u32>,
}

pub fn url(site: usize, page: u32) -> String {
    format!("http://www.site{site}.test/{page}")
}

fn site_of(host: &str) -> usize {
    host.trim_matches(|c: char| !c.is_ascii_digit())
        .parse()
        .unwrap()
}

fn failure<T>(trouble: FetchErrorKind) -> Result<T, FetchError> {
    Err(FetchError::new(trouble, format!("{trouble:?}")))
}

impl Web {
    pub fn new(sites: Vec<Site>, delay: Duration, seed: u64) -> Self {
        let (outage, served, lookups, failures, on_server) = Default::default();
        Self {
            sites,
            delay,
            per_address: 2,
            outage,
            rng: fastrand::Rng::with_seed(seed),
            served,
            lookups,
            failures,
            on_server,
        }
    }

    fn is_offline(&self, now: Time) -> bool {
        (self.outage.0..self.outage.1).contains(&now)
    }

    /// The addresses are never connected to.
    pub fn resolve(
        &mut self,
        host: &str,
        now: Time,
    ) -> Result<(Vec<IpAddr>, Duration), FetchError> {
        self.lookups += 1;
        let address = IpAddr::from((0x0b00_0000 + self.sites[site_of(host)].server).to_be_bytes());
        if self.is_offline(now) {
            failure(FetchErrorKind::Unreachable)
        } else {
            Ok((vec![address], Duration::from_mins(5)))
        }
    }

    /// A tree over the site's own pages, a way to two other sites, and one page that robots.txt forbids.
    pub fn links(&self, from: &str) -> Vec<String> {
        let parts = UrlParts::of(from);
        let (site, page) = (site_of(parts.host), parts.path[1..].parse::<u32>().unwrap());
        let own = (3 * page + 1..=3 * page + 3)
            .filter(|child| *child < self.sites[site].pages)
            .chain([page / 2]);
        let others = [2 * site + 1, 2 * site + 2]
            .into_iter()
            .filter(|other| *other < self.sites.len() && page < 2);
        let private = format!("{}/private", parts.origin);
        own.map(|page| url(site, page))
            .chain(others.map(|other| url(other, 0)))
            .chain([private])
            .collect()
    }

    /// The delay that the robots.txt of this URL's site asks for.
    pub fn tell_delay(&mut self, url: &str) -> Duration {
        let site = &mut self.sites[site_of(UrlParts::of(url).host)];
        site.delay_known = true;
        site.crawl_delay
    }

    /// A kill may take with it what the crawler had only just been told.
    pub fn excuse_forgetting(&mut self, url: &str) {
        let site = &mut self.sites[site_of(UrlParts::of(url).host)];
        (site.closed_until, site.delay_known) =
            (Time(0), site.delay_known && !url.ends_with("/robots.txt"));
    }

    /// Checks that the request is polite, and returns how it will end and when.
    pub fn begin(&mut self, url: &str, now: Time) -> (Result<ResponseMeta, FetchError>, Time) {
        let (parts, offline) = (UrlParts::of(url), self.is_offline(now));
        let site = &mut self.sites[site_of(parts.host)];
        let delay = self.delay.max(if site.delay_known {
            site.crawl_delay
        } else {
            Duration::ZERO
        });
        assert!(
            !std::mem::replace(&mut site.busy, true),
            "{url} overlaps another request"
        );
        assert!(
            site.rest_from.is_none_or(|end| now >= end + delay),
            "{url} breaks the delay"
        );
        assert!(now >= site.closed_until, "{url} breaks Retry-After");
        assert!(parts.path != "/private", "{url} is forbidden");
        let on_server = self.on_server.entry(site.server).or_default();
        *on_server += 1;
        assert!(
            *on_server <= self.per_address,
            "{url} breaks the limit of its address"
        );

        let latency = site.latency.mul_f32(0.5 + self.rng.f32());
        let (end, mut reply) = (
            now + latency,
            ResponseMeta {
                status: 200,
                latency,
                ..ResponseMeta::default()
            },
        );
        if offline || (site.down.0..site.down.1).contains(&now) {
            return (
                failure(FetchErrorKind::Unreachable),
                now + Duration::from_secs(self.rng.u64(..15)),
            );
        }
        // No URL fails more often than it is retried, so all can be had.
        if self.rng.u8(..100) < site.flakiness
            && self.failures.get(url).is_none_or(|count| *count < RETRIES)
        {
            *self.failures.entry(url.into()).or_default() += 1;
            (reply.status, reply.retry_after) = match self.rng.u8(..4) {
                0 => {
                    return (
                        failure(FetchErrorKind::Unanswered),
                        now + Duration::from_secs(30),
                    );
                }
                1 => (429, Some(Duration::from_secs(self.rng.u64(..3000)))),
                2 => (503, None),
                _ => (500, None),
            };
            site.closed_until = end + reply.retry_after.unwrap_or_default();
            return (Ok(reply), end);
        }
        if let Some(other) = site.robots_at.filter(|_| parts.target == "/robots.txt") {
            (reply.status, reply.location) = (
                301,
                Some(format!("http://www.site{other}.test/robots.txt?moved")),
            );
        }
        self.served.push((now, url.into()));
        (Ok(reply), end)
    }

    pub fn end(&mut self, url: &str, now: Time) {
        let site = &mut self.sites[site_of(UrlParts::of(url).host)];
        (site.busy, site.rest_from) = (false, Some(now));
        *self.on_server.entry(site.server).or_default() -= 1;
    }
}
