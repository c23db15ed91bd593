//! One pass over the whole archive, which says how far it has come and what it had to skip.

use anyhow::Result;
use crawlhost_archive::{Capture, Scan, Scanned};
use crawlhost_model::link::CaptureLocation;
use crawlhost_util::format::count;

use crate::crawl_dir::CrawlDir;
use crate::logging::Ticker;
use crate::terminal;

pub struct ArchiveScan {
    scan: Scan,
    doing: &'static str,
    total_bytes: u64,
    bytes: u64,
    captures: u64,
    ticker: Ticker,
    warns: bool,
}

impl ArchiveScan {
    pub fn new(folder: &CrawlDir, doing: &'static str, quiet: bool) -> Result<Self> {
        let (scan, total_bytes) = (
            Scan::from(&folder.archive(), CaptureLocation::default())?,
            folder.archive().size()?,
        );
        Ok(Self {
            scan,
            doing,
            total_bytes,
            bytes: 0,
            captures: 0,
            ticker: Ticker::new(quiet),
            warns: true,
        })
    }

    /// For a second pass, which need not report damage again.
    pub fn without_warnings(mut self) -> Self {
        self.warns = false;
        self
    }

    /// A revisit comes without its body.
    pub fn next(&mut self) -> Result<Option<Capture>> {
        loop {
            match self.scan.next()? {
                None => return Ok(None),
                Some(Scanned::Capture(capture)) => {
                    (self.bytes, self.captures) =
                        (self.bytes + capture.extent.size(), self.captures + 1);
                    self.show();
                    return Ok(Some(*capture));
                }
                // The crawl is writing it, or will fetch it again.
                Some(Scanned::Damage(end))
                    if !self.warns || end.torn && self.scan.is_in_last_file() => {}
                Some(Scanned::Damage(damage)) => tracing::warn!("{damage}"),
            }
        }
    }

    fn show(&mut self) {
        if self.ticker.tick() {
            let percent = (100 * self.bytes / self.total_bytes.max(1)).min(100);
            let line = format!(
                "{}: {percent}%, {}",
                self.doing,
                count(self.captures, "capture")
            );
            if self.ticker.is_live {
                terminal::live_line(&line)
            } else {
                tracing::info!("{line}")
            }
        }
    }
}

impl Drop for ArchiveScan {
    fn drop(&mut self) {
        if self.ticker.is_live {
            terminal::live_line("");
        }
    }
}
