//! One of the user's plugin files, and the versions that it has held during this run.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crawlhost_util::sync::lock;

use crate::event::{PluginEvent, Swap};
use crate::plugin::Plugin;

/// How many earlier versions of one file stay compiled, for rolling back to.
const MAX_HISTORY: usize = 3;

/// The metadata that changes when a file is written or replaced.
#[derive(PartialEq)]
pub struct FileStamp {
    inode: u64,
    size: u64,
    ctime: i64,
    ctime_nsec: i64,
}

impl FileStamp {
    /// Returns `None` if the file is missing.
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        Some(Self {
            inode: metadata.ino(),
            size: metadata.len(),
            ctime: metadata.ctime(),
            ctime_nsec: metadata.ctime_nsec(),
        })
    }
}

/// A plugin file that is polled for changes.
pub struct WatchedFile {
    pub path: PathBuf,
    /// The version in use, or `None` if nothing from this file is loaded.
    pub current: Option<Arc<Plugin>>,
    /// The value of `current` before each swap, oldest first. A version may be replaced before its
    /// faults show, so one is not enough.
    history: Vec<Option<Arc<Plugin>>>,
    /// The file's stamp at the last poll.
    pub stamp: Option<FileStamp>,
    /// How many polls have seen no further change. `None` once the change has been dealt with.
    pub polls_since_change: Option<u32>,
    /// Why the changed file cannot be loaded, until that has been reported.
    pub load_error: Option<String>,
}

impl WatchedFile {
    pub fn new(path: PathBuf) -> Self {
        Self {
            stamp: FileStamp::of(&path),
            path,
            current: None,
            history: Vec::new(),
            polls_since_change: None,
            load_error: None,
        }
    }

    /// Whether the current version has this name.
    pub fn provides(&self, name: &str) -> bool {
        self.current
            .as_ref()
            .is_some_and(|plugin| plugin.name() == name)
    }

    /// Whether the current version was swapped in, so that it can be rolled back.
    pub fn was_swapped(&self) -> bool {
        !self.history.is_empty()
    }

    /// Whether the file's first version was loaded after the crawl had started.
    pub fn was_added_later(&self) -> bool {
        self.history.first().is_some_and(Option::is_none)
    }

    /// Iterates over the versions that the current one has replaced, newest first.
    pub fn previous_versions(&self) -> impl Iterator<Item = &Arc<Plugin>> {
        self.history.iter().rev().flatten()
    }

    /// Makes a version the current one, until it is replaced or rolled back.
    pub fn swap_in(&mut self, plugin: Arc<Plugin>) -> PluginEvent {
        let previous = self.current.replace(plugin.clone());
        let mut message = format!("{}: now using {}", self.path.display(), plugin.label());
        if let Some(previous) = &previous {
            message += &format!(" in place of {}", previous.label());
        }
        self.history.push(previous);
        if self.history.len() > MAX_HISTORY {
            // The first stays, since the crawl was started with it.
            self.history.remove(1);
        }
        PluginEvent {
            action: Swap::Swapped,
            file: self.path.clone(),
            plugin: Some(plugin),
            message,
        }
    }

    /// Undoes the last swap, if there was one and the current version keeps failing.
    pub fn roll_back_if_failing(&mut self) -> Option<PluginEvent> {
        let failing = self.current.clone()?;
        let error = lock(&failing.health).persistent_error()?;
        self.current = self.history.pop()?;
        let outcome = match &self.current {
            Some(previous) => format!("rolled back to {}", previous.label()),
            None => "unloaded it".into(),
        };
        let message = format!(
            "{}: {} keeps failing, lately as it {error}; {outcome}",
            self.path.display(),
            failing.label()
        );
        Some(PluginEvent {
            action: Swap::RolledBack,
            file: self.path.clone(),
            plugin: Some(failing),
            message,
        })
    }
}
