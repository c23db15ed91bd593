//! What the journal adds to the archive: which captures have been replaced, which were later
//! reached by a shorter path, which pages a soft 404 has shown to be gone, and which URLs failed.

use std::path::Path;

use anyhow::Result;
use crawlhost_archive::Capture;
use crawlhost_archive::journal::{Frame, JournalReader};
use crawlhost_model::journal::{JournalEntry, JournalEvent};
use crawlhost_model::link::{CaptureLocation, Key, LinkKind};
use crawlhost_state::TempMap;
use crawlhost_util::clock::{Time, parse_w3c};
use serde::{Deserialize, Serialize};

use super::row::Row;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Correction {
    /// The URL has a later result, or the capture was pruned.
    Replaced,
    /// The URL was later found at this lower depth.
    Depth(u16),
}

/// When a page was deleted under a soft 404, or came back after that. Its captures show neither.
#[derive(Clone, Copy, Serialize, Deserialize)]
enum Presence {
    GoneSince(Time),
    BackSince(Time),
}

/// The journal's corrections to the archive, indexed for look-up.
pub struct Corrections {
    /// Keyed by the location of the capture.
    captures: TempMap<Correction>,
    /// For each URL whose latest result is a failure, the number of that journal entry.
    failures: TempMap<Option<u64>>,
    /// Keyed by URL.
    presence: TempMap<Option<Presence>>,
    /// Each URL's presence before its latest soft 404, which an outage restores.
    earlier_presence: TempMap<Option<Presence>>,
}

impl Corrections {
    /// Reads a journal, and warns of any damage to it.
    pub fn read(journal: &Path) -> Result<Self> {
        Self::from_journal(journal, true)
    }

    /// Reads a journal whose damage has been reported already.
    pub(super) fn read_quietly(journal: &Path) -> Result<Self> {
        Self::from_journal(journal, false)
    }

    fn from_journal(journal: &Path, warn_of_damage: bool) -> Result<Self> {
        let mut corrections = Self {
            captures: TempMap::new(),
            failures: TempMap::new(),
            presence: TempMap::new(),
            earlier_presence: TempMap::new(),
        };
        for_each_entry(journal, warn_of_damage, |number, entry| {
            corrections.record_presence(&entry)?;
            corrections.record(number, entry.event)
        })?;
        Ok(corrections)
    }

    fn record(&mut self, entry_number: u64, event: JournalEvent) -> Result<()> {
        match event {
            JournalEvent::Failed { link, .. } if link.kind != LinkKind::Guess => self
                .failures
                .put(Key::of_url(&link.url), Some(entry_number)),
            JournalEvent::Replaced { url, place } => match place {
                Some(location) => self.captures.put(location.key(), Correction::Replaced),
                None => self.failures.put(Key::of_url(&url), None),
            },
            // The capture is still there if the prune failed, but the crawl has forgotten it.
            JournalEvent::Pruned { place, .. } => {
                self.captures.put(place.key(), Correction::Replaced)
            }
            JournalEvent::Lowered { place, depth, .. } => self.lower_depth(place, depth),
            _ => Ok(()),
        }
    }

    fn record_presence(&mut self, entry: &JournalEntry) -> Result<()> {
        let (url, is_gone) = match &entry.event {
            JournalEvent::Walled {
                url, is_gone: true, ..
            } => (url, true),
            JournalEvent::Replaced { url, .. } if !self.presence.is_empty() => (url, false),
            JournalEvent::Outage { url } => {
                let key = Key::of_url(url);
                let earlier = self.earlier_presence.get(key)?.flatten();
                return self.presence.put(key, earlier);
            }
            _ => return Ok(()),
        };
        let key = Key::of_url(url);
        let presence = self.presence.get(key)?.flatten();
        if is_gone {
            self.earlier_presence.put(key, presence)?;
        }
        let was_gone = matches!(presence, Some(Presence::GoneSince(_)));
        let at = parse_w3c(&entry.at).unwrap_or_default();
        match (was_gone, is_gone) {
            (false, true) => self.presence.put(key, Some(Presence::GoneSince(at))),
            (true, false) => self.presence.put(key, Some(Presence::BackSince(at))),
            _ => Ok(()),
        }
    }

    fn apply_presence(&mut self, capture: &mut Capture) -> Result<()> {
        if self.presence.is_empty() {
            return Ok(());
        }
        let Some(presence) = self.presence.get(Key::of_url(&capture.link.url))?.flatten() else {
            return Ok(());
        };
        let (Presence::GoneSince(at) | Presence::BackSince(at)) = presence;
        let mut history = capture.history();
        history.changed_at = history.changed_at.max(at);
        capture.annotations.history = Some(history);
        capture.annotations.soft_404 |= matches!(presence, Presence::GoneSince(_));
        Ok(())
    }

    fn lower_depth(&mut self, location: CaptureLocation, depth: u16) -> Result<()> {
        match self.captures.get(location.key())? {
            Some(Correction::Replaced) => Ok(()),
            Some(Correction::Depth(lowest)) if lowest <= depth => Ok(()),
            _ => self.captures.put(location.key(), Correction::Depth(depth)),
        }
    }

    /// Returns whether the URL of this capture has a later result.
    pub fn is_replaced(&mut self, location: CaptureLocation) -> Result<bool> {
        Ok(self.captures.get(location.key())? == Some(Correction::Replaced))
    }

    /// Returns whether the latest result of a URL is a failure.
    pub(super) fn has_failed(&mut self, url: Key) -> Result<bool> {
        Ok(self.failures.get(url)?.flatten().is_some())
    }

    /// Corrects a capture's depth and history, and returns whether it is the latest capture of its URL.
    ///
    /// A replacement that the journal does not have yet does not count, or the export of a running
    /// crawl would have both versions.
    pub(super) fn apply(&mut self, capture: &mut Capture) -> Result<bool> {
        if capture.annotations.is_superseded {
            return Ok(false);
        }
        match self.captures.get(capture.location.key())? {
            Some(Correction::Replaced) => return Ok(false),
            Some(Correction::Depth(depth)) => {
                let provenance = &mut capture.link.provenance;
                provenance.depth = provenance.depth.min(depth);
            }
            None => {}
        }
        self.apply_presence(capture)?;
        match capture.annotations.replaces {
            Some(previous) => self.is_replaced(previous),
            None => Ok(true),
        }
    }

    /// Passes `visit` a row for each URL whose latest result is a failure.
    pub(super) fn for_each_failure(
        &mut self,
        journal: &Path,
        mut visit: impl FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        if self.failures.is_empty() {
            return Ok(());
        }
        for_each_entry(journal, false, |number, entry| {
            let JournalEvent::Failed { link, error } = entry.event else {
                return Ok(());
            };
            let latest_failure = self.failures.get(Key::of_url(&link.url))?.flatten();
            if latest_failure != Some(number) {
                return Ok(());
            }
            let mut row = Row::new(link, entry.at);
            row.error = Some(error);
            visit(row)
        })
    }
}

/// Passes each entry of a journal to `visit`, with its number.
fn for_each_entry(
    journal: &Path,
    warn_of_damage: bool,
    mut visit: impl FnMut(u64, JournalEntry) -> Result<()>,
) -> Result<()> {
    let mut reader = JournalReader::open_at(journal, 0)?;
    let mut number = 0;
    while let Some(frame) = reader.next_frame()? {
        match frame {
            Frame::Entries(entries) => {
                for entry in entries {
                    visit(number, entry)?;
                    number += 1;
                }
            }
            Frame::Damage(damage) if warn_of_damage && !damage.torn => tracing::warn!("{damage}"),
            Frame::Damage(_) => {}
        }
    }
    Ok(())
}
