//! A range of a file, to be read as a file of its own.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

/// Each clone has a position of its own.
#[derive(Clone)]
pub struct Section {
    file: Arc<File>,
    start: u64,
    pub len: u64,
    pub position: u64,
}

impl Section {
    pub fn whole(file: File) -> io::Result<Self> {
        Ok(Self {
            len: file.metadata()?.len(),
            file: Arc::new(file),
            start: 0,
            position: 0,
        })
    }

    /// Returns a range of this section, or as much of it as exists.
    pub fn part(&self, start: u64, len: u64) -> Self {
        let start = start.min(self.len);
        Self {
            file: self.file.clone(),
            start: self.start + start,
            len: len.min(self.len - start),
            position: 0,
        }
    }

    pub fn at(&self, position: u64) -> Self {
        Self {
            position,
            ..self.clone()
        }
    }

    /// Returns up to `len` bytes.
    pub fn bytes_at(&self, position: u64, len: u64) -> io::Result<Vec<u8>> {
        let mut part = self.part(position, len);
        let mut bytes = vec![0; part.len as usize];
        part.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}

impl Read for Section {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.len.saturating_sub(self.position);
        if left == 0 {
            return Ok(0);
        }
        let wanted = left.min(buffer.len() as u64) as usize;
        let size = self
            .file
            .read_at(&mut buffer[..wanted], self.start + self.position)?;
        self.position += size as u64;
        Ok(size)
    }
}

impl Seek for Section {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(distance) => self.position.checked_add_signed(distance),
            SeekFrom::End(distance) => self.len.checked_add_signed(distance),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
