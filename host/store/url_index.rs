//! The index by which `get --store` finds a URL in the archive of one machine's crawl.
//!
//! It is made of runs. `index/FIRST-LAST` covers the archive files with those numbers, and has 16
//! bytes for each URL in them, sorted: the URL's hash, and the file and the offset of its latest
//! capture, all big-endian. A file that no run covers is read instead.

use std::ops::{Range, RangeInclusive};
use std::time::Duration;

use anyhow::{Result, ensure};
use crawlhost_archive::{Archive, Scan, Scanned};
use crawlhost_model::link::{CaptureLocation, Key, Link, LinkKind};

use crate::bucket::Bucket;
use crate::remote::DEFAULT_RETRY_FOR;

const FOLDER: &str = "index";
const ENTRY_BYTES: u64 = 16;
/// A search reads this many entries at a time.
const WINDOW_ENTRIES: u64 = 8192;
/// This many runs are merged at once.
const MERGE_WIDTH: usize = 8;
/// Runs are merged in memory, so none grows past this size.
const MAX_RUN_BYTES: u64 = 64 << 20;

/// Where one capture of a URL is. Entries sort by URL, and then from old to new.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct IndexEntry {
    url_hash: u64,
    pub location: CaptureLocation,
}

impl IndexEntry {
    /// Returns `None` for a capture that `get` does not show.
    pub fn new(link: &Link, key: Key, location: CaptureLocation) -> Option<Self> {
        let url_hash = key.mixed_bits();
        (link.kind != LinkKind::Robots).then_some(Self { url_hash, location })
    }

    fn encode(&self) -> [u8; ENTRY_BYTES as usize] {
        let CaptureLocation { file, offset } = self.location;
        let bits = u128::from(self.url_hash) << 64 | u128::from(file) << 32 | u128::from(offset);
        bits.to_be_bytes()
    }

    fn decode_all(bytes: &[u8]) -> Vec<Self> {
        let (entries, _) = bytes.as_chunks();
        let decode = |bits: u128| Self {
            url_hash: (bits >> 64) as u64,
            location: CaptureLocation {
                file: (bits >> 32) as u32,
                offset: bits as u32,
            },
        };
        let numbers = entries.iter().copied().map(u128::from_be_bytes);
        numbers.map(decode).collect()
    }
}

/// Reads an archive file, and returns its entries.
pub fn entries_of_file(archive: &Archive, number: u32) -> Result<Vec<IndexEntry>> {
    let mut scan = Scan::of_files(archive, vec![number]);
    let mut entries = Vec::new();
    while let Some(scanned) = scan.next_item()? {
        if let Scanned::Capture(capture) = scanned
            && !capture.annotations.is_superseded
        {
            let key = Key::of_url(&capture.link.url);
            entries.extend(IndexEntry::new(&capture.link, key, capture.location));
        }
    }
    Ok(entries)
}

struct Run {
    files: RangeInclusive<u32>,
    size: u64,
}

impl Run {
    fn parse(name: &str, size: u64) -> Option<Self> {
        let (first, last) = name.split_once('-')?;
        let files = first.parse().ok()?..=last.parse().ok()?;
        Some(Self { files, size })
    }

    fn name(&self) -> String {
        format!("{FOLDER}/{:05}-{:05}", self.files.start(), self.files.end())
    }
}

pub struct UrlIndex {
    bucket: Bucket,
    /// In the order of their files. No two overlap.
    runs: Vec<Run>,
}

impl UrlIndex {
    pub fn open(bucket: &Bucket) -> Result<Self> {
        let objects = bucket.list(FOLDER, DEFAULT_RETRY_FOR)?;
        let mut runs: Vec<_> = objects
            .iter()
            .filter_map(|(name, size)| Run::parse(name, *size))
            .collect();
        // The sources of a merged run stay in a store that refuses to remove them.
        runs.sort_by_key(|run| (*run.files.start(), u32::MAX - run.files.end()));
        runs.dedup_by(|later, earlier| earlier.files.contains(later.files.start()));
        Ok(Self {
            bucket: bucket.clone(),
            runs,
        })
    }

    pub fn covers(&self, file: u32) -> bool {
        self.run_of(file).is_some()
    }

    fn run_of(&self, file: u32) -> Option<&Run> {
        let position = self.runs.partition_point(|run| *run.files.end() < file);
        self.runs
            .get(position)
            .filter(|run| run.files.contains(&file))
    }

    /// Adds the entries of an archive file that the index does not cover yet.
    pub fn add(&mut self, file: u32, entries: &[IndexEntry], retry_for: Duration) -> Result<()> {
        let position = self.runs.partition_point(|run| *run.files.end() < file);
        let sources = self.runs_to_merge(position, file, entries.len() as u64 * ENTRY_BYTES);
        let mut entries = entries.to_vec();
        let mut first_file = file;
        for source in &self.runs[sources.clone()] {
            let bytes = self
                .bucket
                .get_range(&source.name(), 0..source.size.max(1), retry_for)?;
            entries.extend(IndexEntry::decode_all(&bytes));
            first_file = first_file.min(*source.files.start());
        }
        // Of each URL, only the latest capture stays.
        entries.sort_unstable_by(|a, b| b.cmp(a));
        entries.dedup_by_key(|entry| entry.url_hash);
        let bytes: Vec<u8> = entries.iter().rev().flat_map(IndexEntry::encode).collect();
        let run = Run {
            files: first_file..=file,
            size: bytes.len() as u64,
        };
        self.bucket.put(&run.name(), bytes, retry_for)?;
        for source in self.runs.splice(sources, [run]) {
            if let Err(error) = self.bucket.remove(&source.name(), Duration::ZERO) {
                tracing::debug!("{error:#}");
            }
        }
        Ok(())
    }

    /// Chooses the runs just before `position` that a new one of `size` bytes takes in. They have
    /// no gap between their files, and none is much larger than the later ones together.
    fn runs_to_merge(&self, position: usize, file: u32, mut size: u64) -> Range<usize> {
        let mut start = position;
        let mut next_file = file;
        for run in self.runs[..position].iter().rev() {
            let is_comparable = run.size <= (2 * size).max(WINDOW_ENTRIES * ENTRY_BYTES);
            let fits = size + run.size <= MAX_RUN_BYTES;
            if run.files.end() + 1 != next_file || !is_comparable || !fits {
                break;
            }
            start -= 1;
            size += run.size;
            next_file = *run.files.start();
        }
        if position - start + 1 < MERGE_WIDTH {
            start = position;
        }
        start..position
    }

    /// Returns where the URL's latest capture was written. A prune leaves the index as it is, and
    /// so may have removed that since.
    pub fn find(&mut self, archive: &Archive, url: &str) -> Result<Option<CaptureLocation>> {
        let url_hash = Key::of_url(url).mixed_bits();
        if let Ok(found) = self.find_hash(archive, url_hash) {
            return Ok(found);
        }
        // A running crawl may have merged and removed a run since the index was opened.
        *self = Self::open(&self.bucket)?;
        self.find_hash(archive, url_hash)
    }

    fn find_hash(&self, archive: &Archive, url_hash: u64) -> Result<Option<CaptureLocation>> {
        let files = archive.file_sizes()?.into_keys();
        let mut last_files: Vec<_> = files.filter(|file| !self.covers(*file)).collect();
        last_files.extend(self.runs.iter().map(|run| run.files.end()));
        last_files.sort_unstable();
        for file in last_files.into_iter().rev() {
            let found = match self.run_of(file) {
                Some(run) => self.search(run, url_hash)?,
                None => latest_in(&entries_of_file(archive, file)?, url_hash),
            };
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    /// Searches a run by interpolation. Hashes are spread evenly, so one request is usually enough.
    fn search(&self, run: &Run, url_hash: u64) -> Result<Option<CaptureLocation>> {
        let mut positions = 0..run.size / ENTRY_BYTES;
        let mut hashes = 0..=u64::MAX;
        while !positions.is_empty() {
            let span = (hashes.end() - hashes.start()) as f64 + 1.0;
            let fraction = (url_hash - hashes.start()) as f64 / span;
            let guess = (fraction * (positions.end - positions.start) as f64) as u64;
            let start = positions.start + guess.saturating_sub(WINDOW_ENTRIES / 2);
            let end = positions.end.min(start + WINDOW_ENTRIES);
            let range = start * ENTRY_BYTES..end * ENTRY_BYTES;
            let bytes = self
                .bucket
                .get_range(&run.name(), range, DEFAULT_RETRY_FOR)?;
            let window = IndexEntry::decode_all(&bytes);
            ensure!(
                window.len() as u64 == end - start,
                "{} has changed; try again",
                self.bucket.url_of(&run.name())
            );
            let lowest = window[0].url_hash;
            let highest = window[window.len() - 1].url_hash;
            if url_hash < lowest {
                positions.end = start;
                hashes = *hashes.start()..=lowest;
            } else if url_hash > highest {
                positions.start = end;
                hashes = highest..=*hashes.end();
            } else {
                return Ok(latest_in(&window, url_hash));
            }
        }
        Ok(None)
    }
}

fn latest_in(entries: &[IndexEntry], url_hash: u64) -> Option<CaptureLocation> {
    let of_url = entries.iter().filter(|entry| entry.url_hash == url_hash);
    of_url.map(|entry| entry.location).max()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn runs_are_merged_and_give_each_urls_latest_capture() {
        let folder = tempfile::tempdir().unwrap();
        let bucket = Bucket::open(&format!("file://{}", folder.path().display()), None).unwrap();
        let mut rng = fastrand::Rng::with_seed(1);
        // Half of the hashes are crowded together, which makes the first guess miss.
        let hashes: Vec<u64> = (0..60_000).map(|n| rng.u64(..) >> (n % 2 * 8)).collect();
        let mut latest = BTreeMap::new();
        let mut index = UrlIndex::open(&bucket).unwrap();
        for file in (1..=40).filter(|file| *file != 30) {
            let mut entries = Vec::new();
            for offset in 0..(file % 3) * 3000 {
                let url_hash = hashes[rng.usize(..hashes.len())];
                let location = CaptureLocation { file, offset };
                latest.insert(url_hash, location);
                entries.push(IndexEntry { url_hash, location });
            }
            index.add(file, &entries, DEFAULT_RETRY_FOR).unwrap();
        }

        let index = UrlIndex::open(&bucket).unwrap();
        assert!(index.runs.len() < 16, "{}", index.runs.len());
        assert!((1..=41).all(|file| index.covers(file) == (file != 30 && file != 41)));
        for hash in hashes.iter().step_by(997).chain(&[0, u64::MAX]) {
            let mut newest_first = index.runs.iter().rev();
            let found = newest_first.find_map(|run| index.search(run, *hash).unwrap());
            assert_eq!(found, latest.get(hash).copied());
        }
    }
}
