//! What the journal adds to the archive: later results, shorter paths, and failures.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::row::Row;
use crate::archive::journal::{Entry, Event, Frame, Reader};
use crate::archive::{Capture, Place};
use crate::link::{Key, Kind, UrlId};
use crate::state::Scratch;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Amendment {
    Replaced,
    Depth(u16),
}

pub struct Amendments {
    captures: Scratch<Amendment>,
    /// For each URL whose latest result is a failure, the number of that entry.
    failures: Scratch<Option<u64>>,
}

fn for_each_entry(journal: &Path, warn: bool, mut visit: impl FnMut(u64, Entry) -> Result<()>) -> Result<()> {
    let (mut reader, mut numbers) = (Reader::from(journal, 0)?, 0..);
    while let Some(frame) = reader.next()? {
        match frame {
            Frame::Entries(entries) => {
                entries.into_iter().zip(&mut numbers).try_for_each(|(entry, n)| visit(n, entry))?
            }
            Frame::Damage(damage) if warn && !damage.torn => tracing::warn!("{damage}"),
            Frame::Damage(_) => {}
        }
    }
    Ok(())
}

impl Amendments {
    pub fn read(journal: &Path) -> Result<Self> {
        Self::gather(journal, true)
    }

    /// For a second reading, which need not report damage again.
    pub(super) fn read_quietly(journal: &Path) -> Result<Self> {
        Self::gather(journal, false)
    }

    fn gather(journal: &Path, warn: bool) -> Result<Self> {
        let (mut captures, mut failures) = (Scratch::new(), Scratch::new());
        for_each_entry(journal, warn, |number, entry| match entry.event {
            Event::Failed { link, .. } if link.kind != Kind::Probe => {
                failures.put(UrlId::of(&link.url).key, Some(number))
            }
            Event::Replaced { place: Some(place), .. } => captures.put(place.key(), Amendment::Replaced),
            Event::Replaced { url, place: None } => failures.put(UrlId::of(&url).key, None),
            Event::Lowered { place, depth, .. } => match captures.get(place.key())? {
                Some(Amendment::Replaced) => Ok(()),
                Some(Amendment::Depth(least)) if least <= depth => Ok(()),
                _ => captures.put(place.key(), Amendment::Depth(depth)),
            },
            _ => Ok(()),
        })?;
        Ok(Self { captures, failures })
    }

    pub fn is_replaced(&mut self, place: Place) -> Result<bool> {
        Ok(self.captures.get(place.key())? == Some(Amendment::Replaced))
    }

    pub(super) fn has_failed(&mut self, url: Key) -> Result<bool> {
        Ok(self.failures.get(url)?.flatten().is_some())
    }

    /// Returns whether it is its URL's latest capture. One that the journal has yet to hear of does not count,
    /// or a running crawl would give two versions.
    pub(super) fn amend(&mut self, capture: &mut Capture) -> Result<bool> {
        match self.captures.get(capture.place.key())? {
            Some(Amendment::Replaced) => return Ok(false),
            Some(Amendment::Depth(depth)) => capture.link.trail.depth = capture.link.trail.depth.min(depth),
            None => {}
        }
        capture.annotations.replaces.map_or(Ok(true), |earlier| self.is_replaced(earlier))
    }

    pub(super) fn for_each_failure(&mut self, journal: &Path, mut write: impl FnMut(Row) -> Result<()>) -> Result<()> {
        if self.failures.is_empty() {
            return Ok(());
        }
        for_each_entry(journal, false, |number, Entry { at, event }| match event {
            Event::Failed { link, error } if self.failures.get(UrlId::of(&link.url).key)? == Some(Some(number)) => {
                write(Row { error: Some(error), ..Row::new(link, at) })
            }
            _ => Ok(()),
        })
    }
}
