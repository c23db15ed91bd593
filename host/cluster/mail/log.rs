//! Mail logs: objects in the store that each hold a postcard list of batches.

use std::time::Duration;

use anyhow::{Context, Result};
use crawlhost_core::HostMessage;
use crawlhost_store::{Bucket, DEFAULT_RETRY_FOR};

use super::batch::{Batch, BatchBuilder};
use crate::member::MailLog;
use crate::objects::{ONE_TRY, StoredObject};

/// A [`LogWriter`] starts a new log at this size. A node sends one log in each round.
const LOG_BYTES: usize = 1 << 20;

/// A log that is yet to be uploaded.
pub struct NewLog {
    pub entry: MailLog,
    batches: Vec<Batch>,
}

impl NewLog {
    /// Returns `None` if there are no batches.
    pub(super) fn of(batches: Vec<Batch>) -> Option<Self> {
        let entry = MailLog {
            id: fastrand::u64(..),
            urls: batches.iter().map(|batch| batch.urls).sum(),
        };
        (!batches.is_empty()).then_some(Self { entry, batches })
    }

    pub fn upload(&self, bucket: &Bucket, retry_for: Duration) -> Result<()> {
        let batches: Vec<&[u8]> = self
            .batches
            .iter()
            .map(|batch| &*batch.compressed)
            .collect();
        let name = StoredObject::MailLog(self.entry.id).name();
        bucket.put(&name, postcard::to_stdvec(&batches)?, retry_for)
    }
}

/// Returns the compressed batches of a log. One that is missing or damaged is reported, and has
/// none, since the crawl could otherwise never end.
pub(super) fn read(bucket: &Bucket, id: u64) -> Result<Vec<Vec<u8>>> {
    let name = StoredObject::MailLog(id).name();
    let bytes = bucket.get(&name, ONE_TRY)?.context("it is missing");
    let batches = bytes.and_then(|bytes| postcard::from_bytes(&bytes).context("it is damaged"));
    Ok(batches.unwrap_or_else(|error| {
        let url = bucket.url_of(&name);
        tracing::warn!("{url}: {error}, so some links may be lost; --refresh finds them again");
        Vec::new()
    }))
}

/// Stores messages that come from outside the crawl, such as seeds. Once their logs are in the
/// roster, a node sends them.
pub struct LogWriter<'a> {
    bucket: &'a Bucket,
    open: BatchBuilder,
    batches: Vec<Batch>,
    logs: Vec<MailLog>,
}

impl<'a> LogWriter<'a> {
    pub fn new(bucket: &'a Bucket) -> Self {
        Self {
            bucket,
            open: BatchBuilder::default(),
            batches: Vec::new(),
            logs: Vec::new(),
        }
    }

    pub fn push(&mut self, message: HostMessage) -> Result<()> {
        self.open.push(&message)?;
        if !self.open.is_full() {
            return Ok(());
        }
        self.batches.push(std::mem::take(&mut self.open).finish()?);
        let size: usize = self
            .batches
            .iter()
            .map(|batch| batch.compressed.len())
            .sum();
        if size >= LOG_BYTES {
            self.upload()?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<MailLog>> {
        if !self.open.is_empty() {
            self.batches.push(std::mem::take(&mut self.open).finish()?);
        }
        self.upload()?;
        Ok(self.logs)
    }

    fn upload(&mut self) -> Result<()> {
        if let Some(log) = NewLog::of(std::mem::take(&mut self.batches)) {
            log.upload(self.bucket, DEFAULT_RETRY_FOR)?;
            self.logs.push(log.entry);
        }
        Ok(())
    }
}

/// Stores seeds, and returns their logs.
pub fn store_seeds(bucket: &Bucket, urls: Vec<String>) -> Result<Vec<MailLog>> {
    let mut writer = LogWriter::new(bucket);
    for url in urls {
        writer.push(HostMessage::Seed(url))?;
    }
    writer.finish()
}
