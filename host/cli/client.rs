//! The client side of `status`, `why`, `get`, `ctl` and `dashboard`. It finds the running crawl, or else opens
//! the folder itself.

use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use crawlhost::Report;
use crawlhost_cluster::ClusterClient;
use crawlhost_core::CommitPoint;
use crawlhost_engine::control::{ControlClient, ControlRequest, Controller, OfflineCrawl};
use crawlhost_engine::crawl_dir::{CrawlDir, DirLock};
use crawlhost_engine::error::Stopped;
use crawlhost_engine::resources::Resources;
use crawlhost_engine::thread;
use crawlhost_plugin::Registry;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tempfile::TempDir;

use super::error::with_advice;
use super::process::Interrupts;

/// How long to wait for a crawl that is starting or stopping, or for another command that has the
/// folder.
const MAX_WAIT: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

enum Connection {
    /// The crawl runs in another process.
    Socket(ControlClient),
    Cluster(Box<ClusterClient>),
    Offline(Box<OfflineDriver>),
}

/// Who has a crawl's folder.
enum Holder {
    RunningCrawl(ControlClient),
    ThisProcess(DirLock),
}

pub struct CrawlClient {
    /// For a cluster this is the default folder, and is not used.
    dir: CrawlDir,
    /// `None` until the first request, if the crawl is not running.
    connection: Option<Connection>,
    /// Whether Ctrl-C is to end a driver that this client has started.
    forwards_interrupts: bool,
}

impl CrawlClient {
    pub fn of_folder(dir: CrawlDir) -> Result<Self> {
        let connection = ControlClient::connect(&dir)?.map(Connection::Socket);
        Ok(Self {
            dir,
            connection,
            forwards_interrupts: true,
        })
    }

    /// A client for a command that goes on asking, and so catches Ctrl-C itself.
    pub fn lasting(dir: CrawlDir) -> Self {
        Self {
            dir,
            connection: None,
            forwards_interrupts: false,
        }
    }

    /// Follows a crawl that has started or changed since this client last found it stopped.
    pub fn refresh(&mut self) -> Result<()> {
        if self.is_running() {
            return Ok(());
        }
        let running = ControlClient::connect(&self.dir)?;
        let is_outdated = |connection: &Connection| match connection {
            Connection::Offline(driver) => driver.opened_at != self.dir.commit_point(),
            _ => false,
        };
        if running.is_some() || self.connection.as_ref().is_some_and(is_outdated) {
            self.close();
            self.connection = running.map(Connection::Socket);
        }
        Ok(())
    }

    /// Ends the driver that this client has started, if any, and removes its copy of the state.
    pub fn close(&mut self) {
        if let Some(Connection::Offline(mut driver)) = self.connection.take() {
            driver.controller.driver().abort();
            driver.thread.take().map(JoinHandle::join);
        }
    }

    pub fn of_cluster(cluster: ClusterClient) -> Self {
        Self {
            dir: CrawlDir::new(None),
            connection: Some(Connection::Cluster(Box::new(cluster))),
            forwards_interrupts: true,
        }
    }

    pub fn is_running(&self) -> bool {
        match &self.connection {
            Some(Connection::Socket(_)) => true,
            Some(Connection::Cluster(cluster)) => cluster.is_running(),
            Some(Connection::Offline(_)) | None => false,
        }
    }

    pub fn is_cluster(&self) -> bool {
        matches!(self.connection, Some(Connection::Cluster(_)))
    }

    /// The flags that select this crawl in another command, with a space in front.
    pub fn flag(&self) -> String {
        match &self.connection {
            Some(Connection::Cluster(cluster)) => cluster.flags().into(),
            _ => self.dir.flag(),
        }
    }

    /// For a crawl that is not running, this opens the state only if there is no saved report.
    pub fn report(&mut self) -> Result<Report> {
        if !self.is_running()
            && !self.is_cluster()
            && let Some(report) = Report::saved(&self.dir)
        {
            return Ok(report);
        }
        self.ask(&ControlRequest::Status)
    }

    /// A request that a stopping crawl leaves unanswered is made again, since every request is
    /// idempotent.
    pub fn ask<T: DeserializeOwned>(&mut self, request: &ControlRequest) -> Result<T> {
        loop {
            let connection = match self.connection.take() {
                Some(connection) => connection,
                None => self.connect(request.changes_the_crawl())?,
            };
            let answer = match self.connection.insert(connection) {
                Connection::Socket(client) => client.ask(request),
                Connection::Cluster(cluster) => cluster.ask(request),
                Connection::Offline(driver) => driver.ask(request),
            };
            match answer {
                Err(error) if error.is::<Stopped>() => self.connection = None,
                answer => return Ok(serde_json::from_value(answer?)?),
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    /// Like [`Self::ask`], but returns `None` if no crawl is running in the folder, or it ends
    /// before it has answered.
    pub fn ask_if_running<T: DeserializeOwned>(
        &mut self,
        request: &ControlRequest,
    ) -> Result<Option<T>> {
        loop {
            self.await_start()?;
            let Some(Connection::Socket(client)) = &mut self.connection else {
                return Ok(None);
            };
            match client.ask(request) {
                Err(error) if error.is::<Stopped>() => self.connection = None,
                answer => return Ok(Some(serde_json::from_value(answer?)?)),
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    /// Waits for a crawl that has the folder but does not answer yet.
    pub fn await_start(&mut self) -> Result<()> {
        if self.connection.is_none()
            && let Holder::RunningCrawl(client) = self.find_holder(false)?
        {
            self.connection = Some(Connection::Socket(client));
        }
        Ok(())
    }

    /// Returns once no process has the folder.
    pub fn await_end(&mut self) -> Result<()> {
        if let Some(Connection::Cluster(cluster)) = &mut self.connection {
            return cluster.await_end();
        }
        self.connection = None;
        while self.dir.try_lock_shared()?.is_none() {
            std::thread::sleep(POLL_INTERVAL);
        }
        Ok(())
    }

    fn connect(&self, for_writing: bool) -> Result<Connection> {
        Ok(match self.find_holder(for_writing)? {
            Holder::RunningCrawl(client) => Connection::Socket(client),
            Holder::ThisProcess(lock) => {
                let interrupts = match self.forwards_interrupts {
                    true => Some(Interrupts::catch(&Resources::new()?)?),
                    false => None,
                };
                let driver = OfflineDriver::start(&self.dir, lock, for_writing)?;
                if let Some(interrupts) = interrupts {
                    interrupts.forward_to(driver.controller.driver());
                }
                Connection::Offline(Box::new(driver))
            }
        })
    }

    /// Reaches the running crawl, or else takes the folder's lock.
    fn find_holder(&self, for_writing: bool) -> Result<Holder> {
        let start = Instant::now();
        loop {
            if let Some(client) = ControlClient::connect(&self.dir)? {
                return Ok(Holder::RunningCrawl(client));
            }
            let lock = if for_writing {
                self.dir.try_lock()?
            } else {
                self.dir.try_lock_shared()?
            };
            if let Some(lock) = lock {
                return Ok(Holder::ThisProcess(lock));
            }
            ensure!(
                start.elapsed() < MAX_WAIT,
                "{} is in use by a crawlhost that does not answer, as a repair or a prune does not; try again when it is done",
                self.dir.root.display()
            );
            std::thread::sleep(POLL_INTERVAL);
        }
    }
}

/// A driver in this process, for a crawl that is not running. It ends with the process, which is
/// safe at any moment.
struct OfflineDriver {
    controller: Controller,
    /// How far the crawl had committed when its state was opened.
    opened_at: Option<CommitPoint>,
    /// Gives the reason why the driver has ended.
    thread: Option<JoinHandle<anyhow::Error>>,
    /// That reason, which is the answer to every request from then on.
    failure: String,
    /// A driver that writes keeps the folder locked.
    _lock: Option<DirLock>,
    /// A driver that only reads has a copy of the state.
    _copy: Option<TempDir>,
}

impl OfflineDriver {
    fn start(dir: &CrawlDir, lock: DirLock, for_writing: bool) -> Result<Self> {
        if !dir.state().exists() {
            let flag = dir.flag();
            tracing::warn!(
                "the crawl has no state, so that is rebuilt first; to do it once: crawlhost repair{flag}"
            );
        }
        let opened_at = dir.commit_point();
        let (crawl, lock, copy) = if for_writing {
            (
                OfflineCrawl::open(dir.clone(), Registry::load_last_used)?,
                Some(lock),
                None,
            )
        } else {
            let (read_only, copy) = dir.read_only()?;
            drop(lock);
            (
                OfflineCrawl::open(read_only, Registry::load_last_used_read_only)?,
                None,
                Some(copy),
            )
        };
        let (mut driver, controller) = crawl.serve().map_err(|error| with_advice(error, dir))?;
        let dir = dir.clone();
        let thread = thread::builder("driver").spawn(move || match driver.run() {
            Ok(_) => anyhow!("it was interrupted"),
            Err(error) => with_advice(error, &dir),
        })?;
        Ok(Self {
            controller,
            opened_at,
            thread: Some(thread),
            failure: "opening the crawl hit a bug in crawlhost".into(),
            _lock: lock,
            _copy: copy,
        })
    }

    fn ask(&mut self, request: &ControlRequest) -> Result<Value> {
        match self.controller.answer(request.clone()) {
            Err(error) if error.is::<Stopped>() => {
                if let Some(thread) = self.thread.take()
                    && let Ok(reason) = thread.join()
                {
                    self.failure = format!("{reason:#}");
                }
                Err(anyhow!("{}", self.failure))
            }
            answer => answer,
        }
    }
}
