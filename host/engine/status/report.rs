//! The crawl at one moment, for `status`, the dashboard, the metrics and the library.
//!
//! The names of the fields are a stable interface.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use crawlhost_core::{Failure, HostView, RefusalCount, Wait};
use crawlhost_model::journal::RefusalCause;
use crawlhost_plugin::Plugin;
use crawlhost_util::disk;
use serde::{Deserialize, Serialize};

use super::bottleneck::Bottleneck;
use crate::crawl_dir::CrawlDir;

/// The length of a report's lists of hosts and failures.
pub(super) const LIST_LENGTH: usize = 10;

/// What a crawl is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Phase {
    /// It is taking in seeds, or catching up after a crash.
    Starting,
    /// It is fetching, or waiting for a host's delay.
    Running,
    /// It starts no request until it is resumed.
    Paused,
    /// Our own network is down.
    Offline,
    /// It is waiting for the requests in flight, and will then end.
    Stopping,
    /// It is not running, and has URLs queued.
    Stopped,
    /// It is not running, and has nothing queued.
    Finished,
}

impl Phase {
    /// The phase of a crawl that is not running.
    pub(super) fn at_rest(queued: u64) -> Self {
        if queued > 0 {
            Self::Stopped
        } else {
            Self::Finished
        }
    }
}

/// A crawl at one moment. It serialises to what `crawlhost status --json` prints.
///
/// Counts cover the whole crawl, and not only the present run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// What the crawl is doing.
    pub state: Phase,
    /// When the report was made, in RFC 3339.
    pub as_of: String,
    /// Whether the crawl is paused. A pause lasts through a restart.
    pub paused: bool,
    /// The seeds that it has been given.
    pub seeds: u64,
    /// The URLs that it has met, whatever became of them.
    pub known: u64,
    /// The pages that were fetched or given up, as the page limits count them.
    pub fetched: u64,
    /// The URLs that wait to be fetched.
    pub queued: u64,
    /// In a cluster, the links and seeds that are on their way between nodes. Some may lead to URLs
    /// that the crawl knows already.
    #[serde(default)]
    pub in_transit: u64,
    /// The URLs that a rule keeps from being fetched. `refusals` says which rules.
    pub held: u64,
    /// The URLs that failed on every try.
    pub failed: u64,
    /// The URLs whose latest answer is an error page: a status such as 404 or 403, a soft 404, a
    /// login wall or a challenge page.
    pub error_pages: u64,
    /// The latest few URLs that failed or gave an error page, the newest first.
    pub failures: Vec<Failure>,
    /// Whether `--max-pages` keeps new pages from being fetched.
    pub at_page_limit: bool,
    /// Whether the run ends, or has ended, at `--max-bytes`.
    pub at_size_limit: bool,
    /// Whether the run is one with `--recrawl`, whose pages come due again.
    pub is_recrawl: bool,
    /// Pages with the same bytes as an earlier one.
    pub duplicates: u64,
    /// Pages with nearly the same text as an earlier one.
    pub near_duplicates: u64,
    /// Pages that are empty without a browser, and were not rendered.
    #[serde(default)]
    pub needs_browser: u64,
    /// Further visits to pages that had been fetched.
    pub revisits: u64,
    /// The revisits that found a change.
    pub changes: u64,
    /// The size of the archive.
    pub archive_bytes: u64,
    /// The requests that are under way.
    pub in_flight: u64,
    /// How fast the crawl goes.
    pub rates: Rates,
    /// What holds the crawl back, once it has run for a moment.
    pub bottleneck: Option<Bottleneck>,
    /// Tries that went wrong, by the kind of error.
    pub errors: BTreeMap<String, u64>,
    /// The reasons for which URLs are held, the commonest first.
    pub refusals: Vec<Refusal>,
    /// The hosts.
    pub hosts: HostsReport,
    /// The plugins in use.
    pub plugins: Vec<PluginReport>,
    /// The nodes, in a report on a whole cluster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nodes: Option<Vec<NodeReport>>,
    /// In a cluster, the lists of seeds that a node died reading, which must be given again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unread_seeds: Vec<String>,
}

/// One node of a cluster.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NodeReport {
    /// The node's number.
    pub node: u64,
    /// The host name of its machine.
    #[serde(default)]
    pub name: String,
    /// Its `--region`.
    pub region: Option<String>,
    /// How many of the 1,024 partitions it has.
    pub partitions: u32,
    /// Its rate, or `None` if it does not answer.
    pub pages_per_second: Option<f64>,
}

/// Rates over the last ten seconds.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rates {
    /// New pages and revisits.
    pub pages_per_second: f64,
    /// Tries that went wrong.
    pub errors_per_second: f64,
    /// The growth of the archive.
    pub archive_bytes_per_second: f64,
    /// The processor time of the whole process, in cores.
    pub cores_in_use: f64,
}

/// The URLs that are held for one reason.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Refusal {
    /// The rule.
    pub cause: RefusalCause,
    /// The filter, host or URL pattern that it is about, if any.
    pub detail: String,
    /// How many URLs are held.
    pub count: u64,
    /// One of them.
    pub example: String,
    /// The reason, in words.
    pub explanation: String,
}

/// How many hosts are in each state, and the ones that are most worth a look.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HostsReport {
    /// Hosts that are being fetched from.
    pub active: u64,
    /// Hosts that have work, and wait for a place among the active ones.
    pub waiting: u64,
    /// Hosts that keep failing, and are left alone for a while.
    pub parked: u64,
    /// Hosts at their own page limit.
    pub at_limit: u64,
    /// Hosts that keep failing, or whose pages go wrong. They may be in any of the states above.
    pub in_trouble: u64,
    /// The latest few of those.
    pub lately_in_trouble: Vec<HostView>,
    /// How many active hosts wait for each thing.
    pub waits: BTreeMap<Wait, u64>,
    /// The active hosts with the longest queues.
    pub busiest: Vec<HostView>,
    /// The latest hosts to be parked.
    pub lately_parked: Vec<HostView>,
    /// The domains that are blocked.
    pub blocked: Vec<String>,
}

/// One plugin. Its counts start when this version was loaded, in this run or the last.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PluginReport {
    /// The name in its manifest.
    pub name: String,
    /// The version in its manifest.
    pub version: String,
    /// The hash of its file.
    pub hash: String,
    /// The interfaces that it exports.
    pub roles: Vec<String>,
    /// Its file, unless it is built in.
    pub file: Option<PathBuf>,
    /// How often it has been called.
    pub calls: u64,
    /// The processor time of those calls.
    pub cpu_seconds: f64,
    /// The calls that crashed, or broke a limit.
    pub traps: u64,
}

impl Report {
    /// Whether the crawl is running.
    pub fn is_running(&self) -> bool {
        !matches!(self.state, Phase::Stopped | Phase::Finished)
    }

    /// The report as of the last commit, for a crawl that is not running. One that an earlier
    /// release saved lacks fields, and counts as none.
    #[doc(hidden)]
    pub fn saved(dir: &CrawlDir) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(dir.report()).ok()?).ok()
    }

    /// The file is not worth a sync: without it, `status` only takes longer.
    pub(crate) fn save(&self, dir: &CrawlDir) -> Result<()> {
        disk::replace_without_sync(&dir.report(), &serde_json::to_vec(self)?)
    }

    /// What remains true of the report once the crawl has stopped.
    pub(crate) fn at_rest(mut self) -> Self {
        self.state = Phase::at_rest(self.queued);
        self.in_flight = 0;
        self.rates = Rates::default();
        self.bottleneck = None;
        self.hosts.waits.clear();
        self.hosts.busiest.clear();
        self.hosts.waiting += self.hosts.active;
        self.hosts.active = 0;
        self
    }
}

impl Refusal {
    pub(super) fn new(held: &RefusalCount) -> Self {
        Self {
            cause: held.cause,
            detail: held.detail.clone(),
            count: held.count,
            example: held.example.clone(),
            explanation: held.cause.explain(&held.detail),
        }
    }
}

impl PluginReport {
    pub(super) fn new(plugin: &Plugin) -> Self {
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
