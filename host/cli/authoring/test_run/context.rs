//! The options of `crawlhost plugin test`.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use crawlhost_engine::config::values::{DurationArg, Size};
use crawlhost_engine::config::{Options, ResolvedConfig};
use crawlhost_model::link::{Link, PluginRequest};

/// What a crawl would have known or been told.
#[derive(clap::Args)]
pub struct TestContext {
    /// Give the plugin a setting; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// The page's type [default: from the server, the file's extension or its first bytes]
    #[arg(long, value_name = "TYPE")]
    pub(super) mime: Option<http::HeaderValue>,
    /// The address that a file stands for [default: https://example.test/FILE]
    #[arg(long, value_parser = crawlhost_model::input::seed)]
    pub(super) url: Option<String>,
    /// Treat the page as the response to a request that carried this data
    #[arg(long, value_name = "TEXT")]
    pub(super) data: Option<String>,
    /// The anchor text of the URLs given
    #[arg(long, default_value = "", hide_default_value = true)]
    pub(super) text: String,
    /// The depth of the URLs given
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub(super) depth: u16,
    /// Print all of a long text, not only its start
    #[arg(long)]
    pub(super) full: bool,

    /// Processor time for one call, and a fifth more for each MB of a page [default: 3]
    #[arg(long, value_name = "SECONDS", help_heading = "As in a crawl")]
    plugin_timeout: Option<DurationArg>,
    /// Memory for the plugin [default: 256MB]
    #[arg(long, value_name = "SIZE", help_heading = "As in a crawl")]
    plugin_memory: Option<Size>,
    /// Cut a body off here, packed or unpacked [default: 10MB]
    #[arg(long, value_name = "SIZE", help_heading = "As in a crawl")]
    max_size: Option<Size>,
    /// For a whole request, body included [default: 30]
    #[arg(long, value_name = "SECONDS", help_heading = "As in a crawl")]
    timeout: Option<DurationArg>,
    /// Also trust the certificate authorities in this file
    #[arg(long, value_name = "PEM", help_heading = "As in a crawl")]
    ca_file: Option<PathBuf>,
    /// Ask this name server [default: the system's]
    #[arg(long, value_name = "ADDR", help_heading = "As in a crawl")]
    dns: Vec<String>,
}

impl TestContext {
    /// Returns the settings of a crawl that has the same limits and network flags.
    pub(super) fn crawl_settings(&self) -> Result<ResolvedConfig> {
        ResolvedConfig::new(Options {
            plugin_timeout: self.plugin_timeout,
            plugin_memory: self.plugin_memory,
            max_size: self.max_size,
            timeout: self.timeout,
            ca_file: self.ca_file.clone(),
            dns: self.dns.clone(),
            ..Options::default()
        })
    }

    /// Makes a page's link the GET that `--data` stands for, if that is given.
    pub(super) fn with_data(&self, mut link: Link) -> Result<Link> {
        if let Some(data) = self.data.clone() {
            let request = PluginRequest {
                method: "GET".into(),
                headers: Vec::new(),
                body: Vec::new(),
                data,
            };
            let request = request
                .checked()
                .map_err(|reason| anyhow!("--data: {reason}"))?;
            link.set_request(&request);
        }
        Ok(link)
    }

    /// Returns `--set` as `(PLUGIN.KEY, VALUE)` pairs. Unlike in a crawl, the user may leave out
    /// the plugin's name.
    pub(super) fn settings(&self, plugin_name: &str) -> Result<Vec<(String, String)>> {
        let prefix = format!("{plugin_name}.");
        let mut settings = Vec::new();
        for text in &self.set {
            let (key, value) = text
                .split_once('=')
                .with_context(|| format!("--set {text}: write it as KEY=VALUE"))?;
            let key = key.strip_prefix(&prefix).unwrap_or(key).trim();
            settings.push((format!("{prefix}{key}"), value.into()));
        }
        Ok(settings)
    }
}
