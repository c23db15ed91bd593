//! Reads all captures in order, skipping over damage.

use anyhow::Result;
use crawlhost_model::link::CaptureLocation;

use crate::capture::{Capture, stated_location};
use crate::files::Archive;
use crate::members::{Damage, MemberReader};
use crate::reader::{find_request, offset_map, open_file, read_record, read_rest_of_capture};
use crate::record::WarcRecord;

/// One item that a [`Scan`] finds.
pub enum Scanned {
    /// A capture as it is stored, so a revisit has no body.
    Capture(Box<Capture>),
    Damage(Damage),
}

/// A pass over the archive, from a given position to its end.
pub struct Scan {
    archive: Archive,
    /// The numbers of the files still to open, with the next one last.
    remaining_files: Vec<u32>,
    current_file: Option<MemberReader>,
    position: CaptureLocation,
}

impl Scan {
    /// Starts a scan at `position`.
    pub fn starting_at(archive: &Archive, position: CaptureLocation) -> Result<Self> {
        let numbers = archive.file_sizes()?.into_keys();
        Ok(Self {
            archive: archive.clone(),
            remaining_files: numbers
                .rev()
                .filter(|number| *number >= position.file)
                .collect(),
            current_file: None,
            position,
        })
    }

    /// Starts a scan at the capture that was written at `location`, wherever a prune has moved it.
    /// If that capture is gone, the scan starts before where it was.
    pub fn starting_by(archive: &Archive, location: CaptureLocation) -> Result<Self> {
        let file_start = CaptureLocation {
            offset: 0,
            ..location
        };
        let mut scan = Self::starting_at(archive, file_start)?;
        if let Some(number) = scan.remaining_files.pop_if(|next| *next == location.file) {
            // The offset is good only for this handle, since a prune may replace the file.
            let mut file = open_file(archive, number)?;
            if let Some(request) = find_request(&mut file, location)? {
                scan.position.offset = request.start.try_into()?;
            }
            scan.current_file = Some(file);
        }
        Ok(scan)
    }

    /// Starts a scan of only the files that have these numbers.
    pub fn of_files(archive: &Archive, mut numbers: Vec<u32>) -> Self {
        numbers.sort_unstable_by(|a, b| b.cmp(a));
        Self {
            archive: archive.clone(),
            remaining_files: numbers,
            current_file: None,
            position: CaptureLocation::default(),
        }
    }

    /// Returns how far the scan has come. Everything before this has been returned.
    pub fn position(&self) -> CaptureLocation {
        self.position
    }

    pub fn is_in_last_file(&self) -> bool {
        self.remaining_files.is_empty()
    }

    /// Reads the next capture or damaged stretch. Returns `None` at the end of the archive.
    pub fn next_item(&mut self) -> Result<Option<Scanned>> {
        loop {
            let start = u64::from(self.position.offset);
            let Some(file) = self.current_file.as_mut().filter(|file| start < file.len) else {
                let Some(number) = self.remaining_files.pop() else {
                    return Ok(None);
                };
                self.current_file = Some(open_file(&self.archive, number)?);
                self.position = self.position.max(CaptureLocation {
                    file: number,
                    offset: 0,
                });
                continue;
            };
            if let Some(first) = read_record(file, start)? {
                if !first.record.has_type("request") {
                    self.position.offset = first.end.try_into()?;
                    continue;
                }
                if let Some(capture) = read_rest_of_capture(file, first)? {
                    self.position.offset = capture.extent.end.try_into()?;
                    return Ok(Some(Scanned::Capture(Box::new(capture))));
                }
            }
            let damage = measure_damage(&self.archive, file, self.position)?;
            if damage.at_end {
                self.current_file = None;
            } else {
                self.position.offset = damage.end.try_into()?;
            }
            return Ok(Some(Scanned::Damage(damage)));
        }
    }
}

/// Measures the damage that starts at `start`, by searching for the next capture.
fn measure_damage(
    archive: &Archive,
    file: &mut MemberReader,
    start: CaptureLocation,
) -> Result<Damage> {
    // A second reader is used, so that `file` still knows whether its last read was torn.
    let offsets = offset_map(&mut open_file(archive, start.file)?)?;
    // A body may itself hold WARC records. Only ours state the location that they are at.
    let is_our_request = |offset: u64, data| {
        let stated = WarcRecord::parse(data).as_ref().and_then(stated_location);
        stated.is_some_and(|stated| {
            stated.file == start.file && offsets.current_offset(stated.offset) == offset
        })
    };
    file.damage_at(start.offset.into(), is_our_request)
}
