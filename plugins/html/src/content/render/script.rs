//! Reads superscripts, subscripts and the marks of footnotes.

use crawlhost_markdown::script::{subscript, superscript};

use crate::content::node_set::NodeSet;
use crate::microsyntax::{has_token, style_value};
use crate::tree::Node;

/// A script with more nodes or bytes is only small print.
const MAX_NODES: usize = 24;
const MAX_BYTES: usize = 60;

pub enum Script {
    /// Its text, in a form that cannot join the number before it.
    Text(String),
    /// A link to a footnote, whose number has no brackets yet.
    Note,
    SmallPrint,
}

#[derive(Clone, Copy, PartialEq)]
enum Shift {
    Up,
    Down,
}

/// Returns `None` for an inline element that stands on the line.
pub fn script(node: Node, kept: &NodeSet) -> Option<Script> {
    let Some(shift) = shift(node) else {
        return is_note_link(node).then_some(Script::Note);
    };
    if node.span().len() > MAX_NODES || node.descendants().any(Node::is_block) {
        return Some(Script::SmallPrint);
    }
    let text = inner_text(node, kept);
    let is_link = |node: Node| node.name() == "a";
    let fills_link = node
        .parent()
        .is_some_and(|parent| is_link(parent) && parent.only_child().is_some());
    if text.len() > MAX_BYTES {
        Some(Script::SmallPrint)
    } else if shift == Shift::Up && (fills_link || node.descendants().any(is_link)) {
        text.trim_start()
            .starts_with(char::is_alphanumeric)
            .then_some(Script::Note)
    } else {
        Some(Script::Text(shifted(node, shift, &text)))
    }
}

fn shift(node: Node) -> Option<Shift> {
    let [class, style] = match node.name() {
        "sup" => return Some(Shift::Up),
        "sub" => return Some(Shift::Down),
        "span" | "small" => node
            .attributes(["class", "style"])
            .map(Option::unwrap_or_default),
        _ => return None,
    };
    let is = |value, names: [&str; 2]| {
        style_value(&style, "vertical-align") == Some(value)
            || names.iter().any(|name| has_token(&class, name))
    };
    if is("super", ["superscript", "sup"]) {
        Some(Shift::Up)
    } else if is("sub", ["subscript", "align-sub"]) {
        Some(Shift::Down)
    } else if class == "msupsub" {
        // KaTeX gives a second row to what reaches below the line.
        let first = node.children().next()?.attribute("class")?;
        Some(if has_token(&first, "vlist-t2") {
            Shift::Down
        } else {
            Shift::Up
        })
    } else {
        None
    }
}

/// Whether an element is marked as a link to a footnote, and has only its number.
fn is_note_link(node: Node) -> bool {
    let is_marked = || {
        let names = node.attributes(["role", "class", "epub:type"]);
        names
            .iter()
            .flatten()
            .any(|name| name.contains("noteref") || name.contains("footnote-ref"))
    };
    let is_number = |child: Node| child.text().starts_with(char::is_alphanumeric);
    node.name() == "a"
        && node.only_child().is_some_and(is_number)
        && node.parent().is_some_and(|parent| parent.name() != "sup")
        && is_marked()
}

fn inner_text(node: Node, kept: &NodeSet) -> String {
    let text = |child: Node| match shift(child) {
        _ if child.is_text() => child.text().into(),
        Some(shift) => shifted(child, shift, &inner_text(child, kept)),
        None => inner_text(child, kept),
    };
    node.children()
        .filter(|&child| kept.contains(child))
        .map(text)
        .collect()
}

/// Marks a script's text. The halves of a fraction such as `1<sup>1</sup>/<sub>2</sub>` are no scripts.
fn shifted(node: Node, shift: Shift, text: &str) -> String {
    let is_slash = |node: &Node| matches!(node.text(), "/" | "⁄");
    let mut before = node.previous_siblings();
    let after = node.successor().filter(is_slash).and_then(Node::successor);
    match shift {
        Shift::Up if after.is_some_and(|next| next.name() == "sub") => format!(" {text}"),
        Shift::Up => superscript(text),
        Shift::Down
            if before.next().as_ref().is_some_and(is_slash)
                && before.next().is_some_and(|top| top.name() == "sup") =>
        {
            text.into()
        }
        Shift::Down => subscript(text),
    }
}
