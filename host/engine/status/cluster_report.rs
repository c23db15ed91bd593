//! Makes one report out of those of a cluster's nodes.

use std::cmp::Reverse;

use crawlhost_core::{Totals, UrlCounts};

use super::report::{HostsReport, LIST_LENGTH, Phase, PluginReport, Rates, Refusal, Report};

impl Report {
    /// A report from checkpoints, for the part of a crawl that no running node reports on.
    #[doc(hidden)]
    pub fn of_totals(totals: &Totals, counts: UrlCounts, as_of: String) -> Self {
        Self {
            state: Phase::at_rest(counts.queued),
            as_of,
            paused: false,
            seeds: totals.seeds,
            known: totals.pages + counts.queued + counts.held,
            fetched: totals.pages,
            queued: counts.queued,
            held: counts.held,
            failed: counts.failed,
            error_pages: totals.error_statuses,
            failures: Vec::new(),
            at_page_limit: false,
            at_size_limit: false,
            is_recrawl: false,
            duplicates: totals.duplicates,
            near_duplicates: totals.near_duplicates,
            needs_browser: totals.needs_browser(),
            revisits: totals.revisits,
            changes: totals.changes,
            archive_bytes: totals.archive_bytes,
            in_flight: 0,
            rates: Rates::default(),
            bottleneck: None,
            errors: totals.errors.clone(),
            refusals: Vec::new(),
            hosts: HostsReport {
                parked: counts.parked,
                ..HostsReport::default()
            },
            plugins: Vec::new(),
            nodes: None,
            in_transit: 0,
            unread_seeds: Vec::new(),
        }
    }

    /// Adds a node's report to this one.
    #[doc(hidden)]
    pub fn include(&mut self, node: Self) {
        // The bottleneck is that of the node with the most to do.
        let has_most_to_do = self.bottleneck.is_none() || 2 * node.queued > self.queued;
        if has_most_to_do && node.bottleneck.is_some() {
            self.bottleneck = node.bottleneck;
        }
        if self.state != Phase::Running {
            self.state = node.state;
        }
        self.seeds += node.seeds;
        self.fetched += node.fetched;
        self.queued += node.queued;
        self.held += node.held;
        self.known = self.fetched + self.queued + self.held;
        self.failed += node.failed;
        self.error_pages += node.error_pages;
        self.failures.extend(node.failures);
        self.failures.truncate(LIST_LENGTH);
        self.duplicates += node.duplicates;
        self.near_duplicates += node.near_duplicates;
        self.revisits += node.revisits;
        self.changes += node.changes;
        self.archive_bytes += node.archive_bytes;
        self.in_flight += node.in_flight;
        for (kind, count) in node.errors {
            *self.errors.entry(kind).or_default() += count;
        }
        add_rates(&mut self.rates, node.rates);
        add_hosts(&mut self.hosts, node.hosts);
        add_refusals(&mut self.refusals, node.refusals);
        add_plugins(&mut self.plugins, node.plugins);
    }
}

fn add_rates(sum: &mut Rates, node: Rates) {
    sum.pages_per_second += node.pages_per_second;
    sum.errors_per_second += node.errors_per_second;
    sum.archive_bytes_per_second += node.archive_bytes_per_second;
    sum.cores_in_use += node.cores_in_use;
}

fn add_hosts(sum: &mut HostsReport, node: HostsReport) {
    sum.active += node.active;
    sum.waiting += node.waiting;
    sum.parked += node.parked;
    sum.at_limit += node.at_limit;
    sum.in_trouble += node.in_trouble;
    sum.lately_in_trouble.extend(node.lately_in_trouble);
    sum.lately_in_trouble.truncate(LIST_LENGTH);
    for (wait, hosts) in node.waits {
        *sum.waits.entry(wait).or_default() += hosts;
    }
    sum.lately_parked.extend(node.lately_parked);
    sum.busiest.extend(node.busiest);
    sum.busiest.sort_by_key(|host| Reverse(host.queued));
    sum.busiest.truncate(LIST_LENGTH);
}

fn add_refusals(sum: &mut Vec<Refusal>, node: Vec<Refusal>) {
    for refusal in node {
        let is_same =
            |other: &&mut Refusal| other.cause == refusal.cause && other.detail == refusal.detail;
        match sum.iter_mut().find(is_same) {
            Some(same) => same.count += refusal.count,
            None => sum.push(refusal),
        }
    }
    sum.sort_by_key(|refusal| Reverse(refusal.count));
}

fn add_plugins(sum: &mut Vec<PluginReport>, node: Vec<PluginReport>) {
    for plugin in node {
        match sum.iter_mut().find(|other| other.hash == plugin.hash) {
            Some(same) => {
                same.calls += plugin.calls;
                same.traps += plugin.traps;
                same.cpu_seconds += plugin.cpu_seconds;
            }
            None => sum.push(plugin),
        }
    }
}
