//! The settings that `ctl` changes while a crawl runs.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use crawlhost_util::format::suggestion;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::file::TomlProblem;
use super::hosts::HostOptions;
use super::options::Options;

/// The settings that `ctl set` can change for the whole crawl.
pub const CRAWL_LIMITS: &[&str] = &[
    "delay",
    "per-host",
    "max-pages-per-host",
    "max-pages",
    "per-ip",
    "connections",
];
/// The settings that `ctl set --host` can change.
const HOST_LIMITS: &[&str] = &["delay", "per-host", "max-pages-per-host"];

impl Options {
    /// Applies `ctl set`. Each setting is `KEY=VALUE`. An empty value brings back the default, or
    /// for a host the crawl's own value.
    pub fn with_limits(&self, host: Option<&str>, settings: &[String]) -> Result<Self> {
        let mut changed = self.clone();
        for setting in settings {
            let (key, value) = setting.split_once('=').with_context(|| {
                format!("'{setting}' is not KEY=VALUE; write it like delay=0.5")
            })?;
            let result = match host {
                Some(host) => {
                    let key = if key == "max-pages" {
                        "max-pages-per-host"
                    } else {
                        key
                    };
                    check_key(key, HOST_LIMITS, "a host")?;
                    set(changed.hosts.entry(host.into()).or_default(), key, value)
                }
                None => {
                    check_key(key, CRAWL_LIMITS, "a crawl")?;
                    set(&mut changed, key, value)
                }
            };
            result.with_context(|| setting.clone())?;
        }
        changed
            .hosts
            .retain(|_, options| *options != HostOptions::default());
        Ok(changed)
    }

    /// Applies `ctl load` of the plugin `name` from `source`. A setting's key may leave the
    /// plugin's name out.
    pub fn with_plugin(
        &self,
        source: &Path,
        name: &str,
        only_on_request: bool,
        settings: &[String],
    ) -> Result<Self> {
        let prefix = format!("{name}.");
        let qualified = |setting: &String| {
            if setting.starts_with(&prefix) {
                setting.clone()
            } else {
                format!("{prefix}{setting}")
            }
        };
        let layer = Self {
            set: settings.iter().map(qualified).collect(),
            ..Self::default()
        };
        let mut options = layer.merged_over(self)?.without_empty_values();
        options.plugins.retain(|path| path != source);
        options.plugins.push(source.into());
        options.disable.retain(|disabled| disabled != name);
        if only_on_request && !options.types.iter().any(|requested| requested == name) {
            options.types.push(name.into());
        }
        Ok(options)
    }

    /// Applies `ctl unload` of the plugin `name`, which `files` hold.
    ///
    /// If the plugin is the user's and those files are all listed by name, leaving them out is
    /// enough. Otherwise it is disabled.
    pub fn without_plugin(&self, name: &str, is_shipped: bool, files: &[PathBuf]) -> Self {
        let mut options = self.clone();
        options
            .plugins
            .retain(|path| !files.contains(path) && path.as_os_str() != name);
        let is_in_listed_folder = |file: &PathBuf| {
            options
                .plugins
                .iter()
                .any(|folder| file.parent() == Some(folder))
        };
        if is_shipped || files.iter().any(is_in_listed_folder) {
            options.disable.push(name.into());
        }
        let shipped_one_takes_over = !is_shipped && crawlhost_plugin::is_shipped(name);
        if !shipped_one_takes_over {
            options.types.retain(|requested| requested != name);
        }
        options
    }
}

fn check_key(key: &str, allowed: &[&str], owner: &str) -> Result<()> {
    ensure!(
        allowed.contains(&key),
        "ctl set changes {owner}'s {}, but not '{key}'{}",
        allowed.join(", "),
        suggestion(key, allowed.iter().copied())
    );
    Ok(())
}

/// Sets one field by way of TOML, so that the value is checked as it is in a file.
fn set<T: Serialize + DeserializeOwned>(options: &mut T, key: &str, value: &str) -> Result<()> {
    let mut table = toml::Table::try_from(&*options)?;
    if value.is_empty() {
        table.remove(key);
    } else if let Ok(number) = value.parse() {
        table.insert(key.into(), toml::Value::Integer(number));
    } else {
        table.insert(key.into(), value.into());
    }
    *options = table
        .try_into()
        .map_err(|error| match TomlProblem::of(&error) {
            TomlProblem::NotPositive => anyhow!("give a whole number of at least 1"),
            _ => anyhow!("{}", error.message().trim()),
        })?;
    Ok(())
}
