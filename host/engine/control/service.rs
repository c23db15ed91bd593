//! Answers questions and carries out commands. Whatever takes time is done here, on the asker's
//! thread, and not on the driver's.

use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail, ensure};
use crawlhost_core::Event;
use crawlhost_model::journal::Action;
use crawlhost_plugin::{PluginEvent, PluginSet, Registry};
use crawlhost_util::format::suggestion;
use crawlhost_util::sync::lock;
use serde_json::{Value, to_value};

use super::explain::Explainer;
use super::host_list::HostList;
use super::pruner::LivePruner;
use super::request::ControlRequest;
use super::url_report::UrlReport;
use crate::config::{Options, ResolvedConfig};
use crate::crawl_dir::CrawlDir;
use crate::driver::DriverHandle;
use crate::status::StopReason;
use crate::uploader::Uploader;

pub struct Controller {
    driver: DriverHandle,
    dir: CrawlDir,
    registry: Arc<Registry>,
    pruner: LivePruner,
    /// How many requests the process may have in flight.
    sockets: usize,
    /// This is locked throughout an action, so that actions take turns.
    settings: Mutex<ResolvedConfig>,
}

impl Controller {
    pub fn new(
        driver: DriverHandle,
        dir: CrawlDir,
        settings: ResolvedConfig,
        registry: Arc<Registry>,
        uploader: Option<Arc<Mutex<Uploader>>>,
        sockets: usize,
    ) -> Self {
        Self {
            pruner: LivePruner::new(driver.clone(), dir.clone(), uploader),
            driver,
            dir,
            registry,
            sockets,
            settings: Mutex::new(settings),
        }
    }

    pub fn driver(&self) -> &DriverHandle {
        &self.driver
    }

    pub fn dir(&self) -> &CrawlDir {
        &self.dir
    }

    pub fn settings(&self) -> ResolvedConfig {
        lock(&self.settings).clone()
    }

    pub fn plugins(&self) -> Arc<PluginSet> {
        self.registry.plugin_set()
    }

    /// Answers another process. This may run plugins, so the thread needs a large stack.
    pub fn answer(&self, request: ControlRequest) -> Result<Value> {
        self.answer_unless_abandoned(request, &|| false)
    }

    /// Like [`Self::answer`], but a prune stops once `is_abandoned` says that the asker has gone.
    pub fn answer_unless_abandoned(
        &self,
        request: ControlRequest,
        is_abandoned: &dyn Fn() -> bool,
    ) -> Result<Value> {
        Ok(match request {
            ControlRequest::Status => to_value(self.driver.report()?)?,
            ControlRequest::Host(name) => to_value(self.driver.host(name)?)?,
            ControlRequest::Why { url, flag } => to_value(self.explain(&url, &flag)?)?,
            ControlRequest::Charts => to_value(self.driver.charts()?)?,
            ControlRequest::Failures => to_value(self.driver.failures()?)?,
            ControlRequest::SearchHosts {
                search,
                only_in_trouble,
            } => to_value(HostList::find(&self.driver, &search, only_in_trouble)?)?,
            ControlRequest::Locate(url) => {
                let record = self.driver.url_record(&url)?;
                to_value(record.and_then(|record| record.location))?
            }
            ControlRequest::Add(urls) => {
                self.add_seeds(urls)?;
                Value::Null
            }
            ControlRequest::Act(action) => Value::String(self.act(action)?),
            ControlRequest::Prune(cutoff) => to_value(self.pruner.prune(cutoff, is_abandoned)?)?,
        })
    }

    pub fn why(&self, url: &str) -> Result<UrlReport> {
        self.explain(url, &self.dir.flag())
    }

    fn explain(&self, url: &str, flag: &str) -> Result<UrlReport> {
        let explainer = Explainer {
            driver: &self.driver,
            dir: &self.dir,
            plugins: self.plugins(),
            flag,
        };
        explainer.explain(url)
    }

    /// Returns once the seeds are on disk.
    pub fn add_seeds(&self, urls: Vec<String>) -> Result<()> {
        self.driver.apply(Event::Seeds(urls))?;
        self.driver.commit()
    }

    /// Carries out a command. Returns once it is in effect and on disk, with words that say so.
    pub fn act(&self, action: Action) -> Result<String> {
        let mut settings = lock(&self.settings);
        let message = match &action {
            Action::Stop => {
                self.driver.stop(StopReason::Stopped)?;
                return Ok("Stopped.".into());
            }
            Action::Pause => "Paused. No new request starts until the crawl is resumed.".into(),
            Action::Resume => "Resumed.".into(),
            Action::Block(domain) => {
                format!("Blocked {domain} and its subdomains. Their URLs are held, not dropped.")
            }
            Action::Unblock(domain) => {
                self.check_blocked(domain)?;
                format!("Unblocked {domain}.")
            }
            Action::Release(None) => "Released what trap rules hold, and what is parked.".into(),
            Action::Release(Some(domain)) => {
                format!("Released what trap rules hold on {domain}, and what is parked.")
            }
            Action::Set {
                host,
                settings: limits,
            } => self.set_limits(host.as_deref(), limits, &mut settings)?,
            Action::Load {
                plugin,
                settings: values,
            } => self.load(plugin, values, &mut settings)?,
            Action::Unload(name) => self.unload(name, &mut settings)?,
        };
        // The driver logs each change of plugins itself.
        let is_logged = matches!(action, Action::Load { .. } | Action::Unload(_));
        if !is_logged && !settings.quiet {
            tracing::info!("{message}");
        }
        self.driver.apply(Event::Control(action))?;
        self.driver.commit()?;
        Ok(message)
    }

    fn check_blocked(&self, domain: &str) -> Result<()> {
        let Some(blocked_as) = self.driver.blocked_as(domain)? else {
            bail!("{domain} is not blocked by ctl block; status lists the hosts that are");
        };
        ensure!(
            blocked_as == domain,
            "{domain} is blocked as a part of {blocked_as}; unblock that"
        );
        Ok(())
    }

    fn set_limits(
        &self,
        host: Option<&str>,
        limits: &[String],
        settings: &mut ResolvedConfig,
    ) -> Result<String> {
        let changed = changed_to(settings.options().with_limits(host, limits)?, settings)?;
        changed.options().save(&self.dir)?;
        *settings = changed;
        let core_config = settings.core_within(self.sockets);
        self.driver
            .apply(Event::Reconfigured(Box::new(core_config)))?;
        Ok(match host {
            Some(host) => format!("Set {} for {host}.", limits.join(" ")),
            None => format!("Set {}.", limits.join(" ")),
        })
    }

    fn load(
        &self,
        path: &Path,
        values: &[String],
        settings: &mut ResolvedConfig,
    ) -> Result<String> {
        let cannot_load = || format!("cannot load {}", path.display());
        let manifest = self.registry.describe(path).with_context(cannot_load)?;
        let options = settings.options().with_plugin(
            path,
            &manifest.name,
            manifest.only_on_request,
            values,
        )?;
        let changed = changed_to(options, settings)?;
        let selection = changed.plugin_selection()?;
        let change = self
            .registry
            .load_plugin(path, selection)
            .with_context(cannot_load)?;
        *settings = changed;
        self.announce(change, settings)
    }

    fn unload(&self, name: &str, settings: &mut ResolvedConfig) -> Result<String> {
        let plugins = self.plugins();
        let Some(plugin) = plugins.plugins().find(|plugin| plugin.name() == name) else {
            let loaded: Vec<_> = plugins.plugins().map(|plugin| plugin.name()).collect();
            let list = loaded.join(", ");
            bail!(
                "no plugin '{name}' is loaded (there are {list}){}",
                suggestion(name, loaded)
            );
        };
        let files = self.registry.files_of(name);
        let changed = changed_to(
            settings
                .options()
                .without_plugin(name, plugin.shipped, &files),
            settings,
        )?;
        let change = self
            .registry
            .unload_plugin(plugin.clone(), changed.plugin_selection()?);
        *settings = changed;
        self.announce(change, settings)
    }

    /// Stores a change of plugins, and then has the driver take it up.
    fn announce(&self, change: PluginEvent, settings: &ResolvedConfig) -> Result<String> {
        let message = change.message.clone();
        self.registry.store_copies()?;
        settings.options().save(&self.dir)?;
        self.driver.note_plugin_change(change);
        Ok(message)
    }
}

/// Resolves options that `ctl` has changed. They note what they replace, so that the command that
/// first started the crawl does not undo them when it is run again.
fn changed_to(options: Options, current: &ResolvedConfig) -> Result<ResolvedConfig> {
    ResolvedConfig::new(options.with_ctl_changes_since(current.options())?)
}
