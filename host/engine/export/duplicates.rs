//! Checks that a page which was a duplicate when it was fetched still is one.
//!
//! The original may since have changed or gone, or this export may leave it out. Leaving the copy
//! out too would drop the text from the export altogether.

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

use super::context::ExportContext;
use super::corrections::Corrections;
use super::row::{ExportedCapture, Row};
use crate::process::Parser;
use crate::process::near_duplicate::is_near_duplicate;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct LatestCapture {
    location: CaptureLocation,
    payload: Key,
    changed_at: Time,
}

/// An index of the latest capture of each URL.
#[derive(Default)]
struct Index {
    by_url: TempMap<LatestCapture>,
    /// Of the latest captures with each payload, the first in the archive.
    by_payload: TempMap<CaptureLocation>,
}

impl Index {
    fn build(context: &ExportContext) -> Result<Self> {
        let mut index = Self::default();
        let mut corrections = Corrections::read_quietly(&context.dir.journal())?;
        let mut captures = context.scan("Checking duplicates")?.without_warnings();
        while let Some(mut capture) = captures.next()? {
            if !may_be_original(context, &capture) || !corrections.apply(&mut capture)? {
                continue;
            }
            index.set_latest(&capture)?;
            let payload = payload_key(&capture);
            if index.by_payload.get(payload)?.is_none() {
                index.by_payload.put(payload, capture.location)?;
            }
        }
        Ok(index)
    }

    fn set_latest(&mut self, capture: &Capture) -> Result<()> {
        let latest = LatestCapture {
            location: capture.location,
            payload: payload_key(capture),
            changed_at: capture.history().changed_at,
        };
        self.by_url.put(Key::of_url(&capture.link.url), latest)
    }
}

fn may_be_original(context: &ExportContext, capture: &Capture) -> bool {
    capture.link.kind.is_counted()
        && !capture.link.is_request()
        && context.filter.urls.admit(&capture.link.url)
}

/// Returns the key of a capture's payload. An error page has another key than a good page with the
/// same bytes, so that it is never taken for that page's original.
fn payload_key(capture: &Capture) -> Key {
    let is_good = capture.response.is_success() || capture.is_unmodified();
    let hash = xxh3_64_with_seed(capture.digest.as_bytes(), is_good.into());
    Key::new(0, hash)
}

/// Checks rows' claims to be duplicates. All threads of an export share one.
pub struct DuplicateChecker<'a> {
    context: &'a ExportContext,
    /// Built when the first duplicate turns up, because it takes a pass over the archive.
    index: Mutex<Option<Index>>,
}

impl<'a> DuplicateChecker<'a> {
    pub fn new(context: &'a ExportContext) -> Self {
        Self {
            context,
            index: Mutex::new(None),
        }
    }

    /// Makes a checker that knows only the pages that [`Self::add_page`] is given. It cannot tell
    /// which copy will outlast the others, so all copies of a lost original count as originals.
    pub fn without_pages(context: &'a ExportContext) -> Self {
        Self {
            context,
            index: Mutex::new(Some(Index::default())),
        }
    }

    pub fn add_page(&self, capture: &Capture) -> Result<()> {
        match &mut *lock(&self.index) {
            Some(index) if may_be_original(self.context, capture) => index.set_latest(capture),
            _ => Ok(()),
        }
    }

    /// Corrects the row's `duplicate_of` and `near_duplicate_of`.
    pub fn check(&self, parsed: &mut ExportedCapture, parser: &mut Parser) -> Result<()> {
        let ExportedCapture { row, capture, .. } = parsed;
        let Some(original_url) = row.duplicate_of.as_ref().or(row.near_duplicate_of.as_ref())
        else {
            return Ok(());
        };
        let payload = payload_key(capture);
        let (original, first_with_payload) = self.look_up(original_url, payload)?;

        if row.duplicate_of.is_some() {
            let location = match original {
                Some(original) if original.payload == payload => Some(original.location),
                // The first of the remaining copies becomes the original.
                _ => first_with_payload.filter(|first| *first != capture.location),
            };
            row.duplicate_of = location.and_then(|location| self.confirm_exact(location, parser));
            row.near_duplicate_of = None;
        } else {
            row.near_duplicate_of =
                original.and_then(|original| self.confirm_near(row, original.location, parser));
        }
        if row.duplicate_of.is_none() && row.near_duplicate_of.is_none() {
            row.original_changed_at = original.map(|original| original.changed_at);
        }
        Ok(())
    }

    /// Returns the latest capture of `url`, and the first capture with `payload`.
    fn look_up(
        &self,
        url: &str,
        payload: Key,
    ) -> Result<(Option<LatestCapture>, Option<CaptureLocation>)> {
        let mut guard = lock(&self.index);
        let index = match &mut *guard {
            Some(index) => index,
            None => guard.insert(Index::build(self.context)?),
        };
        let latest = index.by_url.get(Key::of_url(url))?;
        let first_with_payload = index.by_payload.get(payload)?;
        Ok((latest, first_with_payload))
    }

    /// Returns the URL of an exact copy's original, unless its directives keep it out of the
    /// export.
    fn confirm_exact(&self, location: CaptureLocation, parser: &mut Parser) -> Option<String> {
        let filter = &self.context.filter;
        let capture = self.read(location)?;
        if !filter.skips_any_directive() {
            return Some(capture.link.url);
        }
        let original = self.row_with_content(capture, parser);
        if filter.skips_for_directive(&original) {
            return None;
        }
        Some(original.url)
    }

    /// Returns the URL of a near-duplicate's original, if it is exported and is still much the
    /// same.
    fn confirm_near(
        &self,
        copy: &Row,
        location: CaptureLocation,
        parser: &mut Parser,
    ) -> Option<String> {
        let original = self.row_with_content(self.read(location)?, parser);
        // Two pages that were each taken for a near-duplicate of the other must not both be left
        // out.
        let is_exported = original.is_success()
            && original.near_duplicate_of.is_none()
            && !self.context.filter.skips(&original);
        if !is_exported || !is_near_duplicate(copy.page_text(), original.page_text()) {
            return None;
        }
        Some(original.url)
    }

    fn read(&self, location: CaptureLocation) -> Option<Capture> {
        read_as_stored(&self.context.dir.archive(), location).ok()
    }

    fn row_with_content(&self, capture: Capture, parser: &mut Parser) -> Row {
        self.context
            .parse(capture, parser, Wants::CONTENT, None)
            .row
    }
}
