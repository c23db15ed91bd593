//! The syntax of one WARC 1.1 record.

use std::fmt::Display;
use std::io::Write;
use std::time::SystemTime;

use crawlhost_util::clock::timestamp;

use crate::digest::digest;

/// The bytes that end every record.
pub const END: &[u8] = b"\r\n\r\n";

/// Returns a random value for `WARC-Record-ID`.
pub fn new_id() -> String {
    let uuid = uuid::Builder::from_random_bytes(fastrand::u128(..).to_le_bytes()).into_uuid();
    format!("<{}>", uuid.urn())
}

/// Formats a SHA-1 digest in base 32, as other crawlers' indexes do.
pub fn digest_label(sha1: &[u8]) -> String {
    format!("sha1:{}", data_encoding::BASE32.encode(sha1))
}

/// Hashes bytes, and returns their digest as a record would state it.
pub fn sha1_label(bytes: &[u8]) -> String {
    digest_label(&digest(bytes))
}

/// Builds a file's first record. `extra_fields` is whole lines to add to its block.
pub fn warcinfo(file_name: &str, extra_fields: &str) -> Vec<u8> {
    let about = concat!(
        "software: crawlhost/",
        env!("CARGO_PKG_VERSION"),
        "\r\nformat: WARC File Format 1.1\r\n"
    );
    let mut record = RecordBuilder::new(
        "warcinfo",
        &new_id(),
        &timestamp(SystemTime::now()),
        about.len(),
    );
    record.field("WARC-Filename", file_name);
    record.finish(
        "application/warc-fields",
        &[about.as_bytes(), extra_fields.as_bytes()],
    )
}

/// Writes a record, one header field at a time.
pub struct RecordBuilder(Vec<u8>);

impl RecordBuilder {
    /// Starts a record with the mandatory fields. `block_size` is only a hint for allocation.
    pub fn new(kind: &str, id: &str, date: &str, block_size: usize) -> Self {
        let mut record = Self(Vec::with_capacity(block_size + 1024));
        record.0.extend_from_slice(b"WARC/1.1\r\n");
        record
            .field("WARC-Type", kind)
            .field("WARC-Record-ID", id)
            .field("WARC-Date", date);
        record
    }

    /// Starts a record with the fields of another, except for those that describe its block.
    pub fn with_fields_of(record: &WarcRecord) -> Self {
        let mut head = Vec::new();
        for line in record.head.lines() {
            if !line.is_empty() && !line.starts_with("Content-") {
                head.extend_from_slice(line.as_bytes());
                head.extend_from_slice(b"\r\n");
            }
        }
        Self(head)
    }

    /// Adds a field. Control characters become spaces, so that no value can start another field.
    pub fn field(&mut self, name: &str, value: impl Display) -> &mut Self {
        self.0.extend_from_slice(name.as_bytes());
        self.0.extend_from_slice(b": ");
        let start = self.0.len();
        let _ = write!(self.0, "{value}");
        for byte in &mut self.0[start..] {
            *byte = if byte.is_ascii_control() { b' ' } else { *byte };
        }
        self.0.extend_from_slice(b"\r\n");
        self
    }

    /// Adds a field if it has a value.
    pub fn optional(&mut self, name: &str, value: Option<impl Display>) -> &mut Self {
        if let Some(value) = value {
            self.field(name, value);
        }
        self
    }

    /// Adds a field with the value `true` if `is_set`.
    pub fn flag(&mut self, name: &str, is_set: bool) -> &mut Self {
        if is_set {
            self.field(name, true);
        }
        self
    }

    /// Returns the whole record, with the parts of `block` joined as its block.
    pub fn finish(self, content_type: &str, block: &[&[u8]]) -> Vec<u8> {
        let mut record = self.up_to_payload(content_type, block, 0);
        record.extend_from_slice(END);
        record
    }

    /// Returns the record up to its payload. The caller appends `payload_len` bytes and [`END`].
    pub fn up_to_payload(
        mut self,
        content_type: &str,
        block: &[&[u8]],
        payload_len: usize,
    ) -> Vec<u8> {
        let block_len: usize = block.iter().map(|part| part.len()).sum();
        self.field("Content-Type", content_type);
        self.field("Content-Length", block_len + payload_len);
        self.0.extend_from_slice(b"\r\n");
        for part in block {
            self.0.extend_from_slice(part);
        }
        self.0
    }
}

/// A parsed record.
#[derive(Clone)]
pub struct WarcRecord {
    head: String,
    pub block: Vec<u8>,
}

impl WarcRecord {
    /// Parses exactly one record. Returns `None` if it is malformed or incomplete.
    pub fn parse(mut data: Vec<u8>) -> Option<Self> {
        let block_start = memchr::memmem::find(&data, b"\r\n\r\n")? + 4;
        let head = String::from_utf8(data.drain(..block_start).collect()).ok()?;
        let mut record = Self { head, block: data };
        let length: usize = record.field("Content-Length")?.parse().ok()?;
        if !record.head.starts_with("WARC/1.") || record.block.get(length..) != Some(END) {
            return None;
        }
        record.block.truncate(length);
        Some(record)
    }

    /// Returns the first value of a header field. The name is case-sensitive.
    pub fn field(&self, name: &str) -> Option<&str> {
        self.fields(name).next()
    }

    pub fn fields<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.head
            .lines()
            .filter_map(move |line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    pub fn has_type(&self, kind: &str) -> bool {
        self.field("WARC-Type") == Some(kind)
    }
}
