//! Partitions, the units in which a cluster assigns hosts to its nodes.

use std::ops::{BitAnd, BitOr, Sub};

use serde::{Deserialize, Serialize};

pub const PARTITION_BITS: u32 = 10;
pub const PARTITIONS: u16 = 1 << PARTITION_BITS;
const WORDS: usize = PARTITIONS as usize / 64;

/// A set of partitions, as a bitmap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Partitions([u64; WORDS]);

impl Partitions {
    pub const ALL: Self = Self([u64::MAX; WORDS]);

    pub fn contains(&self, partition: u16) -> bool {
        let word = self.0[usize::from(partition / 64) % WORDS];
        (word >> (partition % 64)) & 1 != 0
    }

    pub fn len(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn iter(self) -> impl Iterator<Item = u16> {
        (0..PARTITIONS).filter(move |partition| self.contains(*partition))
    }

    fn combine(self, other: Self, combine: fn(u64, u64) -> u64) -> Self {
        Self(std::array::from_fn(|word| {
            combine(self.0[word], other.0[word])
        }))
    }
}

impl FromIterator<u16> for Partitions {
    fn from_iter<I: IntoIterator<Item = u16>>(partitions: I) -> Self {
        let mut set = Self::default();
        for partition in partitions {
            set.0[usize::from(partition / 64) % WORDS] |= 1 << (partition % 64);
        }
        set
    }
}

impl BitAnd for Partitions {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.combine(other, |a, b| a & b)
    }
}

impl BitOr for Partitions {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.combine(other, |a, b| a | b)
    }
}

impl Sub for Partitions {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.combine(other, |a, b| a & !b)
    }
}
