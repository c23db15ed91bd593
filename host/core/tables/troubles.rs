//! The URLs that went wrong and the hosts that are in trouble, for `status` and the dashboard.
//!
//! The counts are whole, and the lists have only the latest. No decision depends on either.

use std::collections::{BTreeMap, VecDeque};

use anyhow::Result;
use crawlhost_model::link::{HostId, Key, Partitions};
use crawlhost_state::{Db, Keyspace};
use serde::{Deserialize, Serialize};

use crate::totals::Totals;

/// The list is written whole by each commit that changes it. This is some 600 URLs.
const MAX_FAILURE_BYTES: usize = 96 << 10;
const MAX_HOSTS: usize = 200;

/// A URL that failed on every try, or gave an error page.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    /// The URL.
    pub url: String,
    /// The status, if a reply came.
    pub status: Option<u16>,
    /// What went wrong, in words.
    pub reason: String,
    /// The page that the URL was found on.
    pub referrer: Option<String>,
}

impl Failure {
    fn size(&self) -> usize {
        self.url.len() + self.reason.len() + self.referrer.as_ref().map_or(0, String::len)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Troubles {
    error_pages: u64,
    /// Both lists have the newest first.
    failures: VecDeque<(Key, Failure)>,
    hosts: VecDeque<HostId>,
    /// By partition, so that a node can take off the hosts that it gives up.
    host_counts: BTreeMap<u16, u64>,
    #[serde(skip)]
    has_changed: bool,
}

fn key() -> Vec<u8> {
    Keyspace::Meta.key(&[b"troubles"])
}

impl Troubles {
    /// A folder of format 2 has no lists, and its count is in `totals`.
    pub fn open(db: &Db, totals: &Totals) -> Result<Self> {
        Ok(db.load(&key())?.unwrap_or_else(|| Self {
            error_pages: totals.error_statuses,
            ..Self::default()
        }))
    }

    pub fn commit(&mut self, db: &mut Db) -> Result<()> {
        if std::mem::take(&mut self.has_changed) {
            db.save(key(), self)?;
        }
        Ok(())
    }

    pub fn error_pages(&self) -> u64 {
        self.error_pages
    }

    pub fn count_error_pages(&mut self, change: i64) {
        self.error_pages = self.error_pages.saturating_add_signed(change);
        self.has_changed = true;
    }

    pub fn failures(&self) -> impl Iterator<Item = &Failure> {
        self.failures.iter().map(|(_, failure)| failure)
    }

    /// The page on which a listed URL was found.
    pub fn referrer_of(&self, url: Key) -> Option<&str> {
        let (_, failure) = self.failures.iter().find(|(other, _)| *other == url)?;
        failure.referrer.as_deref()
    }

    /// A full list forgets the oldest with the commonest status, so that a flood of broken links
    /// hides no other failure.
    pub fn add_failure(&mut self, url: Key, failure: Failure) {
        self.failures.push_front((url, failure));
        self.has_changed = true;
        while self.failures().map(Failure::size).sum::<usize>() > MAX_FAILURE_BYTES {
            let mut counts_and_oldest = BTreeMap::new();
            for (index, failure) in self.failures().enumerate() {
                let (count, oldest) = counts_and_oldest.entry(failure.status).or_insert((0, 0));
                *count += 1;
                *oldest = index;
            }
            let (_, oldest) = counts_and_oldest.into_values().max().unwrap_or_default();
            self.failures.remove(oldest);
        }
    }

    pub fn remove_failure(&mut self, url: Key) {
        self.failures.retain(|(other, _)| *other != url);
        self.has_changed = true;
    }

    pub fn host_count(&self) -> u64 {
        self.host_counts.values().sum()
    }

    pub fn hosts(&self) -> impl ExactSizeIterator<Item = HostId> {
        self.hosts.iter().copied()
    }

    /// Call when a host has got into trouble, or out of it.
    pub fn set_host(&mut self, id: HostId, is_in_trouble: bool) {
        let count = self.host_counts.entry(id.partition()).or_default();
        if is_in_trouble {
            *count += 1;
            self.hosts.push_front(id);
            self.hosts.truncate(MAX_HOSTS);
        } else {
            *count = count.saturating_sub(1);
            self.hosts.retain(|other| *other != id);
        }
        self.has_changed = true;
    }

    pub fn forget_hosts(&mut self, partitions: Partitions) {
        self.hosts.retain(|id| !partitions.contains(id.partition()));
        self.host_counts
            .retain(|partition, _| !partitions.contains(*partition));
        self.has_changed = true;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_one_status_hides_no_other_failure() {
        let mut troubles = Troubles::default();
        for number in 0..2000 {
            let url = format!("http://a.test/{number:0100}");
            let failure = Failure {
                url: url.clone(),
                status: (number > 0).then_some(404),
                reason: "wrong".into(),
                referrer: None,
            };
            troubles.add_failure(Key::of_url(&url), failure);
        }
        let listed: Vec<_> = troubles.failures().collect();
        assert!(listed.len() < 1000);
        assert!(listed[0].url.ends_with("1999"));
        assert_eq!(listed.last().unwrap().status, None);
    }
}
