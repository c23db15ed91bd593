//! Turns a crawl into rows. It reads only the archive and the journal, so it works while the crawl runs.

mod amendments;
mod row;

use std::io::Write;
use std::sync::Arc;

use amendments::Amendments;
use anyhow::Result;
use crossbeam_channel::{Sender, bounded};
use row::Row;

use crate::archive::{Capture, Place, Scan, Scanned};
use crate::folder::Folder;
use crate::link::Kind;
use crate::plugin::Lineup;
use crate::process::{Appetite, Reader};
use crate::terminal::say;

/// Pages that each thread may be ahead of the output.
const AHEAD: usize = 4;

/// One line for the latest version of each URL, in the order of fetching. Returns how many.
pub fn jsonl(folder: &Folder, appetite: &Appetite, lineup: &Arc<Lineup>, out: &mut dyn Write) -> Result<u64> {
    let amendments = Amendments::read(&folder.journal())?;
    let mut rows = 0;
    std::thread::scope(|scope| {
        // Captures are dealt out in turn and rows collected in turn, which keeps them in order.
        let (inputs, outputs): (Vec<_>, Vec<_>) = (0..std::thread::available_parallelism().map_or(1, usize::from))
            .map(|_| {
                let ((input, captures), (lines, output)) = (bounded::<Capture>(AHEAD), bounded(AHEAD));
                scope.spawn(move || {
                    let mut reader = Reader::new(appetite.clone());
                    reader.caller.adopt(lineup.clone());
                    let mut rows =
                        captures.iter().map(|capture| Row::of_capture(capture, &folder.archive(), &mut reader));
                    rows.try_for_each(|row| lines.send(row.to_line()).ok())
                });
                (input, output)
            })
            .unzip();
        let dealer = scope.spawn(|| deal(folder, &amendments, inputs));
        for line in outputs.iter().cycle().map_while(|output| output.recv().ok()) {
            out.write_all(&line?)?;
            rows += 1;
        }
        drop(outputs);
        dealer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })?;
    amendments.for_each_failure(&folder.journal(), |row| {
        rows += 1;
        Ok(out.write_all(&row.to_line()?)?)
    })?;
    out.flush()?;
    Ok(rows)
}

fn deal(folder: &Folder, amendments: &Amendments, inputs: Vec<Sender<Capture>>) -> Result<()> {
    let (mut scan, mut turns) = (Scan::from(&folder.archive(), Place::default())?, inputs.iter().cycle());
    while let Some(item) = scan.next()? {
        match item {
            Scanned::Capture(capture) if matches!(capture.link.kind, Kind::Robots | Kind::Probe) => {}
            Scanned::Capture(capture) => {
                let Some(capture) = amendments.apply(*capture) else { continue };
                if turns.next().is_none_or(|input| input.send(capture).is_err()) {
                    break;
                }
            }
            // The crawl is writing it, or will fetch it again.
            Scanned::Damage(end) if end.torn && scan.is_in_last_file() => {}
            Scanned::Damage(damage) => say!("warning: {damage}"),
        }
    }
    Ok(())
}
