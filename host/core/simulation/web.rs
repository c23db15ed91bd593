//! A simulated web that misbehaves at random, and audits whoever crawls it.

use std::collections::HashMap;
use std::net::IpAddr;
use std::ops::Range;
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
    /// The percentage of requests that fail.
    pub flakiness: u8,
    /// When connections are refused.
    pub down: Range<Time>,
    /// Sites with the same number share an address.
    pub server: u32,
    /// The site to which its robots.txt redirects.
    pub robots_at: Option<usize>,
    is_busy: bool,
    last_request_ended: Option<Time>,
    closed_until: Time,
    /// The crawler cannot honour a delay before it has been told of it.
    has_told_delay: bool,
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
    pub per_ip: u32,
    /// When our own network is down.
    pub outage: Range<Time>,
    /// Every request that was served, with its start.
    pub served: Vec<(Time, String)>,
    pub lookups: u64,
    rng: fastrand::Rng,
    failures_by_url: HashMap<String, u8>,
    requests_by_server: HashMap<u32, u32>,
}

pub fn url(site: usize, page: u32) -> String {
    format!("http://www.site{site}.test/{page}")
}

fn site_of(host: &str) -> usize {
    host.trim_matches(|c: char| !c.is_ascii_digit())
        .parse()
        .unwrap()
}

fn failure<T>(kind: FetchErrorKind) -> Result<T, FetchError> {
    Err(FetchError::new(kind, format!("{kind:?}")))
}

impl Web {
    pub fn new(sites: Vec<Site>, delay: Duration, seed: u64) -> Self {
        Self {
            sites,
            delay,
            per_ip: 2,
            outage: Range::default(),
            served: Vec::new(),
            lookups: 0,
            rng: fastrand::Rng::with_seed(seed),
            failures_by_url: HashMap::new(),
            requests_by_server: HashMap::new(),
        }
    }

    fn site(&mut self, url: &str) -> &mut Site {
        &mut self.sites[site_of(UrlParts::of(url).host)]
    }

    /// The addresses are never connected to.
    pub fn resolve(
        &mut self,
        host: &str,
        now: Time,
    ) -> Result<(Vec<IpAddr>, Duration), FetchError> {
        self.lookups += 1;
        if self.outage.contains(&now) {
            return failure(FetchErrorKind::Unreachable);
        }
        let address = IpAddr::from((0x0b00_0000 + self.sites[site_of(host)].server).to_be_bytes());
        Ok((vec![address], Duration::from_mins(5)))
    }

    /// The links on a page: a tree over the site's own pages, a way to two other sites, and one
    /// page that robots.txt forbids.
    pub fn links(&self, from: &str) -> Vec<String> {
        let parts = UrlParts::of(from);
        let site = site_of(parts.host);
        let page: u32 = parts.path[1..].parse().unwrap();
        let children =
            (3 * page + 1..=3 * page + 3).filter(|child| *child < self.sites[site].pages);
        let mut links: Vec<_> = children.map(|child| url(site, child)).collect();
        links.push(url(site, page / 2));
        for other in [2 * site + 1, 2 * site + 2] {
            if other < self.sites.len() && page < 2 {
                links.push(url(other, 0));
            }
        }
        links.push(format!("{}/private", parts.origin));
        links
    }

    /// The delay that the robots.txt of this URL's site asks for.
    pub fn tell_delay(&mut self, url: &str) -> Duration {
        let site = self.site(url);
        site.has_told_delay = true;
        site.crawl_delay
    }

    /// Forgives the crawler for forgetting a `Crawl-delay` that it learnt just before a kill.
    pub fn excuse_forgetting(&mut self, url: &str) {
        let site = self.site(url);
        site.closed_until = Time(0);
        if url.ends_with("/robots.txt") {
            site.has_told_delay = false;
        }
    }

    fn audit(&mut self, url: &str, now: Time) {
        let parts = UrlParts::of(url);
        let site = &mut self.sites[site_of(parts.host)];
        let mut delay = self.delay;
        if site.has_told_delay {
            delay = delay.max(site.crawl_delay);
        }
        let has_rested = site.last_request_ended.is_none_or(|end| now >= end + delay);
        assert!(!site.is_busy, "{url} overlaps another request");
        assert!(has_rested, "{url} breaks the delay");
        assert!(now >= site.closed_until, "{url} breaks Retry-After");
        assert!(parts.path != "/private", "{url} is forbidden");
        site.is_busy = true;
        let on_server = self.requests_by_server.entry(site.server).or_default();
        *on_server += 1;
        assert!(
            *on_server <= self.per_ip,
            "{url} breaks the limit of its address"
        );
    }

    /// Checks that the request is polite, and returns how it will end and when.
    pub fn begin(&mut self, url: &str, now: Time) -> (Result<ResponseMeta, FetchError>, Time) {
        self.audit(url, now);
        let parts = UrlParts::of(url);
        let site = &mut self.sites[site_of(parts.host)];
        let latency = site.latency.mul_f32(0.5 + self.rng.f32());
        let end = now + latency;
        let mut response = ResponseMeta {
            status: 200,
            latency,
            ..ResponseMeta::default()
        };
        if self.outage.contains(&now) || site.down.contains(&now) {
            let gives_up = now + Duration::from_secs(self.rng.u64(..15));
            return (failure(FetchErrorKind::Unreachable), gives_up);
        }
        // No URL fails more often than it is retried, so every URL can be fetched in the end.
        let may_fail = self
            .failures_by_url
            .get(url)
            .is_none_or(|count| *count < RETRIES);
        if self.rng.u8(..100) < site.flakiness && may_fail {
            *self.failures_by_url.entry(url.into()).or_default() += 1;
            match self.rng.u8(..4) {
                0 => {
                    return (
                        failure(FetchErrorKind::Unanswered),
                        now + Duration::from_secs(30),
                    );
                }
                1 => {
                    response.status = 429;
                    response.retry_after = Some(Duration::from_secs(self.rng.u64(..3000)));
                }
                2 => response.status = 503,
                _ => response.status = 500,
            }
            site.closed_until = end + response.retry_after.unwrap_or_default();
            return (Ok(response), end);
        }
        if let Some(other) = site.robots_at
            && parts.target == "/robots.txt"
        {
            response.status = 301;
            response.location = Some(format!("http://www.site{other}.test/robots.txt?moved"));
        }
        self.served.push((now, url.into()));
        (Ok(response), end)
    }

    pub fn end(&mut self, url: &str, now: Time) {
        let site = self.site(url);
        site.is_busy = false;
        site.last_request_ended = Some(now);
        let server = site.server;
        *self.requests_by_server.entry(server).or_default() -= 1;
    }
}
