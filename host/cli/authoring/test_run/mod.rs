//! Runs one plugin, in each of its roles, on a file or a URL.

mod download;
mod findings;
mod pages;
mod subject;
mod urls;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use crawlhost_engine::config::Options;
use crawlhost_engine::config::values::{DurationArg, Size};
use crawlhost_plugin::{CallError, Instance, Plugin, Role};
use crawlhost_util::format::size;
use subject::TestInput;

use super::report::{heading, row};
use super::{UsageError, load, role_name};

/// What a crawl would have known or been told.
#[derive(clap::Args)]
pub struct TestContext {
    /// Give the plugin a setting; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// The page's type [default: from the server, the file's extension or its first bytes]
    #[arg(long, value_name = "TYPE")]
    mime: Option<http::HeaderValue>,
    /// The address that a file stands for [default: https://example.test/FILE]
    #[arg(long, value_parser = crawlhost_model::input::seed)]
    url: Option<String>,
    /// The anchor text of the URLs given
    #[arg(long, default_value = "", hide_default_value = true)]
    text: String,
    /// The depth of the URLs given
    #[arg(long, value_name = "N", default_value_t = 1)]
    depth: u16,
    /// Print all of a long text, not only its start
    #[arg(long)]
    full: bool,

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
    fn options(&self) -> Options {
        let Self {
            plugin_timeout,
            plugin_memory,
            max_size,
            timeout,
            ..
        } = *self;
        let (ca_file, dns) = (self.ca_file.clone(), self.dns.clone());
        Options {
            plugin_timeout,
            plugin_memory,
            max_size,
            timeout,
            ca_file,
            dns,
            ..Options::default()
        }
    }

    /// A key may have the plugin's name before it, as it must in a crawl.
    fn settings(&self, plugin: &str) -> Result<Vec<(String, String)>> {
        let prefix = format!("{plugin}.");
        let parse = |text: &String| {
            let (key, value) = text
                .split_once('=')
                .with_context(|| format!("--set {text}: write it as KEY=VALUE"))?;
            Ok((
                format!(
                    "{prefix}{}",
                    key.strip_prefix(&prefix).unwrap_or(key).trim()
                ),
                value.into(),
            ))
        };
        self.set.iter().map(parse).collect()
    }
}

pub struct TestRun {
    plugin: Plugin,
    instance: Instance,
    startup: Duration,
    given: TestContext,
}

impl TestRun {
    pub fn run(source: &Path, subject: &str, given: TestContext) -> Result<()> {
        let prepare = || -> Result<_> {
            let (mut plugin, _) = load(source, given.options().plugin_limits())?;
            plugin.configure(&given.settings(plugin.name())?)?;
            Ok((TestInput::open(subject, &plugin, &given)?, plugin))
        };
        let (subject, plugin) = prepare().map_err(UsageError)?;
        let started = Instant::now();
        let instance = Instance::start(&plugin)
            .map_err(|fault| anyhow!("{} failed in init: {fault}", plugin.name()))?;
        let mut trial = Self {
            plugin,
            instance,
            startup: started.elapsed(),
            given,
        };
        let links = match subject {
            TestInput::Urls(links) => links,
            TestInput::File(link, response) => trial.read(&link, response)?,
            TestInput::Remote(link) => {
                let (last, response) = download::download(link.clone(), &trial.given.options())?;
                [vec![link], trial.read(&last, response)?].concat()
            }
        };
        trial.judge(links)
    }

    /// Reports on one role: `call` is timed, and `show` prints what came of it.
    fn try_role<T, U>(
        &mut self,
        role: Role,
        on: &str,
        call: impl FnOnce(&mut Instance) -> T,
        show: impl FnOnce(T) -> Result<Result<U, CallError>>,
    ) -> Result<U> {
        let (name, role) = (self.plugin.name(), role_name(role));
        heading(format_args!("{name} as {role}, on {on}"))?;
        let started = Instant::now();
        let answer = call(&mut self.instance);
        let [call, startup] =
            [started.elapsed(), self.startup].map(|time| time.as_secs_f64() * 1e3);
        let outcome = show(answer)?;
        row(
            "time",
            format_args!("{call:.2} ms, after {startup:.2} ms to start"),
        )?;
        row("memory", size(self.instance.memory() as u64))?;
        outcome.map_err(|fault| anyhow!("{name} failed as {role}: {fault}"))
    }
}
