//! Watching and steering a crawl from any thread.

use std::sync::Arc;

use anyhow::anyhow;
use crawlhost_model::input::host_name;
use crawlhost_model::journal::Action;

use super::executor::Executor;
use crate::control::{Controller, UrlReport};
use crate::error::Error;
use crate::launch::Seeds;
use crate::status::Report;

/// Watches and steers a crawl, as `crawlhost status`, `why` and `ctl` do.
///
/// It is cheap to clone and can be sent to any thread. A method that changes the crawl returns
/// once the change is in effect and on disk. After the crawl has ended, every method fails with
/// [`Error::Stopped`].
///
/// Each method blocks, and has a twin for async code whose name ends in `_async`.
#[derive(Clone)]
pub struct CrawlHandle {
    controller: Arc<Controller>,
    executor: Executor,
}

/// One call of a handle, which the blocking and the async method share.
trait Call<T>: FnOnce(&Controller) -> Result<T, Error> + Send + 'static {}

impl<T, F: FnOnce(&Controller) -> Result<T, Error> + Send + 'static> Call<T> for F {}

fn status() -> impl Call<Report> {
    |controller: &Controller| controller.driver().report().map_err(Error::classify)
}

fn why(url: &str) -> impl Call<UrlReport> + use<> {
    let url = parse_url(url);
    move |controller: &Controller| controller.why(&url?).map_err(Error::classify)
}

fn add(url: &str) -> impl Call<()> + use<> {
    let url = parse_url(url);
    move |controller: &Controller| controller.add_seeds(vec![url?]).map_err(Error::classify)
}

fn act(action: Result<Action, Error>) -> impl Call<()> {
    move |controller: &Controller| {
        controller.act(action?).map_err(Error::classify_as_config)?;
        Ok(())
    }
}

fn set(key: &str, value: &str) -> impl Call<()> + use<> {
    act(Ok(Action::Set {
        host: None,
        settings: vec![format!("{key}={value}")],
    }))
}

fn parse_url(text: &str) -> Result<String, Error> {
    Seeds::parse_url(text).map_err(Error::classify_as_config)
}

fn parse_domain(text: &str) -> Result<String, Error> {
    host_name(text).map_err(|problem| Error::classify_as_config(anyhow!("'{text}': {problem}")))
}

impl CrawlHandle {
    pub(super) fn new(controller: Arc<Controller>, executor: Executor) -> Self {
        Self {
            controller,
            executor,
        }
    }

    fn run<T: Send + 'static>(&self, call: impl Call<T>) -> Result<T, Error> {
        let controller = self.controller.clone();
        self.executor.run(move || call(&controller))
    }

    async fn run_async<T: Send + 'static>(&self, call: impl Call<T>) -> Result<T, Error> {
        let controller = self.controller.clone();
        self.executor.run_async(move || call(&controller)).await
    }

    /// Returns the crawl's counts, rates and hosts.
    pub fn status(&self) -> Result<Report, Error> {
        self.run(status())
    }

    /// Tells where a URL was found and what became of it, or what would.
    pub fn why(&self, url: &str) -> Result<UrlReport, Error> {
        self.run(why(url))
    }

    /// Adds a seed. If the URL has failed or is held, this tries it again.
    pub fn add(&self, url: &str) -> Result<(), Error> {
        self.run(add(url))
    }

    /// Starts no new request until [`Self::resume`]. A pause lasts through a restart.
    pub fn pause(&self) -> Result<(), Error> {
        self.run(act(Ok(Action::Pause)))
    }

    /// Ends a pause.
    pub fn resume(&self) -> Result<(), Error> {
        self.run(act(Ok(Action::Resume)))
    }

    /// Holds every URL on this domain and its subdomains.
    pub fn block(&self, domain: &str) -> Result<(), Error> {
        self.run(act(parse_domain(domain).map(Action::Block)))
    }

    /// Lifts a block, and queues the URLs that it held.
    pub fn unblock(&self, domain: &str) -> Result<(), Error> {
        self.run(act(parse_domain(domain).map(Action::Unblock)))
    }

    /// Changes a limit, as in `set("delay", "0.5")`. The keys are `delay`, `per-host`, `per-ip`,
    /// `connections`, `max-pages` and `max-pages-per-host`.
    pub fn set(&self, key: &str, value: &str) -> Result<(), Error> {
        self.run(set(key, value))
    }

    /// Ends the crawl once the requests in flight have ended. This does not wait for that;
    /// `Crawl::wait` does.
    pub fn stop(&self) -> Result<(), Error> {
        self.run(act(Ok(Action::Stop)))
    }

    /// See [`Self::status`].
    pub async fn status_async(&self) -> Result<Report, Error> {
        self.run_async(status()).await
    }

    /// See [`Self::why`].
    pub async fn why_async(&self, url: &str) -> Result<UrlReport, Error> {
        self.run_async(why(url)).await
    }

    /// See [`Self::add`].
    pub async fn add_async(&self, url: &str) -> Result<(), Error> {
        self.run_async(add(url)).await
    }

    /// See [`Self::pause`].
    pub async fn pause_async(&self) -> Result<(), Error> {
        self.run_async(act(Ok(Action::Pause))).await
    }

    /// See [`Self::resume`].
    pub async fn resume_async(&self) -> Result<(), Error> {
        self.run_async(act(Ok(Action::Resume))).await
    }

    /// See [`Self::block`].
    pub async fn block_async(&self, domain: &str) -> Result<(), Error> {
        self.run_async(act(parse_domain(domain).map(Action::Block)))
            .await
    }

    /// See [`Self::unblock`].
    pub async fn unblock_async(&self, domain: &str) -> Result<(), Error> {
        self.run_async(act(parse_domain(domain).map(Action::Unblock)))
            .await
    }

    /// See [`Self::set`].
    pub async fn set_async(&self, key: &str, value: &str) -> Result<(), Error> {
        self.run_async(set(key, value)).await
    }

    /// See [`Self::stop`].
    pub async fn stop_async(&self) -> Result<(), Error> {
        self.run_async(act(Ok(Action::Stop))).await
    }
}
