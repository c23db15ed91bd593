//! One report out of those of a cluster's nodes.

use crawlhost_core::{Totals, UrlCounts};

use super::report::{Hosts, Phase, Rates, Report};

const HOSTS_SHOWN: usize = 10;

impl Report {
    /// For what no running node speaks for.
    pub fn of_totals(
        totals: &Totals,
        UrlCounts {
            queued,
            held,
            failed,
            parked,
        }: UrlCounts,
        as_of: String,
    ) -> Self {
        let Totals {
            seeds,
            pages,
            duplicates,
            near_duplicates,
            revisits,
            changes,
            archive_bytes,
            ..
        } = *totals;
        Self {
            state: if queued > 0 {
                Phase::Stopped
            } else {
                Phase::Finished
            },
            paused: false,
            known: pages + queued + held,
            fetched: pages,
            in_flight: 0,
            rates: Rates::default(),
            bottleneck: None,
            errors: totals.errors.clone(),
            refusals: Vec::new(),
            hosts: Hosts {
                parked,
                ..Hosts::default()
            },
            plugins: Vec::new(),
            nodes: None,
            as_of,
            seeds,
            queued,
            held,
            failed,
            duplicates,
            near_duplicates,
            revisits,
            changes,
            archive_bytes,
        }
    }

    pub fn include(&mut self, node: Self) {
        macro_rules! add {
            ($($($field:ident).+),*) => { $(self.$($field).+ += node.$($field).+;)* };
        }
        // The bottleneck is that of the node with the most to do.
        if self.bottleneck.is_none() || 2 * node.queued > self.queued {
            self.bottleneck = node.bottleneck.or(self.bottleneck.take());
        }
        self.state = if self.state == Phase::Running {
            self.state
        } else {
            node.state
        };
        add!(
            seeds,
            fetched,
            queued,
            held,
            failed,
            duplicates,
            near_duplicates,
            revisits,
            changes,
            archive_bytes,
            in_flight
        );
        add!(
            rates.pages_per_second,
            rates.errors_per_second,
            rates.archive_bytes_per_second,
            rates.cores_in_use
        );
        add!(hosts.active, hosts.waiting, hosts.parked, hosts.at_limit);
        self.known = self.fetched + self.queued + self.held;
        node.errors
            .into_iter()
            .for_each(|(reason, count)| *self.errors.entry(reason).or_default() += count);
        node.hosts
            .waits
            .into_iter()
            .for_each(|(wait, hosts)| *self.hosts.waits.entry(wait).or_default() += hosts);
        for refusal in node.refusals {
            match self
                .refusals
                .iter_mut()
                .find(|it| (it.cause, &it.detail) == (refusal.cause, &refusal.detail))
            {
                Some(same) => same.count += refusal.count,
                None => self.refusals.push(refusal),
            }
        }
        self.refusals
            .sort_by_key(|refusal| std::cmp::Reverse(refusal.count));
        for plugin in node.plugins {
            match self.plugins.iter_mut().find(|it| it.hash == plugin.hash) {
                Some(same) => {
                    (same.calls, same.traps) =
                        (same.calls + plugin.calls, same.traps + plugin.traps);
                    same.cpu_seconds += plugin.cpu_seconds;
                }
                None => self.plugins.push(plugin),
            }
        }
        self.hosts.lately_parked.extend(node.hosts.lately_parked);
        self.hosts.busiest.extend(node.hosts.busiest);
        self.hosts
            .busiest
            .sort_by_key(|host| std::cmp::Reverse(host.queued));
        self.hosts.busiest.truncate(HOSTS_SHOWN);
    }
}
