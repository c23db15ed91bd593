//! Loads and unloads a plugin on an operator's command.
//!
//! With each command the caller passes a new selection, which would give the same plugins when a
//! crawl starts.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use crawlhost_util::sync::lock;

use crate::event::{PluginEvent, Swap};
use crate::manifest::Manifest;
use crate::plugin::Plugin;
use crate::registry::Registry;
use crate::selection::{Selection, read_source};
use crate::shipped;
use crate::watched_file::WatchedFile;

impl Registry {
    /// Returns the manifest of `source`, which is a file or the name of a shipped plugin.
    pub fn describe(&self, source: &Path) -> Result<Manifest> {
        let plugin = Plugin::compile(&self.runtime, &read_source(source)?, None)?;
        Ok(plugin.manifest)
    }

    /// Returns the files whose current version has this name.
    pub fn files_of(&self, name: &str) -> Vec<PathBuf> {
        lock(&self.files)
            .iter()
            .filter(|file| file.provides(name))
            .map(|file| file.path.clone())
            .collect()
    }

    /// Loads a file or a shipped plugin. If that fails, nothing has changed.
    pub fn load_plugin(&self, source: &Path, selection: Selection) -> Result<PluginEvent> {
        let mut files = lock(&self.files);
        let event = if let Some(shipped) = shipped::find_by_name(source) {
            check_not_replaced(shipped.name, &files)?;
            let plugin = self.prepare_with_selection(source, None, selection)?;
            self.add_built_in(source, plugin)
        } else {
            let plugin = self.prepare_with_selection(source, Some(source), selection)?;
            // The file goes last, so that it wins over others with its plugin's name.
            let mut file = match files.iter().position(|file| file.path == source) {
                Some(index) => files.remove(index),
                None => WatchedFile::new(source.into()),
            };
            let event = file.swap_in(plugin);
            files.push(file);
            event
        };
        self.publish(&files);
        Ok(event)
    }

    /// Switches to a new selection and prepares a plugin under it. A failure restores the old one.
    fn prepare_with_selection(
        &self,
        source: &Path,
        file: Option<&Path>,
        selection: Selection,
    ) -> Result<Arc<Plugin>> {
        let previous = std::mem::replace(&mut *lock(&self.selection), Arc::new(selection));
        let result = read_source(source)
            .and_then(|bytes| self.prepare(bytes.into(), file))
            .and_then(|plugin| plugin.context("it is left out"));
        if result.is_err() {
            *lock(&self.selection) = previous;
        }
        result
    }

    fn add_built_in(&self, source: &Path, plugin: Arc<Plugin>) -> PluginEvent {
        let mut built_in = lock(&self.built_in);
        built_in.retain(|old| old.name() != plugin.name());
        built_in.push(plugin.clone());
        PluginEvent {
            action: Swap::Swapped,
            file: source.into(),
            message: format!("now using {}", plugin.label()),
            plugin: Some(plugin),
        }
    }

    /// Unloads a plugin. A shipped one of the same name takes its place, unless that is disabled.
    pub fn unload_plugin(&self, plugin: Arc<Plugin>, selection: Selection) -> PluginEvent {
        let mut files = lock(&self.files);
        let name = plugin.name();
        // A file in a watched directory stays watched, as it would be at a start.
        let still_listed = selection.files().unwrap_or_default();
        files.retain(|file| !file.provides(name) || still_listed.contains(&file.path));
        for file in files.iter_mut() {
            if file.provides(name) {
                *file = WatchedFile::new(file.path.clone());
            }
        }
        if selection.disables(name) {
            lock(&self.built_in).retain(|shipped| shipped.name() != name);
        }
        *lock(&self.selection) = Arc::new(selection);
        self.publish(&files);

        let mut message = format!("unloaded {}", plugin.label());
        if self
            .plugin_set()
            .plugins()
            .any(|other| other.name() == name)
        {
            message += "; the shipped one is back";
        }
        PluginEvent {
            action: Swap::Unloaded,
            file: plugin.file.clone().unwrap_or(name.into()),
            plugin: Some(plugin),
            message,
        }
    }
}

/// Fails if one of the user's files takes the place of a shipped plugin.
fn check_not_replaced(name: &str, files: &[WatchedFile]) -> Result<()> {
    for file in files.iter().filter(|file| file.provides(name)) {
        let is_modified = file.current.as_ref().is_some_and(|plugin| !plugin.shipped);
        if is_modified || file.was_swapped() {
            bail!(
                "{} stands in for it; unload that first",
                file.path.display()
            );
        }
    }
    Ok(())
}
