//! Threads that are joined when their owner is dropped.

use std::io;
use std::thread::JoinHandle;

use crawlhost_plugin::STACK_BYTES;

/// Returns a builder for a thread whose stack is large enough to run plugins.
pub fn builder(name: &str) -> std::thread::Builder {
    std::thread::Builder::new()
        .name(name.into())
        .stack_size(STACK_BYTES)
}

/// A thread that is joined on drop.
///
/// Declare it after the field that tells the thread to end, such as its channel's sender, since fields are dropped
/// in order.
pub struct JoinOnDrop(Option<JoinHandle<()>>);

impl JoinOnDrop {
    pub fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> io::Result<Self> {
        let handle = builder(name).spawn(body)?;
        Ok(Self(Some(handle)))
    }

    pub fn is_finished(&self) -> bool {
        self.0.as_ref().is_none_or(JoinHandle::is_finished)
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
