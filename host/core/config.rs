//! The settings that the core's decisions depend on.

use std::sync::Arc;
use std::time::Duration;

use crawlhost_model::link::Partitioner;
use crawlhost_model::proxies::Proxies;
use serde::{Deserialize, Serialize};

use crate::frontier::limits::{HostLimits, HostOverrides};
use crate::tables::scope::Scope;

#[derive(Clone)]
pub struct CoreConfig {
    /// Fixed for the life of the crawl, since ids are stored.
    pub partitioner: Partitioner,
    pub scope: Scope,
    pub limits: HostLimits,
    pub overrides: HostOverrides,
    /// The most requests at once to one IP address.
    pub per_ip: u32,
    /// The most requests at once, over all hosts.
    pub connections: usize,
    pub max_active_hosts: usize,
    pub max_pages: Option<u64>,
    pub max_depth: u16,
    /// The most URLs in one host's queue.
    pub max_queue: u64,
    /// The most requests of plugins that a run sends, apart from revisits.
    pub max_requests: u64,
    pub retries: u8,
    /// True if the assets of pages are fetched, even from outside the scope.
    pub fetches_assets: bool,
    pub allow_private: bool,
    pub seeds: SeedRules,
    pub obeys_nofollow: bool,
    pub proxies: Proxies,
    pub credentials: Credentials,
    /// Hash of our robots.txt product token. When it changes, stored rules must be fetched again.
    pub agent_hash: u64,
    pub recrawl: Option<Intervals>,
}

impl CoreConfig {
    /// The shortest delay that the settings give to any host.
    pub fn least_delay(&self) -> Duration {
        let overrides = self.overrides.0.values();
        overrides
            .filter_map(|host| host.delay)
            .fold(self.limits.delay, Ord::min)
    }

    /// The settings that decide which URLs are held, in the form in which they are stored.
    pub(crate) fn admission_rules(&self) -> Vec<u64> {
        vec![
            self.scope as u64,
            self.max_depth.into(),
            self.max_queue,
            self.agent_hash,
            self.fetches_assets.into(),
            self.allow_private.into(),
            self.proxies.is_empty().into(),
            self.obeys_nofollow.into(),
        ]
    }
}

/// What it means to be a seed. The default is for the seeds that the operator gives.
#[derive(Clone, Copy, Default)]
pub struct SeedRules {
    /// True if they come from someone else, and so get no exemption from the address guard.
    pub are_guarded: bool,
    /// True if a prefix's scope takes the seed `/docs` for the folder `/docs/`, and not for a page
    /// in the folder `/`.
    pub are_folders: bool,
}

/// What signs the crawl in. Of the user's headers, the core knows only which hosts get them.
#[derive(Clone, Default)]
pub struct Credentials {
    /// True if the seeds' sites get some.
    pub for_seeds: bool,
    /// The hosts and domains that get headers of their own.
    pub hosts: Vec<String>,
    /// The names of the cookies that the user gave.
    pub cookie_names: Vec<String>,
    pub cookies: Arc<[GivenCookie]>,
    pub login: Option<Arc<Login>>,
    /// True if the `login` plugin reads responses for signs that the session has ended.
    pub watches_session: bool,
}

/// A cookie from `--cookies`.
pub struct GivenCookie {
    pub host: String,
    /// The header by which that host would set it.
    pub set_cookie: String,
}

/// `--login`, with the names and values of `--login-field`.
pub struct Login {
    pub url: String,
    pub fields: Vec<(String, String)>,
}

/// The bounds of `--recrawl` on the time between two visits to a page.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Intervals {
    pub min: Duration,
    pub start: Duration,
    pub max: Duration,
}

/// A hash for each kind of plugin. It changes when those plugins might answer differently.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct PluginHashes {
    pub handlers: u64,
    pub filters: u64,
    /// Filters and prioritizers together.
    pub scorers: u64,
    pub recrawlers: u64,
    /// Without a classifier, no URL is held as a view.
    #[serde(skip)]
    pub lacks_classifier: bool,
    /// The value of `scorers` before it last changed, if only the prioritizers did. The core fills
    /// this in.
    #[serde(skip)]
    pub earlier_scorers: Option<u64>,
}

impl PluginHashes {
    /// Returns these hashes, as the ones that take over from `old`.
    pub(crate) fn after(self, old: Self) -> Self {
        let earlier_scorers = if self.scorers == old.scorers {
            old.earlier_scorers
        } else {
            (self.filters == old.filters).then_some(old.scorers)
        };
        Self {
            earlier_scorers,
            ..self
        }
    }
}
