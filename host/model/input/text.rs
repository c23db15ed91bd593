//! Lines of text from a file of unknown encoding and line endings, in constant memory.

use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::Path;

use anyhow::{Result, bail};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// The rest of a longer line is dropped. It is far too long for a URL either way.
const MAX_LINE_BYTES: usize = 1 << 20;

pub struct Lines {
    input: BufReader<Box<dyn Read>>,
    after_cr: bool,
}

impl Lines {
    /// `-` is standard input.
    pub fn open(path: &Path) -> Result<Self> {
        let mut source: Box<dyn Read> = if path.as_os_str() == "-" {
            Box::new(std::io::stdin())
        } else {
            Box::new(std::fs::File::open(path)?)
        };
        let mut head = Vec::new();
        (&mut source).take(8).read_to_end(&mut head)?;
        let encoding = match head.as_slice() {
            [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                bail!("it is a workbook or an archive; save it as CSV")
            }
            [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] => {
                bail!("it is compressed; unpack it first")
            }
            [b'{', b'\\', b'r', b't', b'f', ..] => bail!("it is rich text; save it as plain text"),
            [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
                bail!("it is in UTF-32; save it as UTF-8")
            }
            [1..=255, 0, 1..=255, 0, ..] => Some(UTF_16LE),
            [0, 1..=255, 0, 1..=255, ..] => Some(UTF_16BE),
            head => Encoding::for_bom(head).map(|(encoding, _)| encoding),
        };
        let mut decoder = DecodeReaderBytesBuilder::new();
        let decoded = decoder
            .encoding(encoding)
            .bom_override(true)
            .build(Cursor::new(head).chain(source));
        Ok(Self {
            input: BufReader::with_capacity(64 << 10, Box::new(decoded)),
            after_cr: false,
        })
    }

    pub fn next(&mut self) -> Result<Option<String>> {
        let mut line = Vec::new();
        loop {
            let buffer = self.input.fill_buf()?;
            if buffer.is_empty() {
                return Ok((!line.is_empty()).then(|| decode(line)));
            }
            let start = usize::from(std::mem::take(&mut self.after_cr) && buffer[0] == b'\n');
            let end = memchr::memchr2(b'\n', b'\r', &buffer[start..]).map(|length| start + length);
            let text = &buffer[start..end.unwrap_or(buffer.len())];
            line.extend_from_slice(&text[..text.len().min(MAX_LINE_BYTES - line.len())]);
            self.after_cr = end.is_some_and(|end| buffer[end] == b'\r');
            let used = end.map_or(buffer.len(), |end| end + 1);
            self.input.consume(used);
            if end.is_some() {
                return Ok(Some(decode(line)));
            }
        }
    }
}

/// What is not UTF-8 is taken to be from a Western Windows program.
fn decode(line: Vec<u8>) -> String {
    let line = String::from_utf8(line)
        .unwrap_or_else(|error| WINDOWS_1252.decode(error.as_bytes()).0.into_owned());
    // Joining files leaves byte order marks between them, and DOS ends one with Ctrl-Z.
    if line.starts_with(['\u{feff}', '\x1a']) {
        line.trim_start_matches(['\u{feff}', '\x1a']).into()
    } else {
        line
    }
}

/// A whole small file, with `\n` after each line.
pub fn read_text(path: &Path) -> Result<String> {
    let (mut lines, mut text) = (Lines::open(path)?, String::new());
    while let Some(line) = lines.next()? {
        text.extend([line.as_str(), "\n"]);
        anyhow::ensure!(text.len() < 16 << 20, "it is over 16 MiB");
    }
    Ok(text)
}
