//! What the journal adds to the archive: later results, shorter paths, and failures.

use std::path::Path;

use anyhow::Result;
use crawlhost_archive::Capture;
use crawlhost_archive::journal::{Frame, JournalReader};
use crawlhost_model::journal::{JournalEntry, JournalEvent};
use crawlhost_model::link::{CaptureLocation, Key, LinkKind};
use crawlhost_state::TempMap;
use serde::{Deserialize, Serialize};

use super::row::Row;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Correction {
    Replaced,
    Depth(u16),
}

pub struct Corrections {
    captures: TempMap<Correction>,
    /// For each URL whose latest result is a failure, the number of that entry.
    failures: TempMap<Option<u64>>,
}

fn for_each_entry(
    journal: &Path,
    warn: bool,
    mut visit: impl FnMut(u64, JournalEntry) -> Result<()>,
) -> Result<()> {
    let (mut reader, mut numbers) = (JournalReader::from(journal, 0)?, 0..);
    while let Some(frame) = reader.next()? {
        match frame {
            Frame::Entries(entries) => entries
                .into_iter()
                .zip(&mut numbers)
                .try_for_each(|(entry, n)| visit(n, entry))?,
            Frame::Damage(damage) if warn && !damage.torn => tracing::warn!("{damage}"),
            Frame::Damage(_) => {}
        }
    }
    Ok(())
}

impl Corrections {
    pub fn read(journal: &Path) -> Result<Self> {
        Self::gather(journal, true)
    }

    /// For a second reading, which need not report damage again.
    pub(super) fn read_quietly(journal: &Path) -> Result<Self> {
        Self::gather(journal, false)
    }

    fn gather(journal: &Path, warn: bool) -> Result<Self> {
        let (mut captures, mut failures) = (TempMap::new(), TempMap::new());
        for_each_entry(journal, warn, |number, entry| match entry.event {
            JournalEvent::Failed { link, .. } if link.kind != LinkKind::Probe => {
                failures.put(Key::of_url(&link.url), Some(number))
            }
            JournalEvent::Replaced {
                place: Some(place), ..
            } => captures.put(place.key(), Correction::Replaced),
            JournalEvent::Replaced { url, place: None } => failures.put(Key::of_url(&url), None),
            JournalEvent::Lowered { place, depth, .. } => match captures.get(place.key())? {
                Some(Correction::Replaced) => Ok(()),
                Some(Correction::Depth(least)) if least <= depth => Ok(()),
                _ => captures.put(place.key(), Correction::Depth(depth)),
            },
            _ => Ok(()),
        })?;
        Ok(Self { captures, failures })
    }

    pub fn is_replaced(&mut self, place: CaptureLocation) -> Result<bool> {
        Ok(self.captures.get(place.key())? == Some(Correction::Replaced))
    }

    pub(super) fn has_failed(&mut self, url: Key) -> Result<bool> {
        Ok(self.failures.get(url)?.flatten().is_some())
    }

    /// Returns whether it is its URL's latest capture. One that the journal has yet to hear of does not count,
    /// or a running crawl would give two versions.
    pub(super) fn amend(&mut self, capture: &mut Capture) -> Result<bool> {
        match self.captures.get(capture.place.key())? {
            Some(Correction::Replaced) => return Ok(false),
            Some(Correction::Depth(depth)) => {
                capture.link.provenance.depth = capture.link.provenance.depth.min(depth)
            }
            None => {}
        }
        capture
            .annotations
            .replaces
            .map_or(Ok(true), |earlier| self.is_replaced(earlier))
    }

    pub(super) fn for_each_failure(
        &mut self,
        journal: &Path,
        mut write: impl FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        if self.failures.is_empty() {
            return Ok(());
        }
        for_each_entry(
            journal,
            false,
            |number, JournalEntry { at, event }| match event {
                JournalEvent::Failed { link, error }
                    if self.failures.get(Key::of_url(&link.url))? == Some(Some(number)) =>
                {
                    write(Row {
                        error: Some(error),
                        ..Row::new(link, at)
                    })
                }
                _ => Ok(()),
            },
        )
    }
}
