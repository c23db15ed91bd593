//! Reads paragraphs and what is anchored in them, with tracked changes accepted.

use super::lists::Lists;
use super::styles::Stylesheet;
use crate::document::{Blocks, Document, Role, Style, Text};
use crate::math;
use crate::package::{self, Package};
use crate::xml::Node;

/// The most spaces that one element can stand for.
const MAX_SPACES: usize = 200;

pub struct Reader<'a> {
    pub package: &'a mut Package,
    pub document: &'a mut Document,
    pub styles: &'a Stylesheet,
    pub lists: Lists,
}

#[derive(Default)]
pub struct Paragraph {
    pub role: Role,
    pub text: Text,
    /// The frames and shapes that are anchored in it.
    pub frames: Blocks,
}

impl Reader<'_> {
    pub fn blocks(&mut self, parent: Node) -> Blocks {
        let mut blocks = Blocks::default();
        self.read_children(parent, &mut blocks);
        blocks
    }

    pub fn read_children(&mut self, parent: Node, blocks: &mut Blocks) {
        for node in parent.children() {
            self.read_block(node, blocks);
        }
    }

    pub fn read_block(&mut self, node: Node, blocks: &mut Blocks) {
        match node.name() {
            _ if self.document.is_full() || is_unseen(node) => {}
            "p" | "h" => {
                let Paragraph { role, text, frames } = self.paragraph(node);
                match self.heading_number(node) {
                    Some(marker) => blocks.push_numbered(self.document, (0, marker), role, text),
                    None => blocks.push_paragraph(role, text),
                }
                blocks.append(frames);
            }
            "list" => self.list(node, blocks),
            "table" => self.table(node, blocks),
            "section" if node.has("display", "none") => {}
            _ => self.read_children(node, blocks),
        }
    }

    pub fn paragraph(&mut self, node: Node) -> Paragraph {
        let mut formatting = self
            .styles
            .paragraphs
            .get(node.attribute("style-name").as_deref());
        if node.name() == "h" {
            formatting.role = Some(Role::Heading(node.number("outline-level").unwrap_or(1)));
        }
        let mut paragraph = Paragraph {
            role: formatting.role.unwrap_or_default(),
            ..Paragraph::default()
        };
        self.inlines(node, formatting.paragraph_style(), &mut paragraph);
        paragraph
    }

    fn inlines(&mut self, parent: Node, style: Style, paragraph: &mut Paragraph) {
        for node in parent.children() {
            let text = &mut paragraph.text;
            match node.name() {
                _ if self.document.is_full() => return,
                _ if is_unseen(node) => {}
                "" => self
                    .document
                    .write(text, &node.text().replace('\n', " "), style),
                "s" => {
                    let count = node.number("c").unwrap_or(1).min(MAX_SPACES);
                    self.document.write(text, &" ".repeat(count), style);
                }
                "tab" => self.document.write(text, "\t", style),
                "line-break" => self.document.write(text, "\n", style),
                "span" => {
                    let formatting = self
                        .styles
                        .spans
                        .get(node.attribute("style-name").as_deref());
                    self.inlines(node, formatting.apply(style), paragraph);
                }
                "a" => {
                    let href = node.attribute("href").unwrap_or_default();
                    // A relative link starts from inside the file, as if that were a folder.
                    let link = self
                        .document
                        .link(href.strip_prefix("../").unwrap_or(&href));
                    self.inlines(node, Style { link, ..style }, paragraph);
                }
                "note" if !style.hidden => self.note(node, text),
                "note" => {}
                "object" => self.formula(node, style, text),
                "p" | "h" | "list" | "table" => self.read_block(node, &mut paragraph.frames),
                "text-box" | "custom-shape" => self.read_children(node, &mut paragraph.frames),
                _ => self.inlines(node, style, paragraph),
            }
        }
    }

    fn note(&mut self, node: Node, text: &mut Text) {
        if let Some(body) = node.child("note-body")
            && let Some(index) = self.document.add_note()
        {
            self.document.write_mark(text, index, "");
            self.document.notes[index] = self.blocks(body);
        }
    }

    /// Writes an embedded object, if it is a formula.
    fn formula(&mut self, object: Node, style: Style, text: &mut Text) {
        let tree = object.attribute("href").and_then(|href| {
            let folder = package::resolve("", href.trim_end_matches('/'));
            self.package.optional(&format!("{folder}/content.xml"))
        });
        let root = tree
            .as_ref()
            .map(|tree| tree.root())
            .or(object.child("math"));
        if let Some(root) = root.filter(|root| root.name() == "math") {
            self.document.write(text, &math::linear(root), style);
        }
    }
}

/// Whether an element holds text that the page does not show there.
fn is_unseen(node: Node) -> bool {
    match node.name() {
        "annotation" | "tracked-changes" | "deletion" | "forms" | "script" | "binary-data" => true,
        // The copy of a list item's number, and the reading aid above a word.
        "number" | "ruby-text" => true,
        // A drawing's description. The field that shows the document's title has the same name.
        "desc" | "title" => node.has_prefix("svg"),
        "hidden-text" => node.flag("is-hidden") == Some(true),
        // The template of an index.
        name => name.ends_with("-source"),
    }
}
