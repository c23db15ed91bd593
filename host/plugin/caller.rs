//! Calls the plugins of a role, and decides what stands in for an answer when one fails.

use std::sync::Arc;

use super::data::{Batch, Output, Page, Wants};
use super::instance::{Fault, Instance};
use super::lineup::{Lineup, Member};
use super::lock;
use super::version::{Plugin, Role};
use crate::link::Kind;
use crate::terminal::clip;

/// Wasm memory never shrinks, so a handler that one huge page made grow by this much is started afresh.
const BLOAT: usize = 64 << 20;
/// Failed calls to spend on finding the URLs in a batch that a plugin cannot take.
const SEARCH_FAULTS: u32 = 32;

pub enum Judgement {
    /// The mean of the scores, if any prioritizer gave one.
    Accepted(Option<f32>),
    Refused(String),
    /// The name of a filter that failed to answer.
    Unjudged(String),
}

#[derive(Default)]
pub struct Handled {
    pub output: Output,
    /// The handler whose output this is.
    pub handler: Option<Arc<Plugin>>,
    pub error: Option<String>,
    /// Handlers were tried, and all broke down.
    pub unread: bool,
}

struct Running {
    plugin: Arc<Plugin>,
    instance: Instance,
    memory_at_start: usize,
}

/// One thread's instances.
#[derive(Default)]
pub struct Caller {
    lineup: Arc<Lineup>,
    running: Vec<Running>,
}

impl Member {
    fn versions(&self, role: Role) -> impl Iterator<Item = &Arc<Plugin>> {
        [&self.plugin].into_iter().chain(&self.understudy).filter(move |plugin| plugin.has(role))
    }
}

impl Caller {
    /// Between calls is the only time that a new version can take over.
    pub fn adopt(&mut self, lineup: Arc<Lineup>) {
        if !Arc::ptr_eq(&self.lineup, &lineup) {
            self.running.retain(|running| lineup.plugins().any(|plugin| Arc::ptr_eq(plugin, &running.plugin)));
            self.lineup = lineup;
        }
    }

    pub fn lineup(&self) -> &Arc<Lineup> {
        &self.lineup
    }

    /// Starts an instance if need be, and keeps it only if it is still good.
    fn call<T>(
        &mut self,
        plugin: &Arc<Plugin>,
        subject: &str,
        call: impl FnOnce(&mut Instance) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        if lock(&plugin.health).is_resting() {
            return Err(Fault::Broke("was not asked, as it keeps running out of time".into()));
        }
        let running = match self.running.iter().position(|running| Arc::ptr_eq(&running.plugin, plugin)) {
            Some(index) => Ok(self.running.swap_remove(index)),
            None => Instance::start(plugin)
                .map(|instance| Running { plugin: plugin.clone(), memory_at_start: instance.memory(), instance })
                .map_err(|fault| if let Fault::Declined(why) = fault { Fault::Broke(why) } else { fault }),
        };
        let result = running.and_then(|mut running| {
            let result = call(&mut running.instance);
            let bloated = plugin.has(Role::Handler) && running.instance.memory() > running.memory_at_start + BLOAT;
            if matches!(result, Ok(_) | Err(Fault::Declined(_))) && !bloated {
                self.running.push(running);
            }
            result
        });
        match &result {
            // A page that its handler cannot read is the page's fault.
            Ok(_) | Err(Fault::Declined(_)) => lock(&plugin.health).passed(),
            Err(fault) => {
                lock(&plugin.health).failed(fault);
                plugin.log.fault(|| format!("{fault}, on {}", clip(subject, 200)));
            }
        }
        result
    }

    /// The first type that a handler finds in the bytes.
    pub fn sniff(&mut self, url: &str, body: &[u8], found_as: Kind) -> Option<String> {
        let lineup = self.lineup.clone();
        let mut sniff = |plugin| self.call(plugin, url, |instance| instance.sniff(body, found_as)).ok();
        lineup.in_role(Role::Handler).find_map(|member| member.versions(Role::Handler).find_map(&mut sniff)?)
    }

    /// Runs the best handler, then the analysers. If it fails the next best is tried, so that the
    /// page's links are not lost.
    pub fn handle(&mut self, page: &Arc<Page>, wants: Wants) -> Handled {
        let (lineup, mut handled) = (self.lineup.clone(), Handled::default());
        for plugin in lineup.handlers_for(&page.mime).into_iter().flat_map(|member| member.versions(Role::Handler)) {
            let mut output = Output::new(wants);
            let result = self.call(plugin, &page.url, |instance| instance.handle(page, &mut output));
            handled.note(plugin, &page.url, &result, output.complaint.take());
            // What a handler found before it returned an error is better than nothing.
            if result.is_ok() || matches!(result, Err(Fault::Declined(_))) && handled.handler.is_none() {
                (handled.output, handled.handler) = (output, Some(plugin.clone()));
            }
            handled.unread = handled.handler.is_none();
            if result.is_ok() {
                break;
            }
        }
        if handled.handler.is_none() {
            return handled;
        }
        for member in lineup.in_role(Role::Analyser) {
            for plugin in member.versions(Role::Analyser) {
                let output = &mut handled.output;
                let (fields, quality) = (output.fields.clone(), output.quality);
                let result = self.call(plugin, &page.url, |instance| instance.analyse(page, output));
                let complaint = output.complaint.take();
                handled.note(plugin, &page.url, &result, complaint);
                if result.is_ok() {
                    break;
                }
                (handled.output.fields, handled.output.quality) = (fields, quality);
            }
        }
        handled
    }

    /// Runs the filters, which seeds skip, then the prioritizers on what is left.
    pub fn judge(&mut self, batch: Batch) -> Vec<Judgement> {
        let (lineup, links) = (self.lineup.clone(), &batch.all);
        let mut judgements: Vec<_> = links.iter().map(|_| Judgement::Accepted(None)).collect();
        let refused = |judgement: &Judgement| matches!(judgement, Judgement::Refused(_));
        for member in lineup.in_role(Role::Filter) {
            let rows = (0..links.len()).filter(|row| links[*row].kind != Kind::Seed && !refused(&judgements[*row]));
            let (name, batch) = (member.plugin.name(), batch.with_rows(rows.collect()));
            let mut refuse = |row: usize, reason: Option<String>| {
                if let Some(reason) = reason {
                    judgements[row] = Judgement::Refused(format!("{name}: {reason}"));
                }
            };
            for row in self.ask(member, Role::Filter, batch, Instance::filter, &mut refuse) {
                judgements[row] = Judgement::Unjudged(name.into());
            }
        }
        let accepted = (0..links.len()).filter(|row| matches!(judgements[*row], Judgement::Accepted(_)));
        let (batch, mut scores) = (batch.with_rows(accepted.collect()), vec![(0.0, 0.0); links.len()]);
        for member in lineup.in_role(Role::Prioritizer) {
            let mut add = |row: usize, score: Option<f32>| {
                if let Some(score) = score {
                    scores[row] = (scores[row].0 + score, scores[row].1 + 1.0);
                }
            };
            self.ask(member, Role::Prioritizer, batch.clone(), Instance::prioritize, &mut add);
        }
        for (judgement, (sum, count)) in judgements.iter_mut().zip(scores).filter(|(_, (_, count))| *count > 0.0) {
            *judgement = Judgement::Accepted(Some(sum / count));
        }
        judgements
    }

    /// Passes each answer to `take`, and returns the rows that got none. A batch that fails is halved,
    /// so that one URL that a plugin trips over does not hold up its neighbours.
    fn ask<T>(
        &mut self,
        member: &Member,
        role: Role,
        batch: Batch,
        call: fn(&mut Instance, Batch) -> Result<Vec<T>, Fault>,
        take: &mut dyn FnMut(usize, T),
    ) -> Vec<usize> {
        let mut unanswered = batch.rows.clone();
        for plugin in member.versions(role) {
            let (mut parts, mut faults) = (vec![std::mem::take(&mut unanswered)], 0);
            while let Some(mut rows) = parts.pop().filter(|rows| !rows.is_empty()) {
                // No single URL is to blame for an error, so here it counts against the plugin.
                let strict = |fault| {
                    if let Fault::Declined(why) = fault { Fault::Broke(format!("failed ({why})")) } else { fault }
                };
                let subject = if let [row] = rows[..] { &batch.all[row].url } else { "a batch of URLs" };
                let answers = (faults < SEARCH_FAULTS)
                    .then(|| self.call(plugin, subject, |it| call(it, batch.with_rows(rows.clone())).map_err(strict)));
                match answers {
                    Some(Ok(answers)) => rows.into_iter().zip(answers).for_each(|(row, answer)| take(row, answer)),
                    Some(Err(_)) if rows.len() > 1 => {
                        parts.extend([rows.split_off(rows.len() / 2), rows]);
                        faults += 1;
                    }
                    _ => unanswered.extend(rows),
                }
            }
        }
        unanswered
    }
}

impl Handled {
    fn note(&mut self, plugin: &Plugin, url: &str, result: &Result<(), Fault>, complaint: Option<String>) {
        if let Some(complaint) = &complaint {
            plugin.log.fault(|| format!("{complaint}, on {}", clip(url, 200)));
        }
        if let Some(problem) = result.as_ref().err().map(Fault::to_string).or(complaint) {
            self.error.get_or_insert_with(|| format!("plugin {}: {problem}", plugin.name()));
        }
    }
}
