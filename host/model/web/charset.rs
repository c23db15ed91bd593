//! Decodes bytes to text, choosing the encoding as HTML's sniffing algorithm does.

use std::borrow::Cow;

use encoding_rs::{Encoding, ISO_2022_JP, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252, X_USER_DEFINED};

/// How much text the detector is given. It is slow, and has decided long before this.
const DETECTION_BYTES: usize = 64 << 10;

/// Decodes a body, and returns the text and the encoding that was used. `header` is the charset in
/// `Content-Type`, and `declared` is the one in the document.
pub fn decode<'a>(
    body: &'a [u8],
    header: Option<&str>,
    declared: Option<&str>,
) -> (Cow<'a, str>, &'static Encoding) {
    let for_label = |label: Option<&str>| Encoding::for_label(label?.as_bytes());
    let declared = for_label(declared).map(|encoding| {
        if encoding == X_USER_DEFINED {
            WINDOWS_1252
        } else {
            // A document whose declaration could be read as ASCII is not UTF-16, whatever it says.
            encoding.output_encoding()
        }
    });
    let encoding = for_label(header)
        .or(declared)
        .unwrap_or_else(|| guess(body));
    // `decode` lets a byte order mark override that choice.
    let (text, used, _) = encoding.decode(body);
    (text, used)
}

fn guess(body: &[u8]) -> &'static Encoding {
    // UTF-16 markup and ISO-2022-JP would pass for UTF-8, so they are checked first.
    match body {
        [b'<', 0, 1..=127, 0, ..] => return UTF_16LE,
        [0, b'<', 0, 1..=127, ..] => return UTF_16BE,
        _ => {}
    }
    if memchr::memmem::find(body, b"\x1b$B").is_some() && body.is_ascii() {
        return ISO_2022_JP;
    }
    if looks_like_utf8(body) {
        return UTF_8;
    }
    let start = Encoding::ascii_valid_up_to(body).saturating_sub(64);
    let end = body.len().min(start + DETECTION_BYTES);
    let mut detector = chardetng::EncodingDetector::new();
    detector.feed(&body[start..end], end == body.len());
    detector.guess(None, false)
}

fn looks_like_utf8(body: &[u8]) -> bool {
    let Err(error) = str::from_utf8(body) else {
        return true;
    };
    // A truncated body may end within a character. That is forgiven after other multi-byte ones.
    let ends_within_character = error.error_len().is_none();
    ends_within_character && !body[..error.valid_up_to()].is_ascii()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mark_beats_the_header_which_beats_the_document() {
        assert_eq!(decode(b"\xff\xfe\xe9\0", Some("latin1"), None).0, "é");
        assert_eq!(
            decode(b"\xe4\xe0", Some("Windows-1251"), Some("utf-8")).0,
            "да"
        );
        assert_eq!(
            decode(b"\xe4\xe0", Some("nonsense"), Some("cp1251")).0,
            "да"
        );
        assert_eq!(decode("é".as_bytes(), None, Some("utf-16")).0, "é");
    }

    #[test]
    fn encodings_that_look_like_ascii_are_noticed() {
        let page = "<?xml version='1.0'?><a href='/次'>下</a>";
        for unit in [u16::to_le_bytes, u16::to_be_bytes] {
            assert_eq!(
                decode(
                    &page.encode_utf16().flat_map(unit).collect::<Vec<_>>(),
                    None,
                    None
                )
                .0,
                page
            );
        }
        assert_eq!(decode(&ISO_2022_JP.encode(page).0, None, None).0, page);
    }

    #[test]
    fn unlabelled_text_is_guessed() {
        let russian = "Съешь же ещё этих мягких французских булок, да выпей чаю";
        assert_eq!(
            decode(&encoding_rs::WINDOWS_1251.encode(russian).0, None, None).0,
            russian
        );
        assert_eq!(
            decode(b"un caf\xe9 cr\xe8me", None, None).0,
            "un café crème"
        );
        assert_eq!(decode(&"né à".as_bytes()[..5], None, None).0, "né \u{fffd}");
    }
}
