//! The asking side: it finds the running crawl, or else opens the folder itself.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::DeserializeOwned;
use tempfile::TempDir;

use crate::archive::Archive;
use crate::cluster::Console;
use crate::control::{Client, Desk, Request, Upkeep};
use crate::driver::{Ended, Report};
use crate::folder::{Folder, Lock};
use crate::plugin::Registry;
use crate::settings::Options;

/// For a crawl that is starting or stopping, or another command that has the folder.
const PATIENCE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(20);

enum Line {
    Running(Client),
    Cluster(Box<Console>),
    /// Its driver ends with this process, which is safe at any moment.
    Own {
        desk: Box<Desk>,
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

pub struct Session {
    /// For a cluster it is the default one, and is not used.
    folder: Folder,
    line: Option<Line>,
}

impl Session {
    pub fn new(folder: Folder) -> Result<Self> {
        Ok(Self { line: Client::connect(&folder)?.map(Line::Running), folder })
    }

    pub fn of_cluster(console: Console) -> Self {
        Self { folder: Folder::new(None), line: Some(Line::Cluster(Box::new(console))) }
    }

    pub fn is_running(&self) -> bool {
        match &self.line {
            Some(Line::Cluster(console)) => console.is_running(),
            line => matches!(line, Some(Line::Running(_))),
        }
    }

    pub fn is_cluster(&self) -> bool {
        matches!(self.line, Some(Line::Cluster(_)))
    }

    /// What another command needs in order to mean this crawl, with a space in front.
    pub fn flag(&self) -> String {
        match &self.line {
            Some(Line::Cluster(console)) => format!(" --cluster URL --store {}", console.store()),
            _ => self.folder.flag(),
        }
    }

    /// With the settings that say how to read it.
    pub fn archive(&self) -> Result<(Archive, Options)> {
        let options = match &self.line {
            Some(Line::Cluster(console)) => console.options()?,
            _ => self.folder.remembered()?,
        };
        // No folder is this path, so all of a cluster's archive comes from its store.
        let folder = if self.is_cluster() { Folder::new(Some("/dev/null".as_ref())) } else { self.folder.clone() };
        Ok((folder.with_store(&options)?.archive(), options))
    }

    /// It opens the state only if there is no saved report.
    pub fn report(&mut self) -> Result<Report> {
        (!self.is_running() && !self.is_cluster())
            .then(|| Report::saved(&self.folder))
            .flatten()
            .map_or_else(|| self.ask(Request::Status), Ok)
    }

    /// A request that a stopping crawl left unanswered is made again, as none does harm twice.
    pub fn ask<T: DeserializeOwned>(&mut self, request: Request) -> Result<T> {
        loop {
            let line = self.line.take().map_or_else(|| self.open(request.changes_the_crawl()), Ok)?;
            let answer = match self.line.insert(line) {
                Line::Running(client) => client.ask(&request),
                Line::Cluster(console) => console.ask(&request),
                Line::Own { desk, failure, .. } => match desk.answer(request.clone()) {
                    Err(error) if error.is::<Ended>() => return Err(failure.recv().unwrap_or(error)),
                    answer => answer,
                },
            };
            match answer {
                Err(error) if error.is::<Ended>() => self.line = None,
                answer => return Ok(serde_json::from_value(answer?)?),
            }
            std::thread::sleep(POLL);
        }
    }

    /// Waits for a crawl that has the folder but does not answer yet.
    pub fn await_start(&mut self) -> Result<()> {
        if self.line.is_none() {
            self.line = self.reach(false)?.ok().map(Line::Running);
        }
        Ok(())
    }

    /// Returns once no process has the folder.
    pub fn await_end(&mut self) -> Result<()> {
        if let Some(Line::Cluster(console)) = &mut self.line {
            return console.await_end();
        }
        self.line = None;
        while self.folder.try_lock_shared()?.is_none() {
            std::thread::sleep(POLL);
        }
        Ok(())
    }

    fn open(&self, writes: bool) -> Result<Line> {
        self.reach(writes)?.map_or_else(|lock| self.start_driver(lock, writes), |client| Ok(Line::Running(client)))
    }

    /// The running crawl, or else the folder's lock.
    fn reach(&self, writes: bool) -> Result<Result<Client, Lock>> {
        let start = Instant::now();
        loop {
            if let Some(client) = Client::connect(&self.folder)? {
                return Ok(Ok(client));
            }
            if let Some(lock) = if writes { self.folder.try_lock() } else { self.folder.try_lock_shared() }? {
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

    fn start_driver(&self, lock: Lock, writes: bool) -> Result<Line> {
        if !self.folder.state().exists() {
            let flag = self.folder.flag();
            tracing::warn!("the crawl has no state, so that is rebuilt first; to do it once: crawlhost repair{flag}");
        }
        let (upkeep, _hold) = if writes {
            (Upkeep::open(self.folder.clone(), Registry::as_left)?, Hold::Folder { _lock: lock })
        } else {
            let (folder, copy) = self.folder.read_only()?;
            drop(lock);
            (Upkeep::open(folder, Registry::as_left_read_only)?, Hold::CopyOfState { _folder: copy })
        };
        let ((started, start), (failed, failure)) = (crossbeam_channel::bounded(1), crossbeam_channel::bounded(1));
        let run = move || {
            let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
            let driver = upkeep.driver(&runtime, true, true)?;
            let _ = started.send(Desk::new(
                driver.remote(),
                upkeep.folder,
                Options { quiet: true, ..upkeep.options },
                upkeep.registry,
            ));
            driver.run()
        };
        let thread = std::thread::Builder::new().name("driver".into()).stack_size(crate::plugin::STACK_BYTES);
        thread.spawn(move || failed.send(run().err().unwrap_or_else(|| anyhow!("it was interrupted"))))?;
        match start.recv() {
            Ok(desk) => Ok(Line::Own { desk: Box::new(desk), failure, _hold }),
            Err(_) => Err(failure.recv().context("opening the crawl hit a bug in crawlhost")?),
        }
    }
}
