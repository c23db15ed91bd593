//! Feeds the core from disk, a little at a time.
//!
//! A run starts with a recovery, which replays whatever the state does not reflect yet. New seeds,
//! a restart after a crash and `repair` are all this one path, from different offsets. Later, the
//! journal is read for each recheck.

use std::sync::Arc;

use anyhow::Result;
use crawlhost_archive::journal::{Frame, JournalReader};
use crawlhost_archive::{Archive, Capture, Scan, Scanned};
use crawlhost_core::{CaptureInfo, CommitPoint, Core, Event, ParsedCapture};
use crawlhost_model::journal::JournalEvent;
use crawlhost_model::page::ParsedPage;
use crawlhost_plugin::PluginSet;
use crawlhost_util::clock::Time;

use crate::crawl_dir::CrawlDir;
use crate::process::Processor;

const CAPTURES_PER_STEP: usize = 32;

pub enum Replay {
    Idle,
    Recovery(Box<Recovery>),
    /// A recheck will read from this offset, once the commit that is under way has put the
    /// journal's latest events on disk.
    AwaitingCommit {
        offset: u64,
    },
    Recheck(Box<JournalReader>),
}

/// The journal is replayed first, since its seeds set the scope for the archive's links.
pub struct Recovery {
    journal: JournalReader,
    scan: Scan,
    archive: Archive,
    processor: Processor,
    /// True if nothing is known to have been committed, so that damage at the end may be old.
    is_from_start: bool,
    may_write: bool,
}

impl Replay {
    pub fn recovery(
        dir: &CrawlDir,
        archive: Archive,
        from: CommitPoint,
        processor: Processor,
    ) -> Result<Self> {
        Ok(Self::Recovery(Box::new(Recovery {
            journal: JournalReader::open_at(&dir.journal(), from.journal)?,
            scan: Scan::starting_at(&archive, from.archive)?,
            archive,
            processor,
            is_from_start: from == CommitPoint::default(),
            may_write: !dir.is_read_only(),
        })))
    }

    pub fn recheck(dir: &CrawlDir, offset: u64) -> Result<Self> {
        let journal = JournalReader::open_at(&dir.journal(), offset)?;
        Ok(Self::Recheck(Box::new(journal)))
    }

    pub fn is_idle(&self) -> bool {
        matches!(self, Self::Idle)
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

    /// Takes one step, if the core has room for it. Returns whether it did.
    pub fn feed(&mut self, core: &mut Core, plugins: &Arc<PluginSet>, now: Time) -> Result<bool> {
        let (has_more, last_event) = match self {
            Self::Idle | Self::AwaitingCommit { .. } => return Ok(false),
            _ if !core.view().has_room() => return Ok(false),
            Self::Recovery(recovery) => (recovery.step(core, plugins, now)?, Event::ReplayEnded),
            Self::Recheck(journal) => (
                feed_frame(journal, Event::Recheck, core, now)?,
                Event::RecheckEnded,
            ),
        };
        if !has_more {
            *self = Self::Idle;
            core.handle(last_event, now)?;
        }
        Ok(true)
    }
}

/// Gives the core the events of the journal's next frame. Returns false at the journal's end.
fn feed_frame(
    journal: &mut JournalReader,
    into_event: impl Fn(JournalEvent) -> Event,
    core: &mut Core,
    now: Time,
) -> Result<bool> {
    match journal.next_frame()? {
        Some(Frame::Entries(entries)) => {
            for entry in entries {
                core.handle(into_event(entry.event), now)?;
            }
        }
        // A command that only reads leaves a torn end for the next run to cut off.
        Some(Frame::Damage(damage)) if damage.torn => {}
        Some(Frame::Damage(damage)) => tracing::warn!("{damage}"),
        None => return Ok(false),
    }
    Ok(true)
}

impl Recovery {
    /// Returns false once there is nothing more to replay.
    fn step(&mut self, core: &mut Core, plugins: &Arc<PluginSet>, now: Time) -> Result<bool> {
        let offset = self.journal.position();
        let into_event = |event| Event::ReplayEvent { event, offset };
        if feed_frame(&mut self.journal, into_event, core, now)? {
            return Ok(true);
        }
        self.processor.set_plugins(plugins.clone());
        for _ in 0..CAPTURES_PER_STEP {
            match self.scan.next_item()? {
                None => return Ok(false),
                Some(Scanned::Capture(capture)) => self.apply(*capture, core, now)?,
                Some(Scanned::Damage(damage)) => {
                    let is_at_end = damage.at_end && self.scan.is_in_last_file();
                    let is_from_crash = is_at_end && (damage.torn || !self.is_from_start);
                    if !is_from_crash {
                        tracing::warn!("{damage}; what they held will be fetched again");
                    } else if self.may_write {
                        damage.cut_off()?;
                    }
                }
            }
        }
        Ok(true)
    }

    fn apply(&mut self, mut capture: Capture, core: &mut Core, now: Time) -> Result<()> {
        if let Err(error) = capture.load_payload(&self.archive) {
            tracing::warn!("{error:#}; {} will be fetched again", capture.link.url);
            core.push_journal_event(JournalEvent::Replaced {
                url: capture.link.url,
                place: Some(capture.location),
            });
            return Ok(());
        }
        let parsed = ParsedCapture {
            id: core.view().config().partitioner.url_id(&capture.link.url),
            info: CaptureInfo {
                location: capture.location,
                size: capture.extent.size(),
                payload: capture.payload_key(),
                at: capture.at(),
            },
            page: ParsedPage {
                annotations: capture.annotations.clone(),
                ..self.processor.replay(&capture)
            },
            link: capture.link,
        };
        core.handle(Event::ReplayCapture(parsed), now)
    }
}
