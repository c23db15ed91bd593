//! Calls the plugins of a role, and decides what stands in for an answer when one fails.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crawlhost_model::link::LinkKind;
use crawlhost_model::verdict::Verdict;
use crawlhost_util::clock::thread_cpu_time;
use crawlhost_util::format::clip;
use crawlhost_util::sync::lock;

use crate::data::{LinkBatch, Output, Page, Wants};
use crate::health::CallKind;
use crate::instance::{CallError, Instance};
use crate::set::{PluginSet, PluginSlot};
use crate::version::{Plugin, Role};

/// Wasm memory never shrinks, so a handler that one huge page made grow by this much is started afresh.
const BLOAT: usize = 64 << 20;
/// When a batch fails, its URLs are asked about singly until this many fail in a row,
const SEARCH_FAULTS: u32 = 32;
/// or the failed calls have taken this many times the limit for one.
const SEARCH_TIMEOUTS: u32 = 4;

#[derive(Default)]
pub struct HandlerResult {
    pub output: Output,
    /// The handler whose output this is.
    pub handler: Option<Arc<Plugin>>,
    pub error: Option<String>,
    /// The best handler failed, so a mended one might find more links.
    pub unread: bool,
}

struct Running {
    plugin: Arc<Plugin>,
    instance: Instance,
    memory_at_start: usize,
}

/// One thread's instances.
#[derive(Default)]
pub struct Invoker {
    lineup: Arc<PluginSet>,
    running: Vec<Running>,
}

impl Invoker {
    /// Between calls is the only time that a new version can take over.
    pub fn adopt(&mut self, lineup: Arc<PluginSet>) {
        if !Arc::ptr_eq(&self.lineup, &lineup) {
            self.running.retain(|running| {
                lineup
                    .plugins()
                    .any(|plugin| Arc::ptr_eq(plugin, &running.plugin))
            });
            self.lineup = lineup;
        }
    }

    pub fn lineup(&self) -> &Arc<PluginSet> {
        &self.lineup
    }

    /// Starts an instance if need be, and keeps it only if it is still good.
    fn call<T>(
        &mut self,
        plugin: &Arc<Plugin>,
        duty: CallKind,
        subject: &str,
        call: impl FnOnce(&mut Instance) -> Result<T, CallError>,
    ) -> Result<T, CallError> {
        let start = thread_cpu_time();
        let running = match self
            .running
            .iter()
            .position(|running| Arc::ptr_eq(&running.plugin, plugin))
        {
            Some(index) => Ok(self.running.swap_remove(index)),
            None => Instance::start(plugin)
                .map(|instance| Running {
                    plugin: plugin.clone(),
                    memory_at_start: instance.memory(),
                    instance,
                })
                .map_err(|fault| {
                    if let CallError::Declined(why) = fault {
                        CallError::Broke(why)
                    } else {
                        fault
                    }
                }),
        };
        let result = running.and_then(|mut running| {
            let result = call(&mut running.instance);
            let bloated = plugin.has(Role::Handler)
                && running.instance.memory() > running.memory_at_start + BLOAT;
            if matches!(result, Ok(_) | Err(CallError::Declined(_))) && !bloated {
                self.running.push(running);
            }
            result
        });
        let trapped = matches!(result, Err(CallError::Timeout(_) | CallError::Broke(_)));
        plugin
            .usage
            .add(thread_cpu_time().saturating_sub(start), trapped);
        match &result {
            // A page that its handler cannot read is the page's fault.
            Ok(_) | Err(CallError::Declined(_)) => lock(&plugin.health).passed(duty),
            Err(fault) => {
                lock(&plugin.health).failed(duty, fault);
                plugin
                    .log
                    .fault(|| format!("{fault}, on {}", clip(subject, 200)));
            }
        }
        result
    }

    /// The same, unless the plugin is resting.
    fn call_if_awake<T>(
        &mut self,
        plugin: &Arc<Plugin>,
        duty: CallKind,
        subject: &str,
        call: impl FnOnce(&mut Instance) -> Result<T, CallError>,
    ) -> Result<T, CallError> {
        lock(&plugin.health).check_awake(duty)?;
        self.call(plugin, duty, subject, call)
    }

    /// The first type that a handler finds in the bytes. It must be one of that handler's own, or a
    /// plugin could keep any page from being read.
    pub fn sniff(&mut self, url: &str, body: &[u8], found_as: LinkKind) -> Option<String> {
        let lineup = self.lineup.clone();
        let mut sniff = |plugin: &Arc<Plugin>| {
            let mime = self
                .call_if_awake(plugin, CallKind::Sniff, url, |instance| {
                    instance.sniff(body, found_as)
                })
                .ok()?;
            Some(mime.filter(|mime| plugin.fit(mime).is_some()))
        };
        lineup
            .in_role(Role::Handler)
            .find_map(|member| member.versions(Role::Handler).find_map(&mut sniff)?)
    }

    /// Runs the best handler, then the analysers. If it fails the next best is tried, so that the
    /// page's links are not lost.
    pub fn handle(&mut self, page: &Arc<Page>, wants: Wants) -> HandlerResult {
        let (lineup, mut handled) = (self.lineup.clone(), HandlerResult::default());
        let (handlers, duty) = (
            lineup.handlers_for(&page.mime),
            CallKind::Fill(Role::Handler),
        );
        for (index, plugin) in handlers.iter().copied().enumerate() {
            let mut output = Output::new(wants);
            let handle = |instance: &mut Instance| instance.handle(page, &mut output);
            // The last never rests: a few slow pages must not cost the links of the good ones after them.
            let result = if index + 1 == handlers.len() {
                self.call(plugin, duty, &page.url, handle)
            } else {
                self.call_if_awake(plugin, duty, &page.url, handle)
            };
            handled.note(plugin, &page.url, &result, output.complaint.take());
            // What a handler found before it returned an error is better than nothing.
            if result.is_ok()
                || matches!(result, Err(CallError::Declined(_))) && handled.handler.is_none()
            {
                (handled.output, handled.handler) = (output, Some(plugin.clone()));
            }
            if result.is_ok() {
                break;
            }
            handled.unread = true;
        }
        if handled.handler.is_some() {
            lineup
                .in_role(Role::Analyser)
                .for_each(|member| self.analyse(member, page, &mut handled));
        }
        handled
    }

    fn analyse(&mut self, member: &PluginSlot, page: &Arc<Page>, handled: &mut HandlerResult) {
        for plugin in member.versions(Role::Analyser) {
            let analyse = |instance: &mut Instance| {
                handled
                    .output
                    .attempt(|output| instance.analyse(page, output))
            };
            let result =
                self.call_if_awake(plugin, CallKind::Fill(Role::Analyser), &page.url, analyse);
            let complaint = handled.output.complaint.take();
            handled.note(plugin, &page.url, &result, complaint);
            if result.is_ok() {
                break;
            }
        }
    }

    /// Runs the filters, which seeds skip, then the prioritizers on what is left.
    pub fn judge(&mut self, batch: LinkBatch) -> Vec<Verdict> {
        let (lineup, links) = (self.lineup.clone(), &batch.all);
        let mut judgements: Vec<_> = links.iter().map(|_| Verdict::Accepted(None)).collect();
        let refused = |judgement: &Verdict| matches!(judgement, Verdict::Refused(_));
        for member in lineup.in_role(Role::Filter) {
            let rows = (0..links.len())
                .filter(|row| links[*row].kind != LinkKind::Seed && !refused(&judgements[*row]));
            let (name, batch) = (member.plugin.name(), batch.with_rows(rows.collect()));
            let mut refuse = |row: usize, reason: Option<String>| {
                if let Some(reason) = reason {
                    judgements[row] = Verdict::Refused(format!("{name}: {reason}"));
                }
            };
            for row in self.ask(member, Role::Filter, batch, Instance::filter, &mut refuse) {
                judgements[row] = Verdict::Unjudged(name.into());
            }
        }
        let accepted =
            (0..links.len()).filter(|row| matches!(judgements[*row], Verdict::Accepted(_)));
        let (batch, mut scores) = (
            batch.with_rows(accepted.collect()),
            vec![(0.0, 0.0); links.len()],
        );
        for member in lineup.in_role(Role::Prioritizer) {
            let mut add = |row: usize, score: Option<f32>| {
                if let Some(score) = score {
                    scores[row] = (scores[row].0 + score, scores[row].1 + 1.0);
                }
            };
            self.ask(
                member,
                Role::Prioritizer,
                batch.clone(),
                Instance::prioritize,
                &mut add,
            );
        }
        for (judgement, (sum, count)) in judgements
            .iter_mut()
            .zip(scores)
            .filter(|(_, (_, count))| *count > 0.0)
        {
            *judgement = Verdict::Accepted(Some(sum / count));
        }
        judgements
    }

    /// For each URL, the soonest that any recrawler asks for.
    pub fn next_visits(&mut self, batch: LinkBatch) -> Vec<Option<Duration>> {
        let (lineup, mut soonest) = (self.lineup.clone(), vec![None; batch.all.len()]);
        for member in lineup.in_role(Role::Recrawler) {
            let mut take = |row: usize, seconds: Option<f64>| {
                let interval = seconds
                    .map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
                soonest[row] = soonest[row].into_iter().chain(interval).min();
            };
            self.ask(
                member,
                Role::Recrawler,
                batch.clone(),
                Instance::next_visits,
                &mut take,
            );
        }
        soonest
    }

    /// Passes each answer to `take`, and returns the rows that got none. If the batch fails its URLs are
    /// asked about singly, so that one that a plugin trips over does not hold up its neighbours.
    fn ask<T>(
        &mut self,
        member: &PluginSlot,
        role: Role,
        batch: LinkBatch,
        call: fn(&mut Instance, LinkBatch) -> Result<Vec<T>, CallError>,
        take: &mut dyn FnMut(usize, T),
    ) -> Vec<usize> {
        let mut unanswered = batch.rows.clone();
        let mut versions = member.versions(role).peekable();
        while let Some(plugin) = versions.next() {
            // A filter's last never rests: a few slow URLs would hold all the others, and so end the crawl.
            let may_rest = role != Role::Filter || versions.peek().is_some();
            let mut answers = |rows: &[usize]| {
                // There is no page to blame for an error, so here it counts against the plugin.
                let strict = |fault| {
                    if let CallError::Declined(why) = fault {
                        CallError::Broke(format!("failed ({why})"))
                    } else {
                        fault
                    }
                };
                let subject = if let [row] = rows {
                    &batch.all[*row].url
                } else {
                    "a batch of URLs"
                };
                let call = |instance: &mut Instance| {
                    call(instance, batch.with_rows(rows.into())).map_err(strict)
                };
                let ask = if may_rest {
                    Self::call_if_awake
                } else {
                    Self::call
                };
                let answers = ask(self, plugin, CallKind::Fill(role), subject, call);
                answers
                    .map(|answers| {
                        rows.iter()
                            .zip(answers)
                            .for_each(|(row, answer)| take(*row, answer))
                    })
                    .is_ok()
            };
            if unanswered.is_empty() || answers(&unanswered) {
                return Vec::new();
            }
            if unanswered.len() > 1 {
                search(&mut unanswered, plugin.limits.time, |row| answers(&[row]));
            }
        }
        unanswered
    }
}

/// Leaves the rows that `answers` fails on, and any that there was no patience left for.
fn search(rows: &mut Vec<usize>, time_limit: Duration, mut answers: impl FnMut(usize) -> bool) {
    // In a fixed order, the same bad URLs would use up the patience each time the held ones are retried.
    fastrand::shuffle(rows);
    let (mut faults_in_a_row, mut wasted) = (0, Duration::ZERO);
    rows.retain(|row| {
        if faults_in_a_row == SEARCH_FAULTS || wasted / SEARCH_TIMEOUTS >= time_limit {
            return true;
        }
        let start = Instant::now();
        let failed = !answers(*row);
        // On a busy machine a call can last far longer than its processor time.
        let took = start.elapsed().min(time_limit);
        (faults_in_a_row, wasted) = if failed {
            (faults_in_a_row + 1, wasted + took)
        } else {
            (0, wasted)
        };
        failed
    });
}

impl HandlerResult {
    fn note(
        &mut self,
        plugin: &Plugin,
        url: &str,
        result: &Result<(), CallError>,
        complaint: Option<String>,
    ) {
        if let Some(complaint) = &complaint {
            plugin
                .log
                .fault(|| format!("{complaint}, on {}", clip(url, 200)));
        }
        if let Some(problem) = result
            .as_ref()
            .err()
            .map(CallError::to_string)
            .or(complaint)
        {
            self.error
                .get_or_insert_with(|| format!("plugin {}: {problem}", plugin.name()));
        }
    }
}
