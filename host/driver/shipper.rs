//! Moves one machine's crawl to its store as it goes. The folder stays the first to know, and is a cache after that.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use foldhash::HashMap;

use super::{Ended, Gate, Remote};
use crate::archive::Shelf;
use crate::depot::{Depot, PATIENCE, Writer};
use crate::disk;
use crate::folder::Folder;

const FILE_BYTES: u64 = 256 << 20;
const FILE_TIME: Duration = Duration::from_mins(10);
const LOOK_INTERVAL: Duration = Duration::from_millis(100);
/// Only the folder whose token the store has may write to it.
const TOKEN: &str = "store-token";

pub struct Shipper {
    folder: Folder,
    depot: Arc<Depot>,
    cache_bytes: u64,
    /// What the store has: the sizes of the archive's files, so much of the journal, and the hashes of small files.
    files: HashMap<String, u64>,
    journal: u64,
    small: HashMap<String, u64>,
}

impl Shipper {
    /// Ties a locked folder to its store. An empty folder takes over the crawl that the store has.
    pub fn attach(folder: &Folder) -> Result<()> {
        let Some(depot) = &folder.depot else { return Ok(()) };
        let (path, url) = (folder.root.join(TOKEN), &depot.bucket.url);
        let own = disk::read_if_exists(&path)?.map(|token| String::from_utf8_lossy(&token).into_owned());
        match depot.writer()? {
            Some(Writer::Cluster) => bail!("{url} holds a cluster's crawl; give --cluster too, or another --store"),
            Some(Writer::Machine(token)) if Some(&token) == own.as_ref() => return Ok(()),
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
        depot.set_writer(&Writer::Machine(token.clone()))?;
        disk::replace(&path, token.as_bytes())
    }

    /// `None` without a store.
    pub fn new(folder: &Folder, cache_bytes: u64) -> Result<Option<Self>> {
        let Some(depot) = folder.depot.clone() else { return Ok(None) };
        let journal = depot.bucket.list("journal", PATIENCE)?.iter().map(|(_, size)| size).sum();
        let (files, small) = (depot.list(PATIENCE)?.into_iter().collect(), HashMap::default());
        Ok(Some(Self { folder: folder.clone(), depot, cache_bytes, files, journal, small }))
    }

    /// Goes on until the driver ends. Half of the cache is for what is not shipped, and fetching waits if that is full.
    pub fn start(mut self, remote: Remote, gate: Arc<Gate>) -> Result<JoinHandle<Self>> {
        let run = move || {
            let (mut since, mut is_failing) = (None, false);
            loop {
                match self.step(&remote, &gate, &mut since) {
                    Err(error) if error.is::<Ended>() => return self,
                    Err(error) if !std::mem::replace(&mut is_failing, true) => {
                        tracing::warn!("{error:#}; the crawl goes on until --cache-size is full, and then waits");
                    }
                    Err(_) => {}
                    Ok(()) => is_failing = false,
                }
                std::thread::sleep(if is_failing { 20 * LOOK_INTERVAL } else { LOOK_INTERVAL });
            }
        };
        Ok(std::thread::Builder::new().name("shipper".into()).spawn(run)?)
    }

    /// `since` is when it last shipped all that there was.
    fn step(&mut self, remote: &Remote, gate: &Gate, since: &mut Option<Instant>) -> Result<()> {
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
        let shipped = self.ship(u32::MAX, self.folder.journal_len(), PATIENCE / 3);
        let flag = self.folder.flag();
        shipped
            .with_context(|| format!("the store lacks the crawl's last part; nothing is lost, so run crawlhost{flag}"))
    }

    /// The files before `next_file` go first, so that the store's journal never speaks of a capture that it lacks.
    fn ship(&mut self, next_file: u32, journal: u64, patience: Duration) -> Result<()> {
        let (archive, bucket) = (self.folder.archive(), &self.depot.bucket);
        for (name, size) in archive.local_files()?.range(..next_file).map(|(_, file)| file) {
            if self.files.get(name) != Some(size) {
                self.depot.replace(name, Some(&archive.folder.join(name)), patience)?;
                self.files.insert(name.clone(), *size);
            }
        }
        if journal > self.journal {
            let name = Depot::journal_name(self.journal);
            bucket.put_file(&name, &self.folder.journal(), Some(self.journal..journal), patience)?;
            self.journal = journal;
        }
        let plugins = self.folder.plugins().read_dir()?.flatten().filter_map(|it| it.file_name().into_string().ok());
        let plugins = plugins.filter(|name| !name.ends_with(".new")).map(|name| format!("plugins/{name}"));
        for name in plugins.chain(["settings.toml".into()]) {
            let Some(bytes) = disk::read_if_exists(&self.folder.root.join(&name))? else { continue };
            let hash = xxhash_rust::xxh3::xxh3_64(&bytes);
            if self.small.get(&name) != Some(&hash) {
                bucket.put(&name, bytes, patience)?;
                self.small.insert(name, hash);
            }
        }
        self.folder.trim_cache(self.cache_bytes / 2, |number| number < next_file)
    }
}
