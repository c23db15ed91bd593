//! The entries of an archive, in temporary files, so that memory stays small at any size.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result};
use crawlhost_model::link::{Key, normalise, route};
use crawlhost_state::TempMap;
use xxhash_rust::xxh3::xxh3_128;

use super::entry::Entry;

const NO_ROOM: &str = "cannot write a temporary file; set TMPDIR to a folder with room";

/// An entry's offset and length.
type Place = (u64, usize);

pub struct Inventory {
    /// A line of JSON for each entry.
    entries: BufWriter<File>,
    length: u64,
    /// The latest entry of each address.
    latest: TempMap<Place>,
    /// The offset of the latest entry of each URL that is a page. The hash routes of one address are
    /// several pages.
    pages: TempMap<u64>,
    /// The URLs of the pages, each after the offset and the length of its entry.
    page_list: BufWriter<File>,
}

/// A replay tool forgives some differences in a query, but none in the rest of a URL.
fn key(url: &str) -> Key {
    let before_query = url.split('?').next().unwrap_or_default();
    let hash = xxh3_128(format!("{before_query} {}", normalise::key(url)).as_bytes());
    Key::new((hash >> 64) as u32, hash as u64)
}

impl Inventory {
    pub fn new() -> Result<Self> {
        let file = || tempfile::tempfile().map(BufWriter::new).context(NO_ROOM);
        Ok(Self {
            entries: file()?,
            length: 0,
            latest: TempMap::new(),
            pages: TempMap::new(),
            page_list: file()?,
        })
    }

    /// Entries must come oldest first.
    pub fn add(&mut self, entry: &Entry) -> Result<()> {
        let json = serde_json::to_vec(entry)?;
        let (offset, length) = (self.length, json.len());
        self.entries.write_all(&json).context(NO_ROOM)?;
        self.length += length as u64;
        self.latest
            .put(key(route::address(&entry.url)), (offset, length))?;
        if entry.is_page {
            self.pages.put(key(&entry.url), offset)?;
            writeln!(self.page_list, "{offset} {length}").context(NO_ROOM)?;
        }
        Ok(())
    }

    /// Returns the capture that a replay tool would give for a URL.
    pub fn find(&mut self, url: &str) -> Result<Option<Entry>> {
        let mut place = self.latest.get(key(url))?;
        if let (None, Some(rest)) = (place, url.strip_prefix("http:")) {
            place = self.latest.get(key(&format!("https:{rest}")))?;
        }
        place.map(|place| self.read(place)).transpose()
    }

    /// Ends the adding of entries, and returns where those of pages are, for [`Self::page_at`].
    pub fn page_places(&mut self) -> Result<impl Iterator<Item = Result<Place>> + use<>> {
        self.entries.flush().context(NO_ROOM)?;
        self.page_list.rewind().context(NO_ROOM)?;
        let lines = BufReader::new(self.page_list.get_ref().try_clone()?).lines();
        Ok(lines.map(|line| {
            let line = line?;
            let (offset, length) = line
                .split_once(' ')
                .context("a temporary file is damaged")?;
            Ok((offset.parse()?, length.parse()?))
        }))
    }

    /// Returns a page's entry, unless the page has a later one.
    pub fn page_at(&mut self, place: Place) -> Result<Option<Entry>> {
        let entry = self.read(place)?;
        let is_latest = self.pages.get(key(&entry.url))? == Some(place.0);
        Ok(is_latest.then_some(entry))
    }

    fn read(&self, (offset, length): Place) -> Result<Entry> {
        let mut json = vec![0; length];
        self.entries.get_ref().read_exact_at(&mut json, offset)?;
        Ok(serde_json::from_slice(&json)?)
    }
}
