//! Which crawl a command is about: a folder's, a store's or a cluster's.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use crawlhost_cluster::ClusterClient;
use crawlhost_engine::config::Options;
use crawlhost_engine::control::OfflineCrawl;
use crawlhost_engine::crawl_dir::{CrawlDir, DirLock};
use crawlhost_plugin::Registry;
use crawlhost_store::RemoteStore;
use tempfile::TempDir;

use super::client::CrawlClient;
use super::error::CliError;

#[derive(clap::Args)]
pub struct Target {
    /// The crawl's folder [default: crawl]
    #[arg(long, global = true)]
    dir: Option<PathBuf>,
    /// The crawl's store, in place of its folder, or to pick one of a NATS server's crawls
    #[arg(long, global = true, value_name = "URL")]
    store: Option<String>,
    /// The NATS server of a cluster, for its whole crawl
    #[arg(long, global = true, value_name = "URL", conflicts_with = "dir")]
    cluster: Option<String>,
    /// A NATS .creds file
    #[arg(long, global = true, value_name = "FILE", requires = "cluster")]
    cluster_credentials: Option<PathBuf>,
    /// Also trust the certificate authorities in this file, for NATS and the store
    #[arg(long, global = true, value_name = "PEM")]
    ca_file: Option<PathBuf>,
}

/// A crawl that is open for reading.
pub struct OpenCrawl {
    pub dir: CrawlDir,
    /// For a crawl that is only in a store, `dir` is this temporary copy of all but its archive.
    pub copy: Option<TempDir>,
}

impl Target {
    /// The crawl's folder, which must exist.
    pub fn dir(&self) -> Result<CrawlDir> {
        ensure!(
            !self.is_only_a_store(),
            "a store has no running state; give the crawl's --dir or --cluster"
        );
        self.folder().require()
    }

    /// The crawl's folder, which need not exist yet.
    pub fn folder(&self) -> CrawlDir {
        CrawlDir::new(self.dir.as_deref())
    }

    /// Whether the crawl is named by its folder, and is not a cluster's.
    pub fn is_one_machines_folder(&self) -> bool {
        self.cluster.is_none()
            && self
                .remembered()
                .is_ok_and(|options| options.cluster_urls().is_none())
    }

    pub fn is_only_a_store(&self) -> bool {
        self.store.is_some() && self.dir.is_none() && self.cluster.is_none()
    }

    /// The cluster that `--cluster` names, or whose node the folder is.
    pub fn cluster(&self) -> Result<Option<ClusterClient>> {
        let options = match self.cluster {
            Some(_) => Options {
                cluster: self.cluster.clone(),
                store: self.store.clone(),
                cluster_credentials: self.cluster_credentials.clone(),
                ca_file: self.ca_file.clone(),
                ..Options::default()
            },
            None => self.remembered()?,
        };
        match options.cluster_urls() {
            Some(_) => ClusterClient::open(&options).map(Some),
            None => Ok(None),
        }
    }

    /// A client of the crawl. For a node's folder, that is the whole cluster.
    pub fn client(&self) -> Result<CrawlClient, CliError> {
        match self.cluster().map_err(CliError::Usage)? {
            Some(cluster) => Ok(CrawlClient::of_cluster(cluster)),
            None => self
                .dir()
                .and_then(CrawlClient::of_folder)
                .map_err(CliError::Usage),
        }
    }

    /// Like [`Self::client`], but a node's folder means only that node.
    pub fn local_client(&self) -> Result<CrawlClient, CliError> {
        if self.cluster.is_some() {
            return self.client();
        }
        self.dir()
            .and_then(CrawlClient::of_folder)
            .map_err(CliError::Usage)
    }

    /// The crawl's store, if that is where the whole crawl is read from.
    pub fn sole_store(&self) -> Result<Option<Arc<RemoteStore>>> {
        let open = |url: &str, ca_file| Ok(Some(Arc::new(RemoteStore::open(url, ca_file)?)));
        if let (Some(url), None) = (&self.store, &self.dir) {
            ensure!(!url.is_empty(), "give the store's URL after --store");
            return open(url, self.ca_file.as_deref());
        }
        if self.cluster.is_some()
            && let Some(cluster) = self.cluster()?
        {
            return open(cluster.store_url(), self.ca_file.as_deref());
        }
        // A node's folder has only that node's part of the crawl.
        let options = self.remembered()?;
        match options.store_url() {
            Some(url) if options.cluster_urls().is_some() => open(url, options.ca_path()),
            _ => Ok(None),
        }
    }

    /// The folder's settings, with the flags that say how to reach its store.
    fn remembered(&self) -> Result<Options> {
        let mut options = Options::load(&self.dir()?)?;
        options.store = self.store.clone().or(options.store);
        options.ca_file = self.ca_file.clone().or(options.ca_file);
        Ok(options)
    }

    pub fn open_for_reading(&self) -> Result<OpenCrawl> {
        if let Some(store) = self.sole_store()? {
            let copy = OpenCrawl::empty_copy_of(store)?;
            copy.dir.fill_from_store()?;
            return Ok(copy);
        }
        let options = self.remembered()?;
        Ok(OpenCrawl {
            dir: self
                .dir()?
                .with_store(options.store_url(), options.ca_path())?,
            copy: None,
        })
    }

    /// Locks the folder, and opens its crawl to be worked on.
    pub fn open_offline(&self) -> Result<(OfflineCrawl, DirLock)> {
        ensure!(
            self.cluster.is_none(),
            "a cluster needs no repair: each node starts afresh from the store"
        );
        let dir = self.dir()?;
        let lock = dir.lock()?;
        Ok((OfflineCrawl::open(dir, Registry::load)?, lock))
    }
}

impl OpenCrawl {
    /// Makes a temporary folder that has nothing yet, and reads its archive from the store.
    pub fn empty_copy_of(store: Arc<RemoteStore>) -> Result<Self> {
        Self::empty(Some(store))
    }

    /// Makes a temporary folder that has nothing yet.
    pub fn empty(store: Option<Arc<RemoteStore>>) -> Result<Self> {
        let copy = tempfile::tempdir().context("cannot make a temporary folder; set TMPDIR")?;
        let mut dir = CrawlDir::new(Some(copy.path()));
        dir.store = store;
        // Locking creates the folder's parts. Nobody else knows of it, so the lock need not be kept.
        dir.lock()?;
        Ok(Self {
            dir,
            copy: Some(copy),
        })
    }
}
