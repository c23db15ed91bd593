//! Splits a page's visible text into *lines*, each of which is kept or dropped as a whole.
//!
//! A line is a run of text between the edges of blocks, such as a paragraph, a cell or an item of a
//! menu. All of a `<pre>` is one line.

use std::ops::Range;

use super::category::Category;
use super::markup::Markup;
use super::stats::{count_letters, is_prose};
use crate::tree::Node;

pub struct Line<'a> {
    /// The innermost element that has all of its text.
    pub holder: Node<'a>,
    /// The ids from its first text node to its last.
    pub ids: Range<usize>,
    /// Its words, with one space between them.
    pub text: String,
    pub letters: Letters,
    pub links: u32,
    pub is_code: bool,
    /// True if only a `<br>` parts it from the line before.
    pub follows_break: bool,
}

/// The letters of a line: all of them, and those that are in each kind of element.
#[derive(Clone, Copy, Default)]
pub struct Letters {
    pub all: u32,
    pub linked: u32,
    /// In links within the page.
    pub anchored: u32,
    pub bold: u32,
    pub italic: u32,
    pub code: u32,
}

impl<'a> Line<'a> {
    /// Returns the heading that it is in.
    pub fn heading(&self) -> Option<Node<'a>> {
        let mut around = std::iter::once(self.holder).chain(self.holder.ancestors());
        around.find(|node| node.is_heading())
    }

    pub fn is_prose(&self) -> bool {
        self.is_code || is_prose(self.letters.all, self.letters.linked)
    }
}

/// Returns the lines of a page, in document order.
pub fn lines<'a>(page: Node<'a>, markup: &Markup) -> Vec<Line<'a>> {
    let mut splitter = Splitter {
        markup,
        lines: Vec::new(),
        is_open: false,
        follows_break: false,
        needs_space: false,
        starts_link: false,
    };
    splitter.visit(page, Context::default());
    splitter.lines
}

/// What a node's ancestors make of its text.
#[derive(Clone, Copy, Default)]
struct Context {
    is_linked: bool,
    is_anchored: bool,
    is_bold: bool,
    is_italic: bool,
    is_code: bool,
    is_preformatted: bool,
}

impl Context {
    fn within(mut self, element: Node) -> Self {
        match element.name() {
            "a" if !self.is_preformatted
                && let Some(href) = element.attribute("href") =>
            {
                self.is_linked = true;
                self.is_anchored = href.starts_with('#');
            }
            "b" | "strong" => self.is_bold = true,
            "i" | "em" => self.is_italic = true,
            "code" | "kbd" | "samp" | "tt" => self.is_code = true,
            "pre" | "xmp" | "listing" | "plaintext" => self.is_preformatted = true,
            _ => {}
        }
        self
    }
}

struct Splitter<'a, 'm> {
    markup: &'m Markup,
    lines: Vec<Line<'a>>,
    /// Whether the next word continues the last line.
    is_open: bool,
    follows_break: bool,
    needs_space: bool,
    starts_link: bool,
}

impl<'a> Splitter<'a, '_> {
    fn visit(&mut self, element: Node<'a>, outer: Context) {
        let context = outer.within(element);
        self.starts_link |= context.is_linked && !outer.is_linked;
        let is_sentence = element
            .children()
            .any(|child| child.text().contains(char::is_alphanumeric));
        for child in element.children() {
            if !self.markup.visible.contains(child) {
                continue;
            }
            if child.is_text() {
                self.add_text(child, context);
                continue;
            }
            // A byline or a button may be inline, but a word within a sentence is never on its own.
            let is_apart = !is_sentence && self.markup.categories[child.id] >= Category::Ancillary;
            let has_own_lines = !context.is_preformatted && (child.is_block() || is_apart);
            if has_own_lines {
                self.follows_break = child.name() == "br" && (self.is_open || self.follows_break);
                self.is_open = false;
            }
            self.visit(child, context);
            self.is_open &= !has_own_lines;
            self.needs_space |= child.is_block() || matches!(child.name(), "button" | "label");
        }
    }

    fn add_text(&mut self, node: Node<'a>, context: Context) {
        let (text, letters) = (node.text(), count_letters(node.text()));
        self.needs_space |= text.starts_with(char::is_whitespace);
        let Some(parent) = node.parent().filter(|_| letters > 0) else {
            return;
        };
        if !self.is_open {
            self.lines.push(Line {
                holder: parent,
                ids: node.span(),
                text: String::new(),
                letters: Letters::default(),
                links: 0,
                is_code: context.is_preformatted,
                follows_break: std::mem::take(&mut self.follows_break),
            });
            self.is_open = true;
        }
        let Some(line) = self.lines.last_mut() else {
            return;
        };
        while !line.holder.contains(node)
            && let Some(outer) = line.holder.parent()
        {
            line.holder = outer;
        }
        line.ids.end = node.span().end;
        line.links += u32::from(std::mem::take(&mut self.starts_link) && context.is_linked);
        for word in text.split_whitespace() {
            if self.needs_space && !line.text.is_empty() {
                line.text.push(' ');
            }
            line.text.push_str(word);
            self.needs_space = true;
        }
        self.needs_space = text.ends_with(char::is_whitespace);

        let count = |is_in: bool| if is_in { letters } else { 0 };
        line.letters.all += letters;
        line.letters.linked += count(context.is_linked);
        line.letters.anchored += count(context.is_anchored);
        line.letters.bold += count(context.is_bold);
        line.letters.italic += count(context.is_italic);
        line.letters.code += count(context.is_code);
    }
}
