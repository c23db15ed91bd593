//! The crawl's running counts. They are stored, so the fields must keep their order.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

const MAX_EXAMPLES: usize = 5;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Totals {
    pub seeds: u64,
    /// URLs fetched or failed, as the page limits count them.
    pub pages: u64,
    /// Pages that a server gave a final answer for, even if that was a 404.
    pub answered: u64,
    /// Answered pages that have an error status.
    pub error_statuses: u64,
    pub duplicates: u64,
    pub near_duplicates: u64,
    pub plugin_errors: u64,
    pub catch_all_hosts: u64,
    pub archive_bytes: u64,
    /// Further captures of URLs that had one.
    pub revisits: u64,
    /// Revisits that found a change.
    pub changes: u64,
    /// Times that a URL lost its latest capture.
    pub pruned: u64,
    /// Tries that went wrong, by a short name for the kind of error.
    pub errors: BTreeMap<String, u64>,
    /// The change in the number of pages that need a browser. A node of a cluster may render more
    /// of them than it has met.
    #[serde(default, with = "only_in_json")]
    pub shells: i64,
    /// The first few failures of this run, in words.
    #[serde(skip)]
    pub example_failures: Vec<String>,
}

impl Totals {
    pub fn add(&mut self, other: &Self) {
        self.seeds += other.seeds;
        self.pages += other.pages;
        self.answered += other.answered;
        self.error_statuses += other.error_statuses;
        self.duplicates += other.duplicates;
        self.near_duplicates += other.near_duplicates;
        self.plugin_errors += other.plugin_errors;
        self.catch_all_hosts += other.catch_all_hosts;
        self.archive_bytes += other.archive_bytes;
        self.revisits += other.revisits;
        self.changes += other.changes;
        self.pruned += other.pruned;
        self.shells += other.shells;
        for (kind, count) in &other.errors {
            *self.errors.entry(kind.clone()).or_default() += count;
        }
    }

    /// The pages that are empty without a browser, and were not rendered.
    pub fn needs_browser(&self) -> u64 {
        self.shells.try_into().unwrap_or(0)
    }

    /// Whether any URL has ever given a page, and not just an error or a redirect.
    pub fn has_pages(&self) -> bool {
        self.answered > self.error_statuses || self.changes > 0 || self.pruned > 0
    }

    pub(crate) fn count_error(&mut self, kind: impl Into<String>) {
        *self.errors.entry(kind.into()).or_default() += 1;
    }

    pub(crate) fn add_example_failure(&mut self, url_or_host: &str, error: &str) {
        if self.example_failures.len() < MAX_EXAMPLES {
            self.example_failures
                .push(format!("{url_or_host}: {error}"));
        }
    }
}

/// For a field that the database keeps in an entry of its own. Postcard stores fields by position,
/// so there it must take no room.
mod only_in_json {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(value: &i64, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.serialize_i64(*value)
        } else {
            serializer.serialize_unit()
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i64, D::Error> {
        if deserializer.is_human_readable() {
            i64::deserialize(deserializer)
        } else {
            Ok(0)
        }
    }
}
