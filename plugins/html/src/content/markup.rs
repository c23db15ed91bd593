//! Reads what a page's markup says about each of its nodes: whether it is shown, and as what.

use super::category::{Category, category, is_control};
use super::hidden::{Panels, is_hidden, keeps_its_place};
use super::node_set::NodeSet;
use super::render::{is_formula, is_line_number};
use crate::tree::Node;

pub struct Markup {
    /// The nodes that a reader can see, without those that are never content, such as line numbers.
    pub visible: NodeSet,
    /// The category of each node, by its id.
    pub categories: Vec<Category>,
}

impl Markup {
    pub fn of(page: Node) -> Self {
        let panels = Panels::of(page);
        let mut visible = NodeSet::all(page);
        let mut categories = vec![Category::Neutral; page.span().end];
        // The ids just past the outermost code, and the outermost formula, so far.
        let (mut code_end, mut formula_end) = (0, 0);
        for node in page.descendants() {
            if node.is_text() || node.id < formula_end || !visible.contains(node) {
                continue;
            }
            let is_in_code = node.id < code_end;
            let is_formula = is_formula(node);
            // A formula may be a script.
            let is_hidden = !(is_formula && node.name() == "script") && is_hidden(node, &panels);
            if is_hidden && keeps_its_place(node) {
                node.children().for_each(|child| visible.remove(child));
            } else if is_hidden || is_control(node, is_in_code) || is_line_number(node, is_in_code)
            {
                visible.remove(node);
            } else if is_formula {
                formula_end = node.span().end;
            } else if matches!(node.name(), "pre" | "code") || is_in_code {
                // Classes in code are a highlighter's or a test runner's, such as `comment` and `skip`.
                code_end = code_end.max(node.span().end);
            } else {
                categories[node.id] = category(node);
            }
        }
        Self {
            visible,
            categories,
        }
    }
}
