//! Finds the words for an icon, such as a tick in a table.

use crate::content::hidden::is_for_screen_readers;
use crate::tree::Node;

/// An element with more nodes is no icon.
const MAX_NODES: usize = 64;

/// Returns what a screen reader would say of an element that shows no text.
pub fn label(element: Node) -> Option<String> {
    let nodes = || element.descendants().take(MAX_NODES).chain([element]);
    let is_checkbox = |node: &Node| {
        node.name() == "input" && node.attribute("type").as_deref() == Some("checkbox")
    };
    let checkbox = || Some(mark(nodes().find(is_checkbox)?).into());
    nodes()
        .find_map(own_label)
        .or_else(checkbox)
        .or_else(|| nodes().find_map(sign))
}

/// Returns the label of an icon that starts a list item, such as "Not included".
pub fn leading_label(item: Node) -> Option<String> {
    let start = item.descendants().take(MAX_NODES);
    let mut icons = start.take_while(|node| node.text().trim().is_empty());
    icons.find_map(|node| {
        let [class, label] = node.attributes(["class", "aria-label"]);
        let is_spoken = class.is_some_and(|class| is_for_screen_readers(&class));
        let is_icon = matches!(node.name(), "svg" | "i") && label.is_some();
        let is_in_link = node
            .ancestors()
            .take_while(|outer| outer.id > item.id)
            .any(|outer| outer.name() == "a");
        own_label(node).filter(|_| (is_spoken || is_icon) && !is_in_link)
    })
}

/// Returns the tick or the cross that an icon font draws for a class such as `fa-check`.
fn sign(node: Node) -> Option<String> {
    let classes = node.attribute("class")?;
    classes.split([' ', '-', '_']).find_map(|word| match word {
        "check" | "checkmark" | "tick" => Some("✓".into()),
        "times" | "xmark" | "cross" => Some("✗".into()),
        _ => None,
    })
}

/// Returns the sign for the state of a checkbox.
pub fn mark(checkbox: Node) -> &'static str {
    if checkbox.attribute("checked").is_some() {
        "☑"
    } else {
        "☐"
    }
}

fn own_label(node: Node) -> Option<String> {
    let [class, aria_label, alt, title] = node.attributes(["class", "aria-label", "alt", "title"]);
    let label =
        if node.name() == "title" || class.is_some_and(|class| is_for_screen_readers(&class)) {
            node.descendants().take(MAX_NODES).map(Node::text).collect()
        } else {
            [aria_label, alt, title]
                .into_iter()
                .flatten()
                .find(|label| !label.trim().is_empty())?
                .into_owned()
        };
    Some(label).filter(|label| !label.trim().is_empty())
}
