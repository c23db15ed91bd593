//! Adds to a selection the elements that a reader sees but that have no text, such as a video.

use crate::content::hidden::{is_closed, is_unrendered};
use crate::content::node_set::NodeSet;
use crate::content::overrides::only;
use crate::selectors::Matches;
use crate::tree::Node;

/// Returns `kept` with the embeds that belong to it. They follow `--select` and `--drop`, and
/// otherwise stay if the text before or after them does, as an image does.
pub fn with_embeds(page: Node, visible: &NodeSet, kept: &NodeSet, matches: &Matches) -> NodeSet {
    let is_outermost_unseen = |node: Node| {
        !visible.contains(node) && node.parent().is_some_and(|it| visible.contains(it))
    };
    let shown = NodeSet::all(page).without(page, |node| {
        is_outermost_unseen(node) && (!is_embed(node) || is_closed(node))
    });
    let mut kept = if matches.selected.is_empty() {
        let texts: Vec<_> = (page.descendants())
            .filter(|&node| node.is_text() && !node.is_blank_text() && visible.contains(node))
            .collect();
        let is_beside_kept = |node: Node| {
            let after = texts.partition_point(|text| text.id < node.id);
            let mut neighbours = [after.wrapping_sub(1), after].into_iter();
            texts.is_empty()
                || neighbours.any(|at| texts.get(at).is_some_and(|&text| kept.contains(text)))
        };
        shown.without(page, |node| {
            if visible.contains(node) {
                !kept.contains(node)
            } else {
                is_outermost_unseen(node) && !is_beside_kept(node)
            }
        })
    } else {
        let is_never_shown = |node: Node| is_unrendered(node) && !is_embed(node);
        only(&matches.selected, page, &shown, is_never_shown)
    };
    for node in &matches.dropped {
        kept.remove(*node);
    }
    kept
}

fn is_embed(node: Node) -> bool {
    matches!(
        node.name(),
        "audio" | "canvas" | "iframe" | "rp" | "rt" | "select" | "svg" | "textarea" | "video"
    )
}
