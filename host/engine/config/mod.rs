//! From flags, a config file and what the crawl remembers, to what each stage is set up with.

mod cluster;
mod hosts;
mod layers;
mod live;
mod options;
mod overrides;
mod proxy;
pub mod values;

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use crawlhost_core::frontier::{HostLimits, HostOverrides, MAX_ACTIVE};
use crawlhost_core::{CoreConfig, Credentials, Intervals};
use crawlhost_fetch::ClientConfig;
use crawlhost_model::input::{List, blocked_domain};
use crawlhost_model::robots::product_token;
use crawlhost_model::web::headers;
use crawlhost_plugin::{Limits, Selection};
use http::{HeaderMap, HeaderValue};
pub use options::Options;

use crate::process::{ContentConfig, RenderRules};

/// Stands in the crawl's settings for a password.
const NOT_STORED: &str = "not-stored";

/// Each default is also stated in its flag's help.
impl Options {
    fn user_agent(&self) -> String {
        let own = self.user_agent.clone().filter(|agent| !agent.is_empty());
        let agent = own.unwrap_or_else(|| concat!("crawlhost/", env!("CARGO_PKG_VERSION")).into());
        match self.contact.as_deref() {
            None | Some("") => agent,
            Some(contact) => format!("{agent} (+{contact})"),
        }
    }

    fn per_host(&self) -> u32 {
        self.per_host.map_or(1, Into::into)
    }

    fn timeout(&self) -> Duration {
        self.timeout
            .map_or(Duration::from_secs(30), |timeout| timeout.0)
    }

    pub fn appetite(&self) -> ContentConfig {
        ContentConfig {
            partitioner: self.zones().unwrap_or_default(),
            agent: product_token(&self.user_agent()),
            max_size: self.max_size.map_or(10_000_000, |size| size.0 as usize),
            assets: self.assets.unwrap_or(false),
            sitemaps: self.sitemaps.unwrap_or(true),
            render: RenderRules {
                general: self.render.unwrap_or_default(),
                own: Arc::new(
                    self.hosts
                        .iter()
                        .filter_map(|(name, it)| Some((name.clone(), it.render?)))
                        .collect(),
                ),
            },
        }
    }

    /// `None` if no page will be rendered.
    pub fn browser(&self) -> Result<Option<crawlhost_render::RenderConfig>> {
        let ContentConfig {
            render,
            assets,
            max_size,
            ..
        } = self.appetite();
        if !render.need_a_browser() {
            return Ok(None);
        }
        let time = self
            .render_timeout
            .map_or(Duration::from_secs(10), |time| time.0);
        ensure!(
            !time.is_zero(),
            "--render-timeout 0 would leave no time for any page; give seconds, such as 10"
        );
        let tabs = self.tabs.map_or(4, NonZeroU32::get) as usize;
        ensure!(
            tabs <= 256,
            "--tabs {tabs} is more than one browser can bear; give at most 256"
        );
        let program = crawlhost_render::find(
            self.browser
                .as_deref()
                .filter(|path| !path.as_os_str().is_empty()),
        )?;
        let has_sandbox = self.browser_sandbox != Some(false);
        let setup = crawlhost_render::RenderConfig {
            program,
            has_sandbox,
            tabs,
            time,
            user_agent: self.user_agent(),
            assets,
            max_size,
        };
        crawlhost_render::check_sandbox(&setup)?;
        Ok(Some(setup))
    }

    /// `sockets` is how many requests the process has descriptors for.
    pub fn policy(&self, sockets: usize) -> CoreConfig {
        let delay = self.delay.map_or(Duration::from_secs(1), |delay| delay.0);
        CoreConfig {
            partitioner: self.zones().unwrap_or_default(),
            reach: self.scope.unwrap_or_default(),
            pacing: HostLimits {
                delay,
                per_host: self.per_host(),
                budget: self.max_pages_per_host.and_then(|limit| limit.0),
                exhausted: false,
            },
            overrides: HostOverrides(
                self.hosts
                    .iter()
                    .map(|(name, host)| (name.clone(), host.pacing()))
                    .collect(),
            ),
            per_address: self.per_ip.map_or(self.per_host().max(4), Into::into),
            connections: self
                .connections
                .map_or(4096, |connections| connections.get() as usize)
                .min(sockets),
            max_active_hosts: MAX_ACTIVE,
            max_pages: self.max_pages.and_then(|limit| limit.0),
            max_depth: self.max_depth.unwrap_or(1000),
            max_queue: self
                .max_queue
                .map_or(Some(1_000_000), |limit| limit.0)
                .unwrap_or(u64::MAX),
            retries: self.retries.unwrap_or(3).min(100),
            assets: self.assets.unwrap_or(false),
            allow_private: self.allow_private.unwrap_or(false),
            obeys_nofollow: self.ignore_nofollow != Some(true),
            // A crawl that fetches has had them checked by `access`.
            proxies: self.proxies().unwrap_or_default(),
            credentials: self.credentials(),
            agent: xxhash_rust::xxh3::xxh3_64(self.appetite().agent.as_bytes()),
            recrawl: self.recrawl.then(|| self.intervals()),
        }
    }

    /// A default gives way to a bound that was given.
    fn intervals(&self) -> Intervals {
        let [min, start, max] = [self.recrawl_min, self.recrawl_start, self.recrawl_max]
            .map(|span| span.map(|it| it.0));
        let min = min.unwrap_or_else(|| {
            [start, max]
                .into_iter()
                .flatten()
                .fold(Duration::from_mins(5), Ord::min)
        });
        let max = max
            .unwrap_or_else(|| {
                start
                    .into_iter()
                    .fold(Duration::from_hours(30 * 24), Ord::max)
            })
            .max(min);
        Intervals {
            min,
            start: start.unwrap_or(Duration::from_hours(24)).clamp(min, max),
            max,
        }
    }

    pub fn check_intervals(&self) -> Result<()> {
        if let Some((min, max)) = self
            .recrawl_min
            .zip(self.recrawl_max)
            .filter(|(min, max)| min.0 > max.0)
        {
            let [min, max] = [min.0, max.0].map(humantime::format_duration);
            bail!("--recrawl-min {min} is longer than --recrawl-max {max}; change one of them");
        }
        ensure!(
            !self.intervals().min.is_zero(),
            "a --recrawl interval of 0 would never rest; give a time, such as 5m"
        );
        Ok(())
    }

    pub fn access(&self) -> Result<ClientConfig> {
        let agent = self.user_agent();
        let user_agent = HeaderValue::from_str(&agent)
            .ok()
            .filter(|_| !product_token(&agent).is_empty());
        let server = |text: &String| {
            let address = text.parse().or_else(|_| {
                text.parse()
                    .map(|address: std::net::IpAddr| (address, 53).into())
            });
            address.ok().with_context(|| {
                format!(
                    "--dns {text}: it is not an address; write it like 192.0.2.53 or [::1]:5353"
                )
            })
        };
        let timeout = self.timeout();
        ensure!(
            !timeout.is_zero(),
            "--timeout 0 would fail every request; give a number of seconds, such as 30"
        );
        Ok(ClientConfig {
            user_agent: user_agent.with_context(|| {
                format!("'{agent}' cannot be a user agent; write it like mybot/1.0")
            })?,
            headers: self.headers()?,
            host_headers: self
                .hosts
                .iter()
                .map(|(name, it)| Ok((name.clone(), it.headers(name)?)))
                .collect::<Result<_>>()?,
            ca_file: self
                .ca_file
                .clone()
                .filter(|path| !path.as_os_str().is_empty()),
            proxies: self.proxies()?,
            dns: self.dns.iter().map(server).collect::<Result<_>>()?,
            timeout,
        })
    }

    fn headers(&self) -> Result<HeaderMap> {
        if !self.header_names.is_empty() && self.header.is_empty() {
            let names = self.header_names.join(" and ");
            bail!(
                "this crawl sends the header {names}, whose value is not stored; give --header again, or --header '' to go on without"
            );
        }
        hosts::parse_headers(&self.header)
    }

    /// It knows remembered headers too, so it is the same for a crawl that is only looked at.
    fn credentials(&self) -> Credentials {
        let has_some = |lines: &[String], remembered: &[String]| {
            let given = if lines.is_empty() { remembered } else { lines };
            given
                .iter()
                .any(|line| headers::may_be_credential(line.split(':').next().unwrap_or_default()))
        };
        let signed_in = self
            .hosts
            .iter()
            .filter(|(_, host)| has_some(&host.header, &host.header_names));
        let lines = self
            .header
            .iter()
            .chain(self.hosts.values().flat_map(|host| &host.header));
        let cookies = lines
            .filter_map(|line| line.split_once(':'))
            .filter(|(name, _)| name.trim().eq_ignore_ascii_case("cookie"));
        let pairs = cookies.flat_map(|(_, value)| headers::cookie_pairs(value.as_bytes()));
        Credentials {
            for_seeds: has_some(&self.header, &self.header_names),
            hosts: signed_in.map(|(name, _)| name.clone()).collect(),
            cookie_names: pairs
                .map(|(name, _)| String::from_utf8_lossy(name).into_owned())
                .collect(),
        }
    }

    /// Without the filter's lists, which only a crawl needs.
    pub fn handler_selection(&self) -> Result<Selection> {
        let mut requested = self.types.clone();
        if self.assets == Some(true) {
            requested.extend(["css".into(), "js".into()]);
        }
        let settings = self
            .set
            .iter()
            .map(|text| values::assignment(text))
            .collect::<Result<_>>()?;
        let (disabled, disabled_before) = (self.disable.clone(), self.disable.clone());
        Ok(Selection {
            plugins: self.plugins.clone(),
            disabled,
            disabled_before,
            requested,
            settings,
            is_signed_in: false,
        })
    }

    pub fn selection(&self) -> Result<Selection> {
        let mut selection = self.handler_selection()?;
        let Credentials {
            for_seeds, hosts, ..
        } = self.credentials();
        selection.is_signed_in = for_seeds || !hosts.is_empty();
        let mut rules = Vec::new();
        for (key, patterns) in [
            ("filter.include", &self.include),
            ("filter.exclude", &self.exclude),
        ] {
            rules.extend(
                patterns
                    .iter()
                    .map(|pattern| (key.to_owned(), pattern.clone())),
            );
        }
        for path in &self.blocklist {
            let (mut list, mut domains) = (
                List::open(path, blocked_domain).context("--blocklist")?,
                String::new(),
            );
            while let Some(domain) = list.next()? {
                domains.extend([domain.as_str(), "\n"]);
            }
            rules.push(("filter.block".into(), domains));
        }
        ensure!(
            rules.is_empty() || !self.disable.iter().any(|name| name == "filter"),
            "--include, --exclude and --blocklist are settings of the filter plugin; leave out --disable filter"
        );
        selection.settings.extend(rules);
        Ok(selection)
    }

    pub fn plugin_limits(&self) -> Limits {
        Limits {
            time: self
                .plugin_timeout
                .map_or(Duration::from_secs(3), |time| time.0),
            memory: self
                .plugin_memory
                .map_or(256_000_000, |size| size.0 as usize),
        }
    }
}
