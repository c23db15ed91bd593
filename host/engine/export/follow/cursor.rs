//! The place in a crawl that a streamed row was written at.

use std::fmt;
use std::str::FromStr;

use anyhow::{Result, ensure};
use crawlhost_archive::journal::{Frame, JournalReader};
use crawlhost_model::link::CaptureLocation;
use xxhash_rust::xxh3::xxh3_64;

use crate::crawl_dir::CrawlDir;

/// Every row up to here has been written, and none after. The default is the start of any crawl.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cursor {
    /// Tells crawls apart. In another one, the same place would silently skip rows.
    pub(super) crawl: u32,
    /// The last capture that was passed. Unlike an offset in its file, this outlasts a prune.
    pub(super) capture: CaptureLocation,
    /// The offset of the first frame of the journal that has not been passed whole.
    pub(super) frame: u64,
    /// How many of that frame's failures have been passed.
    pub(super) failures: u32,
}

impl Cursor {
    /// Fails unless the cursor is one of this crawl's.
    pub fn check(self, dir: &CrawlDir) -> Result<()> {
        let root = dir.root.display();
        ensure!(
            self.crawl == crawl_id(dir)?,
            "the cursor {self} is from another crawl than the one in {root}; give that crawl's --dir, or start again with no --cursor and a new --out"
        );
        ensure!(
            self.frame <= dir.journal_len(),
            "the cursor {self} is past the end of the crawl in {root}, which may be an older copy; start again with no --cursor and a new --out"
        );
        Ok(())
    }
}

/// A hash of when the journal began, which no copy, prune or repair changes.
pub(super) fn crawl_id(dir: &CrawlDir) -> Result<u32> {
    let first = match JournalReader::open_at(&dir.journal(), 0)?.next_frame()? {
        Some(Frame::Entries(entries)) => entries.into_iter().next(),
        Some(Frame::Damage(_)) | None => None,
    };
    Ok(first.map_or(0, |entry| xxh3_64(entry.at.as_bytes()) as u32))
}

/// It starts with a letter, so that no spreadsheet takes it for a number or a date.
impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let CaptureLocation { file, offset } = self.capture;
        let (crawl, frame, failures) = (self.crawl, self.frame, self.failures);
        write!(f, "c{crawl:08x}-{file}-{offset}-{frame}-{failures}")
    }
}

impl FromStr for Cursor {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse(text.trim().trim_matches('"')).ok_or_else(|| {
            format!(
                "'{text}' is not a cursor; give the field `cursor` of the last row that you have"
            )
        })
    }
}

fn parse(text: &str) -> Option<Cursor> {
    let parts: Vec<_> = text.strip_prefix('c')?.split('-').collect();
    let [crawl, file, offset, frame, failures] = parts[..] else {
        return None;
    };
    Some(Cursor {
        crawl: u32::from_str_radix(crawl, 16).ok()?,
        capture: CaptureLocation {
            file: file.parse().ok()?,
            offset: offset.parse().ok()?,
        },
        frame: frame.parse().ok()?,
        failures: failures.parse().ok()?,
    })
}
