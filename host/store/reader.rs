//! Reads an object as if it were a file.

use std::io::{self, Read, Seek, SeekFrom};
use std::time::Duration;

use bytes::Bytes;
use crawlhost_archive::StoreUnavailable;

use crate::bucket::Bucket;

/// The size of the first request after a seek, which is enough for a typical capture.
const MIN_REQUEST_BYTES: u64 = 64 << 10;
/// Sequential requests double in size up to this, so that a pass over a file takes few.
const MAX_REQUEST_BYTES: u64 = 8 << 20;

/// A buffered, seekable reader that fetches an object with range requests.
pub struct ObjectReader {
    bucket: Bucket,
    name: String,
    retry_for: Duration,
    len: u64,
    position: u64,
    /// The bytes from the latest request.
    window: Bytes,
    window_start: u64,
}

impl ObjectReader {
    pub fn new(bucket: Bucket, name: String, len: u64, retry_for: Duration) -> Self {
        Self {
            bucket,
            name,
            retry_for,
            len,
            position: 0,
            window: Bytes::new(),
            window_start: 0,
        }
    }

    /// Fetches a window that starts at the position, unless the current one covers it.
    fn fill_window(&mut self) -> io::Result<()> {
        let start = self.window_start;
        let size = self.window.len() as u64;
        if (start..start + size).contains(&self.position) {
            return Ok(());
        }
        let is_sequential = (start..start + 2 * size).contains(&self.position);
        let request_bytes = if is_sequential {
            (2 * size).clamp(MIN_REQUEST_BYTES, MAX_REQUEST_BYTES)
        } else {
            MIN_REQUEST_BYTES
        };
        let range = self.position..self.len.min(self.position + request_bytes);
        self.window = self
            .bucket
            .get_range(&self.name, range, self.retry_for)
            .map_err(|error| io::Error::other(StoreUnavailable(error)))?;
        self.window_start = self.position;
        Ok(())
    }
}

impl Read for ObjectReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.position >= self.len {
            return Ok(0);
        }
        self.fill_window()?;
        let mut unread = &self.window[(self.position - self.window_start) as usize..];
        let count = unread.read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for ObjectReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
            SeekFrom::End(step) => self.len.checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
