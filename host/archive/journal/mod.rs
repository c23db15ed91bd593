//! What the archive does not hold: seeds, refusals, failures and swaps. One JSON object to a line,
//! in zstd frames, so `zstdcat` reads it.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use crawlhost_model::journal::{JournalEntry, JournalEvent};
use crawlhost_util::clock::timestamp;
use serde::Deserialize;

use crate::members::{Damage, Members};
use crate::{Codec, Compressor};

const FRAME_BYTES: usize = 512 << 10;

/// Turns events into frames. It knows the journal's length without touching the file.
pub struct JournalEncoder {
    packer: Compressor,
    lines: Vec<u8>,
    frames: Vec<u8>,
    len: u64,
}

impl JournalEncoder {
    pub fn new(len: u64) -> Result<Self> {
        Ok(Self {
            packer: Compressor::new(Codec::Zstd)?,
            lines: Vec::new(),
            frames: Vec::new(),
            len,
        })
    }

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
            self.close_frame()
        } else {
            Ok(())
        }
    }

    pub fn has_whole_frame(&self) -> bool {
        !self.frames.is_empty()
    }

    /// The journal's length once all events so far are appended.
    pub fn end(&mut self) -> Result<u64> {
        self.close_frame()
            .map(|()| self.len + self.frames.len() as u64)
    }

    /// The bytes to append, and the journal's length once they are.
    pub fn take(&mut self) -> Result<(Vec<u8>, u64)> {
        self.close_frame()?;
        self.len += self.frames.len() as u64;
        Ok((std::mem::take(&mut self.frames), self.len))
    }

    fn close_frame(&mut self) -> Result<()> {
        if !self.lines.is_empty() {
            self.frames.extend(self.packer.pack(&self.lines, false)?);
            self.lines.clear();
        }
        Ok(())
    }
}

pub struct JournalWriter {
    path: PathBuf,
    file: File,
    len: u64,
}

impl JournalWriter {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::options().append(true).create(true).open(path);
        let file = file.with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self {
            path: path.into(),
            len: file.metadata()?.len(),
            file,
        })
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    /// For an event that must be on disk before a crawl goes on.
    pub fn append_event(&mut self, event: JournalEvent) -> Result<()> {
        let mut encoder = JournalEncoder::new(self.len)?;
        encoder.push(&timestamp(SystemTime::now()), event)?;
        self.append(&encoder.take()?.0)
    }

    /// Returns once the frames would survive a power cut.
    pub fn append(&mut self, frames: &[u8]) -> Result<()> {
        if frames.is_empty() {
            return Ok(());
        }
        if let Err(error) = self
            .file
            .write_all(frames)
            .and_then(|()| self.file.sync_data())
        {
            let _ = self.file.set_len(self.len);
            return Err(error).with_context(|| format!("cannot write {}", self.path.display()));
        }
        self.len += frames.len() as u64;
        Ok(())
    }
}

pub enum Frame {
    Entries(Vec<JournalEntry>),
    Damage(Damage),
}

/// Reads as far as the journal reached when this was opened.
pub struct JournalReader {
    members: Members,
    at: u64,
}

impl JournalReader {
    pub fn from(path: &Path, at: u64) -> Result<Self> {
        Ok(Self {
            members: Members::open(path, Codec::Zstd)?,
            at,
        })
    }

    /// Everything before this has been returned.
    pub fn position(&self) -> u64 {
        self.at
    }

    pub fn next(&mut self) -> Result<Option<Frame>> {
        self.next_where(|_| true)
    }

    /// Only the events about URLs that `is_wanted` accepts, which is far faster than parsing all.
    pub fn next_about(&mut self, is_wanted: impl Fn(&str) -> bool) -> Result<Option<Frame>> {
        let field = memchr::memmem::Finder::new(br#""url":"#);
        self.next_where(|line| {
            let value = field
                .find(line)
                .map(|at| &line[at + field.needle().len()..]);
            let url = value.and_then(|value| {
                String::deserialize(&mut serde_json::Deserializer::from_slice(value)).ok()
            });
            url.is_some_and(|url| is_wanted(&url))
        })
    }

    /// Only the events of one kind, given by its name in the journal.
    pub fn next_of_kind(&mut self, kind: &str) -> Result<Option<Frame>> {
        let field = format!(r#"Z","{kind}":"#);
        let field = memchr::memmem::Finder::new(&field);
        self.next_where(|line| field.find(line).is_some())
    }

    fn next_where(&mut self, is_wanted: impl Fn(&[u8]) -> bool) -> Result<Option<Frame>> {
        if self.at >= self.members.len {
            return Ok(None);
        }
        if let Some((lines, next)) = self.members.read(self.at)? {
            self.at = next;
            // Events that a later release added mean nothing to this one.
            let lines = lines
                .split(|byte| *byte == b'\n')
                .filter(|line| is_wanted(line));
            let entries = lines.filter_map(|line| serde_json::from_slice(line).ok());
            return Ok(Some(Frame::Entries(entries.collect())));
        }
        let damage = self.members.damage_at(self.at, is_frame)?;
        self.at = damage.end;
        Ok(Some(Frame::Damage(damage)))
    }
}

/// Calls `visit` for each event of one kind, until it returns true. Returns whether it did.
pub fn any_of_kind(
    path: &Path,
    kind: &str,
    mut visit: impl FnMut(JournalEvent) -> bool,
) -> Result<bool> {
    let mut reader = JournalReader::from(path, 0)?;
    while let Some(frame) = reader.next_of_kind(kind)? {
        if let Frame::Entries(entries) = frame
            && entries.into_iter().any(|entry| visit(entry.event))
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Cuts off a last frame that a kill left torn, or that a power cut left as zeros, so that the next one can be found.
pub fn mend(path: &Path) -> Result<()> {
    let mut members = Members::open(path, Codec::Zstd)?;
    let written =
        length_without_zeros(path).with_context(|| format!("cannot read {}", path.display()))?;
    // No frame is this long, so one starts within it.
    let tail = written.saturating_sub(4 * FRAME_BYTES as u64);
    let mut at = if tail == 0 {
        0
    } else {
        members.damage_at(tail, is_frame)?.end
    };
    while at < members.len {
        at = match members.read(at)? {
            Some((_, next)) => next,
            None => match members.damage_at(at, is_frame)? {
                damage if damage.at_end && (damage.torn || written < members.len) => {
                    return damage.cut_off();
                }
                damage => damage.end,
            },
        };
    }
    Ok(())
}

fn length_without_zeros(path: &Path) -> std::io::Result<u64> {
    let file = File::open(path)?;
    let mut end = file.metadata()?.len();
    while end > 0 {
        let start = end.saturating_sub(64 << 10);
        let mut block = vec![0; (end - start) as usize];
        file.read_exact_at(&mut block, start)?;
        if let Some(last) = block.iter().rposition(|byte| *byte != 0) {
            return Ok(start + last as u64 + 1);
        }
        end = start;
    }
    Ok(0)
}

fn is_frame(_offset: u64, lines: Vec<u8>) -> bool {
    lines.starts_with(b"{")
}
