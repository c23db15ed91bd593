//! Copies captures out of an archive file, to export them or to prune the file.

use std::fs::File;
use std::io::{BufWriter, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::capture::{Capture, stated_location};
use crate::codec::{Codec, Compressor};
use crate::extent::Extent;
use crate::files::{Archive, ArchiveFile, file_name};
use crate::members::MAX_MEMBER_BYTES;
use crate::offset_map::OffsetMap;
use crate::record::{WarcRecord, warcinfo};
use crate::secrets;

/// An archive file that captures are copied from.
pub struct Source {
    pub number: u32,
    archive: Archive,
    file: ArchiveFile,
    codec: Codec,
}

impl Source {
    pub fn open(archive: &Archive, number: u32) -> Result<Self> {
        let (file, codec) = archive.open(number)?;
        Ok(Self {
            number,
            archive: archive.clone(),
            file,
            codec,
        })
    }

    /// Returns the file's name, without its folder.
    pub fn name(&self) -> String {
        file_name(self.number, self.codec)
    }

    fn read(&mut self, range: Range<u64>) -> Result<Vec<u8>> {
        let ArchiveFile { reader, path, .. } = &mut self.file;
        let context = || format!("cannot read {}", path.display());
        let mut bytes = vec![0; usize::try_from(range.end - range.start)?];
        reader
            .seek(SeekFrom::Start(range.start))
            .with_context(context)?;
        reader.read_exact(&mut bytes).with_context(context)?;
        Ok(bytes)
    }

    /// Returns the file name and the `warcinfo` member for a gzip copy of this file. Replay tools
    /// read no other codec.
    pub fn begin_gzip(&self, gzip: &mut Compressor) -> Result<(String, Vec<u8>)> {
        let name = file_name(self.number, Codec::Gzip);
        let info = gzip.compress(&warcinfo(&name, ""), false)?;
        Ok((name, info))
    }

    /// Returns a capture's request, response and conversion as gzip members, without cookies. The
    /// conversion is empty if the page was not rendered.
    pub fn gzip_members(
        &mut self,
        capture: &Capture,
        gzip: &mut Compressor,
    ) -> Result<[Vec<u8>; 3]> {
        let extent = capture.extent;
        let headers = &capture.response.headers;
        let sets_cookies = ["set-cookie", "set-cookie2", "cookie"]
            .iter()
            .any(|name| headers.contains_key(*name));
        Ok([
            self.gzip_member(extent.request..extent.response, true, gzip)?,
            self.gzip_member(extent.response..extent.conversion, sets_cookies, gzip)?,
            self.gzip_member(extent.conversion..extent.pictures[0], false, gzip)?,
        ])
    }

    /// Returns the record of each of a capture's [pictures](Capture::pictures) as a gzip member.
    pub fn gzip_pictures(
        &mut self,
        capture: &Capture,
        gzip: &mut Compressor,
    ) -> Result<Vec<Vec<u8>>> {
        let ranges = capture.extent.picture_ranges();
        ranges
            .map(|range| self.gzip_member(range, false, gzip))
            .collect()
    }

    fn gzip_member(
        &mut self,
        range: Range<u64>,
        may_have_cookies: bool,
        gzip: &mut Compressor,
    ) -> Result<Vec<u8>> {
        let member = self.read(range)?;
        let can_copy_as_is = self.codec == Codec::Gzip && !may_have_cookies;
        if member.is_empty() || can_copy_as_is {
            return Ok(member);
        }
        let mut data = self.codec.decompress(member.as_slice(), MAX_MEMBER_BYTES)?;
        if may_have_cookies {
            let record = WarcRecord::parse(data.clone())
                .with_context(|| format!("{} is damaged", self.name()))?;
            data = secrets::without_cookies(&record).unwrap_or(data);
        }
        gzip.compress(&data, false)
    }

    /// Atomically rewrites the file with only these captures, each given by its original offset and
    /// its extent. `is_last` says that this is the archive's last file.
    pub fn keep_only(mut self, captures: &[(u32, Extent)], is_last: bool) -> Result<()> {
        let name = self.name();
        let path = self.file.path.clone();
        // The last file stays even if empty, or its number would be used again for other captures.
        if captures.is_empty() && !is_last {
            return self
                .archive
                .replace(&name, None)
                .with_context(|| format!("cannot remove {}", path.display()));
        }
        let temp_path = self.archive.folder.join(&name).with_added_extension("new");
        let result = self.rewrite(captures, &temp_path);
        if result.is_err() {
            let _ = std::fs::remove_file(&temp_path);
        }
        result
            .with_context(|| format!("cannot rewrite {}, which is left as it was", path.display()))
    }

    /// Returns whether a member is the request record that was written at this offset.
    fn is_request_at(&self, member: &[u8], offset: u32) -> bool {
        let data = self.codec.decompress(member, MAX_MEMBER_BYTES).ok();
        let location = data
            .and_then(WarcRecord::parse)
            .as_ref()
            .and_then(stated_location);
        location.is_some_and(|location| location.offset == offset)
    }

    /// Writes these captures to `temp_path`, and then replaces the file with that.
    fn rewrite(&mut self, captures: &[(u32, Extent)], temp_path: &Path) -> Result<()> {
        let name = self.name();
        let sizes = captures
            .iter()
            .map(|(offset, extent)| (*offset, extent.size()));
        let info = warcinfo(&name, &OffsetMap::describe(sizes));
        let mut out = BufWriter::with_capacity(1 << 20, File::create(temp_path)?);
        out.write_all(&Compressor::new(self.codec)?.compress(&info, false)?)?;
        for (offset, extent) in captures {
            let bytes = self.read(extent.request..extent.end)?;
            let request = &bytes[..(extent.response - extent.request) as usize];
            // Another prune of a cluster may have rewritten the file since it was scanned.
            ensure!(
                self.is_request_at(request, *offset),
                "it has changed; prune again"
            );
            out.write_all(&bytes)?;
        }
        let file = out.into_inner().map_err(|error| error.into_error())?;
        file.sync_data()?;
        self.archive.replace(&name, Some(temp_path))
    }
}
