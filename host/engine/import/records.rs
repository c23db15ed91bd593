//! Splits a WARC file into records. Damage costs the record that it is in.

use std::io;

use crawlhost_archive::sha1_label;

use super::head::MAX_HEAD_BYTES;
use super::record::Record;
use super::section::Section;
use super::unpack::Unpacker;

pub enum Item {
    Record(Record),
    /// Says where, and what is wrong.
    Damage(String),
}

pub struct Records {
    input: Unpacker,
    /// The rest of a longer block is passed over.
    max_block_bytes: u64,
    /// The input's offset at the start of the latest record.
    start: Option<u64>,
    /// True from the first line of a record to its end.
    is_in_record: bool,
    /// True from damage to the start of the next record.
    is_lost: bool,
    /// True if the latest record shares its member with an earlier one.
    shares_member: bool,
}

fn malformed(problem: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, problem)
}

impl Records {
    pub fn new(file: Section, max_block_bytes: u64) -> io::Result<Self> {
        Ok(Self {
            input: Unpacker::new(file)?,
            max_block_bytes,
            start: None,
            is_in_record: false,
            is_lost: false,
            shares_member: false,
        })
    }

    pub fn has_met_a_record(&self) -> bool {
        self.start.is_some()
    }

    /// An error means that the disk has failed, and never that the bytes are wrong.
    pub fn next(&mut self) -> io::Result<Option<Item>> {
        loop {
            let error = match self.read_record() {
                Ok(record) => return Ok(record.map(Item::Record)),
                Err(error) if error.raw_os_error().is_some() => return Err(error),
                Err(error) => error,
            };
            let is_new_damage = !std::mem::replace(&mut self.is_lost, true);
            let start = self.start.filter(|_| self.is_in_record);
            let start = start.unwrap_or(self.input.offset());
            let damage = if self.input.has_failed && self.shares_member && self.start == Some(start)
            {
                format!("the rest of the compressed stream at byte {start} is lost ({error})")
            } else {
                format!("the record at byte {start} is damaged ({error})")
            };
            // A wrong length may have swallowed the records that follow.
            if self.input.has_failed || self.input.offset() != start {
                self.input.restart_after(start)?;
            }
            if is_new_damage {
                return Ok(Some(Item::Damage(damage)));
            }
        }
    }

    fn read_record(&mut self) -> io::Result<Option<Record>> {
        self.is_in_record = false;
        let Some(mut bytes) = self.find_first_line()? else {
            return Ok(None);
        };
        while !bytes.ends_with(b"\n\r\n") && !bytes.ends_with(b"\n\n") {
            if self.read_line(&mut bytes)? == 0 || bytes.len() >= MAX_HEAD_BYTES {
                return Err(malformed("its head has no end"));
            }
        }
        if runs_into_next_head(&bytes) {
            return Err(malformed("its head is cut short"));
        }
        let length = Record::parse(bytes.clone().into()).length();
        let length = length.ok_or_else(|| malformed("it has no Content-Length"))?;
        self.read_block(length, &mut bytes)?;
        let ends_member = self.read_end()?;

        let record = Record::parse(bytes.into());
        let has_checksum = ends_member && !self.input.is_plain();
        if !has_checksum && has_wrong_digest(&record) {
            return Err(malformed("its block does not have its WARC-Block-Digest"));
        }
        Ok(Some(record))
    }

    /// Returns a record's line with the version, or `None` at the end of the file.
    fn find_first_line(&mut self) -> io::Result<Option<Vec<u8>>> {
        while !self.input.peek()?.is_empty() {
            let line_start = self.input.offset();
            let mut line = Vec::new();
            self.read_line(&mut line)?;
            // After a record that was cut short, the next one starts within a line.
            if let Some(index) = memchr::memmem::rfind(&line, b"WARC/")
                && is_version(line[index + "WARC/".len()..].trim_ascii_end())
            {
                let start = line_start
                    + if self.input.is_plain() {
                        index as u64
                    } else {
                        0
                    };
                self.shares_member = self.start.replace(start) == Some(start);
                self.is_in_record = true;
                self.is_lost = false;
                return Ok(Some(line.split_off(index)));
            }
            if !self.is_lost && !line.trim_ascii().is_empty() {
                return Err(malformed("it does not start with WARC/1"));
            }
        }
        Ok(None)
    }

    /// Appends a line, or as much of one as a head could hold. Returns its length.
    fn read_line(&mut self, line: &mut Vec<u8>) -> io::Result<usize> {
        let mut len = 0;
        loop {
            let bytes = self.input.peek()?;
            let end = memchr::memchr(b'\n', bytes);
            let taken = end.map_or(bytes.len(), |index| index + 1);
            line.extend_from_slice(&bytes[..taken]);
            self.input.consume(taken);
            len += taken;
            if end.is_some() || taken == 0 || len >= MAX_HEAD_BYTES {
                return Ok(len);
            }
        }
    }

    fn read_block(&mut self, mut left: u64, out: &mut Vec<u8>) -> io::Result<()> {
        let mut room = self.max_block_bytes;
        while left > 0 {
            let bytes = self.input.peek()?;
            if bytes.is_empty() {
                return Err(malformed("the file ends before it does"));
            }
            let taken = left.min(bytes.len() as u64);
            let kept = taken.min(room);
            out.extend_from_slice(&bytes[..kept as usize]);
            self.input.consume(taken as usize);
            left -= taken;
            room -= kept;
        }
        Ok(())
    }

    /// Reads the newlines after a block, of which some tools write too few. Returns whether the
    /// member ends with them.
    fn read_end(&mut self) -> io::Result<bool> {
        let mut newlines = 0;
        loop {
            match self.input.peek_in_member()? {
                [] => return Ok(true),
                [b'\r', ..] => {}
                [b'\n', ..] => newlines += 1,
                rest => {
                    let is_record = b"WARC/".starts_with(&rest[..rest.len().min(5)]);
                    return match newlines >= 2 || is_record {
                        true => Ok(false),
                        false => Err(malformed("it does not end where its Content-Length says")),
                    };
                }
            }
            self.input.consume(1);
        }
    }
}

/// Whether a head is really two, of which the first was cut short. A URL may end like a version
/// line, so a field that no record has twice must be repeated too.
fn runs_into_next_head(head: &[u8]) -> bool {
    let lines = || head.split(|&byte| byte == b'\n').skip(1);
    let ends_in_version = |line: &[u8]| {
        memchr::memmem::rfind(line, b"WARC/")
            .is_some_and(|index| is_version(line[index + "WARC/".len()..].trim_ascii_end()))
    };
    let is_repeated = |name: &str| {
        let names = lines().filter_map(|line| line.split(|&byte| byte == b':').next());
        let mut named = names.filter(|it| it.trim_ascii().eq_ignore_ascii_case(name.as_bytes()));
        named.nth(1).is_some()
    };
    lines().any(ends_in_version)
        && ["warc-type", "warc-target-uri", "warc-record-id"]
            .into_iter()
            .any(is_repeated)
}

fn is_version(text: &[u8]) -> bool {
    matches!(text, b"1.0" | b"1.1" | b"0.17" | b"0.18")
}

/// Only a response is checked, since tools disagree on what the digest of a revisit covers.
fn has_wrong_digest(record: &Record) -> bool {
    let digest = record.digest("warc-block-digest");
    record.has_type("response")
        && !record.is_cut()
        && digest.is_some_and(|it| it.starts_with("sha1:") && it != sha1_label(&record.block))
}
