//! Starts or resumes a crawl on one machine.

use std::sync::{Arc, Mutex};

use anyhow::{Result, anyhow, bail, ensure};
use crawlhost_archive::journal;
use crawlhost_util::format::count;
use crawlhost_util::sync::lock;

use super::demo::DemoSite;
use super::invocation::Invocation;
use super::seeds::Seeds;
use super::service::{Service, driver_config};
use crate::config::{Options, ResolvedConfig};
use crate::control::Controller;
use crate::crawl_dir::DirLock;
use crate::driver::{CaptureFeed, DriverConfig, FetchPermit};
use crate::resources::Resources;
use crate::secrets::Secrets;
use crate::status::Summary;
use crate::uploader::{Uploader, upload_in_background};

/// A call that has passed every check. Its folder is locked, and has none of the new seeds yet.
pub struct CheckedCrawl {
    config: DriverConfig,
    seeds: Seeds,
    permit: Arc<FetchPermit>,
    resources: Arc<Resources>,
    demo: Option<DemoSite>,
    lock: DirLock,
}

impl CheckedCrawl {
    pub fn new(mut call: Invocation, resources: Arc<Resources>) -> Result<Self> {
        check_is_standalone(&call)?;
        check_seeds_belong(&call)?;
        call.seeds.add_unread(&call.dir)?;
        open_store(&mut call)?;
        let is_resumed = call.is_locked();
        ensure!(
            !call.seeds.is_empty() || call.given.demo || call.dir.journal_len() > 0,
            "there is no crawl in {} to resume; check --dir, or start one with 'crawlhost{flag} https://example.com/' or 'crawlhost{flag} --demo'",
            call.dir.root.display(),
            flag = call.dir.flag()
        );

        let mut options = call.given.merged_for_resume(&call.remembered)?;
        let mut demo = None;
        if options.demo || options.demo_port.is_some() {
            let site = DemoSite::serve(options.demo_port, resources.runtime())?;
            if options.demo_port.is_none() {
                options.demo_port = Some(site.port());
                call.seeds.add_url(site.url());
            }
            demo = Some(site);
        }
        let Secrets {
            login,
            cookies,
            basic_auth,
        } = Secrets::read(&options, |visit| call.seeds.preview(&call.dir, visit))?;
        let settings = ResolvedConfig::with_secrets(options, login, cookies, basic_auth)?;
        let permit = Arc::new(FetchPermit::unlimited());
        let dir = call.dir.clone();
        let mut config =
            driver_config(dir, settings, &call.remembered, permit.clone(), &resources)?;
        if is_resumed {
            warn_of_earlier_pages(&config.settings, call.remembered.clone(), &call.dir.flag())?;
        }

        let lock = call.take_lock()?;
        journal::truncate_torn_end(&call.dir.journal())?;
        Uploader::attach(&call.dir)?;
        config.earlier_journal_len = call.dir.journal_len();
        Ok(Self {
            config,
            seeds: call.seeds,
            permit,
            resources,
            demo,
            lock,
        })
    }

    /// Stores the settings and the seeds, and opens the state.
    pub fn open(self) -> Result<StandaloneCrawl> {
        let DriverConfig { dir, settings, .. } = &self.config;
        self.seeds.note_as_unread(dir)?;
        settings.options().save(dir)?;
        let seed_count = self.seeds.write_to_journal(dir)?;
        if !settings.quiet {
            announce(&self.config, seed_count);
        }
        let uploader = Uploader::new(dir, settings.cache_bytes)?;
        let uploader = uploader.map(|uploader| Arc::new(Mutex::new(uploader)));
        Ok(StandaloneCrawl {
            service: Service::start(self.config, uploader.clone(), &self.resources)?,
            uploader,
            permit: self.permit,
            _demo: self.demo,
            _lock: self.lock,
        })
    }
}

/// A crawl that is ready to run. Dropping it joins its threads, closes its state and then unlocks
/// its folder.
pub struct StandaloneCrawl {
    service: Service,
    uploader: Option<Arc<Mutex<Uploader>>>,
    permit: Arc<FetchPermit>,
    _demo: Option<DemoSite>,
    _lock: DirLock,
}

impl StandaloneCrawl {
    pub fn controller(&self) -> &Arc<Controller> {
        &self.service.controller
    }

    pub fn capture_feed(&self) -> Arc<CaptureFeed> {
        self.service.driver.capture_feed()
    }

    /// Runs the crawl on this thread until it ends. Everything is then on disk, and in the store.
    pub fn run(&mut self) -> Result<Summary> {
        let result = self.run_and_upload();
        self.service.socket = None;
        result
    }

    fn run_and_upload(&mut self) -> Result<Summary> {
        let driver = &mut self.service.driver;
        let Some(uploader) = &self.uploader else {
            return driver.run();
        };
        let uploads = upload_in_background(uploader.clone(), driver.handle(), self.permit.clone())?;
        let result = driver.run();
        let uploaded = uploads.join();
        // After a failure the last file may be torn. The next run mends it before it uploads.
        let summary = result?;
        uploaded.map_err(|_| anyhow!("uploading hit a bug in crawlhost"))?;
        lock(uploader).finish()?;
        Ok(summary)
    }
}

fn check_is_standalone(call: &Invocation) -> Result<()> {
    let Invocation {
        given, remembered, ..
    } = call;
    ensure!(
        remembered.cluster_urls().is_none(),
        "{} is the folder of a cluster's node; give another --dir",
        call.dir.root.display()
    );
    ensure!(
        given.cluster_urls().is_none(),
        "only the crawlhost program can run a node of a cluster; leave out --cluster"
    );
    ensure!(
        given.region.is_none() && given.region_rule.is_empty(),
        "regions are for the nodes of a cluster; give --cluster"
    );
    ensure!(
        given.store.as_deref() != Some("") || remembered.store.is_none(),
        "this crawl's archive is in its store, so it cannot go on without; give the store's URL"
    );
    Ok(())
}

/// Keeps a new site from joining the crawl in the default folder because `--dir` was forgotten.
fn check_seeds_belong(call: &Invocation) -> Result<()> {
    let is_new_demo = call.given.demo && call.remembered.demo_port.is_none();
    let has_new_seeds = !call.seeds.is_empty() || is_new_demo;
    if call.given.dir.is_none()
        && has_new_seeds
        && call.dir.journal_len() > 0
        && let Some(earlier_seed) = call.seeds.unrelated_seed_of(&call.dir)?
    {
        let root = call.dir.root.display();
        bail!(
            "the folder {root} holds a crawl of another site, which began at {earlier_seed}; \
             for a new crawl give a new folder with --dir, or to add to that crawl give --dir {root}"
        );
    }
    Ok(())
}

/// Gives the folder its store. If the folder is empty and the store has a crawl, takes that over.
fn open_store(call: &mut Invocation) -> Result<()> {
    let merged = call.given.merged_over(&call.remembered)?;
    call.dir = call
        .dir
        .clone()
        .with_store(merged.store_url(), merged.ca_path())?;
    if let Some(store) = &call.dir.store
        && store.owner()?.is_some()
        && call.dir.journal_len() == 0
    {
        call.lock()?;
        Uploader::attach(&call.dir)?;
        call.remembered = Options::load(&call.dir)?;
    }
    Ok(())
}

/// Most changed settings reach the whole crawl. This warns of those that do not.
fn warn_of_earlier_pages(settings: &ResolvedConfig, remembered: Options, flag: &str) -> Result<()> {
    let finds_assets = |options: &Options| {
        options.assets == Some(true) || options.types.iter().any(|name| name == "image")
    };
    if finds_assets(settings.options()) && !finds_assets(&remembered) {
        tracing::warn!(
            "pages that are already fetched give up their assets only after: crawlhost repair{flag}"
        );
    }
    let is_refresh = settings.refresh || settings.refresh_unrendered;
    let earlier_rules = ResolvedConfig::new(remembered)?.content.render;
    if settings.content.render.renders_more_than(&earlier_rules) && !is_refresh {
        tracing::warn!(
            "pages that are already fetched are rendered only by: crawlhost{flag} --refresh; \
             or for just those that are empty, --refresh-unrendered"
        );
    }
    Ok(())
}

fn announce(config: &DriverConfig, seed_count: u64) {
    let root = config.dir.root.display();
    let seeds = count(seed_count, "seed");
    for host in &config.settings.options().netrc_hosts {
        tracing::info!("Signing in to {host} with its password in .netrc.");
    }
    if config.earlier_journal_len == 0 {
        tracing::info!(
            "Crawling from {seeds} into {root}. Ctrl-C stops, and the same command resumes."
        );
    } else if seed_count == 0 {
        tracing::info!("Resuming the crawl in {root}.");
    } else {
        tracing::info!("Resuming the crawl in {root}. Of the {seeds} given, any new one joins it.");
    }
}
