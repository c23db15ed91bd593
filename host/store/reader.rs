//! Reads an object as if it were a file.

use std::io::{self, Read, Seek, SeekFrom};
use std::time::Duration;

use bytes::Bytes;
use crawlhost_archive::StoreUnavailable;

use crate::Bucket;

/// One capture takes one request, and a pass over the file few.
const FIRST_READ: u64 = 64 << 10;
const LARGEST_READ: u64 = 8 << 20;

pub struct ObjectReader {
    bucket: Bucket,
    name: String,
    patience: Duration,
    len: u64,
    at: u64,
    /// The latest read, and where it starts.
    window: (u64, Bytes),
}

impl ObjectReader {
    pub fn new(bucket: Bucket, name: String, len: u64, patience: Duration) -> Self {
        Self {
            bucket,
            name,
            patience,
            len,
            at: 0,
            window: Default::default(),
        }
    }
}

impl Read for ObjectReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.at >= self.len {
            return Ok(0);
        }
        let (start, size) = (self.window.0, self.window.1.len() as u64);
        if !(start..start + size).contains(&self.at) {
            let goes_on = (start..start + 2 * size).contains(&self.at);
            let size = if goes_on {
                (2 * size).clamp(FIRST_READ, LARGEST_READ)
            } else {
                FIRST_READ
            };
            let bytes = self.bucket.get_range(
                &self.name,
                self.at..self.len.min(self.at + size),
                self.patience,
            );
            self.window = (
                self.at,
                bytes.map_err(|error| io::Error::other(StoreUnavailable(error)))?,
            );
        }
        let read = (&self.window.1[(self.at - self.window.0) as usize..]).read(buffer)?;
        self.at += read as u64;
        Ok(read)
    }
}

impl Seek for ObjectReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let at = match to {
            SeekFrom::Start(at) => Some(at),
            SeekFrom::Current(step) => self.at.checked_add_signed(step),
            SeekFrom::End(step) => self.len.checked_add_signed(step),
        };
        self.at = at.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.at)
    }
}
