//! What the core shows of its hosts: what each waits for, its trouble, and what was learnt of it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use crawlhost_model::input::HostSearch;
use crawlhost_model::journal::RefusalCause;
use crawlhost_model::link::{HostId, domain_of};
use crawlhost_util::clock::Time;
use serde::{Deserialize, Serialize};

use super::view::View;
use crate::frontier::host::{Host, HostState};
use crate::frontier::wait::{self, Wait};

/// One host of a crawl. `crawlhost status HOST --json` prints these fields.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HostView {
    /// The host's name.
    pub host: String,
    /// Its pages that were fetched or given up.
    pub fetched: u64,
    /// Those of them that failed, or gave an error page.
    pub went_wrong: u64,
    /// Its URLs that wait to be fetched.
    pub queued: u64,
    /// Its requests that are under way.
    pub in_flight: u32,
    /// What keeps it from its next request.
    pub waits_for: Wait,
    /// The same, in words.
    pub explanation: String,
    /// How long that wait will last, if it is for a time.
    pub wait_seconds: Option<f64>,
    /// The delay in force, including `Crawl-delay` and what is added while the host struggles.
    pub delay_seconds: f64,
    /// The most requests that it may have at once.
    pub per_host: u32,
    /// Its page limit.
    pub max_pages: Option<u64>,
    /// What last went wrong.
    pub last_error: Option<String>,
    /// How the host is in trouble, if it is. `last_error` has the cause.
    pub trouble: Option<String>,
}

/// A host, with what the crawl has learnt of its site.
#[derive(Serialize, Deserialize)]
pub struct HostReport {
    #[serde(flatten)]
    pub host: HostView,
    /// Whether it answers 200 to a path that does not exist.
    pub has_soft_404: bool,
    /// The shapes of URLs that are held as views.
    pub held_shapes: Vec<HeldShape>,
    pub traps: Vec<Trap>,
}

#[derive(Serialize, Deserialize)]
pub struct HeldShape {
    pub shape: String,
    /// How many URLs are held, unless the crawl has too many reasons to count each apart.
    pub urls: Option<u64>,
    /// The URLs that were fetched, and had nothing of their own.
    pub samples: Vec<String>,
}

/// The URLs that one trap rule holds.
#[derive(Serialize, Deserialize)]
pub struct Trap {
    pub urls: u64,
    pub explanation: String,
}

/// How many URLs are queued on the active hosts that wait for each thing.
#[derive(Default)]
pub struct QueueWaits {
    pub healthy: BTreeMap<Wait, u64>,
    pub in_trouble: BTreeMap<Wait, u64>,
}

impl<'a> View<'a> {
    /// The host with this name, or `None` if the crawl has never had work for it, or another node
    /// has it.
    pub fn host(self, name: &str, now: Time) -> Result<Option<HostView>> {
        let id = self.cx.host_id(name);
        if !self.cx.router.owns(id) {
            return Ok(None);
        }
        self.hosts.frontier().peek(&self.cx.db, id, |host| {
            let is_known = !host.name.is_empty() || self.blocked_as(name).is_some();
            is_known.then(|| self.describe(id, name, host, now))
        })
    }

    /// Like [`Self::host`], with what has been learnt of it.
    pub fn host_report(self, name: &str, now: Time) -> Result<Option<HostReport>> {
        let Some(view) = self.host(name, now)? else {
            return Ok(None);
        };
        let held_shape = |(shape, samples): (String, Vec<String>)| {
            let detail = format!("{name}{shape}");
            let held = self.refusals().find(|held| held.detail == detail);
            HeldShape {
                shape,
                urls: held.map(|held| held.count),
                samples,
            }
        };
        let traps = self.refusals().filter(|held| match held.cause {
            RefusalCause::RepeatingPath | RefusalCause::QueueFull => held.detail == name,
            RefusalCause::Stale => held.detail.split('/').next() == Some(domain_of(name)),
            _ => false,
        });
        let traps = traps.map(|held| Trap {
            urls: held.count,
            explanation: held.cause.explain(&held.detail),
        });
        let id = self.cx.host_id(name);
        self.hosts.frontier().peek(&self.cx.db, id, |host| {
            let shapes = host.shapes.views_with_samples().into_iter();
            Some(HostReport {
                host: view,
                has_soft_404: host.catch_all.is_some(),
                held_shapes: shapes.map(held_shape).collect(),
                traps: traps.collect(),
            })
        })
    }

    /// Like [`Self::host`], but an unknown host is shown with its settings and no counts.
    pub(crate) fn any_host(self, name: &str, now: Time) -> Result<HostView> {
        let id = self.cx.host_id(name);
        let frontier = self.hosts.frontier();
        frontier.peek(&self.cx.db, id, |host| self.describe(id, name, host, now))
    }

    /// Of the active hosts that match, those with the longest queues.
    pub fn busiest_hosts(self, search: &HostSearch, limit: usize, now: Time) -> Vec<HostView> {
        let matching = self
            .active_hosts()
            .filter(|(_, host)| search.matches(&host.name));
        let mut hosts: Vec<_> = matching.collect();
        hosts.sort_by_cached_key(|(id, host)| (Reverse(host.queue.len()), *id));
        hosts
            .into_iter()
            .take(limit)
            .map(|(id, host)| self.describe(id, &host.name, host, now))
            .collect()
    }

    /// Of the latest hosts to get into trouble, those that match.
    pub fn hosts_in_trouble(
        self,
        search: &HostSearch,
        limit: usize,
        now: Time,
    ) -> Result<Vec<HostView>> {
        let frontier = self.hosts.frontier();
        let views = self.cx.troubles.hosts().map(|id| {
            frontier.peek(&self.cx.db, id, |host| {
                let is_match = search.matches(&host.name);
                is_match.then(|| self.describe(id, &host.name, host, now))
            })
        });
        views.filter_map(Result::transpose).take(limit).collect()
    }

    /// Whether more hosts are in trouble than [`Self::hosts_in_trouble`] knows of.
    pub fn has_unlisted_trouble(self) -> bool {
        self.cx.troubles.host_count() > self.cx.troubles.hosts().len() as u64
    }

    /// The latest few hosts to be parked that have not recovered.
    pub fn recently_parked(self, now: Time) -> Result<Vec<HostView>> {
        let frontier = self.hosts.frontier();
        let mut parked = Vec::new();
        for &id in self.hosts.recently_parked() {
            let view = frontier.peek(&self.cx.db, id, |host| {
                self.describe(id, &host.name, host, now)
            })?;
            if view.waits_for == Wait::Parked {
                parked.push(view);
            }
        }
        Ok(parked)
    }

    /// How many active hosts wait for each thing.
    pub fn waits(self, now: Time) -> BTreeMap<Wait, u64> {
        let mut counts = BTreeMap::new();
        for (id, host) in self.active_hosts() {
            let (wait, _) = self.wait_of(id, &host.name, host, now);
            *counts.entry(wait).or_default() += 1;
        }
        counts
    }

    pub fn queue_waits(self, now: Time) -> QueueWaits {
        let mut waits = QueueWaits::default();
        for (id, host) in self.active_hosts() {
            let (wait, _) = self.wait_of(id, &host.name, host, now);
            let counts = match wait::trouble_of(host) {
                Some(_) => &mut waits.in_trouble,
                None => &mut waits.healthy,
            };
            // A host that only serves the browser, or another's robots.txt, has no queue.
            *counts.entry(wait).or_default() +=
                (host.queue.len() + host.pending.len() as u64).max(1);
        }
        waits
    }

    fn active_hosts(self) -> impl Iterator<Item = (HostId, &'a Host)> {
        let hosts = self.hosts.frontier().in_memory();
        hosts.filter(|(_, host)| host.state == HostState::Active)
    }

    /// What the host waits for, and until when. A cause that holds the whole crawl back goes
    /// before one of the host's own.
    fn wait_of(self, id: HostId, name: &str, host: &Host, now: Time) -> (Wait, Option<Time>) {
        let limits = &self.cx.config.limits;
        let (own_wait, until) = wait::of_host(host, limits, self.hosts.unseen_contact(), now);
        let is_retired_by_crawl = limits.is_crawl_full && host.state == HostState::Retired;
        let wait = match own_wait {
            _ if self.blocked_as(name).is_some() => Wait::Blocked,
            Wait::Nothing if self.admission.scoring().count_for(id) > 0 => Wait::Processing,
            Wait::Nothing | Wait::Parked => own_wait,
            _ if self.is_halted() || is_retired_by_crawl => Wait::PageLimit,
            Wait::HostLimit => own_wait,
            _ if self.is_paused() => Wait::Paused,
            Wait::Turn if self.subresources.is_render_queue_full() => Wait::Browser,
            Wait::Turn if self.hosts.awaits_ip_slot(id) => Wait::Address,
            _ => return (own_wait, until),
        };
        (wait, None)
    }

    fn describe(self, id: HostId, name: &str, host: &Host, now: Time) -> HostView {
        let (waits_for, until) = self.wait_of(id, name, host, now);
        let config = &self.cx.config;
        let limits = config.overrides.of(name).apply_to(&config.limits);
        let being_scored = self.admission.scoring().count_for(id);
        let entries = host.queue.len() + host.pending.len() as u64 + being_scored;
        let seconds = |span: Duration| span.as_millis() as f64 / 1000.0;
        HostView {
            host: name.into(),
            fetched: host.pages,
            went_wrong: host.outcomes.went_wrong,
            // A URL whose rank has grown has two entries.
            queued: entries.min(self.cx.urls.queued()),
            in_flight: host.runtime.in_flight,
            waits_for,
            explanation: waits_for.explain().into(),
            wait_seconds: until.map(|until| seconds(until - now)),
            delay_seconds: seconds(host.delay(&limits) + host.politeness.strain()),
            per_host: limits.per_host,
            max_pages: if limits.is_crawl_full {
                None
            } else {
                limits.max_pages
            },
            last_error: host.last_error.clone(),
            trouble: wait::trouble_of(host).map(String::from),
        }
    }
}
