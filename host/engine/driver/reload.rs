//! Watches plugin files, and has the crawl take up what changes.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use crawlhost_core::PluginHashes;
use crawlhost_model::journal::JournalEvent;
use crawlhost_plugin::{PluginEvent, Registry, Role, Swap};
use crawlhost_util::format::name_of;
use crossbeam_channel::Sender;

use super::Driver;
use super::messages::Message;
use super::pool::spawn;

const WATCH_INTERVAL: Duration = Duration::from_millis(50);

impl Driver {
    pub(super) fn note_changes(&mut self, changes: Vec<PluginEvent>) -> Result<()> {
        for PluginEvent {
            action,
            file,
            plugin,
            message,
        } in changes
        {
            match action {
                Swap::Refused | Swap::RolledBack => tracing::warn!("{message}"),
                _ if self.progress.quiet => {}
                _ => tracing::info!("{message}"),
            }
            plugin.iter().for_each(|plugin| {
                self.monitor
                    .note_swap(action, plugin.label(), self.clock.now())
            });
            let (name, hash) = plugin
                .map(|plugin| (plugin.name().into(), plugin.hash.clone()))
                .unwrap_or_default();
            self.core.push_event(JournalEvent::Plugin {
                action: name_of(action),
                name,
                hash,
                file: Some(file),
            });
        }
        self.adopt_lineup()
    }

    pub(super) fn adopt_lineup(&mut self) -> Result<()> {
        self.lineup = self.registry.lineup();
        let roles: [&[Role]; 4] = [
            &[Role::Handler],
            &[Role::Filter],
            &[Role::Filter, Role::Prioritizer],
            &[Role::Recrawler],
        ];
        let [handlers, filters, judges, recrawlers] = roles.map(|roles| self.lineup.digest(roles));
        self.core.set_plugins(
            PluginHashes {
                handlers,
                filters,
                judges,
                recrawlers,
            },
            self.clock.now(),
        )
    }
}

pub fn start_watching(registry: Arc<Registry>, outbox: Sender<Message>) -> Result<()> {
    spawn("watch", outbox, move |outbox| watch(&registry, outbox))
}

fn watch(registry: &Registry, outbox: &Sender<Message>) -> Result<()> {
    for polls in 0u64.. {
        std::thread::sleep(WATCH_INTERVAL);
        let changes = registry.poll();
        if !changes.is_empty() {
            // First, so that no page is read by a version of which the crawl has no copy.
            registry.keep()?;
            let _ = outbox.send(Message::Plugins(changes));
        }
        if polls % 20 == 0 {
            registry.persist()?;
        }
    }
    Ok(())
}
