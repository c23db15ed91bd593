//! Runs the library's blocking work on the crawler's own threads.
//!
//! The caller's thread will not do. Plugins need a large stack, and the store's client may not
//! block inside the caller's async runtime.

use std::sync::Arc;

use anyhow::anyhow;

use crate::error::Error;
use crate::resources::Resources;

#[derive(Clone)]
pub struct Executor(pub Arc<Resources>);

pub fn bug() -> Error {
    Error::classify(anyhow!(
        "a thread hit a bug in crawlhost; start the crawl again to resume"
    ))
}

impl Executor {
    /// Runs `work`, and blocks until it is done.
    pub fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let (sender, result) = crossbeam_channel::bounded(1);
        self.0.runtime().spawn_blocking(move || {
            let _ = sender.send(work());
        });
        result.recv().map_err(|_| bug())?
    }

    /// Runs `work`. Any executor can poll the future.
    pub async fn run_async<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let task = self.0.runtime().spawn_blocking(work);
        task.await.map_err(|_| bug())?
    }
}
