//! The state that a pool shares with its tabs' threads.

use std::sync::atomic::AtomicBool;

use crawlhost_archive::Archive;

use crate::browser::Supervisor;
use crate::config::RenderConfig;
use crate::job::TabEvent;

/// What all the tabs of a pool have in common.
pub struct Shared {
    pub config: RenderConfig,
    pub supervisor: Supervisor,
    /// Where subresources are read from.
    pub archive: Archive,
    /// True while the crawl makes no requests.
    pub is_paused: AtomicBool,
    /// Receives each event, with the id of its page.
    pub on_event: Box<dyn Fn(u64, TabEvent) + Send + Sync>,
}
