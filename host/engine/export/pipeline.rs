//! Runs the handlers over the latest capture of each URL, on every core, and keeps their results in order.

use anyhow::Result;
use crawlhost_archive::{Capture, read_as_stored};
use crawlhost_model::link::LinkKind;
use crawlhost_plugin::Wants;
use crossbeam_channel::{Sender, bounded};

use super::selection::RowVerdict;
use super::{ArchiveScan, Corrections, Export, Row};
use crate::process::{ParseResult, Parser};

/// Pages that each thread may be ahead of the output.
const AHEAD: usize = 4;

type CaptureTest<'a> = &'a (dyn Fn(&Capture) -> bool + Sync);

impl Export {
    /// The rows that are wanted. `shape` runs on any thread. `write` gets its results in the order of fetching, then
    /// those of the failures.
    pub(super) fn rows<T: Send>(
        &self,
        shape: impl Fn(Row) -> Result<Option<T>> + Sync,
        write: impl FnMut(T) -> Result<()>,
    ) -> Result<u64> {
        let shape = |row, verdict| {
            if verdict == RowVerdict::Wanted {
                shape(row)
            } else {
                Ok(None)
            }
        };
        self.all_rows(&|_| false, shape, write)
    }

    /// The same with the rows that are not wanted too, but for those that `--since` can leave unread.
    pub(super) fn all_rows<T: Send>(
        &self,
        is_read_anyway: CaptureTest,
        shape: impl Fn(Row, RowVerdict) -> Result<Option<T>> + Sync,
        mut write: impl FnMut(T) -> Result<()>,
    ) -> Result<u64> {
        let (mut amendments, mut written) = (Corrections::read(&self.folder.journal())?, 0);
        let mut write = |item: Option<T>| {
            item.into_iter()
                .inspect(|_| written += 1)
                .try_for_each(&mut write)
        };
        let shape = |mut row: Row| {
            let verdict = self.selection.judge(&mut row, &self.terms);
            shape(row, verdict)
        };
        let wants = Wants {
            content: true,
            ..Wants::default()
        };
        let work = |capture: Capture, reader: &mut Parser| {
            if self.is_read_in_vain(&capture, is_read_anyway) {
                return Ok(None);
            }
            shape(self.row(capture, reader, wants)?.0)
        };
        self.pages(&mut amendments, is_read_anyway, work, &mut write)?;
        amendments.for_each_failure(&self.folder.journal(), |row| write(shape(row)?))?;
        Ok(written)
    }

    /// Whether it is a 304 that `--since` let through only in case its page is a duplicate, which it is not.
    fn is_read_in_vain(&self, capture: &Capture, is_read_anyway: CaptureTest) -> bool {
        let is_old = self
            .selection
            .since
            .is_some_and(|since| capture.history().changed_at < since);
        let Some(place) = capture
            .annotations
            .original
            .filter(|_| is_old && capture.is_unmodified())
        else {
            return false;
        };
        let is_no_duplicate =
            |it: Capture| it.duplicate_of.is_none() && it.annotations.near_duplicate_of.is_none();
        !self.terms.have_changed(&capture.link.url)
            && !is_read_anyway(capture)
            && read_as_stored(&self.folder.archive(), place).is_ok_and(is_no_duplicate)
    }

    /// Also returns what is left of the reading, and the capture with its body.
    pub(super) fn row(
        &self,
        capture: Capture,
        reader: &mut Parser,
        wants: Wants,
    ) -> Result<(Row, ParseResult, Capture)> {
        let (mut row, reading, capture) = self.unchecked_row(capture, reader, wants);
        self.check_duplicate(&mut row, &capture, reader)?;
        Ok((row, reading, capture))
    }

    /// It is a duplicate if the crawl took it for one.
    pub(super) fn unchecked_row(
        &self,
        capture: Capture,
        reader: &mut Parser,
        wants: Wants,
    ) -> (Row, ParseResult, Capture) {
        let (mut row, reading, capture) =
            Row::of_capture(capture, &self.folder.archive(), reader, wants);
        for directive in self.terms.directives(&row.url) {
            if row.directives.iter().all(|own| own != directive) {
                row.directives.push(directive.into());
            }
        }
        (row, reading, capture)
    }

    pub(super) fn pages<T: Send>(
        &self,
        amendments: &mut Corrections,
        is_read_anyway: CaptureTest,
        work: impl Fn(Capture, &mut Parser) -> Result<T> + Sync,
        mut write: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        std::thread::scope(|scope| {
            let work = &work;
            // Captures are dealt out in turn and results collected in turn, which keeps them in order.
            let (inputs, outputs): (Vec<_>, Vec<_>) = (0..std::thread::available_parallelism()
                .map_or(1, usize::from))
                .map(|_| {
                    let ((input, captures), (results, output)) =
                        (bounded::<Capture>(AHEAD), bounded(AHEAD));
                    scope.spawn(move || {
                        let mut reader = Parser::new(self.appetite.clone());
                        reader.caller.adopt(self.lineup.clone());
                        captures
                            .iter()
                            .try_for_each(|capture| results.send(work(capture, &mut reader)).ok())
                    });
                    (input, output)
                })
                .unzip();
            let dealer = scope.spawn(|| self.deal(amendments, is_read_anyway, inputs));
            outputs
                .iter()
                .cycle()
                .map_while(|output| output.recv().ok())
                .try_for_each(|result| write(result?))?;
            drop(outputs);
            dealer
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn deal(
        &self,
        amendments: &mut Corrections,
        is_read_anyway: CaptureTest,
        inputs: Vec<Sender<Capture>>,
    ) -> Result<()> {
        let (mut captures, mut turns) = (
            ArchiveScan::new(&self.folder, "Exporting", self.quiet)?,
            inputs.iter().cycle(),
        );
        while let Some(mut capture) = captures.next()? {
            let has_row = match capture.link.kind {
                LinkKind::Resource => self.appetite.assets,
                kind => !matches!(kind, LinkKind::Robots | LinkKind::Probe),
            };
            if has_row
                && (self.selection.may_take(&capture, &self.terms) || is_read_anyway(&capture))
                && amendments.amend(&mut capture)?
                && turns
                    .next()
                    .is_none_or(|input| input.send(capture).is_err())
            {
                break;
            }
        }
        Ok(())
    }
}
