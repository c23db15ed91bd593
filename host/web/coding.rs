//! Removes content codings, under a cap, forgiving what browsers forgive.

use std::io::Read;

use bytes::Bytes;
use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use http::HeaderMap;

/// Not zstd, which replay tools cannot read. It is still understood if a server sends it unasked.
pub const ACCEPTED: &str = "gzip, deflate, br";
const MAX_CODINGS: usize = 4;

pub struct Decoded {
    pub body: Bytes,
    /// A coding was removed, so the original bytes would not compress further.
    pub was_coded: bool,
    /// Why the body may be incomplete.
    pub problem: Option<String>,
}

pub fn decode(headers: &HeaderMap, body: Bytes, limit: usize) -> Decoded {
    let listed = ["content-encoding", "transfer-encoding", "x-crawlhost-transfer-encoding"].into_iter();
    let values = listed.flat_map(|name| headers.get_all(name)).filter_map(|value| value.to_str().ok());
    let codings: Vec<_> = values.flat_map(|value| value.split(',')).take(MAX_CODINGS).collect();
    let mut decoded = Decoded { body, was_coded: false, problem: None };
    for coding in codings.into_iter().rev().map(|coding| coding.trim().to_ascii_lowercase()) {
        let Some(decoder) = decoder(&coding, &decoded.body) else { continue };
        let mut output = Vec::new();
        let result = decoder.take(limit as u64 + 1).read_to_end(&mut output);
        let has_signature = decoded.body.starts_with(b"\x1f\x8b");
        if output.len() > limit {
            output.truncate(limit);
            decoded.problem = Some("the body unpacks to more than --max-size, and was read only that far".into());
        } else if result.is_err() && !has_signature && (output.is_empty() || looks_like_markup(&decoded.body)) {
            // The label is wrong, as when a proxy unpacks a body and keeps the header.
            continue;
        } else if result.is_err_and(|error| output.is_empty() || !error.to_string().contains("gzip header")) {
            decoded.problem = Some(format!("the body's {coding} data is damaged or incomplete"));
        }
        (decoded.body, decoded.was_coded) = (output.into(), true);
    }
    decoded
}

fn looks_like_markup(body: &[u8]) -> bool {
    body.trim_ascii_start().starts_with(b"<") && !body.iter().take(512).any(|byte| *byte < b'\t')
}

fn decoder<'a>(coding: &str, data: &'a [u8]) -> Option<Box<dyn Read + 'a>> {
    let is_zlib =
        matches!(data, [method, flags, ..] if method & 15 == 8 && u16::from_be_bytes([*method, *flags]) % 31 == 0);
    Some(match coding {
        _ if data.is_empty() => return None,
        // Servers mix these up, so the bytes decide.
        "gzip" | "x-gzip" | "deflate" if data.starts_with(b"\x1f\x8b") => Box::new(MultiGzDecoder::new(data)),
        "gzip" | "x-gzip" | "deflate" if is_zlib => Box::new(ZlibDecoder::new(data)),
        "deflate" => Box::new(DeflateDecoder::new(data)),
        "br" => Box::new(brotli_decompressor::Decompressor::new(data, 32 << 10)),
        "zstd" => {
            let mut zstd = zstd::Decoder::with_buffer(data).ok()?;
            // RFC 9659's limit. Without one, a few bytes could make us allocate a huge window.
            zstd.window_log_max(23).ok()?;
            Box::new(zstd)
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use flate2::Compression;
    use flate2::bufread::{DeflateEncoder, GzEncoder, ZlibEncoder};

    use super::*;

    const PAGE: &[u8] = b"<p>hello";

    fn all(mut reader: impl Read) -> Vec<u8> {
        let mut data = Vec::new();
        reader.read_to_end(&mut data).unwrap();
        data
    }

    fn gzip(data: &[u8]) -> Vec<u8> {
        all(GzEncoder::new(data, Compression::fast()))
    }

    fn run(coding: &str, body: &[u8]) -> (Bytes, bool) {
        let headers = [(http::header::CONTENT_ENCODING, coding.parse().unwrap())].into_iter().collect();
        let decoded = decode(&headers, body.to_vec().into(), 1000);
        (decoded.body, decoded.problem.is_some())
    }

    #[test]
    fn every_coding_and_every_common_mislabelling_gives_the_page() {
        let zlib = all(ZlibEncoder::new(PAGE, Compression::fast()));
        let uncompressed_brotli = [b"\x8b\x03\x80", PAGE, b"\x03"].concat();
        for (coding, body) in [
            ("GZIP", gzip(PAGE)),
            ("x-gzip", [gzip(b"<p>"), gzip(b"hello")].concat()),
            ("gzip", [gzip(PAGE), b"\n<!-- cached page -->".to_vec()].concat()),
            ("gzip, gzip", gzip(&gzip(PAGE))),
            ("gzip, gzip", gzip(PAGE)),
            ("deflate", zlib.clone()),
            ("gzip", zlib),
            ("deflate", all(DeflateEncoder::new(PAGE, Compression::fast()))),
            ("br", uncompressed_brotli),
            ("zstd", zstd::encode_all(PAGE, 1).unwrap()),
        ] {
            assert_eq!(run(coding, &body), (PAGE.into(), false), "{coding} {body:?}");
        }
        for coding in ["gzip", "deflate", "br", "zstd", "identity", "utf-8", "none"] {
            assert_eq!(run(coding, PAGE), (PAGE.into(), false), "{coding}");
        }
    }

    #[test]
    fn a_bomb_or_a_torn_body_gives_what_it_can_and_says_so() {
        assert_eq!(run("gzip", &gzip(&[b' '; 1_000_000])), (vec![b' '; 1000].into(), true));
        assert_eq!(run("gzip", &gzip(PAGE)[..gzip(PAGE).len() - 4]), (PAGE.into(), true));
    }
}
