//! The part of a page that was chosen as its content.

use super::node_set::NodeSet;
use crate::tree::Node;

pub struct Selection<'a> {
    /// The content, from which both the text and the Markdown are made.
    pub body: Subtree<'a>,
    /// An article's headline, which starts the Markdown but is no part of the text.
    pub headline: Option<Subtree<'a>>,
}

/// The nodes from `root` down that are in `kept`.
pub struct Subtree<'a> {
    pub root: Node<'a>,
    pub kept: NodeSet,
}
