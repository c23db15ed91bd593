//! The DNS cache. Each host keeps its own entry, so the cache is as large as the frontier.

use std::net::IpAddr;
use std::time::Duration;

use anyhow::Result;
use crawlhost_model::link::{HostId, address};
use crawlhost_model::request::FetchErrorKind;

use super::failure::{EXCUSED_WAIT, FailedAttempt};
use crate::command::Command;
use crate::context::Context;
use crate::frontier::host::DnsEntry;
use crate::hosts::Hosts;
use crate::schedule::politeness::backoff;

const MIN_TTL: Duration = Duration::from_secs(1);
const MAX_TTL: Duration = Duration::from_hours(24);
const ADDRESSES_PER_FAMILY: usize = 8;

#[derive(Default)]
pub struct Lookups {
    in_flight: usize,
}

impl Lookups {
    pub fn in_flight(&self) -> usize {
        self.in_flight
    }

    /// Returns the host's cached addresses, and starts a look-up if they are missing or will soon
    /// expire. Behind a proxy, an empty list is a valid answer.
    pub fn addresses_of(
        &mut self,
        id: HostId,
        name: &str,
        is_proxied: bool,
        hosts: &mut Hosts,
        cx: &mut Context,
    ) -> Result<Option<Vec<IpAddr>>> {
        let host = hosts.get(id, cx)?;
        let cached = host.dns.as_ref().filter(|entry| {
            let is_current = entry.run == cx.run && cx.now < entry.expires;
            is_current && (is_proxied || !entry.addresses.is_empty())
        });
        // Refreshing ahead of expiry means that a busy host never waits for a look-up.
        let needs_lookup = cached.is_none_or(|entry| entry.refresh_at <= cx.now);
        if needs_lookup && !host.runtime.is_resolving {
            host.runtime.is_resolving = true;
            self.in_flight += 1;
            cx.commands.push(Command::Resolve {
                host: id,
                name: name.into(),
                is_proxied,
            });
        }
        host.runtime.awaits_dns = cached.is_none();
        Ok(cached.map(|entry| entry.addresses.clone()))
    }

    pub fn finish(&mut self) {
        self.in_flight -= 1;
    }
}

pub fn on_answer(
    id: HostId,
    mut addresses: Vec<IpAddr>,
    ttl: Duration,
    hosts: &mut Hosts,
    cx: &Context,
) -> Result<()> {
    // `--per-ip` counts against the first address. Sorting makes that the same for all names that
    // have the same addresses.
    addresses.sort_unstable();
    let ipv6 = addresses.split_off(addresses.partition_point(IpAddr::is_ipv4));
    addresses.truncate(ADDRESSES_PER_FAMILY);
    addresses.extend(ipv6.into_iter().take(ADDRESSES_PER_FAMILY));

    let ttl = ttl.clamp(MIN_TTL, MAX_TTL);
    // The answer must outlast the host's delay, or it could expire before every use.
    let first_use = cx.now.max(hosts.not_before(id, cx)?);
    let host = hosts.get(id, cx)?;
    host.was_public |= !addresses.is_empty() && addresses.iter().copied().all(address::is_public);
    host.dns = Some(DnsEntry {
        addresses,
        refresh_at: cx.now + ttl * 4 / 5,
        expires: first_use + ttl,
        run: cx.run,
    });
    host.runtime.is_resolving = false;
    host.runtime.awaits_dns = false;
    host.runtime.failed_lookups = 0;
    Ok(())
}

pub fn on_failure(
    id: HostId,
    failure: FailedAttempt,
    hosts: &mut Hosts,
    cx: &mut Context,
) -> Result<()> {
    let host = hosts.get(id, cx)?;
    let runtime = &mut host.runtime;
    runtime.is_resolving = false;
    if !runtime.awaits_dns {
        // Only an early refresh has failed, so the cached answer serves until it expires.
        if let Some(entry) = &mut host.dns {
            entry.refresh_at = entry.expires;
        }
        return Ok(());
    }
    runtime.awaits_dns = false;
    let wait = if failure.is_excused {
        EXCUSED_WAIT
    } else {
        runtime.failed_lookups = runtime.failed_lookups.saturating_add(1);
        backoff(runtime.failed_lookups, &mut cx.rng)
    };
    runtime.is_unresolvable = failure.kind == Some(FetchErrorKind::Rejected)
        || runtime.failed_lookups > cx.config.retries;
    host.politeness.pause_until(cx.now + wait);
    host.last_error = Some(failure.message);
    Ok(())
}
