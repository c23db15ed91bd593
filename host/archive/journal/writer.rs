//! Encodes events as frames, and appends the frames to the journal.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use crawlhost_model::journal::{JournalEntry, JournalEvent};
use crawlhost_util::clock::timestamp;

use crate::codec::{Codec, Compressor};

/// A frame is closed once it has this many bytes of JSON.
pub(super) const FRAME_BYTES: usize = 512 << 10;

/// Turns events into frames. It tracks the journal's length without touching the file.
pub struct JournalEncoder {
    compressor: Compressor,
    /// The JSON lines of the open frame.
    lines: Vec<u8>,
    /// The closed frames that have not been taken yet.
    frames: Vec<u8>,
    /// The journal's length with all frames that have been taken.
    len: u64,
}

impl JournalEncoder {
    /// Makes an encoder for a journal that is `len` bytes long so far.
    pub fn new(len: u64) -> Result<Self> {
        Ok(Self {
            compressor: Compressor::new(Codec::Zstd)?,
            lines: Vec::new(),
            frames: Vec::new(),
            len,
        })
    }

    /// Adds an event with the timestamp `at`.
    pub fn push(&mut self, at: &str, event: JournalEvent) -> Result<()> {
        self.push_entry(&JournalEntry {
            at: at.into(),
            event,
        })
    }

    pub fn push_entry(&mut self, entry: &JournalEntry) -> Result<()> {
        serde_json::to_writer(&mut self.lines, entry)?;
        self.lines.push(b'\n');
        if self.lines.len() >= FRAME_BYTES {
            self.close_frame()?;
        }
        Ok(())
    }

    /// Whether a closed frame is waiting to be taken.
    pub fn has_whole_frame(&self) -> bool {
        !self.frames.is_empty()
    }

    /// Closes the open frame, and returns the journal's length once all events so far are appended.
    pub fn end(&mut self) -> Result<u64> {
        self.close_frame()?;
        Ok(self.len + self.frames.len() as u64)
    }

    /// Closes the open frame. Returns the bytes to append, and the journal's length once they are.
    pub fn take(&mut self) -> Result<(Vec<u8>, u64)> {
        self.len = self.end()?;
        Ok((std::mem::take(&mut self.frames), self.len))
    }

    fn close_frame(&mut self) -> Result<()> {
        if !self.lines.is_empty() {
            self.frames
                .extend(self.compressor.compress(&self.lines, false)?);
            self.lines.clear();
        }
        Ok(())
    }
}

/// The journal's file, open for appending.
pub struct JournalWriter {
    path: PathBuf,
    file: File,
    len: u64,
    syncs: bool,
}

impl JournalWriter {
    /// Opens the journal, or creates it.
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::options()
            .append(true)
            .create(true)
            .open(path)
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self {
            path: path.into(),
            len: file.metadata()?.len(),
            file,
            syncs: true,
        })
    }

    /// Makes appends return without waiting for the disk, for a crawl that will not be resumed.
    pub fn without_syncs(self) -> Self {
        Self {
            syncs: false,
            ..self
        }
    }

    /// Returns the file's length in bytes.
    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Appends events in frames of their own. Use it for those that must be on disk before the
    /// crawl goes on.
    pub fn append_events(&mut self, events: Vec<JournalEvent>) -> Result<()> {
        let mut encoder = JournalEncoder::new(self.len)?;
        let now = timestamp(SystemTime::now());
        for event in events {
            encoder.push(&now, event)?;
        }
        let (frames, _) = encoder.take()?;
        self.append(&frames)
    }

    /// Appends frames, and returns once they would survive a power cut.
    pub fn append(&mut self, frames: &[u8]) -> Result<()> {
        if frames.is_empty() {
            return Ok(());
        }
        if let Err(error) = self.write_and_sync(frames) {
            // Leave no partial frame behind.
            let _ = self.file.set_len(self.len);
            return Err(error).with_context(|| format!("cannot write {}", self.path.display()));
        }
        self.len += frames.len() as u64;
        Ok(())
    }

    fn write_and_sync(&mut self, frames: &[u8]) -> io::Result<()> {
        self.file.write_all(frames)?;
        if self.syncs {
            self.file.sync_data()?;
        }
        Ok(())
    }
}
