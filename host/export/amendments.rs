//! What the journal adds to the archive: later results, shorter paths, and failures.

use std::path::Path;

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::row::Row;
use crate::archive::journal::{Entry, Event, Frame, Reader};
use crate::archive::{Capture, Place};
use crate::link::{Key, Kind, UrlId};
use crate::terminal::say;

#[derive(Default)]
pub struct Amendments {
    replaced: HashSet<Place>,
    depths: HashMap<Place, u16>,
    /// For each URL whose latest result is a failure, the number of that entry.
    failures: HashMap<Key, u64>,
}

fn for_each_entry(journal: &Path, warn: bool, mut visit: impl FnMut(u64, Entry) -> Result<()>) -> Result<()> {
    let (mut reader, mut numbers) = (Reader::from(journal, 0)?, 0..);
    while let Some(frame) = reader.next()? {
        match frame {
            Frame::Entries(entries) => {
                entries.into_iter().zip(&mut numbers).try_for_each(|(entry, n)| visit(n, entry))?
            }
            Frame::Damage(damage) if warn && !damage.torn => say!("warning: {damage}"),
            Frame::Damage(_) => {}
        }
    }
    Ok(())
}

impl Amendments {
    pub fn read(journal: &Path) -> Result<Self> {
        let mut all = Self::default();
        for_each_entry(journal, true, |number, entry| {
            match entry.event {
                Event::Failed { link, .. } if link.kind != Kind::Probe => _ = all.failures.insert(UrlId::of(&link.url).key, number),
                Event::Replaced { place: Some(place), .. } => _ = all.replaced.insert(place),
                Event::Replaced { url, place: None } => _ = all.failures.remove(&UrlId::of(&url).key),
                Event::Lowered { place, depth, .. } => {
                    all.depths.entry(place).and_modify(|least| *least = depth.min(*least)).or_insert(depth);
                }
                _ => {}
            }
            Ok(())
        })?;
        Ok(all)
    }

    /// `None` if a later capture takes its place.
    pub fn apply(&self, mut capture: Capture) -> Option<Capture> {
        let depth = &mut capture.link.trail.depth;
        *depth = self.depths.get(&capture.place).map_or(*depth, |lowered| *lowered.min(depth));
        (!self.replaced.contains(&capture.place)).then_some(capture)
    }

    pub fn for_each_failure(&self, journal: &Path, mut write: impl FnMut(Row) -> Result<()>) -> Result<()> {
        if self.failures.is_empty() {
            return Ok(());
        }
        for_each_entry(journal, false, |number, Entry { at, event }| match event {
            Event::Failed { link, error } if self.failures.get(&UrlId::of(&link.url).key) == Some(&number) => {
                write(Row { error: Some(error), ..Row::new(link, at) })
            }
            _ => Ok(()),
        })
    }
}
