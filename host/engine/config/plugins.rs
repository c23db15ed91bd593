//! Works out from the settings which plugins to load, and what to tell each.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use crawlhost_model::input::{List, blocked_domain};
use crawlhost_plugin::Selection;

use super::resolved::ResolvedConfig;

impl ResolvedConfig {
    /// Returns the plugins to read pages with. It leaves out the filter's lists, which only a crawl
    /// needs.
    pub fn handler_selection(&self) -> Result<Selection> {
        let options = self.options();
        let mut requested = options.types.clone();
        if self.content.assets {
            requested.extend(["css".into(), "js".into()]);
        }
        let settings = options.set.iter().map(|text| plugin_setting(text));
        let settings = settings.chain(options.scraping_settings().into_iter().map(Ok));
        Ok(Selection {
            plugins: options.plugins.clone(),
            disabled: options.disable.clone(),
            disabled_before: options.disable.clone(),
            requested,
            settings: settings.collect::<Result<_>>()?,
            is_signed_in: false,
            is_export: false,
        })
    }

    /// Returns the plugins to crawl with. This reads the blocklists.
    pub fn plugin_selection(&self) -> Result<Selection> {
        self.selection_with_blocklists(&self.options().blocklist)
    }

    /// Like [`Self::plugin_selection`], for when the blocklists cannot be read.
    pub fn plugin_selection_without_blocklists(&self) -> Result<Selection> {
        self.selection_with_blocklists(&[])
    }

    fn selection_with_blocklists(&self, blocklists: &[PathBuf]) -> Result<Selection> {
        let options = self.options();
        let mut selection = self.handler_selection()?;
        let credentials = &self.core.credentials;
        selection.is_signed_in = credentials.for_seeds || !credentials.hosts.is_empty();
        if credentials.watches_session {
            selection.plugins.push("login".into());
            let url = options.login_url()?.map(|url| ("login.url".into(), url));
            selection.settings.extend(url);
        }

        let mut filter_settings = Vec::new();
        for pattern in &options.include {
            filter_settings.push(("filter.include".into(), pattern.clone()));
        }
        for pattern in &options.exclude {
            filter_settings.push(("filter.exclude".into(), pattern.clone()));
        }
        for path in blocklists {
            filter_settings.push(("filter.block".into(), read_blocklist(path)?));
        }
        ensure!(
            filter_settings.is_empty() || !options.disable.iter().any(|name| name == "filter"),
            "--include, --exclude and --blocklist are settings of the filter plugin; leave out --disable filter"
        );
        selection.settings.extend(filter_settings);
        Ok(selection)
    }
}

/// Splits `PLUGIN.KEY=VALUE` at the `=`.
fn plugin_setting(text: &str) -> Result<(String, String)> {
    if let Some((full_key, value)) = text.split_once('=')
        && let Some((plugin, key)) = full_key.split_once('.')
        && !plugin.is_empty()
        && !key.is_empty()
    {
        return Ok((full_key.trim().into(), value.into()));
    }
    bail!("--set {text}: write it as PLUGIN.KEY=VALUE, like keywords.words=rust")
}

/// Returns a blocklist's domains, one to a line.
fn read_blocklist(path: &Path) -> Result<String> {
    let mut list = List::open(path, blocked_domain).context("--blocklist")?;
    let mut domains = String::new();
    while let Some(domain) = list.next_entry()? {
        domains.push_str(&domain);
        domains.push('\n');
    }
    Ok(domains)
}
