//! The objects of one crawl: its format marker, archive files, journal parts and checkpoints.

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use crawlhost_archive::{ArchiveFile, RemoteFiles, file_number};
use crawlhost_util::disk;
use crawlhost_util::sync::lock;
use foldhash::HashMap;

use crate::bucket::Bucket;
use crate::reader::ObjectReader;

/// The latest format. It differs from format 1 only in what a cluster stores, so one machine still
/// writes format 1.
const FORMAT: u32 = 2;
const MACHINE_FORMAT: u32 = 1;
const FORMAT_PREFIX: &str = "crawlhost store, format ";
/// How long to retry the first request. It is short, since that is where a wrong address shows.
const FIRST_RETRY_FOR: Duration = Duration::from_secs(2);
/// How long to retry an ordinary request.
pub const DEFAULT_RETRY_FOR: Duration = Duration::from_secs(60);
const VOID_AFTER: &str = "void-after-";
const MAX_CACHED_SIZES: usize = 100_000;

/// Who writes to a store.
#[derive(Clone, PartialEq)]
pub enum StoreOwner {
    /// The single machine whose crawl directory has this token.
    Machine(String),
    Cluster,
}

/// A crawl's data in a bucket.
pub struct RemoteStore {
    pub bucket: Bucket,
    is_cluster: OnceLock<bool>,
    /// The sizes of archive files by name, which saves a request each time that one is opened.
    /// `None` while another process may be changing them.
    size_cache: Arc<Mutex<Option<HashMap<String, u64>>>>,
}

impl RemoteStore {
    /// Checks the URL and makes a client, without sending any request.
    pub fn open(url: &str, ca_file: Option<&Path>) -> Result<Self> {
        Ok(Self {
            bucket: Bucket::open(url, ca_file)?,
            is_cluster: OnceLock::new(),
            size_cache: Arc::new(Mutex::new(Some(HashMap::default()))),
        })
    }

    /// Returns the same store, whose calls fail once the flag is set.
    pub fn cancellable(&self, is_cancelled: Arc<AtomicBool>) -> Self {
        Self {
            bucket: self.bucket.cancellable(is_cancelled),
            is_cluster: self.is_cluster.clone(),
            size_cache: self.size_cache.clone(),
        }
    }

    /// Reads who owns the store. Returns `None` if it holds no crawl.
    pub fn owner(&self) -> Result<Option<StoreOwner>> {
        self.owner_with_retry(FIRST_RETRY_FOR)
    }

    /// Reads who owns the store, retrying failures for `retry_for`.
    pub fn owner_with_retry(&self, retry_for: Duration) -> Result<Option<StoreOwner>> {
        let Some(marker) = self.bucket.get("format", retry_for)? else {
            return Ok(None);
        };
        let url = &self.bucket.url;
        let marker = String::from_utf8_lossy(&marker);
        let mut lines = marker.lines();
        let format = lines.next().and_then(parse_format);
        let owner = lines.next().and_then(parse_owner);
        match (format, owner) {
            (Some(newer), _) if newer > FORMAT => bail!(
                "{url} is in format {newer}, from a newer crawlhost; \
                 this one reads format {FORMAT}, so upgrade it"
            ),
            (Some(_), Some(owner)) => Ok(Some(owner)),
            _ => bail!("{url} holds something other than a crawl; give another --store"),
        }
    }

    /// Writes the format marker, which names the store's owner.
    pub fn set_owner(&self, owner: &StoreOwner) -> Result<()> {
        self.bucket.put("format", marker_of(owner), FIRST_RETRY_FOR)
    }

    /// Lets no upload of a file complete once the store has another owner than this.
    pub fn upload_only_as(&self, owner: &StoreOwner) {
        self.bucket.guard_uploads("format", marker_of(owner));
    }

    /// Whether a cluster owns the store. Fails if the store holds no crawl.
    pub fn is_cluster(&self) -> Result<bool> {
        if let Some(known) = self.is_cluster.get() {
            return Ok(*known);
        }
        let owner = self
            .owner()?
            .with_context(|| format!("there is no crawl in {}; check --store", self.bucket.url))?;
        Ok(*self.is_cluster.get_or_init(|| owner == StoreOwner::Cluster))
    }

    /// Records that the cluster's checkpoint with file number `number` is valid, and that it is the
    /// `sequence`th.
    pub fn confirm_checkpoint(
        &self,
        sequence: u64,
        number: u32,
        retry_for: Duration,
    ) -> Result<()> {
        let name = format!("checkpoints/{sequence:012}-{number}");
        self.bucket.put(&name, "", retry_for)
    }

    /// Lists the file numbers of a cluster's confirmed checkpoints, oldest first.
    pub fn checkpoints(&self, retry_for: Duration) -> Result<Vec<u32>> {
        let objects = self.bucket.list("checkpoints", retry_for)?;
        Ok(confirmed_files(
            objects.iter().map(|(name, _)| name.as_str()),
        ))
    }

    pub fn has_checkpoints(&self) -> Result<bool> {
        let first = self
            .bucket
            .first_name("checkpoints", |_| true, DEFAULT_RETRY_FOR)?;
        Ok(first.is_some())
    }

    /// Records that no checkpoint counts whose sequence number lies between these two. A crawl
    /// that is restored skips those numbers, which nodes from before may still be using.
    pub fn void_checkpoints(&self, after: u64, before: u64, retry_for: Duration) -> Result<()> {
        let name = format!("checkpoints/{before:012}-{VOID_AFTER}{after}");
        self.bucket.put(&name, "", retry_for)
    }

    /// Says whether a prune is under way, which shortens archive files.
    pub fn set_being_pruned(&self, is_being_pruned: bool) {
        *lock(&self.size_cache) = if is_being_pruned {
            None
        } else {
            Some(HashMap::default())
        };
    }

    /// Returns the object name of a journal part. In a cluster `number` is the checkpoint's file
    /// number, and on one machine it is the offset at which the part starts.
    pub fn journal_name(number: u64) -> String {
        format!("journal/{number:015}.jsonl.zst")
    }

    /// Writes the whole journal to `out`, by joining its parts.
    pub fn copy_journal(&self, out: &mut impl Write) -> Result<()> {
        for (name, size) in self.journal_parts()? {
            let mut part = ObjectReader::new(self.bucket.clone(), name, size, DEFAULT_RETRY_FOR);
            std::io::copy(&mut part, out)?;
        }
        Ok(())
    }

    /// Lists the names and sizes of the journal's parts, in order. In a cluster, only the parts of
    /// confirmed checkpoints count.
    fn journal_parts(&self) -> Result<Vec<(String, u64)>> {
        let listed = self.bucket.list("journal", DEFAULT_RETRY_FOR)?;
        let listed = listed
            .into_iter()
            .map(|(name, size)| (format!("journal/{name}"), size));
        if !self.is_cluster()? {
            return Ok(listed.collect());
        }
        let sizes: HashMap<_, _> = listed.collect();
        let mut parts = Vec::new();
        for number in self.checkpoints(DEFAULT_RETRY_FOR)? {
            let name = Self::journal_name(number.into());
            if let Some(&size) = sizes.get(&name) {
                parts.push((name, size));
            }
        }
        Ok(parts)
    }

    /// Returns the size of an archive file, or `None` if the store does not have it.
    fn archive_file_size(&self, name: &str, retry_for: Duration) -> Result<Option<u64>> {
        if let Some(cache) = &*lock(&self.size_cache)
            && let Some(size) = cache.get(name)
        {
            return Ok(Some(*size));
        }
        let size = self.bucket.size(&archive_object(name), retry_for)?;
        if let Some(size) = size
            && let Some(cache) = &mut *lock(&self.size_cache)
        {
            if cache.len() >= MAX_CACHED_SIZES {
                cache.clear();
            }
            cache.insert(name.into(), size);
        }
        Ok(size)
    }
}

impl RemoteFiles for RemoteStore {
    fn list(&self, retry_for: Duration) -> Result<Vec<(String, u64)>> {
        // Checkpoints are listed first, so that the second listing has every file that they name.
        let confirmed: Option<HashSet<u32>> = if self.is_cluster()? {
            Some(self.checkpoints(retry_for)?.into_iter().collect())
        } else {
            None
        };
        let counts = |number| confirmed.as_ref().is_none_or(|set| set.contains(&number));
        let mut files = self.bucket.list("archive", retry_for)?;
        files.retain(|(name, _)| file_number(name).is_some_and(counts));
        Ok(files)
    }

    fn open(&self, name: &str, retry_for: Duration) -> Result<Option<ArchiveFile>> {
        let Some(len) = self.archive_file_size(name, retry_for)? else {
            return Ok(None);
        };
        let object = archive_object(name);
        Ok(Some(ArchiveFile {
            path: self.bucket.url_of(&object).into(),
            reader: Box::new(ObjectReader::new(
                self.bucket.clone(),
                object,
                len,
                retry_for,
            )),
            len,
        }))
    }

    fn replace(&self, name: &str, with: Option<&Path>, retry_for: Duration) -> Result<()> {
        if let Some(cache) = &mut *lock(&self.size_cache) {
            cache.remove(name);
        }
        let object = archive_object(name);
        let Some(path) = with else {
            return self.bucket.remove(&object, retry_for);
        };
        self.bucket.put_file(&object, path, None, retry_for)?;
        if let Ok(file) = File::open(path)
            && let Ok(metadata) = file.metadata()
        {
            disk::evict_from_cache(&file, metadata.len());
            self.bucket.evict_from_cache(&object, metadata.len());
        }
        Ok(())
    }
}

fn archive_object(file_name: &str) -> String {
    format!("archive/{file_name}")
}

/// Returns the file numbers that these checkpoint markers confirm. The names must be sorted.
fn confirmed_files<'a>(markers: impl Iterator<Item = &'a str>) -> Vec<u32> {
    let mut confirmed: Vec<(u64, u32)> = Vec::new();
    for marker in markers {
        let Some((sequence, rest)) = marker.split_once('-') else {
            continue;
        };
        if let Some(after) = rest.strip_prefix(VOID_AFTER)
            && let Ok(after) = after.parse()
        {
            confirmed.retain(|(sequence, _)| *sequence <= after);
        } else if let (Ok(sequence), Ok(file)) = (sequence.parse(), rest.parse()) {
            confirmed.push((sequence, file));
        }
    }
    confirmed.into_iter().map(|(_, file)| file).collect()
}

fn marker_of(owner: &StoreOwner) -> String {
    match owner {
        StoreOwner::Machine(token) => format!("{FORMAT_PREFIX}{MACHINE_FORMAT}\nmachine {token}\n"),
        StoreOwner::Cluster => format!("{FORMAT_PREFIX}{FORMAT}\ncluster\n"),
    }
}

/// Parses the first line of the format marker.
fn parse_format(line: &str) -> Option<u32> {
    line.strip_prefix(FORMAT_PREFIX)?.parse().ok()
}

/// Parses the second line of the format marker.
fn parse_owner(line: &str) -> Option<StoreOwner> {
    if line == "cluster" {
        return Some(StoreOwner::Cluster);
    }
    let token = line.strip_prefix("machine ")?;
    Some(StoreOwner::Machine(token.into()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_checkpoint_that_a_restore_did_not_see_does_not_count() {
        let markers = [
            "0007-3",
            "0008-5",
            "0009-4",
            "1008-void-after-8",
            "1010-2060",
        ];
        assert_eq!(super::confirmed_files(markers.into_iter()), [3, 5, 2060]);
    }
}
