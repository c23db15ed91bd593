//! The tree that selectors run on.

use std::borrow::Cow;
use std::iter::successors;

/// A name in lower case, and a decoded value.
pub type Attribute<'a> = (Cow<'a, str>, Cow<'a, str>);

/// A page's nodes in document order, so that a subtree is a range of them.
pub struct Dom<'a>(Vec<NodeData<'a>>);

#[derive(Default)]
pub(crate) struct NodeData<'a> {
    /// Empty for text.
    name: Cow<'a, str>,
    text: Cow<'a, str>,
    attributes: Vec<Attribute<'a>>,
    parent: Option<usize>,
    previous_element: Option<usize>,
    /// The id just past its last descendant.
    end: usize,
}

impl Dom<'_> {
    /// Returns the first element that was opened, if any was.
    pub fn root(&self) -> Option<Node<'_>> {
        (!self.0.is_empty()).then_some(Node { dom: self, id: 0 })
    }
}

/// Builds a [`Dom`] from the start to the end of a page.
#[derive(Default)]
pub struct DomBuilder<'a> {
    nodes: Vec<NodeData<'a>>,
    open: Vec<usize>,
    /// The last element so far among the children of the innermost open one.
    previous_element: Option<usize>,
}

impl<'a> DomBuilder<'a> {
    /// Starts an element, whose name must be in lower case. Returns its id.
    pub fn open(&mut self, name: Cow<'a, str>, attributes: Vec<Attribute<'a>>) -> usize {
        let id = self.nodes.len();
        self.nodes.push(NodeData {
            name,
            attributes,
            parent: self.open.last().copied(),
            previous_element: self.previous_element.take(),
            ..NodeData::default()
        });
        self.open.push(id);
        id
    }

    pub fn text(&mut self, text: Cow<'a, str>) {
        self.nodes.push(NodeData {
            text,
            parent: self.open.last().copied(),
            end: self.nodes.len() + 1,
            ..NodeData::default()
        });
    }

    /// Ends the innermost open element.
    pub fn close(&mut self) {
        if let Some(id) = self.open.pop() {
            self.nodes[id].end = self.nodes.len();
            self.previous_element = Some(id);
        }
    }

    pub fn finish(mut self) -> Dom<'a> {
        while !self.open.is_empty() {
            self.close();
        }
        Dom(self.nodes)
    }
}

/// An element or a run of text.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    dom: &'a Dom<'a>,
    /// Its index in document order.
    pub id: usize,
}

impl<'a> Node<'a> {
    pub(crate) fn data(self) -> &'a NodeData<'a> {
        &self.dom.0[self.id]
    }

    pub(crate) fn with_id(self, id: usize) -> Self {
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

    /// Returns the value of an attribute, whose name may be in any case.
    pub fn attribute(self, name: &str) -> Option<&'a str> {
        let mut attributes = self.data().attributes.iter();
        let (_, value) = attributes.find(|(key, _)| key.eq_ignore_ascii_case(name))?;
        Some(value)
    }

    /// Returns the id just past its last descendant.
    pub fn end(self) -> usize {
        self.data().end
    }

    pub fn parent(self) -> Option<Self> {
        self.data().parent.map(|id| self.with_id(id))
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        self.children_from(self.id + 1)
    }

    /// Returns its descendants in document order, without itself.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        (self.id + 1..self.end()).map(move |id| self.with_id(id))
    }

    pub(crate) fn previous_element(self) -> Option<Self> {
        self.data().previous_element.map(|id| self.with_id(id))
    }

    pub(crate) fn next_element(self) -> Option<Self> {
        let mut later = self.parent()?.children_from(self.end());
        later.find(|node| !node.is_text())
    }

    fn children_from(self, first: usize) -> impl Iterator<Item = Self> {
        let child_at = move |id| (id < self.end()).then_some(self.with_id(id));
        successors(child_at(first), move |child| child_at(child.end()))
    }
}
