//! Turns merged settings into what each stage is set up with. Every default is here, and is also
//! stated in its flag's help.

use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use crawlhost_archive::Codec;
use crawlhost_core::{
    CoreConfig, GivenCookie, HostLimits, HostOverrides, Intervals, Login, MAX_ACTIVE_HOSTS,
    SeedRules,
};
use crawlhost_fetch::ClientConfig;
use crawlhost_model::input::host_name;
use crawlhost_model::link::{Partitioner, domain_of};
use crawlhost_model::robots::product_token;
use crawlhost_plugin::Limits;
use crawlhost_render::RenderConfig;
use foldhash::HashMap;
use http::HeaderValue;

use super::options::Options;
use super::values::DurationArg;
use super::{headers, proxy};
use crate::process::{ContentConfig, Discovery, RenderRules};

const USER_AGENT: &str = concat!("crawlhost/", env!("CARGO_PKG_VERSION"));
const DELAY: Duration = Duration::from_secs(1);
const PER_HOST: u32 = 1;
const PER_IP: u32 = 4;
const CONNECTIONS: u32 = 4096;
const MAX_DEPTH: u16 = 1000;
const MAX_REQUESTS: u64 = 100_000;
const MAX_QUEUE: u64 = 1_000_000;
const MAX_SIZE: u64 = 10_000_000;
const TIMEOUT: Duration = Duration::from_secs(30);
const RETRIES: u8 = 3;
const RECRAWL_MIN: Duration = Duration::from_mins(5);
const RECRAWL_START: Duration = Duration::from_hours(24);
const RECRAWL_MAX: Duration = Duration::from_hours(30 * 24);
const CACHE_BYTES: u64 = 2_000_000_000;
const TABS: u32 = 4;
const RENDER_TIMEOUT: Duration = Duration::from_secs(10);
const PLUGIN_TIMEOUT: Duration = Duration::from_secs(3);
const PLUGIN_MEMORY: u64 = 256_000_000;

const MOST_RETRIES: u8 = 100;
const MOST_TABS: usize = 256;
const MOST_RENDER_WAIT: Duration = Duration::from_mins(5);

/// A crawl's settings, with every default filled in.
///
/// The fields hold what any command needs. What only a crawl that fetches needs comes from methods
/// that can fail, since it takes secrets, files or a browser that a command such as `export` must
/// do without.
#[derive(Clone)]
pub struct ResolvedConfig {
    /// The core's settings. `connections` is not yet cut down to the sockets that the process has.
    pub core: CoreConfig,
    pub content: ContentConfig,
    pub codec: Codec,
    pub plugin_limits: Limits,
    /// With a store, the most of the archive to keep in the folder.
    pub cache_bytes: u64,
    /// Whether this run frees the URLs that the trap rules hold.
    pub release: bool,
    /// Whether this run visits every known page once more.
    pub refresh: bool,
    /// Whether this run visits the pages that need a browser once more.
    pub refresh_unrendered: bool,
    /// Whether to log only warnings and errors.
    pub quiet: bool,
    /// How long this run may take.
    pub max_time: Option<Duration>,
    /// The size of the archive at which to stop.
    pub max_bytes: Option<u64>,
    /// The time limit of a whole request.
    pub(crate) timeout: Duration,
    /// The bounds on revisits, even without `--recrawl`.
    pub(super) intervals: Intervals,
    user_agent: String,
    basic_auth: HashMap<String, HeaderValue>,
    options: Options,
}

impl Default for ResolvedConfig {
    fn default() -> Self {
        Self::with_partitioner(Options::default(), Partitioner::default())
    }
}

impl ResolvedConfig {
    /// Resolves settings whose layers have all been merged.
    pub fn new(options: Options) -> Result<Self> {
        let partitioner = partitioner(&options.region_rule)?;
        Ok(Self::with_partitioner(options, partitioner))
    }

    /// Like [`Self::new`], for a run that may sign in.
    pub(crate) fn with_secrets(
        mut options: Options,
        login: Option<Arc<Login>>,
        cookies: Arc<[GivenCookie]>,
        basic_auth: HashMap<String, HeaderValue>,
    ) -> Result<Self> {
        options.netrc_hosts = basic_auth.keys().cloned().collect();
        options.netrc_hosts.sort();
        let mut config = Self::new(options)?;
        config.core.credentials.login = login;
        config.core.credentials.cookies = cookies;
        config.basic_auth = basic_auth;
        Ok(config)
    }

    fn with_partitioner(options: Options, partitioner: Partitioner) -> Self {
        let user_agent = user_agent(&options);
        let content = content_config(&options, partitioner, &user_agent);
        Self {
            core: core_config(&options, &content),
            content,
            codec: options.compression.unwrap_or_default(),
            plugin_limits: Limits {
                time: duration_or(options.plugin_timeout, PLUGIN_TIMEOUT),
                memory: options.plugin_memory.map_or(PLUGIN_MEMORY, |size| size.0) as usize,
            },
            cache_bytes: options.cache_size.map_or(CACHE_BYTES, |size| size.0),
            release: options.release,
            refresh: options.refresh,
            refresh_unrendered: options.refresh_unrendered,
            quiet: options.quiet,
            max_time: options.max_time.and_then(|limit| Some(limit.0?.0)),
            max_bytes: options.max_bytes.and_then(|limit| Some(limit.0?.0)),
            timeout: duration_or(options.timeout, TIMEOUT),
            intervals: intervals(&options),
            user_agent,
            basic_auth: HashMap::default(),
            options,
        }
    }

    /// Returns the settings as they were given, to remember them or to change them.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Returns the core's settings for a process that has descriptors for `sockets` requests.
    pub fn core_within(&self, sockets: usize) -> CoreConfig {
        CoreConfig {
            connections: self.core.connections.min(sockets),
            ..self.core.clone()
        }
    }

    /// Fails if the bounds on revisits make no sense.
    pub fn check_intervals(&self) -> Result<()> {
        if let Some(DurationArg(min)) = self.options.recrawl_min
            && let Some(DurationArg(max)) = self.options.recrawl_max
            && min > max
        {
            bail!(
                "--recrawl-min {} is longer than --recrawl-max {}; change one of them",
                humantime::format_duration(min),
                humantime::format_duration(max)
            );
        }
        ensure!(
            !self.intervals.min.is_zero(),
            "a --recrawl interval of 0 would never rest; give a time, such as 5m"
        );
        Ok(())
    }

    /// Checks and returns the settings of the HTTP client.
    pub fn client_config(&self) -> Result<ClientConfig> {
        let options = &self.options;
        ensure!(
            !self.timeout.is_zero(),
            "--timeout 0 would fail every request; give a number of seconds, such as 30"
        );
        let user_agent = match HeaderValue::from_str(&self.user_agent) {
            Ok(value) if !self.content.agent.is_empty() => value,
            _ => bail!(
                "'{}' cannot be a user agent; write it like mybot/1.0",
                self.user_agent
            ),
        };
        let host_headers = options
            .hosts
            .iter()
            .map(|(name, host)| Ok((name.clone(), headers::for_host(name, host)?)));
        let name_servers = options.dns.iter().map(|text| name_server(text));
        Ok(ClientConfig {
            user_agent,
            headers: headers::for_seeds(options)?,
            host_headers: host_headers.collect::<Result<_>>()?,
            basic_auth: self.basic_auth.clone(),
            ca_file: options.ca_path().map(Into::into),
            proxies: proxy::proxies(options)?,
            dns: name_servers.collect::<Result<_>>()?,
            timeout: self.timeout,
            max_rate: options.max_rate.and_then(|limit| Some(limit.0?.0)),
        })
    }

    /// Returns what a crawl should say at its start about the proxies in the environment.
    pub fn proxy_notice(&self) -> Option<String> {
        proxy::notice(&self.options)
    }

    /// Finds and checks the browser. Returns `None` if no page will be rendered.
    pub fn render_config(&self) -> Result<Option<RenderConfig>> {
        if !self.content.render.needs_browser() {
            if let Some(flag) = self.options.flag_that_needs_browser() {
                tracing::warn!("{flag} does nothing with --render off; give --render always");
            }
            return Ok(None);
        }
        // A slip in a flag is reported even where there is no browser.
        let mut config = self.render_config_for(PathBuf::new())?;
        config.program = crawlhost_render::find_browser(non_empty(&self.options.browser))?;
        crawlhost_render::check_sandbox(&config)?;
        crawlhost_render::check_selector(&config)?;
        Ok(Some(config))
    }

    /// Returns the settings for a browser that is known to work. This starts nothing.
    pub fn render_config_for(&self, program: PathBuf) -> Result<RenderConfig> {
        let options = &self.options;
        let time = duration_or(options.render_timeout, RENDER_TIMEOUT);
        ensure!(
            !time.is_zero(),
            "--render-timeout 0 would leave no time for any page; give seconds, such as 10"
        );
        let tabs = options.tabs.map_or(TABS, NonZeroU32::get) as usize;
        ensure!(
            tabs <= MOST_TABS,
            "--tabs {tabs} is more than one browser can bear; give at most {MOST_TABS}"
        );
        ensure!(
            options.least_render_time() <= MOST_RENDER_WAIT,
            "--render-wait would hold a tab for too long; give at most {} seconds",
            MOST_RENDER_WAIT.as_secs()
        );
        Ok(RenderConfig {
            program,
            has_sandbox: options.browser_sandbox.unwrap_or(true),
            tabs,
            timeout: time,
            user_agent: self.user_agent.clone(),
            assets: self.content.assets,
            max_size: self.content.max_size,
            has_behaviours: options.behaviours.unwrap_or(true),
            allowed_posts: options.allowed_posts()?,
            screenshots: options.screenshots.unwrap_or_default(),
            viewport: options.viewport.unwrap_or_default(),
            wait_for: options.selector_to_wait_for().map(Into::into),
            render_wait: options.least_render_time(),
            browser_slots: None,
        })
    }
}

fn duration_or(given: Option<DurationArg>, default: Duration) -> Duration {
    given.map_or(default, |duration| duration.0)
}

fn non_empty(path: &Option<PathBuf>) -> Option<&Path> {
    path.as_deref().filter(|path| !path.as_os_str().is_empty())
}

fn user_agent(options: &Options) -> String {
    let agent = match options.user_agent.as_deref() {
        None | Some("") => USER_AGENT,
        Some(agent) => agent,
    };
    match options.contact.as_deref() {
        None | Some("") => agent.into(),
        Some(contact) => format!("{agent} (+{contact})"),
    }
}

fn content_config(options: &Options, partitioner: Partitioner, user_agent: &str) -> ContentConfig {
    let render_by_host = options
        .hosts
        .iter()
        .filter_map(|(name, host)| Some((name.clone(), host.render?)));
    ContentConfig {
        partitioner,
        is_node: options.cluster_urls().is_some(),
        agent: product_token(user_agent),
        max_size: options.max_size.map_or(MAX_SIZE, |size| size.0) as usize,
        assets: options.assets.unwrap_or(false),
        sitemaps: options.sitemaps.unwrap_or(true),
        render: RenderRules {
            default_mode: options.render_mode(),
            overrides: Arc::new(render_by_host.collect()),
        },
        discovery: Discovery::default(),
    }
}

fn core_config(options: &Options, content: &ContentConfig) -> CoreConfig {
    let per_host = options.per_host.map_or(PER_HOST, NonZeroU32::get);
    let host_limits = options
        .hosts
        .iter()
        .map(|(name, host)| (name.clone(), host.limits()));
    let max_requests = options
        .max_requests
        .map_or(Some(MAX_REQUESTS), |limit| limit.0);
    let max_queue = options.max_queue.map_or(Some(MAX_QUEUE), |limit| limit.0);
    CoreConfig {
        partitioner: content.partitioner.clone(),
        scope: options.scope.unwrap_or_default(),
        limits: HostLimits {
            delay: duration_or(options.delay, DELAY),
            per_host,
            max_pages: options.max_pages_per_host.and_then(|limit| limit.0),
            is_crawl_full: false,
        },
        overrides: HostOverrides(host_limits.collect()),
        per_ip: options.per_ip.map_or(per_host.max(PER_IP), NonZeroU32::get),
        connections: options.connections.map_or(CONNECTIONS, NonZeroU32::get) as usize,
        max_active_hosts: MAX_ACTIVE_HOSTS,
        max_pages: options.max_pages.and_then(|limit| limit.0),
        max_depth: options.max_depth.unwrap_or(MAX_DEPTH),
        max_queue: max_queue.unwrap_or(u64::MAX),
        max_requests: max_requests.unwrap_or(u64::MAX),
        retries: options.retries.unwrap_or(RETRIES).min(MOST_RETRIES),
        fetches_assets: content.assets,
        allow_private: options.allow_private.unwrap_or(false),
        seeds: SeedRules::default(),
        obeys_nofollow: !options.ignore_nofollow.unwrap_or(false),
        // Bad proxies matter only to a crawl that fetches, for which `client_config` reports them.
        proxies: proxy::proxies(options).unwrap_or_default(),
        credentials: headers::credentials(options),
        agent_hash: xxhash_rust::xxh3::xxh3_64(content.agent.as_bytes()),
        recrawl: options.recrawl.then(|| intervals(options)),
    }
}

/// Returns the bounds on revisits. A default gives way to a bound that was given.
fn intervals(options: &Options) -> Intervals {
    let default_min = RECRAWL_MIN
        .min(duration_or(options.recrawl_start, RECRAWL_MIN))
        .min(duration_or(options.recrawl_max, RECRAWL_MIN));
    let default_max = RECRAWL_MAX.max(duration_or(options.recrawl_start, RECRAWL_MAX));
    let min = duration_or(options.recrawl_min, default_min);
    let max = duration_or(options.recrawl_max, default_max).max(min);
    let start = duration_or(options.recrawl_start, RECRAWL_START).clamp(min, max);
    Intervals { min, start, max }
}

fn partitioner(region_rules: &[String]) -> Result<Partitioner> {
    let mut rules = Vec::new();
    for text in region_rules.iter().filter(|text| !text.is_empty()) {
        rules.push(region_rule(text).with_context(|| format!("--region-rule {text}"))?);
    }
    let partitioner = Partitioner::new(&rules);
    ensure!(
        partitioner.regions() <= Partitioner::MAX_REGIONS,
        "--region-rule names over {} regions; join some",
        Partitioner::MAX_REGIONS
    );
    Ok(partitioner)
}

/// Splits `SUFFIX=REGION`.
fn region_rule(text: &str) -> Result<(String, String)> {
    let (suffix, region) = text
        .split_once('=')
        .filter(|(_, region)| !region.trim().is_empty())
        .context("write it as SUFFIX=REGION, like de=eu")?;
    let suffix = host_name(suffix.trim()).map_err(anyhow::Error::msg)?;
    ensure!(
        domain_of(&suffix) == suffix,
        "a domain's hosts stay together, so name all of {}",
        domain_of(&suffix)
    );
    Ok((suffix, region.trim().to_owned()))
}

fn name_server(text: &str) -> Result<SocketAddr> {
    if let Ok(address) = text.parse::<IpAddr>() {
        return Ok(SocketAddr::new(address, 53));
    }
    text.parse().ok().with_context(|| {
        format!("--dns {text}: it is not an address; write it like 192.0.2.53 or [::1]:5353")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_region_rule(rule: &str) -> Result<ResolvedConfig> {
        ResolvedConfig::new(Options {
            region_rule: vec![rule.into()],
            ..Options::default()
        })
    }

    #[test]
    fn a_region_rule_takes_a_top_level_domain() {
        let expected = Partitioner::new(&[("de".into(), "eu".into())]);
        for rule in ["de=eu", ".de=eu", "*.DE = eu"] {
            let config = with_region_rule(rule).unwrap();
            assert!(config.core.partitioner == expected, "{rule}");
            assert!(config.content.partitioner == expected, "{rule}");
        }
        for rule in ["de", "de=", "=eu", "www.example.de=eu"] {
            assert!(with_region_rule(rule).is_err(), "{rule}");
        }
    }
}
