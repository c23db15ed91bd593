//! What must hold before any request: a known address that is allowed and has room, and leave from robots.txt.

use std::net::IpAddr;
use std::time::Duration;

use anyhow::Result;
use crawlhost_model::journal::RefusalCause;
use crawlhost_model::link::{HostId, Link, OriginId, UrlParts, address};
use crawlhost_model::request::{FetchError, FetchErrorKind};
use crawlhost_util::clock::Time;

use crate::frontier::{DnsEntry, Permission};
use crate::retry::{BREATHER, FailedAttempt};
use crate::schedule::backoff;
use crate::{Command, Core};

const MIN_TTL: Duration = Duration::from_secs(1);
const MAX_TTL: Duration = Duration::from_hours(24);
const ADDRESSES_PER_FAMILY: usize = 8;

pub(super) enum Resolution {
    /// A look-up is out.
    Pending,
    Private,
    /// Empty if a proxy resolves the name.
    Via(Vec<IpAddr>),
}

pub(super) enum Clearance {
    /// The first address has been claimed.
    Go(Vec<IpAddr>),
    Refused(RefusalCause),
    /// Its robots.txt cannot be fetched.
    NoRules,
    Wait(Turn),
}

/// How a host's turn ended.
#[derive(PartialEq)]
pub(super) enum Turn {
    Over,
    /// The scheduler gives it another once its address has room.
    AwaitsAddress,
}

impl Core {
    /// It starts the look-up or the request for robots.txt that is missing.
    pub(super) fn clear(&mut self, id: HostId, link: &Link, now: Time) -> Result<Clearance> {
        let parts = link.parts();
        Ok(
            match (
                self.route(id, &parts, now)?,
                self.permission(id, &parts, now)?,
            ) {
                (Resolution::Private, _) => Clearance::Refused(RefusalCause::Private),
                (_, Permission::Forbidden) => Clearance::Refused(RefusalCause::Robots),
                (Resolution::Pending, _) => Clearance::Wait(Turn::Over),
                (_, Permission::Unknown) => self
                    .ask_for_robots(id, link)
                    .map(|()| Clearance::Wait(Turn::Over))?,
                (_, Permission::Unreachable) => Clearance::NoRules,
                (Resolution::Via(addresses), _) if !self.claim(id, &addresses)? => {
                    Clearance::Wait(Turn::AwaitsAddress)
                }
                (Resolution::Via(addresses), Permission::Allowed) => Clearance::Go(addresses),
            },
        )
    }

    pub(super) fn permission(
        &mut self,
        id: HostId,
        parts: &UrlParts,
        now: Time,
    ) -> Result<Permission> {
        let origin = self
            .frontier
            .host(&self.store, id)?
            .origin(OriginId::of(parts));
        origin.permission(&self.store, id, self.policy.agent, parts.target, now)
    }

    /// Where to connect. This is the address guard: literals, redirects and every DNS answer pass it.
    pub(super) fn route(&mut self, id: HostId, parts: &UrlParts, now: Time) -> Result<Resolution> {
        let is_proxied = self.policy.proxies.apply_to(parts);
        // A proxy resolves names itself. We do too only for the guard, which has nothing to say of a seed's name.
        let is_named = parts.address().is_none() && !address::is_local_name(parts.host);
        if is_proxied
            && is_named
            && (self.policy.allow_private || self.scope.is_seed_site(id, parts)?)
        {
            return Ok(Resolution::Via(Vec::new()));
        }
        let found = match parts.address() {
            Some(literal) => vec![literal],
            None if is_proxied && !is_named => vec![IpAddr::from([127, 0, 0, 1])],
            None => match self.addresses_of(id, parts.host, is_proxied, now)? {
                Some(addresses) => addresses,
                None => return Ok(Resolution::Pending),
            },
        };
        let count = found.len();
        let allowed = self.allowed_addresses(id, parts, found, now)?;
        Ok(match is_proxied {
            // The proxy may pick any of them.
            true if allowed.len() < count => Resolution::Private,
            true if is_named => Resolution::Via(Vec::new()),
            _ if allowed.is_empty() => Resolution::Private,
            _ => Resolution::Via(allowed),
        })
    }

    /// `None` while the look-up is out. Behind a proxy there may be no addresses.
    fn addresses_of(
        &mut self,
        id: HostId,
        name: &str,
        is_proxied: bool,
        now: Time,
    ) -> Result<Option<Vec<IpAddr>>> {
        let host = self.frontier.host(&self.store, id)?;
        let is_usable = |cached: &&DnsEntry| {
            cached.run == self.ledger.run
                && now < cached.expires
                && (is_proxied || !cached.list.is_empty())
        };
        let cached = host.addresses.as_ref().filter(is_usable);
        // Ahead of expiry, so that a busy host never waits for a look-up.
        if cached.is_none_or(|cached| cached.refresh_at <= now)
            && !std::mem::replace(&mut host.now.resolving, true)
        {
            self.load.lookups += 1;
            self.orders.push(Command::Resolve {
                host: id,
                name: name.into(),
                is_proxied,
            });
        }
        host.now.awaits_address = cached.is_none();
        Ok(cached.map(|cached| cached.list.clone()))
    }

    fn allowed_addresses(
        &mut self,
        id: HostId,
        parts: &UrlParts,
        found: Vec<IpAddr>,
        now: Time,
    ) -> Result<Vec<IpAddr>> {
        if self.policy.allow_private || found.iter().copied().all(address::is_public) {
            return Ok(found);
        }
        let is_seed = !self.frontier.host(&self.store, id)?.was_public
            && self.scope.is_seed_site(id, parts)?;
        let mut allowed = Vec::new();
        for address in found {
            if is_seed && self.scope.add_seed_address(address, parts)? {
                self.ledger
                    .reviews
                    .ask(&[RefusalCause::Private], now, Duration::from_mins(1));
            }
            if is_seed
                || address::is_public(address)
                || self.scope.is_seed_address(address, parts)?
            {
                allowed.push(address);
            }
        }
        Ok(allowed)
    }

    pub(super) fn claim(&mut self, id: HostId, addresses: &[IpAddr]) -> Result<bool> {
        let allowed = self.frontier.host(&self.store, id)?.own.per_host;
        Ok(addresses
            .first()
            .is_none_or(|address| self.scheduler.claim(id, *address, allowed)))
    }

    pub fn resolved(
        &mut self,
        id: HostId,
        answer: Result<(Vec<IpAddr>, Duration), FetchError>,
        now: Time,
    ) -> Result<()> {
        self.load.lookups -= 1;
        let setback = answer
            .as_ref()
            .err()
            .map(|failure| self.setback(failure, now));
        setback
            .is_some()
            .then(|| self.ledger.totals.count_error("dns"));
        let host = self.frontier.host(&self.store, id)?;
        let was_awaited = std::mem::take(&mut host.now.awaits_address);
        host.now.resolving = false;
        if let Ok((mut list, ttl)) = answer {
            // In one order, so that names which share their addresses also share the first, and its limit.
            list.sort_unstable();
            let ipv6 = list.split_off(list.partition_point(IpAddr::is_ipv4));
            list.truncate(ADDRESSES_PER_FAMILY);
            list.extend(ipv6.into_iter().take(ADDRESSES_PER_FAMILY));
            host.was_public |= !list.is_empty() && list.iter().copied().all(address::is_public);
            let ttl = ttl.clamp(MIN_TTL, MAX_TTL);
            let expires = now.max(host.not_before(&self.policy.pacing, self.floor)) + ttl;
            host.addresses = Some(DnsEntry {
                list,
                refresh_at: now + ttl * 4 / 5,
                expires,
                run: self.ledger.run,
            });
            host.now.failed_lookups = 0;
        } else if let Some(FailedAttempt {
            trouble,
            message,
            excused,
        }) = setback.filter(|_| was_awaited)
        {
            host.now.failed_lookups = host.now.failed_lookups.saturating_add((!excused).into());
            host.now.nameless = trouble == Some(FetchErrorKind::Rejected)
                || host.now.failed_lookups > self.policy.retries;
            host.pace.pause(
                now + if excused {
                    BREATHER
                } else {
                    backoff(host.now.failed_lookups, &mut self.rng)
                },
            );
            host.trouble = Some(message);
        } else if let Some(cached) = &mut host.addresses {
            cached.refresh_at = cached.expires;
        }
        self.plan(id, now)
    }

    /// What [`Self::route`] would say of an address in the URL itself, without changing anything.
    pub(super) fn is_private_literal(&mut self, host: HostId, parts: &UrlParts) -> Result<bool> {
        let Some(address) = parts
            .address()
            .filter(|it| !self.policy.allow_private && !address::is_public(*it))
        else {
            return Ok(false);
        };
        Ok(
            !self.scope.is_seed_site(host, parts)?
                && !self.scope.is_seed_address(address, parts)?,
        )
    }
}
