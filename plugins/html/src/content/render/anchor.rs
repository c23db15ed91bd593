//! Finds the URL fragment that leads to a heading.

use crate::tree::Node;

/// How many nodes inside a heading, and just before it, are read.
const MAX_NODES_READ: usize = 12;

/// Returns the id of the heading, of an element in it, or of one that starts just where it does.
pub fn anchor(heading: Node) -> Option<String> {
    let inside = || heading.descendants().take(MAX_NODES_READ);
    // Links use the id around the text. An empty element before it has an older one.
    let first_text = inside().find(|node| !node.text().trim().is_empty());
    let around_text = inside().filter(|node| first_text.is_some_and(|text| node.contains(text)));
    // These are the sections that it opens, and empty anchors.
    let just_before = heading
        .predecessors()
        .take(MAX_NODES_READ)
        .take_while(|node| node.text().trim().is_empty())
        .filter(|node| node.contains(heading) || matches!(node.name(), "a" | "span"));
    let mut candidates = std::iter::once(heading)
        .chain(around_text)
        .chain(inside())
        .chain(just_before);
    candidates.find_map(|node| {
        let [id, name] = node.attributes(["id", "name"]);
        let fragment = id.or(name.filter(|_| node.name() == "a"))?;
        (!fragment.is_empty()).then(|| fragment.into_owned())
    })
}
