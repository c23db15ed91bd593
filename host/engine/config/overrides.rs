//! Keeps a restart with the same command, as a supervisor makes, from undoing what `ctl` changed.

use std::collections::BTreeMap;

use anyhow::Result;
use toml::Table;

use super::Options;
use super::live::PACE;

impl Options {
    /// What `ctl` can change, as `KEY`, `set PLUGIN.KEY` and `hosts NAME KEY`.
    fn steerable(&self) -> Result<BTreeMap<String, String>> {
        let is_steerable =
            |key: &str| PACE.contains(&key) || ["plugins", "disable", "types"].contains(&key);
        let flat = |table: Table, prefix: String| {
            let kept = table.into_iter().filter(|(key, _)| is_steerable(key));
            kept.map(move |(key, value)| (format!("{prefix}{key}"), value.to_string()))
        };
        let mut all: BTreeMap<_, _> = flat(self.given()?, String::new()).collect();
        for (name, options) in &self.hosts {
            all.extend(flat(Table::try_from(options)?, format!("hosts {name} ")));
        }
        let settings = self.set.iter().filter_map(|text| text.split_once('='));
        all.extend(settings.map(|(key, value)| (format!("set {key}"), value.into())));
        Ok(all)
    }

    /// For settings that `ctl` made out of `before`.
    pub fn overruling(mut self, before: &Self) -> Result<Self> {
        let now = self.steerable()?;
        let mut replaced = before.steerable()?;
        replaced.extend(before.overruled.clone());
        replaced.retain(|name, value| now.get(name) != Some(value));
        self.overruled = replaced;
        Ok(self)
    }

    /// These flags over what is `remembered`, but for those that only repeat a value that `ctl` replaced.
    pub fn resuming(&self, remembered: &Self) -> Result<Self> {
        let (mut given, mut overruled) = (self.given()?, remembered.overruled.clone());
        let (mut set, mut hosts) = (self.set.clone(), self.hosts.clone());
        for (name, value) in self.steerable()? {
            if overruled.get(&name) != Some(&value) {
                overruled.remove(&name);
                continue;
            }
            tracing::warn!(
                "{name} stays as crawlhost ctl left it, and is not {value}; use ctl to change it back"
            );
            match name.split(' ').collect::<Vec<_>>()[..] {
                ["set", key] => set.retain(|text| text.split('=').next() != Some(key)),
                ["hosts", host, key] => {
                    let mut own = Table::try_from(&hosts[host])?;
                    own.remove(key);
                    hosts.insert(host.into(), own.try_into()?);
                }
                _ => drop(given.remove(&name)),
            }
        }
        Ok(Self {
            overruled,
            ..Self {
                set,
                hosts,
                ..given.try_into()?
            }
            .over(remembered)?
            .cleared()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_same_flags_leave_what_ctl_changed_and_other_values_do_not() {
        let options = |text| toml::from_str::<Options>(text).unwrap();
        let flags =
            options("delay = 1\nper-ip = 2\nset = ['k.words=a']\n[hosts.'a.test']\ndelay = 3");
        let mut steered = flags.clone();
        for (host, setting) in [
            (None, "delay=5"),
            (None, "delay=10"),
            (Some("a.test"), "delay="),
        ] {
            steered = steered
                .tuned(host, &[setting.into()])
                .unwrap()
                .overruling(&steered)
                .unwrap();
        }
        let loaded = steered
            .with_plugin("k.wasm".as_ref(), "k", false, &["words=b".into()])
            .unwrap();
        let steered: Options =
            toml::from_str(&loaded.overruling(&steered).unwrap().to_remember().unwrap()).unwrap();
        let resumed = flags.resuming(&steered).unwrap();
        assert_eq!(resumed.steerable().unwrap(), steered.steerable().unwrap());

        let changed = options("delay = 2").resuming(&resumed).unwrap();
        assert!(changed.delay == options("delay = 2").delay);
        assert!(flags.resuming(&changed).unwrap().delay == flags.delay);
    }
}
