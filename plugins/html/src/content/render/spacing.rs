//! Finds inline elements that a browser shows apart, although no space lies between them.

use crate::microsyntax::style_value;
use crate::tree::Node;

/// How an element is displayed, as far as its inline style or a utility class tells.
#[derive(Clone, Copy, PartialEq)]
pub enum Display {
    Inline,
    Block,
    /// A flex or grid container, each of whose children is a box.
    Boxes,
}

pub fn display(node: Node) -> Display {
    let [class, style] = node
        .attributes(["class", "style"])
        .map(Option::unwrap_or_default);
    let by_style = style_value(&style, "display").map(str::to_ascii_lowercase);
    let by_class = class
        .split_ascii_whitespace()
        .map(|class| class.trim_start_matches("d-"));
    let display = |value: &str| match value {
        "block" | "list-item" | "table-row" | "table-cell" | "flow-root" => Some(Display::Block),
        "flex" | "grid" | "inline-flex" | "inline-grid" => Some(Display::Boxes),
        _ => None,
    };
    let mut values = by_style.as_deref().into_iter().chain(by_class);
    values.find_map(display).unwrap_or(Display::Inline)
}

/// Whether two neighbouring elements are separate fields, such as a title and a date.
///
/// A style sheet may set them apart, or they may be the halves of one word. So this goes by whether
/// their texts could be one word or one number.
pub fn are_apart(left: Node, right: Node) -> bool {
    // More than this many nodes without text is a drawing.
    const MAX_NODES_READ: usize = 16;
    let has_text = |text: &&str| !text.is_empty();
    let before = left
        .descendants()
        .rev()
        .take(MAX_NODES_READ)
        .map(Node::text)
        .find(has_text);
    let after = right
        .descendants()
        .take(MAX_NODES_READ)
        .map(Node::text)
        .find(has_text);
    let (Some(before), Some(after)) = (before, after) else {
        return false;
    };
    let (Some(last), Some(first)) = (before.chars().next_back(), after.chars().next()) else {
        return false;
    };
    // An initial, or a word that is animated letter by letter, has single letters.
    let are_words = before.chars().nth(1).is_some() && after.chars().nth(1).is_some();
    let is_field = |node: Node| {
        matches!(node.name(), "a" | "time" | "small")
            || node
                .attribute("class")
                .is_some_and(|class| !is_generated(&class))
    };
    let breaks_word = (last.is_lowercase() && (first.is_uppercase() || first.is_numeric()))
        || (last.is_numeric() && (first.is_numeric() || first.is_uppercase()))
        || (matches!(last, ':' | '%' | '!' | '?') && first.is_alphanumeric())
        || (last.is_alphanumeric() && matches!(first, '$' | '€' | '£'));
    let are_scripts = matches!(right.name(), "sup" | "sub");
    let joins_numbers =
        last.is_numeric() && first.is_numeric() && (before.contains(' ') || after.contains(' '));
    are_words
        && breaks_word
        && !are_scripts
        && ((is_field(left) && is_field(right)) || joins_numbers)
}

/// Whether classes are like the `c1 c7` with which an editor styles any run of letters.
fn is_generated(classes: &str) -> bool {
    classes
        .split_ascii_whitespace()
        .all(|class| class.trim_end_matches(|c: char| c.is_ascii_digit()).len() <= 1)
}
