//! Takes the other threads' messages from the driver's inbox, and acts on each.

use std::time::Duration;

use anyhow::{Context, Result};
use crawlhost_core::{Event, PluginHashes, SubresourceRequest};
use crawlhost_model::journal::JournalEvent;
use crawlhost_model::link::Link;
use crawlhost_plugin::{PluginEvent, Role, Swap};
use crawlhost_util::clock::Time;
use crawlhost_util::format::variant_name;

use super::event_loop::Driver;
use super::message::{Fetched, Message, Received, Requester};
use super::replay::Replay;
use super::request::HandleRequest;
use super::trace;
use super::worker::Job;

const MAX_BATCHING_DELAY: Duration = Duration::from_millis(8);
const MESSAGES_PER_TURN: usize = 256;

impl Driver {
    /// Handles the messages that are there, or that come within `wait`.
    pub(super) fn receive(&mut self, wait: Duration) -> Result<()> {
        let mut delay = Duration::ZERO;
        if !wait.is_zero() && self.inbox.is_empty() {
            delay = self.batching_delay();
            std::thread::sleep(delay);
        }
        if let Ok(message) = self.inbox.recv_timeout(wait.saturating_sub(delay)) {
            self.on_message(message)?;
        }
        for _ in 0..MESSAGES_PER_TURN {
            let Ok(message) = self.inbox.try_recv() else {
                break;
            };
            self.on_message(message)?;
        }
        Ok(())
    }

    /// How long to sleep so that messages are handled in batches, without slowing the crawl
    /// noticeably. Waking for each message would cost more in context switches than handling it
    /// does.
    fn batching_delay(&self) -> Duration {
        let unnoticed = self.core.view().config().least_delay() / 200;
        self.workers.slack().max(unnoticed).min(MAX_BATCHING_DELAY)
    }

    fn on_message(&mut self, message: Message) -> Result<()> {
        let now = self.clock.now();
        if !matches!(message, Message::Committed(_) | Message::Request(_)) {
            self.storage.mark_changed();
        }
        match message {
            Message::Core(event) => self.core.handle(*event, now)?,
            Message::Fetched(fetched) => self.on_fetched(*fetched, now)?,
            Message::SessionRead(received, reading) => {
                if self.core.finish_reading(&received.request, &reading, now)? {
                    self.workers.submit(Job::Process(received));
                }
            }
            Message::Processed(mut processed) => {
                if let Some(renders) = &mut self.renders {
                    renders.on_processed(&processed.request, &mut processed.page);
                }
                if let Some(processed) = self.look_up_on_other_nodes(processed)? {
                    self.archive(processed, now)?;
                }
            }
            Message::LookedUp { processed, found } => {
                self.core.partitioning(now).cache(found);
                self.archive(processed, now)?;
            }
            Message::OriginalsRead { processed, read } => {
                self.storage.cache_originals(read);
                self.archive(processed, now)?;
            }
            Message::NeedsRender(job) => {
                let renders = self.renders.as_mut();
                let renders = renders.context("a page needs a browser, but there is none")?;
                renders.enqueue(*job, &self.workers, &mut self.core, now)?;
            }
            Message::Tab(page, event) => {
                if let Some(renders) = &mut self.renders {
                    renders.on_tab_event(page, event, &self.workers, &mut self.core, now)?;
                }
            }
            Message::Filtered {
                requester,
                link,
                refusal,
            } => self.on_filtered(requester, *link, refusal, now)?,
            Message::IssuerRead { url, response } => {
                if let Some(fetcher) = &self.fetcher {
                    let may_be_unshipped = self.dir.store.is_some();
                    self.issuers
                        .on_read(&url, *response, may_be_unshipped, fetcher.issuers());
                }
            }
            Message::Committed(result) => {
                self.storage.on_committed(result)?;
                if let Replay::AwaitingCommit { offset } = self.replay {
                    self.replay = Replay::recheck(&self.dir, offset)?;
                }
            }
            Message::Plugins(changes) => self.on_plugins_changed(changes, now)?,
            Message::Request(request) => self.on_request(*request)?,
            Message::Interrupt => self.on_interrupt(),
            Message::Failed(error) => return Err(error),
        }
        Ok(())
    }

    fn on_fetched(&mut self, fetched: Fetched, now: Time) -> Result<()> {
        let request = fetched.request;
        let (result, exchange) = match fetched.result {
            Ok((response, exchange)) => (Ok(response), Some(exchange)),
            Err(mut error) => {
                self.issuers
                    .on_failure(request.id.host, &mut error, &self.workers, now);
                (Err(error), None)
            }
        };
        trace::request(&request, &result);
        let should_archive = self.core.finish_request(&request, result, now)?;
        if should_archive && let Some(exchange) = exchange {
            let job = match request.session {
                Some(_) => Job::ReadSession,
                None => Job::Process,
            };
            self.workers.submit(job(Box::new(Received {
                request,
                exchange,
                memory: fetched.memory,
                may_render: true,
            })));
        }
        Ok(())
    }

    fn on_filtered(
        &mut self,
        requester: Requester,
        link: Link,
        refusal: Option<String>,
        now: Time,
    ) -> Result<()> {
        match (requester, refusal) {
            (Requester::Page(page), refusal) => {
                if let Some(renders) = &mut self.renders {
                    renders.on_filtered(page, link, refusal, &mut self.core, now)?;
                }
            }
            (Requester::Handshake(_), Some(refusal)) => self.issuers.on_problem(&link.url, refusal),
            (Requester::Handshake(host), None) => {
                let wanted = SubresourceRequest {
                    link,
                    page_host: host,
                    is_revisit: false,
                };
                self.core.handle(Event::SubresourceWanted(wanted), now)?;
            }
        }
        Ok(())
    }

    fn on_plugins_changed(&mut self, changes: Vec<PluginEvent>, now: Time) -> Result<()> {
        for change in changes {
            if matches!(change.action, Swap::Refused | Swap::RolledBack) {
                tracing::warn!("{}", change.message);
            } else if !self.options.quiet {
                tracing::info!("{}", change.message);
            }
            let plugin = change.plugin.as_deref();
            if let Some(plugin) = plugin {
                self.monitor.on_swap(change.action, plugin.label(), now);
            }
            self.core.push_journal_event(JournalEvent::Plugin {
                action: variant_name(change.action),
                name: plugin
                    .map(|plugin| plugin.name().into())
                    .unwrap_or_default(),
                hash: plugin.map(|plugin| plugin.hash.clone()).unwrap_or_default(),
                file: Some(change.file),
            });
        }
        self.adopt_plugins()
    }

    /// Switches the workers and the core to the registry's current plugins.
    pub(super) fn adopt_plugins(&mut self) -> Result<()> {
        let plugins = self.registry.plugin_set();
        let hashes = PluginHashes {
            handlers: plugins.digest(&[Role::Handler]),
            filters: plugins.digest(&[Role::Filter]),
            scorers: plugins.digest(&[Role::Filter, Role::Prioritizer]),
            recrawlers: plugins.digest(&[Role::Recrawler]),
            lacks_classifier: !plugins.has_role(Role::Classifier),
            earlier_scorers: None,
        };
        self.workers.set_plugins(plugins);
        self.core
            .handle(Event::PluginsChanged(hashes), self.clock.now())
    }

    fn on_request(&mut self, request: HandleRequest) -> Result<()> {
        if request.needs_state && self.replay.is_recovering() {
            self.deferred.push(request.kind);
        } else {
            self.flush_archive()?;
            self.responder().answer(request.kind);
        }
        Ok(())
    }

    fn on_interrupt(&mut self) {
        let must_wait = !self.lifecycle.is_ending() && !self.core.view().has_no_requests();
        self.lifecycle.interrupt();
        if must_wait && !self.options.quiet {
            tracing::info!(
                "Stopping once the requests under way have ended. Press Ctrl-C again to leave them for next time."
            );
        }
    }
}
