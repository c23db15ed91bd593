//! Pairs each tab with its panel, so that a panel can start with its tab's label.

use foldhash::{HashMap, HashSet};

use crate::microsyntax::has_token;
use crate::tree::Node;

/// An element with more nodes is no label.
const MAX_LABEL_NODES: usize = 64;
const PANEL_CLASSES: [&str; 3] = ["tabbed-block", "tab-pane", "sd-tab-content"];

#[derive(Default)]
pub struct Tabs<'a> {
    /// The tab of each panel, by the panel's node id.
    by_panel: HashMap<usize, Node<'a>>,
    /// The node ids of those tabs.
    paired: HashSet<usize>,
}

impl<'a> Tabs<'a> {
    /// ARIA pairs them by id. Failing that, the nth tab of a row belongs to the nth panel after it.
    pub fn of(page: Node<'a>) -> Self {
        let mut tabs = Self::default();
        let mut by_own_id = HashMap::default();
        let mut by_panel_id = HashMap::default();
        // The rows of tabs that still lack panels, each in reverse. Tabs may be nested in a panel.
        let mut rows: Vec<Vec<Node>> = Vec::new();
        let mut is_in_row = false;
        let mut labels_end = 0;
        // VitePress has the panels of a code group as the children of this.
        let mut blocks = None;
        for node in page.descendants().filter(|node| !node.is_text()) {
            let [role, class, id, controls, labelled_by] =
                node.attributes(["role", "class", "id", "aria-controls", "aria-labelledby"]);
            let [role, class] = [role, class].map(Option::unwrap_or_default);
            let [href, toggle, bs_toggle] =
                node.attributes(["href", "data-toggle", "data-bs-toggle"]);
            let toggles_tab = matches!(toggle.or(bs_toggle).as_deref(), Some("tab" | "pill"));
            let controls = controls.or_else(|| Some(href?.strip_prefix('#')?.to_owned().into()));
            let is_label =
                node.name() == "label" && (node.id < labels_end || class.ends_with("tab-label"));
            let is_block = node
                .parent()
                .is_some_and(|parent| Some(parent.id) == blocks);
            if class == "blocks" && is_in_row {
                blocks = Some(node.id);
            } else if has_token(&class, "tabbed-labels") || class == "tabs" {
                labels_end = node.span().end;
            } else if role == "tab" || toggles_tab || is_label {
                by_own_id.extend(id.map(|id| (id, node)));
                by_panel_id.extend(controls.map(|id| (id, node)));
                match rows.last_mut() {
                    Some(row) if is_in_row => row.push(node),
                    _ => rows.push(vec![node]),
                }
                is_in_row = true;
            } else if role == "tabpanel"
                || is_block
                || PANEL_CLASSES.iter().any(|name| has_token(&class, name))
            {
                if let Some(row) = rows.last_mut().filter(|_| is_in_row) {
                    row.reverse();
                }
                is_in_row = false;
                let next = rows.last_mut().and_then(Vec::pop);
                rows.pop_if(|row| row.is_empty());
                let named = labelled_by
                    .and_then(|id| by_own_id.get(&id))
                    .or_else(|| by_panel_id.get(&id?));
                if let Some(tab) = named
                    .copied()
                    .or(next)
                    .filter(|tab| tab.span().len() <= MAX_LABEL_NODES)
                    && tabs.paired.insert(tab.id)
                {
                    tabs.by_panel.insert(node.id, tab);
                }
            }
        }
        tabs
    }

    pub fn tab_of(&self, panel: Node) -> Option<Node<'a>> {
        self.by_panel.get(&panel.id).copied()
    }

    pub fn has_panel(&self, tab: Node) -> bool {
        self.paired.contains(&tab.id)
    }
}
