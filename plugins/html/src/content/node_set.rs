//! A set of a tree's nodes, from which whole subtrees are removed.

use crate::tree::Node;

/// A flag for each node, by its id.
///
/// Invariant: if a node is not in the set, none of its descendants is.
#[derive(Clone)]
pub struct NodeSet(Vec<bool>);

impl NodeSet {
    /// Returns the set of all nodes of the tree whose root is `page`.
    pub fn all(page: Node) -> Self {
        Self(vec![true; page.span().end])
    }

    pub fn contains(&self, node: Node) -> bool {
        self.0[node.id]
    }

    /// Removes a node and its descendants.
    pub fn remove(&mut self, node: Node) {
        if self.contains(node) {
            self.0[node.span()].fill(false);
        }
    }

    /// Returns a copy without the unwanted descendants of `root`, and without all that they
    /// contain.
    pub fn without(&self, root: Node, is_unwanted: impl Fn(Node) -> bool) -> Self {
        let mut copy = self.clone();
        for node in root.descendants() {
            if copy.contains(node) && is_unwanted(node) {
                copy.remove(node);
            }
        }
        copy
    }
}
