//! Resolves host names. There is no cache here, since the core keeps each answer with its host.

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

use crate::error::local_error_kind;

/// How long to wait for IPv6 addresses once IPv4 ones have come. Some servers never answer.
const IPV6_GRACE: Duration = Duration::from_millis(100);
/// The longest TTL of an answer whose IPv4 query failed. IPv6 addresses alone may be of no use on
/// this machine, so the query is soon repeated.
const PARTIAL_TTL: Duration = Duration::from_secs(5);
/// The TTL of the empty answer for a name that only a proxy can resolve.
const UNKNOWN_TTL: Duration = Duration::from_mins(10);
/// After this many failures and no answer, this machine is taken to have no DNS but its proxy's.
const FAILURES_WITHOUT_DNS: u32 = 3;

/// A name's addresses, and how long they may be used (their TTL).
type Answer = (Vec<IpAddr>, Duration);

/// A DNS resolver that also reads the hosts file.
pub struct Dns {
    /// Each type of query has its own resolver, so that the servers take turns at both.
    ipv4: TokioResolver,
    ipv6: TokioResolver,
    hosts_file: Hosts,
    search_domains: Vec<Name>,
    has_servers: bool,
    /// Whether a server has ever answered.
    has_answered: AtomicBool,
    /// How often [`Self::resolve_if_possible`] has failed to get an answer from a server.
    failures: AtomicU32,
}

impl Dns {
    /// Creates a resolver that asks `servers`, or the system's if there are none. It never falls
    /// back on public ones.
    pub fn new(servers: &[SocketAddr]) -> Result<Self> {
        let mut name_servers: Vec<_> = servers.iter().map(name_server).collect();
        let mut search_domains = Vec::new();
        if servers.is_empty()
            && let Ok((system, _)) = system_conf::read_system_conf()
        {
            name_servers = system.name_servers;
            search_domains = system.search;
            if let Some(domain) = system.domain {
                search_domains.push(domain);
            }
        }
        let round_robin = !servers.is_empty();
        Ok(Self {
            ipv4: resolver(name_servers.clone(), round_robin)?,
            ipv6: resolver(name_servers.clone(), round_robin)?,
            hosts_file: Hosts::from_system().unwrap_or_default(),
            search_domains,
            has_servers: !name_servers.is_empty(),
            has_answered: AtomicBool::new(false),
            failures: AtomicU32::new(0),
        })
    }

    /// Returns a host's addresses, of which there is at least one, and their TTL.
    pub async fn resolve(&self, host: &str) -> Result<Answer, FetchError> {
        let rejected = |reason| lookup_error(host, FetchErrorKind::Rejected, reason);
        let name =
            Name::from_ascii(format!("{host}.")).map_err(|_| rejected("it is not a valid name"))?;
        if let Some(answer) = self.find_in_hosts_file(&name) {
            return Ok(answer);
        }
        if !self.has_servers {
            return Err(rejected("this machine names no DNS server; give --dns"));
        }
        for name in candidates(host, name, &self.search_domains) {
            let (addresses, ttl) = self
                .query(name)
                .await
                .map_err(|error| query_error(host, error))?;
            if !addresses.is_empty() {
                return Ok((addresses, ttl));
            }
        }
        Err(rejected("no such name; check its spelling"))
    }

    /// Resolves a name that a proxy will resolve too. Returns no addresses if this machine cannot
    /// find any.
    pub async fn resolve_if_possible(&self, host: &str) -> Answer {
        let may_have_dns =
            self.has_answered.load(Relaxed) || self.failures.load(Relaxed) < FAILURES_WITHOUT_DNS;
        if may_have_dns {
            match self.resolve(host).await {
                Ok(answer) => return answer,
                Err(error) if error.kind == FetchErrorKind::Unreachable => {
                    self.failures.fetch_add(1, Relaxed);
                }
                Err(_) => {}
            }
        }
        (Vec::new(), UNKNOWN_TTL)
    }

    /// Looks a name up in the hosts file. As in other programs, if the file has it in either
    /// address family, no server is asked about the other.
    fn find_in_hosts_file(&self, name: &Name) -> Option<Answer> {
        [RecordType::A, RecordType::AAAA]
            .into_iter()
            .map(|record_type| Query::query(name.clone(), record_type))
            .filter_map(|query| self.hosts_file.lookup_static_host(&query))
            .map(|lookup| to_answer(&lookup))
            .reduce(merge)
            .filter(|(addresses, _)| !addresses.is_empty())
    }

    /// Queries both address families at once. An empty answer means that the servers said that the
    /// name has no address.
    async fn query(&self, name: Name) -> Result<Answer, NetError> {
        let mut ipv4 = pin!(self.ipv4.lookup(name.clone(), RecordType::A));
        let mut ipv6 = pin!(self.ipv6.lookup(name, RecordType::AAAA));
        let (ipv4, ipv6) = tokio::select! {
            ipv6 = &mut ipv6 => (ipv4.await, ipv6),
            ipv4 = &mut ipv4 => match ipv4 {
                Ok(_) => (ipv4, timeout(IPV6_GRACE, ipv6).await.unwrap_or(Err(NetError::Timeout))),
                Err(_) => (ipv4, ipv6.await),
            },
        };
        let is_nx_domain = ipv4.as_ref().is_err_and(NetError::is_nx_domain);
        let answer = match (answer_or_empty(ipv4), answer_or_empty(ipv6)) {
            (Ok(ipv4), Ok(ipv6)) => merge(ipv4, ipv6),
            (Ok((ipv4, ttl)), Err(_)) if is_nx_domain || !ipv4.is_empty() => (ipv4, ttl),
            (Err(_), Ok((ipv6, ttl))) if !ipv6.is_empty() => (ipv6, ttl.min(PARTIAL_TTL)),
            // An empty answer for one family says nothing about the other, whose query failed.
            (Err(error), _) | (_, Err(error)) => return Err(error),
        };
        self.has_answered.store(true, Relaxed);
        Ok(answer)
    }
}

fn lookup_error(host: &str, kind: FetchErrorKind, reason: &str) -> FetchError {
    FetchError::new(kind, format!("cannot look up {host}: {reason}"))
}

fn query_error(host: &str, error: NetError) -> FetchError {
    let unreachable = FetchErrorKind::Unreachable;
    match error {
        NetError::Timeout => lookup_error(host, unreachable, "the DNS server did not answer"),
        NetError::Io(error) => {
            let kind = local_error_kind(&error).unwrap_or(unreachable);
            lookup_error(host, kind, &error.to_string())
        }
        error => lookup_error(host, unreachable, &format!("DNS failed ({error})")),
    }
}

fn name_server(address: &SocketAddr) -> NameServerConfig {
    let mut server = NameServerConfig::udp_and_tcp(address.ip());
    for connection in &mut server.connections {
        connection.port = address.port();
    }
    server
}

fn resolver(servers: Vec<NameServerConfig>, round_robin: bool) -> Result<TokioResolver> {
    let config = ResolverConfig::from_name_servers(servers);
    let mut builder = TokioResolver::builder_with_config(config, TokioRuntimeProvider::default());
    let options = builder.options_mut();
    options.timeout = Duration::from_secs(3);
    options.attempts = 1;
    options.cache_size = 0;
    options.num_concurrent_reqs = 1;
    options.max_active_requests = 512;
    if round_robin {
        options.server_ordering_strategy = ServerOrderingStrategy::RoundRobin;
    }
    builder.build().context("cannot set up DNS; check --dns")
}

/// Returns the names to try for a host, in order.
///
/// Search domains apply only to names that cannot be public, such as `wiki` and `wiki.office`. A
/// dead public name must not be found on the local network.
fn candidates(host: &str, absolute: Name, search_domains: &[Name]) -> Vec<Name> {
    let has_dot = host.contains('.');
    let is_public = has_dot && psl::suffix(host.as_bytes()).is_some_and(|suffix| suffix.is_known());
    if is_public {
        return vec![absolute];
    }
    let mut names: Vec<_> = search_domains
        .iter()
        .filter(|domain| !domain.is_root())
        .filter_map(|domain| absolute.clone().append_domain(domain).ok())
        .collect();
    if has_dot {
        names.insert(0, absolute);
    } else {
        names.push(absolute);
    }
    names
}

/// Converts the result of a query. "No records" becomes an empty answer, and not an error.
fn answer_or_empty(result: Result<Lookup, NetError>) -> Result<Answer, NetError> {
    match result {
        Ok(lookup) => Ok(to_answer(&lookup)),
        Err(error) if error.is_no_records_found() => Ok((Vec::new(), Duration::MAX)),
        Err(error) => Err(error),
    }
}

fn to_answer(lookup: &Lookup) -> Answer {
    let addresses = lookup
        .answers()
        .iter()
        .filter_map(|record| record.data.ip_addr())
        .collect();
    let ttl = lookup
        .valid_until()
        .saturating_duration_since(Instant::now());
    (addresses, ttl)
}

fn merge((first, first_ttl): Answer, (second, second_ttl): Answer) -> Answer {
    ([first, second].concat(), first_ttl.min(second_ttl))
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
