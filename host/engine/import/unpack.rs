//! Decompresses a WARC file, and finds its way back in after damage.
//!
//! Most files have a gzip member or a zstd frame for each record. But a member may as well hold all
//! records, or a part of one. A plain file counts as one member.

use std::io::{self, BufReader, Read};
use std::ops::Range;

use flate2::bufread::GzDecoder;

use super::section::Section;

const GZIP_MAGIC: &[u8] = b"\x1f\x8b\x08";
const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
/// A `.warc.zst` may start with a skippable frame that holds the dictionary of all others.
const DICTIONARY_MAGIC: &[u8] = b"\x5d\x2a\x4d\x18";
const MAX_DICTIONARY_BYTES: u64 = 16 << 20;
const BUFFER_BYTES: usize = 64 << 10;

enum Packing {
    Plain,
    Gzip,
    Zstd { dictionary: Vec<u8> },
}

enum Decoder {
    Plain(Section),
    Gzip(Box<GzDecoder<BufReader<Section>>>),
    Zstd(zstd::Decoder<'static, BufReader<Section>>),
}

impl Decoder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Plain(file) => file.read(buffer),
            Self::Gzip(gzip) => gzip.read(buffer),
            Self::Zstd(zstd) => zstd.read(buffer),
        }
    }

    /// How far into the file it has come.
    fn position(&self) -> u64 {
        let input = match self {
            Self::Plain(file) => return file.position,
            Self::Gzip(gzip) => gzip.get_ref(),
            Self::Zstd(zstd) => zstd.get_ref(),
        };
        input.get_ref().position - input.buffer().len() as u64
    }
}

pub struct Unpacker {
    file: Section,
    packing: Packing,
    /// `None` between members.
    decoder: Option<Decoder>,
    member_start: u64,
    next_member: u64,
    buffer: Vec<u8>,
    unread: Range<usize>,
    /// True if the member could not be decompressed, so that nothing more of it can be read.
    pub has_failed: bool,
}

impl Unpacker {
    pub fn new(file: Section) -> io::Result<Self> {
        let (packing, first_member) = detect(&file)?;
        Ok(Self {
            file,
            packing,
            decoder: None,
            member_start: first_member,
            next_member: first_member,
            buffer: vec![0; BUFFER_BYTES],
            unread: 0..0,
            has_failed: false,
        })
    }

    pub fn is_plain(&self) -> bool {
        matches!(self.packing, Packing::Plain)
    }

    /// The offset in the file of the next byte, or if that is compressed, of its member.
    pub fn offset(&self) -> u64 {
        match &self.decoder {
            Some(Decoder::Plain(file)) => file.position - self.unread.len() as u64,
            _ => self.member_start,
        }
    }

    /// Returns the next bytes of the member. There are none at its end, once its checksum is found
    /// to be right.
    pub fn peek_in_member(&mut self) -> io::Result<&[u8]> {
        if self.unread.is_empty()
            && let Some(decoder) = &mut self.decoder
        {
            let result = decoder.read(&mut self.buffer);
            self.has_failed = result.is_err();
            self.unread = 0..result?;
            if self.unread.is_empty() {
                self.next_member = decoder.position().max(self.member_start + 1);
                self.decoder = None;
            }
        }
        Ok(&self.buffer[self.unread.clone()])
    }

    /// Returns the next bytes. There are none only at the end of the file.
    pub fn peek(&mut self) -> io::Result<&[u8]> {
        while self.peek_in_member()?.is_empty() && self.next_member < self.file.len {
            self.member_start = self.next_member;
            let file = self.file.at(self.member_start);
            self.has_failed = true;
            self.decoder = Some(match &self.packing {
                Packing::Plain => Decoder::Plain(file),
                Packing::Gzip => Decoder::Gzip(Box::new(GzDecoder::new(BufReader::new(file)))),
                Packing::Zstd { dictionary } => {
                    let zstd = zstd::Decoder::with_dictionary(BufReader::new(file), dictionary)?;
                    Decoder::Zstd(zstd.single_frame())
                }
            });
        }
        Ok(&self.buffer[self.unread.clone()])
    }

    pub fn consume(&mut self, len: usize) {
        self.unread.start += len;
    }

    /// Goes on at the first place after `offset` at which a member may start.
    pub fn restart_after(&mut self, offset: u64) -> io::Result<()> {
        self.decoder = None;
        self.unread = 0..0;
        self.has_failed = false;
        self.next_member = match self.packing {
            Packing::Plain => offset + 1,
            Packing::Gzip => self.find(GZIP_MAGIC, offset + 1)?,
            Packing::Zstd { .. } => self.find(ZSTD_MAGIC, offset + 1)?,
        };
        self.member_start = self.next_member;
        Ok(())
    }

    fn find(&self, magic: &[u8], mut from: u64) -> io::Result<u64> {
        while from < self.file.len {
            let window = self.file.bytes_at(from, BUFFER_BYTES as u64)?;
            if let Some(index) = memchr::memmem::find(&window, magic) {
                return Ok(from + index as u64);
            }
            // Windows overlap, in case the magic bytes straddle two.
            from += (BUFFER_BYTES - magic.len()) as u64;
        }
        Ok(self.file.len)
    }
}

/// Returns how a file is compressed, and where its first member starts.
fn detect(file: &Section) -> io::Result<(Packing, u64)> {
    let start = file.bytes_at(0, BUFFER_BYTES as u64)?;
    if let Some(size) = start
        .strip_prefix(DICTIONARY_MAGIC)
        .and_then(<[u8]>::first_chunk)
    {
        let size = u64::from(u32::from_le_bytes(*size));
        let mut dictionary = file.bytes_at(8, size.min(MAX_DICTIONARY_BYTES))?;
        if dictionary.starts_with(ZSTD_MAGIC) {
            let packed = std::mem::take(&mut dictionary);
            let zstd = zstd::Decoder::with_buffer(packed.as_slice())?;
            zstd.take(MAX_DICTIONARY_BYTES)
                .read_to_end(&mut dictionary)?;
        }
        return Ok((Packing::Zstd { dictionary }, 8 + size));
    }
    // The first record may be damaged, so the first sign decides, wherever it is.
    let dictionary = Vec::new();
    let signs = [
        (b"WARC".as_slice(), Packing::Plain),
        (GZIP_MAGIC, Packing::Gzip),
        (ZSTD_MAGIC, Packing::Zstd { dictionary }),
    ];
    let first = signs
        .into_iter()
        .filter_map(|(sign, packing)| Some((memchr::memmem::find(&start, sign)?, packing)))
        .min_by_key(|(index, _)| *index);
    Ok((first.map_or(Packing::Plain, |(_, packing)| packing), 0))
}
