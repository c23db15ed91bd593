//! The settings that bear on one host: the crawl's, and those given for its name.

use std::collections::BTreeMap;
use std::time::Duration;

use crawlhost_model::link::with_parents;

#[derive(Clone, Copy)]
pub struct HostLimits {
    pub delay: Duration,
    pub per_host: u32,
    pub budget: Option<u64>,
    /// The crawl is at its page limit, so no host has budget left.
    pub exhausted: bool,
}

#[derive(Clone, Copy, Default)]
pub struct HostOverride {
    pub delay: Option<Duration>,
    pub per_host: Option<u32>,
    pub budget: Option<Option<u64>>,
}

impl HostOverride {
    pub fn over(&self, general: &HostLimits) -> HostLimits {
        HostLimits {
            delay: self.delay.unwrap_or(general.delay),
            per_host: self.per_host.unwrap_or(general.per_host),
            budget: if general.exhausted {
                Some(0)
            } else {
                self.budget.unwrap_or(general.budget)
            },
            exhausted: general.exhausted,
        }
    }
}

/// By host or domain.
#[derive(Clone, Default)]
pub struct HostOverrides(pub BTreeMap<String, HostOverride>);

impl HostOverrides {
    /// Each setting comes from the longest name that has it.
    pub fn of(&self, host: &str) -> HostOverride {
        with_parents(host).filter_map(|name| self.0.get(name)).fold(
            HostOverride::default(),
            |near, far| HostOverride {
                delay: near.delay.or(far.delay),
                per_host: near.per_host.or(far.per_host),
                budget: near.budget.or(far.budget),
            },
        )
    }

    /// Changes whenever some host's budget may have.
    pub fn digest_of_budgets(&self, general: &HostLimits) -> u64 {
        let own: Vec<_> = self
            .0
            .iter()
            .filter_map(|(name, own)| Some((name, own.budget?)))
            .collect();
        xxhash_rust::xxh3::xxh3_64(
            format!("{:?}", (general.budget, general.exhausted, own)).as_bytes(),
        )
    }
}
