//! Asks name servers. The answers are cached by the core, with the hosts that they belong to.

use std::net::{IpAddr, SocketAddr};
use std::pin::pin;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use crawlhost_model::request::{FetchError, FetchErrorKind};
use hickory_resolver::config::{NameServerConfig, ResolverConfig, ServerOrderingStrategy};
use hickory_resolver::lookup::Lookup;
use hickory_resolver::net::NetError;
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use hickory_resolver::proto::op::Query;
use hickory_resolver::proto::rr::{Name, RecordType};
use hickory_resolver::{Hosts, TokioResolver, system_conf};
use tokio::time::timeout;

use crate::error::local_trouble;

/// How long IPv4 addresses wait for the IPv6 ones. Some servers never answer for those.
const IPV6_GRACE: Duration = Duration::from_millis(100);
/// IPv6 addresses alone may be of no use here, so a failed query for IPv4 is soon made again.
const PARTIAL_TTL: Duration = Duration::from_secs(5);
/// For a name that only a proxy can resolve.
const UNKNOWN_TTL: Duration = Duration::from_mins(10);
/// After so many failures and no answer, this machine is taken to have no DNS but its proxy's.
const FAILURES_WITHOUT_DNS: u32 = 3;

/// Addresses, and how long they may be used.
type Answer = (Vec<IpAddr>, Duration);

pub struct Dns {
    /// One for each kind of query, so that the servers take turns at both.
    ipv4: TokioResolver,
    ipv6: TokioResolver,
    hosts_file: Hosts,
    search: Vec<Name>,
    has_servers: bool,
    has_answered: AtomicBool,
    failures: AtomicU32,
}

impl Dns {
    /// Without `servers` it uses the system's, and never falls back on public ones.
    pub fn new(servers: &[SocketAddr]) -> Result<Self> {
        let given = |address: &SocketAddr| {
            let mut server = NameServerConfig::udp_and_tcp(address.ip());
            server
                .connections
                .iter_mut()
                .for_each(|connection| connection.port = address.port());
            server
        };
        let system = if servers.is_empty() {
            system_conf::read_system_conf().ok()
        } else {
            None
        };
        let (list, search) = match system {
            Some((config, _)) => (
                config.name_servers,
                config.search.into_iter().chain(config.domain).collect(),
            ),
            None => (servers.iter().map(given).collect(), Vec::new()),
        };
        Ok(Self {
            ipv4: resolver(list.clone(), !servers.is_empty())?,
            ipv6: resolver(list.clone(), !servers.is_empty())?,
            hosts_file: Hosts::from_system().unwrap_or_default(),
            search,
            has_servers: !list.is_empty(),
            has_answered: false.into(),
            failures: 0.into(),
        })
    }

    /// The addresses, never none, and how long they may be used.
    pub async fn resolve(&self, host: &str) -> Result<Answer, FetchError> {
        let fail =
            |kind, why: &str| FetchError::new(kind, format!("cannot look up {host}: {why}"));
        let name = Name::from_ascii(format!("{host}."))
            .map_err(|_| fail(FetchErrorKind::Rejected, "it is not a valid name"))?;
        if let Some(answer) = self.in_hosts_file(&name) {
            return Ok(answer);
        }
        if !self.has_servers {
            return Err(fail(
                FetchErrorKind::Rejected,
                "this machine names no DNS server; give --dns",
            ));
        }
        for name in candidates(host, name, &self.search) {
            match self.ask(name).await {
                Ok(answer) if !answer.0.is_empty() => return Ok(answer),
                Ok(_) => {}
                Err(NetError::Timeout) => {
                    return Err(fail(
                        FetchErrorKind::Unreachable,
                        "the DNS server did not answer",
                    ));
                }
                Err(NetError::Io(error)) => {
                    return Err(fail(
                        local_trouble(&error).unwrap_or(FetchErrorKind::Unreachable),
                        &error.to_string(),
                    ));
                }
                Err(error) => {
                    return Err(fail(
                        FetchErrorKind::Unreachable,
                        &format!("DNS failed ({error})"),
                    ));
                }
            }
        }
        Err(fail(
            FetchErrorKind::Rejected,
            "no such name; check its spelling",
        ))
    }

    /// For a name that a proxy will resolve. There are no addresses if this machine cannot find any.
    pub async fn resolve_if_possible(&self, host: &str) -> Answer {
        if self.has_answered.load(Relaxed) || self.failures.load(Relaxed) < FAILURES_WITHOUT_DNS {
            match self.resolve(host).await {
                Ok(answer) => return answer,
                Err(failure) if failure.kind == FetchErrorKind::Unreachable => {
                    _ = self.failures.fetch_add(1, Relaxed)
                }
                Err(_) => {}
            }
        }
        (Vec::new(), UNKNOWN_TTL)
    }

    /// As for any other program, a name that the file has is not asked about, in either family.
    fn in_hosts_file(&self, name: &Name) -> Option<Answer> {
        let find = |kind| {
            self.hosts_file
                .lookup_static_host(&Query::query(name.clone(), kind))
        };
        let found = [RecordType::A, RecordType::AAAA]
            .into_iter()
            .filter_map(find)
            .map(|lookup| addresses(&lookup));
        found
            .reduce(merge)
            .filter(|(addresses, _)| !addresses.is_empty())
    }

    /// Asks for both families at once. No addresses means that the servers said that there are none.
    async fn ask(&self, name: Name) -> Result<Answer, NetError> {
        let mut ipv4 = pin!(self.ipv4.lookup(name.clone(), RecordType::A));
        let mut ipv6 = pin!(self.ipv6.lookup(name, RecordType::AAAA));
        let (ipv4, ipv6) = tokio::select! {
            ipv6 = &mut ipv6 => (ipv4.await, ipv6),
            ipv4 = &mut ipv4 => match ipv4 {
                Ok(_) => (ipv4, timeout(IPV6_GRACE, ipv6).await.unwrap_or(Err(NetError::Timeout))),
                Err(_) => (ipv4, ipv6.await),
            },
        };
        let is_missing = ipv4.as_ref().is_err_and(NetError::is_nx_domain);
        let answer = match (understand(ipv4), understand(ipv6)) {
            (Ok(ipv4), Ok(ipv6)) => merge(ipv4, ipv6),
            (Ok(ipv4), Err(_)) if is_missing || !ipv4.0.is_empty() => ipv4,
            (Err(_), Ok((ipv6, ttl))) if !ipv6.is_empty() => (ipv6, ttl.min(PARTIAL_TTL)),
            // That one family has no address says nothing about a query for the other that failed.
            (Err(error), _) | (_, Err(error)) => return Err(error),
        };
        self.has_answered.store(true, Relaxed);
        Ok(answer)
    }
}

fn resolver(servers: Vec<NameServerConfig>, take_turns: bool) -> Result<TokioResolver> {
    let config = ResolverConfig::from_name_servers(servers);
    let mut builder = TokioResolver::builder_with_config(config, TokioRuntimeProvider::default());
    let options = builder.options_mut();
    options.timeout = Duration::from_secs(3);
    options.attempts = 1;
    options.cache_size = 0;
    options.num_concurrent_reqs = 1;
    options.max_active_requests = 512;
    if take_turns {
        options.server_ordering_strategy = ServerOrderingStrategy::RoundRobin;
    }
    builder.build().context("cannot set up DNS; check --dns")
}

/// The names to try, in order. Search domains are only for names that cannot be public, such as `wiki` and
/// `wiki.office`. A dead public name must not be found on the local network.
fn candidates(host: &str, absolute: Name, search: &[Name]) -> Vec<Name> {
    let is_public =
        host.contains('.') && psl::suffix(host.as_bytes()).is_some_and(|suffix| suffix.is_known());
    let domains = search
        .iter()
        .filter(|domain| !is_public && !domain.is_root());
    let mut names: Vec<_> = domains
        .filter_map(|domain| absolute.clone().append_domain(domain).ok())
        .collect();
    names.insert(if host.contains('.') { 0 } else { names.len() }, absolute);
    names
}

/// An answer that there are no records is an answer.
fn understand(lookup: Result<Lookup, NetError>) -> Result<Answer, NetError> {
    match lookup {
        Ok(lookup) => Ok(addresses(&lookup)),
        Err(error) if error.is_no_records_found() => Ok((Vec::new(), Duration::MAX)),
        Err(error) => Err(error),
    }
}

fn addresses(lookup: &Lookup) -> Answer {
    let addresses = lookup
        .answers()
        .iter()
        .filter_map(|record| record.data.ip_addr())
        .collect();
    (
        addresses,
        lookup
            .valid_until()
            .saturating_duration_since(Instant::now()),
    )
}

fn merge(first: Answer, second: Answer) -> Answer {
    ([first.0, second.0].concat(), first.1.min(second.1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_that_cannot_be_public_is_searched_for() {
        let search = [Name::from_ascii("corp.example.").unwrap()];
        let tried = |host: &str| {
            let names = candidates(host, Name::from_ascii(format!("{host}.")).unwrap(), &search);
            names.iter().map(Name::to_ascii).collect::<Vec<_>>()
        };
        assert_eq!(tried("wiki"), ["wiki.corp.example.", "wiki."]);
        assert_eq!(
            tried("wiki.floor2"),
            ["wiki.floor2.", "wiki.floor2.corp.example."]
        );
        assert_eq!(tried("dead.example.com"), ["dead.example.com."]);
    }
}
