//! A crawl's settings, as a program gives them.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use crawlhost_core::Scope;

use crate::config::values::{CountArg, DurationArg};
use crate::config::{Options, ResolvedConfig};
use crate::error::Error;
use crate::launch::Seeds;

/// The folder, seeds and settings of one run of a crawl.
///
/// The folder remembers its seeds and settings, as it does for the `crawlhost` program. So a
/// config with nothing but the folder resumes a crawl, and a setting that is given again overrides.
#[derive(Clone)]
pub struct Config(pub(super) Options);

impl Config {
    /// Starts the settings of the crawl in `dir`. That folder is created if need be.
    pub fn builder(dir: impl Into<PathBuf>) -> ConfigBuilder {
        ConfigBuilder {
            options: Options {
                dir: Some(dir.into()),
                ..Options::default()
            },
            toml: Vec::new(),
            per_host: None,
        }
    }
}

/// Builds a [`Config`]. Each method is named after the program's flag, and has the same default.
#[derive(Clone)]
#[must_use]
pub struct ConfigBuilder {
    options: Options,
    toml: Vec<String>,
    per_host: Option<u32>,
}

impl ConfigBuilder {
    /// Adds a URL to start from. Without a scheme it is HTTPS, or HTTP for an IP address,
    /// `localhost` or a port.
    pub fn seed(mut self, url: impl Into<String>) -> Self {
        self.options.urls.push(url.into());
        self
    }

    /// Adds the seeds in a list or a spreadsheet export. The file is streamed, so it can be of any
    /// size.
    pub fn seeds_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.options.seeds.push(path.into());
        self
    }

    /// Sets which links are followed. The default is [`Scope::Host`].
    pub fn scope(mut self, scope: Scope) -> Self {
        self.options.scope = Some(scope);
        self
    }

    /// Fetches only the URLs that match this pattern, or another that is included.
    pub fn include(mut self, pattern: impl Into<String>) -> Self {
        self.options.include.push(pattern.into());
        self
    }

    /// Leaves out the URLs that match this pattern.
    pub fn exclude(mut self, pattern: impl Into<String>) -> Self {
        self.options.exclude.push(pattern.into());
        self
    }

    /// Ends the run once the whole crawl has this many pages. There is no limit by default.
    pub fn max_pages(mut self, pages: u64) -> Self {
        self.options.max_pages = Some(CountArg(Some(pages)));
        self
    }

    /// Follows at most this many links from a seed. The default is 1,000.
    pub fn max_depth(mut self, depth: u16) -> Self {
        self.options.max_depth = Some(depth);
        self
    }

    /// Sets the wait between two requests to one host. The default is a second, and a longer
    /// `Crawl-delay` in robots.txt wins.
    pub fn delay(mut self, delay: Duration) -> Self {
        self.options.delay = Some(DurationArg(delay));
        self
    }

    /// Sets the most requests at once to one host. The default is 1.
    pub fn per_host(mut self, requests: u32) -> Self {
        self.per_host = Some(requests);
        self
    }

    /// Sets the `User-Agent`, whose first word also picks the group in robots.txt.
    pub fn user_agent(mut self, user_agent: impl Into<String>) -> Self {
        self.options.user_agent = Some(user_agent.into());
        self
    }

    /// Sends a header to the seeds' own sites. Its value is never stored, so give it for each run.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.options.header.push(format!("{name}: {value}"));
        self
    }

    /// Sets whether the images, styles and scripts of pages are fetched. By default they are not.
    pub fn assets(mut self, fetches_assets: bool) -> Self {
        self.options.assets = Some(fetches_assets);
        self
    }

    /// Adds a plugin's `.wasm` file, or a folder of them. A change to the file is swapped in while
    /// the crawl runs.
    pub fn plugin(mut self, path: impl Into<PathBuf>) -> Self {
        self.options.plugins.push(path.into());
        self
    }

    /// Makes this run visit every known page once more.
    pub fn refresh(mut self) -> Self {
        self.options.refresh = true;
        self
    }

    /// Adds settings as they are written in a config file, where every flag has a key. The other
    /// methods override these.
    ///
    /// For example: `.toml("render = 'auto'\nretries = 1")`.
    pub fn toml(mut self, settings: impl Into<String>) -> Self {
        self.toml.push(settings.into());
        self
    }

    /// Checks the seeds and the settings, and fails with [`Error::Config`] if one is wrong.
    ///
    /// Whatever depends on the folder, on files or on plugins is checked when the crawl starts.
    pub fn build(self) -> Result<Config, Error> {
        self.merge().map(Config).map_err(Error::classify_as_config)
    }

    fn merge(mut self) -> Result<Options> {
        if let Some(requests) = self.per_host {
            let requests = NonZeroU32::new(requests)
                .context("--per-host 0 would allow no request; give at least 1")?;
            self.options.per_host = Some(requests);
        }
        let mut merged = Options::default();
        for text in &self.toml {
            merged = Options::from_toml_text(text)?.merged_over(&merged)?;
        }
        let options = self.options.with_config_file()?.merged_over(&merged)?;
        for url in &options.urls {
            Seeds::parse_url(url)?;
        }
        ResolvedConfig::new(options.clone())?.check_intervals()?;
        Ok(options)
    }
}
