//! Which plugins the user asked for, and their bytes.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use crate::shipped::{LoadPolicy, SHIPPED, Shipped, shipped_bytes};

const MAX_FILE_BYTES: u64 = 256 << 20;

/// What the user asked for.
#[derive(Clone, Default)]
pub struct Selection {
    /// Files, folders and the names of shipped plugins.
    pub plugins: Vec<PathBuf>,
    pub disabled: Vec<String>,
    /// Those of them that were disabled in an earlier run, and whose files may be gone since.
    pub disabled_before: Vec<String>,
    /// Handlers to use although they are only on request.
    pub requested: Vec<String>,
    /// `(PLUGIN.KEY, VALUE)`.
    pub settings: Vec<(String, String)>,
    /// The crawl sends credentials.
    pub is_signed_in: bool,
}

impl Selection {
    pub(super) fn names(&self, shipped: &Shipped) -> bool {
        self.plugins
            .iter()
            .any(|path| path.as_os_str() == shipped.name)
    }

    pub(super) fn loads(&self, shipped: &Shipped) -> bool {
        match shipped.when {
            LoadPolicy::Always | LoadPolicy::Requested => true,
            LoadPolicy::Named => self.names(shipped),
            LoadPolicy::SignedIn => self.is_signed_in || self.names(shipped),
        }
    }

    /// Every file that is named or lies in a named folder. Within a folder, the newest comes last.
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for path in self.plugins.iter().filter(|path| !is_shipped(path)) {
            if !path.is_dir() {
                files.push(path.clone());
                continue;
            }
            let entries = path
                .read_dir()
                .with_context(|| format!("cannot read the folder {}", path.display()))?;
            let visible = entries
                .flatten()
                .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
            let is_wasm = |path: &PathBuf| {
                path.extension()
                    .is_some_and(|extension| extension == "wasm")
            };
            let mut found: Vec<_> = visible.map(|entry| entry.path()).filter(is_wasm).collect();
            found.sort_by_cached_key(|path| {
                (
                    path.metadata().and_then(|about| about.modified()).ok(),
                    path.clone(),
                )
            });
            files.extend(found);
        }
        let mut seen = std::collections::HashSet::new();
        files.retain(|path| seen.insert(path.clone()));
        Ok(files)
    }
}

/// Whether a word of `--plugins` is the name of a shipped plugin, and not a path.
pub fn is_shipped(source: impl AsRef<Path>) -> bool {
    source.as_ref().to_str().and_then(shipped_bytes).is_some()
}

/// Of a file, or of a shipped plugin.
pub fn bytes_of(source: &Path) -> Result<Vec<u8>> {
    source
        .to_str()
        .and_then(shipped_bytes)
        .map_or_else(|| read(source), |bytes| Ok(bytes.into()))
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let shipped = || {
        SHIPPED
            .iter()
            .map(|shipped| shipped.name)
            .collect::<Vec<_>>()
            .join(", ")
    };
    let about = path
        .metadata()
        .map_err(|error| anyhow!("{error}; give a .wasm file, or one of {}", shipped()))?;
    ensure!(
        about.is_file() && about.len() <= MAX_FILE_BYTES,
        "it is not a file of at most 256 MiB"
    );
    Ok(std::fs::read(path)?)
}
