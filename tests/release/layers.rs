//! Each module of `host/` uses only those that docs/architecture.md lists below it.

use std::path::Path;

use crate::CHECKOUT;

const ARCHITECTURE: &str = include_str!("../../docs/architecture.md");

/// Without its tests, which may put together whatever they need.
fn source_of(path: &Path) -> String {
    match path.read_dir() {
        _ if ["simulation", "tests.rs", "sdk"].iter().any(|name| path.ends_with(name)) => String::new(),
        Ok(entries) => entries.map(|entry| source_of(&entry.unwrap().path())).collect(),
        Err(_) => std::fs::read_to_string(path).unwrap().split("\nmod tests {").next().unwrap().into(),
    }
}

#[test]
fn modules_depend_on_each_other_one_way() {
    let map = ARCHITECTURE.split("\n## ").find(|section| section.starts_with("The map")).unwrap();
    let cells = map.lines().filter(|line| line.starts_with("| `")).filter_map(|line| line.split('|').nth(1));
    let paths: Vec<_> = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
    let host = Path::new(CHECKOUT).join("host");
    assert_eq!(paths.len() + 1, host.read_dir().unwrap().count(), "the map must have all of host/ but main.rs");
    for (index, path) in paths.iter().enumerate() {
        let source = source_of(&host.join(path));
        for above in paths[..index].iter().map(|path| path.trim_end_matches('/').trim_end_matches(".rs")) {
            assert!(!source.contains(&format!("crate::{above}::")), "{path} uses {above}, which is above it");
        }
    }
}
