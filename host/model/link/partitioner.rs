//! Gives hosts and URLs their ids, which begin with the partition.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::id::{HostId, UrlId, domain_of, hashed_partition, is_within};
use super::partitions::PARTITIONS;
use super::parts::UrlParts;

/// Decides which partition each registrable domain is in.
///
/// The default spreads domains over all partitions by their hash. With region rules, each region
/// gets an equal range of partitions, after one range for the domains that no rule names. Ids are
/// stored, so a crawl keeps one partitioner for life.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Partitioner {
    regions: Vec<String>,
    /// Each suffix with its region's position, the longest suffix first.
    rules: Vec<(String, u16)>,
}

impl Partitioner {
    pub const MAX_REGIONS: usize = 15;

    /// Makes a partitioner from rules that each have a domain suffix and a region.
    pub fn new(rules: &[(String, String)]) -> Self {
        let regions: BTreeSet<String> = rules.iter().map(|(_, region)| region.clone()).collect();
        let regions: Vec<String> = regions.into_iter().collect();
        let position = |region| regions.binary_search(region).unwrap_or_default() as u16;
        let mut rules: Vec<_> = rules
            .iter()
            .map(|(suffix, region)| (suffix.clone(), position(region)))
            .collect();
        rules.sort_by(|a, b| b.0.len().cmp(&a.0.len()).then(a.cmp(b)));
        Self { regions, rules }
    }

    pub fn host_id(&self, host: &str) -> HostId {
        HostId::new(self.partition_of(domain_of(host)), host)
    }

    pub fn host_id_of_url(&self, url: &str) -> HostId {
        self.host_id(UrlParts::of(url).host)
    }

    pub fn url_id(&self, url: &str) -> UrlId {
        UrlId::on_host(self.host_id_of_url(url), url)
    }

    /// The number of regions that the rules name.
    pub fn regions(&self) -> usize {
        self.regions.len()
    }

    /// The region that a partition belongs to, or `None` in the range for all other domains.
    pub fn region_of(&self, partition: u16) -> Option<&str> {
        let range = usize::from(partition / self.range_width());
        self.regions.get(range.checked_sub(1)?).map(String::as_str)
    }

    fn range_width(&self) -> u16 {
        PARTITIONS / (self.regions.len() as u16 + 1)
    }

    fn partition_of(&self, domain: &str) -> u16 {
        let rule = self
            .rules
            .iter()
            .find(|(suffix, _)| is_within(domain, suffix));
        let range = rule.map_or(0, |(_, position)| position + 1);
        range * self.range_width() + hashed_partition(domain) % self.range_width()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::link::id::Key;

    #[test]
    fn a_domains_hosts_share_a_partition() {
        let partitioner = Partitioner::default();
        let www = partitioner.host_id("www.example.co.uk");
        let shop = partitioner.host_id("shop.example.co.uk");
        assert_eq!(www.partition(), shop.partition());
        assert_ne!(www, shop);
    }

    #[test]
    fn two_sets_of_rules_work_side_by_side() {
        let german = Partitioner::new(&[("de".into(), "eu".into())]);
        let japanese = Partitioner::new(&[("jp".into(), "asia".into())]);
        assert_eq!(
            german.region_of(german.host_id("a.de").partition()),
            Some("eu")
        );
        assert_eq!(
            japanese.region_of(japanese.host_id("a.de").partition()),
            None
        );
        assert_eq!(
            japanese.region_of(japanese.host_id("a.jp").partition()),
            Some("asia")
        );
    }

    #[test]
    fn without_rules_a_url_has_its_plain_key() {
        let url = "https://www.example.com/a?b";
        assert_eq!(Partitioner::default().url_id(url).key, Key::of_url(url));
    }
}
