//! The pieces in the store that make up a lot's state, oldest first. A later one overrides an earlier.

use std::ops::Range;

use crawlhost_model::link::Partitions;
use serde::{Deserialize, Serialize};

/// So many pieces of about one size are merged, which keeps a chain's length logarithmic.
const MERGE_WIDTH: usize = 8;
const TINY_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Segment {
    pub id: u64,
    pub size: u64,
    /// Those that this chain needs it for. It may have others.
    pub partitions: Partitions,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SegmentList(Vec<Segment>);

impl SegmentList {
    pub fn pieces(&self) -> &[Segment] {
        &self.0
    }

    pub fn push(&mut self, piece: Segment) {
        self.0
            .extend((!piece.partitions.is_empty()).then_some(piece));
    }

    /// `other` must be about other partitions.
    pub fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn only(&self, partitions: Partitions) -> Self {
        let mut part = Self::default();
        self.0.iter().for_each(|piece| {
            part.push(Segment {
                partitions: piece.partitions & partitions,
                ..*piece
            })
        });
        part
    }

    pub fn split_off(&mut self, partitions: Partitions) -> Self {
        let part = self.only(partitions);
        *self = self.only(Partitions::ALL - partitions);
        part
    }

    /// The newest pieces, back to one that is over twice as large as they are together, if there are enough.
    pub fn to_merge(&self) -> Option<&[Segment]> {
        let newest = self.0.last()?;
        let count = 1 + self
            .0
            .iter()
            .rev()
            .skip(1)
            .scan(newest.size, |sum, piece| {
                let later = std::mem::replace(sum, *sum + piece.size);
                (piece.size <= TINY_BYTES.max(2 * later)).then_some(())
            })
            .count();
        (count >= MERGE_WIDTH).then(|| &self.0[self.0.len() - count..])
    }

    /// Puts a merged piece in the place of those that it was made of, unless a release has taken one away meanwhile.
    pub fn replace(&mut self, sources: &[Segment], id: u64, size: u64) -> bool {
        let is_it = |window: &[Segment]| {
            window.iter().zip(sources).all(|(now, then)| {
                now.id == then.id && (now.partitions - then.partitions).is_empty()
            })
        };
        let Some(start) = self.0.windows(sources.len()).position(is_it) else {
            return false;
        };
        let span: Range<usize> = start..start + sources.len();
        let partitions = self.0[span.clone()]
            .iter()
            .fold(Partitions::default(), |all, piece| all | piece.partitions);
        self.0.splice(
            span,
            [Segment {
                id,
                size,
                partitions,
            }],
        );
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_month_of_checkpoints_leaves_a_short_chain_and_rewrites_each_only_a_few_times() {
        let (mut chain, mut written, mut longest) = (SegmentList::default(), 0, 0);
        for id in 0..500_000 {
            chain.push(Segment {
                id,
                size: 1 << 20,
                partitions: Partitions::ALL,
            });
            if let Some(sources) = chain.to_merge().map(<[_]>::to_vec) {
                let size = sources.iter().map(|piece| piece.size).sum();
                assert!(chain.replace(&sources, id, size));
                written += size >> 20;
            }
            longest = longest.max(chain.pieces().len());
        }
        assert!(
            longest < 50 && written < 15 * 500_000,
            "{longest} {written}"
        );
    }
}
