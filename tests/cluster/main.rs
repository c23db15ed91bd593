//! Crawls in an object store, on one machine and on several. faults.py has what needs network namespaces.

#[path = "../support/mod.rs"]
mod support;

#[path = "../plugins/guest/mod.rs"]
#[allow(dead_code)]
mod guest;

mod nodes;
mod pruning;
mod recovery;
mod regions;
mod servers;
mod sharing;
mod steering;
mod store;
mod two_regions;

use std::collections::BTreeMap;

use serde_json::Value;
use support::Crawl;

const NONE: &[&str] = &[];

/// The export by URL, from nothing but the store. No URL may come twice.
#[track_caller]
fn rows_in(crawl: &Crawl, store: &str) -> BTreeMap<String, Value> {
    let exported = crawl
        .command(&["export", "--store", store])
        .expect(0)
        .stdout;
    let rows = exported
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let rows: BTreeMap<_, _> = rows
        .map(|row| (row["url"].as_str().unwrap().to_owned(), row))
        .collect();
    assert_eq!(rows.len(), exported.lines().count(), "{exported}");
    rows
}
