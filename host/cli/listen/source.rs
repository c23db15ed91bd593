//! Where the dashboard gets its answers: from the crawl in this process, or from a folder's.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use crawlhost::Report;
use crawlhost_cluster::ClusterClient;
use crawlhost_engine::config::Options;
use crawlhost_engine::control::{ControlRequest, Controller};
use crawlhost_engine::crawl_dir::CrawlDir;
use crawlhost_util::sync::lock;
use serde::de::DeserializeOwned;

use crate::cli::answers::Subject;
use crate::cli::client::CrawlClient;

pub struct Source {
    crawl: Crawl,
    /// Its path is absolute, since the commands on the page may be run from anywhere.
    pub dir: CrawlDir,
    /// On a cluster's node, the settings that reach the cluster.
    cluster: Option<Options>,
}

enum Crawl {
    InThisProcess(Arc<Controller>),
    /// It may start and stop while the dashboard is open.
    Elsewhere(Mutex<CrawlClient>),
}

fn absolute(mut dir: CrawlDir) -> Result<CrawlDir> {
    dir.root = std::path::absolute(&dir.root)?;
    Ok(dir)
}

impl Source {
    pub fn of_own_crawl(controller: Arc<Controller>) -> Result<Self> {
        let options = controller.settings().options().clone();
        Ok(Self {
            dir: absolute(controller.dir().clone())?,
            cluster: options.cluster_urls().is_some().then_some(options),
            crawl: Crawl::InThisProcess(controller),
        })
    }

    pub fn of_folder(dir: CrawlDir) -> Result<Self> {
        let dir = absolute(dir)?;
        Ok(Self {
            crawl: Crawl::Elsewhere(Mutex::new(CrawlClient::lasting(dir.clone()))),
            dir,
            cluster: None,
        })
    }

    pub fn is_in_this_process(&self) -> bool {
        matches!(self.crawl, Crawl::InThisProcess(_))
    }

    pub fn is_node(&self) -> bool {
        self.cluster.is_some()
    }

    pub fn subject(&self) -> Subject {
        let flag = match &self.cluster {
            Some(options) => options.cluster_flags(options.store_url().unwrap_or_default()),
            None => self.dir.flag(),
        };
        let is_running = match &self.crawl {
            Crawl::InThisProcess(_) => true,
            Crawl::Elsewhere(client) => lock(client).is_running(),
        };
        Subject {
            flag,
            is_cluster: self.is_node(),
            is_running,
        }
    }

    pub fn report(&self) -> Result<Report> {
        match &self.crawl {
            Crawl::InThisProcess(controller) => controller.driver().report(),
            Crawl::Elsewhere(client) => {
                let mut client = lock(client);
                client.refresh()?;
                client.report()
            }
        }
    }

    /// On a node, this asks only that node.
    pub fn ask<T: DeserializeOwned>(&self, request: ControlRequest) -> Result<T> {
        match &self.crawl {
            Crawl::InThisProcess(controller) => {
                Ok(serde_json::from_value(controller.answer(request)?)?)
            }
            Crawl::Elsewhere(client) => {
                let mut client = lock(client);
                client.refresh()?;
                client.ask(&request)
            }
        }
    }

    /// On a node, this asks the cluster, since another node may have the host in question.
    pub fn ask_whole_crawl<T: DeserializeOwned>(&self, request: ControlRequest) -> Result<T> {
        match &self.cluster {
            Some(options) => CrawlClient::of_cluster(ClusterClient::open(options)?).ask(&request),
            None => self.ask(request),
        }
    }

    pub fn close(&self) {
        // A request that waits for a suspended crawl has the lock, and no copy to remove.
        if let Crawl::Elsewhere(client) = &self.crawl
            && let Ok(mut client) = client.try_lock()
        {
            client.close();
        }
    }
}
