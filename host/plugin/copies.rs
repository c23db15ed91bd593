//! The copies of its plugins that a crawl stores, so that it does not depend on the user's files.
//!
//! Each version is in `HASH.wasm`. `in-use.json` lists the user's files, each with the hash of its
//! version in use.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use crawlhost_util::disk;
use crawlhost_util::sync::lock;

use crate::set::PluginSet;

const IN_USE_FILE: &str = "in-use.json";

/// One of the user's plugin files, and where to read its bytes.
#[derive(Clone)]
pub struct Source {
    /// The path that the user gave, which is watched for changes.
    pub path: PathBuf,
    /// Either `path` or the crawl's copy.
    pub read_from: PathBuf,
}

impl Source {
    /// Returns a source that is read from the user's file itself.
    pub fn original(path: PathBuf) -> Self {
        Self {
            read_from: path.clone(),
            path,
        }
    }
}

/// Returns the crawl's copy of each of the user's files that it last used.
pub fn list(dir: &Path) -> Result<Vec<Source>> {
    let path = dir.join(IN_USE_FILE);
    let Some(json) = disk::read_if_exists(&path)? else {
        return Ok(Vec::new());
    };
    let in_use: Vec<(PathBuf, String)> = serde_json::from_slice(&json).with_context(|| {
        format!(
            "{} is damaged; delete it and give --plugins",
            path.display()
        )
    })?;
    let sources = in_use.into_iter().map(|(path, hash)| Source {
        path,
        read_from: copy_path(dir, &hash),
    });
    Ok(sources.collect())
}

/// Stores the versions that have no copy yet, and records which of them are the user's.
pub fn store(dir: &Path, plugins: &PluginSet) -> Result<()> {
    let mut in_use = Vec::new();
    for plugin in plugins.plugins() {
        let path = copy_path(dir, &plugin.hash);
        let bytes = lock(&plugin.bytes_to_store).take();
        if let Some(bytes) = bytes
            && !path.exists()
        {
            disk::replace(&path, &bytes)?;
        }
        if !plugin.shipped
            && let Some(file) = &plugin.file
        {
            in_use.push((file, &plugin.hash));
        }
    }
    disk::replace(&dir.join(IN_USE_FILE), &serde_json::to_vec_pretty(&in_use)?)
}

fn copy_path(dir: &Path, hash: &str) -> PathBuf {
    dir.join(format!("{hash}.wasm"))
}
