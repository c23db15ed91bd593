//! A line that says how the work is going: live on a terminal, and now and then anywhere else.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use crawlhost::Phase;
use crawlhost_engine::driver::DriverHandle;
use crawlhost_engine::export::ProgressDisplay;
use crawlhost_engine::status::Progress;
use crawlhost_engine::thread::JoinOnDrop;
use crawlhost_util::format::{count, number, size};
use crawlhost_util::sync::lock;
use crossbeam_channel::{RecvTimeoutError, Sender};

use super::{logging, terminal};

fn is_live() -> bool {
    !logging::is_json() && terminal::is_interactive()
}

fn interval() -> Duration {
    if is_live() {
        Duration::from_millis(200)
    } else {
        Duration::from_secs(10)
    }
}

/// Shows a driver's progress until it is dropped.
pub struct CrawlProgress {
    _stop: Sender<()>,
    _thread: JoinOnDrop,
}

impl CrawlProgress {
    /// Returns `None` if `quiet` is set.
    pub fn start(driver: DriverHandle, quiet: bool) -> Result<Option<Self>> {
        if quiet {
            return Ok(None);
        }
        let (stop, stopped) = crossbeam_channel::bounded(0);
        let thread = JoinOnDrop::spawn("progress", move || {
            while stopped.recv_timeout(interval()) == Err(RecvTimeoutError::Timeout)
                && let Ok(progress) = driver.progress()
            {
                show(&progress);
            }
        })?;
        Ok(Some(Self {
            _stop: stop,
            _thread: thread,
        }))
    }
}

fn show(progress: &Progress) {
    let line = describe(progress);
    if is_live() {
        terminal::live_line(&line);
    } else {
        tracing::info!(
            fetched = progress.status.totals.pages,
            queued = progress.status.queued,
            pages_per_second = progress.pages_per_second,
            "{line}"
        );
    }
}

fn describe(progress: &Progress) -> String {
    let status = &progress.status;
    let pages = count(status.totals.pages, "page");
    let queued = number(status.queued);
    if progress.phase == Phase::Starting {
        return format!("Reading the crawl: {pages}, {queued} queued");
    }
    let rate = progress.pages_per_second;
    let decimals = if rate < 100.0 { 1 } else { 0 };
    let mut parts = vec![
        hours_minutes_seconds(progress.elapsed),
        pages,
        format!("{rate:.decimals$}/s"),
        format!("{queued} queued"),
        count(status.active_hosts as u64, "host"),
        count(status.error_pages + status.failed, "error"),
        size(status.totals.archive_bytes),
    ];
    match progress.phase {
        Phase::Offline => parts.push("offline".into()),
        Phase::Paused => parts.push("paused".into()),
        _ => {}
    }
    if progress.revisits > 0 {
        parts.push(count(progress.revisits, "revisit"));
    }
    if status.queued == 0
        && let Some(wait) = progress.next_revisit_in
    {
        parts.push(format!("next in {}", hours_minutes_seconds(wait)));
    }
    parts.join("  ")
}

fn hours_minutes_seconds(span: Duration) -> String {
    let seconds = span.as_secs();
    format!(
        "{}:{:02}:{:02}",
        seconds / 3600,
        seconds / 60 % 60,
        seconds % 60
    )
}

/// Shows the progress of a pass over the archive.
pub struct ScanProgress {
    is_live: bool,
    interval: Duration,
    last_shown: Mutex<Instant>,
}

impl ScanProgress {
    /// Returns `None` if `quiet` is set.
    pub fn start(quiet: bool) -> Option<Arc<dyn ProgressDisplay>> {
        if quiet {
            return None;
        }
        Some(Arc::new(Self {
            is_live: is_live(),
            interval: interval(),
            last_shown: Mutex::new(Instant::now()),
        }))
    }
}

impl ProgressDisplay for ScanProgress {
    fn update(&self, line: &dyn Fn() -> String) {
        let mut last_shown = lock(&self.last_shown);
        if last_shown.elapsed() < self.interval {
            return;
        }
        *last_shown = Instant::now();
        if self.is_live {
            terminal::live_line(&line());
        } else {
            tracing::info!("{}", line());
        }
    }

    fn clear(&self) {
        if self.is_live {
            terminal::live_line("");
        }
    }
}
