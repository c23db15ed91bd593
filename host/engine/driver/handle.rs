//! How other threads look into a running driver and steer it.

use anyhow::{Context, Result};
use crawlhost_core::Core;
use crawlhost_model::journal::Action;
use crawlhost_plugin::PluginEvent;
use crawlhost_util::clock::Time;
use crossbeam_channel::Sender;

use super::Driver;
use super::messages::Message;
use super::monitor::Charts;
use super::report::Report;

/// Run on the driver's thread, between events.
pub struct HandleRequest {
    /// It must wait until the state has caught up with the archive and the journal.
    pub(super) needs_state: bool,
    pub(super) run: Box<dyn FnOnce(&mut Driver) + Send>,
}

#[derive(Clone)]
pub struct CrawlHandle(pub(super) Sender<Message>);

/// The error of every call once the driver has stopped.
#[derive(Debug)]
pub struct Stopped;

impl std::fmt::Display for Stopped {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("the crawl has stopped")
    }
}

impl CrawlHandle {
    pub(super) fn call<T: Send + 'static>(
        &self,
        needs_state: bool,
        run: impl FnOnce(&mut Driver) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = crossbeam_channel::bounded(1);
        let _ = self.0.send(Message::Call(HandleRequest {
            needs_state,
            run: Box::new(move |driver| drop(reply.send(run(driver)))),
        }));
        answer.recv().ok().context(Stopped)?
    }

    pub fn report(&self) -> Result<Report> {
        self.call(false, |driver| driver.report())
    }

    pub fn activity(&self) -> Result<Charts> {
        self.call(false, |driver| Ok(driver.monitor.activity.clone()))
    }

    /// `ask` holds up the crawl, so it must be quick.
    pub fn ask<T: Send + 'static>(
        &self,
        ask: impl FnOnce(&mut Core, Time) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.call(true, |driver| ask(&mut driver.core, driver.clock.now()))
    }

    /// Returns once all that has happened so far is on disk.
    pub fn commit(&self) -> Result<()> {
        self.await_commit(true)
    }

    /// The same, without waiting for the state to catch up first.
    pub fn commit_soon(&self) -> Result<()> {
        self.await_commit(false)
    }

    fn await_commit(&self, needs_state: bool) -> Result<()> {
        let (done, wait) = crossbeam_channel::bounded(1);
        self.call(needs_state, |driver| {
            driver.committer.waiters.push(done);
            Ok(())
        })?;
        wait.recv().ok().context(Stopped)
    }

    pub fn note_plugin(&self, change: PluginEvent) {
        let _ = self.0.send(Message::Plugins(vec![change]));
    }

    /// Ends it with this error, and without a last commit, which is as safe as a kill.
    pub fn fail(&self, error: anyhow::Error) {
        let _ = self.0.send(Message::Failed(error));
    }

    /// As a first Ctrl-C does.
    pub fn stop(&self) -> Result<()> {
        self.call(false, |driver| {
            (driver.stops, driver.stopped_as) = (driver.stops.max(1), super::StopReason::Stopped);
            driver.core.steer(Action::Stop, driver.clock.now())
        })
    }
}
