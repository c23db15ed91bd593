//! The settings of one call's crawl: the server's flags, with the caller's options over them.

use std::num::NonZeroU32;
use std::time::Duration;

use crawlhost_core::Scope;
use crawlhost_engine::config::values::{CountArg, DurationArg};
use crawlhost_engine::config::{Options, ResolvedConfig};
use crawlhost_engine::process::{Discovery, PageLinks, RenderMode, SitemapEntries};
use crawlhost_model::link::{UrlParts, domain_of};
use crawlhost_render::Screenshots;

use crate::api::{CrawlOptions, Headers, JobSpec, PageOptions, SitemapUse, Work};

pub struct Plan {
    pub options: Options,
    pub discovery: Discovery,
    /// Settings for the `filter` plugin, as `(PLUGIN.KEY, VALUE)`.
    pub filter: Vec<(String, String)>,
    pub follows_pdf: bool,
    /// True if each host's URLs are fetched in the order in which they were given.
    pub keeps_order: bool,
    /// The caller's own delay, which counts only where it is longer than the server's.
    delay: Duration,
}

impl Plan {
    /// Fetches the seeds, and follows nothing but their redirects, wherever those lead.
    pub fn of_seeds(defaults: &Options, headers: &Headers) -> Self {
        Self {
            options: Options {
                scope: Some(Scope::All),
                sitemaps: Some(false),
                max_pages: None,
                max_pages_per_host: None,
                max_depth: Some(0),
                header: headers
                    .iter()
                    .map(|(name, value)| format!("{name}: {value}"))
                    .collect(),
                ..defaults.clone()
            },
            discovery: Discovery {
                page_links: PageLinks::Ignored,
                sitemap_entries: SitemapEntries::Ignored,
            },
            filter: Vec::new(),
            follows_pdf: false,
            keeps_order: true,
            delay: Duration::ZERO,
        }
    }

    /// Like [`Self::of_seeds`], with all that a caller can ask of a page's fetch.
    pub fn of_pages(defaults: &Options, page: &PageOptions) -> Self {
        let mut plan = Self::of_seeds(defaults, &page.headers);
        let options = &mut plan.options;
        options.timeout = page.timeout.map(DurationArg).or(options.timeout);
        if page.need_for_browser().is_some() {
            options.render = Some(RenderMode::Always);
        }
        if page.formats.screenshot != Screenshots::Off {
            options.screenshots = Some(page.formats.screenshot);
            options.viewport = page.formats.viewport.or(options.viewport);
        }
        if !page.wait.is_zero() {
            options.render_wait = Some(DurationArg(page.wait));
        }
        if !page.wait_for.is_empty() {
            let parts: String = page
                .wait_for
                .iter()
                .map(|css| format!(":has({css})"))
                .collect();
            options.wait_for = Some(match page.wait_for.as_slice() {
                [only] => only.clone(),
                _ => format!(":root{parts}"),
            });
        }
        plan
    }

    pub fn of_job(defaults: &Options, spec: &JobSpec) -> Self {
        let mut plan = Self::of_pages(defaults, &spec.page);
        if let Some(most) = spec.max_concurrency.and_then(NonZeroU32::new) {
            plan.options.connections = Some(defaults.connections.map_or(most, |own| own.min(most)));
        }
        if let Work::Crawl(crawl) = &spec.work {
            plan.options.max_pages_per_host = defaults.max_pages_per_host;
            plan.options.max_depth = crawl.max_depth.or(defaults.max_depth);
            plan.follows_pdf = !spec.page.leaves_pdf_unread;
            plan.keeps_order = false;
            plan.delay = crawl.delay;
            plan.discovery = Discovery::default();
            plan.set_sitemaps(defaults, crawl);
            plan.set_scope(defaults, crawl);
            plan.set_patterns(crawl);
        }
        plan
    }

    fn set_sitemaps(&mut self, defaults: &Options, crawl: &CrawlOptions) {
        self.options.sitemaps = crawl
            .sitemap
            .map(|it| it != SitemapUse::Skip)
            .or(defaults.sitemaps);
        if crawl.sitemap == Some(SitemapUse::Only) {
            self.discovery.page_links = PageLinks::Ignored;
        }
        if crawl.max_depth.is_some() {
            self.discovery.sitemap_entries = SitemapEntries::AsDeepAsSeeds;
        }
    }

    fn set_scope(&mut self, defaults: &Options, crawl: &CrawlOptions) {
        let default = defaults.scope.unwrap_or(Scope::Prefix);
        let leaves_folder = crawl.leaves_folder.unwrap_or(default != Scope::Prefix);
        let has_subdomains = crawl
            .has_subdomains
            .unwrap_or(matches!(default, Scope::Domain | Scope::All));
        let scope = if crawl.has_other_sites.unwrap_or(default == Scope::All) {
            Scope::All
        } else if has_subdomains {
            Scope::Domain
        } else if leaves_folder {
            Scope::Host
        } else {
            Scope::Prefix
        };
        self.options.scope = Some(scope);
        let seed = UrlParts::of(&crawl.url);
        if !leaves_folder && scope != Scope::Prefix {
            self.set_filter("within", format!("{}{}", seed.host, seed.as_folder()));
        }
        if crawl.has_other_sites == Some(true) && crawl.sitemap != Some(SitemapUse::Only) {
            self.discovery.page_links = PageLinks::FollowedOn(domain_of(seed.host).into());
        }
    }

    fn set_patterns(&mut self, crawl: &CrawlOptions) {
        for (key, patterns) in [
            ("include-path", &crawl.include),
            ("exclude-path", &crawl.exclude),
        ] {
            for pattern in patterns {
                self.set_filter(key, pattern.clone());
            }
        }
        for (key, is_on) in [
            ("whole-url", crawl.matches_whole_url),
            ("one-query", crawl.ignores_queries),
        ] {
            if is_on {
                self.set_filter(key, "true".into());
            }
        }
    }

    fn set_filter(&mut self, key: &str, value: String) {
        self.filter.push((format!("filter.{key}"), value));
    }

    pub fn with_max_pages(mut self, pages: Option<u64>) -> Self {
        self.options.max_pages = Some(CountArg(pages));
        self
    }

    pub fn settings(&self) -> anyhow::Result<ResolvedConfig> {
        let mut settings = ResolvedConfig::new(self.options.clone())?;
        settings.content.discovery = self.discovery.clone();
        let core = &mut settings.core;
        core.seeds.are_folders = true;
        let own_delays = core
            .overrides
            .0
            .values_mut()
            .filter_map(|host| host.delay.as_mut());
        for delay in own_delays.chain([&mut core.limits.delay]) {
            *delay = self.delay.max(*delay);
        }
        Ok(settings)
    }
}
