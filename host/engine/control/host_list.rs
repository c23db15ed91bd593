//! Lists the hosts that match a search, those in trouble first.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use anyhow::Result;
use crawlhost_core::{Frontier, HostView};
use crawlhost_model::input::HostSearch;
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use crate::driver::DriverHandle;

const MAX_HOSTS: usize = 100;
/// How long a search may look through the hosts that are not active.
const SEARCH_TIME: Duration = Duration::from_millis(50);

#[derive(Serialize, Deserialize)]
pub struct HostList {
    pub hosts: Vec<HostView>,
    pub may_have_more: bool,
}

impl HostList {
    /// After the hosts in trouble come the busiest active ones, and then the largest others.
    pub(super) fn find(
        driver: &DriverHandle,
        search: &HostSearch,
        only_in_trouble: bool,
    ) -> Result<Self> {
        let found = driver.find_hosts(search.clone(), MAX_HOSTS)?;
        // A whole name is always looked up, so that it is found however many hosts there are.
        let mut hosts = driver.hosts(Vec::from_iter(search.whole_name().map(String::from)))?;
        hosts.extend(found.in_trouble);
        hosts.extend(found.busiest);

        let needs_others = !only_in_trouble || found.has_unlisted_trouble;
        let start = Instant::now();
        let is_out_of_time = || start.elapsed() >= SEARCH_TIME;
        let mut others: Vec<_> = Frontier::committed_hosts(&found.db)?
            .take_while(|_| needs_others && !is_out_of_time())
            .filter(|(name, _)| !name.is_empty() && search.matches(name))
            .collect();
        let is_cut_short = is_out_of_time() || others.len() > MAX_HOSTS;
        others.sort_by_cached_key(|(name, pages)| (Reverse(*pages), name.clone()));
        let names = others.into_iter().take(MAX_HOSTS).map(|(name, _)| name);
        hosts.extend(driver.hosts(names.collect())?);

        let mut listed = HashSet::default();
        hosts.retain(|host| listed.insert(host.host.clone()));
        hosts.retain(|host| host.trouble.is_some() || !only_in_trouble);
        hosts.sort_by_key(|host| host.trouble.is_none());
        let may_have_more = is_cut_short || hosts.len() >= MAX_HOSTS;
        hosts.truncate(MAX_HOSTS + usize::from(search.whole_name().is_some()));
        Ok(Self {
            hosts,
            may_have_more,
        })
    }
}
