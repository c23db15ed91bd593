//! Reads a file of separately compressed members, some of which may be torn or damaged.

use std::fmt;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::codec::Codec;
use crate::error::StoreUnavailable;
use crate::files::{ArchiveFile, ReadSeek};

/// A limit on a decompressed member, above the largest body that `--max-size` allows.
pub(super) const MAX_MEMBER_BYTES: u64 = 2 << 30;
/// The limit while searching for the end of damage. It is above the largest request record or
/// journal frame, which is what the search looks for.
const MAX_RESYNC_MEMBER_BYTES: u64 = 8 << 20;
/// How much of the file that search reads at a time.
const SEARCH_WINDOW_BYTES: u64 = 1 << 20;

/// A range of bytes that could not be read.
#[derive(Debug)]
pub struct Damage {
    pub path: PathBuf,
    pub start: u64,
    pub end: u64,
    /// True if nothing readable follows.
    pub at_end: bool,
    /// True if the data just stops, as it does while being written or after a kill.
    pub torn: bool,
}

impl Damage {
    /// Truncates the file before an unreadable end, so that other tools can read it.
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

/// Reads the members of one file by their offsets.
pub struct MemberReader {
    pub path: PathBuf,
    file: BufReader<Box<dyn ReadSeek>>,
    codec: Codec,
    /// The file's length when it was opened. Anything appended later is ignored.
    pub len: u64,
    /// True if the last read failed because the data ended too soon.
    last_read_was_torn: bool,
}

impl MemberReader {
    /// Opens a local file.
    pub fn open(path: &Path, codec: Codec) -> Result<Self> {
        let file = ArchiveFile::open_local(path)
            .with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self::new(file, codec))
    }

    pub fn new(file: ArchiveFile, codec: Codec) -> Self {
        Self {
            path: file.path,
            file: BufReader::with_capacity(32 << 10, file.reader),
            codec,
            len: file.len,
            last_read_was_torn: false,
        }
    }

    /// Returns the decompressed member at `offset` and the offset after it, or `None` if the member
    /// is damaged.
    pub fn read(&mut self, offset: u64) -> Result<Option<(Vec<u8>, u64)>> {
        self.read_up_to(offset, MAX_MEMBER_BYTES)
    }

    fn read_up_to(&mut self, offset: u64, limit: u64) -> Result<Option<(Vec<u8>, u64)>> {
        self.seek(offset)?;
        self.last_read_was_torn = false;
        let input = (&mut self.file).take(self.len.saturating_sub(offset));
        match self.codec.decompress(input, limit) {
            Ok(data) => Ok(Some((data, self.file.stream_position()?))),
            Err(error) if is_storage_failure(&error) => {
                Err(error).with_context(|| format!("cannot read {}", self.path.display()))
            }
            Err(error) => {
                self.last_read_was_torn = error.kind() == io::ErrorKind::UnexpectedEof;
                Ok(None)
            }
        }
    }

    /// Measures the damage at `start`. It ends at the next member that `can_resume_at` accepts,
    /// given the member's offset and data, or else at the end of the file.
    pub fn damage_at(
        &mut self,
        start: u64,
        can_resume_at: impl Fn(u64, Vec<u8>) -> bool,
    ) -> Result<Damage> {
        let was_torn = self.last_read_was_torn;
        let next_member = self.find_member(start + 1, can_resume_at)?;
        Ok(Damage {
            path: self.path.clone(),
            start,
            end: next_member.unwrap_or(self.len),
            at_end: next_member.is_none(),
            torn: was_torn && next_member.is_none(),
        })
    }

    /// Returns the offset of the first intact member at or after `from` that `is_wanted` accepts.
    fn find_member(
        &mut self,
        mut from: u64,
        is_wanted: impl Fn(u64, Vec<u8>) -> bool,
    ) -> Result<Option<u64>> {
        let magic = self.codec.magic();
        while from < self.len {
            let mut window = Vec::new();
            self.seek(from)?;
            (&mut self.file)
                .take(SEARCH_WINDOW_BYTES)
                .read_to_end(&mut window)?;
            for index in memchr::memmem::find_iter(&window, magic) {
                let offset = from + index as u64;
                if let Some((data, _)) = self.read_up_to(offset, MAX_RESYNC_MEMBER_BYTES)?
                    && is_wanted(offset, data)
                {
                    return Ok(Some(offset));
                }
            }
            // Windows overlap, in case the magic bytes straddle two.
            from += window.len().saturating_sub(magic.len()).max(1) as u64;
        }
        Ok(None)
    }

    /// Seeks without discarding the buffer, if that has the offset.
    fn seek(&mut self, offset: u64) -> io::Result<()> {
        let position = self.file.stream_position()?;
        self.file.seek_relative(offset as i64 - position as i64)
    }
}

/// Whether an error came from the disk or the object store, rather than from damaged bytes.
fn is_storage_failure(error: &io::Error) -> bool {
    error.raw_os_error().is_some()
        || error
            .get_ref()
            .is_some_and(|inner| inner.is::<StoreUnavailable>())
}
