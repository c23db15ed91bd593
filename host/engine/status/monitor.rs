//! Samples the crawl once a second, for rates, charts and the bottleneck.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::{Duration, Instant};

use anyhow::Result;
use crawlhost_core::{QueueWaits, Totals, View};
use crawlhost_model::input::HostSearch;
use crawlhost_model::link::Link;
use crawlhost_model::page::ParsedPage;
use crawlhost_plugin::{Plugin, PluginSet, Swap};
use crawlhost_util::clock::{Time, process_cpu_time, timestamp};
use crawlhost_util::format::clip;
use serde::Serialize;

use super::bottleneck::Utilisation;
use super::report::{HostsReport, LIST_LENGTH, Phase, PluginReport, Rates, Refusal, Report};
use super::summary::{Progress, RenderCounts, StopReason, Summary, SummaryDetails};
use crate::resources::cores;

const SAMPLE_INTERVAL: Duration = Duration::from_secs(1);
/// Rates are taken over this many samples.
const RATE_WINDOW: usize = 10;
const CHART_POINTS: usize = 900;
/// How many of the latest pages and swaps the dashboard lists.
const RECENT_ITEMS: usize = 50;

/// What keeps requests from starting, on our side.
#[derive(Clone, Copy)]
pub enum Backpressure {
    /// Pages or links wait to be processed.
    Backlog,
    Disk,
    /// The object store, or in a cluster NATS, has not kept up.
    Store,
}

/// The time that has been lost to each kind of backpressure.
#[derive(Clone, Copy, Default)]
struct Stalls {
    backlog: Duration,
    disk: Duration,
    store: Duration,
    bandwidth: Duration,
}

/// Everything here but the waits counts up from the start.
struct Sample {
    at: Time,
    fetches: u64,
    errors: u64,
    archive_bytes: u64,
    cpu: Duration,
    stalls: Stalls,
    /// Each plugin's processor time, by its hash.
    plugin_times: BTreeMap<String, Duration>,
    waits: QueueWaits,
    at_connection_limit: bool,
}

/// What the dashboard draws, oldest first. Times are milliseconds since 1970.
#[derive(Clone, Default, Serialize)]
pub struct Charts {
    /// The time, pages a second, URLs queued and errors a second.
    points: VecDeque<(u64, f32, u64, f32)>,
    /// The time, URL, status and title.
    pages: VecDeque<(u64, String, u16, String)>,
    /// The time, what happened, and to which plugin.
    swaps: VecDeque<(u64, Swap, String)>,
}

pub struct Monitor {
    is_fetching: bool,
    started: Instant,
    /// The totals that earlier runs had reached.
    earlier_totals: Totals,
    /// The last run's figures, which a run that fetches nothing reports in place of its own.
    earlier_plugins: Vec<PluginReport>,
    samples: VecDeque<Sample>,
    stalls: Stalls,
    /// The present backpressure, and since when it has been counted.
    backpressure: Option<(Backpressure, Time)>,
    charts: Charts,
    unhandled_seed_types: BTreeSet<String>,
    login_page: Option<String>,
    is_offline: bool,
}

fn push_bounded<T>(ring: &mut VecDeque<T>, item: T, limit: usize) {
    if ring.len() == limit {
        ring.pop_front();
    }
    ring.push_back(item);
}

fn millis(time: Time) -> u64 {
    time.0 / 1000
}

impl Monitor {
    /// A monitor for a run that fetches.
    pub fn live() -> Self {
        Self {
            is_fetching: true,
            started: Instant::now(),
            earlier_totals: Totals::default(),
            earlier_plugins: Vec::new(),
            samples: VecDeque::new(),
            stalls: Stalls::default(),
            backpressure: None,
            charts: Charts::default(),
            unhandled_seed_types: BTreeSet::new(),
            login_page: None,
            is_offline: false,
        }
    }

    /// A monitor for a run that only works on the state.
    pub fn offline(last_report: Option<Report>) -> Self {
        Self {
            is_fetching: false,
            earlier_plugins: last_report.map(|report| report.plugins).unwrap_or_default(),
            ..Self::live()
        }
    }

    /// Call when the state has caught up. What it has counted so far is the work of earlier runs.
    pub fn start_counting(&mut self, totals: &Totals) {
        self.earlier_totals = totals.clone();
        self.samples.clear();
    }

    /// Notes the backpressure that holds until the next call.
    pub fn set_backpressure(&mut self, backpressure: Option<Backpressure>, now: Time) {
        match self.backpressure {
            Some((Backpressure::Backlog, since)) => self.stalls.backlog += now - since,
            Some((Backpressure::Disk, since)) => self.stalls.disk += now - since,
            Some((Backpressure::Store, since)) => self.stalls.store += now - since,
            None => {}
        }
        self.backpressure = backpressure.map(|kind| (kind, now));
    }

    /// Counts time that was spent in writing the archive.
    pub fn add_disk_time(&mut self, time: Duration) {
        self.stalls.disk += time;
    }

    /// Notes how long all downloads so far take at `--max-rate`.
    pub fn set_bandwidth_used(&mut self, time: Duration) {
        self.stalls.bandwidth = time;
    }

    pub fn on_capture(&mut self, link: &Link, page: &ParsedPage, now: Time) {
        if link.provenance.from_seed
            && let Some(mime) = &page.unhandled_type
        {
            self.unhandled_seed_types.insert(mime.clone());
        }
        if page.is_seeds_login_page {
            self.login_page.get_or_insert_with(|| link.url.clone());
        }
        if link.kind.is_counted() {
            let title = clip(page.title.as_deref().unwrap_or_default(), 200);
            let entry = (millis(now), link.url.clone(), page.status, title.into());
            push_bounded(&mut self.charts.pages, entry, RECENT_ITEMS);
        }
    }

    pub fn on_swap(&mut self, action: Swap, plugin: String, now: Time) {
        push_bounded(
            &mut self.charts.swaps,
            (millis(now), action, plugin),
            RECENT_ITEMS,
        );
    }

    /// Call on every turn of the driver's loop.
    pub fn tick(&mut self, core: View, plugins: &PluginSet, now: Time) {
        if self.is_offline != core.is_offline() {
            self.is_offline = core.is_offline();
            if self.is_offline {
                tracing::warn!(
                    "no host answers, so this machine's network seems to be down; waiting for it"
                );
            } else {
                tracing::info!("The network is back.");
            }
        }
        if self
            .samples
            .back()
            .is_none_or(|last| now - last.at >= SAMPLE_INTERVAL)
        {
            self.take_sample(core, plugins, now);
        }
    }

    /// The loop must wake for this. A sample that waited for the next event would be taken just as a
    /// request starts, and so see hosts wait for replies that mostly wait for their delay.
    pub fn until_next_sample(&self, now: Time) -> Duration {
        let last = self.samples.back();
        last.map_or(Duration::ZERO, |last| (last.at + SAMPLE_INTERVAL) - now)
    }

    /// From now on, reports are those of a crawl that is not running.
    pub fn on_end(&mut self) {
        self.is_fetching = false;
    }

    fn take_sample(&mut self, core: View, plugins: &PluginSet, now: Time) {
        let status = core.status();
        let plugin_times = plugins
            .plugins()
            .map(|plugin| (plugin.hash.clone(), plugin.usage.time()));
        let sample = Sample {
            at: now,
            fetches: status.totals.pages + status.totals.revisits,
            errors: status.totals.errors.values().sum(),
            archive_bytes: status.totals.archive_bytes,
            cpu: process_cpu_time(),
            stalls: self.stalls,
            plugin_times: plugin_times.collect(),
            waits: core.queue_waits(now),
            at_connection_limit: status.at_connection_limit,
        };
        // A point of the chart is smoothed over three samples.
        if let Some(earlier) = self.samples.iter().nth_back(2).or(self.samples.front()) {
            let rates = rates_between(earlier, &sample);
            let pages = rates.pages_per_second as f32;
            let errors = rates.errors_per_second as f32;
            let point = (millis(now), pages, status.queued, errors);
            push_bounded(&mut self.charts.points, point, CHART_POINTS);
        }
        push_bounded(&mut self.samples, sample, RATE_WINDOW);
    }

    pub fn charts(&self) -> &Charts {
        &self.charts
    }

    fn rates(&self) -> Rates {
        match (self.samples.front(), self.samples.back()) {
            (Some(first), Some(last)) => rates_between(first, last),
            _ => Rates::default(),
        }
    }

    fn utilisation(&self, plugins: &PluginSet) -> Option<Utilisation> {
        if self.samples.len() < 2 {
            return None;
        }
        let first = self.samples.front()?;
        let last = self.samples.back()?;
        let share = |time: &dyn Fn(&Sample) -> Duration| {
            let spent = time(last).saturating_sub(time(first));
            spent.div_duration_f64(last.at - first.at)
        };
        let plugin_costs = plugins.plugins().map(|plugin| {
            let time = |sample: &Sample| {
                sample
                    .plugin_times
                    .get(&plugin.hash)
                    .copied()
                    .unwrap_or_default()
            };
            (plugin.name().to_owned(), share(&time))
        });
        // A host in trouble holds no other back, so it is to blame only when no other has work.
        let has_only_troubled_hosts =
            last.waits.healthy.is_empty() && !last.waits.in_trouble.is_empty();
        let mut waits = BTreeMap::new();
        for sample in &self.samples {
            let counts = match has_only_troubled_hosts {
                true => &sample.waits.in_trouble,
                false => &sample.waits.healthy,
            };
            for (wait, urls) in counts {
                *waits.entry(*wait).or_default() += urls;
            }
        }
        let at_limit = self
            .samples
            .iter()
            .filter(|sample| sample.at_connection_limit);
        Some(Utilisation {
            cores: cores() as f64,
            cores_in_use: share(&|sample| sample.cpu),
            costliest_plugin: plugin_costs.max_by(|(_, a), (_, b)| a.total_cmp(b)),
            backlog_share: share(&|sample| sample.stalls.backlog),
            disk_share: share(&|sample| sample.stalls.disk),
            store_share: share(&|sample| sample.stalls.store),
            bandwidth_share: share(&|sample| sample.stalls.bandwidth),
            at_connection_limit: 2 * at_limit.count() > self.samples.len(),
            waits,
            has_only_troubled_hosts,
        })
    }

    pub fn progress(&self, core: View, phase: Phase, now: Time) -> Progress {
        let status = core.status();
        Progress {
            phase,
            elapsed: self.started.elapsed(),
            pages_per_second: self.rates().pages_per_second,
            revisits: status.totals.revisits - self.earlier_totals.revisits,
            next_revisit_in: status.next_revisit.map(|due| due - now),
            status,
        }
    }

    pub fn report(
        &self,
        core: View,
        plugins: &PluginSet,
        phase: Phase,
        now: Time,
    ) -> Result<Report> {
        let status = core.status();
        let mut refusals: Vec<_> = core.refusals().map(Refusal::new).collect();
        refusals.sort_by_key(|refusal| Reverse(refusal.count));
        let utilisation = match phase {
            Phase::Running => self.utilisation(plugins),
            _ => None,
        };
        let any_host = HostSearch::default();
        let hosts = HostsReport {
            active: status.active_hosts as u64,
            waiting: status.waiting_hosts,
            parked: status.parked_hosts,
            at_limit: status.hosts_at_own_limit(),
            waits: core.waits(now),
            busiest: core.busiest_hosts(&any_host, LIST_LENGTH, now),
            in_trouble: status.hosts_in_trouble,
            lately_in_trouble: core.hosts_in_trouble(&any_host, LIST_LENGTH, now)?,
            lately_parked: core.recently_parked(now)?,
            blocked: core.blocked().map(String::from).collect(),
        };
        let totals = status.totals;
        let report = Report {
            state: phase,
            as_of: timestamp(now.into()),
            paused: core.is_paused(),
            seeds: totals.seeds,
            known: status.known,
            fetched: totals.pages,
            queued: status.queued,
            held: refusals.iter().map(|refusal| refusal.count).sum(),
            failed: status.failed,
            error_pages: status.error_pages,
            failures: core.failures().take(LIST_LENGTH).cloned().collect(),
            at_page_limit: status.at_page_limit,
            at_size_limit: false,
            is_recrawl: core.awaits_revisits(),
            duplicates: totals.duplicates,
            near_duplicates: totals.near_duplicates,
            needs_browser: totals.needs_browser(),
            revisits: totals.revisits,
            changes: totals.changes,
            archive_bytes: totals.archive_bytes,
            in_flight: status.requests as u64,
            rates: self.rates(),
            bottleneck: utilisation.map(|utilisation| utilisation.bottleneck()),
            errors: totals.errors,
            refusals,
            hosts,
            plugins: plugins
                .plugins()
                .map(|plugin| self.plugin_report(plugin))
                .collect(),
            nodes: None,
            in_transit: 0,
            unread_seeds: Vec::new(),
        };
        Ok(if self.is_fetching {
            report
        } else {
            report.at_rest()
        })
    }

    fn plugin_report(&self, plugin: &Plugin) -> PluginReport {
        match self
            .earlier_plugins
            .iter()
            .find(|earlier| earlier.hash == plugin.hash)
        {
            Some(earlier) => earlier.clone(),
            None => PluginReport::new(plugin),
        }
    }

    pub fn summary(
        &self,
        core: View,
        report: Report,
        reason: StopReason,
        renders: RenderCounts,
    ) -> Summary {
        let status = core.status();
        let seed_failure = if self.is_fetching && reason == StopReason::Finished {
            core.seed_failure()
        } else {
            None
        };
        Summary {
            reason,
            new_pages: status
                .totals
                .pages
                .saturating_sub(self.earlier_totals.pages),
            revisits: status.totals.revisits - self.earlier_totals.revisits,
            changes: status.totals.changes - self.earlier_totals.changes,
            elapsed: self.started.elapsed(),
            report,
            details: SummaryDetails {
                status,
                renders,
                unhandled_seed_types: self.unhandled_seed_types.clone(),
                login_page: self.login_page.clone(),
                seed_failure,
            },
        }
    }
}

fn rates_between(first: &Sample, last: &Sample) -> Rates {
    let seconds = (last.at - first.at).max(SAMPLE_INTERVAL).as_secs_f64();
    let rate =
        |count: fn(&Sample) -> u64| count(last).saturating_sub(count(first)) as f64 / seconds;
    Rates {
        pages_per_second: rate(|sample| sample.fetches),
        errors_per_second: rate(|sample| sample.errors),
        archive_bytes_per_second: rate(|sample| sample.archive_bytes),
        cores_in_use: rate(|sample| sample.cpu.as_micros() as u64) / 1e6,
    }
}
