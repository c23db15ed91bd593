//! The plugins in use at one moment. A set is never changed: a swap makes a new one.

use std::cmp::Reverse;
use std::sync::Arc;

use anyhow::{Result, ensure};
use xxhash_rust::xxh3::Xxh3;

use crate::batch::has_extension;
use crate::plugin::Plugin;
use crate::role::Role;

/// The current version of a plugin, and its fallbacks.
#[derive(Clone)]
pub struct PluginSlot {
    pub plugin: Arc<Plugin>,
    /// The versions that it replaced, newest first. They are tried in turn whenever it fails.
    pub fallbacks: Vec<Arc<Plugin>>,
}

impl PluginSlot {
    /// Iterates over the versions that have a role, in the order to try them in.
    pub(crate) fn versions(&self, role: Role) -> impl Iterator<Item = &Arc<Plugin>> {
        std::iter::once(&self.plugin)
            .chain(&self.fallbacks)
            .filter(move |plugin| plugin.has_role(role))
    }
}

/// A snapshot of the plugins in use.
#[derive(Default)]
pub struct PluginSet {
    /// The user's plugins, followed by the shipped ones.
    slots: Vec<PluginSlot>,
    /// The file extensions that the handlers declare.
    pub claimed_extensions: Arc<[String]>,
    /// The types that are fetched for a handler which is loaded only when they are read.
    deferred_types: Vec<String>,
}

impl PluginSet {
    pub(crate) fn new(mut slots: Vec<PluginSlot>) -> Self {
        slots.sort_by_key(|slot| slot.plugin.shipped);
        let mut set = Self {
            slots,
            ..Self::default()
        };
        set.claimed_extensions = set
            .handled_types()
            .flat_map(|(_, extensions)| extensions.iter().cloned())
            .collect();
        set
    }

    /// Makes a set of these plugins for one of several crawls in a process. It compiles nothing.
    ///
    /// `settings` are `(PLUGIN.KEY, VALUE)`, and apply to this set alone. So do failures, so that
    /// one crawl's pages cannot get a plugin suspended for the others.
    pub fn fork<'a>(
        plugins: impl Iterator<Item = &'a Arc<Plugin>>,
        settings: &[(String, String)],
    ) -> Result<Self> {
        let mut slots = Vec::new();
        for plugin in plugins {
            slots.push(PluginSlot {
                plugin: Arc::new(plugin.fork(settings)?),
                fallbacks: Vec::new(),
            });
        }
        for (key, _) in settings {
            let name = key.split('.').next().unwrap_or_default();
            ensure!(
                slots.iter().any(|slot| slot.plugin.name() == name),
                "it needs the plugin {name}, which is disabled"
            );
        }
        Ok(Self::new(slots))
    }

    /// Has a crawl fetch and archive this type, as if a handler took it. That spares compiling the
    /// handler until there is something for it to read.
    pub fn with_deferred_type(mut self, mime: &str, extension: &str) -> Self {
        self.deferred_types.push(mime.into());
        let known = self.claimed_extensions.iter().cloned();
        self.claimed_extensions = known.chain([extension.into()]).collect();
        self
    }

    /// Whether a body of this MIME type is of use, now or later.
    pub fn keeps(&self, mime: &str) -> bool {
        self.handles(mime) || self.deferred_types.iter().any(|kept| kept == mime)
    }

    /// Iterates over the current version of each plugin.
    pub fn plugins(&self) -> impl Iterator<Item = &Arc<Plugin>> {
        self.slots.iter().map(|slot| &slot.plugin)
    }

    pub(crate) fn in_role(&self, role: Role) -> impl Iterator<Item = &PluginSlot> {
        self.slots
            .iter()
            .filter(move |slot| slot.plugin.has_role(role))
    }

    pub fn has_role(&self, role: Role) -> bool {
        self.in_role(role).next().is_some()
    }

    fn handled_types(&self) -> impl Iterator<Item = &(String, Vec<String>)> {
        self.in_role(Role::Handler)
            .flat_map(|slot| &slot.plugin.manifest.types)
    }

    /// Returns the handlers for a page, best first: by the most specific match of its type, and then
    /// the user's before shipped ones. Each is followed by its fallbacks.
    pub(crate) fn handlers_for(&self, mime: &str, url: &str) -> Vec<&Arc<Plugin>> {
        let mut slots: Vec<_> = self
            .in_role(Role::Handler)
            .filter(|slot| slot.plugin.manifest.accepts(mime))
            .collect();
        slots.sort_by_key(|slot| Reverse(slot.plugin.manifest.best_match(mime)));
        slots
            .into_iter()
            .flat_map(|slot| slot.versions(Role::Handler))
            .filter(|plugin| plugin.manifest.accepts(mime) && plugin.manifest.urls.admit(url))
            .collect()
    }

    /// Whether a handler takes this MIME type.
    pub fn handles(&self, mime: &str) -> bool {
        self.in_role(Role::Handler)
            .any(|slot| slot.plugin.manifest.accepts(mime))
    }

    /// Whether a handler declares a type under this top-level one, as `image/png` is under `image`.
    pub fn handles_major_type(&self, major: &str) -> bool {
        self.handled_types()
            .any(|(pattern, _)| pattern.split('/').next() == Some(major))
    }

    /// Whether a handler declares the file extension of this URL.
    pub fn claims(&self, url: &str) -> bool {
        has_extension(url, &self.claimed_extensions)
    }

    /// Returns a hash that changes whenever a plugin in one of these roles might answer
    /// differently.
    pub fn digest(&self, roles: &[Role]) -> u64 {
        let mut hasher = Xxh3::new();
        for plugin in self.plugins() {
            if !roles.iter().any(|role| plugin.has_role(*role)) {
                continue;
            }
            // What failed for lack of time or memory is worth another try with more.
            hasher.update(&plugin.limits.time.as_millis().to_le_bytes());
            hasher.update(&(plugin.limits.memory as u64).to_le_bytes());
            let settings = plugin.settings.iter().flat_map(|(key, value)| [key, value]);
            for text in settings
                .chain([&plugin.hash])
                .chain(self.claimed_extensions.iter())
            {
                hasher.update(text.as_bytes());
                // UTF-8 never has this byte, so it separates the texts.
                hasher.update(&[0xff]);
            }
        }
        hasher.digest()
    }
}
