//! A crawl in an object store: `--store`. docs/storage.md has the layout.

mod bucket;
mod reader;
mod runtime;

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, bail};
pub use bucket::Bucket;
use crawlhost_archive::{ArchiveFile, RemoteFiles, file_number};
use crawlhost_util::disk;
use crawlhost_util::sync::lock;
use foldhash::HashMap;
use reader::ObjectReader;

const FORMAT: u32 = 1;
const FORMAT_PREFIX: &str = "crawlhost store, format ";
/// For the first call, which is where a wrong address shows.
const FIRST_PATIENCE: Duration = Duration::from_secs(2);
pub const PATIENCE: Duration = Duration::from_secs(60);
const SIZES_KEPT: usize = 100_000;

/// Who writes to a store.
#[derive(Clone, PartialEq)]
pub enum StoreOwner {
    /// The one whose folder has this token.
    Machine(String),
    Cluster,
}

pub struct RemoteStore {
    pub bucket: Bucket,
    is_cluster: OnceLock<bool>,
    /// Of the archive's files, which saves a request each time that one is opened.
    sizes: Mutex<HashMap<String, u64>>,
}

impl RemoteStore {
    /// It sends no request.
    pub fn open(url: &str) -> Result<Self> {
        Ok(Self {
            bucket: Bucket::open(url)?,
            is_cluster: OnceLock::new(),
            sizes: Mutex::default(),
        })
    }

    /// `None` if it holds no crawl.
    pub fn writer(&self) -> Result<Option<StoreOwner>> {
        self.writer_within(FIRST_PATIENCE)
    }

    pub fn writer_within(&self, patience: Duration) -> Result<Option<StoreOwner>> {
        let Some(text) = self.bucket.get("format", patience)? else {
            return Ok(None);
        };
        let (text, url) = (String::from_utf8_lossy(&text), &self.bucket.url);
        let mut lines = text.lines();
        let format = lines
            .next()
            .and_then(|line| line.strip_prefix(FORMAT_PREFIX)?.parse::<u32>().ok());
        match (
            format,
            lines
                .next()
                .map(|line| line.strip_prefix("machine ").ok_or(line)),
        ) {
            (Some(newer), _) if newer > FORMAT => {
                bail!(
                    "{url} is in format {newer}, from a newer crawlhost; this one reads format {FORMAT}, so upgrade it"
                )
            }
            (Some(_), Some(Ok(token))) => Ok(Some(StoreOwner::Machine(token.into()))),
            (Some(_), Some(Err("cluster"))) => Ok(Some(StoreOwner::Cluster)),
            _ => bail!("{url} holds something other than a crawl; give another --store"),
        }
    }

    pub fn set_writer(&self, writer: &StoreOwner) -> Result<()> {
        let line = match writer {
            StoreOwner::Machine(token) => format!("machine {token}"),
            StoreOwner::Cluster => "cluster".into(),
        };
        self.bucket.put(
            "format",
            format!("{FORMAT_PREFIX}{FORMAT}\n{line}\n"),
            FIRST_PATIENCE,
        )
    }

    pub fn is_cluster(&self) -> Result<bool> {
        if let Some(known) = self.is_cluster.get() {
            return Ok(*known);
        }
        let writer = self
            .writer()?
            .with_context(|| format!("there is no crawl in {}; check --store", self.bucket.url))?;
        Ok(*self
            .is_cluster
            .get_or_init(|| writer == StoreOwner::Cluster))
    }

    /// Says that the cluster's checkpoint with this file number counts, as the `sequence`th.
    pub fn confirm(&self, sequence: u64, number: u32, patience: Duration) -> Result<()> {
        self.bucket.put(
            &format!("checkpoints/{sequence:012}-{number}"),
            "",
            patience,
        )
    }

    /// The file numbers of a cluster's checkpoints, in the order that they were made.
    pub fn checkpoints(&self, patience: Duration) -> Result<Vec<u32>> {
        let names = self.bucket.list("checkpoints", patience)?;
        Ok(names
            .iter()
            .filter_map(|(name, _)| name.split_once('-')?.1.parse().ok())
            .collect())
    }

    /// `number` is a checkpoint's, or on one machine the offset at which the part starts.
    pub fn journal_name(number: u64) -> String {
        format!("journal/{number:015}.jsonl.zst")
    }

    /// The whole journal, from its parts.
    pub fn copy_journal(&self, to: &mut impl Write) -> Result<()> {
        let parts = self.bucket.list("journal", PATIENCE)?.into_iter();
        let mut parts: Vec<_> = parts
            .map(|(name, size)| (format!("journal/{name}"), size))
            .collect();
        if self.is_cluster()? {
            let sizes: HashMap<_, _> = parts.into_iter().collect();
            let names = self
                .checkpoints(PATIENCE)?
                .into_iter()
                .map(|number| Self::journal_name(number.into()));
            parts = names
                .filter_map(|name| sizes.get(&name).map(|size| (name, *size)))
                .collect();
        }
        for (name, size) in parts {
            std::io::copy(
                &mut ObjectReader::new(self.bucket.clone(), name, size, PATIENCE),
                to,
            )?;
        }
        Ok(())
    }

    fn sizes(&self) -> MutexGuard<'_, HashMap<String, u64>> {
        lock(&self.sizes)
    }
}

impl RemoteFiles for RemoteStore {
    fn list(&self, patience: Duration) -> Result<Vec<(String, u64)>> {
        // First, so that every file that these name is there by the time that the files are listed.
        let counted = self
            .is_cluster()?
            .then(|| self.checkpoints(patience))
            .transpose()?
            .map(HashSet::<u32>::from_iter);
        let mut files = self.bucket.list("archive", patience)?;
        files.retain(|(name, _)| {
            file_number(name).is_some_and(|it| counted.as_ref().is_none_or(|all| all.contains(&it)))
        });
        Ok(files)
    }

    fn open(&self, name: &str, patience: Duration) -> Result<Option<ArchiveFile>> {
        let (name, known) = (format!("archive/{name}"), self.sizes().get(name).copied());
        let Some(len) =
            known.map_or_else(|| self.bucket.size(&name, patience), |len| Ok(Some(len)))?
        else {
            return Ok(None);
        };
        let mut sizes = self.sizes();
        (sizes.len() >= SIZES_KEPT).then(|| sizes.clear());
        sizes.insert(name["archive/".len()..].into(), len);
        let path = self.bucket.url_of(&name).into();
        Ok(Some(ArchiveFile {
            path,
            medium: Box::new(ObjectReader::new(self.bucket.clone(), name, len, patience)),
            len,
        }))
    }

    fn replace(&self, name: &str, with: Option<&Path>, patience: Duration) -> Result<()> {
        self.sizes().remove(name);
        let name = format!("archive/{name}");
        let Some(path) = with else {
            return self.bucket.remove(&name, patience);
        };
        self.bucket.put_file(&name, path, None, patience)?;
        if let Ok((length, file)) =
            File::open(path).and_then(|file| Ok((file.metadata()?.len(), file)))
        {
            disk::uncache(&file, length);
            self.bucket.uncache(&name, length);
        }
        Ok(())
    }
}
