//! Runs the handlers over the latest capture of each URL, on every core, and keeps their results in order.

use anyhow::Result;
use crossbeam_channel::{Sender, bounded};

use super::{Amendments, Export, Meter, Row};
use crate::archive::Capture;
use crate::link::Kind;
use crate::plugin::Wants;
use crate::process::Reader;

/// Pages that each thread may be ahead of the output.
const AHEAD: usize = 4;

impl Export {
    /// `shape` runs on any thread. `write` gets its results in the order of fetching, then those of the failures.
    pub(super) fn rows<T: Send>(
        &self,
        shape: impl Fn(Row) -> Result<Option<T>> + Sync,
        mut write: impl FnMut(T) -> Result<()>,
    ) -> Result<u64> {
        let (mut amendments, mut written) = (Amendments::read(&self.folder.journal())?, 0);
        let mut write = |item: Option<T>| item.into_iter().inspect(|_| written += 1).try_for_each(&mut write);
        let shape = |row: Row| self.selection.apply(row).map_or(Ok(None), &shape);
        let (archive, wants) = (self.folder.archive(), Wants { content: true, ..Wants::default() });
        let work = |capture, reader: &mut Reader| shape(Row::of_capture(capture, &archive, reader, wants).0);
        self.pages(&mut amendments, work, &mut write)?;
        amendments.for_each_failure(&self.folder.journal(), |row| write(shape(row)?))?;
        Ok(written)
    }

    pub(super) fn pages<T: Send>(
        &self,
        amendments: &mut Amendments,
        work: impl Fn(Capture, &mut Reader) -> Result<T> + Sync,
        mut write: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        std::thread::scope(|scope| {
            let work = &work;
            // Captures are dealt out in turn and results collected in turn, which keeps them in order.
            let (inputs, outputs): (Vec<_>, Vec<_>) = (0..std::thread::available_parallelism().map_or(1, usize::from))
                .map(|_| {
                    let ((input, captures), (results, output)) = (bounded::<Capture>(AHEAD), bounded(AHEAD));
                    scope.spawn(move || {
                        let mut reader = Reader::new(self.appetite.clone());
                        reader.caller.adopt(self.lineup.clone());
                        captures.iter().try_for_each(|capture| results.send(work(capture, &mut reader)).ok())
                    });
                    (input, output)
                })
                .unzip();
            let dealer = scope.spawn(|| self.deal(amendments, inputs));
            outputs.iter().cycle().map_while(|output| output.recv().ok()).try_for_each(|result| write(result?))?;
            drop(outputs);
            dealer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn deal(&self, amendments: &mut Amendments, inputs: Vec<Sender<Capture>>) -> Result<()> {
        let (mut captures, mut turns) = (Meter::new(&self.folder, "Exporting", self.quiet)?, inputs.iter().cycle());
        while let Some(mut capture) = captures.next()? {
            let has_row = match capture.link.kind {
                Kind::Resource => self.appetite.assets,
                kind => !matches!(kind, Kind::Robots | Kind::Probe),
            };
            if has_row
                && self.selection.may_take(&capture)
                && amendments.amend(&mut capture)?
                && turns.next().is_none_or(|input| input.send(capture).is_err())
            {
                break;
            }
        }
        Ok(())
    }
}
