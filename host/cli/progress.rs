//! A line that says how the crawl is going: live on a terminal, and now and then anywhere else.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use crawlhost_core::{Core, Status};
use crawlhost_util::clock::Time;
use crawlhost_util::format::{count, number, size};

use super::monitor::Monitor;
use super::report::Phase;
use crate::logging::Ticker;
use crate::terminal;

pub struct Progress {
    pub quiet: bool,
    pub started: Instant,
    /// Pages that earlier runs fetched.
    pub pages_before: u64,
    /// Likewise revisits, and the changes that they found.
    pub revisits_before: (u64, u64),
    /// Pages that this run rendered, and that it could not.
    pub rendered: (u64, u64),
    /// The types of this run's seeds that no handler in use takes.
    pub unread_seeds: BTreeSet<String>,
    ticker: Ticker,
    offline: bool,
}

impl Progress {
    pub fn new(quiet: bool) -> Self {
        let (started, ticker) = (Instant::now(), Ticker::new(quiet));
        let (pages_before, revisits_before, rendered) = Default::default();
        Self {
            quiet,
            started,
            pages_before,
            revisits_before,
            rendered,
            unread_seeds: BTreeSet::new(),
            ticker,
            offline: false,
        }
    }

    /// Call when the state has caught up: what it has counted so far is the work of earlier runs.
    pub fn begin(&mut self, Status { totals, .. }: &Status) {
        (self.pages_before, self.revisits_before) =
            (totals.pages, (totals.revisits, totals.changes));
    }

    pub fn show(&mut self, core: &Core, phase: Phase, monitor: &Monitor, time: Time) {
        if std::mem::replace(&mut self.offline, core.is_offline()) != self.offline {
            match self.offline {
                true => tracing::warn!(
                    "no host answers, so this machine's network seems to be down; waiting for it"
                ),
                false => tracing::info!("The network is back."),
            }
        }
        if !self.ticker.tick() {
            return;
        }
        let (status, rate) = (core.status(), monitor.rates().pages_per_second);
        let line = self.line(&status, phase, rate, time);
        match self.ticker.is_live {
            true => terminal::live_line(&line),
            false => tracing::info!(
                fetched = status.totals.pages,
                queued = status.queued,
                pages_per_second = rate,
                "{line}"
            ),
        }
    }

    fn line(&self, status: &Status, phase: Phase, rate: f64, time: Time) -> String {
        let (totals, queued) = (&status.totals, number(status.queued));
        if phase == Phase::Starting {
            return format!(
                "Reading the crawl: {}, {queued} queued",
                count(totals.pages, "page")
            );
        }
        let mut line = format!(
            "{}  {}  {rate:.*}/s  {queued} queued  {}  {}  {}",
            clock_face(self.started.elapsed()),
            count(totals.pages, "page"),
            usize::from(rate < 100.0),
            count(status.active_hosts as u64, "host"),
            count(totals.error_statuses + status.failed, "error"),
            size(totals.archive_bytes),
        );
        line += match phase {
            Phase::Offline => "  offline",
            Phase::Paused => "  paused",
            _ => "",
        };
        if totals.revisits > self.revisits_before.0 {
            line += &format!(
                "  {}",
                count(totals.revisits - self.revisits_before.0, "revisit")
            );
        }
        if let Some(next) = status.next_revisit.filter(|_| status.queued == 0) {
            line += &format!("  next in {}", clock_face(next - time));
        }
        line
    }
}

fn clock_face(elapsed: Duration) -> String {
    let seconds = elapsed.as_secs();
    format!(
        "{}:{:02}:{:02}",
        seconds / 3600,
        seconds / 60 % 60,
        seconds % 60
    )
}
