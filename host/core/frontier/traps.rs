//! Rules that stop the crawl in the parts of a site that never end.
//!
//! A page is *stale* if it has no text that the crawl has not seen. A *pattern* is a URL with its
//! variable parts taken out.

use crawlhost_model::link::{Provenance, UrlParts, pattern};
use serde::{Deserialize, Serialize};

const MAX_SEGMENT_REPEATS: usize = 3;
/// A pattern counts as productive until this many of its pages in a row were stale.
const PRODUCTIVE_UNTIL: u8 = 8;
/// After this many, one stale page is enough to hold a link to the pattern.
const BARREN_FROM: u8 = 100;
const MAX_PATTERNS: usize = 32;

/// Whether a segment comes too often, as it does when a page with a relative link answers any path.
pub fn repeats_itself(path: &str) -> bool {
    if path.bytes().filter(|byte| *byte == b'/').count() <= MAX_SEGMENT_REPEATS {
        return false;
    }
    let mut segments: Vec<_> = path
        .split('/')
        .filter(|segment| !segment.is_empty())
        .collect();
    segments.sort_unstable();
    segments
        .chunk_by(|a, b| a == b)
        .any(|same| same.len() > MAX_SEGMENT_REPEATS)
}

#[derive(Serialize, Deserialize)]
struct PatternStats {
    pattern: u32,
    stale_in_a_row: u8,
    ever_novel: bool,
}

/// For each of a host's URL patterns, whether its recent pages were stale. The most recently seen
/// pattern is first.
#[derive(Default, Serialize, Deserialize)]
pub struct TrapStats(Vec<PatternStats>);

fn pattern_id(parts: &UrlParts) -> u32 {
    xxhash_rust::xxh3::xxh3_64(pattern(parts).as_bytes()) as u32
}

impl TrapStats {
    pub fn add_page(&mut self, page: &UrlParts, stale: bool) {
        let pattern = pattern_id(page);
        let known = self
            .0
            .iter()
            .position(|stats| stats.pattern == pattern)
            .map(|index| self.0.remove(index));
        let mut stats = known.unwrap_or(PatternStats {
            pattern,
            stale_in_a_row: 0,
            ever_novel: false,
        });
        stats.stale_in_a_row = if stale {
            stats.stale_in_a_row.saturating_add(1)
        } else {
            0
        };
        stats.ever_novel |= !stale;
        self.0.truncate(MAX_PATTERNS - 1);
        self.0.insert(0, stats);
    }

    /// Whether to hold a link that comes after `stale` stale pages in a row. A link to a pattern
    /// that still gives new content is never held. So a catalogue's stale listings lead on to its
    /// items, while a calendar's pages are stopped.
    pub fn holds(&self, target: &UrlParts, stale: u8) -> bool {
        let pattern = pattern_id(target);
        match self.0.iter().find(|stats| stats.pattern == pattern) {
            Some(stats) if stats.ever_novel && stats.stale_in_a_row < PRODUCTIVE_UNTIL => false,
            Some(stats) if stats.stale_in_a_row >= BARREN_FROM => stale > 0,
            _ => stale >= Provenance::MAX_STALE_RUN,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_segment_may_come_three_times() {
        assert!(!repeats_itself("/a/b/a/b/a/b////"));
        assert!(repeats_itself("/a/b/a/c/a/d/a"));
    }
}
