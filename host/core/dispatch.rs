//! Gives hosts their turns, and turns each turn into a look-up or a request.

use std::net::IpAddr;
use std::time::Duration;

use anyhow::Result;
use crawlhost_model::link::{HostId, Link, LinkKind, UrlId};
use crawlhost_model::request::{ActiveRequest, PreparedRequest, Purpose};
use crawlhost_util::clock::Time;

use crate::admit::{UrlRecord, UrlState};
use crate::frontier::{NextTry, PendingUrl, Readiness};
use crate::guard::{Clearance, Resolution, Turn};
use crate::{Command, Core};

/// Bounds on one call's work, so that replies never wait long for the core.
const TURNS_PER_POLL: usize = 1024;
const SKIPS_PER_TURN: usize = 64;
const MAX_LOOKUPS: usize = 256;

impl Core {
    /// Makes the orders that are due, and returns when to call again if nothing else happens.
    /// It starts at most `room` requests.
    pub fn poll(&mut self, now: Time, room: usize) -> Result<Option<Time>> {
        self.expire_errands(now)?;
        let wakeup = if room == 0 || self.ledger.steering.paused || !self.has_room() {
            None
        } else if self.outage.is_suspected() {
            self.ask_witness(now)?
        } else {
            let next_turn = self.give_turns(now, self.load.requests + room)?;
            next_turn.into_iter().chain(self.order_recall(now)?).min()
        };
        let gathered = self.order_judging(now)?;
        self.order_rereads();
        Ok(wakeup.into_iter().chain(gathered).min())
    }

    fn give_turns(&mut self, now: Time, max_requests: usize) -> Result<Option<Time>> {
        for _ in 0..TURNS_PER_POLL {
            if self.load.is_full() || self.load.lookups >= MAX_LOOKUPS {
                return Ok(None);
            }
            if self.starts_no_page() {
                return self.give_turns_to_loads(now);
            }
            if self.is_at_page_limit()
                && !std::mem::replace(&mut self.policy.pacing.exhausted, true)
            {
                // No host has a new page left to fetch. The next run sees other budgets, and recalls them.
                self.ledger.budgets = self.policy.overrides.digest_of_budgets(&self.policy.pacing);
            }
            if self.load.requests >= max_requests {
                break;
            }
            let newcomer = self.frontier.next_in_line(&mut self.store, now)?;
            if let Some(id) = newcomer {
                self.activate(id, now)?;
            }
            match self.scheduler.next(now) {
                Some(id) => self.take_turn(id, now)?,
                None if newcomer.is_none() => return Ok(self.scheduler.next_wakeup()),
                None => {}
            }
        }
        Ok(Some(now))
    }

    pub(super) fn take_turn(&mut self, id: HostId, now: Time) -> Result<()> {
        let (others_wait, is_ours) = (self.frontier.has_waiting(), self.owns(id.partition()));
        let host = self.frontier.host(&self.store, id)?;
        // The scheduler's word is a hint. Politeness rests on this check alone.
        let due = is_ours
            && matches!(host.outlook(&self.policy.pacing, self.floor, others_wait, now), Readiness::Work { at, .. } if at <= now);
        let turn = match host.now.errands.front() {
            _ if !due => Turn::Over,
            Some(_) => self.run_errand(id, now)?,
            None if !host.now.loads.is_empty() => self.run_load(id, now)?,
            None => self.fetch_next(id, now)?,
        };
        if turn == Turn::AwaitsAddress {
            Ok(())
        } else {
            self.plan(id, now)
        }
    }

    fn run_errand(&mut self, id: HostId, now: Time) -> Result<Turn> {
        let Some(errand) = self
            .frontier
            .host(&self.store, id)?
            .now
            .errands
            .front()
            .cloned()
        else {
            return Ok(Turn::Over);
        };
        let is_blocked = self
            .ledger
            .steering
            .block_on(errand.link.parts().host)
            .is_some();
        let addresses = match (!is_blocked)
            .then(|| self.route(id, &errand.link.parts(), now))
            .transpose()?
        {
            None => Err("its host is blocked"),
            Some(Resolution::Pending) => return Ok(Turn::Over),
            Some(Resolution::Private) => {
                Err("it redirects to a private address (see --allow-private)")
            }
            Some(Resolution::Via(addresses)) if !self.claim(id, &addresses)? => {
                return Ok(Turn::AwaitsAddress);
            }
            Some(Resolution::Via(addresses)) => Ok(addresses),
        };
        self.frontier.host(&self.store, id)?.now.errands.pop_front();
        let (url, link) = (UrlId::on(id, &errand.link.url), errand.link.clone());
        match addresses {
            Ok(addresses) => self.send(url, link, Purpose::Robots(errand), addresses, now)?,
            Err(why) => self.robots_failed(&errand, why, true, now)?,
        }
        Ok(Turn::Over)
    }

    fn fetch_next(&mut self, host_id: HostId, now: Time) -> Result<Turn> {
        for skipped in 0..SKIPS_PER_TURN {
            // A sample leaves the queue as it was, so a queue of spent entries would be sampled for ever.
            let Some((id, mut link)) = self.choose(host_id, skipped == 0, now)? else {
                break;
            };
            let Some(known) = self.seen.get(id.key)?.filter(|known| known.awaits(&link)) else {
                self.frontier.host(&self.store, host_id)?.untake(id.key);
                continue;
            };
            // It left the queue before a swap, and has since waited for a retry or for robots.txt.
            let (host, filters) = (
                self.frontier.host(&self.store, host_id)?,
                self.ledger.digests.filters,
            );
            if host
                .taken
                .iter()
                .any(|url| url.key == id.key && url.filters != filters)
            {
                host.untake(id.key);
                self.ledger.judging.push(host_id, link);
                continue;
            }
            (link.provenance.depth, link.provenance.stale) = (known.depth, known.stale);
            if known.is(UrlRecord::SEED) && link.provenance.hops == 0 {
                (link.kind, link.provenance.from_seed) = (LinkKind::Seed, true);
            } else if known.is(UrlRecord::ASSET) {
                link.kind = LinkKind::Asset;
            }
            if self.is_loaded_asset(&link, &known) {
                self.frontier.host(&self.store, host_id)?.untake(id.key);
                self.seen.set(id.key, known, UrlState::Dropped);
                continue;
            }
            let cause = match self.rule_against(id, &link, &known)? {
                Some(cause) => cause,
                None => match self.clear(host_id, &link, now)? {
                    Clearance::Refused(cause) => cause,
                    Clearance::Wait(turn) => return Ok(turn),
                    Clearance::NoRules => {
                        self.shelve(id)?;
                        continue;
                    }
                    Clearance::Go(addresses) => {
                        let taken = self
                            .frontier
                            .host(&self.store, host_id)?
                            .taken
                            .iter_mut()
                            .find(|url| url.key == id.key);
                        taken
                            .into_iter()
                            .for_each(|url| (url.out, url.link.kind) = (true, link.kind));
                        self.load.pages += u64::from(link.is_new_page());
                        return self
                            .send(id, link, Purpose::Page, addresses, now)
                            .map(|()| Turn::Over);
                    }
                },
            };
            self.frontier.host(&self.store, host_id)?.untake(id.key);
            self.hold(id, link, known, cause, None);
        }
        Ok(Turn::Over)
    }

    /// The URL to try now, which is then among the host's taken ones.
    fn choose(&mut self, id: HostId, may_sample: bool, now: Time) -> Result<Option<(UrlId, Link)>> {
        let host = self.frontier.host(&self.store, id)?;
        let allowance = host.allowance(&self.policy.pacing);
        let due = host
            .retries(allowance)
            .filter(|url| url.due <= now)
            .min_by_key(|url| url.due);
        let due = due.map(|url| {
            (
                UrlId {
                    host: id,
                    key: url.key,
                },
                url.link.clone(),
                url.attempts == 0 && url.misses == 0,
            )
        });
        // A failing host is asked for something else, so that its trouble is not blamed on a few URLs.
        let settled_on = due
            .as_ref()
            .is_some_and(|(.., untried)| *untried || !host.pace.is_failing());
        if !settled_on && host.may_take_more(allowance) {
            // Neighbours in a queue often fail together, so a probe is drawn from anywhere.
            let sample = if may_sample && host.pace.is_open() {
                host.queue
                    .sample(&mut self.store, allowance, &mut self.rng)?
            } else {
                None
            };
            for link in [sample, None] {
                let Some(link) = link.map_or_else(
                    || host.queue.pop(&mut self.store, allowance),
                    |link| Ok(Some(link)),
                )?
                else {
                    break;
                };
                let url = UrlId::on(id, &link.url);
                if host.taken.iter().all(|taken| taken.key != url.key) {
                    let digests = self.ledger.digests;
                    host.taken.push(PendingUrl::new(
                        url.key,
                        link.clone(),
                        digests.filters,
                        digests.handlers,
                    ));
                    return Ok(Some((url, link)));
                }
            }
        }
        Ok(due.map(|(url, link, _)| (url, link)))
    }

    pub(super) fn shelve(&mut self, id: UrlId) -> Result<()> {
        let host = self.frontier.host(&self.store, id.host)?;
        host.untake(id.key)
            .map_or(Ok(()), |url| host.queue.shelve(&mut self.store, &url.link))
    }

    /// The first address must have been claimed.
    pub(super) fn send(
        &mut self,
        id: UrlId,
        link: Link,
        purpose: Purpose,
        addresses: Vec<IpAddr>,
        now: Time,
    ) -> Result<()> {
        let is_downgrade = self.scope.is_downgrade(id.host, &link.parts())?;
        let is_trusted = !is_downgrade && self.scope.is_seed_site(id.host, &link.parts())?;
        let taken = self
            .frontier
            .host(&self.store, id.host)?
            .taken
            .iter()
            .find(|url| url.key == id.key);
        let NextTry {
            new_connection,
            spare_cookies,
        } = taken.map(|url| url.next_try).unwrap_or_default();
        // A page's own requests get all that a browser would have been given with the page.
        let has_spare_cookies = spare_cookies || matches!(purpose, Purpose::Subresource);
        let cookie = self.cookies_for(id.host, &link, has_spare_cookies)?;
        let host = self.frontier.host(&self.store, id.host)?;
        host.pace.contact(now, &mut self.rng);
        host.now.in_flight += 1;
        host.now.requests_this_turn += 1;
        self.load.requests += 1;
        let claim = addresses.first().copied();
        let ticket = ActiveRequest {
            id,
            link,
            purpose,
            claim,
            probe: host.pace.is_open(),
            has_spare_cookies,
        };
        let fetch = PreparedRequest {
            ticket,
            addresses,
            cookie,
            is_trusted,
            is_downgrade,
            needs_new_connection: new_connection,
        };
        self.orders.push(Command::Fetch(Box::new(fetch)));
        Ok(())
    }

    /// Asks a host that answered lately for its robots.txt, as politely as for anything else.
    fn ask_witness(&mut self, now: Time) -> Result<Option<Time>> {
        let Some((witness, due)) = self
            .outage
            .next_probe()
            .map(|(witness, due)| (witness.clone(), due))
        else {
            return Ok(None);
        };
        let is_ours = self.owns(witness.host.partition());
        let host = self.frontier.host(&self.store, witness.host)?;
        let busy_until = if host.now.in_flight > 0 {
            now + Duration::from_secs(1)
        } else {
            now
        };
        let due = due
            .max(busy_until)
            .max(host.not_before(&self.policy.pacing, self.floor));
        if !is_ours
            || due > now + Duration::from_mins(5)
            || self.ledger.steering.block_on(&host.name).is_some()
        {
            self.outage.probe_failed(now);
        } else if due > now {
            return Ok(Some(due));
        } else if self.scheduler.try_claim(witness.address, None) {
            self.outage.probe_sent();
            let link = Link::new(format!("{}/robots.txt", witness.origin), LinkKind::Robots);
            self.send(
                UrlId::on(witness.host, &link.url),
                link,
                Purpose::ConnectivityProbe,
                vec![witness.address],
                now,
            )?;
        }
        Ok(Some(now + Duration::from_secs(1)))
    }
}
