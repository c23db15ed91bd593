//! A page's text as lines, with what the markup says about each part of them.

use std::ops::Range;

use super::amount::SEAM;
use super::markup::{Markup, Traits, control_label};
use crate::phrases::fold;
use crate::tree::{Node, Tree};
use crate::words::truncate;

/// A longer line is prose, and only its start is kept.
const MAX_LINE_BYTES: usize = 400;
const MAX_LINES: usize = 20_000;
/// The most nodes in a price whose blocks are laid side by side, such as sign, units and cents.
const MAX_PRICE_NODES: usize = 14;

/// The text of a block.
#[derive(Default)]
pub struct Line<'a> {
    /// Its words, with a [`SEAM`] between text nodes that no space parts.
    pub text: String,
    /// The same in lower case, at the same offsets, and with a space for each seam.
    pub folded: String,
    /// Never empty.
    parts: Vec<Part<'a>>,
}

/// A text node in a line.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    start: usize,
    pub node: Node<'a>,
    pub traits: Traits,
}

impl<'a> Line<'a> {
    pub fn first(&self) -> Part<'a> {
        self.parts[0]
    }

    pub fn part_at(&self, offset: usize) -> Part<'a> {
        self.parts[self.parts.partition_point(|part| part.start <= offset) - 1]
    }

    /// Returns each part with its place in the text, less any space or seam after it.
    pub fn parts(&self) -> impl Iterator<Item = (Part<'a>, Range<usize>)> {
        let ends = self.parts[1..].iter().map(|next| next.start - 1);
        let ends = ends.chain([self.text.len()]);
        self.parts
            .iter()
            .zip(ends)
            .map(|(&part, end)| (part, part.start..end))
    }
}

/// Reads the lines. Nothing that contains `title` counts as hidden or as an aside.
pub fn read<'a>(tree: &'a Tree, title: Option<Node<'a>>) -> Vec<Line<'a>> {
    let mut reader = Reader {
        title,
        ..Reader::default()
    };
    reader.read_children(tree.root(), Traits::default(), false);
    reader.end_line();
    reader.lines
}

#[derive(Default)]
struct Reader<'a> {
    markup: Markup<'a>,
    title: Option<Node<'a>>,
    lines: Vec<Line<'a>>,
    line: Line<'a>,
    has_pending_space: bool,
}

impl<'a> Reader<'a> {
    fn read_children(&mut self, parent: Node<'a>, traits: Traits, is_in_price: bool) {
        for node in parent.children() {
            match node.name() {
                _ if self.lines.len() >= MAX_LINES => return,
                "" => self.push(node, node.text(), traits),
                "script" | "style" | "template" | "noscript" | "svg" | "select" | "textarea"
                | "title" | "iframe" | "pre" | "code" | "math" | "meta" | "link" | "img" => {}
                _ => self.read_element(node, traits, is_in_price),
            }
        }
    }

    fn read_element(&mut self, node: Node<'a>, outer: Traits, is_in_price: bool) {
        let mut traits = self.markup.traits_in(node, outer);
        if self.title.is_some_and(|title| node.contains(title)) {
            (traits.is_hidden, traits.is_aside) = (false, false);
        }
        let is_own_line =
            !is_in_price && (node.is_block() || matches!(node.name(), "button" | "input"));
        if is_own_line {
            self.end_line();
        }
        if let Some(label) = control_label(node) {
            self.push(node, &label, traits);
        }
        let is_price = traits.is_price && node.span().len() <= MAX_PRICE_NODES;
        self.read_children(node, traits, is_in_price || is_price);
        if is_own_line {
            self.end_line();
        }
    }

    fn push(&mut self, node: Node<'a>, text: &str, traits: Traits) {
        let line = &mut self.line;
        let room = MAX_LINE_BYTES.saturating_sub(line.text.len());
        // Marks of direction and of zero width come around labels and numbers.
        let is_space = |c: char| c.is_whitespace() || matches!(c, '\u{200b}'..='\u{200f}');
        self.has_pending_space |= text.starts_with(is_space);
        let words = truncate(text.trim_start_matches(is_space), room).split(is_space);
        for (index, word) in words.filter(|word| !word.is_empty()).enumerate() {
            if !line.text.is_empty() {
                let is_seam = index == 0 && !self.has_pending_space;
                line.text.push(if is_seam { SEAM } else { ' ' });
            }
            if index == 0 {
                line.parts.push(Part {
                    start: line.text.len(),
                    node,
                    traits,
                });
            }
            line.text += word;
        }
        self.has_pending_space = text.ends_with(is_space);
    }

    fn end_line(&mut self) {
        if !self.line.text.is_empty() {
            let mut line = std::mem::take(&mut self.line);
            line.folded = fold(&line.text).replace(SEAM, " ");
            self.lines.push(line);
        }
    }
}
