//! Calls the plugins of a role, and falls back on others when one fails.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crawlhost_model::link::LinkKind;
use crawlhost_model::site::PageClass;
use crawlhost_model::verdict::Verdict;
use crawlhost_util::clock::thread_cpu_time;
use crawlhost_util::format::clip;
use crawlhost_util::sync::lock;

use crate::batch::LinkBatch;
use crate::error::CallError;
use crate::evidence::Evidence;
use crate::health::CallKind;
use crate::instance::Instance;
use crate::output::{Output, Wants};
use crate::page::Page;
use crate::plugin::Plugin;
use crate::role::Role;
use crate::set::{PluginSet, PluginSlot};

/// A handler's instance is replaced once its memory has grown by more than this. One huge page can
/// cause that, and Wasm memory never shrinks.
const MAX_HANDLER_GROWTH: usize = 64 << 20;
/// Retrying a failed batch one URL at a time stops after this many failures in a row.
const MAX_RETRY_FAILURES: u32 = 32;
/// Retrying also stops once the failed calls have taken this many times the limit for one call.
const MAX_RETRY_TIMEOUTS: u32 = 4;

/// A method of [`Instance`] that gives one answer for each URL of a batch.
type BatchMethod<T> = fn(&mut Instance, LinkBatch) -> Result<Vec<T>, CallError>;

/// What the handlers and analysers made of a page.
#[derive(Default)]
pub struct HandlerResult {
    pub output: Output,
    /// The handler whose output this is.
    pub handler: Option<Arc<Plugin>>,
    /// The first problem with any of the plugins.
    pub error: Option<String>,
    /// Whether the best handler failed, so that a fixed version might find more links.
    pub best_handler_failed: bool,
}

impl HandlerResult {
    /// Logs a call's violation of the output's limits, and keeps the page's first problem.
    fn record_problems(
        &mut self,
        plugin: &Plugin,
        url: &str,
        result: &Result<(), CallError>,
        violation: Option<String>,
    ) {
        if let Some(violation) = &violation {
            plugin
                .log
                .fault(|| format!("{violation}, on {}", clip(url, 200)));
        }
        let problem = match result {
            Ok(()) => violation,
            Err(error) => Some(error.to_string()),
        };
        if self.error.is_none()
            && let Some(problem) = problem
        {
            self.error = Some(format!("plugin {}: {problem}", plugin.name()));
        }
    }
}

/// An instance that is kept between calls.
struct CachedInstance {
    plugin: Arc<Plugin>,
    instance: Instance,
    initial_memory: usize,
}

impl CachedInstance {
    fn start(plugin: &Arc<Plugin>) -> Result<Self, CallError> {
        let instance = plugin.start().map_err(|error| match error {
            // An error from `init` is the plugin's fault, and not the page's.
            CallError::Returned(message) => CallError::Fault(message),
            other => other,
        })?;
        Ok(Self {
            plugin: plugin.clone(),
            initial_memory: instance.memory(),
            instance,
        })
    }

    fn has_grown_too_large(&self) -> bool {
        self.plugin.has_role(Role::Handler)
            && self.instance.memory() > self.initial_memory + MAX_HANDLER_GROWTH
    }
}

/// Calls plugins for one thread, and keeps that thread's instances.
#[derive(Default)]
pub struct Invoker {
    plugins: Arc<PluginSet>,
    instances: Vec<CachedInstance>,
}

impl Invoker {
    /// Switches to a set of plugins, and drops the instances of versions that it has replaced. A
    /// new version can therefore take over only between calls.
    pub fn set_plugins(&mut self, plugins: Arc<PluginSet>) {
        if Arc::ptr_eq(&self.plugins, &plugins) {
            return;
        }
        self.instances.retain(|cached| {
            plugins
                .plugins()
                .any(|plugin| Arc::ptr_eq(plugin, &cached.plugin))
        });
        self.plugins = plugins;
    }

    /// Returns the set of plugins that this calls.
    pub fn plugin_set(&self) -> &Arc<PluginSet> {
        &self.plugins
    }

    /// Returns the first MIME type that a handler detects in a body. The type must be one of that
    /// handler's own, or a plugin could keep any page from being read.
    pub fn sniff(&mut self, url: &str, body: &[u8], found_as: LinkKind) -> Option<String> {
        let plugins = self.plugins.clone();
        for slot in plugins.in_role(Role::Handler) {
            for plugin in slot.versions(Role::Handler) {
                let sniff = |instance: &mut Instance| instance.sniff(body, found_as);
                match self.call_unless_suspended(plugin, CallKind::Sniff, url, sniff) {
                    Ok(Some(mime)) if plugin.manifest.accepts(&mime) => return Some(mime),
                    // A fallback is asked only if the version before it fails.
                    Ok(_) => break,
                    Err(_) => {}
                }
            }
        }
        None
    }

    /// Runs the best handler for a page, and then the analysers. If that handler fails the next
    /// best is tried, so that the page's links are not lost.
    pub fn handle(&mut self, page: &Arc<Page>, wants: Wants) -> HandlerResult {
        let plugins = self.plugins.clone();
        let mut parsed =
            self.run_handlers(&plugins.handlers_for(&page.mime, &page.url), page, wants);
        if parsed.handler.is_some() {
            for slot in plugins.in_role(Role::Analyser) {
                self.run_analyser(slot, page, &mut parsed);
            }
        }
        parsed
    }

    /// Runs only the handler of this name, and no analyser.
    pub fn handle_by(&mut self, name: &str, page: &Arc<Page>) -> HandlerResult {
        let plugins = self.plugins.clone();
        let mut handlers = plugins.handlers_for(&page.mime, &page.url);
        handlers.retain(|plugin| plugin.name() == name);
        self.run_handlers(&handlers, page, Wants::default())
    }

    /// Tries handlers in turn until one succeeds.
    fn run_handlers(
        &mut self,
        handlers: &[&Arc<Plugin>],
        page: &Arc<Page>,
        wants: Wants,
    ) -> HandlerResult {
        let kind = CallKind::Role(Role::Handler);
        let mut parsed = HandlerResult::default();
        for (index, &plugin) in handlers.iter().enumerate() {
            let mut output = Output::new(wants);
            let handle = |instance: &mut Instance| instance.handle(page, &mut output);
            // The last handler is never suspended: a few slow pages must not cost the links of the
            // good ones after them.
            let is_last = index + 1 == handlers.len();
            let result = if is_last {
                self.call(plugin, kind, &page.url, handle)
            } else {
                self.call_unless_suspended(plugin, kind, &page.url, handle)
            };
            parsed.record_problems(plugin, &page.url, &result, output.violation.take());

            // What a handler found before it returned an error is better than nothing.
            let is_first_partial =
                matches!(result, Err(CallError::Returned(_))) && parsed.handler.is_none();
            if result.is_ok() || is_first_partial {
                parsed.output = output;
                parsed.handler = Some(plugin.clone());
            }
            if result.is_ok() {
                break;
            }
            parsed.best_handler_failed = true;
        }
        parsed
    }

    /// Tries an analyser and its fallbacks until one succeeds. One that fails adds no output.
    fn run_analyser(&mut self, slot: &PluginSlot, page: &Arc<Page>, parsed: &mut HandlerResult) {
        let kind = CallKind::Role(Role::Analyser);
        for plugin in slot.versions(Role::Analyser) {
            if !plugin.manifest.urls.admit(&page.url) {
                break;
            }
            let analyse = |instance: &mut Instance| {
                parsed
                    .output
                    .transaction(|output| instance.analyse(page, output))
            };
            let result = self.call_unless_suspended(plugin, kind, &page.url, analyse);
            let violation = parsed.output.violation.take();
            parsed.record_problems(plugin, &page.url, &result, violation);
            if result.is_ok() {
                break;
            }
        }
    }

    /// Returns the answer of the first classifier that gives one.
    pub fn classify(
        &mut self,
        page: &Arc<Page>,
        output: &mut Output,
        evidence: &Evidence,
    ) -> Option<PageClass> {
        let plugins = self.plugins.clone();
        let kind = CallKind::Role(Role::Classifier);
        for slot in plugins.in_role(Role::Classifier) {
            for plugin in slot.versions(Role::Classifier) {
                let classify = |instance: &mut Instance| instance.classify(page, output, evidence);
                match self.call_unless_suspended(plugin, kind, &page.url, classify) {
                    Ok(Some(class)) => return Some(class),
                    Ok(None) => break,
                    Err(_) => {}
                }
            }
        }
        None
    }

    /// Returns a verdict for each link. The filters see all but seeds, and the prioritizers then
    /// score those that are accepted.
    pub fn judge(&mut self, batch: LinkBatch) -> Vec<Verdict> {
        let plugins = self.plugins.clone();
        let mut verdicts: Vec<_> = batch
            .links
            .iter()
            .map(|_| Verdict::Accepted(None))
            .collect();
        for slot in plugins.in_role(Role::Filter) {
            self.run_filter(slot, &batch, &mut verdicts);
        }
        self.run_prioritizers(&plugins, &batch, &mut verdicts);
        verdicts
    }

    /// Runs one filter on the links that no other has refused.
    fn run_filter(&mut self, slot: &PluginSlot, batch: &LinkBatch, verdicts: &mut [Verdict]) {
        let name = slot.plugin.name();
        let rows = (0..batch.links.len())
            .filter(|&row| batch.links[row].kind != LinkKind::Seed)
            .filter(|&row| !batch.links[row].has_passed_filters)
            .filter(|&row| !matches!(verdicts[row], Verdict::Refused(_)))
            .collect();
        let batch = batch.with_rows(rows);
        let mut on_answer = |row: usize, reason: Option<String>| {
            if let Some(reason) = reason {
                verdicts[row] = Verdict::Refused(format!("{name}: {reason}"));
            }
        };
        let unanswered =
            self.run_batch(slot, Role::Filter, &batch, Instance::filter, &mut on_answer);
        for row in unanswered {
            verdicts[row] = Verdict::Unjudged(name.into());
        }
    }

    /// Gives each accepted link the mean of its scores, if it gets any.
    fn run_prioritizers(
        &mut self,
        plugins: &PluginSet,
        batch: &LinkBatch,
        verdicts: &mut [Verdict],
    ) {
        let accepted = (0..verdicts.len())
            .filter(|&row| matches!(verdicts[row], Verdict::Accepted(_)))
            .collect();
        let batch = batch.with_rows(accepted);
        let mut totals = vec![(0.0, 0.0); verdicts.len()];
        let mut on_answer = |row: usize, score: Option<f32>| {
            if let Some(score) = score {
                let (sum, count) = &mut totals[row];
                *sum += score;
                *count += 1.0;
            }
        };
        for slot in plugins.in_role(Role::Prioritizer) {
            self.run_batch(
                slot,
                Role::Prioritizer,
                &batch,
                Instance::prioritize,
                &mut on_answer,
            );
        }
        for (verdict, (sum, count)) in verdicts.iter_mut().zip(totals) {
            if count > 0.0 {
                *verdict = Verdict::Accepted(Some(sum / count));
            }
        }
    }

    /// Returns for each link the shortest interval that any recrawler asks for.
    pub fn next_visits(&mut self, batch: LinkBatch) -> Vec<Option<Duration>> {
        let plugins = self.plugins.clone();
        let mut shortest = vec![None; batch.links.len()];
        let mut on_answer = |row: usize, seconds: Option<f64>| {
            let Some(seconds) = seconds else {
                return;
            };
            let interval = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
            if shortest[row].is_none_or(|shortest| interval < shortest) {
                shortest[row] = Some(interval);
            }
        };
        for slot in plugins.in_role(Role::Recrawler) {
            self.run_batch(
                slot,
                Role::Recrawler,
                &batch,
                Instance::next_visits,
                &mut on_answer,
            );
        }
        shortest
    }

    /// Runs a plugin on a batch, and its fallbacks on the rows that it fails on. Passes each answer
    /// to `on_answer` with its row, and returns the rows that got none.
    ///
    /// A failed batch is retried one URL at a time, so that a URL on which a plugin fails does not
    /// hold up the others.
    fn run_batch<T>(
        &mut self,
        slot: &PluginSlot,
        role: Role,
        batch: &LinkBatch,
        method: BatchMethod<T>,
        on_answer: &mut dyn FnMut(usize, T),
    ) -> Vec<usize> {
        let mut unanswered = batch.rows.clone();
        let mut versions = slot.versions(role).peekable();
        while let Some(plugin) = versions.next() {
            // A filter's last version is never suspended: a few slow URLs would get all the others
            // held, and so end the crawl.
            let may_suspend = role != Role::Filter || versions.peek().is_some();
            let mut try_rows = |rows: &[usize]| {
                let Ok(answers) = self.call_on_rows(plugin, role, may_suspend, batch, rows, method)
                else {
                    return false;
                };
                for (row, answer) in rows.iter().zip(answers) {
                    on_answer(*row, answer);
                }
                true
            };
            if unanswered.is_empty() || try_rows(&unanswered) {
                return Vec::new();
            }
            if unanswered.len() > 1 {
                retry_singly(&mut unanswered, plugin.limits.time, |row| try_rows(&[row]));
            }
        }
        unanswered
    }

    fn call_on_rows<T>(
        &mut self,
        plugin: &Arc<Plugin>,
        role: Role,
        may_suspend: bool,
        batch: &LinkBatch,
        rows: &[usize],
        method: BatchMethod<T>,
    ) -> Result<Vec<T>, CallError> {
        let kind = CallKind::Role(role);
        let input_name = match rows {
            [row] => &batch.links[*row].url,
            _ => "a batch of URLs",
        };
        let call = |instance: &mut Instance| match method(instance, batch.with_rows(rows.into())) {
            // There is no page to blame for an error, so here it counts against the plugin.
            Err(CallError::Returned(message)) => {
                Err(CallError::Fault(format!("failed ({message})")))
            }
            result => result,
        };
        if may_suspend {
            self.call_unless_suspended(plugin, kind, input_name, call)
        } else {
            self.call(plugin, kind, input_name, call)
        }
    }

    fn call_unless_suspended<T>(
        &mut self,
        plugin: &Arc<Plugin>,
        kind: CallKind,
        input_name: &str,
        call: impl FnOnce(&mut Instance) -> Result<T, CallError>,
    ) -> Result<T, CallError> {
        lock(&plugin.health).check_not_suspended(kind)?;
        self.call(plugin, kind, input_name, call)
    }

    /// Calls a plugin, and records the outcome in its usage, health and log. `input_name` says in
    /// the log what it failed on.
    fn call<T>(
        &mut self,
        plugin: &Arc<Plugin>,
        kind: CallKind,
        input_name: &str,
        call: impl FnOnce(&mut Instance) -> Result<T, CallError>,
    ) -> Result<T, CallError> {
        let start = thread_cpu_time();
        let result = self.with_instance(plugin, call);
        let elapsed = thread_cpu_time().saturating_sub(start);
        match &result {
            // A page that its handler cannot read is the page's fault.
            Ok(_) | Err(CallError::Returned(_)) => {
                plugin.usage.record_call(elapsed, false);
                lock(&plugin.health).on_success(kind);
            }
            Err(error) => {
                plugin.usage.record_call(elapsed, true);
                lock(&plugin.health).on_failure(kind, error);
                plugin
                    .log
                    .fault(|| format!("{error}, on {}", clip(input_name, 200)));
            }
        }
        result
    }

    /// Runs `call` on this thread's instance of a plugin, which is started if there is none. The
    /// instance is kept only if it is still usable.
    fn with_instance<T>(
        &mut self,
        plugin: &Arc<Plugin>,
        call: impl FnOnce(&mut Instance) -> Result<T, CallError>,
    ) -> Result<T, CallError> {
        let index = self
            .instances
            .iter()
            .position(|cached| Arc::ptr_eq(&cached.plugin, plugin));
        let mut cached = match index {
            Some(index) => self.instances.swap_remove(index),
            None => CachedInstance::start(plugin)?,
        };
        let result = call(&mut cached.instance);
        let is_usable = matches!(result, Ok(_) | Err(CallError::Returned(_)));
        if is_usable && !cached.has_grown_too_large() {
            self.instances.push(cached);
        }
        result
    }
}

/// Tries rows one at a time, and removes those for which `try_row` succeeds. After too many
/// failures the rest are left untried.
fn retry_singly(
    rows: &mut Vec<usize>,
    time_limit: Duration,
    mut try_row: impl FnMut(usize) -> bool,
) {
    // Shuffle, or the same bad URLs would use up the retries at every recheck.
    fastrand::shuffle(rows);
    let mut failures_in_a_row = 0;
    let mut wasted = Duration::ZERO;
    rows.retain(|&row| {
        if failures_in_a_row == MAX_RETRY_FAILURES || wasted / MAX_RETRY_TIMEOUTS >= time_limit {
            return true;
        }
        let start = Instant::now();
        if try_row(row) {
            failures_in_a_row = 0;
            return false;
        }
        failures_in_a_row += 1;
        // On a busy machine a call can last far longer than its processor time.
        wasted += start.elapsed().min(time_limit);
        true
    });
}
