//! Where the archive's files are: in a folder, and with `--store` also on a shelf that has the older ones.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use crawlhost_model::link::CaptureLocation;

use crate::Codec;

pub trait ReadSeek: Read + Seek + Send {}
impl<T: Read + Seek + Send> ReadSeek for T {}

/// Finished files, by name. A failure is tried again for as long as `patience`.
pub trait RemoteFiles: Send + Sync {
    /// With their sizes.
    fn list(&self, patience: Duration) -> Result<Vec<(String, u64)>>;
    fn open(&self, name: &str, patience: Duration) -> Result<Option<ArchiveFile>>;
    /// `None` removes it.
    fn replace(&self, name: &str, with: Option<&Path>, patience: Duration) -> Result<()>;
}

pub struct ArchiveFile {
    /// A URL if it is on the shelf.
    pub path: PathBuf,
    pub medium: Box<dyn ReadSeek>,
    pub len: u64,
}

impl ArchiveFile {
    pub fn file(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        Ok(Self {
            path: path.into(),
            len: file.metadata()?.len(),
            medium: Box::new(file),
        })
    }
}

#[derive(Clone)]
pub struct Archive {
    pub folder: PathBuf,
    shelf: Option<Arc<dyn RemoteFiles>>,
    patience: Duration,
}

pub fn file_name(number: u32, codec: Codec) -> String {
    format!("crawl-{number:05}.{}", codec.extension())
}

pub fn file_number(name: &str) -> Option<u32> {
    let number = name
        .strip_prefix("crawl-")?
        .split('.')
        .next()?
        .parse()
        .ok()?;
    Codec::ALL
        .iter()
        .any(|codec| file_name(number, *codec) == name)
        .then_some(number)
}

impl Archive {
    pub fn new(folder: &Path, shelf: Option<Arc<dyn RemoteFiles>>) -> Self {
        Self {
            folder: folder.into(),
            shelf,
            patience: Duration::from_secs(60),
        }
    }

    pub fn with_patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    pub fn has_shelf(&self) -> bool {
        self.shelf.is_some()
    }

    pub fn only_local(self) -> Self {
        Self {
            shelf: None,
            ..self
        }
    }

    pub(super) fn open(&self, number: u32) -> Result<(ArchiveFile, Codec)> {
        for codec in Codec::ALL {
            let path = self.folder.join(file_name(number, codec));
            match ArchiveFile::file(&path) {
                Err(error)
                    if matches!(
                        error.kind(),
                        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
                    ) => {}
                opened => {
                    return Ok((
                        opened.with_context(|| format!("cannot read {}", path.display()))?,
                        codec,
                    ));
                }
            }
        }
        for (shelf, codec) in self
            .shelf
            .iter()
            .flat_map(|shelf| Codec::ALL.map(|codec| (shelf, codec)))
        {
            if let Some(opened) = shelf.open(&file_name(number, codec), self.patience)? {
                return Ok((opened, codec));
            }
        }
        anyhow::bail!(
            "{} is missing",
            self.folder.join(file_name(number, Codec::Gzip)).display()
        )
    }

    /// The names and sizes of the files in the folder, by number.
    pub fn local_files(&self) -> Result<BTreeMap<u32, (String, u64)>> {
        let mut files = BTreeMap::new();
        for entry in self
            .folder
            .read_dir()
            .with_context(|| format!("cannot read {}", self.folder.display()))?
        {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            // One that is gone by now was moved to the shelf.
            files.extend(
                file_number(&name)
                    .zip(entry.metadata().ok())
                    .map(|(n, about)| (n, (name, about.len()))),
            );
        }
        Ok(files)
    }

    /// The sizes of all files, by number.
    pub(super) fn files(&self) -> Result<BTreeMap<u32, u64>> {
        let local = self.local_files()?;
        let shelved = self
            .shelf
            .as_ref()
            .map(|shelf| shelf.list(self.patience))
            .transpose()?
            .unwrap_or_default();
        let all = shelved.into_iter().chain(local.into_values());
        Ok(all
            .filter_map(|(name, size)| Some((file_number(&name)?, size)))
            .collect())
    }

    pub fn size(&self) -> Result<u64> {
        Ok(self.files()?.values().sum())
    }

    /// Whether it is at least as long as the state believes.
    pub fn reaches(&self, end: CaptureLocation) -> bool {
        end.offset == 0
            || self
                .open(end.file)
                .is_ok_and(|(opened, _)| opened.len >= end.offset.into())
    }

    /// Puts `with` in the place of a file, wherever that is, or with `None` removes it.
    pub(super) fn replace(&self, name: &str, with: Option<&Path>) -> Result<()> {
        let path = self.folder.join(name);
        self.shelf
            .iter()
            .try_for_each(|shelf| shelf.replace(name, with, self.patience))?;
        match (with, path.exists()) {
            (Some(new), true) => std::fs::rename(new, path)?,
            (Some(new), false) => std::fs::remove_file(new)?,
            (None, true) => std::fs::remove_file(path)?,
            (None, false) => {}
        }
        Ok(File::open(&self.folder)?.sync_all()?)
    }
}

/// In an I/O error, it says that the shelf failed, and not that the bytes are damaged.
#[derive(Debug)]
pub struct StoreUnavailable(pub anyhow::Error);

impl std::fmt::Display for StoreUnavailable {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:#}", self.0)
    }
}

impl std::error::Error for StoreUnavailable {}
