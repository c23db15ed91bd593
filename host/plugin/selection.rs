//! Which plugins the user asked for, and where their bytes are.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use crate::shipped::{self, LoadPolicy, SHIPPED, Shipped};

const MAX_FILE_BYTES: u64 = 256 << 20;

/// The options that choose and configure plugins.
#[derive(Clone, Default)]
pub struct Selection {
    /// The files, directories and names of shipped plugins in `--plugins`.
    pub plugins: Vec<PathBuf>,
    /// The names in `--disable`.
    pub disabled: Vec<String>,
    /// The names that were disabled in an earlier run. Their files may be gone by now.
    pub disabled_before: Vec<String>,
    /// The handlers in `--types`, which are used even if they are only on request.
    pub requested: Vec<String>,
    /// The settings of all plugins, as `(PLUGIN.KEY, VALUE)`.
    pub settings: Vec<(String, String)>,
    /// Whether the crawl sends credentials.
    pub is_signed_in: bool,
    /// Whether the plugins are for an export.
    pub is_export: bool,
}

impl Selection {
    /// Whether `--plugins` names a shipped plugin.
    pub(crate) fn lists(&self, shipped: &Shipped) -> bool {
        self.plugins
            .iter()
            .any(|path| path.as_os_str() == shipped.name)
    }

    fn configures(&self, shipped: &Shipped) -> bool {
        let mut owners = self
            .settings
            .iter()
            .filter_map(|(key, _)| key.split_once('.'));
        owners.any(|(name, _)| name == shipped.name)
    }

    pub(crate) fn disables(&self, name: &str) -> bool {
        self.disabled.iter().any(|disabled| disabled == name)
    }

    /// Whether a shipped plugin is a candidate for loading. [`Self::excludes`] has the last word.
    pub(crate) fn may_load(&self, shipped: &Shipped) -> bool {
        match shipped.policy {
            LoadPolicy::Always | LoadPolicy::Requested => true,
            LoadPolicy::Named => self.lists(shipped),
            LoadPolicy::SignedIn => self.is_signed_in || self.lists(shipped),
            LoadPolicy::Configured => self.configures(shipped) || self.lists(shipped),
            LoadPolicy::Exporting => self.is_export || self.lists(shipped),
        }
    }

    /// Whether a plugin is left out, because it is disabled or needs a request that it lacks.
    pub(crate) fn excludes(&self, name: &str, only_on_request: bool) -> bool {
        let is_requested = self.requested.iter().any(|requested| requested == name);
        self.disables(name) || (only_on_request && !is_requested)
    }

    /// Returns every file that is named or is in a named directory. Within a directory, the newest
    /// comes last.
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for path in self.plugins.iter().filter(|path| !is_shipped(path)) {
            if path.is_dir() {
                files.extend(wasm_files_in(path)?);
            } else {
                files.push(path.clone());
            }
        }
        let mut seen = HashSet::new();
        files.retain(|path| seen.insert(path.clone()));
        Ok(files)
    }
}

/// Lists a directory's `.wasm` files, oldest first and without hidden ones.
fn wasm_files_in(dir: &Path) -> Result<Vec<PathBuf>> {
    let entries = dir
        .read_dir()
        .with_context(|| format!("cannot read the folder {}", dir.display()))?;
    let mut files: Vec<_> = entries
        .flatten()
        .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
        .map(|entry| entry.path())
        .filter(|path| {
            path.extension()
                .is_some_and(|extension| extension == "wasm")
        })
        .collect();
    files.sort_by_cached_key(|path| {
        let modified = path.metadata().and_then(|metadata| metadata.modified());
        (modified.ok(), path.clone())
    });
    Ok(files)
}

/// Whether an item of `--plugins` is the name of a shipped plugin, and not a path.
pub fn is_shipped(source: impl AsRef<Path>) -> bool {
    shipped::find_by_name(source.as_ref()).is_some()
}

/// Returns the bytes of a shipped plugin if `source` names one, and otherwise those of the file.
pub fn read_source(source: &Path) -> Result<Vec<u8>> {
    match shipped::find_by_name(source) {
        Some(shipped) => Ok(shipped.bytes.into()),
        None => read_file(source),
    }
}

pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let metadata = path.metadata().map_err(|error| {
        let names: Vec<_> = SHIPPED.iter().map(|shipped| shipped.name).collect();
        anyhow!("{error}; give a .wasm file, or one of {}", names.join(", "))
    })?;
    ensure!(
        !metadata.is_dir(),
        "it is a folder; give the .wasm file in it, which `crawlhost plugin build` makes"
    );
    ensure!(
        metadata.is_file() && metadata.len() <= MAX_FILE_BYTES,
        "it is not a file of at most 256 MiB"
    );
    Ok(std::fs::read(path)?)
}
