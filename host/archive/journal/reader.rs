//! Reads the journal a frame at a time, skipping over damage.

use std::path::Path;

use anyhow::Result;
use crawlhost_model::journal::{JournalEntry, JournalEvent};
use memchr::memmem::Finder;
use serde::Deserialize;

use crate::codec::Codec;
use crate::members::{Damage, MemberReader};

/// The result of reading one frame.
pub enum Frame {
    Entries(Vec<JournalEntry>),
    Damage(Damage),
}

/// Reads the journal, as far as it reached when the reader was opened.
pub struct JournalReader {
    file: MemberReader,
    position: u64,
}

impl JournalReader {
    /// Opens the journal for reading from `position`, which is the start of a frame.
    pub fn open_at(path: &Path, position: u64) -> Result<Self> {
        Ok(Self {
            file: MemberReader::open(path, Codec::Zstd)?,
            position,
        })
    }

    /// Returns how far the reader has come. Everything before this has been returned.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Reads the next frame. Returns `None` at the end of the journal.
    pub fn next_frame(&mut self) -> Result<Option<Frame>> {
        self.next_where(|_| true)
    }

    /// Reads the next frame, keeping only the events about URLs that `is_wanted` accepts. This is
    /// far faster than parsing all of them.
    pub fn next_about(&mut self, is_wanted: impl Fn(&str) -> bool) -> Result<Option<Frame>> {
        let url_field = Finder::new(br#""url":"#);
        self.next_where(|line| {
            let Some(start) = url_field.find(line) else {
                return false;
            };
            let value = &line[start + url_field.needle().len()..];
            let url = String::deserialize(&mut serde_json::Deserializer::from_slice(value));
            url.is_ok_and(|url| is_wanted(&url))
        })
    }

    /// Reads the next frame, keeping only the events whose name in the journal is `kind`.
    pub fn next_of_kind(&mut self, kind: &str) -> Result<Option<Frame>> {
        // The name follows the timestamp, which ends in `Z`.
        let needle = format!(r#"Z","{kind}":"#);
        let finder = Finder::new(&needle);
        self.next_where(|line| finder.find(line).is_some())
    }

    fn next_where(&mut self, is_wanted: impl Fn(&[u8]) -> bool) -> Result<Option<Frame>> {
        if self.position >= self.file.len {
            return Ok(None);
        }
        let Some((lines, end)) = self.file.read(self.position)? else {
            let damage = self.file.damage_at(self.position, is_frame)?;
            self.position = damage.end;
            return Ok(Some(Frame::Damage(damage)));
        };
        self.position = end;
        // A line that does not parse is skipped, since a later release may have added its event.
        let entries = lines
            .split(|byte| *byte == b'\n')
            .filter(|line| is_wanted(line))
            .filter_map(|line| serde_json::from_slice(line).ok())
            .collect();
        Ok(Some(Frame::Entries(entries)))
    }
}

/// Calls `visit` for each event of one kind, until it returns true. Returns whether it did.
pub fn any_of_kind(
    path: &Path,
    kind: &str,
    mut visit: impl FnMut(JournalEvent) -> bool,
) -> Result<bool> {
    let mut reader = JournalReader::open_at(path, 0)?;
    while let Some(frame) = reader.next_of_kind(kind)? {
        if let Frame::Entries(entries) = frame
            && entries.into_iter().any(|entry| visit(entry.event))
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether a member that was found after damage is a frame of the journal.
pub(super) fn is_frame(_offset: u64, lines: Vec<u8>) -> bool {
    lines.starts_with(b"{")
}
