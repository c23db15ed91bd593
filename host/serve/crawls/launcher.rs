//! Holds what all crawls of a server share, and starts each.

use std::sync::Arc;

use anyhow::Result;
use crawlhost_engine::config::limits::Limit;
use crawlhost_engine::config::values::Size;
use crawlhost_engine::config::{Options, ResolvedConfig};
use crawlhost_engine::crawl_dir::CrawlDir;
use crawlhost_engine::launch::{HostedCall, HostedCrawl};
use crawlhost_engine::process::RenderMode;
use crawlhost_engine::resources::{Resources, cores};
use crawlhost_engine::shared_network::SharedNetwork;
use crawlhost_model::journal::RefusalCause;
use crawlhost_render::{BrowserSlots, RenderConfig};

use super::plan::Plan;
use super::plugins::Plugins;
use crate::api::PageOptions;
use crate::error::{ApiError, ApiResult};
use crate::folder::ServerDir;
use crate::limits::JOB_ARCHIVE_BYTES;

/// A browser spends most of its time waiting for its host's delay. This many leave room for other
/// hosts while one has all the scrapes that it may.
const MIN_VISIT_BROWSERS: usize = 8;

pub struct Launcher {
    pub defaults: Options,
    pub plugins: Plugins,
    pub network: Arc<SharedNetwork>,
    /// The browser that was found, or why no page is rendered.
    browser: Result<RenderConfig, String>,
    /// Each crawl that renders has a browser to itself, so that callers share no cookies or
    /// storage. Jobs have their own slots, so that they cannot keep a scrape from the browser.
    job_browsers: Arc<BrowserSlots>,
    visit_browsers: Arc<BrowserSlots>,
}

impl Launcher {
    pub fn new(mut defaults: Options, dir: &ServerDir, resources: Arc<Resources>) -> Result<Self> {
        defaults.dir = None;
        defaults.quiet = true;
        defaults
            .max_bytes
            .get_or_insert(Limit(Some(Size(JOB_ARCHIVE_BYTES))));
        let browser = find_browser(&mut defaults)?;
        let settings = ResolvedConfig::new(defaults.clone())?;
        if let Some(notice) = settings.proxy_notice() {
            tracing::info!("{notice}");
        }
        Ok(Self {
            network: SharedNetwork::new(&settings, dir.is_resumed, resources)?,
            plugins: Plugins::load(&settings, &dir.plugins())?,
            job_browsers: BrowserSlots::new(cores()),
            visit_browsers: BrowserSlots::new(cores().max(MIN_VISIT_BROWSERS)),
            defaults,
            browser,
        })
    }

    pub fn lack_of_browser(&self) -> Option<&str> {
        self.browser.as_ref().err().map(String::as_str)
    }

    /// Fails if the server cannot do what the options ask.
    pub fn check(&self, page: &PageOptions, plan: &Plan) -> ApiResult<()> {
        if let (Some(option), Some(cause)) = (page.need_for_browser(), self.lack_of_browser()) {
            let reason = format!("it needs a browser, and this server has none ({cause})");
            return Err(ApiError::unsupported(option, &reason));
        }
        self.plugins.check(page, plan)
    }

    /// Returns for each URL why it may not be fetched, as far as that shows before a look-up.
    pub fn refusals(&self, urls: &[String]) -> Result<Vec<Option<String>>> {
        let mut reasons = self.plugins.refusals(urls)?;
        for (url, reason) in urls.iter().zip(&mut reasons) {
            if self.network.is_plainly_private(url) {
                *reason = Some(RefusalCause::Private.explain(""));
            }
        }
        Ok(reasons)
    }

    pub fn check_url(&self, url: &str) -> ApiResult<()> {
        match self.refusals(&[url.into()])?.remove(0) {
            Some(reason) => Err(ApiError::forbidden(format!(
                "cannot fetch {url}: it is {reason}"
            ))),
            None => Ok(()),
        }
    }

    pub fn start_job(&self, plan: &Plan, dir: CrawlDir, seeds: Vec<String>) -> Result<HostedCrawl> {
        let call = self.call(plan, dir, seeds, true)?;
        HostedCrawl::durable(call, &self.network)
    }

    pub fn start_visit(&self, plan: &Plan, dir: CrawlDir, seed: &str) -> Result<HostedCrawl> {
        let call = self.call(plan, dir, vec![seed.into()], false)?;
        HostedCrawl::temporary(call, &self.network)
    }

    fn call(
        &self,
        plan: &Plan,
        dir: CrawlDir,
        seeds: Vec<String>,
        is_job: bool,
    ) -> Result<HostedCall> {
        let settings = plan.settings()?;
        let slots = if is_job {
            &self.job_browsers
        } else {
            &self.visit_browsers
        };
        let browser = match &self.browser {
            _ if !settings.content.render.needs_browser() => None,
            Ok(found) => Some(RenderConfig {
                browser_slots: Some(slots.clone()),
                ..settings.render_config_for(found.program.clone())?
            }),
            Err(cause) => {
                anyhow::bail!("it needs a browser, and this server now has none ({cause})")
            }
        };
        Ok(HostedCall {
            registry: self.plugins.for_crawl(plan, &settings, is_job)?,
            dir,
            seeds,
            settings,
            browser,
        })
    }
}

/// Unless the operator has said when to render, sets `--render auto` if there is a browser that
/// works. The inner error says why there is none.
fn find_browser(defaults: &mut Options) -> Result<Result<RenderConfig, String>> {
    if let Some(asked_for) = ResolvedConfig::new(defaults.clone())?.render_config()? {
        return Ok(Ok(asked_for));
    }
    if defaults.render.is_some() {
        return Ok(Err("it was started with --render off".into()));
    }
    let trial = Options {
        render: Some(RenderMode::Auto),
        ..defaults.clone()
    };
    match ResolvedConfig::new(trial.clone())?.render_config() {
        Ok(found) => {
            *defaults = trial;
            Ok(found.ok_or_else(String::new))
        }
        Err(error) if defaults.browser.is_some() => Err(error),
        Err(error) => Ok(Err(format!("{error:#}"))),
    }
}
