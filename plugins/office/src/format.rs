//! The media types that are read, and how to tell them from a file's bytes.

use std::io::Read;

use flate2::bufread::DeflateDecoder;

use crate::package::Package;

const DOCX: &str = "application/vnd.openxmlformats-officedocument.wordprocessingml.document";
const XLSX: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
const PPTX: &str = "application/vnd.openxmlformats-officedocument.presentationml.presentation";
const PPSX: &str = "application/vnd.openxmlformats-officedocument.presentationml.slideshow";

/// Each type, with its extension.
pub const TYPES: [(&str, &str); 11] = [
    (DOCX, "docx"),
    (XLSX, "xlsx"),
    (PPTX, "pptx"),
    (PPSX, "ppsx"),
    ("application/vnd.ms-word.document.macroenabled.12", "docm"),
    ("application/vnd.ms-excel.sheet.macroenabled.12", "xlsm"),
    (
        "application/vnd.ms-powerpoint.presentation.macroenabled.12",
        "pptm",
    ),
    ("application/vnd.oasis.opendocument.text", "odt"),
    ("application/vnd.oasis.opendocument.spreadsheet", "ods"),
    ("application/vnd.oasis.opendocument.presentation", "odp"),
    ("application/epub+zip", "epub"),
];
/// What a server that looks only at the first bytes calls any of them.
pub const ZIP_TYPES: [&str; 2] = ["application/zip", "application/x-zip-compressed"];

const MAX_UNPACKED_HEAD_BYTES: u64 = 16 << 10;
const ENTRY_SIGNATURE: &[u8] = b"PK\x03\x04";
const ENTRY_HEADER_BYTES: usize = 30;

pub enum Format {
    Ooxml,
    Odf,
    Epub,
}

pub fn detect(package: &Package) -> Option<Format> {
    if package.has("_rels/.rels") {
        Some(Format::Ooxml)
    } else if package.has("META-INF/container.xml") {
        Some(Format::Epub)
    } else {
        // A file that is encrypted as a whole has only the second.
        let parts = ["content.xml", "META-INF/manifest.xml"];
        parts
            .iter()
            .any(|part| package.has(part))
            .then_some(Format::Odf)
    }
}

/// Whether an archive says what it holds, as every document does.
pub fn declares_type(package: &Package) -> bool {
    package.has("mimetype") || package.has("[Content_Types].xml")
}

/// The type that the first entries of an archive prove. Many files have the telling ones later, so
/// any other archive is claimed too, to be judged by its directory.
pub fn sniff(head: &[u8]) -> Option<&'static str> {
    if !head.starts_with(ENTRY_SIGNATURE) {
        return None;
    }
    // A header need not give its entry's size, so the next one has to be searched for.
    (0..head.len())
        .filter(|&at| head[at..].starts_with(ENTRY_SIGNATURE))
        .find_map(|at| sniff_entry(&head[at..]))
        .or(Some(ZIP_TYPES[0]))
}

fn sniff_entry(entry: &[u8]) -> Option<&'static str> {
    let (header, rest) = entry.split_at_checked(ENTRY_HEADER_BYTES)?;
    let field = |at: usize| usize::from(u16::from_le_bytes([header[at], header[at + 1]]));
    let (is_stored, name_length, extra_length) = (field(8) == 0, field(26), field(28));
    let (name, rest) = rest.split_at_checked(name_length)?;
    let content = || {
        let packed = rest.get(extra_length..).unwrap_or_default();
        if is_stored {
            return String::from_utf8_lossy(packed).into_owned();
        }
        let mut bytes = Vec::new();
        // The head ends early, and what was inflated until then is enough.
        let _ = DeflateDecoder::new(packed)
            .take(MAX_UNPACKED_HEAD_BYTES)
            .read_to_end(&mut bytes);
        String::from_utf8_lossy(&bytes).into_owned()
    };
    let folders = [("word/", DOCX), ("ppt/", PPTX), ("xl/", XLSX)];
    match name {
        b"mimetype" => {
            let content = content();
            let mut types = TYPES.into_iter().map(|(mime, _)| mime);
            types.find(|mime| content.starts_with(mime))
        }
        // Word pads these two, so that no other entry starts within the head.
        b"[Content_Types].xml" | b"_rels/.rels" => {
            let content = content();
            let is_named = |folder| {
                content.contains(&format!("\"{folder}"))
                    || content.contains(&format!("\"/{folder}"))
            };
            let found = folders.into_iter().find(|(folder, _)| is_named(*folder));
            found.map(|(_, mime)| mime)
        }
        _ => folders
            .into_iter()
            .find(|(folder, _)| name.starts_with(folder.as_bytes()))
            .filter(|_| name.ends_with(b".xml") || name.ends_with(b".rels"))
            .map(|(_, mime)| mime),
    }
}
