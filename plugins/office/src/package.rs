//! Reads the XML parts of a ZIP archive, within a budget of unpacked bytes.
//!
//! A part that is damaged or over the budget gives what comes before that point. The first such
//! problem is kept, to be the file's error.

use std::collections::HashMap;
use std::io::{self, Cursor, Read};

use flate2::CrcReader;
use flate2::read::DeflateDecoder;
use percent_encoding::percent_decode_str;
use zip::{CompressionMethod, ZipArchive};

use crate::xml::Tree;

/// The time for a call grows with the size of the file, and so does the budget.
const BASE_BUDGET: usize = 16 << 20;
const BUDGET_PER_BYTE: usize = 24;
/// A part is held whole, beside its tree.
const MAX_PART_BYTES: usize = 64 << 20;
/// What reading a part costs at least, since a file may name an empty one over and over.
const MIN_PART_COST: usize = 4 << 10;
/// Decoding makes a copy of up to three times the size.
const MAX_DECODED_BYTES: usize = 16 << 20;

pub const NEEDS_PASSWORD: &str = "the file needs a password";
pub const NO_DOCUMENT: &str = "the archive holds no document that can be read";
const COMPOUND_FILE_SIGNATURE: &[u8] = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1";

pub struct Package {
    archive: ZipArchive<Cursor<Vec<u8>>>,
    /// The index of each entry, by [`key`].
    entries: HashMap<String, usize>,
    budget: usize,
    spent: usize,
    problem: Option<String>,
}

impl Package {
    pub fn open(bytes: Vec<u8>) -> Result<Self, &'static str> {
        if bytes.starts_with(COMPOUND_FILE_SIGNATURE) {
            return Err(compound_file_problem(&bytes));
        }
        let problem = if bytes.starts_with(b"PK") {
            "the file is damaged or cut short"
        } else {
            "the file is not an office document or an e-book"
        };
        let budget = BASE_BUDGET.saturating_add(bytes.len().saturating_mul(BUDGET_PER_BYTE));
        let archive = ZipArchive::new(Cursor::new(bytes)).map_err(|_| problem)?;
        let entries = (0..archive.len())
            .filter_map(|index| Some((key(archive.name_for_index(index)?), index)))
            .collect();
        Ok(Self {
            archive,
            entries,
            budget,
            spent: 0,
            problem: None,
        })
    }

    pub fn has(&self, path: &str) -> bool {
        self.entries.contains_key(&key(path))
    }

    /// Whether the budget has run out, which is then among the problems.
    pub fn is_spent(&self) -> bool {
        self.spent >= self.budget && self.problem.is_some()
    }

    /// Records what is wrong with the file, unless something else already is.
    pub fn fail(&mut self, problem: impl Into<String>) {
        self.problem.get_or_insert_with(|| problem.into());
    }

    pub fn problem(&self) -> Option<String> {
        self.problem.clone()
    }

    /// Reads a part that the document cannot do without.
    pub fn required(&mut self, path: &str) -> Option<Tree> {
        if !self.has(path) {
            self.fail(format!("the file is damaged: {} is missing", shown(path)));
        }
        self.optional(path)
    }

    pub fn optional(&mut self, path: &str) -> Option<Tree> {
        let index = *self.entries.get(&key(path))?;
        let limit = self.budget.saturating_sub(self.spent).min(MAX_PART_BYTES);
        let name = shown(path);
        let mut bytes = Vec::new();
        if limit > 0
            && let Err(cause) = self.unpack(index, limit, &mut bytes)
        {
            self.fail(format!("{name} cannot be unpacked: {cause}"));
        }
        self.spent = self.spent.saturating_add(bytes.len().max(MIN_PART_COST));
        if bytes.len() == MAX_PART_BYTES {
            let limit = MAX_PART_BYTES >> 20;
            self.fail(format!("{name} unpacks to over {limit} MiB, and was cut"));
        } else if bytes.len() == limit {
            let limit = self.budget >> 20;
            self.fail(format!(
                "the file unpacks to over {limit} MiB, and was cut in {name}"
            ));
        }
        let (tree, problem) = Tree::parse(decode(bytes));
        if let Some(problem) = problem {
            self.fail(format!("{name} cannot be read to its end: {problem}"));
        }
        tree
    }

    fn unpack(&mut self, index: usize, limit: usize, bytes: &mut Vec<u8>) -> io::Result<()> {
        let entry = self.archive.by_index_raw(index)?;
        if entry.encrypted() {
            return Err(io::Error::other(NEEDS_PASSWORD));
        }
        // An entry cannot outgrow the size that it declares, so the buffer never has to move.
        let (size, checksum) = (entry.size().min(limit as u64), entry.crc32());
        bytes.reserve_exact(size as usize);
        let reader: Box<dyn Read> = match entry.compression() {
            CompressionMethod::STORE => Box::new(entry),
            CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(entry)),
            _ => return Err(io::Error::other("its compression is not Deflate")),
        };
        let mut reader = CrcReader::new(reader.take(size));
        reader.read_to_end(bytes)?;
        if bytes.len() < limit && reader.crc().sum() != checksum {
            return Err(io::Error::other("its checksum is wrong"));
        }
        Ok(())
    }
}

/// The path of the part that a reference in the part `base` names.
pub fn resolve(base: &str, reference: &str) -> String {
    const ROOT: &str = "zip://package/";
    let base = base.replace('%', "%25");
    let url = crawlhost_href::absolute(&[ROOT, &base].concat(), reference);
    let path = url.strip_prefix(ROOT).unwrap_or(&url);
    percent_decode_str(path).decode_utf8_lossy().into_owned()
}

/// Writers differ in the case, the slashes and the escapes of one name.
fn key(path: &str) -> String {
    let path = percent_decode_str(path).decode_utf8_lossy();
    path.to_lowercase().replace('\\', "/")
}

/// A path, at a length that suits a message.
fn shown(path: &str) -> &str {
    &path[..path.floor_char_boundary(100)]
}

fn decode(bytes: Vec<u8>) -> String {
    let mut text = String::from_utf8(bytes).unwrap_or_else(|error| {
        let valid = error.utf8_error().valid_up_to();
        let mut bytes = error.into_bytes();
        if bytes.len() <= MAX_DECODED_BYTES {
            return crawlhost_xml::decode(&bytes).into_owned();
        }
        bytes.truncate(valid);
        String::from_utf8(bytes).unwrap_or_default()
    });
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    text
}

/// Microsoft Office keeps both encrypted files and its binary formats in this older container.
fn compound_file_problem(bytes: &[u8]) -> &'static str {
    let stream_name = "EncryptedPackage".encode_utf16();
    let stream_name: Vec<_> = stream_name.flat_map(u16::to_le_bytes).collect();
    // Each entry of the container's directory starts with its name.
    if bytes
        .chunks(128)
        .any(|entry| entry.starts_with(&stream_name))
    {
        NEEDS_PASSWORD
    } else {
        "the file is in a binary format (DOC, XLS or PPT), which is not read"
    }
}
