//! Moves the parts of a streamed page into place, as its scripts would.
//!
//! React sends a slow section after the rest, in a hidden element whose id is like `S:0`. Its place
//! is marked by a `<template>` whose id is `P:0`, or `B:0` if a fallback such as "Loading…" follows.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::Node;
use super::builder::MAX_DEPTH;
use super::node::{NodeData, ROOT, Tree};

/// `fallbacks` has the ids from each `B:` template to the end of its fallback.
pub(super) fn put_in_place(tree: &mut Tree, fallbacks: &[Range<usize>]) {
    let elements = || tree.root().descendants().filter(|node| !node.is_text());
    let segments: HashMap<_, _> = elements()
        .filter_map(|node| Some((key(node, &["S:"])?, node)))
        .collect();
    let mut mover = Mover {
        tree,
        replacements: HashMap::default(),
        left_out: HashSet::default(),
        nodes: Vec::new(),
    };
    for template in elements().filter(|node| node.name() == "template") {
        if let Some(&segment) = key(template, &["B:", "P:"]).and_then(|key| segments.get(&key))
            && segment.id > template.id
            && mover.left_out.insert(segment.id)
        {
            mover.replacements.insert(template.id, segment);
        }
    }
    let mut fallback_end = 0;
    let mut fallbacks = fallbacks.to_vec();
    fallbacks.sort_by_key(|fallback| fallback.start);
    for fallback in fallbacks {
        if mover.replacements.contains_key(&fallback.start) && fallback.start >= fallback_end {
            mover.left_out.extend(fallback.start + 1..fallback.end);
            fallback_end = fallback.end;
        }
    }
    mover.copy(tree.root(), ROOT, 0);
    tree.nodes = mover.nodes;
}

/// Returns an element's id without its kind, which is one of `kinds`.
fn key(element: Node, kinds: &[&str]) -> Option<String> {
    let id = element.attribute("id")?;
    let (prefix, number) = kinds.iter().find_map(|kind| id.rsplit_once(kind))?;
    Some(format!("{prefix}:{number}"))
}

/// Copies a tree into a new list of nodes. No node is copied twice.
struct Mover<'t, 'a> {
    tree: &'t Tree<'a>,
    /// The segment for each template, by the template's node id.
    replacements: HashMap<usize, Node<'t>>,
    left_out: HashSet<usize>,
    nodes: Vec<NodeData<'a>>,
}

impl<'t> Mover<'t, '_> {
    fn copy(&mut self, node: Node<'t>, parent: usize, depth: usize) {
        let id = self.nodes.len();
        self.nodes.push(NodeData {
            parent,
            ..self.tree.nodes[node.id].clone()
        });
        self.copy_children(node, id, depth + 1);
        self.nodes[id].end = self.nodes.len();
    }

    fn copy_children(&mut self, node: Node<'t>, parent: usize, depth: usize) {
        for child in node.children() {
            match self.replacements.get(&child.id) {
                _ if self.left_out.contains(&child.id) => {}
                Some(&segment) if depth < MAX_DEPTH => {
                    self.copy_children(segment, parent, depth + 1)
                }
                _ => self.copy(child, parent, depth),
            }
        }
    }
}
