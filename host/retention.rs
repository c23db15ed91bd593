//! Removes old captures from the archive.
//!
//! A file is rewritten in one step, and only after the journal says which URLs lose their last capture.
//! So a prune that is cut short leaves a sound crawl, and running it again finishes the work.

use std::time::SystemTime;

use anyhow::Result;

use crate::archive::journal::{self, Event};
use crate::archive::{Capture, Place, Source, read_as_stored};
use crate::clock::{Time, timestamp};
use crate::export::{Amendments, Meter};
use crate::folder::Folder;
use crate::link::{Kind, Link};
use crate::state::Scratch;

#[derive(Default)]
pub struct Pruning {
    pub removed: u64,
    pub bytes: u64,
    pub kept: u64,
    /// Of those kept, the ones that are old but hold the body of one that is not.
    pub needed: u64,
    /// URLs that have no capture left.
    pub emptied: u64,
}

/// The captures that the ones to keep refer to.
fn originals(folder: &Folder, before: Time) -> Result<Scratch<()>> {
    let (mut originals, mut captures) = (Scratch::new(), Meter::new(folder, "Reading", false)?);
    while let Some(capture) = captures.next()? {
        let Some(original) = capture.annotations.original.filter(|_| capture.at() >= before) else { continue };
        // A 304 may stand for a capture that is itself a copy.
        if capture.is_unmodified()
            && let Ok(earlier) = read_as_stored(&folder.archive(), original)
            && let Some(payload) = earlier.annotations.original
        {
            originals.put(payload.key(), ())?;
        }
        originals.put(original.key(), ())?;
    }
    Ok(originals)
}

impl Pruning {
    /// The caller holds the folder's lock, and has brought the state up to date. `announce` is called before each
    /// file is rewritten, with the frames that the journal has just got, and the captures that they speak of.
    pub fn run(
        folder: &Folder,
        before: Time,
        dry_run: bool,
        mut announce: impl FnMut(Vec<u8>, Vec<(Link, Place)>) -> Result<()>,
    ) -> Result<Self> {
        let (mut originals, mut amendments) = (originals(folder, before)?, Amendments::read(&folder.journal())?);
        let mut appender = journal::Appender::open(&folder.journal())?;
        let (mut events, now) = (journal::Encoder::new(appender.len())?, timestamp(SystemTime::now()));
        let (mut tally, mut captures) = (Self::default(), Meter::new(folder, "Pruning", false)?);
        let mut next = captures.next()?;
        while let Some(file) = next.as_ref().map(|capture| capture.place.file) {
            let (mut kept, mut emptied, removed_before) = (Vec::new(), Vec::new(), tally.removed);
            while let Some(capture) = next.take_if(|capture| capture.place.file == file) {
                let (is_old, Capture { place, extent, link, .. }) = (capture.at() < before, capture);
                if !is_old || originals.get(place.key())?.is_some() {
                    (tally.kept, tally.needed) = (tally.kept + 1, tally.needed + u64::from(is_old));
                    kept.push((place.offset, extent));
                } else {
                    (tally.removed, tally.bytes) = (tally.removed + 1, tally.bytes + extent.size());
                    if link.kind != Kind::Robots && !amendments.is_replaced(place)? {
                        tally.emptied += u64::from(!matches!(link.kind, Kind::Probe | Kind::Resource));
                        emptied.push((link.clone(), place));
                        events.push(&now, Event::Pruned { link, place })?;
                    }
                }
                next = captures.next()?;
            }
            let (frames, _) = events.take()?;
            if !dry_run && tally.removed > removed_before {
                appender.append(&frames)?;
                announce(frames, emptied)?;
                Source::open(&folder.archive(), file)?.keep_only(&kept, next.is_none())?;
            }
        }
        Ok(tally)
    }
}
