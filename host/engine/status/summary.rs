//! What one run has done, while it goes on and when it has ended.

use std::collections::BTreeSet;
use std::time::Duration;

use crawlhost_core::Status;

use super::report::{Phase, Report};

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StopReason {
    /// It had nothing more that it could fetch. URLs may still be queued, behind a page limit or
    /// on parked hosts.
    Finished,
    /// It got Ctrl-C or `SIGTERM`, which only the `crawlhost` program listens for.
    Interrupted,
    /// It was told to stop, by a handle or by `crawlhost ctl stop`.
    Stopped,
    /// It had run for as long as `--max-time` allows.
    TimeLimit,
    /// The archive had reached `--max-bytes`.
    SizeLimit,
}

/// What a run has done.
#[derive(Debug)]
#[non_exhaustive]
pub struct Summary {
    /// Why the run ended.
    pub reason: StopReason,
    /// The pages that this run fetched for the first time, or gave up on.
    pub new_pages: u64,
    /// The pages that this run visited again.
    pub revisits: u64,
    /// How many of those revisits found a change.
    pub changes: u64,
    /// How long the run took.
    pub elapsed: Duration,
    /// The whole crawl as the run left it, with the work of earlier runs.
    pub report: Report,
    #[doc(hidden)]
    pub details: SummaryDetails,
}

/// What only the `crawlhost` program shows of a run.
#[derive(Debug)]
pub struct SummaryDetails {
    pub status: Status,
    pub renders: RenderCounts,
    /// The types of this run's seeds that no handler in use takes.
    pub unhandled_seed_types: BTreeSet<String>,
    /// The first page with a password field that a seed redirected to.
    pub login_page: Option<String>,
    /// Why no seed gave a page, if that makes the run a failure.
    pub seed_failure: Option<String>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct RenderCounts {
    pub rendered: u64,
    /// Pages that were stored as they came, since rendering failed.
    pub failed: u64,
}

/// The figures for a line of progress. They cost far less than a whole report.
pub struct Progress {
    pub phase: Phase,
    pub status: Status,
    pub elapsed: Duration,
    pub pages_per_second: f64,
    /// The revisits of this run.
    pub revisits: u64,
    pub next_revisit_in: Option<Duration>,
}
