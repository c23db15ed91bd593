//! Recognises boxes that stand apart from the text, such as notes and warnings.

use crate::tree::Node;

const CLASSES: [&str; 18] = [
    "admonition",
    "admonitionblock",
    "theme-admonition",
    "callout",
    "markdown-alert",
    "starlight-aside",
    "custom-block",
    "notecard",
    "alert",
    "notice",
    "note",
    "tip",
    "hint",
    "important",
    "caution",
    "warning",
    "danger",
    "sidebar",
];
/// An element with more nodes is a part of the layout, whatever its class.
const MAX_NODES: usize = 400;

pub fn is_callout(node: Node) -> bool {
    if !matches!(node.name(), "div" | "aside" | "section" | "details" | "p") {
        return false;
    }
    let [class, role] = node
        .attributes(["class", "role"])
        .map(Option::unwrap_or_default);
    let is_named = class
        .split_ascii_whitespace()
        .any(|class| CLASSES.contains(&class));
    let is_note = role == "note" && !class.contains("footnote") && !class.contains("citation");
    (is_named || is_note) && node.span().len() <= MAX_NODES
}

/// Whether a block is the title of a box or of a folded panel, or a term that is defined.
pub fn is_title(node: Node) -> bool {
    matches!(node.name(), "dt" | "summary")
        || node.attribute("class").is_some_and(|class| {
            let titles = [
                "admonition-title",
                "markdown-alert-title",
                "custom-block-title",
            ];
            class
                .split_ascii_whitespace()
                .any(|class| titles.contains(&class))
        })
}
