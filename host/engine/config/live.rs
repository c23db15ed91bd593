//! The settings that `ctl` changes.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use crawlhost_util::format::suggestion;

use super::Options;
use super::hosts::HostOptions;

/// The first three can be given for one host.
pub(super) const PACE: [&str; 6] = [
    "delay",
    "per-host",
    "max-pages-per-host",
    "max-pages",
    "per-ip",
    "connections",
];

impl Options {
    /// Each setting is `KEY=VALUE`. An empty value brings back the default, or for a host the crawl's own.
    pub fn tuned(&self, host: Option<&str>, settings: &[String]) -> Result<Self> {
        let mut tuned = self.clone();
        for setting in settings {
            let (key, value) = setting.split_once('=').with_context(|| {
                format!("'{setting}' is not KEY=VALUE; write it like delay=0.5")
            })?;
            let key = if host.is_some() && key == "max-pages" {
                "max-pages-per-host"
            } else {
                key
            };
            let keys = if host.is_some() { &PACE[..3] } else { &PACE };
            let (hint, whose) = (
                suggestion(key, keys.iter().copied()),
                host.map_or("a crawl", |_| "a host"),
            );
            ensure!(
                keys.contains(&key),
                "ctl set changes {whose}'s {}, but not '{key}'{hint}",
                keys.join(", ")
            );
            match host {
                Some(host) => {
                    set::<HostOptions>(tuned.hosts.entry(host.into()).or_default(), key, value)
                }
                None => set(&mut tuned, key, value),
            }
            .with_context(|| setting.clone())?;
        }
        tuned
            .hosts
            .retain(|_, options| *options != HostOptions::default());
        Ok(tuned)
    }

    pub fn with_plugin(
        &self,
        source: &Path,
        name: &str,
        on_request: bool,
        settings: &[String],
    ) -> Result<Self> {
        let own = |text: &String| {
            if text.starts_with(&format!("{name}.")) {
                text.clone()
            } else {
                format!("{name}.{text}")
            }
        };
        let mut options = Self {
            set: settings.iter().map(own).collect(),
            ..Self::default()
        }
        .over(self)?
        .cleared();
        options.plugins.retain(|path| path != source);
        options.plugins.push(source.into());
        options.disable.retain(|disabled| disabled != name);
        options.types.extend(
            (on_request && !options.types.iter().any(|it| it == name)).then(|| name.into()),
        );
        Ok(options)
    }

    /// `files` are those that hold it. If it is the user's and they are all listed, leaving them out is enough.
    pub fn without_plugin(&self, name: &str, is_shipped: bool, files: &[PathBuf]) -> Self {
        let mut options = self.clone();
        options
            .plugins
            .retain(|path| !files.contains(path) && path.as_os_str() != name);
        let in_a_folder = |file: &PathBuf| {
            options
                .plugins
                .iter()
                .any(|folder| file.parent() == Some(folder))
        };
        if is_shipped || files.iter().any(in_a_folder) {
            options.disable.push(name.into());
        }
        options.types.retain(|requested| {
            requested != name || !is_shipped && crawlhost_plugin::is_shipped(name)
        });
        options
    }
}

/// By way of TOML, so that a value is checked as it is in a file.
fn set<T: serde::Serialize + serde::de::DeserializeOwned>(
    options: &mut T,
    key: &str,
    value: &str,
) -> Result<()> {
    let mut table = toml::Table::try_from(&*options)?;
    match value.parse() {
        _ if value.is_empty() => table.remove(key),
        Ok(number) => table.insert(key.into(), toml::Value::Integer(number)),
        Err(_) => table.insert(key.into(), value.into()),
    };
    *options = table.try_into().map_err(|error| match error.message() {
        message if message.contains("nonzero") => anyhow!("give a whole number of at least 1"),
        message => anyhow!("{}", message.trim()),
    })?;
    Ok(())
}
