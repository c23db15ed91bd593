//! Writes members to the end of an archive file, at once or on a thread of its own.

use std::fs::File;
use std::io::{self, IoSlice, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::JoinHandle;

/// Members that follow each other in one file.
pub struct Members {
    pub file: Arc<File>,
    /// The length of the file before them.
    pub start: u64,
    pub parts: Vec<Vec<u8>>,
}

impl Members {
    /// After an error the file is as it was.
    pub fn write(&self) -> io::Result<()> {
        let mut slices: Vec<_> = self.parts.iter().map(|part| IoSlice::new(part)).collect();
        write_all(&self.file, &mut slices).inspect_err(|_| {
            // Cut off the partial write, so that a full disk leaves a valid archive behind. If this
            // fails too, the next run does it.
            let _ = self.file.set_len(self.start);
        })
    }
}

fn write_all(mut file: &File, mut parts: &mut [IoSlice]) -> io::Result<()> {
    while !parts.is_empty() {
        match file.write_vectored(parts) {
            Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
            Ok(written) => IoSlice::advance_slices(&mut parts, written),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

type Job = (Members, Box<dyn FnOnce() + Send>);

/// A thread that does one write at a time. Dropping it waits for the last.
pub struct Appender {
    /// `None` only while this is being dropped.
    jobs: Option<Sender<Job>>,
    results: Receiver<io::Result<()>>,
    is_writing: bool,
    thread: Option<JoinHandle<()>>,
}

impl Appender {
    pub fn start() -> io::Result<Self> {
        let (jobs, queue) = mpsc::channel::<Job>();
        let (report, results) = mpsc::channel();
        let builder = std::thread::Builder::new().name("archive".into());
        let thread = builder.spawn(move || {
            for (members, on_written) in queue {
                let _ = report.send(members.write().map(|()| on_written()));
            }
        })?;
        Ok(Self {
            jobs: Some(jobs),
            results,
            is_writing: false,
            thread: Some(thread),
        })
    }

    /// Starts a write. The previous one must have been waited for.
    pub fn submit(&mut self, members: Members, on_written: impl FnOnce() + Send + 'static) {
        debug_assert!(!self.is_writing);
        self.is_writing = true;
        if let Some(jobs) = &self.jobs {
            // If the thread has ended, `wait` says so.
            let _ = jobs.send((members, Box::new(on_written)));
        }
    }

    /// Waits for the write that is under way, if there is one.
    pub fn wait(&mut self) -> io::Result<()> {
        if !std::mem::take(&mut self.is_writing) {
            return Ok(());
        }
        self.results.recv().map_err(io::Error::other)?
    }
}

impl Drop for Appender {
    fn drop(&mut self) {
        self.jobs = None;
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}
