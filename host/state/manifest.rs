//! The stored list of a tree's runs and log chunks. A run counts only once a manifest names it.

use serde::{Deserialize, Serialize};

use crate::keyspace::Keyspace;

#[derive(Default, Serialize, Deserialize)]
pub struct Manifest {
    /// The runs, oldest first.
    pub runs: Vec<ManifestRun>,
    /// The highest run number that has been used.
    pub last_run_number: u32,
    /// Chunks `log_start..log_end` hold the entries that are in no run yet.
    pub log_start: u64,
    pub log_end: u64,
}

#[derive(Serialize, Deserialize)]
pub struct ManifestRun {
    pub number: u32,
    /// How many merges its entries have been through.
    pub level: u8,
}

pub fn manifest_key(tree: u8) -> Vec<u8> {
    Keyspace::Manifest.key(&[&[tree]])
}
