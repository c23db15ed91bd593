//! What the core shows of itself. Nothing here changes the crawl.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use crawlhost_model::journal::RefusalCause;
use crawlhost_model::link::{HostId, Link, LinkKind, OriginId, Provenance, UrlParts};
use crawlhost_model::robots::Rules;
use crawlhost_state::Db;
use crawlhost_util::clock::Time;
use serde::{Deserialize, Serialize};

use crate::admit::{RefusalCount, UrlRecord};
use crate::frontier::{Host, HostState, Queue, Wait};
use crate::{Core, Totals};

pub struct Status {
    pub totals: Totals,
    pub known: u64,
    pub queued: u64,
    pub failed: u64,
    pub requests: usize,
    pub active_hosts: usize,
    pub waiting_hosts: u64,
    pub parked_hosts: u64,
    pub retired_hosts: u64,
    pub at_page_limit: bool,
    pub at_connection_limit: bool,
    /// Under `--recrawl`.
    pub next_revisit: Option<Time>,
}

/// The field names are a promise to users.
#[derive(Clone, Serialize, Deserialize)]
pub struct HostView {
    pub host: String,
    pub fetched: u64,
    pub queued: u64,
    pub in_flight: u32,
    pub waits_for: Wait,
    pub explanation: String,
    pub wait_seconds: Option<f64>,
    /// With `Crawl-delay` and strain.
    pub delay_seconds: f64,
    pub per_host: u32,
    pub max_pages: Option<u64>,
    pub last_error: Option<String>,
}

/// All that the core has on one URL.
pub struct UrlStatus {
    pub known: Option<UrlRecord>,
    pub held_for: Option<RefusalCount>,
    /// Its entry, if that is in no queue just now.
    pub in_hand: Option<Link>,
    pub under_way: bool,
    /// Copies, in which to look for its entry.
    pub queue: (Queue, Db),
    pub host: HostView,
    /// `None` if its robots.txt has not been read.
    pub robots: Option<String>,
    /// What would stop it now, filters aside.
    pub obstacle: Option<RefusalCause>,
    /// The name by which its host is blocked, if it is.
    pub blocked_as: String,
}

impl Core {
    pub fn status(&self) -> Status {
        Status {
            totals: self.ledger.totals.clone(),
            known: self.seen.known(),
            queued: self.seen.queued(),
            failed: self.seen.failed(),
            requests: self.load.requests,
            active_hosts: self.frontier.active_count(),
            waiting_hosts: self.frontier.waiting_hosts(),
            parked_hosts: self.frontier.parked_hosts(),
            retired_hosts: self.frontier.retired_hosts(),
            at_page_limit: self.is_at_page_limit(),
            at_connection_limit: self.load.is_full(),
            next_revisit: self
                .ledger
                .revisits
                .timetable
                .next_time()
                .filter(|_| self.policy.recrawl.is_some()),
        }
    }

    pub fn least_delay(&self) -> Duration {
        self.load.least_delay
    }

    pub fn totals(&self) -> &Totals {
        &self.ledger.totals
    }

    pub fn is_paused(&self) -> bool {
        self.ledger.steering.paused
    }

    pub fn is_offline(&self) -> bool {
        self.outage.is_confirmed()
    }

    pub fn reasons(&self) -> impl Iterator<Item = &RefusalCount> {
        self.seen.reasons()
    }

    pub fn block_on<'a>(&self, host: &'a str) -> Option<&'a str> {
        self.ledger.steering.block_on(host)
    }

    pub fn known(&mut self, url: &str) -> Result<Option<UrlRecord>> {
        self.seen.get(self.policy.partitioner.url_id(url).key)
    }

    pub fn store_view(&self) -> Result<Db> {
        self.store.view()
    }

    fn wait_of(&self, id: HostId, name: &str, host: &Host, now: Time) -> (Wait, Option<Time>) {
        match host.wait(&self.policy.pacing, self.floor, now) {
            _ if self.block_on(name).is_some() => (Wait::Blocked, None),
            (Wait::Nothing, _) if self.ledger.judging.count_of(id) > 0 => (Wait::Processing, None),
            lasting @ (Wait::Nothing | Wait::Parked, _) => lasting,
            _ if self.is_halted()
                || self.policy.pacing.exhausted && host.standing == HostState::Retired =>
            {
                (Wait::PageLimit, None)
            }
            (Wait::HostLimit, _) => (Wait::HostLimit, None),
            _ if self.ledger.steering.paused => (Wait::Paused, None),
            (Wait::Turn, _) if self.load.awaits_browser => (Wait::Browser, None),
            (Wait::Turn, _) if self.scheduler.is_blocked(id) => (Wait::Address, None),
            other => other,
        }
    }

    fn view(&self, id: HostId, name: &str, host: &Host, now: Time) -> HostView {
        let (waits_for, until) = self.wait_of(id, name, host, now);
        let pacing = self.policy.overrides.of(name).over(&self.policy.pacing);
        let seconds = |span: Duration| span.as_millis() as f64 / 1000.0;
        HostView {
            host: name.into(),
            fetched: host.pages,
            queued: host.queue.len() + host.taken.len() as u64 + self.ledger.judging.count_of(id),
            in_flight: host.now.in_flight,
            waits_for,
            explanation: waits_for.explain().into(),
            wait_seconds: until.map(|until| seconds(until - now)),
            delay_seconds: seconds(host.delay(&pacing) + host.pace.strain),
            per_host: pacing.per_host,
            max_pages: pacing.budget.filter(|_| !pacing.exhausted),
            last_error: host.trouble.clone(),
        }
    }

    /// `None` if the crawl has never had work for it.
    pub fn host_view(&self, name: &str, now: Time) -> Result<Option<HostView>> {
        let id = self.policy.partitioner.host_id(name);
        let is_known = |host: &Host| !host.name.is_empty() || self.block_on(name).is_some();
        self.frontier.peek(&self.store, id, |host| {
            is_known(host).then(|| self.view(id, name, host, now))
        })
    }

    /// Of the active hosts whose names hold `text`, those with the longest queues.
    pub fn busiest_hosts(&self, text: &str, limit: usize, now: Time) -> Vec<HostView> {
        let active = self
            .frontier
            .in_memory()
            .filter(|(_, host)| host.standing == HostState::Active);
        let matching = active.filter(|(_, host)| host.name.contains(text));
        let mut hosts: Vec<_> = matching
            .map(|(id, host)| (Reverse(host.queue.len()), id, host))
            .collect();
        hosts.sort_unstable_by_key(|(queued, id, _)| (*queued, *id));
        hosts
            .into_iter()
            .take(limit)
            .map(|(_, id, host)| self.view(id, &host.name, host, now))
            .collect()
    }

    /// How many active hosts wait for what.
    pub fn waits(&self, now: Time) -> BTreeMap<Wait, u64> {
        let mut waits = BTreeMap::new();
        for (id, host) in self
            .frontier
            .in_memory()
            .filter(|(_, host)| host.standing == HostState::Active)
        {
            *waits
                .entry(self.wait_of(id, &host.name, host, now).0)
                .or_default() += 1;
        }
        waits
    }

    pub fn lately_parked(&self, now: Time) -> Result<Vec<HostView>> {
        let view = |id: &HostId| {
            self.frontier.peek(&self.store, *id, |host| {
                self.view(*id, &host.name, host, now)
            })
        };
        let mut hosts = self
            .ledger
            .parked
            .iter()
            .map(view)
            .collect::<Result<Vec<_>>>()?;
        hosts.retain(|host| host.waits_for == Wait::Parked);
        Ok(hosts)
    }

    pub fn blocked(&self) -> impl Iterator<Item = &str> {
        self.ledger.steering.blocked.iter().map(String::as_str)
    }

    pub fn inquire(&mut self, url: &str, now: Time) -> Result<UrlStatus> {
        let (id, parts) = (self.policy.partitioner.url_id(url), UrlParts::of(url));
        let known = self.seen.get(id.key)?;
        let (taken, queue, host, robots) = self.frontier.peek(&self.store, id.host, |host| {
            let taken = host
                .taken
                .iter()
                .find(|url| url.key == id.key)
                .map(|url| (url.link.clone(), url.out));
            let robots = host
                .known_origin(OriginId::of(&parts))
                .map(|origin| origin.rules(&self.store, id.host));
            (
                taken,
                host.queue.clone(),
                self.view(id.host, parts.host, host, now),
                robots,
            )
        })?;
        let (under_way, robots) = (
            taken.as_ref().is_some_and(|(_, out)| *out),
            robots.transpose()?.flatten(),
        );
        let in_hand = taken
            .map(|(link, _)| link)
            .or_else(|| self.ledger.judging.find(id).cloned());
        let kind = if known.is_some_and(|known| known.is(UrlRecord::ASSET)) {
            LinkKind::Asset
        } else {
            LinkKind::Page
        };
        let link = Link {
            provenance: Provenance {
                depth: 1,
                ..Provenance::default()
            },
            ..Link::new(url.into(), kind)
        };
        let obstacle =
            match self.rule_against(id, &link, &known.unwrap_or(UrlRecord::new(&link)))? {
                None if self.is_private_literal(id.host, &parts)? => Some(RefusalCause::Private),
                None => robots
                    .as_ref()
                    .filter(|rules| !Rules::compile(rules).allow(parts.target))
                    .map(|_| RefusalCause::Robots),
                cause => cause,
            };
        let held_for = known
            .and_then(|known| self.seen.reason_of(known.state))
            .cloned();
        let (queue, blocked_as) = (
            (queue, self.store.view()?),
            self.block_on(parts.host).unwrap_or_default().into(),
        );
        Ok(UrlStatus {
            known,
            held_for,
            in_hand,
            under_way,
            queue,
            host,
            robots,
            obstacle,
            blocked_as,
        })
    }
}
