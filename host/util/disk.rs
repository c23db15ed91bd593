//! Small files, read and replaced whole, and large ones kept out of the system's cache.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};

pub fn read_if_exists(path: &Path) -> Result<Option<Vec<u8>>> {
    match std::fs::read(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other
            .map(Some)
            .with_context(|| format!("cannot read {}", path.display())),
    }
}

/// After a crash the file has either its old content or its new.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let scratch = path.with_added_extension("new");
    let write = || {
        let mut file = File::create(&scratch)?;
        file.write_all(content)?;
        file.sync_data()?;
        std::fs::rename(&scratch, path)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

pub fn require_room(folder: &Path, bytes: u64) -> Result<()> {
    // Root may use the blocks that a file system reserves.
    let free = |disk: rustix::fs::StatVfs| {
        let blocks = if rustix::process::geteuid().is_root() {
            disk.f_bfree
        } else {
            disk.f_bavail
        };
        (disk.f_blocks > 0).then_some(blocks.saturating_mul(disk.f_frsize))
    };
    if rustix::fs::statvfs(folder)
        .ok()
        .and_then(free)
        .is_some_and(|free| free < bytes)
    {
        let full = std::io::Error::from(rustix::io::Errno::NOSPC);
        return Err(full).with_context(|| format!("cannot write to {}", folder.display()));
    }
    Ok(())
}

/// With all that is in it. `to` must not exist.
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

/// Takes what is synced of a file's first bytes out of the system's cache. It is for what is seldom read again and
/// would crowd out the state. Besides, writing into memory that was just given back costs less.
pub fn uncache(_file: &File, _length: u64) {
    #[cfg(target_os = "linux")]
    if let Some(length) = std::num::NonZero::new(_length) {
        let _ = rustix::fs::fadvise(_file, 0, Some(length), rustix::fs::Advice::DontNeed);
    }
}
