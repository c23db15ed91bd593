//! Copies captures out of an archive file, into a WARC file of their own.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::layout::Layout;
use super::members::MAX_MEMBER;
use super::record::warcinfo;
use super::{Codec, Extent, Packer, file_name, list, locate};

pub struct Source {
    pub number: u32,
    path: PathBuf,
    file: File,
    codec: Codec,
}

impl Source {
    pub fn open(folder: &Path, number: u32) -> Result<Self> {
        let (path, codec) = locate(folder, number)?;
        let file = File::open(&path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self { number, path, file, codec })
    }

    pub fn name(&self) -> String {
        file_name(self.number, self.codec)
    }

    fn read(&self, start: u64, end: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; usize::try_from(end - start)?];
        self.file.read_exact_at(&mut bytes, start).with_context(|| format!("cannot read {}", self.path.display()))?;
        Ok(bytes)
    }

    /// The name and the first record of a copy in gzip, which is all that replay tools read.
    pub fn begin_gzip(&self, gzip: &mut Packer) -> Result<(String, Vec<u8>)> {
        let name = file_name(self.number, Codec::Gzip);
        let info = gzip.pack(&warcinfo(&name, ""), false)?;
        Ok((name, info))
    }

    /// A capture's request and its answer, for such a copy.
    pub fn gzip_members(&self, extent: Extent, gzip: &mut Packer) -> Result<[Vec<u8>; 2]> {
        let mut copy = |start, end| match (self.codec, self.read(start, end)?) {
            (Codec::Gzip, member) => Ok(member),
            (codec, member) => gzip.pack(&codec.unpack(member.as_slice(), MAX_MEMBER)?, false),
        };
        Ok([copy(extent.request, extent.answer)?, copy(extent.answer, extent.end)?])
    }

    /// Leaves the file with only these captures, given by place and extent, in one step that a crash cannot split.
    pub fn keep_only(self, captures: &[(u32, Extent)]) -> Result<()> {
        let folder = self.path.parent().context("an archive file has a folder")?;
        // The last file stays, or its number would be used again for other captures.
        if captures.is_empty() && list(folder)?.last() != Some(&self.number) {
            return std::fs::remove_file(&self.path).with_context(|| format!("cannot remove {}", self.path.display()));
        }
        let layout = Layout::describe(captures.iter().map(|(place, extent)| (*place, extent.size())));
        let scratch = self.path.with_added_extension("new");
        let write = || -> Result<()> {
            let mut out = BufWriter::with_capacity(1 << 20, File::create(&scratch)?);
            out.write_all(&Packer::new(self.codec)?.pack(&warcinfo(&self.name(), &layout), false)?)?;
            for (_, extent) in captures {
                out.write_all(&self.read(extent.request, extent.end)?)?;
            }
            out.into_inner()?.sync_data()?;
            std::fs::rename(&scratch, &self.path)?;
            Ok(File::open(folder)?.sync_all()?)
        };
        let written = write().inspect_err(|_| drop(std::fs::remove_file(&scratch)));
        written.with_context(|| format!("cannot rewrite {}, which is left as it was", self.path.display()))
    }
}
