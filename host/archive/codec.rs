//! The two ways to compress a record.

use std::io::{self, BufRead, Read};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sha1::{Digest, Sha1};
use zstd::zstd_safe::CParameter;

use crate::gzip;
use crate::record::END;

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

    pub(super) fn magic(self) -> &'static [u8] {
        match self {
            Codec::Gzip => b"\x1f\x8b\x08",
            Codec::Zstd => b"\x28\xb5\x2f\xfd",
        }
    }

    /// Unpacks one member and checks its checksum, leaving `input` just after it.
    pub(super) fn unpack(self, input: impl BufRead, limit: u64) -> io::Result<Vec<u8>> {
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

/// A compressor and its working memory. Both are set for speed: higher levels cost far more than they save.
pub enum Compressor {
    Gzip(gzip::Encoder),
    Zstd(zstd::bulk::Compressor<'static>),
}

impl Compressor {
    pub fn new(codec: Codec) -> Result<Self> {
        if codec == Codec::Gzip {
            return Ok(Self::Gzip(gzip::Encoder::new()));
        }
        let mut zstd = zstd::bulk::Compressor::new(1)?;
        zstd.set_parameter(CParameter::ChecksumFlag(true))?;
        Ok(Self::Zstd(zstd))
    }

    /// `dense` says that the data is compressed already, so that trying again would be wasted.
    pub(super) fn pack(&mut self, data: &[u8], is_compressed: bool) -> Result<Vec<u8>> {
        Ok(match self {
            Self::Gzip(_) if is_compressed => gzip::store(&[data]),
            Self::Gzip(gzip) => gzip.compress(data),
            Self::Zstd(zstd) => zstd.compress(data)?,
        })
    }

    /// A record that ends in this payload. `start` makes what comes before that, from its SHA-1.
    pub(super) fn pack_payload(
        &mut self,
        start: impl FnOnce(&[u8]) -> Vec<u8>,
        payload: &[u8],
        is_compressed: bool,
    ) -> Result<Vec<u8>> {
        Ok(match self {
            Self::Gzip(_) if is_compressed => gzip::store(&[&start(&Sha1::digest(payload)), payload, END]),
            Self::Gzip(gzip) => gzip.compress_with_digest(start, payload, END),
            Self::Zstd(zstd) => {
                zstd.compress(&[&start(&Sha1::digest(payload)), payload, END].concat())?
            }
        })
    }
}
