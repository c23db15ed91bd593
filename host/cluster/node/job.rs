//! A long job of a node, on a thread of its own so that the rounds go on.

use std::thread::JoinHandle;

use anyhow::{Result, anyhow};

/// Holds at most one job.
pub struct BackgroundJob<T>(Option<JoinHandle<Result<T>>>);

impl<T: Send + 'static> BackgroundJob<T> {
    pub fn idle() -> Self {
        Self(None)
    }

    pub fn start(
        &mut self,
        name: &str,
        job: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<()> {
        self.0 = Some(std::thread::Builder::new().name(name.into()).spawn(job)?);
        Ok(())
    }

    /// Whether a job has been started, and its result not yet taken.
    pub fn is_running(&self) -> bool {
        self.0.is_some()
    }

    /// Takes the job's result, once it has one.
    pub fn take_result(&mut self) -> Option<Result<T>> {
        let thread = self.0.take_if(|thread| thread.is_finished())?;
        let panicked = |_| Err(anyhow!("moving partitions hit a bug in crawlhost"));
        Some(thread.join().unwrap_or_else(panicked))
    }
}
