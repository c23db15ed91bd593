//! The library's entry point.

use std::sync::Arc;

use super::config::Config;
use super::crawl::Crawl;
use super::executor::Executor;
use crate::error::Error;
use crate::launch::{CheckedCrawl, Invocation, StandaloneCrawl};
use crate::resources::Resources;

/// Starts crawls. Make one for the process, and clone it freely.
///
/// The crawls of one `Crawler` share its network threads, and divide the process's file
/// descriptors between them. Each keeps to its own delays, so two crawls of one site load it twice
/// as much.
///
/// It installs no signal handler for Ctrl-C and no logger, and it leaves the process's limits as
/// they are. Logs go to [`tracing`](https://docs.rs/tracing).
#[derive(Clone)]
pub struct Crawler(Executor);

impl Crawler {
    /// Starts the network threads.
    pub fn new() -> Result<Self, Error> {
        let resources = Resources::new().map_err(Error::classify)?;
        Ok(Self(Executor(resources)))
    }

    /// Starts or resumes a crawl, which then runs on threads of its own.
    ///
    /// This returns once the settings are checked, the plugins are loaded and the seeds are on
    /// disk. If it fails, no request has been sent.
    pub fn start(&self, config: Config) -> Result<Crawl, Error> {
        let crawler = self.clone();
        self.0.run(move || crawler.start_here(config))
    }

    /// Like [`Self::start`], for async code.
    pub async fn start_async(&self, config: Config) -> Result<Crawl, Error> {
        let crawler = self.clone();
        self.0.run_async(move || crawler.start_here(config)).await
    }

    fn start_here(&self, config: Config) -> Result<Crawl, Error> {
        let invocation = Invocation::open(config.0).map_err(Error::classify_as_config)?;
        self.spawn(self.open(invocation)?)
    }

    /// The first half of [`Self::start`]. The program installs its signal handlers between the two
    /// halves, so that Ctrl-C still ends it at once while it reads a long list of seeds.
    #[doc(hidden)]
    pub fn open(&self, invocation: Invocation) -> Result<StandaloneCrawl, Error> {
        let checked = CheckedCrawl::new(invocation, self.resources().clone());
        checked
            .map_err(Error::classify_as_config)?
            .open()
            .map_err(Error::classify)
    }

    /// The second half of [`Self::start`], which runs the crawl on its own thread.
    #[doc(hidden)]
    pub fn spawn(&self, crawl: StandaloneCrawl) -> Result<Crawl, Error> {
        Crawl::spawn(crawl, self.0.clone())
    }

    #[doc(hidden)]
    pub fn resources(&self) -> &Arc<Resources> {
        &self.0.0
    }
}
