//! Keeps the changes that `ctl` made when a crawl is restarted with its original flags, as a
//! supervisor such as systemd does.

use std::collections::BTreeMap;

use anyhow::Result;
use toml::Table;

use super::layers::key_of;
use super::live::CRAWL_LIMITS;
use super::options::Options;

/// The settings that `ctl load` and `ctl unload` change, besides `set`.
const PLUGIN_LISTS: [&str; 3] = ["plugins", "disable", "types"];

impl Options {
    /// Returns the values that `ctl` can change, under the names `KEY`, `set PLUGIN.KEY` and
    /// `hosts NAME KEY`.
    fn changeable_values(&self) -> Result<BTreeMap<String, String>> {
        let mut values = BTreeMap::new();
        let mut add_table = |table: Table, prefix: &str| {
            for (key, value) in table {
                if CRAWL_LIMITS.contains(&key.as_str()) || PLUGIN_LISTS.contains(&key.as_str()) {
                    values.insert(format!("{prefix}{key}"), value.to_string());
                }
            }
        };
        add_table(self.given()?, "");
        for (name, options) in &self.hosts {
            add_table(Table::try_from(options)?, &format!("hosts {name} "));
        }
        for (key, value) in self.set.iter().filter_map(|text| text.split_once('=')) {
            values.insert(format!("set {key}"), value.into());
        }
        Ok(values)
    }

    /// Records which values of `before` were replaced when `ctl` turned it into these settings.
    pub fn with_ctl_changes_since(mut self, before: &Self) -> Result<Self> {
        let current = self.changeable_values()?;
        let mut replaced = before.changeable_values()?;
        replaced.extend(before.overruled.clone());
        replaced.retain(|name, value| current.get(name) != Some(value));
        self.overruled = replaced;
        Ok(self)
    }

    /// Merges these flags over what is `remembered`, except for those that only repeat a value that
    /// `ctl` replaced.
    pub fn merged_for_resume(&self, remembered: &Self) -> Result<Self> {
        let mut overruled = remembered.overruled.clone();
        let mut given = self.given()?;
        let mut set = self.set.clone();
        let mut hosts = self.hosts.clone();
        for (name, value) in self.changeable_values()? {
            if overruled.get(&name) != Some(&value) {
                overruled.remove(&name);
                continue;
            }
            tracing::warn!(
                "{name} stays as crawlhost ctl left it, and is not {value}; use ctl to change it back"
            );
            let words: Vec<_> = name.split(' ').collect();
            match words[..] {
                ["set", key] => set.retain(|setting| key_of(setting) != key),
                ["hosts", host, key] => {
                    let mut table = Table::try_from(&hosts[host])?;
                    table.remove(key);
                    hosts.insert(host.into(), table.try_into()?);
                }
                _ => {
                    given.remove(&name);
                }
            }
        }
        let flags = Self {
            set,
            hosts,
            ..given.try_into()?
        };
        let merged = flags.merged_over(remembered)?.without_empty_values();
        Ok(Self {
            overruled,
            ..merged
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(text: &str) -> Options {
        toml::from_str(text).unwrap()
    }

    #[test]
    fn the_same_flags_leave_what_ctl_changed_and_other_values_do_not() -> Result<()> {
        let flags =
            options("delay = 1\nper-ip = 2\nset = ['k.words=a']\n[hosts.'a.test']\ndelay = 3");
        let mut steered = flags.clone();
        for (host, setting) in [
            (None, "delay=5"),
            (None, "delay=10"),
            (Some("a.test"), "delay="),
        ] {
            steered = steered
                .with_limits(host, &[setting.into()])?
                .with_ctl_changes_since(&steered)?;
        }
        let loaded = steered.with_plugin("k.wasm".as_ref(), "k", false, &["words=b".into()])?;
        let remembered = options(&loaded.with_ctl_changes_since(&steered)?.to_remember()?);
        let resumed = flags.merged_for_resume(&remembered)?;
        assert_eq!(
            resumed.changeable_values()?,
            remembered.changeable_values()?
        );

        let changed = options("delay = 2").merged_for_resume(&resumed)?;
        assert_eq!(changed.delay, options("delay = 2").delay);
        assert_eq!(flags.merged_for_resume(&changed)?.delay, flags.delay);
        Ok(())
    }
}
