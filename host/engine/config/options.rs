//! Every flag of a crawl. Each is also a key in a config file and in the crawl's remembered
//! settings.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use anyhow::anyhow;
use clap::builder::TypedValueParser;
use crawlhost_archive::Codec;
use crawlhost_core::Scope;
use crawlhost_model::input;
use crawlhost_model::link::route;
use crawlhost_render::{Screenshots, Viewport};
use crawlhost_util::format::shell_word;
use serde::{Deserialize, Serialize};

use super::hosts::HostOptions;
use super::limits::{Limit, Rate, RunTime};
use super::values::{CountArg, DiskSize, DurationArg, Listen, LogFormat, Size, list};
use crate::process::RenderMode;

/// Parses a path. Unlike clap's own parser it takes the empty path, which is how a remembered one
/// is cleared.
fn path() -> impl TypedValueParser<Value = PathBuf> {
    clap::builder::OsStringValueParser::new().map(PathBuf::from)
}

const SCOPES: &[(&str, Scope)] = &[
    ("prefix", Scope::Prefix),
    ("host", Scope::Host),
    ("domain", Scope::Domain),
    ("all", Scope::All),
];
const SCREENSHOTS: &[(&str, Screenshots)] = &[
    ("full", Screenshots::Full),
    ("viewport", Screenshots::Viewport),
    ("off", Screenshots::Off),
];
const CODECS: &[(&str, Codec)] = &[("gzip", Codec::Gzip), ("zstd", Codec::Zstd)];

/// Parses a name into its value, for enums of crates that do not know clap.
fn one_of<T: Copy + Send + Sync>(
    choices: &'static [(&'static str, T)],
) -> impl TypedValueParser<Value = T> {
    let names = clap::builder::PossibleValuesParser::new(choices.iter().map(|(name, _)| *name));
    names.map(|given| {
        let choice = choices.iter().find(|(name, _)| *name == given);
        let (_, value) = choice.expect("clap has checked the name");
        *value
    })
}

fn at_least_one(text: &str) -> Result<NonZeroU32, &'static str> {
    text.parse()
        .map_err(|_| "give a whole number of at least 1")
}

/// One layer of settings. `None` and an empty list mean "not given", so that layers can be merged.
#[derive(Clone, Default, clap::Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Options {
    /// Where to start. Without a scheme: https, or http for an IP address, localhost or a port
    #[arg(value_name = "URL")]
    #[serde(deserialize_with = "list", alias = "url")]
    pub urls: Vec<String>,

    // The ten flags that most people need have no heading, and so come first in the help.
    /// The crawl's folder; one that holds a crawl is resumed [default: crawl]
    #[arg(long)]
    pub dir: Option<PathBuf>,
    /// Read seeds from a list or a spreadsheet export; - is standard input
    #[arg(long, value_name = "FILE")]
    #[serde(deserialize_with = "list")]
    pub seeds: Vec<PathBuf>,
    /// How far to go from the seeds [default: host]
    #[arg(long, value_parser = one_of(SCOPES))]
    pub scope: Option<Scope>,
    /// Fetch no URL that matches one of these regular expressions
    #[arg(long, value_name = "RE")]
    #[serde(deserialize_with = "list")]
    pub exclude: Vec<String>,
    /// Stop at this many pages, over all runs; robots.txt and sitemaps do not count [default: none]
    #[arg(long, value_name = "N")]
    pub max_pages: Option<CountArg>,
    /// From the end of a reply to the host's next request [default: 1]
    #[arg(long, value_name = "SECONDS", allow_negative_numbers = true)]
    pub delay: Option<DurationArg>,
    /// Fetch the images, styles and scripts that pages need, from any host
    #[arg(
        long,
        num_args = 0,
        default_missing_value = "true",
        overrides_with = "no_assets"
    )]
    pub assets: Option<bool>,
    /// Run pages' JavaScript in Chromium, which gets all that it loads from the crawl [default: off]
    #[arg(long, value_name = "WHEN")]
    pub render: Option<RenderMode>,
    /// Visit every known page once more, asking only for what has changed
    #[arg(long)]
    pub refresh: bool,
    /// Load these .wasm files, folders of them or shipped names, and swap any file that changes
    #[arg(long, value_name = "FILE", num_args = 1.., value_parser = path())]
    #[serde(deserialize_with = "list")]
    pub plugins: Vec<PathBuf>,

    /// Serve a small built-in site on this machine, and crawl it
    #[arg(long, help_heading = "Starting")]
    pub demo: bool,
    /// Read flags from a TOML file, as in `max-pages = 100`, and settings for single hosts
    #[arg(long, value_name = "FILE", help_heading = "Starting")]
    #[serde(skip)]
    pub config: Option<PathBuf>,

    /// Print only warnings and errors
    #[arg(long, short, help_heading = "Watching")]
    pub quiet: bool,
    /// Also print each request, refusal and retry
    #[arg(long, short, help_heading = "Watching")]
    pub verbose: bool,
    /// Of everything on standard error; json is one object to a line [default: text]
    #[arg(long, value_name = "FORMAT", help_heading = "Watching")]
    pub log_format: Option<LogFormat>,
    /// Serve a dashboard, /metrics and /health here; a bare port such as 9090 is for this machine only
    #[arg(long, value_name = "[HOST:]PORT", help_heading = "Watching")]
    pub listen: Option<Listen>,
    /// Another name that browsers and Prometheus may reach --listen by
    #[arg(long, value_name = "NAME", help_heading = "Watching")]
    #[serde(deserialize_with = "list")]
    pub listen_name: Vec<String>,

    /// Fetch only pages whose URL matches one of these regular expressions
    #[arg(long, value_name = "RE", help_heading = "What to fetch")]
    #[serde(deserialize_with = "list")]
    pub include: Vec<String>,
    /// Fetch nothing from the domains in this file, or their subdomains
    #[arg(long, value_name = "FILE", value_parser = path(), help_heading = "What to fetch")]
    #[serde(deserialize_with = "list")]
    pub blocklist: Vec<PathBuf>,
    /// Also use these handlers, and fetch their types: pdf, office, image, css, js [default: html]
    #[arg(
        long,
        value_name = "NAME,...",
        value_delimiter = ',',
        help_heading = "What to fetch"
    )]
    #[serde(deserialize_with = "list")]
    pub types: Vec<String>,
    /// Undo --assets
    #[arg(long, help_heading = "What to fetch")]
    pub no_assets: bool,
    /// Do not look for sitemaps, or for /.well-known/tdmrep.json
    #[arg(long, help_heading = "What to fetch")]
    pub no_sitemaps: bool,
    /// Undo --no-sitemaps
    #[arg(
        long,
        num_args = 0,
        default_missing_value = "true",
        overrides_with = "no_sitemaps",
        help_heading = "What to fetch"
    )]
    pub sitemaps: Option<bool>,
    /// Follow links to private and loopback addresses other than the seeds'
    #[arg(
        long,
        num_args = 0,
        default_missing_value = "true",
        overrides_with = "no_allow_private",
        help_heading = "What to fetch"
    )]
    pub allow_private: Option<bool>,
    /// Undo --allow-private
    #[arg(long, help_heading = "What to fetch")]
    pub no_allow_private: bool,
    /// Follow links that are marked nofollow; for a site of your own
    #[arg(
        long,
        num_args = 0,
        default_missing_value = "true",
        overrides_with = "obey_nofollow",
        help_heading = "What to fetch"
    )]
    pub ignore_nofollow: Option<bool>,
    /// Undo --ignore-nofollow
    #[arg(long, help_heading = "What to fetch")]
    pub obey_nofollow: bool,
    /// Fetch the URLs that the trap rules hold now
    #[arg(long, help_heading = "What to fetch")]
    pub release: bool,

    /// Keep the rules in this TOML file, by which `export --records` makes records of pages
    #[arg(long, value_name = "FILE", value_parser = path(), help_heading = "What to take from pages")]
    pub extract: Option<PathBuf>,
    /// Take what this matches as a page's main content
    #[arg(long, value_name = "CSS", help_heading = "What to take from pages")]
    #[serde(deserialize_with = "list")]
    pub select: Vec<String>,
    /// Leave what this matches out of the main content
    #[arg(long, value_name = "CSS", help_heading = "What to take from pages")]
    #[serde(deserialize_with = "list")]
    pub drop: Vec<String>,

    /// The Chromium or Chrome to use [default: the one on PATH]
    #[arg(long, value_name = "FILE", value_parser = path(), help_heading = "JavaScript")]
    pub browser: Option<PathBuf>,
    /// Run the browser without its sandbox, so that a page which breaks in has this user's rights
    #[arg(long, help_heading = "JavaScript")]
    pub no_browser_sandbox: bool,
    /// Undo --no-browser-sandbox
    #[arg(
        long,
        num_args = 0,
        default_missing_value = "true",
        overrides_with = "no_browser_sandbox",
        help_heading = "JavaScript"
    )]
    pub browser_sandbox: Option<bool>,
    /// Pages in the browser at once, up to 256 [default: 4]
    #[arg(long, value_name = "N", value_parser = at_least_one, help_heading = "JavaScript")]
    pub tabs: Option<NonZeroU32>,
    /// For a page in the browser, not counting its waits for what it loads [default: 10]
    #[arg(
        long,
        value_name = "SECONDS",
        allow_negative_numbers = true,
        help_heading = "JavaScript"
    )]
    pub render_timeout: Option<DurationArg>,
    /// Keep a page in the browser until this matches, or until --render-timeout
    #[arg(long, value_name = "CSS", help_heading = "JavaScript")]
    pub wait_for: Option<String>,
    /// Keep a page in the browser for at least this long after it has loaded [default: 0]
    #[arg(
        long,
        value_name = "SECONDS",
        allow_negative_numbers = true,
        help_heading = "JavaScript"
    )]
    pub render_wait: Option<DurationArg>,
    /// Take a page as it loads: do not scroll, unfold, press "load more" or dismiss banners
    #[arg(long, alias = "no-behaviors", help_heading = "JavaScript")]
    pub no_behaviours: bool,
    /// Undo --no-behaviours
    #[arg(
        long,
        alias = "behaviors",
        num_args = 0,
        default_missing_value = "true",
        overrides_with = "no_behaviours",
        help_heading = "JavaScript"
    )]
    pub behaviours: Option<bool>,
    /// Let pages POST to URLs that match this regular expression, since you know that they only read
    #[arg(long, value_name = "RE", help_heading = "JavaScript")]
    #[serde(deserialize_with = "list")]
    pub allow_post: Vec<String>,
    /// Render every page, and keep a picture of it; without a value, full [default: off]
    #[arg(long, value_name = "WHAT", num_args = 0..=1, default_missing_value = "full", value_parser = one_of(SCREENSHOTS), help_heading = "JavaScript")]
    pub screenshots: Option<Screenshots>,
    /// The size of the browser's window [default: 1280x1024]
    #[arg(long, value_name = "WIDTHxHEIGHT", help_heading = "JavaScript")]
    pub viewport: Option<Viewport>,

    /// Fetch just the pages that need a browser again, and render them; turns on --render auto
    #[arg(long, help_heading = "Keeping it fresh")]
    pub refresh_unrendered: bool,
    /// Keep running, and visit each page again about as often as it changes
    #[arg(long, help_heading = "Keeping it fresh")]
    pub recrawl: bool,
    /// The least time between two visits to a page, such as 90s or 2h [default: 5m]
    #[arg(long, value_name = "TIME", help_heading = "Keeping it fresh")]
    pub recrawl_min: Option<DurationArg>,
    /// The time from a page's first visit to its second [default: 1d]
    #[arg(long, value_name = "TIME", help_heading = "Keeping it fresh")]
    pub recrawl_start: Option<DurationArg>,
    /// The most time between two visits [default: 30d]
    #[arg(long, value_name = "TIME", help_heading = "Keeping it fresh")]
    pub recrawl_max: Option<DurationArg>,

    /// Requests at once to one host [default: 1]
    #[arg(long, value_name = "N", value_parser = at_least_one, help_heading = "Politeness")]
    pub per_host: Option<NonZeroU32>,
    /// Requests at once to one address [default: 4, or --per-host if that is more]
    #[arg(long, value_name = "N", value_parser = at_least_one, help_heading = "Politeness")]
    pub per_ip: Option<NonZeroU32>,
    /// Its first word picks the group in robots.txt [default: crawlhost/VERSION]
    #[arg(long, value_name = "TEXT", help_heading = "Politeness")]
    pub user_agent: Option<String>,
    /// Where a site's owner can reach you; it is added to the user agent
    #[arg(long, value_name = "URL", help_heading = "Politeness")]
    pub contact: Option<String>,

    /// Like --max-pages, for each host [default: none]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    pub max_pages_per_host: Option<CountArg>,
    /// End this run after so long, such as 30m or 2h; the next run goes on [default: none]
    #[arg(long, value_name = "TIME", help_heading = "Limits")]
    pub max_time: Option<Limit<RunTime>>,
    /// Stop once the archive is this large, such as 500MB or 2TB [default: none]
    #[arg(long, value_name = "SIZE", help_heading = "Limits")]
    pub max_bytes: Option<Limit<DiskSize>>,
    /// Download at most this much a second, over all hosts, such as 500KB or 10Mbit [default: none]
    #[arg(long, value_name = "RATE", help_heading = "Limits")]
    pub max_rate: Option<Limit<Rate>>,
    /// Links from the nearest seed; 0 fetches only the seeds [default: 1000]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    pub max_depth: Option<u16>,
    /// URLs that one host may have queued; more are held [default: 1000000]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    pub max_queue: Option<CountArg>,
    /// Requests that plugins may have sent in one run; more wait for the next [default: 100000]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    pub max_requests: Option<CountArg>,
    /// Cut a body off here, packed or unpacked; a sitemap may have 50 MiB [default: 10MB]
    #[arg(long, value_name = "SIZE", help_heading = "Limits")]
    pub max_size: Option<Size>,
    /// For a whole request, body included [default: 30]
    #[arg(
        long,
        value_name = "SECONDS",
        allow_negative_numbers = true,
        help_heading = "Limits"
    )]
    pub timeout: Option<DurationArg>,
    /// Further tries after a passing failure [default: 3]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    pub retries: Option<u8>,
    /// Requests at once, over all hosts [default: 4096]
    #[arg(long, value_name = "N", value_parser = at_least_one, help_heading = "Limits")]
    pub connections: Option<NonZeroU32>,

    /// Use the seeds' cookies from a cookies.txt, an extension's JSON or Playwright's storage state
    #[arg(long, value_name = "FILE", value_parser = path(), help_heading = "Signing in")]
    pub cookies: Option<PathBuf>,
    /// Send the form on this page that has a password field, and again when the session lapses
    #[arg(long, value_name = "URL", help_heading = "Signing in")]
    pub login: Option<String>,
    /// Fill in a field of that form; NAME=env:VARIABLE reads the environment. It is never stored
    #[arg(long, value_name = "NAME=VALUE", help_heading = "Signing in")]
    #[serde(deserialize_with = "list")]
    pub login_field: Vec<String>,

    /// Send 'Name: value' to the seeds' hosts; the value is never stored
    #[arg(long, value_name = "HEADER", help_heading = "Network and storage")]
    #[serde(deserialize_with = "list")]
    pub header: Vec<String>,
    /// Also trust the certificate authorities in this file
    #[arg(long, value_name = "PEM", value_parser = path(), help_heading = "Network and storage")]
    pub ca_file: Option<PathBuf>,
    /// Send everything through an http, https or socks5 proxy, or with '' through none [default: as http_proxy,
    /// https_proxy and no_proxy say]
    #[arg(long, value_name = "URL", help_heading = "Network and storage")]
    pub proxy: Option<String>,
    /// Ask this name server; several take turns [default: the system's]
    #[arg(long, value_name = "ADDR", help_heading = "Network and storage")]
    #[serde(deserialize_with = "list")]
    pub dns: Vec<String>,
    /// Of the archive; replay tools read only gzip [default: gzip]
    #[arg(long, value_parser = one_of(CODECS), help_heading = "Network and storage")]
    pub compression: Option<Codec>,

    /// Move finished archive files to s3://BUCKET/FOLDER or file:///FOLDER
    #[arg(long, value_name = "URL", help_heading = "Network and storage")]
    pub store: Option<String>,
    /// With --store, the most of the archive to keep in --dir [default: 2GB]
    #[arg(long, value_name = "SIZE", help_heading = "Network and storage")]
    pub cache_size: Option<DiskSize>,

    /// Share the crawl with all nodes that have this NATS server and --store; commas part several servers
    #[arg(long, value_name = "URL", help_heading = "Cluster")]
    pub cluster: Option<String>,
    /// A NATS .creds file. A user and a password, or a token, go in the URL
    #[arg(long, value_name = "FILE", value_parser = path(), help_heading = "Cluster")]
    pub cluster_credentials: Option<PathBuf>,
    /// Where this node is
    #[arg(long, value_name = "NAME", help_heading = "Cluster")]
    pub region: Option<String>,
    /// Give the domains that end like this to the nodes of a region, as in de=eu; fixed when the crawl begins
    #[arg(
        long,
        value_name = "SUFFIX=REGION",
        value_delimiter = ',',
        help_heading = "Cluster"
    )]
    #[serde(deserialize_with = "list")]
    pub region_rule: Vec<String>,

    /// Give a plugin a setting; an empty value takes a remembered one away
    #[arg(long, value_name = "PLUGIN.KEY=VALUE", help_heading = "Plugins")]
    #[serde(deserialize_with = "list")]
    pub set: Vec<String>,
    /// Leave a plugin out
    #[arg(
        long,
        value_name = "NAME",
        value_delimiter = ',',
        help_heading = "Plugins"
    )]
    #[serde(deserialize_with = "list")]
    pub disable: Vec<String>,
    /// Processor time for one call, and a fifth more for each MB of a page [default: 3]
    #[arg(long, value_name = "SECONDS", help_heading = "Plugins")]
    pub plugin_timeout: Option<DurationArg>,
    /// Memory for one instance of a plugin [default: 256MB]
    #[arg(long, value_name = "SIZE", help_heading = "Plugins")]
    pub plugin_memory: Option<Size>,

    /// Settings by host or domain. Only a file or `ctl set` can give them.
    #[arg(skip)]
    pub hosts: BTreeMap<String, HostOptions>,
    /// The values that `ctl` replaced, by setting.
    #[arg(skip)]
    pub overruled: BTreeMap<String, String>,
    /// The names in `header`, which are remembered in its place.
    #[arg(skip)]
    pub header_names: Vec<String>,
    /// The text of `extract`, which is remembered in its place.
    #[arg(skip)]
    pub extract_rules: Option<String>,
    /// Remembered in the place of `cookies`.
    #[arg(skip)]
    pub had_cookies: bool,
    /// The hosts that get a password from `.netrc`.
    #[arg(skip)]
    pub netrc_hosts: Vec<String>,
    /// The demo site's port, remembered so that the site is at the same address on a resume.
    #[arg(skip)]
    pub demo_port: Option<u16>,
}

/// In these, as in a flag, an empty value means that there is none.
impl Options {
    /// Returns the URLs of the cluster's NATS servers, separated by commas.
    pub fn cluster_urls(&self) -> Option<&str> {
        self.cluster.as_deref().filter(|urls| !urls.is_empty())
    }

    /// Returns what selects this cluster in a command that is shown, with a space in front.
    pub fn cluster_flags(&self, store_url: &str) -> String {
        // An address with a password in it is left for the user to fill in.
        let urls = self.cluster_urls().filter(|urls| !urls.contains('@'));
        let urls = shell_word(urls.unwrap_or("URL"));
        let mut flags = format!(" --cluster {urls} --store {}", shell_word(store_url));
        for (flag, path) in [
            ("--cluster-credentials", self.cluster_credentials.as_deref()),
            ("--ca-file", self.ca_path()),
        ] {
            if let Some(path) = path.filter(|path| !path.as_os_str().is_empty()) {
                flags += &format!(" {flag} {}", shell_word(&path.to_string_lossy()));
            }
        }
        flags
    }

    pub fn ca_path(&self) -> Option<&Path> {
        self.ca_file
            .as_deref()
            .filter(|path| !path.as_os_str().is_empty())
    }

    pub fn cookies_path(&self) -> Option<&Path> {
        self.cookies
            .as_deref()
            .filter(|path| !path.as_os_str().is_empty())
    }

    /// Whether this run has `--cookies`, or says nothing of them and the last run had.
    pub fn uses_cookies(&self) -> bool {
        self.cookies_path().is_some() || (self.cookies.is_none() && self.had_cookies)
    }

    pub fn login_url(&self) -> anyhow::Result<Option<String>> {
        let given = self.login.as_deref().filter(|url| !url.is_empty());
        let url = given
            .map(|url| input::seed(route::address(url)))
            .transpose();
        url.map_err(|problem| anyhow!("--login: {problem}"))
    }

    /// Whether the crawl has a session, and the plugin that watches over it.
    pub fn watches_session(&self) -> bool {
        let has_session = self.uses_cookies() || matches!(self.login_url(), Ok(Some(_)));
        has_session && !self.disable.iter().any(|name| name == "login")
    }

    pub fn store_url(&self) -> Option<&str> {
        self.store.as_deref().filter(|url| !url.is_empty())
    }
}
