//! The address guard, which keeps links from leading the crawler into a private network.
//!
//! Addresses in URLs, the targets of redirects and every DNS answer pass through here. A private
//! address is allowed only for the site of a seed that the operator gave, or with
//! `--allow-private`.

use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use anyhow::Result;
use crawlhost_model::journal::RefusalCause;
use crawlhost_model::link::{HostId, UrlParts, address};

use super::dns::Lookups;
use crate::context::Context;
use crate::hosts::Hosts;

pub enum Resolution {
    /// A look-up is in flight.
    Pending,
    Private,
    /// The addresses that may be connected to. Empty if a proxy resolves the name.
    Allowed(Vec<IpAddr>),
}

/// Decides where a request for this URL may connect.
pub fn resolve(
    id: HostId,
    url: &UrlParts,
    lookups: &mut Lookups,
    hosts: &mut Hosts,
    cx: &mut Context,
) -> Result<Resolution> {
    let is_proxied = cx.config.proxies.apply_to(url);
    let is_dns_name = url.address().is_none() && !address::is_local_name(url.host);
    let proxy_resolves = is_proxied && is_dns_name;
    // Behind a proxy we resolve a name only to check it, and a seed's name needs no check.
    if proxy_resolves && (cx.config.allow_private || is_exempt(id, url, cx)?) {
        return Ok(Resolution::Allowed(Vec::new()));
    }

    let found = match url.address() {
        Some(literal) => vec![literal],
        None if is_proxied && !is_dns_name => vec![Ipv4Addr::LOCALHOST.into()],
        None => match lookups.addresses_of(id, url.host, is_proxied, hosts, cx)? {
            Some(addresses) => addresses,
            None => return Ok(Resolution::Pending),
        },
    };
    let found_count = found.len();
    let allowed = keep_allowed(id, url, found, hosts, cx)?;

    // A proxy may pick any of the addresses, so all of them must be allowed.
    if is_proxied && allowed.len() < found_count {
        Ok(Resolution::Private)
    } else if proxy_resolves {
        Ok(Resolution::Allowed(Vec::new()))
    } else if allowed.is_empty() {
        Ok(Resolution::Private)
    } else {
        Ok(Resolution::Allowed(allowed))
    }
}

/// Whether the URL is on the site of a seed that the operator gave.
fn is_exempt(id: HostId, url: &UrlParts, cx: &mut Context) -> Result<bool> {
    Ok(!cx.config.seeds.are_guarded && cx.scope.is_seed_site(id, url)?)
}

/// Whether such a seed is served from this address, on the URL's port.
fn is_exempt_address(address: IpAddr, url: &UrlParts, cx: &mut Context) -> Result<bool> {
    Ok(!cx.config.seeds.are_guarded && cx.scope.is_seed_address(address, url)?)
}

fn keep_allowed(
    id: HostId,
    url: &UrlParts,
    found: Vec<IpAddr>,
    hosts: &mut Hosts,
    cx: &mut Context,
) -> Result<Vec<IpAddr>> {
    if cx.config.allow_private || found.iter().copied().all(address::is_public) {
        return Ok(found);
    }
    // A seed whose name was public and has turned private is a DNS rebinding.
    let is_private_seed = !hosts.get(id, cx)?.was_public && is_exempt(id, url, cx)?;
    let mut allowed = Vec::new();
    for address in found {
        if is_private_seed && cx.scope.add_seed_address(address, url)? {
            cx.recheck_within(&[RefusalCause::Private], Duration::from_mins(1));
        }
        if is_private_seed || address::is_public(address) || is_exempt_address(address, url, cx)? {
            allowed.push(address);
        }
    }
    Ok(allowed)
}

/// Whether [`resolve`] would refuse the address that is written in the URL. This changes nothing.
pub fn refuses_literal(id: HostId, url: &UrlParts, cx: &mut Context) -> Result<bool> {
    let Some(literal) = url.address() else {
        return Ok(false);
    };
    let is_allowed = cx.config.allow_private
        || address::is_public(literal)
        || is_exempt(id, url, cx)?
        || is_exempt_address(literal, url, cx)?;
    Ok(!is_allowed)
}
