//! Flags override a config file, which overrides what the crawl remembers.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use crawlhost_model::input::{host_name, looks_like_seed, read_text};
use crawlhost_plugin::is_shipped;
use crawlhost_util::format::suggestion;

use super::hosts::forget_values;
use super::{NOT_STORED, Options, values};

/// What copying from a document leaves in a line, and is hard to see or to guess from TOML's complaint.
fn pasted_mark(line: &str) -> Option<&'static str> {
    line.chars().find_map(|c| match c {
        '\u{a0}' | '\u{2000}'..='\u{200f}' | '\u{202f}' | '\u{3000}' | '\u{feff}' => {
            Some("a no-break or invisible space, so type it again")
        }
        '“' | '”' | '„' | '‘' | '’' => {
            Some("curly quotes, where straight ones are needed")
        }
        '`' if line.starts_with("```") => Some("a Markdown fence, which is not part of TOML"),
        _ => None,
    })
}

impl Options {
    pub fn from_toml(path: &Path) -> Result<Self> {
        let text = read_text(path).with_context(|| format!("cannot read {}", path.display()))?;
        let options: Self = toml::from_str(&text).map_err(|error| {
            let at = error.span().map_or(0, |span| span.start);
            let line = text[..at].matches('\n').count() + 1;
            let mut quoted = error.message().split('`').skip(1).step_by(2);
            let slip = text.lines().nth(line - 1).and_then(pasted_mark).map(|mark| format!(" (the line has {mark})"));
            let is_of_a_host = error.message().contains("`header-names`") && !error.message().contains("`scope`");
            let problem = match quoted.next().filter(|_| error.message().starts_with("unknown field")) {
                Some(_) if is_of_a_host && text[..at].ends_with('.') => {
                    "a host's name needs quotes, as in [hosts.\"example.com\"]".into()
                }
                Some(key) if is_of_a_host => format!(
                    "a host can have its own delay, per-host, max-pages, render and header, but no '{key}'{}",
                    suggestion(&key.to_lowercase(), quoted)
                ),
                Some(key) => format!("no flag is called '{key}'{}", suggestion(&key.to_lowercase(), quoted)),
                None => format!("{}; write settings like `delay = 0.5` and `scope = \"host\"`", error.message().trim()),
            };
            anyhow!("{}:{line}: {problem}{}", path.display(), slip.unwrap_or_default())
        })?;
        options.tidied(path.parent().unwrap_or(Path::new("")))
    }

    /// What was asked for in this call: the flags, over the config file that they name.
    pub fn with_config(self) -> Result<Self> {
        let config = self
            .config
            .as_deref()
            .map(Self::from_toml)
            .transpose()?
            .unwrap_or_default();
        self.tidied(Path::new(""))?.over(&config)
    }

    /// Puts a layer in the form in which it can be merged and remembered. Its paths start from `base`.
    fn tidied(mut self, base: &Path) -> Result<Self> {
        for (switch, off) in [
            (&mut self.assets, &mut self.no_assets),
            (&mut self.sitemaps, &mut self.no_sitemaps),
            (&mut self.allow_private, &mut self.no_allow_private),
            (&mut self.ignore_nofollow, &mut self.obey_nofollow),
            (&mut self.browser_sandbox, &mut self.no_browser_sandbox),
        ] {
            *switch = if std::mem::take(off) {
                Some(false)
            } else {
                *switch
            };
        }
        // `--plugins` takes every word that follows, so a seed after a glob lands there.
        let is_seed = |path: &mut PathBuf| {
            let is_file = base.join(&path).exists()
                || path
                    .extension()
                    .is_some_and(|extension| extension == "wasm");
            path.to_str()
                .is_some_and(|word| word.contains("://") || !is_file && looks_like_seed(word))
        };
        self.urls.extend(
            self.plugins
                .extract_if(.., is_seed)
                .map(|word| word.to_string_lossy().into_owned()),
        );
        let plugins = self.plugins.iter_mut().filter(|path| !is_shipped(path));
        for path in plugins
            .chain(&mut self.blocklist)
            .chain(&mut self.ca_file)
            // A bare name is one to find on PATH.
            .chain(
                self.browser
                    .iter_mut()
                    .filter(|path| path.components().count() > 1),
            )
            .chain(&mut self.cluster_credentials)
            .filter(|path| !path.as_os_str().is_empty())
        {
            *path = std::path::absolute(base.join(&path))?;
        }
        for path in self
            .seeds
            .iter_mut()
            .chain(&mut self.dir)
            .filter(|path| path.as_os_str() != "-")
        {
            *path = base.join(&path);
        }
        self.types = self
            .types
            .iter()
            .flat_map(|names| names.split(','))
            .map(|name| name.trim().to_lowercase())
            .collect();
        for (name, options) in std::mem::take(&mut self.hosts) {
            let name =
                host_name(&name).map_err(|problem| anyhow!("[hosts.\"{name}\"]: {problem}"))?;
            let other_spelling = self.hosts.entry(name).or_default();
            *other_spelling = options.over(other_spelling);
        }
        Ok(self)
    }

    /// A list replaces the one below it, except that `--set` and the settings of hosts do so key by key.
    pub fn over(&self, below: &Self) -> Result<Self> {
        let mut merged = below.given()?;
        merged.extend(self.given()?);
        let key = |text: &String| text.split('=').next().map(String::from);
        let kept = below
            .set
            .iter()
            .filter(|old| !self.set.iter().any(|new| key(new) == key(old)));
        let mut hosts = below.hosts.clone();
        for (name, options) in &self.hosts {
            let earlier = hosts.entry(name.clone()).or_default();
            *earlier = options.over(earlier);
        }
        Ok(Self {
            set: kept.chain(&self.set).cloned().collect(),
            hosts,
            ..merged.try_into()?
        })
    }

    pub(super) fn given(&self) -> Result<toml::Table> {
        let mut table =
            toml::Table::try_from(self).context("a path is not valid Unicode; rename it")?;
        let is_opposite_pair = |key: &str| {
            [
                "assets",
                "sitemaps",
                "allow-private",
                "ignore-nofollow",
                "browser-sandbox",
            ]
            .contains(&key)
        };
        table.retain(|key, value| {
            value.as_array().is_none_or(|list| !list.is_empty())
                && value.as_table().is_none_or(|table| !table.is_empty())
                && (value.as_bool() != Some(false) || is_opposite_pair(key))
        });
        Ok(table)
    }

    /// Drops the empty values that were given to clear remembered ones. Call after the last merge.
    pub fn cleared(mut self) -> Self {
        for list in [
            &mut self.include,
            &mut self.exclude,
            &mut self.types,
            &mut self.dns,
            &mut self.disable,
        ] {
            list.retain(|item| !item.is_empty());
        }
        for list in [&mut self.plugins, &mut self.blocklist] {
            list.retain(|path| !path.as_os_str().is_empty());
        }
        self.set.retain(|text| {
            !text.is_empty()
                && text
                    .split_once('=')
                    .is_none_or(|(_, value)| !value.is_empty())
        });
        self
    }

    /// The settings to resume with: no secrets, and nothing that is about one run. Seeds are in the journal.
    pub fn to_remember(&self) -> Result<String> {
        let (urls, dir, seeds, demo, release, refresh, recrawl) = Default::default();
        let mut kept = Self {
            urls,
            dir,
            seeds,
            demo,
            release,
            refresh,
            recrawl,
            ..self.clone()
        };
        (
            kept.quiet,
            kept.verbose,
            kept.log_format,
            kept.listen,
            kept.listen_name,
        ) = Default::default();
        forget_values(&mut kept.header, &mut kept.header_names);
        kept.hosts
            .values_mut()
            .for_each(|host| forget_values(&mut host.header, &mut host.header_names));
        if let Some(mut proxy) = kept
            .proxy
            .as_deref()
            .and_then(values::proxy_url)
            .filter(|proxy| proxy.password().is_some())
        {
            kept.proxy = proxy
                .set_password(Some(NOT_STORED))
                .ok()
                .map(|()| proxy.into());
        }
        let without_secret = |url: &str| match url.rsplit_once('@') {
            Some((login, server)) => {
                format!(
                    "{}://{NOT_STORED}@{server}",
                    login.split_once("://").map_or("nats", |it| it.0)
                )
            }
            None => url.into(),
        };
        kept.cluster = kept.cluster.map(|urls| {
            urls.split(',')
                .map(without_secret)
                .collect::<Vec<_>>()
                .join(",")
        });
        Ok(toml::to_string(&kept.given()?)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_pasting_leaves_in_a_config_file_is_named() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for (line, cause) in [
            ("scope =\u{a0}\"all\"", "no-break"),
            ("scope = “all”", "curly"),
            ("```toml", "fence"),
        ] {
            std::fs::write(&file, format!("delay = 1\n{line}")).unwrap();
            let error = Options::from_toml(file.path()).err().unwrap().to_string();
            assert!(error.contains(":2: ") && error.contains(cause), "{error}");
        }
    }
}
