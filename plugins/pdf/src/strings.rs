//! Decodes the strings that lie outside page contents, such as the title.

/// PDFDocEncoding from 0x80 to 0xA0. Elsewhere its printable characters are those of Latin-1.
const UPPER: &str = "•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž\u{fffd}€";

pub fn decode(bytes: &[u8]) -> String {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(
            &bytes
                .as_chunks()
                .0
                .iter()
                .copied()
                .map(unit)
                .collect::<Vec<_>>(),
        )
    };
    let character = |&byte: &u8| {
        byte.checked_sub(0x80)
            .and_then(|at| UPPER.chars().nth(at.into()))
            .unwrap_or(byte.into())
    };
    let text = match bytes {
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] => String::from_utf8_lossy(rest).into(),
        _ => bytes.iter().map(character).collect(),
    };
    text.replace('\0', "")
}

/// A URI should be ASCII. One that is not is most often UTF-8 without a mark.
pub fn decode_uri(bytes: &[u8]) -> String {
    str::from_utf8(bytes)
        .map_or_else(|_| decode(bytes), String::from)
        .trim()
        .into()
}
