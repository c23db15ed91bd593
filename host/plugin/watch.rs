//! Swaps a plugin when its file changes, and swaps back when the new version keeps failing.
//!
//! Files are polled rather than subscribed to, which works alike for renames, slow copies, symbolic
//! links and network file systems.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crawlhost_util::sync::lock;

use crate::registry::Registry;
use crate::selection::read;
use crate::version::{Plugin, hash};

/// A file that cannot be loaded may still be being written, so that is reported only after this many polls.
const POLLS_BEFORE_REFUSAL: u32 = 8;

/// Versions of one file to keep compiled, to go back to.
const MAX_EARLIER: usize = 3;

type Stamp = Option<(u64, u64, i64, i64)>;

fn stamp(path: &Path) -> Stamp {
    path.metadata()
        .ok()
        .map(|about| (about.ino(), about.len(), about.ctime(), about.ctime_nsec()))
}

pub struct Watched {
    pub path: PathBuf,
    pub current: Option<Arc<Plugin>>,
    /// What it held before each swap, oldest first. A version may be replaced before its faults show,
    /// so one is not enough.
    earlier: Vec<Option<Arc<Plugin>>>,
    stamp: Stamp,
    /// Polls since the stamp changed, until the change has been dealt with.
    unsettled: Option<u32>,
    problem: Option<String>,
}

impl Watched {
    pub fn new(path: PathBuf) -> Self {
        Self {
            stamp: stamp(&path),
            path,
            current: None,
            earlier: Vec::new(),
            unsettled: None,
            problem: None,
        }
    }

    /// Whether the current version was swapped in, so that there is something to go back to.
    pub fn is_on_trial(&self) -> bool {
        !self.earlier.is_empty()
    }

    /// Whether it held no plugin at the start.
    pub fn is_newcomer(&self) -> bool {
        self.earlier.first().is_some_and(Option::is_none)
    }

    /// Puts a version on trial.
    pub fn take_on(&mut self, plugin: Arc<Plugin>) -> PluginEvent {
        let old = self.current.replace(plugin.clone());
        let instead = old
            .as_ref()
            .map(|old| format!(" in place of {}", old.label()))
            .unwrap_or_default();
        self.earlier.push(old);
        if self.earlier.len() > MAX_EARLIER {
            // The first stays, as the one that the crawl was started with.
            self.earlier.remove(1);
        }
        let message = format!(
            "{}: now using {}{instead}",
            self.path.display(),
            plugin.label()
        );
        PluginEvent {
            action: Swap::Swapped,
            file: self.path.clone(),
            plugin: Some(plugin),
            message,
        }
    }

    /// Newest first.
    pub fn earlier(&self) -> impl Iterator<Item = &Arc<Plugin>> {
        self.earlier.iter().rev().flatten()
    }
}

#[derive(Clone, Copy, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Swap {
    Swapped,
    Unloaded,
    Refused,
    RolledBack,
}

pub struct PluginEvent {
    pub action: Swap,
    pub file: PathBuf,
    /// The version that came or went.
    pub plugin: Option<Arc<Plugin>>,
    pub message: String,
}

impl Registry {
    /// Call some twenty times a second, from a thread that may block while a version compiles.
    pub fn poll(&self) -> Vec<PluginEvent> {
        let mut files = lock(&self.files);
        for path in self.selection().files().unwrap_or_default() {
            // A folder that is gone is listed as if it were a file.
            if !files.iter().any(|file| file.path == path) && path.exists() {
                files.push(Watched {
                    stamp: None,
                    ..Watched::new(path)
                });
            }
        }
        let changes: Vec<_> = files
            .iter_mut()
            .filter_map(|file| roll_back(file).or_else(|| self.look_at(file)))
            .collect();
        for change in changes.iter().filter(|change| change.plugin.is_some()) {
            // The version that came last wins its name.
            files.sort_by_key(|file| file.path == change.file && file.is_on_trial());
            self.publish(&files);
        }
        changes
    }

    fn look_at(&self, file: &mut Watched) -> Option<PluginEvent> {
        let now = stamp(&file.path);
        if std::mem::replace(&mut file.stamp, now) != now {
            (file.unsettled, file.problem) = (Some(0), None);
            return None;
        }
        let polls = file
            .unsettled
            .as_mut()
            .map(|polls| std::mem::replace(polls, *polls + 1))?;
        if polls == 0 {
            match self.swap(file) {
                Ok(change) => return file.unsettled.take().and(change),
                Err(_) if now.is_none() => file.problem = Some("it is gone".into()),
                Err(error) => file.problem = Some(format!("{error:#}")),
            }
        }
        let problem = file.problem.take_if(|_| polls >= POLLS_BEFORE_REFUSAL)?;
        file.unsettled = None;
        let stays = file
            .current
            .as_ref()
            .map(|old| format!("; {} carries on", old.label()))
            .unwrap_or_default();
        let message = format!("cannot load {}: {problem}{stays}", file.path.display());
        Some(PluginEvent {
            action: Swap::Refused,
            file: file.path.clone(),
            plugin: None,
            message,
        })
    }

    fn swap(&self, file: &mut Watched) -> anyhow::Result<Option<PluginEvent>> {
        let bytes = read(&file.path)?;
        if file
            .current
            .as_ref()
            .is_some_and(|current| current.hash == hash(&bytes))
        {
            return Ok(None);
        }
        let Some(plugin) = self.prepare(bytes, Some(&file.path))? else {
            anyhow::bail!("--disable names it, or it is only on request and --types does not");
        };
        Ok(Some(file.take_on(plugin)))
    }
}

fn roll_back(file: &mut Watched) -> Option<PluginEvent> {
    let fault = lock(&file.current.as_ref()?.health).ailment()?;
    let failed = std::mem::replace(&mut file.current, file.earlier.pop()?)?;
    let outcome = file.current.as_ref().map_or("unloaded it".into(), |old| {
        format!("rolled back to {}", old.label())
    });
    let message = format!(
        "{}: {} keeps failing, lately as it {fault}; {outcome}",
        file.path.display(),
        failed.label()
    );
    Some(PluginEvent {
        action: Swap::RolledBack,
        file: file.path.clone(),
        plugin: Some(failed),
        message,
    })
}
