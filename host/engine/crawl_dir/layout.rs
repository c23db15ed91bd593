//! Where each part of a crawl lies in its folder, and the folder's format version.

use std::fs::{DirEntry, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, bail, ensure};
use crawlhost_archive::Archive;
use crawlhost_store::RemoteStore;
use crawlhost_util::disk;
use crawlhost_util::format::shell_word;

/// The format that this version writes.
const FORMAT: u32 = 3;
/// The format of the first release. It differs only in the state, which is converted when it is
/// opened.
const OLDEST_FORMAT: u32 = 2;
const FORMAT_PREFIX: &str = "crawlhost crawl, format ";

/// A crawl's folder, which need not exist yet.
#[derive(Clone)]
pub struct CrawlDir {
    pub root: PathBuf,
    /// The object store that holds the finished archive files. Set by [`Self::with_store`].
    pub store: Option<Arc<RemoteStore>>,
    /// A temporary folder that takes whatever would be written. Set by [`Self::read_only`].
    pub(super) overlay: Option<PathBuf>,
}

impl CrawlDir {
    /// `None` means the default folder, `crawl`.
    pub fn new(root: Option<&Path>) -> Self {
        Self {
            root: root.unwrap_or(Path::new("crawl")).into(),
            store: None,
            overlay: None,
        }
    }

    pub fn archive(&self) -> Archive {
        let remote = self.store.clone().map(|store| store as _);
        Archive::new(&self.root.join("archive"), remote)
    }

    /// Like [`Self::archive`], but reads from the store fail once the flag is set.
    pub fn cancellable_archive(&self, is_cancelled: Arc<AtomicBool>) -> Archive {
        let store = self.store.as_ref();
        let remote = store.map(|store| Arc::new(store.cancellable(is_cancelled)) as _);
        Archive::new(&self.root.join("archive"), remote)
    }

    /// Returns the archive's path, or its URL if it is in a store, for messages.
    pub fn archive_location(&self) -> String {
        match &self.store {
            Some(store) => store.bucket.url_of("archive"),
            None => self.archive().folder.display().to_string(),
        }
    }

    pub fn journal(&self) -> PathBuf {
        self.root.join("journal.jsonl.zst")
    }

    /// Returns the journal's length in bytes, or 0 if there is none.
    pub fn journal_len(&self) -> u64 {
        self.journal().metadata().map_or(0, |file| file.len())
    }

    pub fn state(&self) -> PathBuf {
        self.overlay.as_ref().unwrap_or(&self.root).join("state")
    }

    /// The file of link ranks. It is in the state's folder, so that it is rebuilt with the rest.
    pub fn ranks(&self) -> PathBuf {
        self.state().join("ranks.zst")
    }

    /// The file with the report as of the last commit.
    pub fn report(&self) -> PathBuf {
        self.state().join("status.json")
    }

    /// The folder that holds the running crawl's socket.
    pub fn control(&self) -> PathBuf {
        self.root.join("control")
    }

    /// The profile folder of the running crawl's browser.
    pub fn browser(&self) -> PathBuf {
        self.root.join("browser")
    }

    pub fn plugins(&self) -> PathBuf {
        self.root.join("plugins")
    }

    /// The file that exists while a list of seeds is being read into the journal.
    pub fn unread_seeds(&self) -> PathBuf {
        self.root.join("unread-seeds.json")
    }

    pub fn settings(&self) -> PathBuf {
        self.root.join("settings.toml")
    }

    /// Returns the folder for temporary files, and creates it if need be.
    pub fn scratch(&self) -> Result<PathBuf> {
        let path = self.root.join("scratch");
        std::fs::create_dir_all(&path)
            .with_context(|| format!("cannot write to {}", self.root.display()))?;
        Ok(path)
    }

    /// Empties a node's folder of all but its settings. Everything that the node has checkpointed
    /// is in the store.
    pub fn clear(&self) -> Result<()> {
        for path in [self.state(), self.archive().folder, self.scratch()?] {
            if path.exists() {
                std::fs::remove_dir_all(&path)
                    .with_context(|| format!("cannot remove {}", path.display()))?;
            }
        }
        std::fs::create_dir(self.archive().folder)?;
        File::create(self.journal())?;
        Ok(())
    }

    /// Returns whether the folder holds a crawl. One that this version cannot read is an error.
    pub fn exists(&self) -> Result<bool> {
        let path = self.root.join("format");
        let text = disk::read_if_exists(&path)?.unwrap_or_default();
        if text.is_empty() {
            return Ok(false);
        }
        let format = String::from_utf8_lossy(&text)
            .trim()
            .strip_prefix(FORMAT_PREFIX)
            .and_then(|number| number.parse().ok());
        let root = self.root.display();
        match format {
            Some(OLDEST_FORMAT..=FORMAT) => Ok(true),
            Some(older @ 1..OLDEST_FORMAT) => bail!(
                "{root} is in format {older}, from before the first release of crawlhost; this one reads formats from {OLDEST_FORMAT} on, so crawl again with a new --dir"
            ),
            Some(newer) if newer > FORMAT => bail!(
                "{root} is in format {newer}, from a newer crawlhost; this one reads up to format {FORMAT}, so upgrade it"
            ),
            _ => bail!(
                "{} does not name a crawl format; give another --dir",
                path.display()
            ),
        }
    }

    /// Marks the folder as holding a crawl in this version's format, so that an older version
    /// refuses it. A crawl that this version cannot read is an error.
    pub(super) fn write_format(&self) -> Result<()> {
        let path = self.root.join("format");
        let text = format!("{FORMAT_PREFIX}{FORMAT}\n");
        if self.exists()? && std::fs::read(&path)? == text.as_bytes() {
            return Ok(());
        }
        disk::replace(&path, text.as_bytes())
    }

    /// Fails unless the folder holds a crawl.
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
        if let Ok(entries) = self.root.read_dir() {
            ensure!(
                !entries.flatten().any(|entry| is_foreign(&entry)),
                "--dir {root} holds files but no crawl; give a new or empty folder"
            );
        }
        Ok(())
    }

    /// Returns the `--dir` flag that means this folder, with a space in front, or nothing for the
    /// default folder.
    pub fn flag(&self) -> String {
        let root = self.root.to_string_lossy();
        if root == "crawl" {
            String::new()
        } else {
            format!(" --dir {}", shell_word(&root))
        }
    }
}

/// Returns whether an entry is neither hidden, nor the file system's, nor left by a crawl that was
/// being created.
fn is_foreign(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    let name = name.to_string_lossy();
    !name.starts_with('.') && !["lost+found", "lock", "format.new"].contains(&name.as_ref())
}
