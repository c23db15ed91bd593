//! Samples the crawl once a second, for rates, charts and the bottleneck.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use anyhow::Result;
use crawlhost_core::Core;
use crawlhost_core::frontier::Wait;
use crawlhost_plugin::{PluginSet, Swap};
use crawlhost_util::clock::{Time, process_cpu_time, timestamp};
use crawlhost_util::format::clip;
use serde::Serialize;

use super::bottleneck::Utilisation;
use super::report::{Hosts, Phase, PluginReport, Rates, Refusal, Report};

const INTERVAL: Duration = Duration::from_secs(1);
/// In samples: what rates are taken over, and what charts show.
const WINDOW: usize = 10;
const HISTORY: usize = 900;
const RECENT: usize = 50;
const BUSIEST: usize = 10;

/// What keeps requests from starting, on our side.
#[derive(Clone, Copy)]
pub enum Backpressure {
    Backlog,
    Disk,
    Store,
}

/// All but the waits count up from the start.
struct Sample {
    at: Time,
    fetches: u64,
    errors: u64,
    archive_bytes: u64,
    cpu: Duration,
    held: [Duration; 3],
    /// By hash.
    plugins: BTreeMap<String, Duration>,
    waits: BTreeMap<Wait, u64>,
    at_connection_limit: bool,
}

/// What the dashboard draws, oldest first. Times are milliseconds since 1970.
#[derive(Clone, Default, Serialize)]
pub struct Charts {
    /// The time, then pages a second, URLs queued and errors a second.
    points: VecDeque<(u64, f32, u64, f32)>,
    /// The time, URL, status and title.
    pages: VecDeque<(u64, String, u16, String)>,
    /// The time, what happened and to which plugin.
    swaps: VecDeque<(u64, Swap, String)>,
}

#[derive(Default)]
pub struct Monitor {
    samples: VecDeque<Sample>,
    held: [Duration; 3],
    hold: Option<(Backpressure, Time)>,
    pub activity: Charts,
    /// The last run's figures, to report in place of those of a process that fetches nothing.
    pub earlier_plugins: Vec<PluginReport>,
}

fn push<T>(ring: &mut VecDeque<T>, item: T, limit: usize) {
    if ring.len() == limit {
        ring.pop_front();
    }
    ring.push_back(item);
}

impl Monitor {
    /// It lasts until the next call.
    pub fn note_hold(&mut self, hold: Option<Backpressure>, now: Time) {
        if let Some((hold, since)) = std::mem::replace(&mut self.hold, hold.map(|hold| (hold, now)))
        {
            self.held[hold as usize] += now - since;
        }
    }

    pub fn note_writing(&mut self, time: Duration) {
        self.held[Backpressure::Disk as usize] += time;
    }

    pub fn note_page(&mut self, url: &str, status: u16, title: Option<&str>, now: Time) {
        let title = clip(title.unwrap_or_default(), 200).into();
        push(
            &mut self.activity.pages,
            (now.0 / 1000, url.into(), status, title),
            RECENT,
        );
    }

    pub fn note_swap(&mut self, action: Swap, plugin: String, now: Time) {
        push(
            &mut self.activity.swaps,
            (now.0 / 1000, action, plugin),
            RECENT,
        );
    }

    /// What was counted so far was not this run's work.
    pub fn restart_rates(&mut self) {
        self.samples.clear();
    }

    pub fn tick(&mut self, core: &Core, lineup: &PluginSet, now: Time) {
        if self
            .samples
            .back()
            .is_some_and(|last| now - last.at < INTERVAL)
        {
            return;
        }
        let sample = self.sample(core, lineup, now);
        if let Some(earlier) = self.samples.iter().nth_back(2).or(self.samples.front()) {
            let Rates {
                pages_per_second: pages,
                errors_per_second: errors,
                ..
            } = rates(earlier, &sample);
            push(
                &mut self.activity.points,
                (
                    now.0 / 1000,
                    pages as f32,
                    core.status().queued,
                    errors as f32,
                ),
                HISTORY,
            );
        }
        push(&mut self.samples, sample, WINDOW);
    }

    fn sample(&self, core: &Core, lineup: &PluginSet, now: Time) -> Sample {
        let status = core.status();
        Sample {
            at: now,
            fetches: status.totals.pages + status.totals.revisits,
            errors: status.totals.errors.values().sum(),
            archive_bytes: status.totals.archive_bytes,
            cpu: process_cpu_time(),
            held: self.held,
            plugins: lineup
                .plugins()
                .map(|plugin| (plugin.hash.clone(), plugin.usage.time()))
                .collect(),
            waits: core.waits(now),
            at_connection_limit: status.at_connection_limit,
        }
    }

    pub fn rates(&self) -> Rates {
        self.samples
            .front()
            .zip(self.samples.back())
            .map(|(first, last)| rates(first, last))
            .unwrap_or_default()
    }

    fn evidence(&self, lineup: &PluginSet) -> Option<Utilisation> {
        let (first, last) = self
            .samples
            .front()
            .zip(self.samples.back())
            .filter(|_| self.samples.len() > 1)?;
        let share = |later: Duration, earlier: Duration| {
            later
                .saturating_sub(earlier)
                .div_duration_f64(last.at - first.at)
        };
        let time = |sample: &Sample, hash| sample.plugins.get(hash).copied().unwrap_or_default();
        let costs = lineup.plugins().map(|it| {
            (
                it.name().into(),
                share(time(last, &it.hash), time(first, &it.hash)),
            )
        });
        let mut waits = BTreeMap::new();
        for (wait, hosts) in self.samples.iter().flat_map(|sample| &sample.waits) {
            *waits.entry(*wait).or_default() += hosts;
        }
        let [backlog_share, disk_share, store_share] =
            [0, 1, 2].map(|hold| share(last.held[hold], first.held[hold]));
        let at_the_limit = self
            .samples
            .iter()
            .filter(|sample| sample.at_connection_limit)
            .count();
        Some(Utilisation {
            cores: std::thread::available_parallelism().map_or(1.0, |cores| cores.get() as f64),
            cores_in_use: share(last.cpu, first.cpu),
            plugin: costs.max_by(|a: &(String, f64), b| a.1.total_cmp(&b.1)),
            at_connection_limit: 2 * at_the_limit > self.samples.len(),
            backlog_share,
            disk_share,
            store_share,
            waits,
        })
    }

    pub fn report(
        &self,
        core: &Core,
        lineup: &PluginSet,
        state: Phase,
        now: Time,
    ) -> Result<Report> {
        let status = core.status();
        let mut refusals: Vec<_> = core.reasons().map(Refusal::from).collect();
        refusals.sort_by_key(|refusal| std::cmp::Reverse(refusal.count));
        let earlier = |hash: &str| {
            self.earlier_plugins
                .iter()
                .find(|earlier| earlier.hash == hash)
                .cloned()
        };
        let (totals, is_running) = (status.totals, state == Phase::Running);
        Ok(Report {
            state,
            as_of: timestamp(now.into()),
            paused: core.is_paused(),
            seeds: totals.seeds,
            known: status.known,
            fetched: totals.pages,
            queued: status.queued,
            held: refusals.iter().map(|refusal| refusal.count).sum(),
            failed: status.failed,
            duplicates: totals.duplicates,
            near_duplicates: totals.near_duplicates,
            revisits: totals.revisits,
            changes: totals.changes,
            archive_bytes: totals.archive_bytes,
            in_flight: status.requests as u64,
            rates: self.rates(),
            bottleneck: self
                .evidence(lineup)
                .filter(|_| is_running)
                .map(|evidence| evidence.bottleneck()),
            errors: totals.errors,
            refusals,
            hosts: Hosts {
                active: status.active_hosts as u64,
                waiting: status.waiting_hosts,
                parked: status.parked_hosts,
                at_limit: if status.at_page_limit {
                    0
                } else {
                    status.retired_hosts
                },
                busiest: core.busiest_hosts("", BUSIEST, now),
                lately_parked: core.lately_parked(now)?,
                waits: core.waits(now),
                blocked: core.blocked().map(String::from).collect(),
            },
            plugins: lineup
                .plugins()
                .map(|it| earlier(&it.hash).unwrap_or_else(|| it.as_ref().into()))
                .collect(),
            nodes: None,
        })
    }
}

fn rates(first: &Sample, last: &Sample) -> Rates {
    let seconds = (last.at - first.at).max(INTERVAL).as_secs_f64();
    let rate =
        |count: fn(&Sample) -> u64| count(last).saturating_sub(count(first)) as f64 / seconds;
    Rates {
        pages_per_second: rate(|sample| sample.fetches),
        errors_per_second: rate(|sample| sample.errors),
        archive_bytes_per_second: rate(|sample| sample.archive_bytes),
        cores_in_use: rate(|sample| sample.cpu.as_micros() as u64) / 1e6,
    }
}
