//! The state that a pool shares with its tabs' threads.

use std::sync::atomic::{AtomicBool, AtomicUsize};

use crawlhost_archive::Archive;

use crate::config::RenderConfig;
use crate::job::TabEvent;
use crate::supervisor::Supervisor;

/// What all the tabs of a pool have in common.
pub struct Shared {
    pub config: RenderConfig,
    pub supervisor: Supervisor,
    /// Where subresources are read from.
    pub archive: Archive,
    /// True while the crawl makes no requests.
    pub is_paused: AtomicBool,
    /// How many pages are queued or in a tab.
    pub unfinished_pages: AtomicUsize,
    /// Receives each event, with the id of its page.
    pub on_event: Box<dyn Fn(u64, TabEvent) + Send + Sync>,
}
