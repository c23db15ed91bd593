//! Tells which elements a reader cannot see, or reveal with a click.
//!
//! Style sheets are not read, so this goes by attributes, inline styles and conventional classes.

use foldhash::HashSet;

use crate::microsyntax::{has_token, style_value};
use crate::tag::AttributeValue;
use crate::tree::Node;

/// Words in the class of a panel that opens, or in that of its parent.
const FOLDING_WORDS: [&str; 14] = [
    "expander",
    "read-more",
    "readmore",
    "more-text",
    "tab-item",
    "accordion",
    "collaps",
    "faq",
    "answer",
    "tab-pane",
    "tabpanel",
    "tab-content",
    "spoiler",
    "toggle-content",
];

/// Words in the class of what appears only after an event.
const NOTICE_WORDS: [&str; 7] = [
    "modal", "popup", "dialog", "toast", "error", "success", "thank",
];
const MIN_PAGE_NODES: usize = 20;

/// The ids of the elements that a control on the page opens.
pub struct Panels(HashSet<String>);

impl Panels {
    pub fn of(page: Node) -> Self {
        let mut ids = HashSet::default();
        for control in page.descendants().filter(|node| !node.is_text()) {
            let [controls, expanded, role, href, target, bs_target] = control.attributes([
                "aria-controls",
                "aria-expanded",
                "role",
                "href",
                "data-target",
                "data-bs-target",
            ]);
            if expanded.is_none() && role.as_deref() != Some("tab") {
                continue;
            }
            let controls = controls.unwrap_or_default();
            ids.extend(controls.split_ascii_whitespace().map(String::from));
            for selector in [href, target, bs_target].into_iter().flatten() {
                ids.extend(selector.strip_prefix('#').map(String::from));
            }
        }
        Self(ids)
    }

    /// Whether an element is the closed panel of an accordion or a tab.
    fn contains(&self, node: Node) -> bool {
        let [id, role, label] = node.attributes(["id", "role", "aria-labelledby"]);
        let has_folding_class = |node| has_class_with(node, &FOLDING_WORDS);
        match role.as_deref() {
            Some("tabpanel") => true,
            Some("menu" | "listbox" | "dialog" | "tooltip" | "alert" | "status") => false,
            _ if has_class_with(node, &NOTICE_WORDS) => false,
            _ if label.is_some() || id.is_some_and(|id| self.0.contains(&*id)) => true,
            _ if has_folding_class(node) => true,
            _ => {
                let is_in_folder =
                    || node.name() != "p" && first_parent(node).is_some_and(has_folding_class);
                node.is_block() && (follows_question(node) || is_in_folder())
            }
        }
    }
}

fn has_class_with(node: Node, words: &[&str]) -> bool {
    let class = node
        .attribute("class")
        .unwrap_or_default()
        .to_ascii_lowercase();
    words.iter().any(|word| class.contains(word))
}

/// Whether the text before a node is a question that is no paragraph, or is in a button that says
/// whether something is open.
fn follows_question(node: Node) -> bool {
    const MAX_NODES_READ: usize = 24;
    let mut before = node.predecessors().take(MAX_NODES_READ);
    let Some(text) = before.find(|node| !node.text().trim().is_empty()) else {
        return false;
    };
    let mut wrappers = text
        .ancestors()
        .take_while(|wrapper| !wrapper.contains(node));
    let is_question = text.text().trim_end().ends_with(['?', '？'])
        && text.text().split(' ').count() > 2
        && text.parent().is_some_and(|parent| parent.name() != "p");
    let is_feedback = text.text().contains("helpful") || text.text().contains("useful");
    wrappers.any(|wrapper| {
        (is_question && !is_feedback) || wrapper.attribute("aria-expanded").is_some()
    })
}

/// Returns the parent of one of its first few children. A parent's tag, which may be long, must not
/// be read again for each of many.
fn first_parent(node: Node) -> Option<Node> {
    const MAX_CHILDREN_READ: usize = 8;
    node.parent().filter(|parent| {
        let mut children = parent.children().take(MAX_CHILDREN_READ);
        children.any(|child| child.id == node.id)
    })
}

/// Whether an element is never shown, or only after something other than a click to unfold it.
pub fn is_hidden(node: Node, panels: &Panels) -> bool {
    if is_unrendered(node) {
        return true;
    }
    let [class, style, hidden] = node.attributes(["class", "style", "hidden"]);
    let class = class.unwrap_or_default();
    if is_for_screen_readers(&class) {
        // A sign stands for a layout, as the slash of a fraction does.
        return !node
            .only_child()
            .is_some_and(|child| matches!(child.text(), "+" | "/" | "⁄" | "." | "-" | "−"));
    }
    hides(&class, style, hidden) && !panels.contains(node) && !awaits_script(node)
}

/// Whether an element's own attributes hide it.
pub fn is_closed(node: Node) -> bool {
    let [class, style, hidden] = node.attributes(["class", "style", "hidden"]);
    hides(&class.unwrap_or_default(), style, hidden)
}

fn hides(class: &str, style: AttributeValue, hidden: AttributeValue) -> bool {
    hidden.is_some_and(|value| value != "until-found")
        || style.is_some_and(|style| style_hides(&style))
        || class_hides(class)
}

/// Whether a hidden cell still takes up its column.
pub fn keeps_its_place(node: Node) -> bool {
    let [class, style] = node
        .attributes(["class", "style"])
        .map(Option::unwrap_or_default);
    matches!(node.name(), "td" | "th")
        && (has_token(&class, "invisible") || style_value(&style, "visibility").is_some())
}

/// Whether a hidden element is the page itself, which a script shows once it has loaded.
fn awaits_script(node: Node) -> bool {
    let has = |name: &str| node.descendants().any(|inner| inner.name() == name);
    let is_dialog = || {
        has_class_with(node, &NOTICE_WORDS)
            || node
                .attribute("role")
                .is_some_and(|role| role.contains("dialog"))
    };
    let page_nodes = node.ancestors().last().map_or(0, |page| page.span().len());
    let is_large = node.span().len() >= MIN_PAGE_NODES.max(page_nodes / 5);
    is_large && (has("h1") || has("main")) && !is_dialog()
}

/// Whether an element's content is not shown as text.
pub fn is_unrendered(node: Node) -> bool {
    match node.name() {
        "script" | "style" | "title" | "svg" | "iframe" | "noembed" | "noframes" | "datalist"
        | "rp" | "rt" | "audio" | "video" | "canvas" | "annotation" | "annotation-xml" => true,
        "template" => node.attribute("shadowrootmode").is_none(),
        "dialog" => node.attribute("open").is_none(),
        _ => false,
    }
}

pub fn is_for_screen_readers(classes: &str) -> bool {
    classes.split_ascii_whitespace().any(|class| {
        matches!(
            class,
            "element-invisible"
                | "sr-only"
                | "visually-hidden"
                | "visuallyhidden"
                | "screen-reader-text"
                | "screen-reader-only"
                | "show-for-sr"
                | "a-offscreen"
        ) || class.ends_with("-visually-hidden")
    }) && !classes.contains(":not-sr-only")
}

fn style_hides(style: &str) -> bool {
    let has = |property, wanted| {
        style_value(style, property).is_some_and(|value| value.eq_ignore_ascii_case(wanted))
    };
    has("display", "none") || has("visibility", "hidden")
}

fn class_hides(classes: &str) -> bool {
    let hiding = [
        "hidden",
        "hide",
        "hideme",
        "d-none",
        "is-hidden",
        "invisible",
    ];
    hiding.iter().any(|class| has_token(classes, class))
        && !classes.split_ascii_whitespace().any(shows_on_wide_screens)
}

/// Whether a class undoes a hiding one, as the second does in `hidden md:block` and in
/// `d-none d-md-block`.
fn shows_on_wide_screens(class: &str) -> bool {
    let displays = [":block", ":flex", ":grid", ":inline", ":table", ":visible"];
    displays.iter().any(|display| class.contains(display))
        || (class.starts_with("d-") && !class.ends_with("-none"))
}
