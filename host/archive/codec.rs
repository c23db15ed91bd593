//! The two ways to compress a record.

use std::io::{self, BufRead, Read};

use anyhow::Result;
use libdeflater::{CompressionLvl, Compressor};
use serde::{Deserialize, Serialize};
use zstd::zstd_safe::CParameter;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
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
            Codec::Gzip => flate2::bufread::GzDecoder::new(input).take(limit).read_to_end(&mut data)?,
            Codec::Zstd => zstd::Decoder::with_buffer(input)?.single_frame().take(limit).read_to_end(&mut data)?,
        };
        if data.len() as u64 == limit { Err(io::ErrorKind::InvalidData.into()) } else { Ok(data) }
    }
}

/// A compressor and its working memory. Level 1 either way: higher ones cost far more than they save.
pub struct Packer {
    engine: Engine,
    output: Vec<u8>,
}

enum Engine {
    Gzip { fast: Compressor, stored: Compressor },
    Zstd(zstd::bulk::Compressor<'static>),
}

impl Packer {
    /// Working memory above this size is let go after use.
    const KEPT: usize = 2 << 20;

    pub fn new(codec: Codec) -> Result<Self> {
        let gzip = |level| Compressor::new(CompressionLvl::new(level).expect("libdeflate has levels 0 to 12"));
        let engine = match codec {
            Codec::Gzip => Engine::Gzip { fast: gzip(1), stored: gzip(0) },
            Codec::Zstd => {
                let mut zstd = zstd::bulk::Compressor::new(1)?;
                zstd.set_parameter(CParameter::ChecksumFlag(true))?;
                Engine::Zstd(zstd)
            }
        };
        Ok(Self { engine, output: Vec::new() })
    }

    /// `dense` says that the data is compressed already, so that trying again would be wasted.
    pub(super) fn pack(&mut self, data: &[u8], dense: bool) -> Result<Vec<u8>> {
        let (fast, stored) = match &mut self.engine {
            Engine::Gzip { fast, stored } => (fast, stored),
            Engine::Zstd(zstd) => return Ok(zstd.compress(data)?),
        };
        let gzip = if dense { stored } else { fast };
        self.output.resize(self.output.len().max(gzip.gzip_compress_bound(data.len())), 0);
        let size = gzip.gzip_compress(data, &mut self.output)?;
        let member = self.output[..size].to_vec();
        if self.output.len() > Self::KEPT {
            self.output = Vec::new();
        }
        Ok(member)
    }
}
