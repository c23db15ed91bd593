//! Decodes the strings that lie outside page contents, such as the title.

/// PDFDocEncoding from 0x80 to 0xA0. Elsewhere its printable characters are those of Latin-1.
const PDF_DOC_FROM_0X80: &str = "•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž\u{fffd}€";

/// Decodes a text string by its byte order mark, or as PDFDocEncoding if it has none.
pub fn decode(bytes: &[u8]) -> String {
    let text = match bytes {
        [0xfe, 0xff, rest @ ..] => decode_utf16(rest, u16::from_be_bytes),
        [0xff, 0xfe, rest @ ..] => decode_utf16(rest, u16::from_le_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] => String::from_utf8_lossy(rest).into(),
        _ => bytes.iter().copied().map(pdf_doc_character).collect(),
    };
    text.replace('\0', "")
}

/// Decodes and trims a URI. It should be ASCII, and one that is not is most often UTF-8 without a
/// byte order mark.
pub fn decode_uri(bytes: &[u8]) -> String {
    match str::from_utf8(bytes) {
        Ok(uri) => uri.trim().into(),
        Err(_) => decode(bytes).trim().into(),
    }
}

fn decode_utf16(bytes: &[u8], to_unit: fn([u8; 2]) -> u16) -> String {
    let (pairs, _) = bytes.as_chunks();
    let units: Vec<u16> = pairs.iter().copied().map(to_unit).collect();
    String::from_utf16_lossy(&units)
}

fn pdf_doc_character(byte: u8) -> char {
    byte.checked_sub(0x80)
        .and_then(|index| PDF_DOC_FROM_0X80.chars().nth(index.into()))
        .unwrap_or(byte.into())
}
