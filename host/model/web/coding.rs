//! Removes content codings, under a cap, forgiving what browsers forgive.

use std::io::{self, Read};

use bytes::Bytes;
use flate2::bufread::{DeflateDecoder, GzDecoder, ZlibDecoder};
use http::HeaderMap;

/// Not zstd, which replay tools cannot read. It is still understood if a server sends it unasked.
pub const ACCEPTED: &str = "gzip, deflate, br";
const KNOWN: [&str; 5] = ["gzip", "x-gzip", "deflate", "br", "zstd"];
const MAX_CODINGS: usize = 4;
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

pub struct Decoded {
    pub body: Bytes,
    /// A coding was removed, so the original bytes would not compress further.
    pub was_coded: bool,
    /// Why the body may be incomplete.
    pub problem: Option<String>,
}

pub fn decode(headers: &HeaderMap, body: Bytes, limit: usize) -> Decoded {
    let listed = [
        "content-encoding",
        "transfer-encoding",
        "x-crawlhost-transfer-encoding",
    ]
    .into_iter();
    let values = listed
        .flat_map(|name| headers.get_all(name))
        .map(|value| value.as_bytes());
    let known = |name: &[u8]| {
        KNOWN
            .into_iter()
            .find(|known| name.trim_ascii().eq_ignore_ascii_case(known.as_bytes()))
    };
    let codings: Vec<_> = values
        .flat_map(|value| value.split(|byte| *byte == b','))
        .filter_map(known)
        .collect();
    let mut decoded = Decoded {
        body,
        was_coded: false,
        problem: None,
    };
    for (n, coding) in codings.into_iter().rev().enumerate() {
        let Some(decoder) = decoder(coding, &decoded.body) else {
            continue;
        };
        if n >= MAX_CODINGS {
            drop(decoder);
            decoded.problem = Some(format!(
                "the body has more than {MAX_CODINGS} content codings"
            ));
            break;
        }
        let mut output = Vec::new();
        let result = decoder.take(limit as u64 + 1).read_to_end(&mut output);
        let has_signature = decoded.body.starts_with(GZIP_MAGIC);
        if output.len() > limit {
            output.truncate(limit);
            decoded.problem =
                Some("the body unpacks to more than --max-size, and was read only that far".into());
        } else if result.is_err()
            && !has_signature
            && (output.is_empty() || looks_like_markup(&decoded.body))
        {
            // The label is wrong, as when a proxy unpacks a body and keeps the header.
            continue;
        } else if result.is_err() {
            decoded.problem = Some(format!("the body's {coding} data is damaged or incomplete"));
        }
        (decoded.body, decoded.was_coded) = (output.into(), true);
    }
    decoded
}

/// Reads member after member, and ignores whatever else follows, such as a newline or a cache's comment.
struct Gzip<'a>(GzDecoder<&'a [u8]>);

impl Read for Gzip<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let (size, rest) = (self.0.read(buffer)?, *self.0.get_ref());
            if size > 0 || buffer.is_empty() || !rest.starts_with(GZIP_MAGIC) {
                return Ok(size);
            }
            self.0 = GzDecoder::new(rest);
        }
    }
}

fn looks_like_markup(body: &[u8]) -> bool {
    body.trim_ascii_start().starts_with(b"<") && !body.iter().take(512).any(|byte| *byte < b'\t')
}

fn decoder<'a>(coding: &str, data: &'a [u8]) -> Option<Box<dyn Read + 'a>> {
    let is_zlib = matches!(data, [method, flags, ..] if method & 15 == 8 && u16::from_be_bytes([*method, *flags]) % 31 == 0);
    Some(match coding {
        _ if data.is_empty() => return None,
        // Servers mix these up, so the bytes decide.
        "gzip" | "x-gzip" | "deflate" if data.starts_with(GZIP_MAGIC) => {
            Box::new(Gzip(GzDecoder::new(data)))
        }
        "gzip" | "x-gzip" | "deflate" if is_zlib => Box::new(ZlibDecoder::new(data)),
        "deflate" => Box::new(DeflateDecoder::new(data)),
        // Outside RFC 7932, and the library would allocate a window of up to 1 GiB for it.
        "br" if data[0] & 0x7f == 0x11 => return None,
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
        let headers = [(
            http::header::CONTENT_ENCODING,
            coding.as_bytes().try_into().unwrap(),
        )]
        .into_iter()
        .collect();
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
            (
                "gzip",
                [gzip(PAGE), b"\n<!-- cached page -->".to_vec()].concat(),
            ),
            ("gzip, gzip", gzip(&gzip(PAGE))),
            ("gzip, gzip", gzip(PAGE)),
            ("gzip", [gzip(PAGE), b"\n".to_vec()].concat()),
            ("identity,, utf-8, é, gzip, chunked", gzip(PAGE)),
            ("gzip, gzip, gzip, gzip, gzip", gzip(PAGE)),
            ("deflate", zlib.clone()),
            ("gzip", zlib),
            (
                "deflate",
                all(DeflateEncoder::new(PAGE, Compression::fast())),
            ),
            ("br", uncompressed_brotli),
            ("zstd", zstd::encode_all(PAGE, 1).unwrap()),
        ] {
            assert_eq!(
                run(coding, &body),
                (PAGE.into(), false),
                "{coding} {body:?}"
            );
        }
        for coding in ["gzip", "deflate", "br", "zstd", "identity", "utf-8", "none"] {
            assert_eq!(run(coding, PAGE), (PAGE.into(), false), "{coding}");
        }
    }

    #[test]
    fn codings_beyond_the_limits_are_left_in_place() {
        let packed = (0..5).fold(PAGE.to_vec(), |body, _| gzip(&body));
        assert_eq!(
            run(&["gzip"; 5].join(","), &packed),
            (gzip(PAGE).into(), true)
        );
        let large_window = [b"\x11\x1e\x1c\x00\x04", PAGE, b"\x03"].concat();
        assert_eq!(run("br", &large_window).0, large_window);
    }

    #[test]
    fn a_bomb_or_a_torn_body_gives_what_it_can_and_says_so() {
        assert_eq!(
            run("gzip", &gzip(&[b' '; 1_000_000])),
            (vec![b' '; 1000].into(), true)
        );
        assert_eq!(
            run("gzip", &gzip(PAGE)[..gzip(PAGE).len() - 4]),
            (PAGE.into(), true)
        );
    }
}
