//! Removes content codings, up to a size limit, and tolerates what browsers tolerate.

use std::io::{self, Read};

use bytes::Bytes;
use flate2::bufread::{DeflateDecoder, GzDecoder, ZlibDecoder};
use http::HeaderMap;

/// The value of our `Accept-Encoding`. It leaves out zstd, which replay tools cannot read, though
/// that is still decoded if a server sends it unasked.
pub const ACCEPTED: &str = "gzip, deflate, br";
const KNOWN: [&str; 5] = ["gzip", "x-gzip", "deflate", "br", "zstd"];
const MAX_CODINGS: usize = 4;
/// A buffer is made for a stated size only up to this multiple of the packed one, so that a lie
/// costs little.
const MAX_TRUSTED_RATIO: usize = 32;
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

/// A body without its content codings.
pub struct Decoded {
    pub body: Bytes,
    /// True if a coding was removed, which means that the original bytes would not compress
    /// further.
    pub was_coded: bool,
    /// Why the body may be incomplete.
    pub problem: Option<String>,
}

/// Removes the codings that the headers list from `body`, keeping at most `limit` bytes of output.
pub fn decode(headers: &HeaderMap, body: Bytes, limit: usize) -> Decoded {
    let mut decoded = Decoded {
        body,
        was_coded: false,
        problem: None,
    };
    for (index, coding) in listed_codings(headers).into_iter().rev().enumerate() {
        let Some(decoder) = decoder(coding, &decoded.body) else {
            continue;
        };
        if index >= MAX_CODINGS {
            decoded.problem = Some(format!(
                "the body has more than {MAX_CODINGS} content codings"
            ));
            break;
        }
        let (mut output, is_damaged) = gunzip_at_once(coding, &decoded.body, limit).map_or_else(
            move || read_up_to(decoder, limit as u64 + 1),
            |whole| (whole, false),
        );
        if output.len() > limit {
            output.truncate(limit);
            decoded.problem =
                Some("the body unpacks to more than --max-size, and was read only that far".into());
        } else if is_damaged {
            // The label may be wrong, as when a proxy unpacks a body and keeps the header.
            let is_mislabelled = !decoded.body.starts_with(GZIP_MAGIC)
                && (output.is_empty() || looks_like_markup(&decoded.body));
            if is_mislabelled {
                continue;
            }
            decoded.problem = Some(format!("the body's {coding} data is damaged or incomplete"));
        }
        decoded.body = output.into();
        decoded.was_coded = true;
    }
    decoded
}

/// Returns at most `max_bytes` of a reader's output, and whether it failed after that much.
fn read_up_to(reader: impl Read, max_bytes: u64) -> (Vec<u8>, bool) {
    let mut output = Vec::new();
    let has_failed = reader.take(max_bytes).read_to_end(&mut output).is_err();
    (output, has_failed)
}

/// Unpacks gzip into a buffer of the size that its trailer states, which saves a fifth of the time.
/// Returns `None` for anything but whole data of that size, since one large read that fails would
/// lose all that came before the damage.
fn gunzip_at_once(coding: &str, data: &[u8], limit: usize) -> Option<Vec<u8>> {
    let size = u32::from_le_bytes(*data.last_chunk()?) as usize;
    if coding != "gzip" || size > limit || size / MAX_TRUSTED_RATIO > data.len() {
        return None;
    }
    let mut output = vec![0; size];
    let mut reader = Gzip(GzDecoder::new(data));
    reader.read_exact(&mut output).ok()?;
    // This read also checks the checksum.
    (reader.read(&mut [0]).ok()? == 0).then_some(output)
}

/// Returns the known codings that the headers list, in the order that they were applied.
fn listed_codings(headers: &HeaderMap) -> Vec<&'static str> {
    let known = |name: &[u8]| {
        let name = name.trim_ascii();
        KNOWN
            .into_iter()
            .find(|known| name.eq_ignore_ascii_case(known.as_bytes()))
    };
    [
        "content-encoding",
        "transfer-encoding",
        "x-crawlhost-transfer-encoding",
    ]
    .into_iter()
    .flat_map(|name| headers.get_all(name))
    .flat_map(|value| value.as_bytes().split(|byte| *byte == b','))
    .filter_map(known)
    .collect()
}

/// A gzip reader that reads member after member, and ignores whatever else follows, such as a
/// newline or a cache's comment.
struct Gzip<'a>(GzDecoder<&'a [u8]>);

impl Read for Gzip<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let size = self.0.read(buffer)?;
            let rest = *self.0.get_ref();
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

fn has_zlib_header(data: &[u8]) -> bool {
    let &[method, flags, ..] = data else {
        return false;
    };
    method & 15 == 8 && u16::from_be_bytes([method, flags]).is_multiple_of(31)
}

/// Returns a reader that removes `coding` from `data`, or `None` if the data should be left as it
/// is.
fn decoder<'a>(coding: &str, data: &'a [u8]) -> Option<Box<dyn Read + 'a>> {
    if data.is_empty() {
        return None;
    }
    Some(match coding {
        // Servers mix these up, so the bytes decide.
        "gzip" | "x-gzip" | "deflate" if data.starts_with(GZIP_MAGIC) => {
            Box::new(Gzip(GzDecoder::new(data)))
        }
        "gzip" | "x-gzip" | "deflate" if has_zlib_header(data) => Box::new(ZlibDecoder::new(data)),
        "deflate" => Box::new(DeflateDecoder::new(data)),
        // Large-window Brotli is outside RFC 7932, and the library would allocate up to 1 GiB for
        // it.
        "br" if data[0] & 0x7f == 0x11 => return None,
        "br" => Box::new(brotli_decompressor::Decompressor::new(data, 32 << 10)),
        "zstd" => {
            let mut zstd = zstd::Decoder::with_buffer(data).ok()?;
            // This is RFC 9659's limit. Without one, a few bytes could make us allocate a huge
            // window.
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
    fn the_size_in_a_gzip_trailer_is_only_a_hint() {
        let packed = gzip(PAGE);
        assert_eq!(gunzip_at_once("gzip", &packed, 1000).unwrap(), PAGE);
        for size in [0, 7, 9, 500, u32::MAX] {
            let appended = [&packed[..], &size.to_le_bytes()].concat();
            assert_eq!(run("gzip", &appended), (PAGE.into(), false), "{size}");
            let replaced = [&packed[..packed.len() - 4], &size.to_le_bytes()].concat();
            assert_eq!(run("gzip", &replaced), (PAGE.into(), true), "{size}");
        }
        let mut wrong_checksum = packed.clone();
        wrong_checksum[packed.len() - 8] ^= 1;
        assert_eq!(run("gzip", &wrong_checksum), (PAGE.into(), true));
    }

    #[test]
    fn torn_brotli_gives_what_it_can_and_says_so() {
        let torn = [b"\x8b\x03\x80", &PAGE[..6]].concat();
        assert_eq!(run("br", &torn), (PAGE[..6].into(), true));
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
