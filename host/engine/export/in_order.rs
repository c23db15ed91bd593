//! Spreads captures over all cores, and keeps their results in order.

use std::thread;

use anyhow::Result;
use crawlhost_archive::Capture;
use crossbeam_channel::{Receiver, Sender, bounded, unbounded};

use super::context::ExportContext;
use crate::process::Parser;
use crate::resources::cores;

/// For each core, bodies of this many bytes may have been read and not yet written. One page can
/// take as long as a hundred others, whose results must wait while the other cores go on.
const BYTES_AHEAD_PER_CORE: usize = 4 << 20;
/// A smaller body counts as this much.
const MIN_COUNTED_BYTES: usize = 32 << 10;
/// The least for a body whose size is not known yet: a compressed one, or that of an earlier capture.
const MIN_UNKNOWN_BYTES: usize = 256 << 10;

struct Job<T> {
    capture: Capture,
    result: Sender<Result<T>>,
}

/// A job's place in the order.
struct Ticket<T> {
    result: Receiver<Result<T>>,
    counted_bytes: usize,
}

/// Runs `work` over the captures that `next` yields, on every core, and passes the results to
/// `write` in the same order.
pub fn map_in_order<T: Send>(
    context: &ExportContext,
    next: impl FnMut() -> Result<Option<Capture>> + Send,
    work: impl Fn(Capture, &mut Parser) -> Result<T> + Sync,
    mut write: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let work = &work;
    thread::scope(|scope| {
        let (job_sender, jobs) = bounded::<Job<T>>(cores());
        for jobs in vec![jobs; cores()] {
            crate::thread::builder("export").spawn_scoped(scope, move || {
                let mut parser = context.new_parser();
                for Job { capture, result } in &jobs {
                    if result.send(work(capture, &mut parser)).is_err() {
                        break;
                    }
                }
            })?;
        }
        let (ticket_sender, tickets) = unbounded();
        let (written, written_bytes) = unbounded();
        let reader = scope.spawn(|| hand_out(next, job_sender, ticket_sender, written_bytes));

        // However this loop ends, the channels close, and so the other threads stop.
        for ticket in tickets {
            // There is no result if its worker has panicked.
            let Ok(result) = ticket.result.recv() else {
                break;
            };
            write(result?)?;
            // The reader has gone once it has handed out the last capture.
            let _ = written.send(ticket.counted_bytes);
        }
        drop(written);
        reader
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Makes a job of each capture, and keeps no further ahead of the writer than its memory allows.
fn hand_out<T>(
    mut next: impl FnMut() -> Result<Option<Capture>>,
    jobs: Sender<Job<T>>,
    tickets: Sender<Ticket<T>>,
    written_bytes: Receiver<usize>,
) -> Result<()> {
    let max_bytes_ahead = BYTES_AHEAD_PER_CORE * cores();
    let mut bytes_ahead = 0;
    while let Some(capture) = next()? {
        let counted_bytes = counted_bytes(&capture);
        let (sender, receiver) = bounded(1);
        let ticket = Ticket {
            result: receiver,
            counted_bytes,
        };
        let job = Job {
            capture,
            result: sender,
        };
        if tickets.send(ticket).is_err() || jobs.send(job).is_err() {
            break;
        }
        bytes_ahead += counted_bytes;
        while bytes_ahead >= max_bytes_ahead {
            let Ok(bytes) = written_bytes.recv() else {
                return Ok(());
            };
            bytes_ahead -= bytes;
        }
    }
    Ok(())
}

fn counted_bytes(capture: &Capture) -> usize {
    let response = &capture.response;
    let is_size_known =
        !response.body.is_empty() && !response.headers.contains_key("content-encoding");
    let least = if is_size_known {
        MIN_COUNTED_BYTES
    } else {
        MIN_UNKNOWN_BYTES
    };
    // A huge body is work for one core, and must not keep work from the others.
    response.body.len().clamp(least, BYTES_AHEAD_PER_CORE / 2)
}
