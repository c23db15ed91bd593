//! A file that is written under another name until it is whole, so a failed export leaves an earlier one as it was.

use std::ffi::OsString;
use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crawlhost_util::format::clip;
use tempfile::NamedTempFile;

const RANDOM_BYTES: usize = 8;
const SUFFIX: &str = ".crawlhost-part";

/// Each has a name of its own, and is locked while it is written. Dropping it removes it.
pub struct TempOutput {
    pub file: NamedTempFile,
    path: PathBuf,
}

impl TempOutput {
    /// It has the permissions of the file that it is to replace.
    pub fn of(path: &Path) -> io::Result<Self> {
        let kept = path.metadata().map(|about| about.permissions()).ok();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let prefix = OsString::from(format!(".{}.", clip(&name, 100)));
        let mut builder = tempfile::Builder::new();
        builder
            .prefix(&prefix)
            .rand_bytes(RANDOM_BYTES)
            .suffix(SUFFIX);
        builder.permissions(
            kept.clone()
                .unwrap_or_else(|| Permissions::from_mode(0o666)),
        );
        let file = builder.tempfile_in(folder_of(path))?;
        // Some file systems have no locks or no permissions, and can still take an export.
        let _ = file.as_file().try_lock();
        if let Some(permissions) = kept {
            let _ = file.as_file().set_permissions(permissions);
        }
        Ok(Self {
            file,
            path: path.into(),
        })
    }

    pub fn finish(self) -> io::Result<()> {
        self.file
            .persist(&self.path)
            .map(drop)
            .map_err(|failure| failure.error)
    }

    /// Removes the drafts in a folder that killed exports left behind.
    pub fn sweep(folder: &Path) {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name();
            let is_draft = name
                .to_str()
                .is_some_and(|name| name.starts_with('.') && name.ends_with(SUFFIX));
            if is_draft && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok()) {
                let _ = std::fs::remove_file(entry.path());
            }
        }
    }
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}
