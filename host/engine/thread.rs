//! Threads that are joined when their owner is dropped, and queues of jobs for them.

use std::io;
use std::thread::JoinHandle;

use crawlhost_plugin::STACK_BYTES;
use crossbeam_channel::{Receiver, Sender};

/// Returns a builder for a thread whose stack is large enough to run plugins.
pub fn builder(name: &str) -> std::thread::Builder {
    std::thread::Builder::new()
        .name(name.into())
        .stack_size(STACK_BYTES)
}

/// A thread that is joined on drop.
///
/// Declare it after the field that tells the thread to end, such as its channel's sender, since
/// fields are dropped in order.
pub struct JoinOnDrop(Option<JoinHandle<()>>);

impl JoinOnDrop {
    pub fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> io::Result<Self> {
        let handle = builder(name).spawn(body)?;
        Ok(Self(Some(handle)))
    }

    /// Lets the thread run on without being joined.
    pub fn detach(mut self) {
        self.0 = None;
    }
}

impl Drop for JoinOnDrop {
    fn drop(&mut self) {
        if let Some(handle) = self.0.take() {
            // The panic hook has already reported a panic.
            let _ = handle.join();
        }
    }
}

/// A queue of jobs for some threads. Dropping it discards the jobs that have not started, and so
/// lets the threads end.
pub struct JobQueue<T> {
    sender: Sender<T>,
    receiver: Receiver<T>,
}

impl<T> Default for JobQueue<T> {
    fn default() -> Self {
        let (sender, receiver) = crossbeam_channel::unbounded();
        Self { sender, receiver }
    }
}

impl<T> JobQueue<T> {
    pub fn receiver(&self) -> Receiver<T> {
        self.receiver.clone()
    }

    pub fn push(&self, job: T) {
        // This cannot fail, since the queue has a receiver of its own.
        let _ = self.sender.send(job);
    }

    pub fn waiting(&self) -> usize {
        self.sender.len()
    }
}

impl<T> Drop for JobQueue<T> {
    fn drop(&mut self) {
        while self.receiver.try_recv().is_ok() {}
    }
}
