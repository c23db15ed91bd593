//! Where captures lie in a file that has been pruned.
//!
//! A capture keeps its place for good, since other captures, the journal and the state all name it. So
//! a pruned file's `warcinfo` record lists the runs of captures that were kept: the place of each run's
//! first, and how far after that record it now lies.

use std::fmt::Write;

use crate::record::WarcRecord;

const FIELD: &str = "crawlhost-run: ";

/// Empty for a file as it was written.
#[derive(Default)]
pub(super) struct OffsetMap(Vec<(u32, u64)>);

impl OffsetMap {
    /// `info` ends at `start`.
    pub fn parse(info: &WarcRecord, start: u64) -> Self {
        let run = |line: &str| {
            let (place, distance) = line.strip_prefix(FIELD)?.split_once(' ')?;
            Some((
                place.parse().ok()?,
                start.checked_add(distance.parse().ok()?)?,
            ))
        };
        Self(
            String::from_utf8_lossy(&info.block)
                .lines()
                .filter_map(run)
                .collect(),
        )
    }

    /// Where the capture of this place is, if it was kept.
    pub fn offset_of(&self, place: u32) -> u64 {
        let run = self.0[..self.0.partition_point(|(first, _)| *first <= place)].last();
        run.map_or(place.into(), |(first, offset)| {
            offset.saturating_add((place - first).into())
        })
    }

    /// The lines for a file that has these captures, by place and size, and no others.
    pub fn describe(captures: impl Iterator<Item = (u32, u64)>) -> String {
        let (mut lines, mut distance, mut run_end) = (String::new(), 0, None);
        for (place, size) in captures {
            if run_end.replace(u64::from(place) + size) != Some(place.into()) {
                let _ = write!(lines, "{FIELD}{place} {distance}\r\n");
            }
            distance += size;
        }
        lines
    }
}
