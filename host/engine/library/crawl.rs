//! A crawl that is running.

use std::sync::Arc;

use crossbeam_channel::Receiver;

use super::executor::{self, Executor};
use super::handle::CrawlHandle;
use super::pages::Pages;
use crate::control::Controller;
use crate::driver::CaptureFeed;
use crate::error::Error;
use crate::launch::StandaloneCrawl;
use crate::status::{StopReason, Summary};
use crate::thread::JoinOnDrop;

/// A running crawl.
///
/// Dropping it stops the crawl at once, and blocks until its folder is closed. The requests that
/// were in flight are left for the next run, and nothing is lost.
#[must_use = "dropping a crawl stops it"]
pub struct Crawl {
    controller: Arc<Controller>,
    feed: Arc<CaptureFeed>,
    executor: Executor,
    /// Gets the result as soon as everything is on disk. The thread then closes the folder.
    result: Receiver<anyhow::Result<Summary>>,
    thread: Option<JoinOnDrop>,
}

impl Crawl {
    pub(super) fn spawn(mut crawl: StandaloneCrawl, executor: Executor) -> Result<Self, Error> {
        let controller = crawl.controller().clone();
        let feed = crawl.capture_feed();
        let (sender, result) = crossbeam_channel::bounded(1);
        let thread = JoinOnDrop::spawn("driver", move || {
            let _ = sender.send(crawl.run());
        });
        Ok(Self {
            controller,
            feed,
            executor,
            result,
            thread: Some(thread.map_err(|error| Error::classify(error.into()))?),
        })
    }

    /// Returns a handle with which any thread can watch and steer the crawl.
    pub fn handle(&self) -> CrawlHandle {
        CrawlHandle::new(self.controller.clone(), self.executor.clone())
    }

    /// Returns the pages of this run, from its first on, as they are fetched.
    ///
    /// They are read back from the archive, so a slow reader neither holds the crawl up nor misses
    /// a page. The stream ends after the run's last page, and may outlive the crawl.
    pub fn pages(&self) -> Pages {
        Pages::follow(self.feed.clone(), self.controller.clone())
    }

    /// Blocks until the crawl has finished or has been stopped. Its folder can then be opened
    /// again.
    ///
    /// Fails with [`Error::NoPage`] if the crawl ran out of work and no seed gave a page.
    pub fn wait(self) -> Result<Summary, Error> {
        let mut summary = self.receive_result()?;
        match summary.details.seed_failure.take() {
            Some(causes) => Err(Error::NoPage(causes)),
            None => Ok(summary),
        }
    }

    /// Like [`Self::wait`], for async code. Dropping the future does not stop the crawl; a
    /// [`CrawlHandle`] does.
    pub async fn wait_async(self) -> Result<Summary, Error> {
        let executor = self.executor.clone();
        executor.run_async(move || self.wait()).await
    }

    /// For a program that is about to exit: returns once everything is on disk, without the wait
    /// for memory to be freed. A run in which no seed gave a page has a summary too.
    #[doc(hidden)]
    pub fn wait_without_closing(mut self) -> Result<Summary, Error> {
        if let Some(thread) = self.thread.take() {
            thread.detach();
        }
        self.receive_result()
    }

    fn receive_result(&self) -> Result<Summary, Error> {
        let result = self.result.recv().map_err(|_| executor::bug())?;
        result.map_err(Error::classify)
    }
}

impl Drop for Crawl {
    fn drop(&mut self) {
        // An interrupt after a stop does not wait for the requests in flight. Both fail harmlessly
        // if the run has ended.
        let driver = self.controller.driver();
        let _ = driver.stop(StopReason::Stopped);
        driver.interrupt();
    }
}
