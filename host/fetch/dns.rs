//! Asks name servers. The answers are cached by the core, with the hosts that they belong to.

use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use hickory_resolver::config::{LookupIpStrategy, NameServerConfig, ResolverConfig, ServerOrderingStrategy};
use hickory_resolver::net::NetError;
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use hickory_resolver::proto::rr::Name;
use hickory_resolver::{TokioResolver, system_conf};

use super::failure::local_trouble;
use crate::core::{Failure, Trouble};

pub struct Dns {
    resolver: TokioResolver,
    has_servers: bool,
}

impl Dns {
    /// Without `servers` it uses the system's, and never falls back on public ones.
    pub fn new(servers: &[SocketAddr]) -> Result<Self> {
        let given = |address: &SocketAddr| {
            let mut server = NameServerConfig::udp_and_tcp(address.ip());
            server.connections.iter_mut().for_each(|connection| connection.port = address.port());
            server
        };
        let list = match servers {
            [] => system_conf::read_system_conf().map(|(config, _)| config.name_servers).unwrap_or_default(),
            _ => servers.iter().map(given).collect(),
        };
        let has_servers = !list.is_empty();
        let mut builder = TokioResolver::builder_with_config(
            ResolverConfig::from_name_servers(list),
            TokioRuntimeProvider::default(),
        );
        let options = builder.options_mut();
        (options.timeout, options.attempts, options.cache_size) = (Duration::from_secs(3), 1, 0);
        (options.num_concurrent_reqs, options.max_active_requests) = (1, 512);
        options.ip_strategy = LookupIpStrategy::Ipv4thenIpv6;
        if !servers.is_empty() {
            options.server_ordering_strategy = ServerOrderingStrategy::RoundRobin;
        }
        Ok(Self { resolver: builder.build().context("cannot set up DNS; check --dns")?, has_servers })
    }

    /// The addresses, never none, and how long they may be used.
    pub async fn resolve(&self, host: &str) -> Result<(Vec<IpAddr>, Duration), Failure> {
        let fail = |trouble, why: &str| Failure { trouble, message: format!("cannot look up {host}: {why}") };
        // The final dot keeps a dead public name from being found under a local search domain.
        let name =
            Name::from_ascii(format!("{host}.")).map_err(|_| fail(Trouble::Rejected, "it is not a valid name"))?;
        match self.resolver.lookup_ip(name).await {
            Ok(found) if found.iter().next().is_some() => {
                Ok((found.iter().collect(), found.valid_until().saturating_duration_since(Instant::now())))
            }
            Ok(_) => Err(fail(Trouble::Rejected, "it has no address")),
            Err(_) if !self.has_servers => Err(fail(Trouble::Rejected, "this machine names no DNS server; give --dns")),
            Err(error) if error.is_no_records_found() => {
                Err(fail(Trouble::Rejected, "no such name; check its spelling"))
            }
            Err(NetError::Timeout) => Err(fail(Trouble::Unreachable, "the DNS server did not answer")),
            Err(NetError::Io(error)) => {
                Err(fail(local_trouble(&error).unwrap_or(Trouble::Unreachable), &error.to_string()))
            }
            Err(error) => Err(fail(Trouble::Unreachable, &format!("DNS failed ({error})"))),
        }
    }
}
