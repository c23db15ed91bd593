//! The two ways to compress a record.

use std::io::{self, BufRead, Read};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use zstd::zstd_safe::CParameter;

use crate::digest::{Digest, digest};
use crate::gzip::{self, GzipEncoder};
use crate::record::END;

/// The compression format of an archive file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Codec {
    #[default]
    Gzip,
    Zstd,
}

impl Codec {
    pub(super) const ALL: [Codec; 2] = [Codec::Gzip, Codec::Zstd];

    pub(super) fn extension(self) -> &'static str {
        match self {
            Codec::Gzip => "warc.gz",
            Codec::Zstd => "warc.zst",
        }
    }

    /// Returns the bytes that every member starts with.
    pub(super) fn magic(self) -> &'static [u8] {
        match self {
            Codec::Gzip => b"\x1f\x8b\x08",
            Codec::Zstd => b"\x28\xb5\x2f\xfd",
        }
    }

    /// Decompresses one member and verifies its checksum, leaving `input` just after it. A member
    /// of `limit` bytes or more counts as invalid.
    pub(super) fn decompress(self, input: impl BufRead, limit: u64) -> io::Result<Vec<u8>> {
        let mut data = Vec::new();
        match self {
            Codec::Gzip => flate2::bufread::GzDecoder::new(input)
                .take(limit)
                .read_to_end(&mut data)?,
            Codec::Zstd => zstd::Decoder::with_buffer(input)?
                .single_frame()
                .take(limit)
                .read_to_end(&mut data)?,
        };
        if data.len() as u64 == limit {
            Err(io::ErrorKind::InvalidData.into())
        } else {
            Ok(data)
        }
    }
}

/// A compressor with its working memory. Both kinds are set for speed, since higher levels cost far
/// more than they save.
pub enum Compressor {
    Gzip(GzipEncoder),
    Zstd(zstd::bulk::Compressor<'static>),
}

impl Compressor {
    pub fn new(codec: Codec) -> Result<Self> {
        if codec == Codec::Gzip {
            return Ok(Self::Gzip(GzipEncoder::new()));
        }
        let mut zstd = zstd::bulk::Compressor::new(1)?;
        zstd.set_parameter(CParameter::ChecksumFlag(true))?;
        Ok(Self::Zstd(zstd))
    }

    /// Compresses `data` as one member. If `is_compressed` says that this would be wasted, gzip
    /// only wraps the data.
    pub(super) fn compress(&mut self, data: &[u8], is_compressed: bool) -> Result<Vec<u8>> {
        Ok(match self {
            Self::Gzip(_) if is_compressed => gzip::store(&[data]),
            Self::Gzip(gzip) => gzip.compress(data),
            Self::Zstd(zstd) => zstd.compress(data)?,
        })
    }

    /// Compresses a record that ends in `payload`. `make_head` is given the payload's SHA-1, and
    /// returns all of the record that comes before the payload. `known` is that hash, if the
    /// caller has it.
    pub(super) fn compress_with_payload(
        &mut self,
        make_head: impl FnOnce(&[u8]) -> Vec<u8>,
        payload: &[u8],
        known: Option<Digest>,
        is_compressed: bool,
    ) -> Result<Vec<u8>> {
        let sha1 = || known.unwrap_or_else(|| digest(payload));

        match self {
            Self::Gzip(_) if is_compressed => {
                let head = make_head(&sha1());
                Ok(gzip::store(&[&head, payload, END]))
            }
            Self::Gzip(gzip) if known.is_some() => {
                Ok(gzip.compress_parts(&[&make_head(&sha1()), payload, END]))
            }
            Self::Gzip(gzip) => Ok(gzip.compress_with_digest(make_head, payload, END)),
            Self::Zstd(zstd) => {
                let head = make_head(&sha1());
                Ok(zstd.compress(&[&head, payload, END].concat())?)
            }
        }
    }
}
