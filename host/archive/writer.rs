//! Appends captures to the archive.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use crawlhost_model::link::{CaptureLocation, Link};
use crawlhost_model::page::Annotations;
use crawlhost_util::clock::{Time, parse_w3c};

use crate::appender::{Appender, Members};
use crate::capture::page_url;
use crate::codec::{Codec, Compressor};
use crate::encode::EncodedCapture;
use crate::files::{Archive, file_name};
use crate::reader::read_request;
use crate::record::{WarcRecord, warcinfo};

/// A file that has reached this size is finished before the next capture.
const FILE_BYTES: u32 = 1_000_000_000;
const MAX_CACHED_ORIGINALS: usize = 1024;
/// This much of a file's end stays in the page cache after a sync.
const CACHED_TAIL_BYTES: u64 = 16 << 20;

/// Writing less than this costs no more than waking another thread to do it.
const MIN_BACKGROUND_BYTES: u64 = 32 << 10;

/// The request record of an earlier capture, on its way from [`read_request_at`] to
/// [`WarcWriter::cache_request`].
pub struct StoredRequest(WarcRecord);

/// Reads the request record of the capture at `location`, or returns `None` if it cannot be read.
///
/// This may wait for the object store, so do not call it on the writer's thread. A failure is not
/// retried: an original that cannot be read only costs a second copy of its payload.
pub fn read_request_at(archive: &Archive, location: CaptureLocation) -> Option<StoredRequest> {
    let archive = archive.clone().with_retry_for(Duration::ZERO);
    read_request(&archive, location).map(StoredRequest)
}

/// Appends captures to the archive. Once flushed, a capture can be read back and survives a kill.
pub struct WarcWriter {
    archive: Archive,
    /// A cache of the request records of captures that later ones duplicate. Reading one again may
    /// take a request to the object store.
    originals: HashMap<CaptureLocation, WarcRecord>,
    /// Locations that [`read_request_at`] failed to read. They are not tried again until after the
    /// next append.
    unreadable: Vec<CaptureLocation>,
    /// While a prune runs, its cutoff. No new capture refers to one from before then.
    prune_cutoff: Option<Time>,
    /// Whether the writer moves on to new files by itself. False in a cluster, which hands out the
    /// file numbers.
    numbers_files: bool,
    codec: Codec,
    compressor: Compressor,
    /// The open file. It is created at the first capture, so that a run that fetches nothing leaves
    /// none.
    file: Option<Arc<File>>,
    end: CaptureLocation,
    /// The members before `end` that are not in the file yet. One write for several pages costs far
    /// less.
    unwritten: Vec<Vec<u8>>,
    unsynced: Vec<Arc<File>>,
    /// Started by the first write that is large enough.
    appender: Option<Appender>,
    /// Set once a write has failed. Its captures are lost, so nothing may be written after them.
    failure: Option<io::ErrorKind>,
}

impl WarcWriter {
    /// Makes a writer that numbers its own files, starting with a new one. `after` is the furthest
    /// that the archive is known to have reached.
    pub fn open(archive: &Archive, codec: Codec, after: CaptureLocation) -> Result<Self> {
        let first_unused = after.file + u32::from(after.offset > 0);
        let last_existing = archive.file_sizes()?.into_keys().next_back().unwrap_or(0);
        let mut writer = Self::for_file(archive, codec, first_unused.max(last_existing + 1))?;
        writer.numbers_files = true;
        Ok(writer)
    }

    /// Makes a writer that stays with the file of this number until [`Self::finish_file`].
    pub fn for_file(archive: &Archive, codec: Codec, number: u32) -> Result<Self> {
        Ok(Self {
            // No retries: every page passes this one thread, and an original that cannot be read
            // only costs a second copy.
            archive: archive.clone().with_retry_for(Duration::ZERO),
            originals: HashMap::new(),
            unreadable: Vec::new(),
            prune_cutoff: None,
            numbers_files: false,
            codec,
            compressor: Compressor::new(codec)?,
            file: None,
            end: CaptureLocation {
                file: number,
                offset: 0,
            },
            unwritten: Vec::new(),
            unsynced: Vec::new(),
            appender: None,
            failure: None,
        })
    }

    /// Closes the current file. Further captures go to file number `next`, or by default to the
    /// next unused number.
    pub fn finish_file(&mut self, next: Option<u32>) -> Result<()> {
        self.flush()?;
        let following = self.end.file + u32::from(self.file.is_some());
        self.file = None;
        self.end = CaptureLocation {
            file: next.unwrap_or(following),
            offset: 0,
        };
        Ok(())
    }

    /// Returns the location just after the last capture, whether or not that has been flushed.
    pub fn end(&self) -> CaptureLocation {
        self.end
    }

    /// Returns whether [`Self::url_at`] or [`Self::append`] would have to ask the object store for
    /// the request record at `location`. If the record is in a local file, this caches it.
    ///
    /// If it returns true, call [`read_request_at`] on another thread and give the result to
    /// [`Self::cache_request`]. After that, or if it returns false, they do not wait for the store
    /// on account of this location, up to and including the next append.
    pub fn needs_remote_read(&mut self, location: CaptureLocation) -> Result<bool> {
        if !self.archive.has_remote() || self.is_cached(location) {
            return Ok(false);
        }
        self.flush()?;
        let local = self.archive.clone().only_local();
        let Some(request) = read_request(&local, location) else {
            return Ok(true);
        };
        self.originals.insert(location, request);
        Ok(false)
    }

    /// Caches what [`read_request_at`] returned for `location`.
    pub fn cache_request(&mut self, location: CaptureLocation, request: Option<StoredRequest>) {
        match request {
            Some(StoredRequest(record)) => {
                self.originals.insert(location, record);
            }
            None => self.unreadable.push(location),
        }
    }

    fn is_cached(&self, location: CaptureLocation) -> bool {
        self.originals.contains_key(&location) || self.unreadable.contains(&location)
    }

    /// Returns the URL of an earlier capture, if that can still be read.
    pub fn url_at(&mut self, location: CaptureLocation) -> Result<Option<String>> {
        let Some(request) = self.request_at(location)? else {
            return Ok(None);
        };
        Ok(page_url(&request))
    }

    fn request_at(&mut self, location: CaptureLocation) -> Result<Option<WarcRecord>> {
        if !self.is_cached(location) {
            self.flush()?;
            if let Some(request) = read_request(&self.archive, location) {
                self.originals.insert(location, request);
            }
        }
        Ok(self.originals.get(&location).cloned())
    }

    /// Tells the writer that a prune with this cutoff begins, or with `None` that it has ended.
    pub fn set_prune_cutoff(&mut self, cutoff: Option<Time>) {
        self.prune_cutoff = cutoff;
        self.originals.clear();
    }

    /// Returns where the payload of the capture at `location` is, if that is a duplicate. This goes
    /// only by what [`Self::needs_remote_read`] or another call has cached.
    pub fn cached_payload_location(&self, location: CaptureLocation) -> Option<CaptureLocation> {
        CaptureLocation::parse(self.originals.get(&location)?.field("Crawlhost-Original")?)
    }

    /// Returns whether a 304 may leave its payload to the capture at `location`.
    pub fn can_confirm(&mut self, location: CaptureLocation) -> Result<bool> {
        if self.original_at(location)?.is_none() {
            return Ok(false);
        }
        // A prune that was cut short can have taken the payload of a duplicate, and left that.
        match self.cached_payload_location(location) {
            Some(payload) => Ok(self.request_at(payload)?.is_some()),
            None => Ok(true),
        }
    }

    /// Returns the request record of a capture, unless that cannot be read or may soon be pruned.
    fn original_at(&mut self, location: CaptureLocation) -> Result<Option<WarcRecord>> {
        let request = self.request_at(location)?;
        let Some(cutoff) = self.prune_cutoff else {
            return Ok(request);
        };
        Ok(
            request
                .filter(|request| request.field("WARC-Date").and_then(parse_w3c) >= Some(cutoff)),
        )
    }

    /// Appends a capture, and returns its location and size.
    ///
    /// If `annotations` name an original, a revisit record is written in place of the payload. If
    /// that original cannot be read or may soon be pruned, it is removed from them and the payload
    /// is stored again.
    pub fn append(
        &mut self,
        link: &Link,
        capture: EncodedCapture,
        annotations: &mut Annotations,
    ) -> Result<(CaptureLocation, u64)> {
        if self.end.offset >= FILE_BYTES && self.numbers_files {
            self.finish_file(None)?;
        }
        if self.file.is_none() {
            self.start_file()?;
        }
        let original = match annotations.original {
            Some(location) => self.original_at(location)?,
            None => None,
        };
        if original.is_none() {
            annotations.original = None;
        }
        self.unreadable.clear();
        if self.originals.len() >= MAX_CACHED_ORIGINALS {
            self.originals.clear();
        }

        let location = self.end;
        // The request is not deflated. That would save a hundred bytes, at a cost to the one thread
        // that all pages pass.
        let request = capture.request_record(location, link, annotations);
        let request = self.compressor.compress(&request, true)?;
        let response = match original {
            Some(original) => {
                let revisit = capture.revisit_record(link.address(), &original);
                self.compressor.compress(&revisit, false)?
            }
            None => capture.response,
        };
        self.push_member(request)?;
        self.push_member(response)?;
        for member in capture.of_rendering {
            self.push_member(member)?;
        }
        Ok((location, (self.end.offset - location.offset).into()))
    }

    /// Flushes, and returns the files that must be synced for everything up to [`Self::end`] to
    /// survive a power cut.
    pub fn take_unsynced(&mut self) -> Result<Vec<Arc<File>>> {
        self.flush()?;
        Ok(std::mem::take(&mut self.unsynced))
    }

    fn path(&self) -> PathBuf {
        self.archive
            .folder
            .join(file_name(self.end.file, self.codec))
    }

    fn start_file(&mut self) -> Result<()> {
        let path = self.path();
        let file = File::options()
            .append(true)
            .create_new(true)
            .open(&path)
            .with_context(|| format!("cannot create {}", path.display()))?;
        self.file = Some(Arc::new(file));
        // The new name is durable only once the folder is synced.
        let folder = File::open(&self.archive.folder)?;
        self.unsynced.push(Arc::new(folder));
        let info = warcinfo(&file_name(self.end.file, self.codec), "");
        let member = self.compressor.compress(&info, false)?;
        self.push_member(member)
    }

    fn push_member(&mut self, member: Vec<u8>) -> Result<()> {
        self.end.offset += u32::try_from(member.len())?;
        self.unwritten.push(member);
        Ok(())
    }

    /// Returns once all captures are in the file. After an error, every later call fails too.
    pub fn flush(&mut self) -> Result<()> {
        self.await_appender()?;
        match self.take_unwritten() {
            Some(members) => self.check(members.write()),
            None => Ok(()),
        }
    }

    /// Like [`Self::flush`], but may leave the write to another thread, whose error then comes from
    /// a later call. If there is anything to write, `on_written` is called once it is in the file.
    pub fn flush_in_background(
        &mut self,
        on_written: impl FnOnce() + Send + 'static,
    ) -> Result<()> {
        if self.unwritten.is_empty() {
            return Ok(());
        }
        if self.unwritten_bytes() < MIN_BACKGROUND_BYTES {
            return self.flush().map(|()| on_written());
        }
        self.await_appender()?;
        if self.appender.is_none() {
            self.appender = Some(Appender::start()?);
        }
        if let (Some(members), Some(appender)) = (self.take_unwritten(), &mut self.appender) {
            appender.submit(members, on_written);
        }
        Ok(())
    }

    /// Whether some capture has been neither written nor handed to the other thread.
    pub fn has_unwritten(&self) -> bool {
        !self.unwritten.is_empty()
    }

    fn unwritten_bytes(&self) -> u64 {
        self.unwritten.iter().map(|part| part.len() as u64).sum()
    }

    fn take_unwritten(&mut self) -> Option<Members> {
        let file = self.file.clone().filter(|_| self.has_unwritten())?;
        let is_listed = self
            .unsynced
            .last()
            .is_some_and(|last| Arc::ptr_eq(last, &file));
        if !is_listed {
            self.unsynced.push(file.clone());
        }
        Some(Members {
            file,
            start: u64::from(self.end.offset) - self.unwritten_bytes(),
            parts: std::mem::take(&mut self.unwritten),
        })
    }

    fn await_appender(&mut self) -> Result<()> {
        let result = match self.failure {
            Some(kind) => Err(kind.into()),
            None => self.appender.as_mut().map_or(Ok(()), Appender::wait),
        };
        self.check(result)
    }

    fn check(&mut self, written: io::Result<()>) -> Result<()> {
        self.failure = written.as_ref().err().map(io::Error::kind);
        written.with_context(|| format!("cannot write {}", self.path().display()))
    }
}

/// Syncs a file from [`WarcWriter::take_unsynced`], and evicts all but its end from the page cache.
pub fn sync(file: &File) -> io::Result<()> {
    file.sync_data()?;
    crawlhost_util::disk::evict_from_cache(
        file,
        file.metadata()?.len().saturating_sub(CACHED_TAIL_BYTES),
    );
    Ok(())
}
