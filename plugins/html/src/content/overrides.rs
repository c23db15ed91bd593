//! Lets `--select` and `--drop` overrule the choice of a page's content.

use super::hidden::is_unrendered;
use super::node_set::NodeSet;
use super::selection::Selection;
use crate::selectors::Matches;
use crate::tree::Node;

/// Returns what the user has selected, or else what `automatic` selects, less what is dropped.
pub fn overrule(
    page: Node,
    visible: &NodeSet,
    matches: &Matches,
    automatic: impl FnOnce() -> Selection,
) -> Selection {
    let mut selection = if matches.selected.is_empty() {
        automatic()
    } else {
        Selection {
            kept: only(&matches.selected, page, visible, is_unrendered),
            headline: None,
        }
    };
    for node in &matches.dropped {
        selection.kept.remove(*node);
    }
    selection
}

/// Returns the selected nodes, their ancestors, and what is shown in them. An element that is
/// hidden is shown once the user names it, unless it `is_never_shown`.
pub fn only(
    selected: &[Node],
    page: Node,
    visible: &NodeSet,
    is_never_shown: impl Fn(Node) -> bool,
) -> NodeSet {
    let mut is_kept = vec![false; page.span().end];
    for node in selected {
        is_kept[node.id] = !is_never_shown(*node);
    }
    for node in page.descendants() {
        let parent = node.parent().unwrap_or(page);
        let is_shown =
            visible.contains(node) || !(visible.contains(parent) || is_never_shown(node));
        is_kept[node.id] |= is_kept[parent.id] && is_shown;
    }
    for node in page.descendants().rev() {
        is_kept[node.parent().unwrap_or(page).id] |= is_kept[node.id];
    }
    NodeSet::all(page).without(page, |node| !is_kept[node.id])
}
