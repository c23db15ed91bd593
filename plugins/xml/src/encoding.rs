//! Finds a document's encoding, and decodes the bytes that the host cannot.

use std::borrow::Cow;

use quick_xml::Reader;
use quick_xml::events::Event;

/// The label in a leading `<?xml encoding="..."?>`.
pub fn declared_encoding(head: &[u8]) -> Option<String> {
    let head = String::from_utf8_lossy(head);
    let mut reader = Reader::from_str(head.trim_ascii_start());
    let Ok(Event::Decl(declaration)) = reader.read_event() else {
        return None;
    };
    let label = declaration.encoding()?.ok()?;
    Some(label.into())
}

/// Decodes bytes that the host cannot: as UTF-16 after its byte order mark, and else as UTF-8.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    match bytes {
        [0xff, 0xfe, rest @ ..] => decode_utf16(rest, u16::from_le_bytes).into(),
        [0xfe, 0xff, rest @ ..] => decode_utf16(rest, u16::from_be_bytes).into(),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest),
    }
}

fn decode_utf16(bytes: &[u8], to_unit: fn([u8; 2]) -> u16) -> String {
    let (pairs, _) = bytes.as_chunks();
    char::decode_utf16(pairs.iter().copied().map(to_unit))
        .map(|character| character.unwrap_or(char::REPLACEMENT_CHARACTER))
        .collect()
}
