//! The settings that apply to one host: the crawl's, and those given for its name.

use std::collections::BTreeMap;
use std::time::Duration;

use crawlhost_model::link::with_parents;

/// The most hosts that are in memory and being fetched from at one time.
pub const MAX_ACTIVE_HOSTS: usize = 16_384;

#[derive(Clone, Copy)]
pub struct HostLimits {
    pub delay: Duration,
    /// The most requests at once.
    pub per_host: u32,
    pub max_pages: Option<u64>,
    /// True once the whole crawl is at its page limit, so that no host may fetch a new page.
    pub is_crawl_full: bool,
}

/// The limits that were given for one host or domain. `None` leaves the crawl's own.
#[derive(Clone, Copy, Default)]
pub struct HostOverride {
    pub delay: Option<Duration>,
    pub per_host: Option<u32>,
    /// `Some(None)` lifts the crawl's limit.
    pub max_pages: Option<Option<u64>>,
}

impl HostOverride {
    pub fn apply_to(&self, general: &HostLimits) -> HostLimits {
        let max_pages = if general.is_crawl_full {
            Some(0)
        } else {
            self.max_pages.unwrap_or(general.max_pages)
        };
        HostLimits {
            delay: self.delay.unwrap_or(general.delay),
            per_host: self.per_host.unwrap_or(general.per_host),
            max_pages,
            is_crawl_full: general.is_crawl_full,
        }
    }
}

/// The overrides, by host or domain.
#[derive(Clone, Default)]
pub struct HostOverrides(pub BTreeMap<String, HostOverride>);

impl HostOverrides {
    /// The overrides for a host. Each setting comes from the longest name that has it.
    pub fn of(&self, host: &str) -> HostOverride {
        let mut merged = HostOverride::default();
        for own in with_parents(host).filter_map(|name| self.0.get(name)) {
            merged.delay = merged.delay.or(own.delay);
            merged.per_host = merged.per_host.or(own.per_host);
            merged.max_pages = merged.max_pages.or(own.max_pages);
        }
        merged
    }

    /// A hash that changes whenever some host's page limit may have.
    pub(crate) fn page_limits_hash(&self, general: &HostLimits) -> u64 {
        let own: Vec<_> = self
            .0
            .iter()
            .filter_map(|(name, own)| Some((name, own.max_pages?)))
            .collect();
        let text = format!("{:?}", (general.max_pages, general.is_crawl_full, own));
        xxhash_rust::xxh3::xxh3_64(text.as_bytes())
    }
}
