//! Answers each request. Whatever takes time is done here, on the asker's thread, and not on the driver's.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use crawlhost_core::HostView;
use crawlhost_core::frontier::Frontier;
use crawlhost_model::journal::Action;
use crawlhost_plugin::{PluginEvent, Registry};
use crawlhost_util::format::suggestion;
use crawlhost_util::sync::lock;
use serde_json::{Value, to_value};

use super::{ControlRequest, UrlReport};
use crate::config::Options;
use crate::crawl_dir::CrawlDir;
use crate::driver::{CrawlHandle, socket_budget};

const HOSTS_SHOWN: usize = 100;
/// For looking through the hosts that are not active.
const SEARCH_TIME: Duration = Duration::from_millis(50);

pub struct Controller {
    pub remote: CrawlHandle,
    pub(super) folder: CrawlDir,
    pub(super) registry: Arc<Registry>,
    /// Held throughout an action, so that actions take turns.
    options: Mutex<Options>,
}

impl Controller {
    pub fn new(
        remote: CrawlHandle,
        folder: CrawlDir,
        options: Options,
        registry: Arc<Registry>,
    ) -> Self {
        Self {
            remote,
            folder,
            registry,
            options: Mutex::new(options),
        }
    }

    pub fn options(&self) -> Options {
        lock(&self.options).clone()
    }

    pub fn answer(&self, request: ControlRequest) -> Result<Value> {
        Ok(match request {
            ControlRequest::Status => to_value(self.remote.report()?)?,
            ControlRequest::Host(name) => to_value(
                self.remote
                    .ask(move |core, now| core.host_view(&name, now))?,
            )?,
            ControlRequest::Why(url) => to_value(UrlReport::of(&url, self)?)?,
            ControlRequest::Locate(url) => to_value(
                self.remote
                    .ask(move |core, _| core.known(&url))?
                    .and_then(|it| it.place),
            )?,
            ControlRequest::Add(urls) => {
                self.remote.ask(|core, now| core.add_seeds(urls, now))?;
                to_value(self.remote.commit()?)?
            }
            ControlRequest::Act(action) => to_value(self.act(action)?)?,
        })
    }

    /// Those whose names hold `text`: the busiest active ones, then the largest of the others.
    /// Also whether there may be more.
    pub fn hosts(&self, text: String) -> Result<(Vec<HostView>, bool)> {
        let wanted = text.clone();
        let (mut hosts, store) = self.remote.ask(move |core, now| {
            Ok((
                core.busiest_hosts(&wanted, HOSTS_SHOWN, now),
                core.store_view()?,
            ))
        })?;
        let (start, room) = (Instant::now(), HOSTS_SHOWN - hosts.len());
        let stored =
            Frontier::committed(&store).take_while(|_| room > 0 && start.elapsed() < SEARCH_TIME);
        let mut others: Vec<_> = stored.filter(|(name, _)| name.contains(&text)).collect();
        let more = room == 0 || start.elapsed() >= SEARCH_TIME || others.len() > HOSTS_SHOWN;
        // A whole name is found however many hosts there are.
        others.retain(|(name, _)| *name != text);
        others.push((text, u64::MAX));
        others.retain(|(name, _)| !name.is_empty() && hosts.iter().all(|host| host.host != *name));
        others.sort_unstable_by(|a, b| (b.1, &a.0).cmp(&(a.1, &b.0)));
        others.truncate(room + 1);
        hosts.extend(self.remote.ask(move |core, now| {
            others
                .iter()
                .filter_map(|(name, _)| core.host_view(name, now).transpose())
                .collect::<Result<Vec<_>>>()
        })?);
        Ok((hosts, more))
    }

    /// Returns once it is in effect and on disk, with words that say so.
    fn act(&self, action: Action) -> Result<String> {
        let mut options = lock(&self.options);
        let done = match &action {
            Action::Stop => return self.remote.stop().map(|()| "Stopped.".into()),
            Action::Pause => "Paused. No new request starts until crawlhost ctl resume.".into(),
            Action::Resume => "Resumed.".into(),
            Action::Block(domain) => {
                format!("Blocked {domain} and its subdomains. Their URLs are held, not dropped.")
            }
            Action::Unblock(domain) => self
                .check_blocked(domain)
                .map(|()| format!("Unblocked {domain}."))?,
            Action::Release(domain) => {
                let place = domain
                    .as_ref()
                    .map(|domain| format!(" on {domain}"))
                    .unwrap_or_default();
                format!("Released what trap rules hold{place}, and what is parked.")
            }
            Action::Set { host, settings } => {
                let tuned = options
                    .tuned(host.as_deref(), settings)?
                    .overruling(&options)?;
                self.folder.remember(&tuned)?;
                let policy = tuned.policy(socket_budget());
                *options = tuned;
                self.remote.ask(|core, now| core.retune(policy, now))?;
                format!(
                    "Set {}{}.",
                    settings.join(" "),
                    host.as_ref()
                        .map(|it| format!(" for {it}"))
                        .unwrap_or_default()
                )
            }
            Action::Load { plugin, settings } => {
                let cannot = || format!("cannot load {}", plugin.display());
                let manifest = self.registry.describe(plugin).with_context(cannot)?;
                let changed = options.with_plugin(
                    plugin,
                    &manifest.name,
                    manifest.only_on_request,
                    settings,
                )?;
                let change = self
                    .registry
                    .load_now(plugin, changed.selection()?)
                    .with_context(cannot)?;
                *options = changed.overruling(&options)?;
                return self.adopt(change, action, &options);
            }
            Action::Unload(name) => {
                let lineup = self.registry.lineup();
                let Some(plugin) = lineup.plugins().find(|plugin| plugin.name() == name) else {
                    let loaded: Vec<_> = lineup.plugins().map(|plugin| plugin.name()).collect();
                    bail!(
                        "no plugin '{name}' is loaded (there are {}){}",
                        loaded.join(", "),
                        suggestion(name, loaded)
                    );
                };
                let changed =
                    options.without_plugin(name, plugin.shipped, &self.registry.files_of(name));
                let change = self
                    .registry
                    .unload_now(plugin.clone(), changed.selection()?);
                *options = changed.overruling(&options)?;
                return self.adopt(change, action, &options);
            }
        };
        if !options.quiet {
            tracing::info!("{done}");
        }
        self.record(action).map(|()| done)
    }

    fn check_blocked(&self, domain: &str) -> Result<()> {
        let name = domain.to_owned();
        let block = self
            .remote
            .ask(move |core, _| Ok(core.block_on(&name).map(String::from)))?;
        let block = block.with_context(|| {
            format!("{domain} is not blocked by ctl block; see crawlhost status")
        })?;
        ensure!(
            block == domain,
            "{domain} is blocked as a part of {block}; unblock that"
        );
        Ok(())
    }

    fn adopt(&self, change: PluginEvent, action: Action, options: &Options) -> Result<String> {
        let done = change.message.clone();
        self.registry.keep()?;
        self.folder.remember(options)?;
        self.remote.note_plugin(change);
        self.record(action).map(|()| done)
    }

    fn record(&self, action: Action) -> Result<()> {
        self.remote.ask(|core, now| core.steer(action, now))?;
        self.remote.commit()
    }
}
