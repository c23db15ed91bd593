//! Small files, read and replaced whole, and large ones kept out of the system's cache.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};

pub fn read_if_exists(path: &Path) -> Result<Option<Vec<u8>>> {
    match std::fs::read(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some).with_context(|| format!("cannot read {}", path.display())),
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

/// Takes what is synced of a file's first bytes out of the system's cache. It is for what is seldom read again and
/// would crowd out the state. Besides, writing into memory that was just given back costs less.
pub fn uncache(_file: &File, _length: u64) {
    #[cfg(target_os = "linux")]
    if let Some(length) = std::num::NonZero::new(_length) {
        let _ = rustix::fs::fadvise(_file, 0, Some(length), rustix::fs::Advice::DontNeed);
    }
}
