//! Finds the elements that the user has named with `--select` and `--drop`.

use std::collections::HashMap;

use crawlhost_sdk::{Expected, Output, Result, Settings};
use crawlhost_selector::{Attribute, DomBuilder, Selector};

use crate::tree::{Node, Tree};

/// The user's word on what the main content is.
#[derive(Default)]
pub struct Selectors {
    select: Vec<Flag>,
    drop: Vec<Flag>,
}

struct Flag {
    /// As it was given, such as `--drop '.ad'`.
    label: String,
    selector: Selector,
}

/// The elements of one page that [`Selectors`] name.
#[derive(Default)]
pub struct Matches<'a> {
    pub selected: Vec<Node<'a>>,
    pub dropped: Vec<Node<'a>>,
}

impl Selectors {
    pub fn new(settings: &Settings) -> Result<Self> {
        let parse = |name: &str| {
            let flag = |css| {
                let label = format!("--{name} '{css}'");
                match Selector::parse(css) {
                    Ok(selector) => Ok(Flag { label, selector }),
                    Err(cause) => Err(format!("cannot use {label}: {cause}")),
                }
            };
            settings.all(name).map(flag).collect::<Result<_, _>>()
        };
        Ok(Self {
            select: parse("select")?,
            drop: parse("drop")?,
        })
    }

    /// Runs the selectors on a page, and tells the host which of them have matched.
    pub fn find<'a>(&self, tree: &'a Tree, out: &mut Output) -> Matches<'a> {
        if self.select.is_empty() && self.drop.is_empty() {
            return Matches::default();
        }
        let Mirror { builder, sources } = Mirror::of(tree);
        let dom = builder.finish();
        let mut find = |flags: &[Flag], checks_each: bool| {
            let mut nodes = Vec::new();
            for Flag { label, selector } in flags {
                let before = nodes.len();
                let found = dom
                    .root()
                    .into_iter()
                    .flat_map(|root| selector.select(root));
                nodes.extend(found.flat_map(|element| &sources[&element.id]));
                if checks_each {
                    let warning = format!("{label} matched nothing");
                    out.check(Expected::Somewhere, nodes.len() > before, &warning);
                }
            }
            nodes
        };
        let matches = Matches {
            selected: find(&self.select, self.select.len() > 1),
            dropped: find(&self.drop, true),
        };
        self.report_selection(!matches.selected.is_empty(), out);
        matches
    }

    fn report_selection(&self, has_matched: bool, out: &mut Output) {
        let label = match &self.select[..] {
            [] => return,
            [only] => &only.label,
            _ => "every --select",
        };
        let warning = format!("{label} matched nothing, so the main content was found without it");
        out.check(Expected::Everywhere, has_matched, &warning);
        if !has_matched {
            out.set_field("select_missed", true);
        }
    }
}

/// A copy of the tree with the `head`, `body` and `tbody` that a browser has and the tree lacks,
/// since selectors often come from a browser's inspector.
#[derive(Default)]
struct Mirror<'a> {
    builder: DomBuilder<'a>,
    /// For each element of the copy, by its id, the nodes of the tree that it stands for.
    sources: HashMap<usize, Vec<Node<'a>>>,
}

impl<'a> Mirror<'a> {
    fn of(tree: &'a Tree) -> Self {
        let root = tree.root();
        let children: Vec<_> = root.children().collect();
        let is_in_head = |node: &&Node| {
            let names = [
                "base", "link", "meta", "noscript", "script", "style", "template", "title",
            ];
            tree.is_before_body(**node) && (node.is_blank_text() || names.contains(&node.name()))
        };
        let (head, body) = children.split_at(children.iter().take_while(is_in_head).count());

        let mut mirror = Self::default();
        mirror.open("html", root.all_attributes(), &[root]);
        mirror.implied("head", head);
        // If it stood for its children, selecting it would name the hidden ones, and so show them.
        mirror.open("body", tree.body_attributes(), &[root]);
        body.iter().for_each(|child| mirror.node(*child));
        mirror.builder.close();

        mirror
    }

    fn open(&mut self, name: &'a str, attributes: Vec<Attribute<'a>>, sources: &[Node<'a>]) {
        let id = self.builder.open(name.into(), attributes);
        self.sources.insert(id, sources.into());
    }

    fn implied(&mut self, name: &'a str, children: &[Node<'a>]) {
        self.open(name, Vec::new(), children);
        for child in children {
            self.node(*child);
        }
        self.builder.close();
    }

    fn node(&mut self, node: Node<'a>) {
        if node.is_text() {
            return self.builder.text(node.text().into());
        }
        self.open(node.name(), node.all_attributes(), &[node]);
        let children: Vec<_> = node.children().collect();
        let is_row = |child: &Node| node.name() == "table" && child.name() == "tr";
        let is_among_rows = |child: &Node| is_row(child) || child.is_blank_text();
        for run in children.chunk_by(|left, right| is_among_rows(left) && is_among_rows(right)) {
            if run.iter().any(is_row) {
                self.implied("tbody", run);
            } else {
                run.iter().for_each(|child| self.node(*child));
            }
        }
        self.builder.close();
    }
}
