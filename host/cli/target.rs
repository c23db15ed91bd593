//! Which crawl a subcommand is about: a folder's, a store's or a cluster's.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use crawlhost_cluster::ClusterClient;
use crawlhost_engine::config::Options;
use crawlhost_engine::control::OfflineCrawl;
use crawlhost_engine::crawl_dir::{CrawlDir, Lock};
use tempfile::TempDir;

use super::CliError;
use super::client::CrawlClient;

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
    /// Also trust the certificate authorities in this file, for NATS
    #[arg(long, global = true, value_name = "PEM", requires = "cluster")]
    ca_file: Option<PathBuf>,
}

/// A crawl to read. A store's is copied, but for its archive, to a folder that goes with this.
pub struct OpenCrawl {
    pub folder: CrawlDir,
    pub copy: Option<TempDir>,
}

impl Target {
    pub fn folder(&self) -> Result<CrawlDir> {
        ensure!(
            self.store.is_none() || self.dir.is_some() || self.cluster.is_some(),
            "a store has no running state; give the crawl's --dir or --cluster"
        );
        CrawlDir::new(self.dir.as_deref()).require()
    }

    pub fn is_only_a_store(&self) -> bool {
        self.store.is_some() && self.dir.is_none() && self.cluster.is_none()
    }

    /// For `--cluster`, or the folder of a cluster's node.
    pub fn console(&self) -> Result<Option<ClusterClient>> {
        let Self {
            store,
            cluster,
            cluster_credentials,
            ca_file,
            ..
        } = self;
        let (store, cluster_credentials, ca_file) =
            (store.clone(), cluster_credentials.clone(), ca_file.clone());
        let options = match cluster {
            Some(_) => Options {
                cluster: cluster.clone(),
                store,
                cluster_credentials,
                ca_file,
                ..Options::default()
            },
            None => self.folder()?.remembered()?,
        };
        options
            .cluster()
            .map(|_| ClusterClient::open(&options))
            .transpose()
    }

    /// For a node's folder, it is with the whole cluster.
    pub fn session(&self) -> Result<CrawlClient, CliError> {
        let open = || match self.console()? {
            Some(console) => Ok(CrawlClient::of_cluster(console)),
            None => CrawlClient::new(self.folder()?),
        };
        open().map_err(CliError::Usage)
    }

    /// For a node's folder, it is with that node while it runs.
    pub fn local_session(&self) -> Result<CrawlClient, CliError> {
        if self.cluster.is_some() {
            self.session()
        } else {
            self.folder()
                .and_then(CrawlClient::new)
                .map_err(CliError::Usage)
        }
    }

    pub fn readable(&self) -> Result<OpenCrawl> {
        let store = match (&self.store, &self.cluster) {
            (Some(_), _) if self.dir.is_none() => self.store.clone(),
            (None, Some(_)) => self.console()?.map(|console| console.store().into()),
            _ => {
                let folder = self.folder()?;
                let options = folder.remembered()?;
                let options = Options {
                    store: self.store.clone().or(options.store.clone()),
                    ..options
                };
                if options.cluster().is_none() {
                    return Ok(OpenCrawl {
                        folder: folder.with_store(&options)?,
                        copy: None,
                    });
                }
                options.store
            }
        };
        let copy = tempfile::tempdir().context("cannot make a temporary folder; set TMPDIR")?;
        let folder = CrawlDir::new(Some(copy.path())).with_store(&Options {
            store,
            ..Options::default()
        })?;
        folder.lock()?;
        folder.fill_from_store()?;
        Ok(OpenCrawl {
            folder,
            copy: Some(copy),
        })
    }

    pub fn upkeep(&self) -> Result<(OfflineCrawl, Lock)> {
        ensure!(
            self.cluster.is_none(),
            "a cluster needs no repair: each node starts afresh from the store"
        );
        let folder = self.folder()?;
        let lock = folder.lock()?;
        Ok((
            OfflineCrawl::open(folder, crawlhost_plugin::Registry::load)?,
            lock,
        ))
    }
}
