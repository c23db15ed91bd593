//! Decides which plugins a crawl uses: the shipped ones that are neither disabled nor replaced, and
//! the user's files.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow, bail};
use crawlhost_util::format::suggestion;
use crawlhost_util::sync::lock;

use crate::copies::{self, Source};
use crate::kv::{KvStore, SavedValues};
use crate::plugin::Plugin;
use crate::role::Role;
use crate::runtime::Runtime;
use crate::selection::{Selection, is_shipped, read_file};
use crate::set::{PluginSet, PluginSlot};
use crate::shipped::{self, LoadPolicy, SHIPPED, Shipped};
use crate::watched_file::WatchedFile;

/// The loaded plugins of one crawl.
///
/// `watch.rs` has the methods that follow changes to files, and `load.rs` those for an operator's
/// commands.
pub struct Registry {
    pub(crate) runtime: Arc<Runtime>,
    /// Changed only while `files` is locked.
    pub(crate) selection: Mutex<Arc<Selection>>,
    /// Where the crawl stores its copies of plugins, and their key-value stores.
    dir: PathBuf,
    /// Whether `dir` may be written to.
    is_writable: bool,
    /// The shipped plugins that are loaded, including those that a file replaces.
    pub(crate) built_in: Mutex<Vec<Arc<Plugin>>>,
    /// The user's files. Of two whose plugins have one name, the later wins.
    pub(crate) files: Mutex<Vec<WatchedFile>>,
    /// Each plugin's key-value store, by name.
    kv_stores: Mutex<BTreeMap<String, Arc<KvStore>>>,
    /// The names of plugins that were compiled, but that the selection excludes.
    excluded: Mutex<BTreeSet<String>>,
    published: Mutex<Arc<PluginSet>>,
}

impl Registry {
    /// Loads the plugins for a crawl, from the user's files as they are now. Nothing is written
    /// until the registry is asked to.
    pub fn load(runtime: Runtime, selection: Selection, dir: &Path) -> Result<Self> {
        let all_copies = copies::list(dir)?;
        let mut sources = Vec::new();
        for path in selection.files()? {
            // A directory that is gone is listed as one path, and may have several copies.
            let copies: Vec<_> = all_copies
                .iter()
                .filter(|copy| copy.path.starts_with(&path))
                .cloned()
                .collect();
            if path.exists() || copies.is_empty() {
                sources.push(Source::original(path));
            } else {
                tracing::warn!(
                    "{} is gone, so the crawl's own copy of it is used",
                    path.display()
                );
                sources.extend(copies);
            }
        }
        let registry = Self::from_sources(runtime, selection, dir, true, sources)?;
        registry.check_selection()?;
        Ok(registry)
    }

    /// Loads the plugins for reading a crawl's archive: this binary's shipped plugins, and the
    /// versions of the user's that the crawl last used. The result never writes.
    pub fn load_for_reading(runtime: Runtime, selection: Selection, dir: &Path) -> Result<Self> {
        Self::from_sources(runtime, selection, dir, false, copies::list(dir)?)
    }

    /// Loads the plugins for controlling a stopped crawl: the versions that it last used, whatever
    /// has become of the user's files.
    pub fn load_last_used(runtime: Runtime, selection: Selection, dir: &Path) -> Result<Self> {
        let copies = copies::list(dir)?;
        let mut sources = Vec::new();
        // A file that holds a shipped plugin is not listed among the copies.
        for path in selection.files()? {
            let has_copy = copies.iter().any(|copy| copy.path == path);
            if !has_copy && holds_shipped_plugin(&path) {
                sources.push(Source::original(path));
            }
        }
        sources.extend(copies);
        Self::from_sources(runtime, selection, dir, true, sources)
    }

    /// Loads the versions that a stopped crawl last used, for a command that must write nothing.
    pub fn load_last_used_read_only(
        runtime: Runtime,
        selection: Selection,
        dir: &Path,
    ) -> Result<Self> {
        Ok(Self {
            is_writable: false,
            ..Self::load_last_used(runtime, selection, dir)?
        })
    }

    /// Returns a registry that always has these plugins. It has no files, and writes nothing.
    pub fn fixed(&self, plugins: Arc<PluginSet>) -> Self {
        Self {
            runtime: self.runtime.clone(),
            selection: Mutex::default(),
            dir: self.dir.clone(),
            is_writable: false,
            built_in: Mutex::default(),
            files: Mutex::default(),
            kv_stores: Mutex::default(),
            excluded: Mutex::default(),
            published: Mutex::new(plugins),
        }
    }

    /// Compiles a shipped plugin that the selection left out, without putting it in use.
    pub fn compile_shipped(&self, name: &str) -> Result<Option<Arc<Plugin>>> {
        let selection = self.selection();
        let Some(shipped) = shipped::find_by_name(name).filter(|_| !selection.disables(name))
        else {
            return Ok(None);
        };
        let mut plugin = Plugin::compile(&self.runtime, shipped.bytes, None)?;
        plugin.configure(&selection.settings)?;
        Ok(Some(Arc::new(plugin)))
    }

    /// Whether anything may be written to the crawl's directory, and so has to be watched for.
    pub fn is_writable(&self) -> bool {
        self.is_writable
    }

    fn from_sources(
        runtime: Runtime,
        selection: Selection,
        dir: &Path,
        is_writable: bool,
        sources: Vec<Source>,
    ) -> Result<Self> {
        let selection = Arc::new(selection);
        let registry = Self {
            runtime: Arc::new(runtime),
            selection: Mutex::new(selection.clone()),
            dir: dir.into(),
            is_writable,
            built_in: Mutex::default(),
            files: Mutex::default(),
            kv_stores: Mutex::default(),
            excluded: Mutex::default(),
            published: Mutex::default(),
        };
        let mut files = Vec::new();
        for source in sources {
            let mut file = WatchedFile::new(source.path);
            file.current = read_file(&source.read_from)
                .and_then(|bytes| registry.prepare(bytes.into(), Some(&file.path)))
                .with_context(|| format!("cannot load {}", file.path.display()))?;
            files.push(file);
        }
        for shipped in SHIPPED {
            if selection.may_load(shipped)
                && let Some(plugin) = registry.prepare_shipped(shipped, &files)?
            {
                lock(&registry.built_in).push(plugin);
            }
        }
        registry.publish(&files);
        *lock(&registry.files) = files;
        Ok(registry)
    }

    /// Prepares a shipped plugin, even if one of `files` replaces it. It is needed again when that
    /// file is swapped for something else.
    fn prepare_shipped(
        &self,
        shipped: &Shipped,
        files: &[WatchedFile],
    ) -> Result<Option<Arc<Plugin>>> {
        let replacement = files
            .iter()
            .filter_map(|file| file.current.as_ref())
            .find(|plugin| plugin.name() == shipped.name);
        match replacement {
            Some(identical) if identical.shipped => Ok(Some(identical.clone())),
            // The settings are meant for the replacement, so the shipped one may refuse them.
            Some(_) => Ok(self.prepare(shipped.bytes.into(), None).unwrap_or(None)),
            None => self
                .prepare(shipped.bytes.into(), None)
                .with_context(|| format!("plugin {}", shipped.name)),
        }
    }

    /// Compiles and configures a version, and checks that it starts. Returns `None` if the
    /// selection excludes it.
    pub(crate) fn prepare(
        &self,
        bytes: Cow<'static, [u8]>,
        file: Option<&Path>,
    ) -> Result<Option<Arc<Plugin>>> {
        let selection = self.selection();
        if let Some(shipped) = shipped::find_by_bytes(&bytes)
            && selection.excludes(shipped.name, shipped.policy == LoadPolicy::Requested)
        {
            return Ok(None);
        }
        let mut plugin = Plugin::compile(&self.runtime, &bytes, file.map(Into::into))?;
        let only_on_request = plugin.manifest.only_on_request && plugin.roles == [Role::Handler];
        if selection.excludes(plugin.name(), only_on_request) {
            lock(&self.excluded).insert(plugin.name().into());
            return Ok(None);
        }
        plugin.configure(&selection.settings)?;

        // A version that fails to start must leave the running one's values as they were.
        let kv_store = self.kv_store(plugin.name())?;
        plugin.kv_store = Arc::new(kv_store.copy_in_memory());
        plugin
            .start()
            .map_err(|error| anyhow!("init failed: {error}"))?;
        plugin.kv_store = kv_store;

        if self.is_writable {
            plugin.bytes_to_store = Mutex::new(Some(bytes));
        }
        Ok(Some(Arc::new(plugin)))
    }

    /// Returns a plugin's key-value store, which is opened on first use.
    pub fn kv_store(&self, name: &str) -> Result<Arc<KvStore>> {
        let mut stores = lock(&self.kv_stores);
        if let Some(store) = stores.get(name) {
            return Ok(store.clone());
        }
        let store = Arc::new(KvStore::open(self.dir.join(KvStore::file_name(name)))?);
        stores.insert(name.into(), store.clone());
        Ok(store)
    }

    /// Returns what each plugin has saved, by the plugin's name.
    pub fn saved_values(&self) -> BTreeMap<String, SavedValues> {
        let mut by_plugin = BTreeMap::new();
        for (name, store) in lock(&self.kv_stores).iter() {
            let values = store.values();
            if !values.is_empty() {
                by_plugin.insert(name.clone(), values);
            }
        }
        by_plugin
    }

    /// Fails if the selection names a plugin that does not exist, and warns of options that have
    /// no effect.
    fn check_selection(&self) -> Result<()> {
        let selection = self.selection();
        let plugins = self.plugin_set();
        let loaded: Vec<_> = plugins.plugins().map(|plugin| plugin.name()).collect();
        let excluded = lock(&self.excluded);
        check_requested(&selection, &plugins)?;
        check_disabled(&selection, &loaded, &excluded)?;
        warn_of_unused_options(&selection, &loaded, &excluded);
        Ok(())
    }

    pub(crate) fn selection(&self) -> Arc<Selection> {
        lock(&self.selection).clone()
    }

    /// Returns the plugins that are in use now.
    pub fn plugin_set(&self) -> Arc<PluginSet> {
        lock(&self.published).clone()
    }

    /// Builds a new set from the shipped plugins and `files`, and makes it the one in use.
    pub(crate) fn publish(&self, files: &[WatchedFile]) {
        let mut slots: Vec<_> = lock(&self.built_in)
            .iter()
            .map(|plugin| PluginSlot {
                plugin: plugin.clone(),
                fallbacks: Vec::new(),
            })
            .collect();
        for file in files {
            add_slot(&mut slots, file);
        }
        *lock(&self.published) = Arc::new(PluginSet::new(slots));
    }

    /// Copies the versions in use into the crawl's directory, and records which are the user's.
    pub fn store_copies(&self) -> Result<()> {
        if !self.is_writable {
            return Ok(());
        }
        // The lock keeps two threads from writing at once.
        let _files = lock(&self.files);
        copies::store(&self.dir, &self.plugin_set())
    }

    /// Writes the key-value stores that have changed.
    pub fn persist_kv_stores(&self) -> Result<()> {
        if !self.is_writable {
            return Ok(());
        }
        for store in lock(&self.kv_stores).values() {
            store.persist()?;
        }
        Ok(())
    }
}

fn holds_shipped_plugin(path: &Path) -> bool {
    read_file(path).is_ok_and(|bytes| shipped::find_by_bytes(&bytes).is_some())
}

/// Adds a slot for a file's plugin, in place of any that has the same name.
fn add_slot(slots: &mut Vec<PluginSlot>, file: &WatchedFile) {
    let Some(plugin) = file.current.clone() else {
        return;
    };
    let mut fallbacks: Vec<_> = file.previous_versions().cloned().collect();
    if let Some(index) = slots
        .iter()
        .position(|slot| slot.plugin.name() == plugin.name())
    {
        // A mere copy of a shipped plugin replaces nothing, unless it was swapped in.
        if plugin.shipped && !file.was_swapped() {
            return;
        }
        let replaced = slots.remove(index);
        // A filter that the crawl started with gets no fallback, since another filter might accept
        // URLs that it would refuse.
        if file.was_added_later() || !plugin.has_role(Role::Filter) {
            fallbacks.push(replaced.plugin);
            fallbacks.extend(replaced.fallbacks);
        }
    }
    fallbacks.retain(|fallback| fallback.hash != plugin.hash);
    slots.push(PluginSlot { plugin, fallbacks });
}

/// Checks that each name in `--types` is that of a handler.
fn check_requested(selection: &Selection, plugins: &PluginSet) -> Result<()> {
    let handlers: Vec<_> = plugins
        .in_role(Role::Handler)
        .map(|slot| slot.plugin.name())
        .collect();
    for name in &selection.requested {
        if !handlers.contains(&name.as_str()) && !selection.disables(name) {
            let known = handlers
                .iter()
                .copied()
                .chain(["pdf", "office", "image", "css", "js"]);
            let hint = suggestion(name, known);
            bail!(
                "--types {name}: no handler has that name; give html, pdf, office, image, css, js or one from --plugins{hint}"
            );
        }
    }
    Ok(())
}

/// Checks that each name in `--disable` is that of a plugin.
fn check_disabled(
    selection: &Selection,
    loaded: &[&str],
    excluded: &BTreeSet<String>,
) -> Result<()> {
    for name in &selection.disabled {
        let is_known =
            is_shipped(name) || selection.disabled_before.contains(name) || excluded.contains(name);
        if !is_known {
            let hint = suggestion(name, loaded.iter().copied());
            bail!("--disable {name}: no plugin has that name{hint}");
        }
    }
    Ok(())
}

fn warn_of_unused_options(selection: &Selection, loaded: &[&str], excluded: &BTreeSet<String>) {
    let listed = SHIPPED
        .iter()
        .filter(|shipped| selection.lists(shipped))
        .map(|shipped| shipped.name);
    for name in listed.chain(excluded.iter().map(String::as_str)) {
        if !loaded.contains(&name) && !selection.disables(name) {
            tracing::warn!("plugin {name} is used only on request; add --types {name}");
        }
    }
    for (key, _) in &selection.settings {
        let name = key.split('.').next().unwrap_or_default();
        if !loaded.contains(&name) {
            tracing::warn!(
                "{key} is set, but no plugin '{name}' is loaded; it will apply if one is swapped in"
            );
        }
    }
}
