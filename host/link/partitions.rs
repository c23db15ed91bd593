//! The shares in which a cluster deals out hosts.

use std::ops::{BitAnd, BitOr, Sub};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

pub const PARTITION_BITS: u32 = 10;
pub const PARTITIONS: u16 = 1 << PARTITION_BITS;
const WORDS: usize = PARTITIONS as usize / 64;

/// A set of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Partitions([u64; WORDS]);

impl Partitions {
    pub const ALL: Self = Self([u64::MAX; WORDS]);

    pub fn has(&self, partition: u16) -> bool {
        self.0[usize::from(partition / 64) % WORDS] >> (partition % 64) & 1 != 0
    }

    pub fn len(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn iter(self) -> impl Iterator<Item = u16> {
        (0..PARTITIONS).filter(move |partition| self.has(*partition))
    }

    fn combine(self, other: Self, combine: fn(u64, u64) -> u64) -> Self {
        Self(std::array::from_fn(|word| combine(self.0[word], other.0[word])))
    }
}

impl FromIterator<u16> for Partitions {
    fn from_iter<I: IntoIterator<Item = u16>>(partitions: I) -> Self {
        let mut set = Self::default();
        partitions.into_iter().for_each(|it| set.0[usize::from(it / 64) % WORDS] |= 1 << (it % 64));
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

/// Gives each region an equal range of partitions, after one for the domains that no rule names.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Zones {
    regions: Vec<String>,
    /// Each suffix with its region's position, the longest first.
    rules: Vec<(String, u16)>,
}

/// A host's partition is a part of its id, which is worked out all over, so the rules are the whole process's.
static ZONES: OnceLock<Zones> = OnceLock::new();

impl Zones {
    pub const MAX_REGIONS: usize = 15;

    /// Each rule is a suffix and a region.
    pub fn new(rules: &[(String, String)]) -> Self {
        let regions =
            Vec::from_iter(rules.iter().map(|(_, region)| region.clone()).collect::<std::collections::BTreeSet<_>>());
        let position = |region| regions.iter().position(|it| it == region).unwrap_or_default() as u16;
        let mut rules: Vec<_> = rules.iter().map(|(suffix, region)| (suffix.clone(), position(region))).collect();
        rules.sort_by(|a, b| b.0.len().cmp(&a.0.len()).then(a.cmp(b)));
        Self { regions, rules }
    }

    /// Call before any host's id is made.
    pub fn install(&self) {
        let _ = ZONES.set(self.clone());
    }

    pub fn regions(&self) -> usize {
        self.regions.len()
    }

    fn width(&self) -> u16 {
        PARTITIONS / (self.regions.len() as u16 + 1)
    }

    pub fn region_of(&self, partition: u16) -> Option<&str> {
        self.regions.get(usize::from(partition / self.width()).checked_sub(1)?).map(String::as_str)
    }

    /// `spread` is the partition that the registrable domain has without rules.
    pub(super) fn place(domain: &str, spread: u16) -> u16 {
        let Some(zones) = ZONES.get() else { return spread };
        let rule = zones.rules.iter().find(|(suffix, _)| super::is_within(domain, suffix));
        rule.map_or(0, |(_, position)| position + 1) * zones.width() + spread % zones.width()
    }
}
