//! The tree, and the handle through which its nodes are read.

use std::borrow::Cow;
use std::iter::successors;
use std::ops::Range;

use crawlhost_selector::Attribute;

use crate::references::decode_attribute;
use crate::tag::{AttributeValue, Tag, is_same_name};

/// The id of the root.
pub(super) const ROOT: usize = 0;

/// A page's nodes, kept as a list in document order, so that a subtree is a range of it.
///
/// The root stands for `html`, `head` and `body` at once. The depth is bounded, so walks may
/// recurse.
pub struct Tree<'a> {
    pub(super) source: &'a str,
    pub(super) nodes: Vec<NodeData<'a>>,
    /// The name of each attribute as it was written, and the place of its value in the source.
    pub(super) attributes: Vec<(&'a [u8], Range<usize>)>,
    /// The first `<body>` tag.
    pub(super) body: Option<Tag>,
    /// False if the page had too many tags, so that only its start is here.
    pub is_complete: bool,
}

/// An element or a run of text.
#[derive(Clone)]
pub(super) struct NodeData<'a> {
    /// An element's name in lower case. It is empty for text.
    pub name: Cow<'a, str>,
    /// The decoded text. It is empty for an element.
    pub text: Cow<'a, str>,
    /// An element's start tag, unless that was implied.
    pub tag: Option<Tag>,
    /// Its part of the tree's `attributes`, or `None` if they had no room for it.
    pub attributes: Option<Range<usize>>,
    pub is_block: bool,
    pub parent: usize,
    /// The id just past its last descendant.
    pub end: usize,
}

impl Tree<'_> {
    pub fn root(&self) -> Node<'_> {
        Node {
            tree: self,
            id: ROOT,
        }
    }

    /// Whether a node has no tag that comes after `<body>`.
    pub fn is_before_body(&self, node: Node) -> bool {
        let tags = node.data().tag.zip(self.body);
        tags.is_none_or(|(tag, body)| tag.end < body.end)
    }

    pub fn body_attributes(&self) -> Vec<Attribute<'_>> {
        self.attributes_of(self.body)
    }

    fn attributes_of(&self, tag: Option<Tag>) -> Vec<Attribute<'_>> {
        let mut attributes = Vec::new();
        if let Some(tag) = tag {
            tag.for_each_attribute(self.source.as_bytes(), |name, value| {
                let name = String::from_utf8_lossy(name).to_ascii_lowercase();
                attributes.push((name.into(), decode_attribute(self.source, value)));
            });
        }
        attributes
    }
}

/// A handle to one node of a tree.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    tree: &'a Tree<'a>,
    /// Its index in document order.
    pub id: usize,
}

impl<'a> Node<'a> {
    fn data(self) -> &'a NodeData<'a> {
        &self.tree.nodes[self.id]
    }

    fn with_id(self, id: usize) -> Self {
        Self { id, ..self }
    }

    /// Returns an element's name in lower case, or `""` for text.
    pub fn name(self) -> &'a str {
        &self.data().name
    }

    /// Returns a text node's text, or `""` for an element.
    pub fn text(self) -> &'a str {
        &self.data().text
    }

    pub fn is_text(self) -> bool {
        self.name().is_empty()
    }

    /// Whether it is a text node that has only whitespace.
    pub fn is_blank_text(self) -> bool {
        self.is_text() && self.text().trim().is_empty()
    }

    pub fn is_block(self) -> bool {
        self.data().is_block
    }

    pub fn is_heading(self) -> bool {
        self.heading_level().is_some()
    }

    /// Returns 1 for an `<h1>`, and so on.
    pub fn heading_level(self) -> Option<usize> {
        match self.name().as_bytes() {
            [b'h', level @ b'1'..=b'6'] => Some(usize::from(level - b'0')),
            _ => None,
        }
    }

    /// Returns the values of the attributes called `names`, which must be in lower case.
    #[inline(always)]
    pub fn attributes<const N: usize>(self, names: [&str; N]) -> [AttributeValue<'a>; N] {
        let Some(listed) = self.data().attributes.clone() else {
            return self.parse_attributes(names);
        };
        let mut values = [const { None }; N];
        for (name, range) in &self.tree.attributes[listed] {
            for (wanted, value) in names.iter().zip(&mut values) {
                if is_same_name(name, wanted.as_bytes()) && value.is_none() {
                    *value = Some(self.decode(range));
                }
            }
        }
        values
    }

    #[inline(never)]
    fn decode(self, value: &Range<usize>) -> Cow<'a, str> {
        decode_attribute(self.tree.source, value.clone())
    }

    #[inline(never)]
    fn parse_attributes<const N: usize>(self, names: [&str; N]) -> [AttributeValue<'a>; N] {
        match self.data().tag {
            Some(tag) => tag.attributes(self.tree.source, names),
            None => [const { None }; N],
        }
    }

    pub fn all_attributes(self) -> Vec<Attribute<'a>> {
        self.tree.attributes_of(self.data().tag)
    }

    #[inline]
    pub fn attribute(self, name: &str) -> AttributeValue<'a> {
        let [value] = self.attributes([name]);
        value
    }

    /// Returns the ids of this node and its descendants.
    pub fn span(self) -> Range<usize> {
        self.id..self.data().end
    }

    /// Returns the size of the start tags and the text in it, which is what reading it costs.
    pub fn bytes(self) -> usize {
        let size =
            |node: &NodeData| node.text.len() + node.tag.map_or(0, |tag| tag.end - tag.name_start);
        self.tree.nodes[self.span()].iter().map(size).sum()
    }

    /// Whether `other` is this node or one of its descendants.
    pub fn contains(self, other: Node) -> bool {
        self.span().contains(&other.id)
    }

    pub fn parent(self) -> Option<Self> {
        (self.id != ROOT).then(|| self.with_id(self.data().parent))
    }

    /// Returns the nodes that start before it, from the nearest.
    pub fn predecessors(self) -> impl Iterator<Item = Self> {
        (0..self.id).rev().map(move |id| self.with_id(id))
    }

    /// Returns its siblings that come before it, from the nearest.
    pub fn previous_siblings(self) -> impl Iterator<Item = Self> {
        let previous = |node: &Self| {
            let before = node.predecessors().next()?;
            let mut outwards = std::iter::once(before).chain(before.ancestors());
            outwards.find(|other| other.id != ROOT && other.data().parent == node.data().parent)
        };
        successors(previous(&self), previous)
    }

    /// Returns the first node that starts after its end.
    pub fn successor(self) -> Option<Self> {
        let id = self.data().end;
        (id < self.tree.nodes.len()).then(|| self.with_id(id))
    }

    /// Returns its ancestors, from its parent to the root.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        successors(self.parent(), |node| node.parent())
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        let child_at = move |id| (id < self.data().end).then_some(self.with_id(id));
        successors(child_at(self.id + 1), move |child| {
            child_at(child.data().end)
        })
    }

    /// Returns its child, if it has exactly one.
    pub fn only_child(self) -> Option<Self> {
        let mut children = self.children();
        match (children.next(), children.next()) {
            (Some(child), None) => Some(child),
            _ => None,
        }
    }

    /// Returns its descendants in document order, without itself.
    pub fn descendants(self) -> impl DoubleEndedIterator<Item = Self> {
        (self.id + 1..self.data().end).map(move |id| self.with_id(id))
    }

    /// Returns the elements among its descendants, except for templates and their content.
    pub fn live_elements(self) -> impl Iterator<Item = Self> {
        let mut descendants = self.descendants();
        let mut template_end = 0;
        std::iter::from_fn(move || {
            loop {
                let node = descendants.next()?;
                if node.id < template_end || node.is_text() {
                    continue;
                }
                if node.name() != "template" {
                    return Some(node);
                }
                template_end = node.span().end;
            }
        })
    }
}
