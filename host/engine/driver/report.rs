//! The crawl at one moment, for `status`, the dashboard and the metrics. The field names are a promise to users.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crawlhost_core::HostView;
use crawlhost_core::admit::RefusalCount;
use crawlhost_core::frontier::Wait;
use crawlhost_model::journal::RefusalCause;
use crawlhost_plugin::Plugin;
use serde::{Deserialize, Serialize};

use super::bottleneck::Bottleneck;
use crate::crawl_dir::CrawlDir;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    /// It is taking in seeds, or catching up after a crash.
    Starting,
    Running,
    Paused,
    /// Our own network is down.
    Offline,
    Stopping,
    /// It is not running, and has URLs queued.
    Stopped,
    Finished,
}

#[derive(Serialize, Deserialize)]
pub struct Report {
    pub state: Phase,
    pub as_of: String,
    /// Also while it is not running.
    pub paused: bool,
    pub seeds: u64,
    pub known: u64,
    pub fetched: u64,
    pub queued: u64,
    pub held: u64,
    pub failed: u64,
    pub duplicates: u64,
    pub near_duplicates: u64,
    pub revisits: u64,
    pub changes: u64,
    pub archive_bytes: u64,
    pub in_flight: u64,
    pub rates: Rates,
    pub bottleneck: Option<Bottleneck>,
    pub errors: BTreeMap<String, u64>,
    /// The largest first.
    pub refusals: Vec<Refusal>,
    pub hosts: Hosts,
    /// Since each version was loaded, in this run or the last.
    pub plugins: Vec<PluginReport>,
    /// Only for a whole cluster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nodes: Option<Vec<NodeReport>>,
}

#[derive(Serialize, Deserialize)]
pub struct NodeReport {
    pub node: u64,
    pub region: Option<String>,
    /// Of 1,024.
    pub partitions: u32,
    /// `None` if it does not answer.
    pub pages_per_second: Option<f64>,
}

/// Over the last ten seconds.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Rates {
    pub pages_per_second: f64,
    pub errors_per_second: f64,
    pub archive_bytes_per_second: f64,
    pub cores_in_use: f64,
}

#[derive(Serialize, Deserialize)]
pub struct Refusal {
    pub cause: RefusalCause,
    pub detail: String,
    pub count: u64,
    pub example: String,
    pub explanation: String,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Hosts {
    pub active: u64,
    pub waiting: u64,
    pub parked: u64,
    pub at_limit: u64,
    /// How many active hosts wait for what.
    pub waits: BTreeMap<Wait, u64>,
    pub busiest: Vec<HostView>,
    pub lately_parked: Vec<HostView>,
    pub blocked: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PluginReport {
    pub name: String,
    pub version: String,
    pub hash: String,
    pub roles: Vec<String>,
    pub file: Option<PathBuf>,
    pub calls: u64,
    pub cpu_seconds: f64,
    pub traps: u64,
}

impl Report {
    /// As of the last commit, for a crawl that is not running.
    pub fn saved(folder: &CrawlDir) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(folder.report()).ok()?).ok()
    }

    /// What remains true once the crawl has stopped.
    pub(super) fn at_rest(mut self) -> Self {
        self.state = if self.queued > 0 {
            Phase::Stopped
        } else {
            Phase::Finished
        };
        (
            self.in_flight,
            self.rates,
            self.bottleneck,
            self.hosts.waits,
            self.hosts.busiest,
        ) = Default::default();
        self.hosts.waiting += std::mem::take(&mut self.hosts.active);
        self
    }

    pub fn is_running(&self) -> bool {
        !matches!(self.state, Phase::Stopped | Phase::Finished)
    }
}

impl From<&RefusalCount> for Refusal {
    fn from(
        RefusalCount {
            cause,
            detail,
            count,
            example,
            ..
        }: &RefusalCount,
    ) -> Self {
        let explanation = cause.explain(detail);
        Self {
            cause: *cause,
            detail: detail.clone(),
            count: *count,
            example: example.clone(),
            explanation,
        }
    }
}

impl From<&Plugin> for PluginReport {
    fn from(plugin: &Plugin) -> Self {
        Self {
            name: plugin.name().into(),
            version: plugin.manifest.version.clone(),
            hash: plugin.hash.clone(),
            roles: plugin
                .roles
                .iter()
                .map(|role| role.interface().into())
                .collect(),
            file: plugin.file.clone(),
            calls: plugin.usage.calls(),
            cpu_seconds: plugin.usage.time().as_secs_f64(),
            traps: plugin.usage.traps(),
        }
    }
}
