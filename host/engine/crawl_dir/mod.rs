//! The layout of a crawl's folder, its format version and its lock.

mod read_only;
mod stored;

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use crawlhost_archive::Archive;
use crawlhost_store::RemoteStore;
use crawlhost_util::disk;

use crate::config::Options;

/// Each format only adds to the one before, so an older folder needs no more than its number changed.
const FORMAT: u32 = 2;
const FORMAT_PREFIX: &str = "crawlhost crawl, format ";

#[derive(Clone)]
pub struct CrawlDir {
    pub root: PathBuf,
    /// Set by [`Self::with_store`].
    pub depot: Option<Arc<RemoteStore>>,
    /// Set by [`Self::read_only`]: the temporary folder that takes whatever would be written.
    stand_in: Option<PathBuf>,
}

/// Held for as long as a process may write to the folder. The system lets go of it if the process dies.
pub struct Lock {
    _file: File,
}

impl CrawlDir {
    pub fn new(root: Option<&Path>) -> Self {
        Self {
            root: root.unwrap_or(Path::new("crawl")).into(),
            depot: None,
            stand_in: None,
        }
    }

    /// Lets the archive be read from the store too, if the crawl has one.
    pub fn with_store(self, options: &Options) -> Result<Self> {
        // The client for S3 looks for a default.
        crawlhost_fetch::install_crypto();
        let url = options
            .store
            .as_deref()
            .filter(|url| !url.is_empty() && self.depot.is_none());
        Ok(Self {
            depot: url
                .map(RemoteStore::open)
                .transpose()?
                .map(Arc::new)
                .or(self.depot),
            ..self
        })
    }

    pub fn archive(&self) -> Archive {
        Archive::new(
            &self.root.join("archive"),
            self.depot.clone().map(|depot| depot as _),
        )
    }

    pub fn archive_location(&self) -> String {
        self.depot
            .as_ref()
            .map_or(self.archive().folder.display().to_string(), |depot| {
                depot.bucket.url_of("archive")
            })
    }

    pub fn journal(&self) -> PathBuf {
        self.root.join("journal.jsonl.zst")
    }

    pub fn state(&self) -> PathBuf {
        self.stand_in.as_ref().unwrap_or(&self.root).join("state")
    }

    /// In the state's folder, so that it is rebuilt with the rest.
    pub fn ranks(&self) -> PathBuf {
        self.state().join("ranks.zst")
    }

    /// The report as of the last commit.
    pub fn report(&self) -> PathBuf {
        self.state().join("status.json")
    }

    /// Holds the socket of the running crawl.
    pub fn control(&self) -> PathBuf {
        self.root.join("control")
    }

    /// The profile of the running crawl's browser.
    pub fn browser(&self) -> PathBuf {
        self.root.join("browser")
    }

    pub fn plugins(&self) -> PathBuf {
        self.root.join("plugins")
    }

    /// For files that a run needs for a while. It is made if need be.
    pub fn scratch(&self) -> Result<PathBuf> {
        let path = self.root.join("scratch");
        std::fs::create_dir_all(&path)
            .with_context(|| format!("cannot write to {}", self.root.display()))
            .map(|()| path)
    }

    /// Empties a node's folder of all but its settings. What counts of it is in the store.
    pub fn clear(&self) -> Result<()> {
        for path in [self.state(), self.archive().folder, self.scratch()?]
            .iter()
            .filter(|path| path.exists())
        {
            std::fs::remove_dir_all(path)
                .with_context(|| format!("cannot remove {}", path.display()))?;
        }
        std::fs::create_dir(self.archive().folder)?;
        Ok(File::create(self.journal()).map(drop)?)
    }

    /// It is there while a list of seeds is being read into the journal.
    pub fn unread_seeds(&self) -> PathBuf {
        self.root.join("unread-seeds.json")
    }

    pub fn settings(&self) -> PathBuf {
        self.root.join("settings.toml")
    }

    /// Whether it holds a crawl. One that this version cannot read is an error.
    pub fn exists(&self) -> Result<bool> {
        Ok(self.format()?.is_some())
    }

    fn format(&self) -> Result<Option<u32>> {
        let path = self.root.join("format");
        let Some(text) = disk::read_if_exists(&path)?.filter(|text| !text.is_empty()) else {
            return Ok(None);
        };
        match String::from_utf8_lossy(&text)
            .trim()
            .strip_prefix(FORMAT_PREFIX)
            .and_then(|number| number.parse().ok())
        {
            Some(format @ 1..=FORMAT) => Ok(Some(format)),
            Some(newer) if newer > FORMAT => bail!(
                "{} is in format {newer}, from a newer crawlhost; this one reads up to format {FORMAT}, so upgrade it",
                self.root.display()
            ),
            _ => bail!(
                "{} does not name a crawl format; give another --dir",
                path.display()
            ),
        }
    }

    pub fn require(self) -> Result<Self> {
        ensure!(
            self.exists()?,
            "there is no crawl in {}; give its folder with --dir",
            self.root.display()
        );
        Ok(self)
    }

    /// Fails if making a crawl here would mix its files with others.
    pub fn check_unused(&self) -> Result<()> {
        let root = self.root.display();
        ensure!(
            !self.root.is_file(),
            "--dir {root} is a file; give a folder"
        );
        let is_foreign = |entry: std::fs::DirEntry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            !name.starts_with('.') && !["lost+found", "lock", "format.new"].contains(&name.as_str())
        };
        let has_files = self
            .root
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .any(is_foreign);
        ensure!(
            !has_files,
            "--dir {root} holds files but no crawl; give a new or empty folder"
        );
        Ok(())
    }

    /// Takes the folder for this process, making it and its parts if need be.
    pub fn lock(&self) -> Result<Lock> {
        let root = self.root.display();
        self.try_lock()?.with_context(|| {
            format!("{root} is in use by another crawlhost; stop that one, or give another --dir")
        })
    }

    /// `None` if another process has it.
    pub fn try_lock(&self) -> Result<Option<Lock>> {
        let root = self.root.display();
        let cannot_write = || format!("cannot write to {root}; give another --dir");
        std::fs::create_dir_all(&self.root).with_context(cannot_write)?;
        let file = File::options()
            .create(true)
            .append(true)
            .open(self.root.join("lock"))
            .with_context(cannot_write)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(error)) => {
                return Err(error).with_context(|| format!("cannot lock {root}"));
            }
        }
        if self.format()? != Some(FORMAT) {
            disk::replace(
                &self.root.join("format"),
                format!("{FORMAT_PREFIX}{FORMAT}\n").as_bytes(),
            )?;
        }
        [self.archive().folder, self.plugins()]
            .iter()
            .try_for_each(std::fs::create_dir_all)
            .with_context(cannot_write)?;
        File::options()
            .create(true)
            .append(true)
            .open(self.journal())
            .with_context(cannot_write)?;
        Ok(Some(Lock { _file: file }))
    }

    pub fn journal_len(&self) -> u64 {
        self.journal().metadata().map_or(0, |about| about.len())
    }

    pub fn remembered(&self) -> Result<Options> {
        if self.settings().exists() {
            Options::from_toml(&self.settings())
        } else {
            Ok(Options::default())
        }
    }

    pub fn remember(&self, options: &Options) -> Result<()> {
        disk::replace(&self.settings(), options.to_remember()?.as_bytes())
    }

    /// What another command needs in order to mean this folder, with a space in front.
    pub fn flag(&self) -> String {
        let root = self.root.to_string_lossy();
        match root.as_ref() {
            "crawl" => String::new(),
            _ if root
                .chars()
                .all(|c| c.is_alphanumeric() || "/._-".contains(c)) =>
            {
                format!(" --dir {root}")
            }
            _ => format!(" --dir '{}'", root.replace('\'', r"'\''")),
        }
    }
}
