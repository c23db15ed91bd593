//! A thread that does one job, and never outlives its handle.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;

use anyhow::{Result, ensure};

use crate::error::StateDamaged;

/// Tells a job that nobody wants its result any more.
#[derive(Clone, Default)]
pub struct CancelFlag(Arc<AtomicBool>);

impl CancelFlag {
    /// Fails if the job has been cancelled. A job should call this often.
    pub fn check(&self) -> Result<()> {
        ensure!(!self.0.load(Ordering::Relaxed), "the job was cancelled");
        Ok(())
    }

    fn set(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// A job on a thread of its own. Dropping it cancels the job and waits for the thread to end.
pub struct BackgroundTask<T> {
    /// `None` only once it has been joined.
    thread: Option<JoinHandle<Result<T>>>,
    cancel: CancelFlag,
}

impl<T: Send + 'static> BackgroundTask<T> {
    pub fn spawn(job: impl FnOnce(&CancelFlag) -> Result<T> + Send + 'static) -> Self {
        let cancel = CancelFlag::default();
        let flag = cancel.clone();
        Self {
            thread: Some(std::thread::spawn(move || job(&flag))),
            cancel,
        }
    }

    pub fn is_finished(&self) -> bool {
        self.thread.as_ref().is_none_or(JoinHandle::is_finished)
    }

    /// Waits for the job's result. A panic counts as damage, since a repair is the way past it.
    pub fn join(mut self) -> Result<T> {
        let thread = self.thread.take().expect("a task is joined only once");
        match thread.join() {
            Ok(result) => result,
            Err(_panic) => Err(StateDamaged::new("the state is damaged").into()),
        }
    }
}

impl<T> Drop for BackgroundTask<T> {
    fn drop(&mut self) {
        if let Some(thread) = self.thread.take() {
            self.cancel.set();
            let _ = thread.join();
        }
    }
}
