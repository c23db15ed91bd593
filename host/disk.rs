//! Small files, read and replaced whole.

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
