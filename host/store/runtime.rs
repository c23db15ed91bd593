//! The async runtime on which a bucket's blocking calls run.

use anyhow::{Context, Result};
use tokio::runtime::{Builder, Runtime};

/// A runtime with one worker thread. Unlike a plain [`Runtime`], it may be dropped inside another
/// runtime.
pub struct StoreRuntime {
    /// `None` only while it is being dropped.
    runtime: Option<Runtime>,
}

impl StoreRuntime {
    pub fn start() -> Result<Self> {
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("store")
            .enable_all()
            .build()
            .context("cannot start a thread")?;
        Ok(Self {
            runtime: Some(runtime),
        })
    }

    /// Runs a future to its end. Panics if called from async code.
    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        let runtime = self.runtime.as_ref().expect("only `drop` takes it");
        runtime.block_on(future)
    }
}

impl Drop for StoreRuntime {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
