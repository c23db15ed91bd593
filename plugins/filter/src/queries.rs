//! The setting `one-query`: remembers the first query that each path was met with.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use crawlhost_sdk::Candidate;

/// This many take about 35 MB. Further paths are not remembered, so all of their queries pass.
const MAX_PATHS: usize = 1_000_000;

#[derive(Default)]
pub struct FirstQueries {
    /// The hash of the query, by the hash of the rest of the URL.
    by_path: HashMap<u64, u64>,
    hasher: RandomState,
}

impl FirstQueries {
    /// Whether the URL is the first of its path. A filter may be asked about one URL many times.
    pub fn admit(&mut self, url: &Candidate) -> bool {
        let without_query = url.url().split('?').next();
        let path = self.hasher.hash_one(without_query);
        let query = self.hasher.hash_one(url.query());
        if self.by_path.len() < MAX_PATHS {
            self.by_path.entry(path).or_insert(query);
        }
        self.by_path.get(&path).is_none_or(|first| *first == query)
    }
}
