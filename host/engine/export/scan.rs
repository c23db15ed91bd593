//! Reads the whole archive, showing progress and warning of the damage that it skips.

use std::sync::Arc;

use anyhow::Result;
use crawlhost_archive::{Capture, Scan, Scanned};
use crawlhost_model::link::CaptureLocation;
use crawlhost_util::format::count;

use crate::crawl_dir::CrawlDir;

/// Shows how far a pass has come.
pub trait ProgressDisplay: Send + Sync {
    /// Called for every capture. `line` is costly, so call it only when a line is due.
    fn update(&self, line: &dyn Fn() -> String);

    /// Called when the pass has ended.
    fn clear(&self);
}

/// One pass over all captures, in the order of the archive.
pub struct ArchiveScan {
    scan: Scan,
    label: &'static str,
    total_bytes: u64,
    bytes_read: u64,
    captures_read: u64,
    progress: Option<Arc<dyn ProgressDisplay>>,
    warn_of_damage: bool,
}

impl ArchiveScan {
    /// Starts a pass. `label` names it in the progress line, as in "Exporting: 40%".
    pub fn new(
        dir: &CrawlDir,
        label: &'static str,
        progress: Option<Arc<dyn ProgressDisplay>>,
    ) -> Result<Self> {
        let archive = dir.archive();
        Ok(Self {
            scan: Scan::starting_at(&archive, CaptureLocation::default())?,
            label,
            total_bytes: archive.size()?,
            bytes_read: 0,
            captures_read: 0,
            progress,
            warn_of_damage: true,
        })
    }

    /// Turns off warnings, for a second pass that need not report damage again.
    pub fn without_warnings(mut self) -> Self {
        self.warn_of_damage = false;
        self
    }

    /// Returns the next capture. A revisit record comes without its body.
    #[expect(
        clippy::should_implement_trait,
        reason = "callers apply `?` to each step"
    )]
    pub fn next(&mut self) -> Result<Option<Capture>> {
        while let Some(scanned) = self.scan.next_item()? {
            match scanned {
                Scanned::Capture(capture) => {
                    self.bytes_read += capture.extent.size();
                    self.captures_read += 1;
                    self.show_progress();
                    return Ok(Some(*capture));
                }
                Scanned::Damage(damage) => {
                    // The crawl is still writing a torn last record, or will fetch its URL again.
                    let is_harmless = damage.torn && self.scan.is_in_last_file();
                    if self.warn_of_damage && !is_harmless {
                        tracing::warn!("{damage}");
                    }
                }
            }
        }
        Ok(None)
    }

    fn show_progress(&self) {
        let Some(progress) = &self.progress else {
            return;
        };
        progress.update(&|| {
            let percent = (100 * self.bytes_read / self.total_bytes.max(1)).min(100);
            let captures = count(self.captures_read, "capture");
            format!("{}: {percent}%, {captures}", self.label)
        });
    }
}

impl Drop for ArchiveScan {
    fn drop(&mut self) {
        if let Some(progress) = &self.progress {
            progress.clear();
        }
    }
}
