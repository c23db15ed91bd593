//! A page in a tab: runs commands and scripts in it, handles its events, and keeps its time.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use crawlhost_model::link::route;
use crawlhost_model::response::Rendering;
use crossbeam_channel::{Receiver, select};
use serde::de::{DeserializeOwned, IgnoredAny};

use super::requests::{self, Interceptor};
use crate::config::RenderConfig;
use crate::connection::{CRASHED, CdpReply, parse_reply};
use crate::events::CdpEvent;
use crate::job::PageJob;
use crate::messages::{
    CdpCommand, CreateIsolatedWorld, Evaluate, ExecutionContextId, HandleDialog, Navigate,
};
use crate::shared::Shared;
use crate::tab::Tab;

/// Defines the functions that [`OpenPage::evaluate`] is used to call.
const SCRIPTS: &str = concat!(
    include_str!("scripts/watcher.js"),
    include_str!("scripts/snapshot.js"),
    include_str!("scripts/controls.js"),
    include_str!("scripts/dialogs.js"),
    include_str!("scripts/behaviours.js"),
);
/// The time between two polls of a page for changes.
pub const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// The time limit for a page including its waits for subresources, which are fetched only as fast
/// as their hosts allow.
const MAX_TOTAL_TIME: Duration = Duration::from_mins(5);
/// The extra time that a page gets after a deadline, to return its DOM as it is.
const GRACE_PERIOD: Duration = Duration::from_secs(3);
/// A page that opens more dialogs than this would never stop.
const MAX_DIALOGS: u32 = 20;
const MAX_SCRIPT_ERRORS: usize = 10;

pub struct OpenPage<'a> {
    pub config: &'a RenderConfig,
    pub interceptor: Interceptor<'a>,
    /// Whether a behaviour has done anything to the page.
    pub has_been_touched: bool,
    shared: &'a Shared,
    tab: &'a Tab,
    job: &'a PageJob,
    /// The context in which our scripts run. `None` until the page has been opened.
    world: Option<ExecutionContextId>,
    dialogs: u32,
    /// The time so far, without waits for subresources, and its limit.
    active_time: Duration,
    max_active_time: Duration,
    /// The time so far, with those waits except while the crawl is paused, and its limit.
    total_time: Duration,
    max_total_time: Duration,
}

impl<'a> OpenPage<'a> {
    /// Opens a page in a tab. It goes on loading after this returns.
    pub fn load(shared: &'a Shared, tab: &'a Tab, job: &'a PageJob) -> Result<Self> {
        clear_events(tab)?;
        let mut page = Self {
            config: &shared.config,
            interceptor: Interceptor::new(shared, tab, job),
            has_been_touched: false,
            shared,
            tab,
            job,
            world: None,
            dialogs: 0,
            active_time: Duration::ZERO,
            max_active_time: shared.config.timeout,
            total_time: Duration::ZERO,
            max_total_time: MAX_TOTAL_TIME,
        };
        // From another route of the same app, the browser would not load the page anew.
        if tab.pages_loaded > 1 && route::address(&job.url) != job.url {
            page.navigate("about:blank")?;
        }
        page.navigate(&job.url)?;
        page.world = Some(page.add_scripts(&tab.main_frame_id)?);
        Ok(page)
    }

    /// Runs our scripts in a frame, and returns their context. That is an isolated world, which the
    /// page's scripts can neither see nor change.
    pub fn add_scripts(&mut self, frame_id: &str) -> Result<ExecutionContextId> {
        let world = self
            .call(&CreateIsolatedWorld { frame_id })?
            .execution_context_id;
        self.evaluate_in::<IgnoredAny>(Some(world), SCRIPTS)?;
        Ok(world)
    }

    fn navigate(&mut self, url: &str) -> Result<()> {
        match self.call(&Navigate { url })?.error_text {
            Some(error) => bail!("the browser cannot open it: {error}"),
            None => Ok(()),
        }
    }

    /// Returns what has been noted about the page, and fails the requests that still wait.
    pub fn finish(self) -> Rendering {
        self.interceptor.finish()
    }

    pub fn rendering(&mut self) -> &mut Rendering {
        &mut self.interceptor.rendering
    }

    pub fn warn(&mut self, warning: String) {
        self.rendering().warnings.push(warning);
    }

    pub fn is_browser_running(&self) -> bool {
        self.tab.connection().is_open()
    }

    pub fn is_overdue(&self) -> bool {
        self.is_overdue_by(Duration::ZERO)
    }

    fn is_overdue_by(&self, time: Duration) -> bool {
        self.active_time >= self.max_active_time + time
            || self.total_time >= self.max_total_time + time
    }

    /// Moves both time limits back.
    pub fn add_time(&mut self, time: Duration) {
        self.max_active_time += time;
        self.max_total_time += time;
    }

    /// Gives the page `--render-timeout` anew, but no more time to wait for subresources.
    pub fn renew_timeout(&mut self) {
        self.max_active_time = self.active_time + self.config.timeout;
    }

    /// Runs a script in the isolated world, and returns its value. A promise is waited for.
    pub fn evaluate<T: DeserializeOwned>(&mut self, script: &str) -> Result<T> {
        self.evaluate_in(self.world, script)
    }

    pub fn evaluate_in<T: DeserializeOwned>(
        &mut self,
        world: Option<ExecutionContextId>,
        script: &str,
    ) -> Result<T> {
        const UNREADABLE: &str = "its DOM cannot be read";
        let evaluated = self.call(&Evaluate {
            expression: script,
            context_id: world,
            return_by_value: true,
            await_promise: true,
        })?;
        if let Some(exception) = evaluated.exception_details {
            bail!("{UNREADABLE}: {}", exception.message());
        }
        serde_json::from_value(evaluated.result.value).context(UNREADABLE)
    }

    /// Lets the page run for a time, and answers its requests.
    pub fn let_run(&mut self, time: Duration) -> Result<()> {
        let end = Instant::now() + time;
        while Instant::now() < end {
            let deadline = end.min(Instant::now() + POLL_INTERVAL);
            self.handle_next_event(&crossbeam_channel::never(), deadline)?;
        }
        Ok(())
    }

    /// Sends a command to the tab and waits for its response. The page's requests are handled
    /// meanwhile, since the page may need them answered before it can respond.
    pub fn call<C: CdpCommand>(&mut self, command: &C) -> Result<C::Response> {
        let connection = self.tab.connection();
        let (reply_to, replies) = crossbeam_channel::bounded(1);
        let call_id = connection.send(Some(&self.tab.session_id), command, Some(reply_to));
        loop {
            match self.handle_next_event(&replies, Instant::now() + POLL_INTERVAL) {
                Ok(Some(reply)) => return parse_reply::<C>(reply),
                Ok(None) => {}
                Err(error) => {
                    connection.abandon(call_id);
                    return Err(error);
                }
            }
        }
    }

    /// Waits for one reply, subresource or tab event, but not past `deadline`. A reply is returned,
    /// and the others are handled.
    fn handle_next_event(
        &mut self,
        replies: &Receiver<CdpReply>,
        deadline: Instant,
    ) -> Result<Option<CdpReply>> {
        ensure!(
            !self.is_overdue_by(GRACE_PERIOD),
            "it kept the browser busy for longer than --render-timeout"
        );
        let start = Instant::now();
        let was_waiting = self.interceptor.has_pending();
        let mut reply = None;
        select! {
            recv(replies) -> received => reply = Some(received.ok().context(CRASHED)?),
            recv(self.job.subresources) -> result => {
                self.interceptor.on_result(result.ok().context("it was called off")?);
            }
            recv(self.tab.events) -> event => self.on_event(event.ok().context(CRASHED)?)?,
            default(deadline.saturating_duration_since(start)) => {}
        }
        // Any time beyond this went to reading the archive, or the process was suspended. Neither
        // counts against the page.
        let elapsed = start.elapsed().min(2 * POLL_INTERVAL);
        if !was_waiting {
            self.active_time += elapsed;
        }
        if !was_waiting || !self.shared.is_paused.load(Relaxed) {
            self.total_time += elapsed;
        }
        Ok(reply)
    }

    fn on_event(&mut self, event: CdpEvent) -> Result<()> {
        match event {
            CdpEvent::Request(request) => self.interceptor.on_request(*request),
            CdpEvent::FormSubmission { url } => self.interceptor.on_form_submission(&url),
            CdpEvent::Dialog { asks_to_leave } => {
                self.dialogs += 1;
                ensure!(
                    self.dialogs <= MAX_DIALOGS,
                    "it opened one dialog after another"
                );
                self.tab.send(&HandleDialog {
                    accept: asks_to_leave,
                });
            }
            CdpEvent::ScriptError(error) => {
                let errors = &mut self.rendering().script_errors;
                if errors.len() < MAX_SCRIPT_ERRORS && !errors.contains(&error) {
                    errors.push(error);
                }
            }
            // The errors so far were those of the tab's previous page.
            CdpEvent::NewDocument => self.rendering().script_errors.clear(),
            CdpEvent::Crash => bail!("it ran out of memory, or crashed its tab"),
        }
        Ok(())
    }
}

/// Disposes of the events that the tab's previous page has left.
fn clear_events(tab: &Tab) -> Result<()> {
    for event in tab.events.try_iter() {
        match event {
            CdpEvent::Request(request) => requests::abort(tab, request.id),
            CdpEvent::Dialog { .. } | CdpEvent::Crash => {
                bail!("the tab's last page has left it unfit")
            }
            CdpEvent::FormSubmission { .. } | CdpEvent::ScriptError(_) | CdpEvent::NewDocument => {}
        }
    }
    Ok(())
}
