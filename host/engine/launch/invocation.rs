//! What was asked for, and what the folder remembers.

use anyhow::{Result, ensure};

use super::seeds::Seeds;
use crate::config::Options;
use crate::crawl_dir::{CrawlDir, DirLock};

pub struct Invocation {
    pub given: Options,
    pub remembered: Options,
    pub seeds: Seeds,
    pub dir: CrawlDir,
    /// `None` until the folder holds a crawl.
    lock: Option<DirLock>,
}

impl Invocation {
    /// Opens the lists of seeds, and locks the folder if it holds a crawl. Nothing is created.
    pub fn open(given: Options) -> Result<Self> {
        let mut invocation = Self {
            dir: CrawlDir::new(given.dir.as_deref()),
            seeds: Seeds::open(&given.urls, &given.seeds)?,
            remembered: Options::default(),
            lock: None,
            given,
        };
        if invocation.dir.exists()? {
            invocation.lock()?;
            invocation.remembered = Options::load(&invocation.dir)?;
        } else {
            invocation.dir.check_unused()?;
        }
        let given = &invocation.given;
        let signs_in = given.uses_cookies() || given.login_url()?.is_some();
        ensure!(
            !(signs_in && invocation.is_for_cluster()),
            "a cluster's nodes cannot share a session, so --login and --cookies are for one machine; \
             give each node --header 'Cookie: ...', or leave out --cluster"
        );
        Ok(invocation)
    }

    /// Whether the run is to be a node of a cluster.
    pub fn is_for_cluster(&self) -> bool {
        match self.given.cluster {
            Some(_) => self.given.cluster_urls().is_some(),
            None => self.remembered.cluster_urls().is_some(),
        }
    }

    pub fn is_locked(&self) -> bool {
        self.lock.is_some()
    }

    /// Locks the folder for as long as this value lives, and creates it if need be.
    pub fn lock(&mut self) -> Result<()> {
        if self.lock.is_none() {
            self.lock = Some(self.dir.lock()?);
        }
        Ok(())
    }

    /// Like [`Self::lock`], but hands the lock to the caller.
    pub fn take_lock(&mut self) -> Result<DirLock> {
        match self.lock.take() {
            Some(lock) => Ok(lock),
            None => self.dir.lock(),
        }
    }
}
