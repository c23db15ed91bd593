//! Writes a file under a temporary name until it is complete, so that a failed export leaves an
//! earlier one intact.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crawlhost_util::format::clip;
use tempfile::NamedTempFile;

const RANDOM_BYTES: usize = 8;
const SUFFIX: &str = ".crawlhost-part";

/// A temporary file that will replace another. It has a unique name, is locked while it is written,
/// and is removed if it is dropped.
pub struct TempOutput {
    pub file: NamedTempFile,
    destination: PathBuf,
}

impl TempOutput {
    /// Creates a temporary file next to `destination`, with the permissions of that file if it
    /// exists.
    pub fn create(destination: &Path) -> io::Result<Self> {
        let existing = destination.metadata().ok();
        let permissions = match &existing {
            Some(metadata) => metadata.permissions(),
            None => Permissions::from_mode(0o666),
        };
        let name = destination
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let file = tempfile::Builder::new()
            .prefix(&format!(".{}.", clip(&name, 100)))
            .rand_bytes(RANDOM_BYTES)
            .suffix(SUFFIX)
            .permissions(permissions.clone())
            .tempfile_in(folder_of(destination))?;
        // Some file systems have no locks or no permissions, and can still take an export.
        let _ = file.as_file().try_lock();
        if existing.is_some() {
            // The umask may have cleared some bits.
            let _ = file.as_file().set_permissions(permissions);
        }
        Ok(Self {
            file,
            destination: destination.into(),
        })
    }

    /// Renames the file to its destination.
    pub fn persist(self) -> io::Result<()> {
        self.file.persist(&self.destination)?;
        Ok(())
    }

    /// Removes the temporary files that killed exports have left in a folder.
    pub fn remove_abandoned(folder: &Path) {
        let Ok(entries) = folder.read_dir() else {
            return;
        };
        for entry in entries.flatten() {
            let name = entry.file_name();
            let is_temporary = name
                .to_str()
                .is_some_and(|name| name.starts_with('.') && name.ends_with(SUFFIX));
            if is_temporary && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok()) {
                let _ = std::fs::remove_file(entry.path());
            }
        }
    }
}

/// Returns the folder that a file is in, which is `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}
