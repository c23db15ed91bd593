//! Which plugins a crawl uses: ours, less those disabled or replaced, plus the user's files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow, bail, ensure};
use crawlhost_util::disk;
use crawlhost_util::format::suggestion;
use crawlhost_util::sync::lock;

use crate::instance::Instance;
use crate::kv::KvStore;
use crate::runtime::Runtime;
use crate::selection::{Selection, read};
use crate::set::{PluginSet, PluginSlot};
use crate::shipped;
use crate::shipped::{LoadPolicy, SHIPPED, shipped_bytes};
use crate::version::{Plugin, Role};
use crate::watch::Watched;

/// In the crawl's plugin folder: the hash of the version in use of each of the user's files.
const IN_USE: &str = "in-use.json";

pub struct Registry {
    pub(super) runtime: Runtime,
    /// Changed only while `files` is held.
    pub(super) selection: Mutex<Arc<Selection>>,
    /// Where the crawl keeps versions and saved values.
    folder: PathBuf,
    /// Whether that folder may be written to.
    keeps: bool,
    pub(super) built_in: Mutex<Vec<Arc<Plugin>>>,
    /// Of two with one name, the later wins.
    pub(super) files: Mutex<Vec<Watched>>,
    saved: Mutex<BTreeMap<String, Arc<KvStore>>>,
    /// The names of plugins that were found but not loaded.
    left_out: Mutex<BTreeSet<String>>,
    lineup: Mutex<Arc<PluginSet>>,
}

impl Registry {
    /// For a crawl: the user's files as they are now. Writes nothing before [`Self::keep`].
    pub fn load(runtime: Runtime, selection: Selection, folder: &Path) -> Result<Self> {
        let kept = read_in_use(folder)?;
        let mut sources = Vec::new();
        for path in selection.files()? {
            let copies: Vec<_> = kept
                .iter()
                .filter(|(file, _)| file.starts_with(&path))
                .collect();
            if path.exists() || copies.is_empty() {
                sources.push((path.clone(), path));
                continue;
            }
            tracing::warn!(
                "{} is gone, so the crawl's own copy of it is used",
                path.display()
            );
            sources.extend(
                copies
                    .into_iter()
                    .map(|(file, hash)| (file.clone(), kept_path(folder, hash))),
            );
        }
        let registry = Self::assemble(runtime, selection, folder, true, sources)?;
        registry.check_names()?;
        Ok(registry)
    }

    /// For reading a crawl: today's shipped plugins, and the versions of the user's that it last used.
    pub fn as_kept(runtime: Runtime, selection: Selection, folder: &Path) -> Result<Self> {
        let sources = read_in_use(folder)?
            .into_iter()
            .map(|(file, hash)| (file, kept_path(folder, &hash)))
            .collect();
        Self::assemble(runtime, selection, folder, false, sources)
    }

    /// For steering a stopped crawl: the versions that it last used, whatever has become of the user's files.
    pub fn as_left(runtime: Runtime, selection: Selection, folder: &Path) -> Result<Self> {
        let kept = read_in_use(folder)?;
        let is_ours =
            |path: &PathBuf| read(path).is_ok_and(|bytes| shipped::name_of(&bytes).is_some());
        let ours = selection
            .files()?
            .into_iter()
            .filter(|path| kept.iter().all(|(file, _)| file != path));
        let mut sources: Vec<_> = ours
            .filter(is_ours)
            .map(|path| (path.clone(), path))
            .collect();
        sources.extend(
            kept.into_iter()
                .map(|(file, hash)| (file, kept_path(folder, &hash))),
        );
        Self::assemble(runtime, selection, folder, true, sources)
    }

    /// The same, for a command that only looks at the crawl, and so writes nothing.
    pub fn as_left_read_only(
        runtime: Runtime,
        selection: Selection,
        folder: &Path,
    ) -> Result<Self> {
        Ok(Self {
            keeps: false,
            ..Self::as_left(runtime, selection, folder)?
        })
    }

    fn assemble(
        runtime: Runtime,
        selection: Selection,
        folder: &Path,
        keeps: bool,
        sources: Vec<(PathBuf, PathBuf)>,
    ) -> Result<Self> {
        let (built_in, files, saved, left_out, lineup) = Default::default();
        let selection = Mutex::new(Arc::new(selection));
        let registry = Self {
            runtime,
            selection,
            folder: folder.into(),
            keeps,
            built_in,
            files,
            saved,
            left_out,
            lineup,
        };
        for (path, source) in sources {
            let mut watched = Watched::new(path);
            let loaded =
                read(&source).and_then(|bytes| registry.prepare(bytes, Some(&watched.path)));
            watched.current =
                loaded.with_context(|| format!("cannot load {}", watched.path.display()))?;
            lock(&registry.files).push(watched);
        }
        // A replaced one is still needed, for when its replacement is swapped for something else.
        for shipped in SHIPPED
            .iter()
            .filter(|shipped| registry.selection().loads(shipped))
        {
            let files = lock(&registry.files);
            let same_name = files
                .iter()
                .flat_map(|file| &file.current)
                .find(|plugin| plugin.name() == shipped.name);
            let plugin = match same_name.cloned() {
                Some(copy) if copy.shipped => Some(copy),
                Some(_) => registry
                    .prepare(shipped.bytes.into(), None)
                    .unwrap_or_default(),
                None => registry
                    .prepare(shipped.bytes.into(), None)
                    .with_context(|| format!("plugin {}", shipped.name))?,
            };
            lock(&registry.built_in).extend(plugin);
        }
        registry.publish(&lock(&registry.files));
        Ok(registry)
    }

    /// Compiles, configures and tries a version. `None` if the selection leaves it out.
    pub(super) fn prepare(
        &self,
        bytes: Vec<u8>,
        file: Option<&Path>,
    ) -> Result<Option<Arc<Plugin>>> {
        let selection = self.selection();
        let left_out = |name: &str, on_request: bool| {
            let among = |names: &[String]| names.iter().any(|listed| listed == name);
            among(&selection.disabled) || on_request && !among(&selection.requested)
        };
        if shipped::name_of(&bytes)
            .is_some_and(|shipped| left_out(shipped.name, shipped.when == LoadPolicy::Requested))
        {
            return Ok(None);
        }
        let mut plugin = Plugin::compile(&self.runtime, &bytes, file.map(Into::into))?;
        if left_out(
            plugin.name(),
            plugin.manifest.only_on_request && plugin.roles == [Role::Handler],
        ) {
            lock(&self.left_out).insert(plugin.name().into());
            return Ok(None);
        }
        plugin.configure(&selection.settings)?;
        // A version that is refused must leave the running one's values as they were.
        let saved = self.saved_of(plugin.name())?;
        plugin.saved = Arc::new(saved.scratch());
        Instance::start(&plugin).map_err(|fault| anyhow!("init failed: {fault}"))?;
        plugin.saved = saved;
        plugin.unkept = Mutex::new(self.keeps.then_some(bytes));
        Ok(Some(Arc::new(plugin)))
    }

    fn saved_of(&self, name: &str) -> Result<Arc<KvStore>> {
        let mut all = lock(&self.saved);
        if !all.contains_key(name) {
            all.insert(
                name.into(),
                Arc::new(KvStore::open(self.folder.join(format!("{name}.saved")))?),
            );
        }
        Ok(all[name].clone())
    }

    fn check_names(&self) -> Result<()> {
        let lineup = self.lineup();
        let loaded: Vec<_> = lineup.plugins().map(|plugin| plugin.name()).collect();
        let handlers: Vec<_> = lineup
            .in_role(Role::Handler)
            .map(|member| member.plugin.name())
            .collect();
        let selection = self.selection();
        let Selection {
            requested,
            disabled,
            disabled_before,
            settings,
            ..
        } = &*selection;
        if let Some(name) = requested
            .iter()
            .find(|name| !handlers.contains(&name.as_str()) && !disabled.contains(name))
        {
            let hint = suggestion(
                name,
                handlers
                    .iter()
                    .copied()
                    .chain(["pdf", "image", "css", "js"]),
            );
            bail!(
                "--types {name}: no handler has that name; give html, pdf, image, css, js or one from --plugins{hint}"
            );
        }
        for name in disabled
            .iter()
            .filter(|name| shipped_bytes(name).is_none() && !disabled_before.contains(name))
        {
            let hint = suggestion(name, loaded.iter().copied());
            ensure!(
                lock(&self.left_out).contains(name),
                "--disable {name}: no plugin has that name{hint}"
            );
        }
        let named = SHIPPED
            .iter()
            .filter(|shipped| selection.names(shipped))
            .map(|shipped| shipped.name.into());
        let unrequested =
            |name: &String| !loaded.contains(&name.as_str()) && !disabled.contains(name);
        for name in named
            .chain(lock(&self.left_out).clone())
            .filter(unrequested)
        {
            tracing::warn!("plugin {name} is used only on request; add --types {name}");
        }
        for (key, _) in settings {
            let name = key.split('.').next().unwrap_or_default();
            if !loaded.contains(&name) {
                tracing::warn!(
                    "{key} is set, but no plugin '{name}' is loaded; it will apply if one is swapped in"
                );
            }
        }
        Ok(())
    }

    pub(super) fn selection(&self) -> Arc<Selection> {
        lock(&self.selection).clone()
    }

    pub fn lineup(&self) -> Arc<PluginSet> {
        lock(&self.lineup).clone()
    }

    pub(super) fn publish(&self, files: &[Watched]) {
        let mut members: Vec<_> = lock(&self.built_in)
            .iter()
            .map(|plugin| PluginSlot {
                plugin: plugin.clone(),
                understudies: Vec::new(),
            })
            .collect();
        for file in files {
            let Some(plugin) = file.current.clone() else {
                continue;
            };
            let replaced = members
                .iter()
                .position(|member| member.plugin.name() == plugin.name());
            if replaced.is_some() && plugin.shipped && !file.is_on_trial() {
                continue;
            }
            let mut understudies: Vec<_> = file.earlier().cloned().collect();
            // Another's verdicts are no substitute for those of a filter that the crawl was started with.
            let stands_in = |_: &PluginSlot| file.is_newcomer() || !plugin.has(Role::Filter);
            if let Some(old) = replaced
                .map(|index| members.remove(index))
                .filter(stands_in)
            {
                understudies.extend([old.plugin].into_iter().chain(old.understudies));
            }
            understudies.retain(|old| old.hash != plugin.hash);
            members.push(PluginSlot {
                plugin,
                understudies,
            });
        }
        *lock(&self.lineup) = Arc::new(PluginSet::new(members));
    }

    /// Copies the versions in use into the crawl's folder, and records which of them are the user's.
    pub fn keep(&self) -> Result<()> {
        if !self.keeps {
            return Ok(());
        }
        let _one_at_a_time = lock(&self.files);
        let lineup = self.lineup();
        for plugin in lineup.plugins() {
            let path = kept_path(&self.folder, &plugin.hash);
            if let Some(bytes) = lock(&plugin.unkept).take().filter(|_| !path.exists()) {
                disk::replace(&path, &bytes)?;
            }
        }
        let own = lineup.plugins().filter(|plugin| !plugin.shipped);
        let in_use: Vec<_> = own
            .filter_map(|plugin| Some((plugin.file.as_ref()?, &plugin.hash)))
            .collect();
        disk::replace(
            &self.folder.join(IN_USE),
            &serde_json::to_vec_pretty(&in_use)?,
        )
    }

    /// Writes what the plugins have saved since the last time.
    pub fn persist(&self) -> Result<()> {
        lock(&self.saved)
            .values()
            .filter(|_| self.keeps)
            .try_for_each(|saved| saved.persist())
    }
}

fn kept_path(folder: &Path, hash: &str) -> PathBuf {
    folder.join(format!("{hash}.wasm"))
}

fn read_in_use(folder: &Path) -> Result<Vec<(PathBuf, String)>> {
    let path = folder.join(IN_USE);
    let Some(json) = disk::read_if_exists(&path)? else {
        return Ok(Vec::new());
    };
    serde_json::from_slice(&json).with_context(|| {
        format!(
            "{} is damaged; delete it and give --plugins",
            path.display()
        )
    })
}
