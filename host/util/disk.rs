//! File helpers: whole-file reads, atomic writes, free space and the page cache.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};

/// Reads a whole file, or returns `None` if there is no such file.
pub fn read_if_exists(path: &Path) -> Result<Option<Vec<u8>>> {
    match std::fs::read(path) {
        Ok(content) => Ok(Some(content)),
        Err(error) if is_missing(&error) => Ok(None),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}

/// Whether an error says that a path does not exist.
pub fn is_missing(error: &std::io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// Writes a file atomically: after a crash it has either its old content or its new.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let temp_path = path.with_added_extension("new");
    let write = || {
        let mut file = File::create(&temp_path)?;
        file.write_all(content)?;
        file.sync_data()?;
        std::fs::rename(&temp_path, path)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Like [`replace`], for a file that may be lost in a power cut.
pub fn replace_without_sync(path: &Path, content: &[u8]) -> Result<()> {
    let temp_path = path.with_added_extension("new");
    std::fs::write(&temp_path, content)
        .and_then(|()| std::fs::rename(&temp_path, path))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Fails with `ENOSPC` if the file system of `folder` is known to have fewer than `bytes` free.
pub fn require_free_space(folder: &Path, bytes: u64) -> Result<()> {
    if free_bytes(folder).is_some_and(|free| free < bytes) {
        let full = std::io::Error::from(rustix::io::Errno::NOSPC);
        return Err(full).with_context(|| format!("cannot write to {}", folder.display()));
    }
    Ok(())
}

/// Returns the space that this process may still use, or `None` if the file system does not say.
fn free_bytes(folder: &Path) -> Option<u64> {
    let stats = rustix::fs::statvfs(folder).ok()?;
    if stats.f_blocks == 0 {
        return None;
    }
    // Root may use the blocks that a file system reserves.
    let is_root = rustix::process::geteuid().is_root();
    let blocks = if is_root {
        stats.f_bfree
    } else {
        stats.f_bavail
    };
    Some(blocks.saturating_mul(stats.f_frsize))
}

/// Adds up the sizes of the files in a folder and below it, as far as they can be read.
pub fn folder_size(folder: &Path) -> u64 {
    let size = |entry: std::fs::DirEntry| match entry.metadata() {
        Ok(metadata) if metadata.is_dir() => folder_size(&entry.path()),
        Ok(metadata) => metadata.len(),
        Err(_) => 0,
    };
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.map(size).sum()
}

/// Copies a folder recursively. `to` must not exist.
pub fn copy_folder(from: &Path, to: &Path) -> std::io::Result<()> {
    std::fs::create_dir(to)?;
    for entry in from.read_dir()? {
        let entry = entry?;
        let copy = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            copy_folder(&entry.path(), &copy)?;
        } else {
            // Not `fs::copy`, which would give the copy of a read-only file the same mode.
            std::io::copy(&mut File::open(entry.path())?, &mut File::create(copy)?)?;
        }
    }
    Ok(())
}

/// Evicts the first `length` bytes of a file from the page cache, as far as they are synced.
///
/// Use it for data that is seldom read again and would crowd out the state. Writing into memory
/// that was just freed is also cheaper.
pub fn evict_from_cache(file: &File, length: u64) {
    if let Some(length) = std::num::NonZero::new(length) {
        crate::os::advise_not_needed(file, length);
    }
}
