//! Moves one machine's crawl to its store as it goes. The folder stays the first to know, and is a cache after that.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use crawlhost_archive::RemoteFiles;
use crawlhost_store::{PATIENCE, RemoteStore, StoreOwner};
use crawlhost_util::disk;
use foldhash::HashMap;

use super::{CrawlHandle, FetchPermit, Stopped};
use crate::crawl_dir::CrawlDir;

const FILE_BYTES: u64 = 256 << 20;
const FILE_TIME: Duration = Duration::from_mins(10);
const LOOK_INTERVAL: Duration = Duration::from_millis(100);
/// So many bytes at the end of the store's journal are compared with the folder's.
const JOURNAL_END: u64 = 4096;
/// Only the folder whose token the store has may write to it.
const TOKEN: &str = "store-token";

pub struct Uploader {
    folder: CrawlDir,
    depot: Arc<RemoteStore>,
    token: String,
    cache_bytes: u64,
    /// What the store has: the sizes of the archive's files, and the hashes of small files.
    files: HashMap<String, u64>,
    small: HashMap<String, u64>,
}

impl Uploader {
    /// Ties a locked folder to its store. An empty folder takes over the crawl that the store has.
    pub fn attach(folder: &CrawlDir) -> Result<()> {
        let Some(depot) = &folder.depot else {
            return Ok(());
        };
        let (path, url) = (folder.root.join(TOKEN), &depot.bucket.url);
        let own =
            disk::read_if_exists(&path)?.map(|token| String::from_utf8_lossy(&token).into_owned());
        match depot.writer()? {
            Some(StoreOwner::Cluster) => {
                bail!("{url} holds a cluster's crawl; give --cluster too, or another --store")
            }
            Some(StoreOwner::Machine(token)) if Some(&token) == own.as_ref() => {
                return shipped_journal(folder, depot, PATIENCE)
                    .and_then(|_| shipped_files(folder, depot, PATIENCE))
                    .map(drop);
            }
            Some(_) if folder.journal_len() > 0 => {
                bail!(
                    "{url} is written by a crawl in another folder; give another --store, or a new --dir to take it over"
                )
            }
            Some(_) => folder.fill_from_store()?,
            None => ensure!(
                own.is_none(),
                "{url} is empty, but this crawl has moved files to a store; copy that store there, or give its URL"
            ),
        }
        let token = format!("{:032x}", fastrand::u128(..));
        depot.set_writer(&StoreOwner::Machine(token.clone()))?;
        disk::replace(&path, token.as_bytes())
    }

    /// `None` without a store.
    pub fn new(folder: &CrawlDir, cache_bytes: u64) -> Result<Option<Self>> {
        let Some(depot) = folder.depot.clone() else {
            return Ok(None);
        };
        let token = String::from_utf8_lossy(
            &disk::read_if_exists(&folder.root.join(TOKEN))?.unwrap_or_default(),
        )
        .into();
        let files = shipped_files(folder, &depot, PATIENCE)?;
        Ok(Some(Self {
            folder: folder.clone(),
            depot,
            token,
            cache_bytes,
            files,
            small: HashMap::default(),
        }))
    }

    /// Goes on until the driver ends. Half of the cache is for what is not shipped, and fetching waits if that is full.
    pub fn start(
        mut self,
        remote: CrawlHandle,
        gate: Arc<FetchPermit>,
    ) -> Result<JoinHandle<Self>> {
        let run = move || {
            let (mut since, mut is_failing) = (None, false);
            loop {
                match self.step(&remote, &gate, &mut since) {
                    Err(error) if error.is::<Stopped>() => return self,
                    Err(error) if error.is::<Overtaken>() => {
                        remote.fail(error);
                        return self;
                    }
                    Err(error) if !std::mem::replace(&mut is_failing, true) => {
                        tracing::warn!(
                            "{error:#}; the crawl goes on until --cache-size is full, and then waits"
                        );
                    }
                    Err(_) => {}
                    Ok(()) => is_failing = false,
                }
                std::thread::sleep(if is_failing {
                    20 * LOOK_INTERVAL
                } else {
                    LOOK_INTERVAL
                });
            }
        };
        Ok(std::thread::Builder::new()
            .name("shipper".into())
            .spawn(run)?)
    }

    /// `since` is when it last shipped all that there was.
    fn step(
        &mut self,
        remote: &CrawlHandle,
        gate: &FetchPermit,
        since: &mut Option<Instant>,
    ) -> Result<()> {
        let is_full = remote.file_size()? >= FILE_BYTES.min(self.cache_bytes / 4).max(1);
        if is_full || since.is_none_or(|since| since.elapsed() >= FILE_TIME) {
            *since = None;
            let mark = remote.finish_file()?;
            gate.begin_counting(mark.archive_bytes + self.cache_bytes / 2);
            remote.commit()?;
            self.ship(mark.next_file, mark.journal, Duration::from_secs(1))?;
            gate.allow_archive(mark.archive_bytes + self.cache_bytes / 2);
            *since = Some(Instant::now());
        }
        Ok(())
    }

    /// For when nothing writes to the archive any more.
    pub fn finish(&mut self) -> Result<()> {
        let flag = self.folder.flag();
        match self.ship(u32::MAX, self.folder.journal_len(), PATIENCE / 3) {
            Err(error) if error.is::<Overtaken>() => Err(error),
            shipped => shipped.with_context(|| {
                format!(
                    "the store lacks the crawl's last part; nothing is lost, so run crawlhost{flag}"
                )
            }),
        }
    }

    /// The files before `next_file` go first, so that the store's journal never speaks of a capture that it lacks.
    fn ship(&mut self, next_file: u32, journal: u64, patience: Duration) -> Result<()> {
        let (archive, bucket) = (self.folder.archive(), &self.depot.bucket);
        let shipped = shipped_journal(&self.folder, &self.depot, patience)?;
        for (name, size) in archive
            .local_files()?
            .range(..next_file)
            .map(|(_, file)| file)
        {
            if self.files.get(name) == Some(size) {
                continue;
            }
            self.check_token(patience)?;
            // One of the same size is ours, from a try whose answer was lost.
            let stored = bucket.size(&format!("archive/{name}"), patience)?;
            if stored.is_some() && stored != Some(*size) && stored != self.files.get(name).copied()
            {
                return Err(Overtaken::of(&self.folder, &self.depot));
            }
            self.depot
                .replace(name, Some(&archive.folder.join(name)), patience)?;
            self.files.insert(name.clone(), *size);
        }
        self.check_token(patience)?;
        if journal > shipped {
            bucket.put_file(
                &RemoteStore::journal_name(shipped),
                &self.folder.journal(),
                Some(shipped..journal),
                patience,
            )?;
        }
        let plugins = self
            .folder
            .plugins()
            .read_dir()?
            .flatten()
            .filter_map(|it| it.file_name().into_string().ok());
        let plugins = plugins
            .filter(|name| !name.ends_with(".new"))
            .map(|name| format!("plugins/{name}"));
        for name in plugins.chain(["settings.toml".into()]) {
            let Some(bytes) = disk::read_if_exists(&self.folder.root.join(&name))? else {
                continue;
            };
            let hash = xxhash_rust::xxh3::xxh3_64(&bytes);
            if self.small.get(&name) != Some(&hash) {
                bucket.put(&name, bytes, patience)?;
                self.small.insert(name, hash);
            }
        }
        self.folder
            .trim_cache(self.cache_bytes / 2, |number| number < next_file)
    }

    /// A new folder can take the store over at any time.
    fn check_token(&self, patience: Duration) -> Result<()> {
        match self.depot.writer_within(patience)? {
            Some(StoreOwner::Machine(token)) if token == self.token => Ok(()),
            Some(_) => Err(Overtaken::of(&self.folder, &self.depot)),
            None => bail!("{} has lost its crawl", self.depot.bucket.url),
        }
    }
}

/// The store has work that this folder lacks, so writing to it would destroy that.
#[derive(Debug)]
struct Overtaken(String);

impl Overtaken {
    fn of(folder: &CrawlDir, depot: &RemoteStore) -> anyhow::Error {
        anyhow::Error::new(Self(format!(
            "{} has been written by another folder, or by a later copy of {}, so this one may not write to it; \
             to go on from what the store has, give a new --dir and the same --store",
            depot.bucket.url,
            folder.root.display()
        )))
    }
}

impl std::fmt::Display for Overtaken {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Overtaken {}

/// The length of the store's journal, which must be the start of the folder's. Its end stands for the rest, since
/// each line has its time.
fn shipped_journal(folder: &CrawlDir, depot: &RemoteStore, patience: Duration) -> Result<u64> {
    let parts = depot.bucket.list("journal", patience)?;
    let length: u64 = parts.iter().map(|(_, size)| size).sum();
    let Some((name, size)) = parts.last() else {
        return Ok(0);
    };
    let end = depot.bucket.get_range(
        &format!("journal/{name}"),
        size.saturating_sub(JOURNAL_END)..*size,
        patience,
    )?;
    let mut own = vec![0; end.len()];
    let is_there = File::open(folder.journal())?
        .read_exact_at(&mut own, length - end.len() as u64)
        .is_ok();
    if is_there && own == end {
        Ok(length)
    } else {
        Err(Overtaken::of(folder, depot))
    }
}

/// The sizes of the store's archive files. A copy of the folder may have one that was still being written.
fn shipped_files(
    folder: &CrawlDir,
    depot: &RemoteStore,
    patience: Duration,
) -> Result<HashMap<String, u64>> {
    let files: HashMap<_, _> = depot.list(patience)?.into_iter().collect();
    let is_behind =
        |(name, size): &(String, u64)| files.get(name).is_some_and(|stored| stored > size);
    if folder.archive().local_files()?.values().any(is_behind) {
        Err(Overtaken::of(folder, depot))
    } else {
        Ok(files)
    }
}
