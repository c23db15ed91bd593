//! Merges layers of settings. Flags override a config file, which overrides what the crawl
//! remembers.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use crawlhost_model::input::{host_name, looks_like_seed};
use crawlhost_plugin::is_shipped;
use toml::{Table, Value};

use super::file;
use super::options::Options;

/// The switches that have an opposite flag. For these, `false` counts as given.
const REVERSIBLE_SWITCHES: [&str; 6] = [
    "assets",
    "sitemaps",
    "allow-private",
    "ignore-nofollow",
    "browser-sandbox",
    "behaviours",
];

impl Options {
    /// Reads a layer from a file. Its relative paths start from the file's folder.
    pub fn from_toml(path: &Path) -> Result<Self> {
        file::read(path)?.normalised(path.parent().unwrap_or(Path::new("")))
    }

    /// Parses a layer. Its relative paths start from the working directory.
    pub fn from_toml_text(text: &str) -> Result<Self> {
        file::parse(text, "the TOML settings")?.normalised(Path::new(""))
    }

    /// Returns what this call asks for: these flags, over the config file that they name.
    pub fn with_config_file(self) -> Result<Self> {
        let from_file = match &self.config {
            Some(path) => Self::from_toml(path)?,
            None => Self::default(),
        };
        self.normalised(Path::new(""))?.merged_over(&from_file)
    }

    /// Puts a layer in the form in which it can be merged and remembered. Its paths start from
    /// `base`.
    fn normalised(mut self, base: &Path) -> Result<Self> {
        self.fold_opposite_flags();
        self.move_seeds_out_of_plugins(base);
        self.anchor_paths(base)?;
        self.types = self
            .types
            .iter()
            .flat_map(|names| names.split(','))
            .map(|name| name.trim().to_lowercase())
            .collect();
        self.normalise_host_names()?;
        self.with_rules_read()
    }

    /// Turns `--no-assets` and the like into `Some(false)` for the switch that they undo.
    fn fold_opposite_flags(&mut self) {
        for (switch, opposite) in [
            (&mut self.assets, &mut self.no_assets),
            (&mut self.sitemaps, &mut self.no_sitemaps),
            (&mut self.allow_private, &mut self.no_allow_private),
            (&mut self.ignore_nofollow, &mut self.obey_nofollow),
            (&mut self.browser_sandbox, &mut self.no_browser_sandbox),
            (&mut self.behaviours, &mut self.no_behaviours),
        ] {
            if std::mem::take(opposite) {
                *switch = Some(false);
            }
        }
    }

    /// `--plugins` takes every word that follows, so a seed after `--plugins *.wasm` is parsed as a
    /// plugin. This moves it to `urls`.
    fn move_seeds_out_of_plugins(&mut self, base: &Path) {
        let is_seed = |path: &mut PathBuf| {
            let is_wasm = path.extension().is_some_and(|ending| ending == "wasm");
            let is_file = is_wasm || base.join(&path).exists();
            path.to_str()
                .is_some_and(|word| word.contains("://") || (!is_file && looks_like_seed(word)))
        };
        for word in self.plugins.extract_if(.., is_seed) {
            self.urls.push(word.to_string_lossy().into_owned());
        }
    }

    /// Makes the paths that are remembered absolute, and joins the others to `base`.
    fn anchor_paths(&mut self, base: &Path) -> Result<()> {
        let plugin_files = self.plugins.iter_mut().filter(|path| !is_shipped(path));
        // A bare name is one to find on PATH.
        let browser_file = self
            .browser
            .as_mut()
            .filter(|path| path.components().count() > 1);
        let remembered_paths = plugin_files
            .chain(&mut self.blocklist)
            .chain(&mut self.ca_file)
            .chain(browser_file)
            .chain(&mut self.extract)
            .chain(&mut self.cluster_credentials);
        for path in remembered_paths {
            if !path.as_os_str().is_empty() {
                *path = std::path::absolute(base.join(&path))?;
            }
        }
        let cookie_file = self.cookies.as_mut();
        let cookie_file = cookie_file.filter(|path| !path.as_os_str().is_empty());
        for path in self
            .seeds
            .iter_mut()
            .chain(&mut self.dir)
            .chain(cookie_file)
        {
            if path.as_os_str() != "-" {
                *path = base.join(&path);
            }
        }
        Ok(())
    }

    /// Merges the settings of hosts whose names differ only in spelling.
    fn normalise_host_names(&mut self) -> Result<()> {
        for (spelling, options) in std::mem::take(&mut self.hosts) {
            let name = host_name(&spelling)
                .map_err(|problem| anyhow!("[hosts.\"{spelling}\"]: {problem}"))?;
            let merged = self.hosts.entry(name).or_default();
            *merged = options.merged_over(merged);
        }
        Ok(())
    }

    /// Merges this layer over another. A list replaces the one below it, except that `--set` and
    /// the settings of hosts do so key by key.
    pub fn merged_over(&self, below: &Self) -> Result<Self> {
        let mut merged = below.given()?;
        merged.extend(self.given()?);

        let mut set = below.set.clone();
        set.retain(|old| self.set.iter().all(|new| key_of(new) != key_of(old)));
        set.extend_from_slice(&self.set);

        let mut hosts = below.hosts.clone();
        for (name, options) in &self.hosts {
            let host = hosts.entry(name.clone()).or_default();
            *host = options.merged_over(host);
        }
        Ok(Self {
            set,
            hosts,
            ..merged.try_into()?
        })
    }

    /// Returns the settings that this layer gives, by key.
    pub(super) fn given(&self) -> Result<Table> {
        let mut table = Table::try_from(self).context("a path is not valid Unicode; rename it")?;
        table.retain(|key, value| match value {
            Value::Array(list) => !list.is_empty(),
            Value::Table(table) => !table.is_empty(),
            Value::Boolean(false) => REVERSIBLE_SWITCHES.contains(&key),
            _ => true,
        });
        Ok(table)
    }

    /// Drops the empty values that were given to clear remembered ones. Call after the last merge.
    pub fn without_empty_values(mut self) -> Self {
        for list in [
            &mut self.include,
            &mut self.exclude,
            &mut self.allow_post,
            &mut self.types,
            &mut self.dns,
            &mut self.disable,
        ] {
            list.retain(|item| !item.is_empty());
        }
        for list in [&mut self.plugins, &mut self.blocklist] {
            list.retain(|path| !path.as_os_str().is_empty());
        }
        self.set.retain(|setting| match setting.split_once('=') {
            Some((_, value)) => !value.is_empty(),
            None => !setting.is_empty(),
        });
        self
    }
}

/// Returns the `KEY` of `KEY=VALUE`.
pub fn key_of(setting: &str) -> &str {
    setting.split_once('=').map_or(setting, |(key, _)| key)
}
