//! Gets a robots.txt. Each redirect is fetched by the host that it leads to, at that host's pace,
//! and the result goes back to the host that the rules are for.

use std::time::Duration;

use anyhow::Result;
use crawlhost_model::journal::{JournalEvent, RefusalCause};
use crawlhost_model::link::{
    HostId, Link, LinkKind, MAX_URL_BYTES, OriginId, Provenance, UrlId, UrlParts, fetchable,
};
use crawlhost_model::request::{Purpose, Request, RobotsFetch};
use crawlhost_model::robots::RobotsFile;
use crawlhost_util::clock::Time;
use url::Url;

use crate::context::Context;
use crate::dispatch::failure::{EXCUSED_WAIT, FailedAttempt};
use crate::dispatch::{Delay, Dispatcher, Started};
use crate::hosts::Hosts;
use crate::router::{HostMessage, RobotsError};
use crate::schedule::politeness::backoff;

const MAX_REDIRECTS: u8 = 5;
/// After a robots.txt changes, the URLs that it held are rechecked within this time. The wait lets
/// several changes share one recheck.
const RECHECK_WITHIN: Duration = Duration::from_hours(1);
/// A fetch is not kept in checkpoints, so one that another node makes may be lost. It is started
/// again after this long.
const REMOTE_TIMEOUT: Duration = Duration::from_secs(45);

#[derive(Default)]
pub struct RobotsFetcher {
    /// The fetches that other nodes make for our hosts, each with its deadline. Oldest first.
    remote: Vec<(Time, RobotsFetch)>,
}

impl RobotsFetcher {
    /// Starts the host's first fetch. Returns what that has to wait for, if anything.
    pub fn start_next(
        &mut self,
        host: HostId,
        dispatcher: &mut Dispatcher,
        hosts: &mut Hosts,
        cx: &mut Context,
    ) -> Result<Option<Delay>> {
        let Some(fetch) = hosts.get(host, cx)?.runtime.robots_fetches.front().cloned() else {
            return Ok(None);
        };
        let request = Request {
            id: UrlId::on_host(host, &fetch.link.url),
            link: fetch.link.clone(),
            purpose: Purpose::Robots(fetch.clone()),
        };
        let refusal = match dispatcher.start(&request, hosts, cx)? {
            Started::Delayed(delay) => return Ok(Some(delay)),
            Started::Sent => None,
            Started::Refused(RefusalCause::Blocked) => Some("its host is blocked"),
            // A robots.txt is exempt from its own rules, so only the address guard can have refused
            // it.
            Started::Refused(_) | Started::RobotsUnreachable => {
                Some("it redirects to a private address (see --allow-private)")
            }
        };
        hosts.get(host, cx)?.runtime.robots_fetches.pop_front();
        if let Some(message) = refusal {
            let error = RobotsError {
                message: message.into(),
                is_permanent: true,
            };
            self.finish(fetch, Err(error), hosts, cx)?;
        }
        Ok(None)
    }

    pub fn on_failure(
        &mut self,
        fetch: &RobotsFetch,
        failure: FailedAttempt,
        hosts: &mut Hosts,
        cx: &mut Context,
    ) -> Result<()> {
        if failure.is_excused {
            return self.resume_owner(fetch, EXCUSED_WAIT, hosts, cx);
        }
        let error = RobotsError {
            is_permanent: failure.is_permanent(),
            message: failure.message,
        };
        self.finish(fetch.clone(), Err(error), hosts, cx)
    }

    pub fn follow_redirect(
        &mut self,
        fetch: &RobotsFetch,
        location: &str,
        hosts: &mut Hosts,
        cx: &mut Context,
    ) -> Result<()> {
        let Some(link) = redirect_target(&fetch.link, location) else {
            // RFC 9309 lets a file whose redirects lead nowhere count as missing.
            return self.finish(fetch.clone(), Ok(RobotsFile::default()), hosts, cx);
        };
        let host = cx.host_id_of_url(&link.url);
        let next = RobotsFetch { link, ..*fetch };
        if let Some(next) = cx.router.route(host, next, HostMessage::FetchRobots) {
            return enqueue(host, next, hosts, cx);
        }
        if cx.router.owns(fetch.owner) {
            self.remote.push((cx.now + REMOTE_TIMEOUT, fetch.clone()));
        }
        Ok(())
    }

    /// Gives the rules, or the reason why there are none, to the host that waits for them.
    pub fn finish(
        &mut self,
        fetch: RobotsFetch,
        result: Result<RobotsFile, RobotsError>,
        hosts: &mut Hosts,
        cx: &mut Context,
    ) -> Result<()> {
        let routed = cx
            .router
            .route(fetch.owner, (fetch, result), |(fetch, result)| {
                HostMessage::RobotsResult { fetch, result }
            });
        let Some((fetch, result)) = routed else {
            return Ok(());
        };
        let wait = match result {
            Ok(file) => {
                store_rules(fetch.owner, fetch.origin, &file, cx.now, hosts, cx)?;
                Duration::ZERO
            }
            Err(error) => count_failure(&fetch, error, hosts, cx)?,
        };
        self.resume_owner(&fetch, wait, hosts, cx)
    }

    /// Ends the fetch, and lets its host go on after `wait`. If the host still has no rules then,
    /// it asks for them again.
    pub fn resume_owner(
        &mut self,
        fetch: &RobotsFetch,
        wait: Duration,
        hosts: &mut Hosts,
        cx: &mut Context,
    ) -> Result<()> {
        self.remote
            .retain(|(_, other)| !is_for_same_origin(other, fetch));
        if !cx.router.owns(fetch.owner) {
            return Ok(());
        }
        let host = hosts.get(fetch.owner, cx)?;
        host.runtime.awaits_robots = false;
        host.politeness.pause_until(cx.now + wait);
        hosts.schedule(fetch.owner, cx)
    }

    /// Stops waiting for the fetches that other nodes have not answered in time.
    pub fn expire_remote(&mut self, hosts: &mut Hosts, cx: &mut Context) -> Result<()> {
        while let Some((deadline, fetch)) = self.remote.first()
            && *deadline <= cx.now
        {
            let fetch = fetch.clone();
            self.resume_owner(&fetch, Duration::ZERO, hosts, cx)?;
        }
        Ok(())
    }
}

/// Gives a fetch to the host that its URL is on.
pub fn enqueue(
    host: HostId,
    fetch: RobotsFetch,
    hosts: &mut Hosts,
    cx: &mut Context,
) -> Result<()> {
    let runtime = &mut hosts.get_for_url(host, &fetch.link.url, cx)?.runtime;
    // Another node repeats its request after `REMOTE_TIMEOUT`, so drop any earlier copy.
    let fetches = &mut runtime.robots_fetches;
    fetches.retain(|other| !is_for_same_origin(other, &fetch));
    fetches.push_back(fetch);
    hosts.activate(host, cx)
}

/// Applies a robots.txt from the archive. Its expiry counts from `fetched_at`, and not from now.
pub fn replay(
    link: &Link,
    file: &RobotsFile,
    fetched_at: Time,
    hosts: &mut Hosts,
    cx: &mut Context,
) -> Result<()> {
    let first_url = UrlParts::of(link.first_robots_url());
    let owner = cx.host_id(first_url.host);
    if cx.router.owns(owner) {
        store_rules(owner, OriginId::of(&first_url), file, fetched_at, hosts, cx)?;
    }
    Ok(())
}

fn is_for_same_origin(a: &RobotsFetch, b: &RobotsFetch) -> bool {
    a.owner == b.owner && a.origin == b.origin
}

fn redirect_target(from: &Link, location: &str) -> Option<Link> {
    let url = fetchable(Url::parse(&from.url).ok()?.join(location).ok()?)?;
    if from.provenance.hops >= MAX_REDIRECTS || url.len() > MAX_URL_BYTES {
        return None;
    }
    Some(Link {
        referrer: Some(from.first_robots_url().into()),
        provenance: Provenance {
            hops: from.provenance.hops + 1,
            ..from.provenance
        },
        ..Link::new(url, LinkKind::Robots)
    })
}

fn store_rules(
    owner: HostId,
    origin: OriginId,
    file: &RobotsFile,
    fetched_at: Time,
    hosts: &mut Hosts,
    cx: &mut Context,
) -> Result<()> {
    if let Some(delta) = &mut cx.delta {
        delta.add_rules(owner, origin, &file.rules);
    }
    let origin = hosts.get(owner, cx)?.origin(origin);
    let has_changed =
        origin.set_rules(&mut cx.db, owner, cx.config.agent_hash, file, fetched_at)?;
    if has_changed {
        cx.rechecks
            .add_causes(&[RefusalCause::Robots], fetched_at + RECHECK_WITHIN);
    }
    Ok(())
}

/// Returns how long the host should wait before it tries again.
fn count_failure(
    fetch: &RobotsFetch,
    error: RobotsError,
    hosts: &mut Hosts,
    cx: &mut Context,
) -> Result<Duration> {
    let url = fetch.link.url.clone();
    let host = hosts.get(fetch.owner, cx)?;
    host.last_error = Some(format!("cannot fetch {url}: {}", error.message));
    cx.events.push(JournalEvent::Retry {
        url,
        error: error.message,
    });
    let retries = if error.is_permanent {
        0
    } else {
        cx.config.retries
    };
    match host.origin(fetch.origin).on_failure(retries, cx.now) {
        Some(failures) => Ok(backoff(failures, &mut cx.rng)),
        None => Ok(Duration::ZERO),
    }
}
