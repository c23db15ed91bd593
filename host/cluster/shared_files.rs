//! The files that settings name: plugins and blocklists.
//!
//! Every node must use the same ones, so each is copied to `shared/HASH-NAME`, in the store and in
//! each node's folder.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use crawlhost_engine::config::Options;
use crawlhost_engine::crawl_dir::CrawlDir;
use crawlhost_plugin::{Selection, is_shipped};
use crawlhost_util::disk;
use sha2::{Digest, Sha256};

const FOLDER: &str = "shared";

/// A file, under the name that its copies have.
pub struct SharedFile {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl SharedFile {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes =
            std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let hash = data_encoding::HEXLOWER.encode(&Sha256::digest(&bytes)[..8]);
        let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | '_');
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        let name = format!(
            "{FOLDER}/{hash}-{}",
            file_name.replace(|c| !is_plain(c), "_")
        );
        Ok(Self { name, bytes })
    }
}

/// A list of plugins can also have the names of shipped ones, and an empty path that clears it.
fn is_file(path: &Path) -> bool {
    !path.as_os_str().is_empty() && !is_shipped(path)
}

pub fn paths_in(options: &mut Options) -> impl Iterator<Item = &mut PathBuf> {
    let paths = options.plugins.iter_mut().chain(&mut options.blocklist);
    paths.filter(|path| is_file(path))
}

/// The name of a copy, within the store or within a folder.
pub fn name_of(copy: &Path) -> String {
    format!(
        "{FOLDER}/{}",
        copy.file_name().unwrap_or_default().to_string_lossy()
    )
}

fn split_name(copy: &Path) -> (&str, &str) {
    let name = copy
        .file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default();
    name.split_once('-').unwrap_or(("", name))
}

pub fn hash_of(copy: &Path) -> &str {
    split_name(copy).0
}

/// The name that the user's file had.
pub fn original_name_of(copy: &Path) -> &str {
    split_name(copy).1
}

/// Makes sure that the folder has its copy of a shared file, and returns the path of that.
pub fn download(shared: &Path, dir: &CrawlDir) -> Result<PathBuf> {
    if !is_file(shared) {
        return Ok(shared.into());
    }
    let name = name_of(shared);
    let path = std::path::absolute(dir.root.join(&name))?;
    ensure!(
        path.exists() || dir.copy_from_store(&name)?,
        "{} is missing",
        dir.require_store()?.bucket.url_of(&name)
    );
    Ok(path)
}

/// Copies the user's files into the folder, and points the options at the copies.
pub fn copy_into(dir: &CrawlDir, options: &mut Options) -> Result<()> {
    // A folder of plugins stands for the files in it.
    let selection = Selection {
        plugins: options.plugins.clone(),
        ..Selection::default()
    };
    let files = selection.files()?;
    options.plugins.retain(|path| !is_file(path));
    options
        .plugins
        .extend(files.into_iter().filter(|path| is_file(path)));

    std::fs::create_dir_all(dir.root.join(FOLDER))?;
    for path in paths_in(options) {
        let file = SharedFile::read(path)?;
        *path = std::path::absolute(dir.root.join(file.name))?;
        disk::replace(path, &file.bytes)?;
    }
    Ok(())
}
