//! Reads the captures that a crawl has committed since an earlier look, and that are news.

use anyhow::Result;
use crawlhost_archive::{Archive, Capture, Scan, Scanned, is_pruned};
use crawlhost_model::link::CaptureLocation;

use crate::export::context::ExportContext;

pub struct Tail<'a> {
    context: &'a ExportContext,
    archive: Archive,
    scan: Scan,
    /// Where this look began.
    start: CaptureLocation,
    end: CaptureLocation,
    /// The last capture that was passed.
    pub last: CaptureLocation,
    warns_of_damage: bool,
}

impl<'a> Tail<'a> {
    /// Reads what lies after the capture at `last`, and before `end`.
    pub fn new(
        context: &'a ExportContext,
        last: CaptureLocation,
        end: CaptureLocation,
    ) -> Result<Self> {
        let archive = context.dir.archive();
        Ok(Self {
            scan: Scan::starting_by(&archive, last)?,
            context,
            archive,
            start: last,
            end,
            last,
            warns_of_damage: false,
        })
    }

    pub fn with_warnings(mut self) -> Self {
        self.warns_of_damage = true;
        self
    }

    pub fn next(&mut self) -> Result<Option<Capture>> {
        while let Some(scanned) = self.scan.next_item()? {
            let capture = match scanned {
                Scanned::Capture(capture) => *capture,
                Scanned::Damage(damage) => {
                    // The crawl is still writing a torn last record, or will fetch its URL again.
                    let is_harmless = damage.torn && self.scan.is_in_last_file();
                    let is_new = self.scan.position() > self.start;
                    if self.warns_of_damage && is_new && !is_harmless {
                        tracing::warn!("{damage}");
                    }
                    continue;
                }
            };
            if capture.location >= self.end {
                break;
            }
            if capture.location > self.start {
                self.last = capture.location;
                if self.context.has_row(&capture) && self.is_news(&capture)? {
                    return Ok(Some(capture));
                }
            }
        }
        Ok(None)
    }

    fn is_news(&self, capture: &Capture) -> Result<bool> {
        let annotations = &capture.annotations;
        let history = annotations.history.as_ref();
        if history.is_none_or(|history| history.latest().changed) {
            return Ok(!annotations.is_superseded);
        }
        // A prune may have taken the version that this one only confirms, before it had a row.
        match annotations.replaces {
            Some(earlier) if earlier > self.start => is_pruned(&self.archive, earlier),
            _ => Ok(false),
        }
    }
}
