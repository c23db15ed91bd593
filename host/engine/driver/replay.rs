//! Feeds the core from disk, a little at a time: at the start whatever the state does not reflect yet,
//! and later the journal for a review.
//!
//! New seeds, recovery from a crash and `repair` are all the first of these, from different offsets.

use std::sync::Arc;

use anyhow::Result;
use crawlhost_archive::journal::Frame;
use crawlhost_archive::{Archive, Capture, Scan, Scanned, journal};
use crawlhost_core::{CaptureInfo, CommitPoint, Core, RecheckPass};
use crawlhost_model::journal::JournalEvent;
use crawlhost_model::page::{Outlink, ParsedPage};
use crawlhost_plugin::PluginSet;
use crawlhost_util::clock::Time;

use crate::crawl_dir::CrawlDir;
use crate::process::Processor;

const CAPTURES_PER_STEP: usize = 32;

pub enum Replay {
    Empty,
    Recovery(Box<Recovery>),
    Review(Box<(journal::JournalReader, RecheckPass)>),
}

/// The journal comes first, since its seeds set the scope for the archive's links.
pub struct Recovery {
    journal: journal::JournalReader,
    scan: Scan,
    archive: Archive,
    processor: Processor,
    /// Nothing is known to have been committed, so damage at the end may be old.
    from_zero: bool,
    may_write: bool,
}

impl Replay {
    pub fn recovery(
        folder: &CrawlDir,
        archive: Archive,
        from: CommitPoint,
        processor: Processor,
    ) -> Result<Self> {
        let journal = journal::JournalReader::from(&folder.journal(), from.journal)?;
        let (scan, from_zero) = (
            Scan::from(&archive, from.archive)?,
            from == CommitPoint::default(),
        );
        Ok(Self::Recovery(Box::new(Recovery {
            journal,
            scan,
            archive,
            processor,
            from_zero,
            may_write: !folder.is_read_only(),
        })))
    }

    pub fn review(folder: &CrawlDir, review: RecheckPass) -> Result<Self> {
        Ok(Self::Review(Box::new((
            journal::JournalReader::from(&folder.journal(), review.from)?,
            review,
        ))))
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Empty)
    }

    pub fn is_recovering(&self) -> bool {
        matches!(self, Self::Recovery(_))
    }

    /// How far the state has caught up, while it is still doing so.
    pub fn recovered_to(&self) -> Option<CommitPoint> {
        let Self::Recovery(recovery) = self else {
            return None;
        };
        Some(CommitPoint {
            archive: recovery.scan.position(),
            journal: recovery.journal.position(),
        })
    }

    /// Returns whether it did anything.
    pub fn feed(&mut self, core: &mut Core, lineup: &Arc<PluginSet>, now: Time) -> Result<bool> {
        let more = match self {
            Self::Empty => return Ok(false),
            _ if !core.has_room() => return Ok(false),
            Self::Recovery(recovery) => recovery.step(core, lineup, now)?,
            Self::Review(review) => {
                let more = read_frame(&mut review.0, |event| core.review(&review.1, event, now))?;
                if !more {
                    core.review_ended();
                }
                more
            }
        };
        if !more {
            *self = Self::Empty;
        }
        Ok(true)
    }
}

fn read_frame(
    journal: &mut journal::JournalReader,
    mut apply: impl FnMut(JournalEvent) -> Result<()>,
) -> Result<bool> {
    match journal.next()? {
        Some(Frame::Entries(entries)) => entries
            .into_iter()
            .try_for_each(|entry| apply(entry.event))?,
        // A command that only reads leaves a torn end for the next run to cut off.
        Some(Frame::Damage(damage)) if damage.torn => {}
        Some(Frame::Damage(damage)) => tracing::warn!("{damage}"),
        None => return Ok(false),
    }
    Ok(true)
}

impl Recovery {
    fn step(&mut self, core: &mut Core, lineup: &Arc<PluginSet>, now: Time) -> Result<bool> {
        let offset = self.journal.position();
        if read_frame(&mut self.journal, |event| core.replay(event, offset, now))? {
            return Ok(true);
        }
        self.processor.adopt(lineup.clone());
        for _ in 0..CAPTURES_PER_STEP {
            match self.scan.next()? {
                None => {
                    core.replay_ended();
                    return Ok(false);
                }
                Some(Scanned::Capture(capture)) => self.apply(core, *capture, now)?,
                Some(Scanned::Damage(end))
                    if end.at_end
                        && self.scan.is_in_last_file()
                        && (end.torn || !self.from_zero) =>
                {
                    if self.may_write {
                        end.cut_off()?;
                    }
                }
                Some(Scanned::Damage(damage)) => {
                    tracing::warn!("{damage}; what they held will be fetched again")
                }
            }
        }
        Ok(true)
    }

    fn apply(&mut self, core: &mut Core, mut capture: Capture, now: Time) -> Result<()> {
        if let Err(error) = capture.load_payload(&self.archive) {
            tracing::warn!("{error:#}; {} will be fetched again", capture.link.url);
            core.push_event(JournalEvent::Replaced {
                url: capture.link.url,
                place: Some(capture.place),
            });
            return Ok(());
        }
        let findings = ParsedPage {
            annotations: capture.annotations.clone(),
            ..self.processor.replay(&capture)
        };
        let size = capture.extent.size();
        let stored = CaptureInfo {
            place: capture.place,
            size,
            payload: capture.payload_key(),
            at: capture.at(),
        };
        let page = Outlink::new(capture.link, core.partitioner());
        core.record(page, stored, findings, now)
    }
}
