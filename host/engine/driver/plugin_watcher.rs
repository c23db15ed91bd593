//! Watches the plugins' files, and tells the driver of each swap.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use crawlhost_plugin::Registry;
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};

use super::message::Message;
use super::outbox::Outbox;
use crate::thread::JoinOnDrop;

const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// The values that plugins save are written to disk once in this many polls.
const POLLS_PER_PERSIST: u64 = 20;

/// Watches until it is dropped.
pub struct PluginWatcher {
    _stop: Sender<()>,
    _thread: JoinOnDrop,
}

impl PluginWatcher {
    pub fn start(registry: Arc<Registry>, outbox: &Outbox) -> Result<Self> {
        let (stop, stopped) = crossbeam_channel::bounded(0);
        let thread = outbox.spawn("watch", move |outbox| watch(&registry, &stopped, outbox))?;
        Ok(Self {
            _stop: stop,
            _thread: thread,
        })
    }
}

fn watch(registry: &Registry, stopped: &Receiver<()>, outbox: &Outbox) -> Result<()> {
    let mut polls = 0;
    while stopped.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
        let changes = registry.poll();
        if !changes.is_empty() {
            // Store copies of the new versions before using them, so that the crawl's folder has
            // every version that has read a page.
            registry.store_copies()?;
            outbox.send(Message::Plugins(changes));
        }
        if polls % POLLS_PER_PERSIST == 0 {
            registry.persist_kv_stores()?;
        }
        polls += 1;
    }
    Ok(())
}
