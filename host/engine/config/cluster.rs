//! Which settings all the nodes of a cluster have in common.

use anyhow::Result;
use toml::{Table, Value};

use super::options::Options;
use super::resolved::ResolvedConfig;
use super::values::NOT_STORED;

/// The settings that each node has for itself, besides those that are about one run.
const PER_NODE: [&str; 20] = [
    "user-agent",
    "contact",
    "region",
    "connections",
    "per-ip",
    "max-rate",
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
/// The shared settings that [`Options::difference_from`] leaves out.
const NOT_COMPARED: [&str; 3] = ["plugins", "blocklist", "overruled"];

impl Options {
    /// Returns whether `cluster` was remembered without its password.
    pub fn lacks_cluster_password(&self) -> bool {
        self.cluster_urls()
            .is_some_and(|urls| urls.contains(&format!("{NOT_STORED}@")))
    }

    /// Returns the settings that all nodes share, without secrets.
    pub fn shared(&self) -> Result<Table> {
        let mut table: Table = toml::from_str(&self.to_remember()?)?;
        table.retain(|key, _| !PER_NODE.contains(&key));
        if self.recrawl {
            table.insert("recrawl".into(), true.into());
        }
        Ok(table)
    }

    /// Returns only the settings that each node has for itself.
    pub fn per_node(&self) -> Result<Self> {
        let mut table = self.given()?;
        table.retain(|key, _| PER_NODE.contains(&key));
        Ok(table.try_into()?)
    }

    /// Describes the first setting that these would change in a running crawl. Plugins and
    /// blocklists are left out.
    pub fn difference_from(&self, crawl: &Self) -> Result<Option<String>> {
        let ours = self.shared()?;
        let theirs = crawl.shared()?;
        for key in ours.keys().chain(theirs.keys()) {
            if NOT_COMPARED.contains(&key.as_str()) || ours.get(key) == theirs.get(key) {
                continue;
            }
            // A flag may only state a default, or spell a value in another way.
            if let Some(value) = ours.get(key)
                && !value.is_array()
                && !value.is_table()
            {
                let mut changed = theirs.clone();
                changed.insert(key.clone(), value.clone());
                if effect_of(changed.try_into()?)? == effect_of(crawl.clone())? {
                    continue;
                }
            }
            return Ok(Some(format!(
                "{key} is {} in the crawl, and {} on this node",
                describe(theirs.get(key)),
                describe(ours.get(key))
            )));
        }
        Ok(None)
    }
}

fn describe(value: Option<&Value>) -> String {
    value.map_or("the default".into(), ToString::to_string)
}

/// Resolves the shared settings that have a single value, and formats them for comparison.
fn effect_of(options: Options) -> Result<String> {
    let config = ResolvedConfig::new(options)?;
    let values: &[&dyn std::fmt::Debug] = &[
        &config.core.limits.delay,
        &config.core.limits.per_host,
        &config.core.limits.max_pages,
        &config.core.max_pages,
        &config.core.max_depth,
        &config.core.max_queue,
        &config.core.max_requests,
        &config.core.retries,
        &config.core.scope,
        &config.core.fetches_assets,
        &config.core.allow_private,
        &config.core.obeys_nofollow,
        &config.core.recrawl.is_some(),
        &config.content.max_size,
        &config.content.sitemaps,
        &config.content.render.default_mode,
        &config.options().screenshots.unwrap_or_default(),
        &config.options().viewport.unwrap_or_default(),
        &config.options().selector_to_wait_for(),
        &config.options().least_render_time(),
        &config.options().behaviours.unwrap_or(true),
        &config.intervals.min,
        &config.intervals.start,
        &config.intervals.max,
        &config.timeout,
        &config.codec,
    ];
    Ok(format!("{values:?}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_setting_that_would_change_the_crawl_is_a_difference() {
        let options = |text| toml::from_str::<Options>(text).unwrap();
        let crawl = options("scope = 'domain'\nexclude = ['a']");
        let difference = |text| {
            let node = options(text).merged_over(&crawl).unwrap();
            node.difference_from(&crawl).unwrap()
        };
        let harmless =
            "delay = 1\nuser-agent = 'other'\nregion = 'eu'\nconnections = 5\nexclude = 'a'";
        assert_eq!(difference(harmless), None);
        assert_eq!(
            difference("scope = 'all'").unwrap(),
            r#"scope is "domain" in the crawl, and "all" on this node"#
        );
        for setting in [
            "delay = 2",
            "max-pages = 5",
            "exclude = 'b'",
            "recrawl = true",
            "compression = 'zstd'",
        ] {
            let (key, _) = setting.split_once(' ').unwrap();
            assert!(difference(setting).unwrap().starts_with(key));
        }
    }
}
