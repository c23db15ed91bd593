//! Finds *teasers*: rows of short entries, each with a title that links to another page.

use super::stats::TextStats;
use crate::tree::Node;

const MIN_TEASERS: usize = 3;
const MAX_TEASER_LETTERS: u32 = 400;

/// Returns whether each node is a teaser, by its id.
pub fn teasers(page: Node, stats: &TextStats) -> Vec<bool> {
    let stays_on_page = |node: Node| {
        node.attribute("href")
            .is_some_and(|href| href.starts_with('#'))
    };
    let is_linked_title = |node: Node| {
        let counts = stats.of(node);
        node.is_heading()
            && counts.linked > 0
            && counts.linked == counts.letters
            && !node.descendants().any(stays_on_page)
    };
    // In reverse document order, each node comes after all of its descendants.
    let mut has_title = vec![false; page.span().end];
    for node in page.descendants().rev() {
        has_title[node.parent().unwrap_or(page).id] |= has_title[node.id] || is_linked_title(node);
    }
    let is_entry =
        |node: &Node| has_title[node.id] && stats.of(*node).letters <= MAX_TEASER_LETTERS;
    let mut teasers = vec![false; page.span().end];
    for parent in page.descendants().chain([page]) {
        if parent.children().filter(is_entry).count() >= MIN_TEASERS {
            for entry in parent.children().filter(is_entry) {
                teasers[entry.id] = true;
            }
        }
    }
    teasers
}
