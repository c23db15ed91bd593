//! A batch of messages: one zstd frame of postcard values.

use anyhow::{Context, Result};
use bytes::Bytes;
use crawlhost_core::HostMessage;

/// A batch ends at this size before compression, well within the megabyte that NATS accepts.
const BATCH_BYTES: usize = 256 << 10;
/// The limit when decompressing a batch.
const MAX_BATCH_BYTES: usize = 8 << 20;

#[derive(Clone)]
pub struct Batch {
    pub compressed: Bytes,
    /// How many of its messages are links or seeds.
    pub urls: u64,
}

#[derive(Default)]
pub struct BatchBuilder {
    bytes: Vec<u8>,
    urls: u64,
}

impl BatchBuilder {
    pub fn push(&mut self, message: &HostMessage) -> Result<()> {
        self.bytes = postcard::to_extend(message, std::mem::take(&mut self.bytes))?;
        self.urls += u64::from(message.is_url());
        Ok(())
    }

    pub fn urls(&self) -> u64 {
        self.urls
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.bytes.len() >= BATCH_BYTES
    }

    pub fn finish(self) -> Result<Batch> {
        Ok(Batch {
            compressed: zstd::bulk::compress(&self.bytes, 1)?.into(),
            urls: self.urls,
        })
    }
}

pub fn decode(compressed: &[u8]) -> Result<Vec<HostMessage>> {
    const UNREADABLE: &str = "a batch of links cannot be read, and is left out";
    let size = zstd::zstd_safe::get_frame_content_size(compressed)
        .ok()
        .flatten()
        .context(UNREADABLE)?;
    let capacity = MAX_BATCH_BYTES.min(size as usize);
    let bytes = zstd::bulk::decompress(compressed, capacity).context(UNREADABLE)?;
    let mut messages = Vec::new();
    let mut unread = bytes.as_slice();
    while !unread.is_empty() {
        let (message, rest) = postcard::take_from_bytes(unread).context(UNREADABLE)?;
        messages.push(message);
        unread = rest;
    }
    Ok(messages)
}
