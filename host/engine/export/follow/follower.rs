//! Turns each commit into rows, until the crawl ends.

use std::time::Duration;

use anyhow::Result;
use crawlhost_archive::Capture;
use crawlhost_archive::journal::{Frame, JournalReader};
use crawlhost_core::CommitPoint;
use crawlhost_model::journal::{JournalEntry, JournalEvent};
use crawlhost_model::link::{CaptureLocation, LinkKind};
use crawlhost_plugin::Wants;

use super::cursor::{Cursor, crawl_id};
use super::stream::{Stream, StreamFormat};
use super::tail::Tail;
use crate::export::context::ExportContext;
use crate::export::duplicates::DuplicateChecker;
use crate::export::filter::RowVerdict;
use crate::export::in_order::map_in_order;
use crate::export::row::Row;
use crate::export::site::SiteModel;
use crate::process::Parser;

const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// For a stopped crawl that does not say how far it has committed.
const EVERYTHING: CommitPoint = CommitPoint {
    archive: CaptureLocation {
        file: u32::MAX,
        offset: u32::MAX,
    },
    journal: u64::MAX,
};

/// Writes the rows after the stream's cursor, and returns their number once no crawl is running.
pub fn follow(context: &ExportContext, mut stream: Stream) -> Result<u64> {
    stream.begin()?;
    let mut follower = Follower {
        context,
        sites: SiteModel::without_pages(context)?,
        duplicates: DuplicateChecker::without_pages(context),
        learnt: CaptureLocation::default(),
        cursor: stream.cursor.unwrap_or_default(),
        stream,
        written: 0,
    };
    let mut reached = None;
    loop {
        // Asked first, so that the last commit of a crawl that has ended is not missed.
        let is_running = context.dir.try_lock_shared()?.is_none();
        let point = context.dir.commit_point();
        let point = point.or((!is_running).then_some(EVERYTHING));
        if let Some(point) = point.filter(|point| reached != Some(*point)) {
            follower.advance_to(point)?;
            reached = Some(point);
        }
        if !is_running {
            return Ok(follower.written);
        }
        follower.stream.wait(POLL_INTERVAL)?;
    }
}

struct Follower<'a> {
    context: &'a ExportContext,
    sites: SiteModel<'a>,
    duplicates: DuplicateChecker<'a>,
    /// The last capture that the sites were learnt from. This starts at the beginning, wherever the
    /// cursor does.
    learnt: CaptureLocation,
    cursor: Cursor,
    stream: Stream,
    written: u64,
}

impl Follower<'_> {
    fn advance_to(&mut self, point: CommitPoint) -> Result<()> {
        self.cursor.crawl = crawl_id(&self.context.dir)?;
        // The journal has the terms that the captures fall under. Also, a URL fails only while it
        // has no capture, so this order leaves each URL's latest row last.
        self.read_journal(point.journal)?;
        self.learn(point.archive)?;
        self.write_captures(point.archive)
    }

    fn read_journal(&mut self, end: u64) -> Result<()> {
        let mut journal = JournalReader::open_at(&self.context.dir.journal(), self.cursor.frame)?;
        while journal.position() < end
            && let Some(frame) = journal.next_frame()?
        {
            match frame {
                Frame::Entries(entries) => self.read_entries(entries)?,
                // The next run cuts it off, and writes its own frames in that place.
                Frame::Damage(damage) if damage.at_end => break,
                Frame::Damage(damage) => tracing::warn!("{damage}"),
            }
            self.cursor.frame = journal.position();
            self.cursor.failures = 0;
        }
        Ok(())
    }

    fn read_entries(&mut self, entries: Vec<JournalEntry>) -> Result<()> {
        let mut failures = 0;
        for JournalEntry { at, event } in entries {
            match event {
                JournalEvent::Failed { link, error } if link.kind != LinkKind::Guess => {
                    failures += 1;
                    if failures > self.cursor.failures {
                        self.cursor.failures = failures;
                        let mut row = Row::new(link, at);
                        row.error = Some(error);
                        row.change = Some("new");
                        self.write_failure(row)?;
                    }
                }
                JournalEvent::Terms { url, since, terms } => {
                    self.context.terms.update(url, &since, terms);
                }
                other => self.sites.note(other)?,
            }
        }
        Ok(())
    }

    fn write_failure(&mut self, row: Row) -> Result<()> {
        if let Some(line) = line_if_wanted(self.context, self.stream.format, row, self.cursor)? {
            self.stream.write(&line)?;
            self.written += 1;
        }
        Ok(())
    }

    fn learn(&mut self, end: CaptureLocation) -> Result<()> {
        let mut tail = Tail::new(self.context, self.learnt, end)?;
        self.sites.add_pages(|| {
            let capture = tail.next()?;
            if let Some(capture) = &capture {
                self.duplicates.add_page(capture)?;
            }
            Ok(capture)
        })?;
        self.learnt = tail.last;
        Ok(())
    }

    fn write_captures(&mut self, end: CaptureLocation) -> Result<()> {
        let (context, format, before) = (self.context, self.stream.format, self.cursor);
        let mut tail = Tail::new(context, before.capture, end)?.with_warnings();
        let to_line = |capture: Capture, parser: &mut Parser| {
            if !context.filter.may_want(&capture, &context.terms) {
                return Ok(None);
            }
            let cursor = Cursor {
                capture: capture.location,
                ..before
            };
            let is_new = capture.annotations.replaces.is_none();
            let mut parsed = self.sites.parse(capture, parser, Wants::CONTENT)?;
            self.duplicates.check(&mut parsed, parser)?;
            let mut row = parsed.row;
            context.count_if_shell(&row);
            row.change = Some(if is_new {
                "new"
            } else if row.is_missing() {
                "gone"
            } else {
                "changed"
            });
            line_if_wanted(context, format, row, cursor)
        };
        let write = |line: Option<Vec<u8>>| {
            if let Some(line) = line {
                self.stream.write(&line)?;
                self.written += 1;
            }
            Ok(())
        };
        map_in_order(context, || tail.next(), to_line, write)?;
        self.cursor.capture = tail.last;
        Ok(())
    }
}

fn line_if_wanted(
    context: &ExportContext,
    format: StreamFormat,
    mut row: Row,
    cursor: Cursor,
) -> Result<Option<Vec<u8>>> {
    match context.filter.apply(&mut row, &context.terms) {
        RowVerdict::Wanted => format.line(row, cursor).map(Some),
        RowVerdict::Skipped | RowVerdict::Unchanged => Ok(None),
    }
}
