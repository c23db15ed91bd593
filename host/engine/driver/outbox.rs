//! The sending end of the driver's inbox.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, anyhow};
use crossbeam_channel::{Receiver, Sender};

use super::message::Message;
use crate::thread::JoinOnDrop;

/// The channel has no bound of its own. Bodies are bounded in bytes by the memory budget, and
/// links by the core, which stops fetching while many wait to be scored.
#[derive(Clone)]
pub struct Outbox(Sender<Message>);

impl Outbox {
    pub fn new() -> (Self, Receiver<Message>) {
        let (sender, inbox) = crossbeam_channel::unbounded();
        (Self(sender), inbox)
    }

    /// Once the driver has ended, messages are dropped. The next run does their work again.
    pub fn send(&self, message: impl Into<Message>) {
        let _ = self.0.send(message.into());
    }

    /// Starts a thread whose error or panic ends the run, which would otherwise wait for it for
    /// ever.
    pub fn spawn(
        &self,
        name: &'static str,
        body: impl FnOnce(&Outbox) -> Result<()> + Send + 'static,
    ) -> Result<JoinOnDrop> {
        let outbox = self.clone();
        let thread = JoinOnDrop::spawn(name, move || {
            match catch_unwind(AssertUnwindSafe(|| body(&outbox))) {
                Ok(Ok(())) => {}
                Ok(Err(error)) => outbox.send(Message::Failed(error)),
                Err(_) => outbox.send(Message::Failed(anyhow!(
                    "the {name} thread hit a bug in crawlhost; run the same command to resume"
                ))),
            }
        })?;
        Ok(thread)
    }
}
