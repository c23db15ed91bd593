//! Reading a file of separately compressed members, some of which may be torn or damaged.

use std::fmt;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::files::ReadSeek;
use crate::{ArchiveFile, Codec, StoreUnavailable};

/// Above the largest body that `--max-size` allows.
pub(super) const MAX_MEMBER: u64 = 2 << 30;
/// Above the largest request record or journal frame, which is what a search after damage looks for.
const MAX_LANDMARK: u64 = 8 << 20;

/// Bytes that could not be read.
#[derive(Debug)]
pub struct Damage {
    pub path: PathBuf,
    pub start: u64,
    pub end: u64,
    /// Nothing readable follows.
    pub at_end: bool,
    /// The data just stops, as it does while being written or after a kill.
    pub torn: bool,
}

impl Damage {
    /// Removes an unreadable end, so that other tools can read the file.
    pub fn cut_off(&self) -> Result<()> {
        debug_assert!(self.at_end);
        let cut = || {
            File::options()
                .write(true)
                .open(&self.path)?
                .set_len(self.start)
        };
        cut().with_context(|| format!("cannot cut the torn end off {}", self.path.display()))
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{}: bytes {} to {} are damaged and were skipped",
            self.path.display(),
            self.start,
            self.end
        )
    }
}

pub struct Members {
    pub path: PathBuf,
    file: BufReader<Box<dyn ReadSeek>>,
    codec: Codec,
    /// What is appended after opening is left for another time.
    pub len: u64,
    torn: bool,
}

impl Members {
    pub fn open(path: &Path, codec: Codec) -> Result<Self> {
        Ok(Self::of(
            ArchiveFile::file(path).with_context(|| format!("cannot read {}", path.display()))?,
            codec,
        ))
    }

    pub fn of(ArchiveFile { path, medium, len }: ArchiveFile, codec: Codec) -> Self {
        Self {
            path,
            file: BufReader::with_capacity(32 << 10, medium),
            codec,
            len,
            torn: false,
        }
    }

    /// The member at `offset` and the offset after it, or `None` if it is damaged.
    pub fn read(&mut self, offset: u64) -> Result<Option<(Vec<u8>, u64)>> {
        self.read_up_to(offset, MAX_MEMBER)
    }

    fn read_up_to(&mut self, offset: u64, limit: u64) -> Result<Option<(Vec<u8>, u64)>> {
        self.seek(offset)?;
        self.torn = false;
        match self.codec.unpack(
            (&mut self.file).take(self.len.saturating_sub(offset)),
            limit,
        ) {
            Ok(data) => Ok(Some((data, self.file.stream_position()?))),
            Err(error)
                if error.raw_os_error().is_some()
                    || error
                        .get_ref()
                        .is_some_and(|it| it.is::<StoreUnavailable>()) =>
            {
                Err(error).with_context(|| format!("cannot read {}", self.path.display()))
            }
            Err(error) => {
                self.torn = error.kind() == io::ErrorKind::UnexpectedEof;
                Ok(None)
            }
        }
    }

    /// Measures the damage at `start`: it ends at the next member that `is_landmark` accepts.
    pub fn damage_at(
        &mut self,
        start: u64,
        is_landmark: impl Fn(u64, Vec<u8>) -> bool,
    ) -> Result<Damage> {
        let (magic, torn) = (self.codec.magic(), self.torn);
        let mut from = start + 1;
        while from < self.len {
            let mut window = Vec::new();
            self.seek(from)?;
            (&mut self.file).take(1 << 20).read_to_end(&mut window)?;
            for end in memchr::memmem::find_iter(&window, magic).map(|at| from + at as u64) {
                if self
                    .read_up_to(end, MAX_LANDMARK)?
                    .is_some_and(|(data, _)| is_landmark(end, data))
                {
                    return Ok(Damage {
                        path: self.path.clone(),
                        start,
                        end,
                        at_end: false,
                        torn: false,
                    });
                }
            }
            from += window.len().saturating_sub(magic.len()).max(1) as u64;
        }
        Ok(Damage {
            path: self.path.clone(),
            start,
            end: self.len,
            at_end: true,
            torn,
        })
    }

    fn seek(&mut self, offset: u64) -> io::Result<()> {
        let position = self.file.stream_position()?;
        self.file.seek_relative(offset as i64 - position as i64)
    }
}
