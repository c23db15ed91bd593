//! One page in a tab: waiting until it is quiet, within its deadlines, and taking its DOM.

mod requests;

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use chromiumoxide_cdp::cdp::browser_protocol::page::{CreateIsolatedWorldParams, NavigateParams};
use chromiumoxide_cdp::cdp::js_protocol::runtime::{EvaluateParams, ExecutionContextId};
use chromiumoxide_types::Command;
use crawlhost_model::response::Rendering;
use crossbeam_channel::{Receiver, select};
use requests::Interceptor;
use serde_json::Value;

use crate::protocol::{CRASHED, CdpEvent, CdpReply, understand};
use crate::tab::Tab;
use crate::{PageJob, Shared};

const WATCHER: &str = include_str!("watcher.js");
/// Quiet is counted in looks at the page, and not in time, so that a busy machine only makes it take longer.
const LOOK_INTERVAL: Duration = Duration::from_millis(100);
const QUIET_LOOKS: u32 = 5;
/// For a page that still shows next to nothing, which is likely to have a timer running.
const BLANK_LOOKS: u32 = 25;
/// With its waits for what it loads, which go at their hosts' pace.
const LONGEST_VISIT: Duration = Duration::from_mins(5);
/// After a deadline, to hand over its DOM as it is.
const GRACE: Duration = Duration::from_secs(3);

struct PageLoad<'a> {
    shared: &'a Shared,
    tab: &'a Tab,
    page: &'a PageJob,
    requests: Interceptor<'a>,
    /// The time so far, without and with its waits for answers.
    spent: (Duration, Duration),
}

pub fn render(shared: &Shared, tab: &mut Tab, page: &PageJob) -> Result<Rendering> {
    tab.pages += 1;
    for event in tab.events.try_iter() {
        let CdpEvent::Request(request) = event else {
            bail!("the tab's last page has left it unfit")
        };
        requests::abort(tab, request.id);
    }
    let mut visit = PageLoad {
        shared,
        tab,
        page,
        requests: Interceptor::new(shared, tab, page),
        spent: Default::default(),
    };
    let dom = visit.run()?;
    Ok(visit.requests.finish(dom.into()))
}

impl PageLoad<'_> {
    fn run(&mut self) -> Result<String> {
        if let Some(error) = self.call(&NavigateParams::new(&self.page.url))?.error_text {
            bail!("the browser cannot open it: {error}");
        }
        // The page's scripts can neither see nor change what runs in a world of its own.
        let world = self
            .call(&CreateIsolatedWorldParams::new(self.tab.frame.clone()))?
            .execution_context_id;
        self.evaluate(world, WATCHER)?;
        let (mut last, mut quiet) = (None, 0);
        while quiet < BLANK_LOOKS && !self.is_overdue(Duration::ZERO) {
            let next_look = Instant::now() + LOOK_INTERVAL;
            while Instant::now() < next_look {
                self.attend(&crossbeam_channel::never(), next_look)?;
            }
            let changes = self.evaluate(world, "countChanges()")?.as_u64();
            let state = changes
                .filter(|_| !self.requests.are_out())
                .zip(Some(self.requests.answered));
            quiet = if state.is_some() && state == last {
                quiet + 1
            } else {
                0
            };
            last = state;
            if quiet == QUIET_LOOKS && self.evaluate(world, "isBlank()")? == false {
                break;
            }
        }
        let limit = self.shared.setup.max_size;
        match self.evaluate(world, &format!("serialise({limit})"))? {
            Value::String(dom) if dom.len() <= limit => Ok(dom),
            _ => bail!("its DOM is larger than --max-size"),
        }
    }

    fn is_overdue(&self, grace: Duration) -> bool {
        self.spent.0 >= self.shared.setup.time + grace || self.spent.1 >= LONGEST_VISIT + grace
    }

    fn evaluate(&mut self, world: ExecutionContextId, script: &str) -> Result<Value> {
        let (context_id, return_by_value) = (Some(world), Some(true));
        let returned = self.call(&EvaluateParams {
            context_id,
            return_by_value,
            ..EvaluateParams::new(script)
        })?;
        ensure!(
            returned.exception_details.is_none(),
            "its DOM cannot be read"
        );
        Ok(returned.result.value.unwrap_or_default())
    }

    /// The page may need answers before it can reply, so they are seen to meanwhile.
    fn call<C: Command>(&mut self, command: &C) -> Result<C::Response> {
        let (link, (tell, reply)) = (&self.tab.browser.link, crossbeam_channel::bounded(1));
        let call = link.send(Some(&self.tab.session), command, Some(tell));
        loop {
            let attended = self
                .attend(&reply, Instant::now() + LOOK_INTERVAL)
                .inspect_err(|_| link.forget(call));
            if let Some(reply) = attended? {
                return understand::<C>(reply);
            }
        }
    }

    /// Deals with the next thing that happens.
    fn attend(&mut self, reply: &Receiver<CdpReply>, until: Instant) -> Result<Option<CdpReply>> {
        ensure!(
            !self.is_overdue(GRACE),
            "it kept the browser busy for longer than --render-timeout"
        );
        let (start, was_waiting, mut replied) = (Instant::now(), self.requests.are_out(), None);
        select! {
            recv(reply) -> reply => replied = Some(reply.ok().context(CRASHED)?),
            recv(self.page.answers) -> answer => self.requests.answer(answer.ok().context("it was called off")?),
            recv(self.tab.events) -> event => match event.ok().context(CRASHED)? {
                CdpEvent::Request(request) => self.requests.take(request),
                CdpEvent::Dialog => bail!("it opened a dialog"),
                CdpEvent::Crash => bail!("it ran out of memory, or crashed its tab"),
            },
            default(until.saturating_duration_since(start)) => {}
        }
        // Anything longer was spent on the archive, or with this process stopped.
        let spent = start.elapsed().min(2 * LOOK_INTERVAL);
        if !was_waiting {
            self.spent.0 += spent;
        }
        if !was_waiting || !self.shared.is_held.load(Relaxed) {
            self.spent.1 += spent;
        }
        Ok(replied)
    }
}
