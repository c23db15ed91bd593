//! Reads lines of text from a file of unknown encoding and line endings, in constant memory.

use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::Path;

use anyhow::{Result, bail, ensure};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// The rest of a longer line is dropped. It is far too long for a URL either way.
const MAX_LINE_BYTES: usize = 1 << 20;

/// Reads lines that end in LF, CRLF or CR.
///
/// `encoding_rs_io` handles UTF-16 and byte order marks, but it picks one encoding for a whole
/// stream. A file without a mark may turn out not to be UTF-8 at any line, so the fallback to
/// Windows-1252 is made here, line by line. `BufRead::lines` knows neither that, nor CR, nor a
/// limit.
pub struct Lines {
    input: BufReader<Box<dyn Read>>,
    /// True if the last line ended in CR, so that an LF right after it belongs to that line.
    after_cr: bool,
}

impl Lines {
    /// Opens a file, or standard input if the path is `-`.
    pub fn open(path: &Path) -> Result<Self> {
        let mut source: Box<dyn Read> = if path.as_os_str() == "-" {
            Box::new(std::io::stdin())
        } else {
            Box::new(std::fs::File::open(path)?)
        };
        let mut head = Vec::new();
        (&mut source).take(8).read_to_end(&mut head)?;
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(sniff_encoding(&head)?)
            .bom_override(true)
            .build(Cursor::new(head).chain(source));
        Ok(Self {
            input: BufReader::with_capacity(64 << 10, Box::new(decoded)),
            after_cr: false,
        })
    }

    /// Reads the next line, without its ending.
    pub fn next_line(&mut self) -> Result<Option<String>> {
        let mut line = Vec::new();
        loop {
            let buffer = self.input.fill_buf()?;
            if buffer.is_empty() {
                return Ok(if line.is_empty() {
                    None
                } else {
                    Some(decode(line))
                });
            }
            if self.after_cr && buffer[0] == b'\n' {
                self.after_cr = false;
                self.input.consume(1);
                continue;
            }
            let ending = memchr::memchr2(b'\n', b'\r', buffer);
            let text_len = ending.unwrap_or(buffer.len());
            line.extend_from_slice(&buffer[..text_len.min(MAX_LINE_BYTES - line.len())]);
            self.after_cr = buffer.get(text_len) == Some(&b'\r');
            if ending.is_some() {
                self.input.consume(text_len + 1);
                return Ok(Some(decode(line)));
            }
            self.input.consume(text_len);
        }
    }
}

/// Returns the encoding that a file's first bytes show, if any. Fails for the common formats that
/// are not text.
fn sniff_encoding(head: &[u8]) -> Result<Option<&'static Encoding>> {
    match head {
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
        [1..=255, 0, 1..=255, 0, ..] => Ok(Some(UTF_16LE)),
        [0, 1..=255, 0, 1..=255, ..] => Ok(Some(UTF_16BE)),
        _ => Ok(Encoding::for_bom(head).map(|(encoding, _)| encoding)),
    }
}

/// Decodes a line as UTF-8, or failing that as Windows-1252.
fn decode(line: Vec<u8>) -> String {
    let line = String::from_utf8(line)
        .unwrap_or_else(|error| WINDOWS_1252.decode(error.as_bytes()).0.into_owned());
    // Joining files leaves byte order marks between them, and DOS ends a file with Ctrl-Z.
    const STRAY_MARKS: [char; 2] = ['\u{feff}', '\x1a'];
    if line.starts_with(STRAY_MARKS) {
        line.trim_start_matches(STRAY_MARKS).into()
    } else {
        line
    }
}

/// Reads a whole small file as text, with `\n` after each line.
pub fn read_text(path: &Path) -> Result<String> {
    let mut lines = Lines::open(path)?;
    let mut text = String::new();
    while let Some(line) = lines.next_line()? {
        text.push_str(&line);
        text.push('\n');
        ensure!(text.len() < 16 << 20, "it is over 16 MiB");
    }
    Ok(text)
}
