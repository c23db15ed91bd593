//! The asking side: it finds the running crawl, or else opens the folder itself.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use crawlhost_archive::Archive;
use crawlhost_cluster::ClusterClient;
use crawlhost_engine::config::Options;
use crawlhost_engine::control::{ControlClient, ControlRequest, Controller, OfflineCrawl};
use crawlhost_engine::crawl_dir::{CrawlDir, Lock};
use crawlhost_engine::driver::{Report, Stopped};
use crawlhost_plugin::Registry;
use serde::de::DeserializeOwned;
use tempfile::TempDir;

/// For a crawl that is starting or stopping, or another command that has the folder.
const PATIENCE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(20);

enum Connection {
    Running(ControlClient),
    Cluster(Box<ClusterClient>),
    /// Its driver ends with this process, which is safe at any moment.
    Own {
        desk: Box<Controller>,
        failure: crossbeam_channel::Receiver<anyhow::Error>,
        _hold: Hold,
    },
}

/// What a driver in this process needs for as long as it runs.
enum Hold {
    Folder {
        _lock: Lock,
    },
    /// For one that only reads.
    CopyOfState {
        _folder: TempDir,
    },
}

pub struct CrawlClient {
    /// For a cluster it is the default one, and is not used.
    folder: CrawlDir,
    line: Option<Connection>,
}

impl CrawlClient {
    pub fn new(folder: CrawlDir) -> Result<Self> {
        Ok(Self {
            line: ControlClient::connect(&folder)?.map(Connection::Running),
            folder,
        })
    }

    pub fn of_cluster(console: ClusterClient) -> Self {
        Self {
            folder: CrawlDir::new(None),
            line: Some(Connection::Cluster(Box::new(console))),
        }
    }

    pub fn is_running(&self) -> bool {
        match &self.line {
            Some(Connection::Cluster(console)) => console.is_running(),
            line => matches!(line, Some(Connection::Running(_))),
        }
    }

    pub fn is_cluster(&self) -> bool {
        matches!(self.line, Some(Connection::Cluster(_)))
    }

    /// What another command needs in order to mean this crawl, with a space in front.
    pub fn flag(&self) -> String {
        match &self.line {
            Some(Connection::Cluster(console)) => {
                format!(" --cluster URL --store {}", console.store())
            }
            _ => self.folder.flag(),
        }
    }

    /// With the settings that say how to read it.
    pub fn archive(&self) -> Result<(Archive, Options)> {
        let options = match &self.line {
            Some(Connection::Cluster(console)) => console.options()?,
            _ => self.folder.remembered()?,
        };
        // No folder is this path, so all of a cluster's archive comes from its store.
        let folder = if self.is_cluster() {
            CrawlDir::new(Some("/dev/null".as_ref()))
        } else {
            self.folder.clone()
        };
        Ok((folder.with_store(&options)?.archive(), options))
    }

    /// It opens the state only if there is no saved report.
    pub fn report(&mut self) -> Result<Report> {
        (!self.is_running() && !self.is_cluster())
            .then(|| Report::saved(&self.folder))
            .flatten()
            .map_or_else(|| self.ask(ControlRequest::Status), Ok)
    }

    /// A request that a stopping crawl left unanswered is made again, as none does harm twice.
    pub fn ask<T: DeserializeOwned>(&mut self, request: ControlRequest) -> Result<T> {
        loop {
            let line = self
                .line
                .take()
                .map_or_else(|| self.open(request.changes_the_crawl()), Ok)?;
            let answer = match self.line.insert(line) {
                Connection::Running(client) => client.ask(&request),
                Connection::Cluster(console) => console.ask(&request),
                Connection::Own { desk, failure, .. } => match desk.answer(request.clone()) {
                    Err(error) if error.is::<Stopped>() => {
                        return Err(failure.recv().unwrap_or(error));
                    }
                    answer => answer,
                },
            };
            match answer {
                Err(error) if error.is::<Stopped>() => self.line = None,
                answer => return Ok(serde_json::from_value(answer?)?),
            }
            std::thread::sleep(POLL);
        }
    }

    /// Waits for a crawl that has the folder but does not answer yet.
    pub fn await_start(&mut self) -> Result<()> {
        if self.line.is_none() {
            self.line = self.reach(false)?.ok().map(Connection::Running);
        }
        Ok(())
    }

    /// Returns once no process has the folder.
    pub fn await_end(&mut self) -> Result<()> {
        if let Some(Connection::Cluster(console)) = &mut self.line {
            return console.await_end();
        }
        self.line = None;
        while self.folder.try_lock_shared()?.is_none() {
            std::thread::sleep(POLL);
        }
        Ok(())
    }

    fn open(&self, writes: bool) -> Result<Connection> {
        self.reach(writes)?.map_or_else(
            |lock| self.start_driver(lock, writes),
            |client| Ok(Connection::Running(client)),
        )
    }

    /// The running crawl, or else the folder's lock.
    fn reach(&self, writes: bool) -> Result<Result<ControlClient, Lock>> {
        let start = Instant::now();
        loop {
            if let Some(client) = ControlClient::connect(&self.folder)? {
                return Ok(Ok(client));
            }
            if let Some(lock) = if writes {
                self.folder.try_lock()
            } else {
                self.folder.try_lock_shared()
            }? {
                return Ok(Err(lock));
            }
            let root = self.folder.root.display();
            ensure!(
                start.elapsed() < PATIENCE,
                "{root} is in use by a crawlhost that does not answer, as a repair or a prune does not; try again when it is done"
            );
            std::thread::sleep(POLL);
        }
    }

    fn start_driver(&self, lock: Lock, writes: bool) -> Result<Connection> {
        if !self.folder.state().exists() {
            let flag = self.folder.flag();
            tracing::warn!(
                "the crawl has no state, so that is rebuilt first; to do it once: crawlhost repair{flag}"
            );
        }
        let (upkeep, _hold) = if writes {
            (
                OfflineCrawl::open(self.folder.clone(), Registry::as_left)?,
                Hold::Folder { _lock: lock },
            )
        } else {
            let (folder, copy) = self.folder.read_only()?;
            drop(lock);
            (
                OfflineCrawl::open(folder, Registry::as_left_read_only)?,
                Hold::CopyOfState { _folder: copy },
            )
        };
        let ((started, start), (failed, failure)) =
            (crossbeam_channel::bounded(1), crossbeam_channel::bounded(1));
        let run = move || {
            let runtime = tokio::runtime::Builder::new_multi_thread()
                .worker_threads(1)
                .enable_all()
                .build()?;
            let driver = upkeep.driver(&runtime, true, true)?;
            let _ = started.send(Controller::new(
                driver.remote(),
                upkeep.folder,
                Options {
                    quiet: true,
                    ..upkeep.options
                },
                upkeep.registry,
            ));
            driver.run()
        };
        let thread = std::thread::Builder::new()
            .name("driver".into())
            .stack_size(crawlhost_plugin::STACK_BYTES);
        thread.spawn(move || {
            failed.send(run().err().unwrap_or_else(|| anyhow!("it was interrupted")))
        })?;
        match start.recv() {
            Ok(desk) => Ok(Connection::Own {
                desk: Box::new(desk),
                failure,
                _hold,
            }),
            Err(_) => Err(failure
                .recv()
                .context("opening the crawl hit a bug in crawlhost")?),
        }
    }
}
