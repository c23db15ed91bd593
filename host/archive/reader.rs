//! Reads captures back, one by its place or all in order.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context, Result};
use crawlhost_model::link::{CaptureLocation, Link};

use crate::layout::OffsetMap;
use crate::members::{Damage, Members};
use crate::record::WarcRecord;
use crate::{Archive, Capture, Extent};

fn open(archive: &Archive, file: u32) -> Result<Members> {
    archive
        .open(file)
        .map(|(opened, codec)| Members::of(opened, codec))
}

fn record_at(members: &mut Members, offset: u64) -> Result<Option<(WarcRecord, u64)>> {
    Ok(members
        .read(offset)?
        .and_then(|(data, next)| Some((WarcRecord::parse(data)?, next))))
}

fn stated_place(request: &WarcRecord) -> Option<CaptureLocation> {
    CaptureLocation::parse(request.field("Crawlhost-Place")?)
}

fn layout(members: &mut Members) -> Result<Rc<OffsetMap>> {
    // A file only gets shorter when it is pruned, so its path and length stand for its layout.
    type Cached = ((PathBuf, u64), Rc<OffsetMap>);
    thread_local!(static LATEST: RefCell<Option<Cached>> = const { RefCell::new(None) });
    let file = (members.path.clone(), members.len);
    if let Some((_, layout)) = LATEST
        .with_borrow(Clone::clone)
        .filter(|(cached, _)| *cached == file)
    {
        return Ok(layout);
    }
    let layout = Rc::new(
        record_at(members, 0)?
            .map(|(info, end)| OffsetMap::parse(&info, end))
            .unwrap_or_default(),
    );
    LATEST.set(Some((file, layout.clone())));
    Ok(layout)
}

/// The request record of this place, with its start and end.
fn find_request(
    members: &mut Members,
    place: CaptureLocation,
) -> Result<Option<(WarcRecord, u64, u64)>> {
    let request_at = |members: &mut Members, start: u64| -> Result<_> {
        let found =
            record_at(members, start)?.filter(|(record, _)| stated_place(record) == Some(place));
        Ok(found.map(|(record, end)| (record, start, end)))
    };
    if let Some(found) = request_at(members, place.offset.into())? {
        return Ok(Some(found));
    }
    let moved = layout(members)?.offset_of(place.offset);
    request_at(members, moved)
}

fn capture_after(
    members: &mut Members,
    (request, start, end): (WarcRecord, u64, u64),
) -> Result<Option<Capture>> {
    let Some((answer, next)) = record_at(members, end)? else {
        return Ok(None);
    };
    let extent = Extent {
        request: start,
        answer: end,
        conversion: next,
        end: next,
    };
    if request.field("Crawlhost-Rendered").is_none() {
        return Ok(Capture::parse(&request, answer, None, extent));
    }
    let parse = |(conversion, end)| {
        Capture::parse(&request, answer, Some(conversion), Extent { end, ..extent })
    };
    Ok(record_at(members, next)?.and_then(parse))
}

pub(super) fn read_request(archive: &Archive, place: CaptureLocation) -> Option<WarcRecord> {
    Some(
        find_request(&mut open(archive, place.file).ok()?, place)
            .ok()??
            .0,
    )
}

/// The page on which a capture's URL was found. It is read without unpacking the body.
pub fn referrer_at(archive: &Archive, place: CaptureLocation) -> Option<String> {
    read_request(archive, place)?
        .field("Crawlhost-Referrer")
        .map(String::from)
}

/// A header that a capture's request was sent with. The name is in lower case.
pub fn request_header(archive: &Archive, place: CaptureLocation, name: &str) -> Option<String> {
    let head = read_request(archive, place)?.block;
    String::from_utf8_lossy(&head)
        .lines()
        .find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(": ")?.into()))
}

/// A capture, then its URL's earlier ones for as far as the archive still has them. Revisits come without bodies.
pub fn versions(archive: &Archive, latest: CaptureLocation) -> impl Iterator<Item = Capture> {
    // In a cluster an earlier capture may be in a later file, so only this keeps damage from making a circle.
    let mut seen = std::collections::HashSet::from([latest]);
    let mut earlier = move |capture: &Capture| {
        capture
            .annotations
            .replaces
            .filter(|place| seen.insert(*place))
    };
    std::iter::successors(read_as_stored(archive, latest).ok(), move |it| {
        read_as_stored(archive, earlier(it)?).ok()
    })
}

/// A revisit comes without its body.
pub fn read_as_stored(archive: &Archive, place: CaptureLocation) -> Result<Capture> {
    let mut members = open(archive, place.file)?;
    let damaged = || {
        format!(
            "the capture at {place} in {} is damaged",
            archive.folder.display()
        )
    };
    let request = find_request(&mut members, place)?.with_context(damaged)?;
    capture_after(&mut members, request)?.with_context(damaged)
}

/// A revisit comes with its original's body.
pub fn read_capture(archive: &Archive, place: CaptureLocation) -> Result<Capture> {
    let mut capture = read_as_stored(archive, place)?;
    capture.load_payload(archive)?;
    Ok(capture)
}

impl Capture {
    /// Gives a revisit the body of its original, and a 304 also its status and headers.
    pub fn load_payload(&mut self, archive: &Archive) -> Result<()> {
        let Some(original) = self.annotations.original else {
            return Ok(());
        };
        let mut original = read_as_stored(archive, original)?;
        if !self.is_unmodified() {
            self.response.body = original.response.body;
            return Ok(());
        }
        if let Some(place) = original.annotations.original {
            original.response.body = read_as_stored(archive, place)?.response.body;
        }
        self.confirm(original);
        Ok(())
    }
}

/// The link by which to visit a capture's URL again.
pub fn recall(archive: &Archive, place: CaptureLocation) -> Result<Link> {
    let mut capture = read_as_stored(archive, place)?;
    let mut source = place;
    // If the earlier version is lost the status stays 304, and the next request is for the whole page.
    if let Some(original) = capture
        .annotations
        .original
        .filter(|_| capture.is_unmodified())
        && let Ok(earlier) = read_as_stored(archive, original)
    {
        capture.confirm(earlier);
        source = original;
    }
    Ok(Link {
        previous: Some(Box::new(capture.as_earlier(source))),
        ..capture.link
    })
}

pub enum Scanned {
    /// A revisit comes without its body.
    Capture(Box<Capture>),
    Damage(Damage),
}

/// Walks the archive from a place to its end.
pub struct Scan {
    archive: Archive,
    /// Still to open, the next one last.
    files: Vec<u32>,
    open: Option<Members>,
    at: CaptureLocation,
}

impl Scan {
    pub fn from(archive: &Archive, at: CaptureLocation) -> Result<Self> {
        let files = archive
            .files()?
            .into_keys()
            .rev()
            .filter(|file| *file >= at.file)
            .collect();
        Ok(Self {
            archive: archive.clone(),
            files,
            open: None,
            at,
        })
    }

    /// Everything before this has been returned.
    pub fn position(&self) -> CaptureLocation {
        self.at
    }

    pub fn is_in_last_file(&self) -> bool {
        self.files.is_empty()
    }

    pub fn next(&mut self) -> Result<Option<Scanned>> {
        loop {
            let (file, start) = (self.at.file, u64::from(self.at.offset));
            let Some(members) = self.open.as_mut().filter(|members| start < members.len) else {
                let Some(next) = self.files.pop() else {
                    return Ok(None);
                };
                self.open = Some(open(&self.archive, next)?);
                self.at = self.at.max(CaptureLocation {
                    file: next,
                    offset: 0,
                });
                continue;
            };
            let capture = match record_at(members, start)? {
                Some((record, next)) if record.is("request") => {
                    capture_after(members, (record, start, next))?
                }
                Some((_, next)) => {
                    self.at.offset = next.try_into()?;
                    continue;
                }
                None => None,
            };
            if let Some(capture) = capture {
                self.at.offset = capture.extent.end.try_into()?;
                return Ok(Some(Scanned::Capture(Box::new(capture))));
            }
            // A body may itself hold WARC records. Only ours state the place where they lie.
            let layout = layout(&mut open(&self.archive, file)?)?;
            let is_ours = |offset: u64, data| {
                let stated = WarcRecord::parse(data).as_ref().and_then(stated_place);
                stated.is_some_and(|place| {
                    (place.file, layout.offset_of(place.offset)) == (file, offset)
                })
            };
            let damage = members.damage_at(start, is_ours)?;
            if damage.at_end {
                self.open = None;
            } else {
                self.at.offset = damage.end.try_into()?;
            }
            return Ok(Some(Scanned::Damage(damage)));
        }
    }
}
