//! A page as a tree, kept as a list in document order, so that a subtree is a range of it.
//!
//! The root stands for `html`, `head` and `body` at once. Depth is bounded, so walks may recurse.

mod build;

use std::borrow::Cow;
use std::iter::successors;
use std::ops::Range;

use crate::references::decode_attribute;
use crate::tag::Tag;

pub struct Tree<'a> {
    source: &'a str,
    entries: Vec<Entry<'a>>,
    /// False if the page had too many tags, and only its start is here.
    pub is_whole: bool,
}

struct Entry<'a> {
    /// In lower case. Empty for text.
    name: Cow<'a, str>,
    text: Cow<'a, str>,
    tag: Option<Tag>,
    is_block: bool,
    parent: usize,
    /// Just past its last descendant.
    end: usize,
}

impl Tree<'_> {
    pub fn root(&self) -> Node<'_> {
        Node { tree: self, id: 0 }
    }
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    tree: &'a Tree<'a>,
    /// Its place in document order.
    pub id: usize,
}

impl<'a> Node<'a> {
    fn entry(self) -> &'a Entry<'a> {
        &self.tree.entries[self.id]
    }

    /// Empty for text.
    pub fn name(self) -> &'a str {
        &self.entry().name
    }

    /// Empty for an element.
    pub fn text(self) -> &'a str {
        &self.entry().text
    }

    pub fn is_text(self) -> bool {
        self.name().is_empty()
    }

    pub fn is_block(self) -> bool {
        self.entry().is_block
    }

    pub fn heading_level(self) -> Option<usize> {
        match self.name().as_bytes() {
            [b'h', level @ b'1'..=b'6'] => Some(usize::from(level - b'0')),
            _ => None,
        }
    }

    /// Each call reads the tag again, so ask for several attributes at once.
    pub fn attributes<const N: usize>(self, names: [&str; N]) -> [Option<Cow<'a, str>>; N] {
        let source = self.tree.source;
        let Some(tag) = self.entry().tag else {
            return [const { None }; N];
        };
        tag.values(source.as_bytes(), names)
            .map(|range| Some(decode_attribute(source, range?)))
    }

    pub fn get(self, attribute: &str) -> Option<Cow<'a, str>> {
        let [value] = self.attributes([attribute]);
        value
    }

    /// The ids of this node and its descendants.
    pub fn span(self) -> Range<usize> {
        self.id..self.entry().end
    }

    pub fn contains(self, other: Node) -> bool {
        self.span().contains(&other.id)
    }

    pub fn parent(self) -> Option<Self> {
        (self.id > 0).then(|| Self {
            id: self.entry().parent,
            ..self
        })
    }

    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        successors(self.parent(), |node| node.parent())
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        let at = move |id| (id < self.entry().end).then_some(Self { id, ..self });
        successors(at(self.id + 1), move |child| at(child.entry().end))
    }

    pub fn descendants(self) -> impl DoubleEndedIterator<Item = Self> {
        (self.id + 1..self.entry().end).map(move |id| Self { id, ..self })
    }

    /// The elements within it, less what is in a `<template>`.
    pub fn live_elements(self) -> impl Iterator<Item = Self> {
        let mut inert_until = 0;
        self.descendants().filter(move |node| {
            if node.id >= inert_until && node.name() == "template" {
                inert_until = node.span().end;
            }
            node.id >= inert_until && !node.is_text()
        })
    }
}
