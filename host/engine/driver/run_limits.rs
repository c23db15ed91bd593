//! Ends a run at `--max-time` or `--max-bytes`.

use std::time::Duration;

use crawlhost_archive::Archive;
use crawlhost_core::View;
use crawlhost_util::clock::Time;

use super::lifecycle::Lifecycle;
use crate::config::ResolvedConfig;
use crate::status::StopReason;

#[derive(Default)]
pub struct RunLimits {
    deadline: Option<Time>,
    /// How long requests may go on after the deadline. `--timeout` alone would not bound that, since
    /// it leaves out the waits for `--max-rate`.
    grace: Duration,
    size: Option<SizeLimit>,
}

/// The core counts all that was ever archived, even if it has been pruned. So its count only says
/// when the files are worth measuring again.
struct SizeLimit {
    archive: Archive,
    max_bytes: u64,
    measure_at: u64,
}

impl RunLimits {
    pub fn new(settings: &ResolvedConfig, archive: Archive, now: Time) -> Self {
        Self {
            deadline: settings.max_time.map(|time| now + time),
            grace: settings.timeout,
            size: settings.max_bytes.map(|max_bytes| SizeLimit {
                // The driver's thread must not wait for a store that is away.
                archive: archive.with_retry_for(Duration::ZERO),
                max_bytes,
                measure_at: 0,
            }),
        }
    }

    /// Call before requests are started, and after the archive has been flushed.
    pub fn enforce(&mut self, lifecycle: &mut Lifecycle, core: View, now: Time) {
        if let Some(deadline) = self.deadline.filter(|deadline| now >= *deadline) {
            if !lifecycle.is_ending() {
                lifecycle.stop(StopReason::TimeLimit);
            } else if now >= deadline + self.grace {
                lifecycle.interrupt();
            }
        }
        if let Some(size) = &mut self.size
            && *lifecycle == Lifecycle::Running
            && size.is_reached(core.totals().archive_bytes)
            // A crawl whose last page fills the archive has finished.
            && (!core.is_idle() || core.awaits_revisits())
        {
            lifecycle.stop(StopReason::SizeLimit);
        }
    }
}

impl SizeLimit {
    fn is_reached(&mut self, ever_archived: u64) -> bool {
        if ever_archived < self.measure_at {
            return false;
        }
        let size = self.archive.size().unwrap_or(ever_archived);
        self.measure_at = ever_archived + self.max_bytes.saturating_sub(size);
        size >= self.max_bytes
    }
}
