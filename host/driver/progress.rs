//! A line that says how the crawl is going: live on a terminal, and now and then anywhere else.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::clock::Time;
use crate::core::{Core, Status};
use crate::terminal::{self, count, number, say, size};

const LIVE_INTERVAL: Duration = Duration::from_millis(200);
const PLAIN_INTERVAL: Duration = Duration::from_secs(10);
const RATE_WINDOW: Duration = Duration::from_secs(10);

pub struct Progress {
    pub quiet: bool,
    pub started: Instant,
    /// Pages that earlier runs fetched.
    pub pages_before: u64,
    /// Likewise revisits, and the changes that they found.
    pub revisits_before: (u64, u64),
    live: bool,
    shown: Instant,
    samples: VecDeque<(Instant, u64)>,
    was_recovering: bool,
    offline: bool,
}

impl Progress {
    pub fn new(status: &Status, quiet: bool) -> Self {
        let (now, pages_before, live) = (Instant::now(), status.totals.pages, terminal::is_live());
        Self {
            quiet,
            started: now,
            pages_before,
            revisits_before: (status.totals.revisits, status.totals.changes),
            live,
            shown: now,
            samples: VecDeque::new(),
            was_recovering: true,
            offline: false,
        }
    }

    pub fn show(&mut self, core: &Core, recovering: bool, time: Time) {
        let now = Instant::now();
        if std::mem::replace(&mut self.was_recovering, recovering) {
            let totals = core.status().totals;
            (self.pages_before, self.revisits_before) = (totals.pages, (totals.revisits, totals.changes));
            self.samples = [(now, totals.pages + totals.revisits)].into();
        }
        if std::mem::replace(&mut self.offline, core.is_offline()) != self.offline {
            match self.offline {
                true => say!("warning: no host answers, so this machine's network seems to be down; waiting for it"),
                false => say!("The network is back."),
            }
        }
        if self.quiet || now - self.shown < if self.live { LIVE_INTERVAL } else { PLAIN_INTERVAL } {
            return;
        }
        self.shown = now;
        let status = core.status();
        let mut line = self.line(&status, recovering, now);
        if status.totals.revisits > self.revisits_before.0 {
            line += &format!("  {}", count(status.totals.revisits - self.revisits_before.0, "revisit"));
        }
        if let Some(next) = status.next_revisit.filter(|_| status.queued == 0) {
            line += &format!("  next in {}", clock_face(next - time));
        }
        if self.live { terminal::live_line(&line) } else { terminal::line(&line) }
    }

    fn line(&mut self, status: &Status, recovering: bool, now: Instant) -> String {
        let (totals, queued) = (&status.totals, number(status.queued));
        if recovering {
            return format!("Reading the crawl: {}, {queued} queued", count(totals.pages, "page"));
        }
        while self.samples.get(1).is_some_and(|(at, _)| now - *at >= RATE_WINDOW) {
            self.samples.pop_front();
        }
        let fetches = totals.pages + totals.revisits;
        self.samples.push_back((now, fetches));
        let (since, earlier) = self.samples[0];
        let rate = (fetches - earlier) as f64 / (now - since).as_secs_f64().max(1.0);
        format!(
            "{}  {}  {rate:.*}/s  {queued} queued  {}  {}  {}{}",
            clock_face(now - self.started),
            count(totals.pages, "page"),
            usize::from(rate < 100.0),
            count(status.active_hosts as u64, "host"),
            count(totals.error_statuses + status.failed, "error"),
            size(totals.archive_bytes),
            if self.offline { "  offline" } else { "" },
        )
    }
}

fn clock_face(elapsed: Duration) -> String {
    let seconds = elapsed.as_secs();
    format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}
