//! Answers "why is it slow?" from what the last seconds were spent on.

use std::collections::BTreeMap;

use crawlhost_core::frontier::Wait;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BottleneckKind {
    Politeness,
    Dns,
    Cpu,
    Plugin,
    Disk,
    /// The object store, or in a cluster NATS.
    Store,
    Browser,
    Connections,
    FailingHosts,
    /// There is nothing that it may fetch.
    Nothing,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Bottleneck {
    pub kind: BottleneckKind,
    pub explanation: String,
}

/// Shares are of the time that has passed.
#[derive(Default)]
pub struct Utilisation {
    pub cores: f64,
    pub cores_in_use: f64,
    /// The costliest plugin, and the cores that it used.
    pub plugin: Option<(String, f64)>,
    /// No request could start, since pages or links awaited processing.
    pub backlog_share: f64,
    /// Spent in writing the archive, or in waiting for a commit.
    pub disk_share: f64,
    /// No request could start, since the store or the cluster had not kept up.
    pub store_share: f64,
    pub at_connection_limit: bool,
    /// Summed over the samples.
    pub waits: BTreeMap<Wait, u64>,
}

impl Utilisation {
    pub fn bottleneck(&self) -> Bottleneck {
        let is_busy = self.cores_in_use >= 0.8 * self.cores;
        let commonest = self.waits.iter().max_by_key(|(_, hosts)| **hosts);
        let percent = |share: f64| format!("{:.0}%", 100.0 * share.min(1.0));
        let cpu = || match &self.plugin {
            Some((name, cores)) if *cores > self.cores_in_use / 2.0 => (
                BottleneckKind::Plugin,
                format!(
                    "{name} takes {} of the processor time",
                    percent(cores / self.cores_in_use)
                ),
            ),
            _ => (
                BottleneckKind::Cpu,
                format!(
                    "pages wait to be processed, with {:.1} of {} cores in use",
                    self.cores_in_use, self.cores
                ),
            ),
        };
        let (kind, explanation) = match commonest {
            _ if self.store_share > 0.5 => (
                BottleneckKind::Store,
                format!(
                    "{} of the time goes to waiting for the store or NATS",
                    percent(self.store_share)
                ),
            ),
            _ if self.disk_share > 0.5 && !is_busy => (
                BottleneckKind::Disk,
                format!(
                    "{} of the time goes to waiting for the disk",
                    percent(self.disk_share)
                ),
            ),
            _ if is_busy || self.backlog_share > 0.3 => cpu(),
            _ if self.at_connection_limit => (
                BottleneckKind::Connections,
                "all the requests are out that --connections and ulimit -n allow".into(),
            ),
            None => (
                BottleneckKind::Nothing,
                "no host has anything to fetch just now".into(),
            ),
            Some((Wait::Processing | Wait::Turn, _)) => cpu(),
            Some((wait, hosts)) => {
                let kind = match wait {
                    Wait::Dns => BottleneckKind::Dns,
                    Wait::Browser => BottleneckKind::Browser,
                    Wait::Retry | Wait::Breaker | Wait::Parked => BottleneckKind::FailingHosts,
                    Wait::Paused
                    | Wait::Blocked
                    | Wait::PageLimit
                    | Wait::HostLimit
                    | Wait::Nothing => BottleneckKind::Nothing,
                    _ => BottleneckKind::Politeness,
                };
                let share = percent(*hosts as f64 / self.waits.values().sum::<u64>() as f64);
                (
                    kind,
                    format!("{share} of the time, hosts are {}", wait.explain()),
                )
            }
        };
        Bottleneck { kind, explanation }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_shortage_is_told_apart() {
        let calm = |wait| Utilisation {
            cores: 8.0,
            cores_in_use: 1.2,
            plugin: Some(("html".into(), 0.3)),
            waits: [(Wait::Reply, 1), (wait, 9)].into(),
            ..Utilisation::default()
        };
        for (evidence, kind) in [
            (calm(Wait::CrawlDelay), BottleneckKind::Politeness),
            (calm(Wait::Dns), BottleneckKind::Dns),
            (calm(Wait::Breaker), BottleneckKind::FailingHosts),
            (
                Utilisation {
                    cores_in_use: 7.5,
                    disk_share: 0.6,
                    ..calm(Wait::Reply)
                },
                BottleneckKind::Cpu,
            ),
            (
                Utilisation {
                    backlog_share: 0.9,
                    plugin: Some(("slow".into(), 1.0)),
                    ..calm(Wait::Turn)
                },
                BottleneckKind::Plugin,
            ),
            (
                Utilisation {
                    backlog_share: 0.9,
                    disk_share: 0.8,
                    ..calm(Wait::Turn)
                },
                BottleneckKind::Disk,
            ),
            (
                Utilisation {
                    at_connection_limit: true,
                    ..calm(Wait::Turn)
                },
                BottleneckKind::Connections,
            ),
            (
                Utilisation {
                    waits: [].into(),
                    ..calm(Wait::Turn)
                },
                BottleneckKind::Nothing,
            ),
        ] {
            assert_eq!(
                evidence.bottleneck().kind,
                kind,
                "{}",
                evidence.bottleneck().explanation
            );
        }
    }
}
