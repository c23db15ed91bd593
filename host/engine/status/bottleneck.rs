//! Answers "why is it slow?" from what the last seconds were spent on.

use std::collections::BTreeMap;

use crawlhost_core::Wait;
use serde::{Deserialize, Serialize};

/// The kinds of thing that can hold a crawl back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum BottleneckKind {
    /// The hosts' delays, or their limits on requests at once.
    Politeness,
    /// The name servers.
    Dns,
    /// The processor.
    Cpu,
    /// One plugin, which takes most of the processor's time.
    Plugin,
    /// The disk.
    Disk,
    /// The object store, or in a cluster NATS.
    Store,
    /// The browser's tabs.
    Browser,
    /// The limit on requests at once, over all hosts.
    Connections,
    /// Hosts that keep failing.
    FailingHosts,
    /// There is nothing that the crawl may fetch.
    Nothing,
    /// The limit on bytes a second.
    Bandwidth,
}

/// What holds a crawl back.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Bottleneck {
    /// The kind of thing.
    pub kind: BottleneckKind,
    /// The evidence, in words.
    pub explanation: String,
}

/// What the last seconds were spent on. Shares are of the time that has passed.
#[derive(Default)]
pub struct Utilisation {
    pub cores: f64,
    pub cores_in_use: f64,
    /// The plugin's name, and the cores that it used.
    pub costliest_plugin: Option<(String, f64)>,
    /// The share in which no request could start, since pages or links awaited processing.
    pub backlog_share: f64,
    /// The share that went to writing the archive, or to waiting for a commit.
    pub disk_share: f64,
    /// The share in which no request could start, since the store or the cluster had not kept up.
    pub store_share: f64,
    /// The share of `--max-rate` that was used.
    pub bandwidth_share: f64,
    pub at_connection_limit: bool,
    /// How many queued URLs waited for each thing, summed over the samples.
    pub waits: BTreeMap<Wait, u64>,
    /// Whether those URLs are all on hosts that are in trouble.
    pub has_only_troubled_hosts: bool,
}

fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share.min(1.0))
}

fn bottleneck(kind: BottleneckKind, explanation: impl Into<String>) -> Bottleneck {
    Bottleneck {
        kind,
        explanation: explanation.into(),
    }
}

impl Utilisation {
    pub fn bottleneck(&self) -> Bottleneck {
        let is_busy = self.cores_in_use >= 0.8 * self.cores;
        if self.store_share > 0.5 {
            let share = percent(self.store_share);
            let explanation = format!("{share} of the time goes to waiting for the store or NATS");
            bottleneck(BottleneckKind::Store, explanation)
        } else if self.disk_share > 0.5 && !is_busy {
            let share = percent(self.disk_share);
            let explanation = format!("{share} of the time goes to waiting for the disk");
            bottleneck(BottleneckKind::Disk, explanation)
        } else if self.bandwidth_share > 0.8 {
            let explanation = format!("{} of --max-rate is in use", percent(self.bandwidth_share));
            bottleneck(BottleneckKind::Bandwidth, explanation)
        } else if is_busy || self.backlog_share > 0.3 {
            self.processor_bottleneck()
        } else if self.at_connection_limit {
            let explanation = "all the requests are out that --connections and ulimit -n allow";
            bottleneck(BottleneckKind::Connections, explanation)
        } else {
            self.commonest_wait()
        }
    }

    fn processor_bottleneck(&self) -> Bottleneck {
        let Self {
            cores,
            cores_in_use,
            ..
        } = self;
        if let Some((name, plugin_cores)) = &self.costliest_plugin
            && *plugin_cores > cores_in_use / 2.0
        {
            let share = percent(plugin_cores / cores_in_use);
            let explanation = format!("{name} takes {share} of the processor time");
            return bottleneck(BottleneckKind::Plugin, explanation);
        }
        let explanation =
            format!("pages wait to be processed, with {cores_in_use:.1} of {cores} cores in use");
        bottleneck(BottleneckKind::Cpu, explanation)
    }

    fn commonest_wait(&self) -> Bottleneck {
        let Some((wait, urls)) = self.waits.iter().max_by_key(|(_, urls)| **urls) else {
            return bottleneck(
                BottleneckKind::Nothing,
                "no host has anything to fetch just now",
            );
        };
        let kind = match wait {
            Wait::Processing | Wait::Turn => return self.processor_bottleneck(),
            Wait::Dns => BottleneckKind::Dns,
            Wait::Browser => BottleneckKind::Browser,
            Wait::Retry | Wait::Breaker | Wait::Parked => BottleneckKind::FailingHosts,
            Wait::Paused | Wait::Blocked | Wait::PageLimit | Wait::HostLimit | Wait::Nothing => {
                BottleneckKind::Nothing
            }
            _ if self.has_only_troubled_hosts => BottleneckKind::FailingHosts,
            _ => BottleneckKind::Politeness,
        };
        if kind == BottleneckKind::FailingHosts && self.has_only_troubled_hosts {
            return bottleneck(kind, "only hosts that are in trouble have work left");
        }
        let all_urls: u64 = self.waits.values().sum();
        let share = percent(*urls as f64 / all_urls as f64);
        bottleneck(
            kind,
            format!("{share} of the time, hosts are {}", wait.explain()),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks a calm crawl whose hosts mostly wait for `wait`, after `adjust` has changed it.
    #[track_caller]
    fn check(wait: Wait, adjust: fn(&mut Utilisation), expected: BottleneckKind) {
        let mut utilisation = Utilisation {
            cores: 8.0,
            cores_in_use: 1.2,
            costliest_plugin: Some(("html".into(), 0.3)),
            waits: [(Wait::Reply, 1), (wait, 9)].into(),
            ..Utilisation::default()
        };
        adjust(&mut utilisation);
        let found = utilisation.bottleneck();
        assert_eq!(found.kind, expected, "{}", found.explanation);
    }

    #[test]
    fn each_kind_of_shortage_is_told_apart() {
        use BottleneckKind as Kind;
        check(Wait::CrawlDelay, |_| {}, Kind::Politeness);
        check(Wait::Dns, |_| {}, Kind::Dns);
        check(Wait::Breaker, |_| {}, Kind::FailingHosts);
        check(
            Wait::Reply,
            |crawl| crawl.has_only_troubled_hosts = true,
            Kind::FailingHosts,
        );
        check(
            Wait::Turn,
            |crawl| crawl.at_connection_limit = true,
            Kind::Connections,
        );
        check(Wait::Turn, |crawl| crawl.waits.clear(), Kind::Nothing);
        let busy = |crawl: &mut Utilisation| {
            crawl.cores_in_use = 7.5;
            crawl.disk_share = 0.6;
        };
        check(Wait::Reply, busy, Kind::Cpu);
        let slow_plugin = |crawl: &mut Utilisation| {
            crawl.backlog_share = 0.9;
            crawl.costliest_plugin = Some(("slow".into(), 1.0));
        };
        check(Wait::Turn, slow_plugin, Kind::Plugin);
        let slow_disk = |crawl: &mut Utilisation| {
            crawl.backlog_share = 0.9;
            crawl.disk_share = 0.8;
        };
        check(Wait::Turn, slow_disk, Kind::Disk);
    }
}
