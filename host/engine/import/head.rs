//! The head of a WARC record or of an HTTP message, read as leniently as old tools and servers need.

use bytes::Bytes;

/// No head is longer, and so none has more fields than a header map can hold.
pub const MAX_HEAD_BYTES: usize = 256 << 10;
const MAX_FIELDS: usize = 1000;

#[derive(Default)]
pub struct Head {
    pub first_line: Vec<u8>,
    pub fields: Vec<(Vec<u8>, Vec<u8>)>,
}

impl Head {
    /// Splits a message at its first empty line. Without one, all of it is the head.
    pub fn split(message: &Bytes) -> (Self, Bytes) {
        let mut head = Self::default();
        let mut len = 0;
        let start = &message[..message.len().min(MAX_HEAD_BYTES)];
        for line in start.split_inclusive(|byte| *byte == b'\n') {
            len += line.len();
            if head.first_line.is_empty() {
                head.first_line = line.trim_ascii().into();
            } else if matches!(line, b"\r\n" | b"\n") {
                break;
            } else if head.fields.len() < MAX_FIELDS {
                head.add_line(line);
            }
        }
        (head, message.slice(len..))
    }

    fn add_line(&mut self, line: &[u8]) {
        if let ([b' ' | b'\t', ..], Some((_, value))) = (line, self.fields.last_mut()) {
            if !value.is_empty() {
                value.push(b' ');
            }
            value.extend_from_slice(line.trim_ascii());
        } else if let Some(colon) = memchr::memchr(b':', line) {
            let (name, value) = (line[..colon].trim_ascii(), line[colon + 1..].trim_ascii());
            self.fields.push((name.to_ascii_lowercase(), value.into()));
        }
    }

    /// `name` must be in lower case, here and below.
    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a [u8]> {
        let fields = self.fields.iter();
        fields.filter_map(move |(own, value)| (own == name.as_bytes()).then_some(value.as_slice()))
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        str::from_utf8(self.all(name).next()?).ok()
    }
}
