//! Finds the archive's files: in a local folder, and with `--store` also in an object store, which
//! has the older ones.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use crawlhost_model::link::CaptureLocation;
use crawlhost_util::disk;

use crate::codec::Codec;
use crate::error::FileMissing;

pub trait ReadSeek: Read + Seek + Send {}
impl<T: Read + Seek + Send> ReadSeek for T {}

/// The finished archive files in an object store. Each method retries failures for `retry_for`.
pub trait RemoteFiles: Send + Sync {
    /// Lists the files' names and sizes.
    fn list(&self, retry_for: Duration) -> Result<Vec<(String, u64)>>;

    /// Opens a file, or returns `None` if it does not exist.
    fn open(&self, name: &str, retry_for: Duration) -> Result<Option<ArchiveFile>>;

    /// Uploads the local file `with` under this name, or removes the file if `with` is `None`.
    fn replace(&self, name: &str, with: Option<&Path>, retry_for: Duration) -> Result<()>;
}

/// An open file, local or remote.
pub struct ArchiveFile {
    /// The file's path, or its URL if it is remote.
    pub path: PathBuf,
    pub reader: Box<dyn ReadSeek>,
    pub len: u64,
}

impl ArchiveFile {
    pub fn open_local(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        Ok(Self {
            path: path.into(),
            len: file.metadata()?.len(),
            reader: Box::new(file),
        })
    }
}

/// A crawl's numbered WARC files. A local file takes precedence over a remote one.
#[derive(Clone)]
pub struct Archive {
    pub folder: PathBuf,
    remote: Option<Arc<dyn RemoteFiles>>,
    retry_for: Duration,
}

pub fn file_name(number: u32, codec: Codec) -> String {
    format!("crawl-{number:05}.{}", codec.extension())
}

/// Returns the number in an archive file's name, or `None` for any other name.
pub fn file_number(name: &str) -> Option<u32> {
    let (digits, _) = name.strip_prefix("crawl-")?.split_once('.')?;
    let number = digits.parse().ok()?;
    let is_exact = Codec::ALL
        .iter()
        .any(|codec| file_name(number, *codec) == name);
    is_exact.then_some(number)
}

impl Archive {
    pub fn new(folder: &Path, remote: Option<Arc<dyn RemoteFiles>>) -> Self {
        Self {
            folder: folder.into(),
            remote,
            retry_for: Duration::from_secs(60),
        }
    }

    /// Sets how long a failed request to the object store is retried.
    pub fn with_retry_for(self, retry_for: Duration) -> Self {
        Self { retry_for, ..self }
    }

    /// Whether some files may be in an object store.
    pub fn has_remote(&self) -> bool {
        self.remote.is_some()
    }

    /// Returns the same archive without its object store.
    pub fn only_local(self) -> Self {
        Self {
            remote: None,
            ..self
        }
    }

    /// Opens a file by its number, wherever it is and whichever codec it has.
    pub(super) fn open(&self, number: u32) -> Result<(ArchiveFile, Codec)> {
        for codec in Codec::ALL {
            let path = self.folder.join(file_name(number, codec));
            match ArchiveFile::open_local(&path) {
                Ok(file) => return Ok((file, codec)),
                Err(error) if disk::is_missing(&error) => {}
                Err(error) => {
                    return Err(error).with_context(|| format!("cannot read {}", path.display()));
                }
            }
        }
        if let Some(remote) = &self.remote {
            for codec in Codec::ALL {
                if let Some(file) = remote.open(&file_name(number, codec), self.retry_for)? {
                    return Ok((file, codec));
                }
            }
        }
        let path = self.folder.join(file_name(number, Codec::Gzip));
        Err(FileMissing { path }.into())
    }

    /// Lists the names and sizes of the local files, by number.
    pub fn local_files(&self) -> Result<BTreeMap<u32, (String, u64)>> {
        let entries = self
            .folder
            .read_dir()
            .with_context(|| format!("cannot read {}", self.folder.display()))?;
        let mut files = BTreeMap::new();
        for entry in entries {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            // A file that is gone by now has been moved to the object store.
            if let Some(number) = file_number(&name)
                && let Ok(metadata) = entry.metadata()
            {
                files.insert(number, (name, metadata.len()));
            }
        }
        Ok(files)
    }

    /// Lists the sizes of all files, local and remote, by number.
    pub fn file_sizes(&self) -> Result<BTreeMap<u32, u64>> {
        let local = self.local_files()?;
        let remote = match &self.remote {
            Some(remote) => remote.list(self.retry_for)?,
            None => Vec::new(),
        };
        let all = remote.into_iter().chain(local.into_values());
        Ok(all
            .filter_map(|(name, size)| Some((file_number(&name)?, size)))
            .collect())
    }

    /// Returns the total size of all files.
    pub fn size(&self) -> Result<u64> {
        Ok(self.file_sizes()?.values().sum())
    }

    /// Whether the file that `end` names is at least that long.
    pub fn reaches(&self, end: CaptureLocation) -> bool {
        end.offset == 0
            || self
                .open(end.file)
                .is_ok_and(|(file, _)| file.len >= end.offset.into())
    }

    /// Replaces a file, wherever it is, by moving `with` there. Removes it if `with` is `None`.
    pub(super) fn replace(&self, name: &str, with: Option<&Path>) -> Result<()> {
        if let Some(remote) = &self.remote {
            remote.replace(name, with, self.retry_for)?;
        }
        let path = self.folder.join(name);
        let is_local = path.exists();
        match with {
            Some(new) if is_local => std::fs::rename(new, path)?,
            Some(new) => std::fs::remove_file(new)?,
            None if is_local => std::fs::remove_file(path)?,
            None => {}
        }
        File::open(&self.folder)?.sync_all()?;
        Ok(())
    }
}
