//! Removes old captures from the archive.
//!
//! A file is rewritten in one step, and only after the journal says which URLs lose their last capture.
//! So a prune that is cut short leaves a sound crawl, and running it again finishes the work.

use std::time::SystemTime;

use anyhow::Result;
use crawlhost_archive::{Capture, Source, journal, read_as_stored};
use crawlhost_core::frontier::Frontier;
use crawlhost_model::journal::JournalEvent;
use crawlhost_model::link::{CaptureLocation, Key, Link, LinkKind};
use crawlhost_state::{Db, TempMap};
use crawlhost_util::clock::{Time, timestamp};

use crate::crawl_dir::CrawlDir;
use crate::export::{ArchiveScan, Corrections};

#[derive(Default)]
pub struct Pruning {
    pub removed: u64,
    pub bytes: u64,
    pub kept: u64,
    /// Of those kept, the ones that are old but hold the body of one that is not, or set the scope.
    pub needed: u64,
    /// URLs that have no capture left.
    pub emptied: u64,
}

/// What one pass over the archive shows of the captures that are old.
struct Survey {
    /// By place, those that the ones to keep refer to.
    originals: TempMap<()>,
    /// By key, the URLs of all.
    old_urls: TempMap<()>,
}

impl Survey {
    fn of(folder: &CrawlDir, before: Time) -> Result<Self> {
        let mut survey = Self {
            originals: TempMap::new(),
            old_urls: TempMap::new(),
        };
        let mut captures = ArchiveScan::new(folder, "Reading", false)?;
        while let Some(capture) = captures.next()? {
            if capture.at() < before {
                survey.old_urls.put(Key::of_url(&capture.link.url), ())?;
                continue;
            }
            let Some(original) = capture.annotations.original else {
                continue;
            };
            // A 304 may stand for a capture that is itself a copy.
            if capture.is_unmodified()
                && let Ok(earlier) = read_as_stored(&folder.archive(), original)
                && let Some(payload) = earlier.annotations.original
            {
                survey.originals.put(payload.key(), ())?;
            }
            survey.originals.put(original.key(), ())?;
        }
        Ok(survey)
    }

    /// Besides the originals, a repair needs the redirects that told where the seeds lead. They hold no content.
    fn is_needed(&mut self, capture: &Capture) -> Result<bool> {
        let is_news = capture
            .annotations
            .history
            .as_ref()
            .is_none_or(|history| history.latest().changed);
        let sets_scope =
            capture.link.provenance.from_seed && capture.response.location().is_some() && is_news;
        Ok(sets_scope || self.originals.get(capture.place.key())?.is_some())
    }

    /// A repair finds a queued link again on its page. Without the page, it needs the link in the journal.
    fn journal_queued(&mut self, state: &Db, appender: &mut journal::JournalWriter) -> Result<()> {
        let (mut events, now) = (
            journal::JournalEncoder::new(appender.len())?,
            timestamp(SystemTime::now()),
        );
        Frontier::for_each_queued(state, |link| {
            let Some(page) = link.referrer.as_ref().filter(|_| link.previous.is_none()) else {
                return Ok(());
            };
            if self.old_urls.get(Key::of_url(page))?.is_some() {
                events.push(&now, JournalEvent::Queued { link })?;
            }
            if events.has_whole_frame() {
                appender.append(&events.take()?.0)
            } else {
                Ok(())
            }
        })?;
        appender.append(&events.take()?.0)
    }
}

impl Pruning {
    /// The caller holds the folder's lock. `state` is up to date; a cluster has none, as it is never repaired.
    /// `announce` is called before each file is rewritten, with the frames that the journal has just got, and the
    /// captures that they speak of.
    pub fn run(
        folder: &CrawlDir,
        mut state: Option<&Db>,
        before: Time,
        dry_run: bool,
        mut announce: impl FnMut(Vec<u8>, Vec<(Link, CaptureLocation)>) -> Result<()>,
    ) -> Result<Self> {
        let (mut survey, mut amendments) = (
            Survey::of(folder, before)?,
            Corrections::read(&folder.journal())?,
        );
        let (mut events, now) = (
            journal::JournalEncoder::new(0)?,
            timestamp(SystemTime::now()),
        );
        let (mut tally, mut captures) =
            (Self::default(), ArchiveScan::new(folder, "Pruning", false)?);
        let mut next = captures.next()?;
        while let Some(file) = next.as_ref().map(|capture| capture.place.file) {
            let (mut kept, mut emptied, removed_before) = (Vec::new(), Vec::new(), tally.removed);
            while let Some(capture) = next.take_if(|capture| capture.place.file == file) {
                let is_old = capture.at() < before;
                let stays = !is_old || survey.is_needed(&capture)?;
                let Capture {
                    place,
                    extent,
                    link,
                    ..
                } = capture;
                if stays {
                    (tally.kept, tally.needed) = (tally.kept + 1, tally.needed + u64::from(is_old));
                    kept.push((place.offset, extent));
                } else {
                    (tally.removed, tally.bytes) = (tally.removed + 1, tally.bytes + extent.size());
                    if link.kind != LinkKind::Robots && !amendments.is_replaced(place)? {
                        tally.emptied +=
                            u64::from(!matches!(link.kind, LinkKind::Probe | LinkKind::Resource));
                        emptied.push((link.clone(), place));
                        events.push(&now, JournalEvent::Pruned { link, place })?;
                    }
                }
                next = captures.next()?;
            }
            let (frames, _) = events.take()?;
            if !dry_run && tally.removed > removed_before {
                let mut appender = journal::JournalWriter::open(&folder.journal())?;
                if let Some(state) = state.take() {
                    survey.journal_queued(state, &mut appender)?;
                }
                appender.append(&frames)?;
                announce(frames, emptied)?;
                Source::open(&folder.archive(), file)?.keep_only(&kept, next.is_none())?;
            }
        }
        Ok(tally)
    }
}
