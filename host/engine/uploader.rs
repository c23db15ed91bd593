//! Moves one machine's crawl to its store as it goes.
//!
//! Everything is written to the folder first. Once it is uploaded, the folder's copy is a cache.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use crawlhost_archive::RemoteFiles;
use crawlhost_store::url_index::{self, IndexEntry, UrlIndex};
use crawlhost_store::{DEFAULT_RETRY_FOR, GuardFailed, RemoteStore, StoreOwner};
use crawlhost_util::disk;
use crawlhost_util::sync::lock;
use foldhash::HashMap;

use crate::crawl_dir::{CacheSize, CrawlDir};
use crate::driver::{ArchiveBoundary, DriverHandle, FetchPermit};
use crate::error::Stopped;

/// An archive file is finished and uploaded at this age, even if it is not full.
const MAX_FILE_AGE: Duration = Duration::from_mins(10);
const POLL_INTERVAL: Duration = Duration::from_millis(100);
const RETRY_INTERVAL: Duration = Duration::from_secs(2);
/// This many bytes at the end of the store's journal are compared with the folder's.
const JOURNAL_TAIL: u64 = 4096;
/// The file with the folder's token. Only the folder whose token the store has may write to it.
const TOKEN_FILE: &str = "store-token";

/// The store has work that this folder lacks, so writing to it would destroy that work.
#[derive(Debug, thiserror::Error)]
#[error(
    "{store} has been written by another folder, or by a later copy of {dir}, so this one may not \
     write to it; to go on from what the store has, give a new --dir and the same --store"
)]
struct Overtaken {
    store: String,
    dir: String,
}

fn overtaken(dir: &CrawlDir, store: &RemoteStore) -> anyhow::Error {
    anyhow::Error::new(Overtaken {
        store: store.bucket.url.clone(),
        dir: dir.root.display().to_string(),
    })
}

pub struct Uploader {
    dir: CrawlDir,
    store: Arc<RemoteStore>,
    token: String,
    cache: CacheSize,
    index: UrlIndex,
    /// The captures in this run's files that the index does not cover yet, by file number.
    unindexed: HashMap<u32, Vec<IndexEntry>>,
    /// The sizes of the archive files that the store has, by name.
    uploaded_sizes: HashMap<String, u64>,
    /// The hashes of the plugins and settings that this run has uploaded, by name.
    uploaded_hashes: HashMap<String, u64>,
    /// When everything was last uploaded. `None` if an upload is due at once.
    last_upload: Option<Instant>,
}

impl Uploader {
    /// Ties a locked folder to its store. An empty folder takes over the crawl that the store has.
    pub fn attach(dir: &CrawlDir) -> Result<()> {
        let Some(store) = &dir.store else {
            return Ok(());
        };
        let url = &store.bucket.url;
        let own_token = read_token(dir)?;
        match store.owner()? {
            Some(StoreOwner::Cluster) => {
                bail!("{url} holds a cluster's crawl; give --cluster too, or another --store")
            }
            Some(StoreOwner::Machine(token)) if Some(&token) == own_token.as_ref() => {
                // Both fail if this folder is an older copy of the one that wrote the store.
                uploaded_journal_len(dir, store, DEFAULT_RETRY_FOR)?;
                uploaded_sizes(dir, store)?;
                return Ok(());
            }
            Some(_) if dir.journal_len() > 0 => bail!(
                "{url} is written by a crawl in another folder; give another --store, or a new --dir to take it over"
            ),
            Some(_) => dir.fill_from_store()?,
            None => ensure!(
                own_token.is_none(),
                "{url} is empty, but this crawl has moved files to a store; copy that store there, or give its URL"
            ),
        }
        let token = format!("{:032x}", fastrand::u128(..));
        store.set_owner(&StoreOwner::Machine(token.clone()))?;
        disk::replace(&dir.root.join(TOKEN_FILE), token.as_bytes())
    }

    /// Returns `None` if the folder has no store.
    pub fn new(dir: &CrawlDir, cache_bytes: u64) -> Result<Option<Self>> {
        let Some(store) = dir.store.clone() else {
            return Ok(None);
        };
        let token = read_token(dir)?.unwrap_or_default();
        store.upload_only_as(&StoreOwner::Machine(token.clone()));
        Ok(Some(Self {
            dir: dir.clone(),
            token,
            cache: CacheSize(cache_bytes),
            index: UrlIndex::open(&store.bucket)?,
            unindexed: HashMap::default(),
            uploaded_sizes: uploaded_sizes(dir, &store)?,
            uploaded_hashes: HashMap::default(),
            last_upload: None,
            store,
        }))
    }

    fn upload_if_due(&mut self, driver: &DriverHandle, permit: &FetchPermit) -> Result<()> {
        let is_full = driver.file_size()? >= self.cache.file_bytes();
        let is_old = self
            .last_upload
            .is_none_or(|at| at.elapsed() >= MAX_FILE_AGE);
        if !is_full && !is_old {
            return Ok(());
        }
        let boundary = self.finish_file(driver)?;
        let archive_limit = boundary.archive_bytes + self.cache.unsent_bytes();
        // Without a first limit, a store that is down from the start would never stop the crawl.
        permit.set_archive_limit_if_none(archive_limit);
        self.upload(boundary.next_file, boundary.journal, Duration::from_secs(1))?;
        permit.set_archive_limit(archive_limit);
        self.last_upload = Some(Instant::now());
        Ok(())
    }

    /// Uploads all that a running crawl has so far. Returns the number of its next archive file.
    pub fn upload_now(&mut self, driver: &DriverHandle) -> Result<u32> {
        let boundary = self.finish_file(driver)?;
        self.upload(boundary.next_file, boundary.journal, DEFAULT_RETRY_FOR)?;
        Ok(boundary.next_file)
    }

    /// Ends the driver's current file, and returns once all before it is on disk.
    fn finish_file(&mut self, driver: &DriverHandle) -> Result<ArchiveBoundary> {
        self.last_upload = None;
        let mut boundary = driver.finish_file()?;
        for entry in boundary.captures.drain(..) {
            let of_file = self.unindexed.entry(entry.location.file).or_default();
            of_file.push(entry);
        }
        driver.commit()?;
        Ok(boundary)
    }

    /// Uploads all that is left. Nothing may write to the archive any more.
    pub fn finish(&mut self) -> Result<()> {
        let flag = self.dir.flag();
        match self.upload(u32::MAX, self.dir.journal_len(), DEFAULT_RETRY_FOR / 3) {
            Err(error) if error.is::<Overtaken>() => Err(error),
            result => result.with_context(|| {
                format!(
                    "the store lacks the crawl's last part; nothing is lost, so run crawlhost{flag}"
                )
            }),
        }
    }

    /// Uploads the files before `next_file`, and then the journal up to `journal_len`. In that
    /// order, the store's journal never refers to a capture that the store lacks.
    fn upload(&mut self, next_file: u32, journal_len: u64, patience: Duration) -> Result<()> {
        match self.upload_in_order(next_file, journal_len, patience) {
            Err(error) if error.is::<GuardFailed>() => Err(overtaken(&self.dir, &self.store)),
            result => result,
        }
    }

    fn upload_in_order(
        &mut self,
        next_file: u32,
        journal_len: u64,
        patience: Duration,
    ) -> Result<()> {
        let uploaded_len = uploaded_journal_len(&self.dir, &self.store, patience)?;
        for (number, (name, size)) in self.dir.archive().local_files()?.range(..next_file) {
            self.upload_archive_file(name, *size, patience)?;
            self.index_file(*number, patience)?;
        }
        self.check_token(patience)?;
        if journal_len > uploaded_len {
            let name = RemoteStore::journal_name(uploaded_len);
            let range = Some(uploaded_len..journal_len);
            self.store
                .bucket
                .put_file(&name, &self.dir.journal(), range, patience)?;
        }
        for entry in self.dir.plugins().read_dir()?.flatten() {
            if let Some(name) = entry.file_name().to_str()
                && !name.ends_with(".new")
            {
                self.upload_small_file(format!("plugins/{name}"), patience)?;
            }
        }
        self.upload_small_file("settings.toml".into(), patience)?;
        self.dir
            .trim_cache(self.cache.kept_bytes(), |number| number < next_file)
    }

    fn upload_archive_file(&mut self, name: &str, size: u64, patience: Duration) -> Result<()> {
        let uploaded_size = self.uploaded_sizes.get(name).copied();
        if uploaded_size == Some(size) {
            return Ok(());
        }
        self.check_token(patience)?;
        let object = format!("archive/{name}");
        let stored_size = self.store.bucket.size(&object, patience)?;
        // An object of the same size is ours, from a prune or from a try whose answer was lost.
        if stored_size != Some(size) {
            if stored_size.is_some() && stored_size != uploaded_size {
                return Err(overtaken(&self.dir, &self.store));
            }
            let path = self.dir.archive().folder.join(name);
            self.store.replace(name, Some(&path), patience)?;
        }
        self.uploaded_sizes.insert(name.into(), size);
        Ok(())
    }

    fn index_file(&mut self, number: u32, patience: Duration) -> Result<()> {
        if self.index.covers(number) {
            return Ok(());
        }
        // An earlier run's file has to be read, and so has the last one of this run.
        let entries = match self.unindexed.remove(&number) {
            Some(entries) => entries,
            None => url_index::entries_of_file(&self.dir.archive(), number)?,
        };
        self.check_token(patience)?;
        self.index.add(number, &entries, patience)
    }

    fn upload_small_file(&mut self, name: String, patience: Duration) -> Result<()> {
        let Some(bytes) = disk::read_if_exists(&self.dir.root.join(&name))? else {
            return Ok(());
        };
        let hash = xxhash_rust::xxh3::xxh3_64(&bytes);
        if self.uploaded_hashes.get(&name) != Some(&hash) {
            self.store.bucket.put(&name, bytes, patience)?;
            self.uploaded_hashes.insert(name, hash);
        }
        Ok(())
    }

    /// Fails unless this folder still owns the store. A new folder can take it over at any time.
    pub fn check_token(&self, patience: Duration) -> Result<()> {
        match self.store.owner_with_retry(patience)? {
            Some(StoreOwner::Machine(token)) if token == self.token => Ok(()),
            Some(_) => Err(overtaken(&self.dir, &self.store)),
            None => bail!("{} has lost its crawl", self.store.bucket.url),
        }
    }
}

/// Uploads on a thread of its own until the driver ends. Fetching waits while too much is unsent.
pub fn upload_in_background(
    uploader: Arc<Mutex<Uploader>>,
    driver: DriverHandle,
    permit: Arc<FetchPermit>,
) -> Result<JoinHandle<()>> {
    let thread = std::thread::Builder::new().name("uploader".into());
    Ok(thread.spawn(move || keep_uploading(&uploader, &driver, &permit))?)
}

fn keep_uploading(uploader: &Mutex<Uploader>, driver: &DriverHandle, permit: &FetchPermit) {
    let mut is_failing = false;
    loop {
        let result = lock(uploader).upload_if_due(driver, permit);
        match result {
            Ok(()) => {
                is_failing = false;
                std::thread::sleep(POLL_INTERVAL);
            }
            Err(error) if error.is::<Stopped>() => return,
            Err(error) if error.is::<Overtaken>() => {
                driver.fail(error);
                return;
            }
            Err(error) => {
                if !is_failing {
                    tracing::warn!(
                        "{error:#}; the crawl goes on until --cache-size is full, and then waits"
                    );
                }
                is_failing = true;
                std::thread::sleep(RETRY_INTERVAL);
            }
        }
    }
}

fn read_token(dir: &CrawlDir) -> Result<Option<String>> {
    let bytes = disk::read_if_exists(&dir.root.join(TOKEN_FILE))?;
    Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
}

/// The length of the store's journal, which must be the start of the folder's. Comparing its end
/// is enough, since each line has its time.
fn uploaded_journal_len(dir: &CrawlDir, store: &RemoteStore, patience: Duration) -> Result<u64> {
    let parts = store.bucket.list("journal", patience)?;
    let len: u64 = parts.iter().map(|(_, size)| size).sum();
    let Some((name, size)) = parts.last() else {
        return Ok(0);
    };
    let range = size.saturating_sub(JOURNAL_TAIL)..*size;
    let stored_tail = store
        .bucket
        .get_range(&format!("journal/{name}"), range, patience)?;
    let mut own_tail = vec![0; stored_tail.len()];
    let read =
        File::open(dir.journal())?.read_exact_at(&mut own_tail, len - stored_tail.len() as u64);
    if read.is_err() || own_tail != stored_tail {
        return Err(overtaken(dir, store));
    }
    Ok(len)
}

/// The sizes of the store's archive files. Fails if the folder has a shorter one, as a copy does
/// that was taken while the file was being written.
fn uploaded_sizes(dir: &CrawlDir, store: &RemoteStore) -> Result<HashMap<String, u64>> {
    let sizes: HashMap<_, _> = store.list(DEFAULT_RETRY_FOR)?.into_iter().collect();
    for (name, local_size) in dir.archive().local_files()?.values() {
        if sizes
            .get(name)
            .is_some_and(|stored_size| stored_size > local_size)
        {
            return Err(overtaken(dir, store));
        }
    }
    Ok(sizes)
}
