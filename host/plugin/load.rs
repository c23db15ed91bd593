//! Loads and unloads a plugin at an operator's word. The new selection is one that would do the same at a start.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use crawlhost_util::sync::lock;

use crate::registry::Registry;
use crate::selection::{Selection, bytes_of};
use crate::shipped::shipped_bytes;
use crate::version::{Manifest, Plugin};
use crate::watch::{PluginEvent, Swap, Watched};

fn provides(file: &Watched, name: &str) -> bool {
    file.current
        .as_ref()
        .is_some_and(|plugin| plugin.name() == name)
}

impl Registry {
    /// `source` is a file, or a shipped plugin's name.
    pub fn describe(&self, source: &Path) -> Result<Manifest> {
        Ok(Plugin::compile(&self.runtime, &bytes_of(source)?, None)?.manifest)
    }

    pub fn files_of(&self, name: &str) -> Vec<PathBuf> {
        lock(&self.files)
            .iter()
            .filter(|file| provides(file, name))
            .map(|file| file.path.clone())
            .collect()
    }

    /// If it fails, nothing has changed.
    pub fn load_now(&self, source: &Path, selection: Selection) -> Result<PluginEvent> {
        let (mut files, name) = (
            lock(&self.files),
            source.to_str().filter(|name| shipped_bytes(name).is_some()),
        );
        let replaces = |file: &&Watched| {
            let differs =
                file.is_on_trial() || file.current.as_ref().is_some_and(|plugin| !plugin.shipped);
            name.is_some_and(|name| provides(file, name)) && differs
        };
        if let Some(file) = files.iter().find(replaces) {
            bail!(
                "{} stands in for it; unload that first",
                file.path.display()
            );
        }
        let before = std::mem::replace(&mut *lock(&self.selection), Arc::new(selection));
        let prepare = || {
            self.prepare(bytes_of(source)?, name.is_none().then_some(source))?
                .context("it is left out")
        };
        let plugin = prepare().inspect_err(|_| *lock(&self.selection) = before)?;
        let change = if name.is_some() {
            let mut built_in = lock(&self.built_in);
            built_in.retain(|old| old.name() != plugin.name());
            built_in.push(plugin.clone());
            let message = format!("now using {}", plugin.label());
            PluginEvent {
                action: Swap::Swapped,
                file: source.into(),
                plugin: Some(plugin),
                message,
            }
        } else {
            let watched = files
                .iter()
                .position(|file| file.path == source)
                .map(|index| files.remove(index));
            files
                .push_mut(watched.unwrap_or_else(|| Watched::new(source.into())))
                .take_on(plugin)
        };
        self.publish(&files);
        Ok(change)
    }

    pub fn unload_now(&self, plugin: Arc<Plugin>, selection: Selection) -> PluginEvent {
        let (mut files, name) = (lock(&self.files), plugin.name());
        // One in a watched folder stays watched, as it would be at a start.
        let still_listed = selection.files().unwrap_or_default();
        files.retain(|file| !provides(file, name) || still_listed.contains(&file.path));
        files
            .iter_mut()
            .filter(|file| provides(file, name))
            .for_each(|file| *file = Watched::new(file.path.clone()));
        if selection.disabled.iter().any(|disabled| disabled == name) {
            lock(&self.built_in).retain(|shipped| shipped.name() != name);
        }
        *lock(&self.selection) = Arc::new(selection);
        self.publish(&files);
        let is_back = self.lineup().plugins().any(|other| other.name() == name);
        let message = format!(
            "unloaded {}{}",
            plugin.label(),
            if is_back {
                "; the shipped one is back"
            } else {
                ""
            }
        );
        PluginEvent {
            action: Swap::Unloaded,
            file: plugin.file.clone().unwrap_or(name.into()),
            plugin: Some(plugin),
            message,
        }
    }
}
