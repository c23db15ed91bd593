//! Which settings all the nodes of a cluster have in common.

use anyhow::{Context, Result, ensure};
use crawlhost_model::input::host_name;
use crawlhost_model::link::{Partitioner, domain_of};
use toml::Table;

use super::{NOT_STORED, Options};

/// Each node's own, besides those that are about one run.
const OWN: [&str; 19] = [
    "user-agent",
    "contact",
    "region",
    "connections",
    "per-ip",
    "proxy",
    "dns",
    "ca-file",
    "cache-size",
    "cluster",
    "cluster-credentials",
    "store",
    "plugin-timeout",
    "plugin-memory",
    "browser",
    "browser-sandbox",
    "tabs",
    "render-timeout",
    "demo-port",
];

impl Options {
    pub fn cluster(&self) -> Option<&str> {
        self.cluster.as_deref().filter(|urls| !urls.is_empty())
    }

    pub fn lacks_cluster_password(&self) -> bool {
        self.cluster()
            .is_some_and(|urls| urls.contains(&format!("{NOT_STORED}@")))
    }

    pub fn cache_bytes(&self) -> u64 {
        self.cache_size.map_or(2_000_000_000, |size| size.0)
    }

    pub fn zones(&self) -> Result<Partitioner> {
        let rule = |text: &String| {
            let parts = text
                .split_once('=')
                .filter(|(_, region)| !region.trim().is_empty());
            let (suffix, region) = parts.context("write it as SUFFIX=REGION, like de=eu")?;
            let suffix = host_name(suffix.trim()).map_err(anyhow::Error::msg)?;
            ensure!(
                domain_of(&suffix) == suffix,
                "a domain's hosts stay together, so name all of {}",
                domain_of(&suffix)
            );
            Ok((suffix, region.trim().to_owned()))
        };
        let rules = self.region_rule.iter().filter(|text| !text.is_empty());
        let rules = rules.map(|text| rule(text).with_context(|| format!("--region-rule {text}")));
        let zones = Partitioner::new(&rules.collect::<Result<Vec<_>>>()?);
        ensure!(
            zones.regions() <= Partitioner::MAX_REGIONS,
            "--region-rule names over {} regions; join some",
            Partitioner::MAX_REGIONS
        );
        Ok(zones)
    }

    /// Without secrets.
    pub fn shared(&self) -> Result<Table> {
        let mut table: Table = toml::from_str(&self.to_remember()?)?;
        table.retain(|key, _| !OWN.contains(&key));
        table.extend(self.recrawl.then(|| ("recrawl".into(), true.into())));
        Ok(table)
    }

    pub fn only_own(&self) -> Result<Self> {
        let mut table = self.given()?;
        table.retain(|key, _| OWN.contains(&key));
        Ok(table.try_into()?)
    }

    /// The first setting that these would change in a running crawl, in words. Plugins and blocklists are left out.
    pub fn difference_from(&self, crawl: &Self) -> Result<Option<String>> {
        let (ours, theirs) = (self.shared()?, crawl.shared()?);
        let keys = ours
            .keys()
            .chain(theirs.keys())
            .filter(|key| !["plugins", "blocklist", "overruled"].contains(&key.as_str()));
        for key in keys.filter(|key| ours.get(*key) != theirs.get(*key)) {
            let mut changed = theirs.clone();
            changed.extend(ours.get(key).map(|value| (key.clone(), value.clone())));
            // A flag may only state a default, or spell a value in another way.
            let is_plain = ours
                .get(key)
                .is_some_and(|value| !value.is_array() && !value.is_table());
            if !is_plain || changed.try_into::<Self>()?.effect() != crawl.effect() {
                let [ours, theirs] = [&ours, &theirs].map(|it| {
                    it.get(key)
                        .map_or("the default".into(), ToString::to_string)
                });
                return Ok(Some(format!(
                    "{key} is {theirs} in the crawl, and {ours} on this node"
                )));
            }
        }
        Ok(None)
    }

    /// What all the shared settings with a single value come to.
    fn effect(&self) -> String {
        let (policy, appetite, intervals) = (self.policy(1), self.appetite(), self.intervals());
        let pace = (
            policy.pacing.delay,
            policy.pacing.per_host,
            policy.pacing.budget,
            self.timeout(),
        );
        let limits = (
            policy.max_pages,
            policy.max_depth,
            policy.max_queue,
            policy.retries,
            appetite.max_size,
        );
        let reach = (
            policy.reach,
            policy.assets,
            policy.allow_private,
            appetite.sitemaps,
            appetite.render.general,
        );
        let revisits = (self.recrawl, intervals.min, intervals.start, intervals.max);
        format!(
            "{:?}",
            (
                pace,
                limits,
                reach,
                policy.obeys_nofollow,
                revisits,
                self.compression.unwrap_or_default()
            )
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_region_rule_takes_a_top_level_domain() {
        let zones = |rule: &str| {
            Options {
                region_rule: vec![rule.into()],
                ..Options::default()
            }
            .zones()
        };
        assert!(
            ["de=eu", ".de=eu", "*.DE = eu"]
                .iter()
                .all(|rule| zones(rule).unwrap() == zones("de=eu").unwrap())
        );
        assert!(
            ["de", "de=", "=eu", "www.example.de=eu"]
                .iter()
                .all(|rule| zones(rule).is_err())
        );
    }

    #[test]
    fn only_a_setting_that_would_change_the_crawl_is_a_difference() {
        let options = |text| toml::from_str::<Options>(text).unwrap();
        let crawl = options("scope = 'domain'\nexclude = ['a']");
        let difference = |text| {
            options(text)
                .over(&crawl)
                .unwrap()
                .difference_from(&crawl)
                .unwrap()
        };
        assert_eq!(
            difference(
                "delay = 1\nuser-agent = 'other'\nregion = 'eu'\nconnections = 5\nexclude = 'a'"
            ),
            None
        );
        assert_eq!(
            difference("scope = 'all'").unwrap(),
            r#"scope is "domain" in the crawl, and "all" on this node"#
        );
        for changed in [
            "delay = 2",
            "max-pages = 5",
            "exclude = 'b'",
            "recrawl = true",
            "compression = 'zstd'",
        ] {
            assert!(
                difference(changed)
                    .unwrap()
                    .starts_with(changed.split(' ').next().unwrap())
            );
        }
    }
}
