//! Reads a capture by its location.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context, Result};
use crawlhost_model::link::{CaptureLocation, Link};

use crate::capture::{Capture, stated_location};
use crate::error::FileMissing;
use crate::extent::{Extent, MAX_PICTURES};
use crate::files::Archive;
use crate::members::MemberReader;
use crate::offset_map::OffsetMap;
use crate::record::WarcRecord;
use crate::rendering;

/// A record, with the byte range of its member in the file.
pub(super) struct RecordInFile {
    pub record: WarcRecord,
    pub start: u64,
    pub end: u64,
}

/// The offset map of the file that a thread last needed one for. A file changes its map only by
/// being pruned, which shortens it, so its path and length identify the map.
struct CachedOffsetMap {
    path: PathBuf,
    len: u64,
    map: Rc<OffsetMap>,
}

thread_local! {
    static LAST_OFFSET_MAP: RefCell<Option<CachedOffsetMap>> = const { RefCell::new(None) };
}

/// Reads a capture. A revisit comes with its original's body.
pub fn read_capture(archive: &Archive, location: CaptureLocation) -> Result<Capture> {
    let mut capture = read_as_stored(archive, location)?;
    capture.load_payload(archive)?;
    Ok(capture)
}

/// Reads a capture. A revisit comes without a body.
pub fn read_as_stored(archive: &Archive, location: CaptureLocation) -> Result<Capture> {
    let mut capture = read_if_intact(archive, location)?;
    // A prune may replace a remote file between two of the requests that read it.
    if capture.is_none() && archive.has_remote() {
        capture = read_if_intact(archive, location)?;
    }
    let folder = archive.folder.display();
    capture.with_context(|| format!("the capture at {location} in {folder} is damaged"))
}

fn read_if_intact(archive: &Archive, location: CaptureLocation) -> Result<Option<Capture>> {
    let mut file = open_file(archive, location.file)?;
    match find_request(&mut file, location)? {
        Some(request) => read_rest_of_capture(&mut file, request),
        None => Ok(None),
    }
}

/// Like [`read_as_stored`], but returns `None` for a capture that is damaged or gone. An error
/// means that it could not be looked for.
pub fn read_unless_lost(archive: &Archive, location: CaptureLocation) -> Result<Option<Capture>> {
    match read_if_intact(archive, location) {
        Err(error) if error.is::<FileMissing>() => Ok(None),
        result => result,
    }
}

/// Returns whether a capture's file is gone, or has been pruned and lacks it.
pub fn is_pruned(archive: &Archive, location: CaptureLocation) -> Result<bool> {
    let mut file = match open_file(archive, location.file) {
        Err(error) if error.is::<FileMissing>() => return Ok(true),
        result => result?,
    };
    if find_request(&mut file, location)?.is_some() {
        return Ok(false);
    }
    let has_no_captures = read_record(&mut file, 0)?.is_some_and(|info| info.end == file.len);
    Ok(has_no_captures || !offset_map(&mut file)?.is_empty())
}

impl Capture {
    /// Gives a revisit the body of its original. A 304 also gets the original's status and headers.
    pub fn load_payload(&mut self, archive: &Archive) -> Result<()> {
        let Some(original) = self.annotations.original else {
            return Ok(());
        };
        let mut original = read_as_stored(archive, original)?;
        if !self.is_unmodified() {
            self.response.body = original.response.body;
            return Ok(());
        }
        // The version that a 304 confirms may itself be a duplicate.
        if let Some(location) = original.annotations.original {
            original.response.body = read_as_stored(archive, location)?.response.body;
        }
        self.inherit_from(original);
        Ok(())
    }
}

/// Builds the link by which to visit a capture's URL again.
pub fn revisit_link(archive: &Archive, location: CaptureLocation) -> Result<Link> {
    let mut capture = read_as_stored(archive, location)?;
    let mut response_location = location;
    // If the original is lost the status stays 304, and the next request is for the whole page.
    if capture.is_unmodified()
        && let Some(original_location) = capture.annotations.original
        && let Ok(original) = read_as_stored(archive, original_location)
    {
        capture.inherit_from(original);
        response_location = original_location;
    }
    Ok(Link {
        previous: Some(Box::new(capture.to_previous(response_location))),
        ..capture.link
    })
}

/// Iterates over a capture and then its URL's earlier ones, as far as the archive still has them.
/// Revisits come without bodies.
pub fn versions(archive: &Archive, latest: CaptureLocation) -> impl Iterator<Item = Capture> {
    // Damage could make a cycle. The order of locations cannot rule that out, since in a cluster an
    // earlier capture may be in a later file.
    let mut seen = HashSet::from([latest]);
    std::iter::successors(read_as_stored(archive, latest).ok(), move |capture| {
        let previous = capture.annotations.replaces?;
        if !seen.insert(previous) {
            return None;
        }
        read_as_stored(archive, previous).ok()
    })
}

/// Returns the page on which a capture's URL was found, without decompressing the body.
pub fn referrer_at(archive: &Archive, location: CaptureLocation) -> Option<String> {
    let request = read_request(archive, location)?;
    request.field("Crawlhost-Referrer").map(String::from)
}

/// Returns a header that a capture's request was sent with. `name` must be in lower case.
pub fn request_header(archive: &Archive, location: CaptureLocation, name: &str) -> Option<String> {
    let head = read_request(archive, location)?.block;
    String::from_utf8_lossy(&head)
        .lines()
        .find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(": ")?.into()))
}

/// Reads only a capture's request record. Returns `None` on any failure.
pub(super) fn read_request(archive: &Archive, location: CaptureLocation) -> Option<WarcRecord> {
    let mut file = open_file(archive, location.file).ok()?;
    let request = find_request(&mut file, location).ok()??;
    Some(request.record)
}

pub(super) fn open_file(archive: &Archive, number: u32) -> Result<MemberReader> {
    let (file, codec) = archive.open(number)?;
    Ok(MemberReader::new(file, codec))
}

/// Reads the record that starts at an offset. Returns `None` if it is damaged.
pub(super) fn read_record(file: &mut MemberReader, start: u64) -> Result<Option<RecordInFile>> {
    let Some((data, end)) = file.read(start)? else {
        return Ok(None);
    };
    Ok(WarcRecord::parse(data).map(|record| RecordInFile { record, start, end }))
}

/// Reads the records that follow a request record. Returns `None` if any is damaged.
pub(super) fn read_rest_of_capture(
    file: &mut MemberReader,
    request: RecordInFile,
) -> Result<Option<Capture>> {
    let Some(response) = read_record(file, request.end)? else {
        return Ok(None);
    };
    let mut extent = Extent {
        request: request.start,
        response: response.start,
        conversion: response.end,
        pictures: [response.end; MAX_PICTURES],
        end: response.end,
    };
    let mut of_rendering = Vec::new();
    for index in 0..rendering::record_count(&request.record) {
        let Some(next) = read_record(file, extent.end)? else {
            return Ok(None);
        };
        extent.end = next.end;
        // The conversion comes first, so the picture of this index starts where this record ends.
        extent.pictures[index..].fill(next.end);
        of_rendering.push(next.record);
    }
    Ok(Capture::parse(
        &request.record,
        response.record,
        of_rendering,
        extent,
    ))
}

/// Returns a file's offset map, from the thread's cache if possible.
pub(super) fn offset_map(file: &mut MemberReader) -> Result<Rc<OffsetMap>> {
    let cached = LAST_OFFSET_MAP.with_borrow(|last| match last {
        Some(last) if last.path == file.path && last.len == file.len => Some(last.map.clone()),
        _ => None,
    });
    if let Some(map) = cached {
        return Ok(map);
    }
    let map = Rc::new(match read_record(file, 0)? {
        Some(warcinfo) => OffsetMap::parse(&warcinfo.record, warcinfo.end),
        None => OffsetMap::default(),
    });
    LAST_OFFSET_MAP.set(Some(CachedOffsetMap {
        path: file.path.clone(),
        len: file.len,
        map: map.clone(),
    }));
    Ok(map)
}

/// Finds a capture's request record, where it was written or else where pruning has moved it.
pub(super) fn find_request(
    file: &mut MemberReader,
    location: CaptureLocation,
) -> Result<Option<RecordInFile>> {
    let is_wanted = |found: &RecordInFile| stated_location(&found.record) == Some(location);
    if let Some(found) = read_record(file, location.offset.into())?.filter(is_wanted) {
        return Ok(Some(found));
    }
    let moved_to = offset_map(file)?.current_offset(location.offset);
    Ok(read_record(file, moved_to)?.filter(is_wanted))
}
