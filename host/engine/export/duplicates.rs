//! Checks that a page is still a duplicate of the one that it was when it was fetched.
//!
//! The original may since have changed or gone, or this export may leave it out. A copy that was left out too would
//! take the text out of the corpus.

use std::sync::Mutex;

use anyhow::Result;
use crawlhost_archive::{Capture, read_as_stored};
use crawlhost_model::link::{CaptureLocation, Key};
use crawlhost_plugin::Wants;
use crawlhost_state::TempMap;
use crawlhost_util::clock::Time;
use crawlhost_util::sync::lock;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{ArchiveScan, Corrections, Export, Row};
use crate::process::Parser;
use crate::process::reprint::is_reprint;

/// A URL's latest capture.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Latest {
    place: CaptureLocation,
    payload: Key,
    changed_at: Time,
}

struct Index {
    by_url: TempMap<Latest>,
    /// Of the latest captures with each payload, the first in the archive.
    by_payload: TempMap<CaptureLocation>,
}

/// It takes a pass over the archive, which is made when the first duplicate turns up.
#[derive(Default)]
pub struct Originals(Mutex<Option<Index>>);

/// An error page never stands for a good one with the same bytes.
fn payload_key(capture: &Capture) -> Key {
    let is_good = capture.response.is_success() || capture.is_unmodified();
    Key::new(
        0,
        xxh3_64_with_seed(capture.digest.as_bytes(), is_good.into()),
    )
}

impl Export {
    /// Corrects the row's `duplicate_of` and `near_duplicate_of`.
    pub(super) fn check_duplicate(
        &self,
        row: &mut Row,
        capture: &Capture,
        reader: &mut Parser,
    ) -> Result<()> {
        let Some(url) = row.duplicate_of.as_ref().or(row.near_duplicate_of.as_ref()) else {
            return Ok(());
        };
        let payload = payload_key(capture);
        let (latest, first) = self.look_up(url, payload)?;
        let is_exact = row.duplicate_of.take().is_some();
        row.near_duplicate_of = None;
        let place = match latest {
            Some(latest) if !is_exact || latest.payload == payload => Some(latest.place),
            // The first of the copies that are left takes the original's place.
            _ => first.filter(|first| is_exact && *first != capture.place),
        };
        let archive = self.folder.archive();
        if let Some(original) = place.and_then(|place| read_as_stored(&archive, place).ok()) {
            if is_exact && !self.selection.skips_by_directive() {
                row.duplicate_of = Some(original.link.url);
                return Ok(());
            }
            let (original, ..) = self.unchecked_row(
                original,
                reader,
                Wants {
                    content: true,
                    ..Wants::default()
                },
            );
            if is_exact && !self.selection.refuses_directives_of(&original) {
                row.duplicate_of = Some(original.url);
                return Ok(());
            }
            // Two pages that were each taken for the other's reprint must not both be left out.
            let stands = original.is_success()
                && original.near_duplicate_of.is_none()
                && !self.selection.skips(&original);
            if !is_exact && stands && is_reprint(row.as_text(), original.as_text()) {
                row.near_duplicate_of = Some(original.url);
                return Ok(());
            }
        }
        row.original_changed_at = latest.map(|latest| latest.changed_at);
        Ok(())
    }

    fn look_up(
        &self,
        url: &str,
        payload: Key,
    ) -> Result<(Option<Latest>, Option<CaptureLocation>)> {
        let mut index = lock(&self.originals.0);
        let index = match &mut *index {
            Some(index) => index,
            none => none.insert(self.index_latest()?),
        };
        Ok((
            index.by_url.get(Key::of_url(url))?,
            index.by_payload.get(payload)?,
        ))
    }

    fn index_latest(&self) -> Result<Index> {
        let mut index = Index {
            by_url: TempMap::new(),
            by_payload: TempMap::new(),
        };
        let mut amendments = Corrections::read_quietly(&self.folder.journal())?;
        let mut captures =
            ArchiveScan::new(&self.folder, "Checking duplicates", self.quiet)?.without_warnings();
        while let Some(mut capture) = captures.next()? {
            if !capture.link.kind.is_counted() || !amendments.amend(&mut capture)? {
                continue;
            }
            let payload = payload_key(&capture);
            let latest = Latest {
                place: capture.place,
                payload,
                changed_at: capture.history().changed_at,
            };
            index.by_url.put(Key::of_url(&capture.link.url), latest)?;
            if index.by_payload.get(payload)?.is_none() {
                index.by_payload.put(payload, capture.place)?;
            }
        }
        Ok(index)
    }
}
