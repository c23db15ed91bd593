//! Hands each event, and each message from another node, to the part that acts on it.

use anyhow::Result;
use crawlhost_model::journal::{Action, JournalEvent, RefusalCause};
use crawlhost_model::link::{CaptureLocation, HostId, Link, UrlId, UrlParts};
use crawlhost_model::page::Outlink;
use crawlhost_model::request::ActiveRequest;
use crawlhost_util::clock::Time;

use super::Core;
use crate::capture::walls;
use crate::config::{CoreConfig, PluginHashes};
use crate::event::Event;
use crate::replay;
use crate::requests::{robots, subresources};
use crate::router::HostMessage;

impl Core {
    pub fn handle(&mut self, event: Event, now: Time) -> Result<()> {
        self.cx.now = now;
        let Self {
            cx,
            hosts,
            admission,
            ..
        } = self;
        match event {
            Event::Seeds(urls) => {
                cx.events
                    .extend(urls.iter().cloned().map(JournalEvent::Seed));
                for url in urls {
                    admission.add_seed(url, hosts, cx)?;
                }
            }
            Event::Control(action) => self.on_control(action)?,
            Event::Reconfigured(config) => self.on_reconfigured(*config)?,
            Event::Pruning(events) => {
                for event in events {
                    match event {
                        JournalEvent::Pruned { link, place } => self.on_pruned(link, place)?,
                        other => self.cx.events.push(other),
                    }
                }
            }
            Event::PluginsChanged(plugins) => self.on_plugins_changed(plugins)?,
            Event::Resolved { host, answer } => {
                self.dispatcher.finish_lookup(host, answer, hosts, cx)?;
            }
            Event::Captured {
                request,
                info,
                page,
            } => self.on_captured(request, info, page)?,
            Event::Discarded(request) => self.fetch_again(request.id)?,
            Event::Walled(ActiveRequest { id, link, .. }, wall) => {
                self.dispatcher.finish_response();
                walls::keep_earlier_capture(id, &link, wall, admission, hosts, cx)?;
            }
            Event::ConfirmedCaptureLost(ActiveRequest { id, .. }) => {
                if let Some(pending) = hosts.get(id.host, cx)?.pending_mut(id.key) {
                    pending.link.drop_validators();
                }
                self.fetch_again(id)?;
            }
            Event::Scored(verdicts) => admission.finish_scoring(verdicts, hosts, cx)?,
            Event::Reparsed { job, result } => self.on_reparsed(job, result)?,
            Event::RevisitsLoaded(results) => self.recrawl.on_loaded(results, admission, cx)?,
            Event::SubresourceWanted(wanted) => self.subresources.request(wanted, hosts, cx)?,
            Event::RenderBacklog { host, is_full } => self.on_render_backlog(host, is_full)?,
            Event::Recheck(event) => {
                self.recheck
                    .on_event(event, &mut self.reparses, admission, hosts, cx)?;
            }
            Event::RecheckEnded => {
                self.recheck.finish();
                admission.seen_cache().clear();
            }
            Event::ReplayEvent { event, offset } => self.replay_event(event, offset)?,
            Event::ReplayCapture(capture) => self.record(capture, true)?,
            Event::ReplayEnded => cx.rechecks.drop_needless(&cx.urls),
            Event::Messages(messages) => {
                for message in messages {
                    self.on_message(message)?;
                }
            }
        }
        self.requests().fail_abandoned()
    }

    fn on_control(&mut self, action: Action) -> Result<()> {
        let offset = self.cx.journal_offset();
        replay::apply_control(&action, offset, &mut self.hosts, &mut self.cx)?;
        self.cx.events.push(JournalEvent::Control(action));
        Ok(())
    }

    fn on_reconfigured(&mut self, new: CoreConfig) -> Result<()> {
        let config = &mut self.cx.config;
        config.limits = new.limits;
        config.overrides = new.overrides;
        config.per_ip = new.per_ip;
        config.connections = new.connections;
        // A node's page limit is the share that the cluster gives it.
        if !self.cx.router.is_in_cluster() {
            config.max_pages = new.max_pages;
        }
        self.dispatcher.set_capacity(new.connections);
        self.hosts.apply_config(&mut self.cx)
    }

    fn on_plugins_changed(&mut self, plugins: PluginHashes) -> Result<()> {
        let cx = &mut self.cx;
        let old = cx.plugins;
        cx.plugins = plugins.after(old);
        if old.filters != plugins.filters {
            self.admission.on_filters_changed();
            cx.recheck_now(&[RefusalCause::Filter, RefusalCause::Unjudged]);
        }
        if plugins.lacks_classifier {
            cx.recheck_now(&[RefusalCause::View]);
        }
        if old.handlers != plugins.handlers {
            cx.rechecks.add_unread(Some(cx.now));
            self.reparses.repeat_started();
        }
        self.hosts.rescore(cx)
    }

    fn on_render_backlog(&mut self, host: Option<HostId>, is_full: bool) -> Result<()> {
        let Some(id) = host else {
            self.subresources.set_render_queue_full(is_full);
            return Ok(());
        };
        self.hosts.get(id, &self.cx)?.runtime.awaits_browser = is_full;
        self.hosts.schedule(id, &mut self.cx)
    }

    fn on_pruned(&mut self, link: Link, location: CaptureLocation) -> Result<()> {
        replay::forget_capture(&link, location, &mut self.hosts, &mut self.cx)?;
        self.cx.events.push(JournalEvent::Pruned {
            link,
            place: location,
        });
        if self.recrawl.is_revisiting(&self.cx) {
            self.cx.rechecks.add_uncaptured();
        }
        Ok(())
    }

    fn replay_event(&mut self, event: JournalEvent, offset: u64) -> Result<()> {
        match event {
            JournalEvent::Refresh { first_file } => self.refresh.replay_start(first_file),
            JournalEvent::Refreshed { .. } => self.refresh.replay_end(&mut self.recrawl),
            other => replay::apply(
                other,
                offset,
                &mut self.admission,
                &mut self.hosts,
                &mut self.cx,
            )?,
        }
        Ok(())
    }

    fn on_message(&mut self, message: HostMessage) -> Result<()> {
        let Self {
            cx,
            hosts,
            admission,
            ..
        } = self;
        let host = message.host(&cx.config.partitioner);
        // The partition may have moved on since the message was sent.
        let Some(message) = cx.router.route(host, message, |message| message) else {
            return Ok(());
        };
        let outlink = |link: Link, rank_share| Outlink {
            id: UrlId::on_host(host, &link.url),
            link,
            rank_share,
        };
        match message {
            HostMessage::Link(link) => admission.add_link(outlink(link, None), hosts, cx)?,
            HostMessage::RankedLink(link, share) => {
                admission.add_link(outlink(link, Some(share)), hosts, cx)?;
            }
            HostMessage::Fingerprint(key, entry) => self.recorder.dedup_mut().add(key, entry),
            HostMessage::Seed(url) => {
                cx.events.push(JournalEvent::Seed(url.clone()));
                admission.add_seed(url, hosts, cx)?;
            }
            HostMessage::SeedRedirect(url) => {
                cx.scope.add_redirect_target(host, &UrlParts::of(&url))?;
                admission.on_scope_grown(cx);
            }
            HostMessage::FetchRobots(fetch) => robots::enqueue(host, fetch, hosts, cx)?,
            HostMessage::RobotsResult { fetch, result } => {
                self.robots.finish(fetch, result, hosts, cx)?;
            }
            HostMessage::Pruned { link, location } => self.on_pruned(link, location)?,
            HostMessage::FetchSubresource(wanted) => {
                self.subresources.request(wanted, hosts, cx)?;
            }
            HostMessage::SubresourceResult {
                page_host,
                url,
                result,
            } => subresources::answer(page_host, url, result, cx),
        }
        Ok(())
    }
}
