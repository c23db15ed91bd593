//! Appends captures to the archive.

use std::fs::File;
use std::io::{self, IoSlice, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::reader::read_request;
use super::record::warcinfo;
use super::{Annotations, Codec, Packed, Packer, Place, file_name, list};
use crate::link::Link;

const FILE_BYTES: u32 = 1_000_000_000;

/// Nothing is buffered: a capture that was appended can be read back, and survives a kill.
pub struct Writer {
    folder: PathBuf,
    codec: Codec,
    packer: Packer,
    /// Made at the first capture, so that a run that fetches nothing leaves no file.
    file: Option<Arc<File>>,
    end: Place,
    unsynced: Vec<Arc<File>>,
}

impl Writer {
    /// `after` is the furthest that the archive is known to have reached.
    pub fn open(folder: &Path, codec: Codec, after: Place) -> Result<Self> {
        let unused = after.file + u32::from(after.offset > 0);
        let end = Place { file: unused.max(list(folder)?.last().unwrap_or(&0) + 1), offset: 0 };
        Ok(Self { folder: folder.into(), codec, packer: Packer::new(codec)?, file: None, end, unsynced: Vec::new() })
    }

    pub fn end(&self) -> Place {
        self.end
    }

    /// The URL of an earlier capture, if it can still be read.
    pub fn url_at(&self, place: Place) -> Option<String> {
        read_request(&self.folder, place)?.field("WARC-Target-URI").map(String::from)
    }

    /// Returns the capture's place and size. If the original in `annotations` can no longer be read,
    /// it is removed from them and the payload is stored again.
    pub fn append(&mut self, link: &Link, packed: Packed, annotations: &mut Annotations) -> Result<(Place, u64)> {
        if self.end.offset >= FILE_BYTES {
            (self.file, self.end) = (None, Place { file: self.end.file + 1, offset: 0 });
        }
        if self.file.is_none() {
            self.start_file()?;
        }
        let original = annotations.original.and_then(|place| read_request(&self.folder, place));
        annotations.original.take_if(|_| original.is_none());
        let place = self.end;
        // Deflating a record this short would save a hundred bytes, at a cost to the one thread that all pages pass.
        let request = self.packer.pack(&packed.request(place, link, annotations), true)?;
        let answer = match original {
            Some(original) => self.packer.pack(&packed.revisit(&link.url, &original), false)?,
            None => packed.response,
        };
        self.write([&request, &answer])?;
        Ok((place, (self.end.offset - place.offset).into()))
    }

    /// What must be synced for everything up to [`Self::end`] to survive a power cut.
    pub fn take_unsynced(&mut self) -> Vec<Arc<File>> {
        std::mem::take(&mut self.unsynced)
    }

    fn path(&self) -> PathBuf {
        self.folder.join(file_name(self.end.file, self.codec))
    }

    fn start_file(&mut self) -> Result<()> {
        let file = File::options().append(true).create_new(true).open(self.path());
        self.file = Some(Arc::new(file.with_context(|| format!("cannot create {}", self.path().display()))?));
        self.unsynced.push(Arc::new(File::open(&self.folder)?));
        let member = self.packer.pack(&warcinfo(&file_name(self.end.file, self.codec), ""), false)?;
        self.write([&member])
    }

    fn write<const N: usize>(&mut self, members: [&[u8]; N]) -> Result<()> {
        let file = self.file.as_ref().expect("a file was started");
        if let Err(error) = write_all(file, &mut members.map(IoSlice::new)) {
            // A full disk leaves a valid archive behind. Should this fail too, the next run does it.
            let _ = file.set_len(self.end.offset.into());
            return Err(error).with_context(|| format!("cannot write {}", self.path().display()));
        }
        if !self.unsynced.last().is_some_and(|last| Arc::ptr_eq(last, file)) {
            self.unsynced.push(file.clone());
        }
        self.end.offset += u32::try_from(members.iter().map(|member| member.len()).sum::<usize>())?;
        Ok(())
    }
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
