//! The list of segments that holds an assignment's state, and the policy for merging them.

use crawlhost_model::link::Partitions;
use serde::{Deserialize, Serialize};

/// This many segments of about one size are merged, which keeps the length of a list logarithmic.
const MERGE_WIDTH: usize = 8;
/// A segment of up to this size is merged however small the newer ones are.
const TINY_BYTES: u64 = 64 << 10;

/// A reference to a segment in the store. The field names are stored, as JSON.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Segment {
    pub id: u64,
    pub size: u64,
    /// The partitions that this list needs the segment for. The file may hold others too.
    pub partitions: Partitions,
}

/// Returns the union of the segments' partitions.
pub fn partitions_of(segments: &[Segment]) -> Partitions {
    segments.iter().fold(Partitions::default(), |all, segment| {
        all | segment.partitions
    })
}

/// Segments, oldest first. A later one overrides an earlier.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SegmentList(Vec<Segment>);

impl SegmentList {
    pub fn as_slice(&self) -> &[Segment] {
        &self.0
    }

    /// Adds a segment as the newest, unless it is needed for no partition.
    pub fn push(&mut self, segment: Segment) {
        if !segment.partitions.is_empty() {
            self.0.push(segment);
        }
    }

    /// Adds the segments of `other`, which must cover different partitions.
    pub fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Returns the part of the list that covers these partitions.
    pub fn restricted_to(&self, partitions: Partitions) -> Self {
        let mut part = Self::default();
        for segment in &self.0 {
            part.push(Segment {
                partitions: segment.partitions & partitions,
                ..*segment
            });
        }
        part
    }

    /// Removes the part of the list that covers these partitions, and returns it.
    pub fn split_off(&mut self, partitions: Partitions) -> Self {
        let part = self.restricted_to(partitions);
        *self = self.restricted_to(Partitions::ALL - partitions);
        part
    }

    /// Returns the segments to merge next, if there are enough.
    ///
    /// These are the newest segments, back to just after one that is more than twice as large as
    /// they are together.
    pub fn merge_candidates(&self) -> Option<&[Segment]> {
        let (newest, older) = self.0.split_last()?;
        let mut count = 1;
        let mut total_size = newest.size;
        for segment in older.iter().rev() {
            if segment.size > TINY_BYTES.max(2 * total_size) {
                break;
            }
            count += 1;
            total_size += segment.size;
        }
        if count < MERGE_WIDTH {
            return None;
        }
        Some(&self.0[self.0.len() - count..])
    }

    /// Replaces `sources` with the segment that was merged from them.
    ///
    /// Returns false, and changes nothing, if a release has taken one of them away meanwhile.
    pub fn replace(&mut self, sources: &[Segment], id: u64, size: u64) -> bool {
        let is_covered_by_merge = |window: &[Segment]| {
            window.iter().zip(sources).all(|(current, source)| {
                current.id == source.id && (current.partitions - source.partitions).is_empty()
            })
        };
        let Some(start) = self.0.windows(sources.len()).position(is_covered_by_merge) else {
            return false;
        };
        let range = start..start + sources.len();
        let merged = Segment {
            id,
            size,
            partitions: partitions_of(&self.0[range.clone()]),
        };
        self.0.splice(range, [merged]);
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_month_of_checkpoints_leaves_a_short_list_and_rewrites_each_only_a_few_times() {
        const CHECKPOINTS: u64 = 500_000;
        let mut list = SegmentList::default();
        let mut rewritten_megabytes = 0;
        let mut longest = 0;
        for id in 0..CHECKPOINTS {
            list.push(Segment {
                id,
                size: 1 << 20,
                partitions: Partitions::ALL,
            });
            if let Some(sources) = list.merge_candidates().map(<[_]>::to_vec) {
                let size = sources.iter().map(|segment| segment.size).sum();
                assert!(list.replace(&sources, id, size));
                rewritten_megabytes += size >> 20;
            }
            longest = longest.max(list.as_slice().len());
        }
        assert!(longest < 50, "{longest}");
        assert!(
            rewritten_megabytes < 15 * CHECKPOINTS,
            "{rewritten_megabytes}"
        );
    }
}
