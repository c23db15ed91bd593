//! Appends captures to the archive.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, IoSlice, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use crawlhost_model::link::{CaptureLocation, Link};
use crawlhost_model::page::Annotations;

use crate::reader::read_request;
use crate::record::{WarcRecord, warcinfo};
use crate::{Archive, Codec, Compressor, EncodedCapture, file_name};

const FILE_BYTES: u32 = 1_000_000_000;
const ORIGINALS: usize = 1024;

/// The request record of an earlier capture, on its way from [`read_request_at`] to [`WarcWriter::cache_request`].
pub struct StoredRequest(WarcRecord);

/// Reads the request record of the capture at `location`, or returns `None` if it cannot be read.
///
/// This may wait for the object store, so call it on a worker thread. A failure is not retried: an original that
/// cannot be read only costs a second copy of its payload.
pub fn read_request_at(archive: &Archive, location: CaptureLocation) -> Option<StoredRequest> {
    let archive = archive.clone().with_patience(Duration::ZERO);
    read_request(&archive, location).map(StoredRequest)
}

/// A capture can be read back, and survives a kill, once it has been flushed.
pub struct WarcWriter {
    archive: Archive,
    /// Of captures that others turned out to copy. Reading one again may mean asking the shelf.
    originals: HashMap<CaptureLocation, WarcRecord>,
    /// Locations that a worker failed to read. They are not tried again until after the next append.
    unreadable: Vec<CaptureLocation>,
    /// False in a cluster, which hands out the numbers of files.
    numbers_files: bool,
    codec: Codec,
    packer: Compressor,
    /// Made at the first capture, so that a run that fetches nothing leaves no file.
    file: Option<Arc<File>>,
    end: CaptureLocation,
    /// The members before `end` that are not in the file yet. One write for several pages costs far less.
    unwritten: Vec<Vec<u8>>,
    unsynced: Vec<Arc<File>>,
}

impl WarcWriter {
    /// `after` is the furthest that the archive is known to have reached.
    pub fn open(archive: &Archive, codec: Codec, after: CaptureLocation) -> Result<Self> {
        let unused = after.file + u32::from(after.offset > 0);
        let file = unused.max(archive.files()?.keys().last().unwrap_or(&0) + 1);
        Ok(Self {
            numbers_files: true,
            ..Self::at(archive, codec, file)?
        })
    }

    /// It stays with this file until [`Self::finish_file`].
    pub fn at(archive: &Archive, codec: Codec, number: u32) -> Result<Self> {
        // Every page passes this one thread, and an original that cannot be read only costs a second copy.
        let (archive, packer) = (
            archive.clone().with_patience(Duration::ZERO),
            Compressor::new(codec)?,
        );
        let ((file, originals, unwritten, unsynced), end) = (
            Default::default(),
            CaptureLocation {
                file: number,
                offset: 0,
            },
        );
        Ok(Self {
            archive,
            originals,
            unreadable: Vec::new(),
            numbers_files: false,
            codec,
            packer,
            file,
            end,
            unwritten,
            unsynced,
        })
    }

    /// Further captures go to the file of this number, or else to the one after this.
    pub fn finish_file(&mut self, next: Option<u32>) -> Result<()> {
        self.flush()?;
        let following = self.end.file + u32::from(self.file.take().is_some());
        self.end = CaptureLocation {
            file: next.unwrap_or(following),
            offset: 0,
        };
        Ok(())
    }

    pub fn end(&self) -> CaptureLocation {
        self.end
    }

    /// Returns whether [`Self::url_at`] or [`Self::append`] would have to ask the object store for the request
    /// record at `location`. If the record is in a local file, this caches it.
    ///
    /// If it returns true, call [`read_request_at`] on another thread and give the result to
    /// [`Self::cache_request`]. After that, or if it returns false, they do not wait for the store on account of
    /// this location, up to and including the next append.
    pub fn needs_remote_read(&mut self, location: CaptureLocation) -> Result<bool> {
        if !self.archive.has_shelf() || self.is_cached(location) {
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

    /// The URL of an earlier capture, if it can still be read.
    pub fn url_at(&mut self, place: CaptureLocation) -> Result<Option<String>> {
        Ok(self
            .request_at(place)?
            .and_then(|request| request.field("WARC-Target-URI").map(String::from)))
    }

    fn request_at(&mut self, place: CaptureLocation) -> Result<Option<WarcRecord>> {
        if !self.is_cached(place) {
            self.flush()?;
            self.originals
                .extend(read_request(&self.archive, place).map(|request| (place, request)));
        }
        Ok(self.originals.get(&place).cloned())
    }

    /// Returns the capture's place and size. If the original in `annotations` can no longer be read,
    /// it is removed from them and the payload is stored again.
    pub fn append(
        &mut self,
        link: &Link,
        packed: EncodedCapture,
        annotations: &mut Annotations,
    ) -> Result<(CaptureLocation, u64)> {
        if self.end.offset >= FILE_BYTES && self.numbers_files {
            self.finish_file(None)?;
        }
        if self.file.is_none() {
            self.start_file()?;
        }
        let original = annotations
            .original
            .map(|place| self.request_at(place))
            .transpose()?
            .flatten();
        annotations.original.take_if(|_| original.is_none());
        self.unreadable.clear();
        if self.originals.len() >= ORIGINALS {
            self.originals.clear();
        }
        let place = self.end;
        // Deflating a record this short would save a hundred bytes, at a cost to the one thread that all pages pass.
        let request = self
            .packer
            .pack(&packed.request(place, link, annotations), true)?;
        let answer = match original {
            Some(original) => self
                .packer
                .pack(&packed.revisit(&link.url, &original), false)?,
            None => packed.response,
        };
        [request, answer]
            .into_iter()
            .chain(packed.conversion)
            .try_for_each(|member| self.add(member))?;
        Ok((place, (self.end.offset - place.offset).into()))
    }

    /// What must be synced for everything up to [`Self::end`] to survive a power cut.
    pub fn take_unsynced(&mut self) -> Result<Vec<Arc<File>>> {
        self.flush().map(|()| std::mem::take(&mut self.unsynced))
    }

    fn path(&self) -> PathBuf {
        self.archive
            .folder
            .join(file_name(self.end.file, self.codec))
    }

    fn start_file(&mut self) -> Result<()> {
        let file = File::options()
            .append(true)
            .create_new(true)
            .open(self.path());
        self.file =
            Some(Arc::new(file.with_context(|| {
                format!("cannot create {}", self.path().display())
            })?));
        self.unsynced
            .push(Arc::new(File::open(&self.archive.folder)?));
        let member = self
            .packer
            .pack(&warcinfo(&file_name(self.end.file, self.codec), ""), false)?;
        self.add(member)
    }

    fn add(&mut self, member: Vec<u8>) -> Result<()> {
        self.end.offset += u32::try_from(member.len())?;
        self.unwritten.push(member);
        Ok(())
    }

    /// After an error the writer is of no more use.
    pub fn flush(&mut self) -> Result<()> {
        let Some(file) = self.file.as_ref().filter(|_| !self.unwritten.is_empty()) else {
            return Ok(());
        };
        let mut members: Vec<_> = self
            .unwritten
            .iter()
            .map(|member| IoSlice::new(member))
            .collect();
        let start = u64::from(self.end.offset)
            - members
                .iter()
                .map(|member| member.len() as u64)
                .sum::<u64>();
        if let Err(error) = write_all(file, &mut members) {
            // A full disk leaves a valid archive behind. Should this fail too, the next run does it.
            let _ = file.set_len(start);
            return Err(error).with_context(|| format!("cannot write {}", self.path().display()));
        }
        if !self
            .unsynced
            .last()
            .is_some_and(|last| Arc::ptr_eq(last, file))
        {
            self.unsynced.push(file.clone());
        }
        self.unwritten.clear();
        Ok(())
    }
}

/// For a file from [`WarcWriter::take_unsynced`]. All but its end then leaves the system's cache.
pub fn sync(file: &File) -> io::Result<()> {
    file.sync_data()?;
    crawlhost_util::disk::uncache(file, file.metadata()?.len().saturating_sub(16 << 20));
    Ok(())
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
