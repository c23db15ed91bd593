//! Recognises text that is struck out.

use crate::microsyntax::style_value;
use crate::tree::Node;

const STRUCK_CLASSES: [&str; 6] = [
    "line-through",
    "text-decoration-line-through",
    "strike",
    "strikethrough",
    "strike-through",
    "a-text-strike",
];

const OLD_PRICES: [&str; 6] = [
    "old-price",
    "price-old",
    "price--old",
    "was-price",
    "compare-at-price",
    "price--compare",
];

/// Whether an element's text is struck out, as an old price is.
pub fn is_struck(node: Node) -> bool {
    if matches!(node.name(), "del" | "s" | "strike") {
        return true;
    }
    let [class, style] = node
        .attributes(["class", "style"])
        .map(Option::unwrap_or_default);
    let mut decorations = ["text-decoration", "text-decoration-line"].into_iter();
    decorations.any(|property| {
        style_value(&style, property).is_some_and(|value| value.contains("line-through"))
    }) || class.split_ascii_whitespace().any(|class| {
        STRUCK_CLASSES.contains(&class)
            || (!node.is_block() && OLD_PRICES.iter().any(|name| class.ends_with(name)))
    })
}
