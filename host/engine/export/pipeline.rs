//! Runs the handlers over the latest capture of each URL, on every core, and keeps the results in
//! order.

use std::sync::Mutex;

use anyhow::Result;
use crawlhost_archive::{Capture, read_as_stored};
use crawlhost_model::link::CaptureLocation;
use crawlhost_plugin::Wants;
use crawlhost_util::sync::lock;

use super::context::ExportContext;
use super::corrections::Corrections;
use super::duplicates::DuplicateChecker;
use super::filter::RowVerdict;
use super::in_order::map_in_order;
use super::row::{ExportedCapture, Row};
use super::site::SiteModel;
use crate::process::Parser;

/// What a pass over the archive is for.
#[derive(Clone, Copy)]
pub enum Pass {
    Learning,
    Listing,
    Writing,
}

/// Selects the captures to parse even though the filter rules them out.
pub type ForceRead<'a> = &'a (dyn Fn(&Capture) -> bool + Sync);

/// Leaves it to the filter alone which captures are parsed.
pub const NEVER_FORCE: ForceRead<'static> = &|_| false;

/// Formats and writes the rows that pass the filter, and returns how many were written.
///
/// `format` runs on any thread, and may return `None` to drop a row. `write` gets the results in
/// the order of fetching, and then those of the URLs that failed.
pub fn write_wanted_rows<T: Send>(
    context: &ExportContext,
    format: impl Fn(Row) -> Result<Option<T>> + Sync,
    write: impl FnMut(T) -> Result<()>,
) -> Result<u64> {
    let format_if_wanted = |row, verdict| match verdict {
        RowVerdict::Wanted => format(row),
        RowVerdict::Skipped | RowVerdict::Unchanged => Ok(None),
    };
    Rows::new(context)?.write(NEVER_FORCE, format_if_wanted, write)
}

/// Makes rows of captures, once their sites have been learnt.
pub struct Rows<'a> {
    context: &'a ExportContext,
    corrections: Mutex<Corrections>,
    duplicates: DuplicateChecker<'a>,
    sites: SiteModel<'a>,
}

impl<'a> Rows<'a> {
    pub fn new(context: &'a ExportContext) -> Result<Self> {
        let mut corrections = Corrections::read(&context.dir.journal())?;
        Ok(Self {
            context,
            sites: SiteModel::learn(context, &mut corrections)?,
            corrections: Mutex::new(corrections),
            duplicates: DuplicateChecker::new(context),
        })
    }

    /// Like [`write_wanted_rows`], but `format` also gets the rows that the filter rejects, except
    /// those that it rules out without parsing.
    pub fn write<T: Send>(
        &self,
        force_read: ForceRead,
        format: impl Fn(Row, RowVerdict) -> Result<Option<T>> + Sync,
        write: impl FnMut(T) -> Result<()>,
    ) -> Result<u64> {
        let format_parsed = |parsed: ExportedCapture, verdict| format(parsed.row, verdict);
        self.write_parsed(force_read, format_parsed, &format, write)
    }

    /// Like [`Self::write`], for a format that needs more of a capture than its row.
    pub fn write_parsed<T: Send>(
        &self,
        force_read: ForceRead,
        format: impl Fn(ExportedCapture, RowVerdict) -> Result<Option<T>> + Sync,
        format_failure: impl Fn(Row, RowVerdict) -> Result<Option<T>>,
        mut write: impl FnMut(T) -> Result<()>,
    ) -> Result<u64> {
        let context = self.context;
        // A format may go over the rows more than once.
        *lock(&context.shells) = Default::default();
        let format_capture = |capture: Capture, parser: &mut Parser| {
            if is_needless_304(context, &capture, force_read) {
                return Ok(None);
            }
            let mut parsed = self.parse(capture, parser)?;
            let verdict = self.judge(&mut parsed.row);
            let row = &parsed.row;
            if verdict != RowVerdict::Unchanged {
                context.count_if_shell(row);
            }
            if verdict == RowVerdict::Wanted && row.gives_records() && !row.checks.is_empty() {
                lock(&context.checks).add(&row.url, &row.checks);
            }
            format(parsed, verdict)
        };
        let mut written = 0;
        let mut write_and_count = |item: Option<T>| {
            if let Some(item) = item {
                write(item)?;
                written += 1;
            }
            Ok(())
        };

        let mut corrections = lock(&self.corrections);
        map_captures(
            context,
            Pass::Writing,
            &mut corrections,
            force_read,
            format_capture,
            &mut write_and_count,
        )?;
        corrections.for_each_failure(&context.dir.journal(), |mut row| {
            let verdict = self.judge(&mut row);
            write_and_count(format_failure(row, verdict)?)
        })?;
        Ok(written)
    }

    /// Returns the row of a capture that [`Self::write`] has passed over, unless it cannot be read.
    pub fn read_at(&self, location: CaptureLocation, parser: &mut Parser) -> Result<Option<Row>> {
        let Ok(mut capture) = read_as_stored(&self.context.dir.archive(), location) else {
            return Ok(None);
        };
        lock(&self.corrections).apply(&mut capture)?;
        Ok(Some(self.parse(capture, parser)?.row))
    }

    /// Returns the pages from which the template of a URL's site is learnt.
    pub fn template_samples(&self, url: &str) -> Result<Vec<CaptureLocation>> {
        self.sites.template_samples(url)
    }

    /// Runs `work` over the latest capture of each URL, without making its row.
    pub fn map_captures<T: Send>(
        &self,
        work: impl Fn(Capture, &mut Parser) -> Result<T> + Sync,
        write: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let mut corrections = lock(&self.corrections);
        map_captures(
            self.context,
            Pass::Listing,
            &mut corrections,
            NEVER_FORCE,
            work,
            write,
        )
    }

    fn parse(&self, capture: Capture, parser: &mut Parser) -> Result<ExportedCapture> {
        let wants = Wants {
            records: self.context.wants_records,
            ..Wants::CONTENT
        };
        let mut parsed = self.sites.parse(capture, parser, wants)?;
        self.duplicates.check(&mut parsed, parser)?;
        Ok(parsed)
    }

    fn judge(&self, row: &mut Row) -> RowVerdict {
        self.context.filter.apply(row, &self.context.terms)
    }
}

/// Returns whether a capture is a 304 that `--since` let through only in case its page is a
/// duplicate, and the page is not one.
fn is_needless_304(context: &ExportContext, capture: &Capture, force_read: ForceRead) -> bool {
    let (Some(since), Some(original)) = (context.filter.since, capture.annotations.original) else {
        return false;
    };
    let is_unchanged = capture.is_unmodified()
        && capture.history().changed_at < since
        && !context.terms.have_changed(&capture.link.url);
    if !is_unchanged || force_read(capture) {
        return false;
    }
    read_as_stored(&context.dir.archive(), original).is_ok_and(|original| {
        original.duplicate_of.is_none() && original.annotations.near_duplicate_of.is_none()
    })
}

/// Runs `work` over the latest capture of each URL, on every core, and passes the results to
/// `write` in the order of the archive.
pub fn map_captures<T: Send>(
    context: &ExportContext,
    pass: Pass,
    corrections: &mut Corrections,
    force_read: ForceRead,
    work: impl Fn(Capture, &mut Parser) -> Result<T> + Sync,
    write: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let mut captures = match pass {
        Pass::Learning => context.scan("Learning the sites")?.without_warnings(),
        Pass::Listing => context.scan("Listing the pages")?.without_warnings(),
        Pass::Writing => context.scan("Exporting")?,
    };
    let next_wanted = move || {
        while let Some(mut capture) = captures.next()? {
            if context.has_row(&capture)
                && corrections.apply(&mut capture)?
                && (context.filter.may_want(&capture, &context.terms) || force_read(&capture))
            {
                return Ok(Some(capture));
            }
        }
        Ok(None)
    };
    map_in_order(context, next_wanted, work, write)
}
