//! The syntax of one WARC 1.1 record.

use std::fmt::Display;
use std::io::Write;
use std::time::SystemTime;

use crawlhost_util::clock::timestamp;

pub const END: &[u8] = b"\r\n\r\n";

pub fn new_id() -> String {
    format!(
        "<{}>",
        uuid::Builder::from_random_bytes(fastrand::u128(..).to_le_bytes())
            .into_uuid()
            .urn()
    )
}

/// The form that other crawlers' indexes share.
pub fn digest_label(sha1: &[u8]) -> String {
    format!("sha1:{}", data_encoding::BASE32.encode(sha1))
}

/// A file's first record. `more` is whole lines of fields.
pub fn warcinfo(file_name: &str, more: &str) -> Vec<u8> {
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
        &[about.as_bytes(), more.as_bytes()],
    )
}

pub struct RecordBuilder(Vec<u8>);

impl RecordBuilder {
    pub fn new(kind: &str, id: &str, date: &str, block_size: usize) -> Self {
        let mut record = Self(Vec::with_capacity(block_size + 1024));
        record.0.extend_from_slice(b"WARC/1.1\r\n");
        record
            .field("WARC-Type", kind)
            .field("WARC-Record-ID", id)
            .field("WARC-Date", date);
        record
    }

    /// With the fields of another record, but for those that describe its block.
    pub fn like(record: &WarcRecord) -> Self {
        let lines = record
            .head
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with("Content-"));
        Self(
            lines
                .flat_map(|line| [line, "\r\n"])
                .collect::<String>()
                .into_bytes(),
        )
    }

    /// Control characters become spaces, so that no value can start another field.
    pub fn field(&mut self, name: &str, value: impl Display) -> &mut Self {
        self.0.extend_from_slice(name.as_bytes());
        self.0.extend_from_slice(b": ");
        let start = self.0.len();
        let _ = write!(self.0, "{value}");
        self.0[start..]
            .iter_mut()
            .for_each(|byte| *byte = if byte.is_ascii_control() { b' ' } else { *byte });
        self.0.extend_from_slice(b"\r\n");
        self
    }

    pub fn optional(&mut self, name: &str, value: Option<impl Display>) -> &mut Self {
        if let Some(value) = value {
            self.field(name, value)
        } else {
            self
        }
    }

    pub fn finish(self, content_type: &str, block: &[&[u8]]) -> Vec<u8> {
        let mut record = self.up_to_payload(content_type, block, 0);
        record.extend_from_slice(END);
        record
    }

    /// All but the last `payload` bytes of the block, and [`END`].
    pub fn up_to_payload(mut self, content_type: &str, block: &[&[u8]], payload: usize) -> Vec<u8> {
        self.field("Content-Type", content_type);
        self.field(
            "Content-Length",
            block.iter().map(|part| part.len()).sum::<usize>() + payload,
        );
        self.0.extend_from_slice(b"\r\n");
        block.iter().for_each(|part| self.0.extend_from_slice(part));
        self.0
    }
}

#[derive(Clone)]
pub struct WarcRecord {
    head: String,
    pub block: Vec<u8>,
}

impl WarcRecord {
    pub fn parse(mut data: Vec<u8>) -> Option<Self> {
        let block_start = memchr::memmem::find(&data, b"\r\n\r\n")? + 4;
        let head = String::from_utf8(data.drain(..block_start).collect()).ok()?;
        let mut record = Self { head, block: data };
        let length: usize = record.field("Content-Length")?.parse().ok()?;
        let whole = record.head.starts_with("WARC/1.") && record.block.get(length..) == Some(END);
        record.block.truncate(length);
        whole.then_some(record)
    }

    pub fn field(&self, name: &str) -> Option<&str> {
        self.fields(name).next()
    }

    pub fn fields<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.head
            .lines()
            .filter_map(move |line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    pub fn is(&self, kind: &str) -> bool {
        self.field("WARC-Type") == Some(kind)
    }
}
