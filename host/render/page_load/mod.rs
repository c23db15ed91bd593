//! Loads one page in a tab, waits until it stops changing or runs out of time, and takes its DOM.

mod requests;
mod screenshot;

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use crawlhost_model::response::Rendering;
use crossbeam_channel::{Receiver, select};
use requests::Interceptor;
use serde_json::Value;

use crate::connection::{CRASHED, CdpEvent, CdpReply, parse_reply};
use crate::job::PageJob;
use crate::messages::{CdpCommand, CreateIsolatedWorld, Evaluate, ExecutionContextId, Navigate};
use crate::selector;
use crate::shared::Shared;
use crate::tab::Tab;

/// Defines `countChanges`, `isBlank`, `matchesAny` and `serialise`.
const WATCHER_SCRIPT: &str = include_str!("watcher.js");
/// The time between two polls of a page for changes.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// A page is done after this many polls in a row without a change. Counting polls and not time
/// means that a busy machine only makes a page take longer.
const QUIET_POLLS: u32 = 5;
/// The same for a page that is still nearly blank, since it is likely to have a timer running.
const QUIET_POLLS_IF_BLANK: u32 = 25;
/// The time limit for a page including its waits for subresources, which are fetched only as fast
/// as their hosts allow.
const MAX_TOTAL_TIME: Duration = Duration::from_mins(5);
/// The extra time that a page gets after a deadline, to return its DOM as it is.
const GRACE_PERIOD: Duration = Duration::from_secs(3);

/// Renders a page in a tab.
pub fn render(shared: &Shared, tab: &mut Tab, page: &PageJob) -> Result<Rendering> {
    tab.pages_loaded += 1;
    // Any events that are already here come from the tab's previous page.
    for event in tab.events.try_iter() {
        let CdpEvent::Request(request) = event else {
            bail!("the tab's last page has left it unfit")
        };
        requests::abort(tab, request.id);
    }
    let mut load = PageLoad {
        shared,
        tab,
        page,
        interceptor: Interceptor::new(shared, tab, page),
        active_time: Duration::ZERO,
        total_time: Duration::ZERO,
        extra_time: Duration::ZERO,
    };
    let world = load.navigate()?;
    load.wait_until_quiet(world)?;
    load.wait_as_asked(world)?;
    let dom = load.serialise_dom(world)?;
    screenshot::add_to_rendering(&mut load);
    Ok(load.interceptor.finish(dom.into()))
}

/// A page that is being rendered.
struct PageLoad<'a> {
    shared: &'a Shared,
    tab: &'a Tab,
    page: &'a PageJob,
    interceptor: Interceptor<'a>,
    /// The time so far, without waits for subresources.
    active_time: Duration,
    /// The time so far, with those waits except while the crawl is paused.
    total_time: Duration,
    /// The time that has been added to both limits.
    extra_time: Duration,
}

/// Counters that stay the same for as long as a loaded page is quiet.
#[derive(PartialEq)]
struct Activity {
    dom_changes: u64,
    subresources_received: u64,
}

impl PageLoad<'_> {
    /// Opens the page, and returns the context in which the watcher script runs.
    fn navigate(&mut self) -> Result<ExecutionContextId> {
        let navigate = Navigate {
            url: &self.page.url,
        };
        if let Some(error) = self.call(&navigate)?.error_text {
            bail!("the browser cannot open it: {error}");
        }
        // The page's scripts can neither see nor change what runs in an isolated world.
        let create_world = CreateIsolatedWorld {
            frame_id: &self.tab.main_frame_id,
        };
        let world = self.call(&create_world)?.execution_context_id;
        self.evaluate(world, WATCHER_SCRIPT)?;
        Ok(world)
    }

    /// Polls the page until it has stopped changing, or a deadline has passed.
    fn wait_until_quiet(&mut self, world: ExecutionContextId) -> Result<()> {
        let mut previous = None;
        let mut quiet_polls = 0;
        while quiet_polls < QUIET_POLLS_IF_BLANK && !self.is_overdue(Duration::ZERO) {
            self.let_run(POLL_INTERVAL)?;
            let activity = self.poll_activity(world)?;
            if activity.is_some() && activity == previous {
                quiet_polls += 1;
            } else {
                quiet_polls = 0;
            }
            previous = activity;
            if quiet_polls == QUIET_POLLS && self.evaluate(world, "isBlank()")? == false {
                break;
            }
        }
        Ok(())
    }

    /// Applies `--render-wait` and `--wait-for`.
    fn wait_as_asked(&mut self, world: ExecutionContextId) -> Result<()> {
        let config = &self.shared.config;
        let mut has_waited = !config.render_wait.is_zero();
        self.extra_time += config.render_wait;
        self.let_run(config.render_wait)?;
        if let Some(css) = &config.wait_for {
            let search = format!("matchesAny({})", Value::from(css.as_str()));
            loop {
                match self.evaluate(world, &search)?.as_bool() {
                    None => bail!(selector::refusal(css)),
                    Some(true) => break,
                    Some(false) if self.is_overdue(Duration::ZERO) => {
                        let warning =
                            format!("--wait-for {css} matched nothing within --render-timeout");
                        self.interceptor.rendering.warnings.push(warning);
                        break;
                    }
                    Some(false) => self.let_run(POLL_INTERVAL)?,
                }
                has_waited = true;
            }
        }
        if has_waited {
            self.wait_until_quiet(world)?;
        }
        Ok(())
    }

    /// Lets the page run for a time, and answers its requests.
    fn let_run(&mut self, time: Duration) -> Result<()> {
        let end = Instant::now() + time;
        while Instant::now() < end {
            let deadline = end.min(Instant::now() + POLL_INTERVAL);
            self.handle_next_event(&crossbeam_channel::never(), deadline)?;
        }
        Ok(())
    }

    /// Returns the page's counters, or `None` while it is loading or waits for a subresource.
    fn poll_activity(&mut self, world: ExecutionContextId) -> Result<Option<Activity>> {
        let dom_changes = self.evaluate(world, "countChanges()")?.as_u64();
        if self.interceptor.has_pending() {
            return Ok(None);
        }
        Ok(dom_changes.map(|dom_changes| Activity {
            dom_changes,
            subresources_received: self.interceptor.results_received,
        }))
    }

    fn serialise_dom(&mut self, world: ExecutionContextId) -> Result<String> {
        let limit = self.shared.config.max_size;
        match self.evaluate(world, &format!("serialise({limit})"))? {
            Value::String(dom) if dom.len() <= limit => Ok(dom),
            _ => bail!("its DOM is larger than --max-size"),
        }
    }

    fn is_overdue(&self, grace: Duration) -> bool {
        let extra = self.extra_time + grace;
        self.active_time >= self.shared.config.timeout + extra
            || self.total_time >= MAX_TOTAL_TIME + extra
    }

    fn evaluate(&mut self, world: ExecutionContextId, script: &str) -> Result<Value> {
        let evaluated = self.call(&Evaluate {
            expression: script,
            context_id: Some(world),
            return_by_value: true,
        })?;
        ensure!(
            evaluated.exception_details.is_none(),
            "its DOM cannot be read"
        );
        Ok(evaluated.result.value)
    }

    /// Sends a command to the tab and waits for its response. The page's requests are handled
    /// meanwhile, since the page may need them answered before it can respond.
    fn call<C: CdpCommand>(&mut self, command: &C) -> Result<C::Response> {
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
            !self.is_overdue(GRACE_PERIOD),
            "it kept the browser busy for longer than --render-timeout"
        );
        let start = Instant::now();
        let was_waiting = self.interceptor.has_pending();
        let mut reply = None;
        select! {
            recv(replies) -> received => reply = Some(received.ok().context(CRASHED)?),
            recv(self.page.subresources) -> result => {
                self.interceptor.on_result(result.ok().context("it was called off")?);
            }
            recv(self.tab.events) -> event => match event.ok().context(CRASHED)? {
                CdpEvent::Request(request) => self.interceptor.on_request(request),
                CdpEvent::Dialog => bail!("it opened a dialog"),
                CdpEvent::Crash => bail!("it ran out of memory, or crashed its tab"),
            },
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
}
