//! Copies captures out of an archive file, into a WARC file of their own.

use std::fs::File;
use std::io::{BufWriter, SeekFrom, Write};
use std::ops::Range;

use anyhow::{Context, Result};

use crate::layout::OffsetMap;
use crate::members::MAX_MEMBER;
use crate::record::{WarcRecord, warcinfo};
use crate::{Archive, ArchiveFile, Capture, Codec, Compressor, Extent, file_name, secrets};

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

    pub fn name(&self) -> String {
        file_name(self.number, self.codec)
    }

    fn read(&mut self, start: u64, end: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; usize::try_from(end - start)?];
        let ArchiveFile { medium, path, .. } = &mut self.file;
        let read = medium
            .seek(SeekFrom::Start(start))
            .and_then(|_| medium.read_exact(&mut bytes));
        read.with_context(|| format!("cannot read {}", path.display()))?;
        Ok(bytes)
    }

    /// The name and the first record of a copy in gzip, which is all that replay tools read.
    pub fn begin_gzip(&self, gzip: &mut Compressor) -> Result<(String, Vec<u8>)> {
        let name = file_name(self.number, Codec::Gzip);
        let info = gzip.pack(&warcinfo(&name, ""), false)?;
        Ok((name, info))
    }

    /// A capture's request, its answer and its conversion, which may be empty, for such a copy. It has no cookies.
    pub fn gzip_members(
        &mut self,
        capture: &Capture,
        gzip: &mut Compressor,
    ) -> Result<[Vec<u8>; 3]> {
        let Extent {
            request,
            answer,
            conversion,
            end,
        } = capture.extent;
        let headers = &capture.response.headers;
        let sets_cookies = ["set-cookie", "set-cookie2", "cookie"]
            .iter()
            .any(|name| headers.contains_key(*name));
        Ok([
            self.gzip_member(request..answer, true, gzip)?,
            self.gzip_member(answer..conversion, sets_cookies, gzip)?,
            self.gzip_member(conversion..end, false, gzip)?,
        ])
    }

    fn gzip_member(
        &mut self,
        extent: Range<u64>,
        may_have_cookies: bool,
        gzip: &mut Compressor,
    ) -> Result<Vec<u8>> {
        let member = self.read(extent.start, extent.end)?;
        if member.is_empty() || self.codec == Codec::Gzip && !may_have_cookies {
            return Ok(member);
        }
        let mut data = self.codec.unpack(member.as_slice(), MAX_MEMBER)?;
        if may_have_cookies {
            let record = WarcRecord::parse(data.clone())
                .with_context(|| format!("{} is damaged", self.name()))?;
            data = secrets::without_cookies(&record).unwrap_or(data);
        }
        gzip.pack(&data, false)
    }

    /// Leaves the file with only these captures, given by place and extent, in one step that a crash cannot split.
    pub fn keep_only(mut self, captures: &[(u32, Extent)], is_last: bool) -> Result<()> {
        let (name, path) = (self.name(), self.file.path.clone());
        // The last file stays, or its number would be used again for other captures.
        if captures.is_empty() && !is_last {
            return self
                .archive
                .replace(&name, None)
                .with_context(|| format!("cannot remove {}", path.display()));
        }
        let layout = OffsetMap::describe(
            captures
                .iter()
                .map(|(place, extent)| (*place, extent.size())),
        );
        let scratch = self.archive.folder.join(&name).with_added_extension("new");
        let mut write = || -> Result<()> {
            let mut out = BufWriter::with_capacity(1 << 20, File::create(&scratch)?);
            out.write_all(&Compressor::new(self.codec)?.pack(&warcinfo(&name, &layout), false)?)?;
            for (_, extent) in captures {
                out.write_all(&self.read(extent.request, extent.end)?)?;
            }
            let file = out.into_inner().map_err(|error| error.into_error())?;
            file.sync_data()?;
            self.archive.replace(&name, Some(&scratch))
        };
        let written = write().inspect_err(|_| drop(std::fs::remove_file(&scratch)));
        written
            .with_context(|| format!("cannot rewrite {}, which is left as it was", path.display()))
    }
}
