//! Reads a chapter. It is XML, in which `<a id="x"/>` is closed, so an HTML parser would misread it.

use std::collections::HashMap;

use crate::document::{Blocks, Document, Marker, Role, Row, Script, Style, Table, Text};
use crate::numbering::{Level, Numerals};
use crate::xml::Node;
use crate::{math, package};

/// HTML's own limit.
const MAX_COLUMN_SPAN: usize = 1_000;
/// How many columns can have a cell that spans rows. Each row has to step over them.
const MAX_SPANNED_COLUMNS: usize = 64;

/// Reads a chapter. `notes` has the index of each note with a mark so far, by `path#id`.
pub fn read(
    root: Node,
    path: &str,
    notes: &mut HashMap<String, usize>,
    document: &mut Document,
) -> Blocks {
    let mut reader = Reader {
        document,
        path,
        notes,
        in_code_block: false,
    };
    reader.blocks(root, Style::default())
}

struct Reader<'a> {
    document: &'a mut Document,
    path: &'a str,
    notes: &'a mut HashMap<String, usize>,
    in_code_block: bool,
}

/// The blocks of an element so far, and the text after the last of them.
#[derive(Default)]
struct Flow {
    blocks: Blocks,
    text: Text,
}

impl Flow {
    /// Ends the paragraph, so that a block can follow.
    fn end(&mut self) -> &mut Blocks {
        self.blocks
            .push_paragraph(Role::Body, std::mem::take(&mut self.text));
        &mut self.blocks
    }
}

impl Reader<'_> {
    fn blocks(&mut self, parent: Node, style: Style) -> Blocks {
        let mut flow = Flow::default();
        self.children(parent, style, &mut flow);
        flow.end();
        flow.blocks
    }

    fn children(&mut self, parent: Node, style: Style, flow: &mut Flow) {
        for node in parent.children() {
            if self.document.is_full() {
                return;
            }
            self.node(node, style, flow);
        }
    }

    fn node(&mut self, node: Node, style: Style, flow: &mut Flow) {
        match node.name() {
            "" if self.in_code_block => self.document.write(&mut flow.text, &node.text(), style),
            "" => {
                let text = node.text().replace(['\n', '\r'], " ");
                // What only indents the markup would make a run of its own.
                if !(flow.text.runs().is_empty() && text.trim().is_empty()) {
                    self.document.write(&mut flow.text, &text, style);
                }
            }
            _ if is_unseen(node) || self.take_note(node) => {}
            "br" => self.document.write(&mut flow.text, "\n", style),
            "math" => self
                .document
                .write(&mut flow.text, &math::linear(node), style),
            "a" => self.link(node, style, flow),
            "q" => {
                self.document.write(&mut flow.text, "“", style);
                self.children(node, style, flow);
                self.document.write(&mut flow.text, "”", style);
            }
            name @ ("h1" | "h2" | "h3" | "h4" | "h5" | "h6") => {
                let text = self.blocks(node, style).flatten();
                flow.end()
                    .push_paragraph(Role::Heading(name.as_bytes()[1] - b'0'), text);
            }
            "pre" => {
                let was_in_code_block = std::mem::replace(&mut self.in_code_block, true);
                let text = self.blocks(node, style).flatten();
                self.in_code_block = was_in_code_block;
                // On its own, so that it is not joined to a listing before it.
                let mut blocks = Blocks::default();
                blocks.push_paragraph(Role::Code, text);
                flow.end().append(blocks);
            }
            "blockquote" => {
                let blocks = self.blocks(node, style);
                flow.end().push_quote(self.document, blocks);
            }
            "ol" | "ul" => {
                let items = self.list(node, style);
                flow.end().append(items);
            }
            "table" => self.table(node, style, flow.end()),
            "address" | "article" | "aside" | "caption" | "center" | "dd" | "details" | "div"
            | "dl" | "dt" | "figcaption" | "figure" | "footer" | "header" | "hr" | "li"
            | "main" | "nav" | "p" | "section" | "summary" | "td" | "th" => {
                flow.end();
                self.children(node, style, flow);
                flow.end();
            }
            name => self.children(node, styled(name, style), flow),
        }
    }

    fn link(&mut self, node: Node, style: Style, flow: &mut Flow) {
        let href = node.attribute("href").unwrap_or_default();
        // Any other leads to a part of the book, which has no URL.
        if href
            .split(['/', '#'])
            .next()
            .is_some_and(|start| start.contains(':'))
        {
            let link = self.document.link(&href);
            return self.children(node, Style { link, ..style }, flow);
        }
        if !means(node, "noteref") {
            return self.children(node, style, flow);
        }
        let key = package::resolve(self.path, &href);
        if let Some(index) = self
            .notes
            .get(&key)
            .copied()
            .or_else(|| self.document.add_note())
        {
            self.notes.insert(key, index);
            self.document
                .write_mark(&mut flow.text, index, &node.text());
        }
    }

    /// Reads an element as a note, if a mark has named it. Returns whether one has.
    fn take_note(&mut self, node: Node) -> bool {
        if self.notes.is_empty() || !matches!(node.name(), "aside" | "div" | "li" | "p") {
            return false;
        }
        let key = node.attribute("id").map(|id| format!("{}#{id}", self.path));
        let index = key.and_then(|key| self.notes.get(&key).copied());
        let Some(index) = index.filter(|&index| self.document.notes[index].is_empty()) else {
            return false;
        };
        self.document.notes[index] = self.blocks(node, Style::default());
        true
    }

    fn list(&mut self, list: Node, style: Style) -> Blocks {
        let numerals = Numerals::starting_with(&list.attribute("type").unwrap_or("1".into()));
        let numbering = (list.name() == "ol").then(|| Level::new(numerals, 1, "%1."));
        let mut number: u32 = list.number("start").unwrap_or(1);
        let mut flow = Flow::default();
        for node in list.children() {
            if node.name() != "li" {
                self.node(node, style, &mut flow);
            } else if !is_unseen(node) && !self.take_note(node) {
                number = node.number("value").unwrap_or(number);
                let marker = numbering.as_ref().and_then(|level| level.marker(number));
                let blocks = self.blocks(node, style);
                flow.end()
                    .push_item(self.document, 0, marker.unwrap_or(Marker::Bullet), blocks);
                number = number.saturating_add(1);
            }
        }
        flow.end();
        flow.blocks
    }

    fn table(&mut self, node: Node, style: Style, blocks: &mut Blocks) {
        let groups = ["thead", "tbody"]
            .into_iter()
            .flat_map(|name| node.children_named(name));
        let groups = groups.chain([node]).chain(node.children_named("tfoot"));
        let rows: Vec<_> = groups
            .flat_map(|group| group.children_named("tr"))
            .collect();
        // One cell is a frame around ordinary text, and a listing would not survive in a cell.
        let is_layout = rows.iter().flat_map(|&row| cells(row)).nth(1).is_none()
            || rows
                .iter()
                .flat_map(|&row| cells(row))
                .any(|cell| cell.child("pre").is_some());
        if is_layout {
            return blocks.append(self.blocks(node, style));
        }
        if let Some(caption) = node.child("caption") {
            blocks.append(self.blocks(caption, style));
        }
        let mut table = Table::default();
        // For each column, the first row that no cell from above covers.
        let mut free_from = [0; MAX_SPANNED_COLUMNS];
        for (index, node) in rows.into_iter().enumerate() {
            let mut row = Row::default();
            let mut column = 0;
            for cell in cells(node) {
                while free_from.get(column).is_some_and(|&free| free > index) {
                    column += 1;
                }
                row.push(column as u32, self.blocks(cell, style).flatten());
                let width = cell
                    .number("colspan")
                    .unwrap_or(1)
                    .clamp(1, MAX_COLUMN_SPAN);
                let height: usize = cell.number("rowspan").unwrap_or(1);
                for free in free_from.iter_mut().skip(column).take(width) {
                    *free = index.saturating_add(height);
                }
                column += width;
            }
            table.push(row);
        }
        blocks.push_table(self.document, table);
    }
}

fn cells(row: Node) -> impl Iterator<Item = Node> {
    row.children()
        .filter(|cell| matches!(cell.name(), "td" | "th"))
}

fn styled(element: &str, mut style: Style) -> Style {
    match element {
        "b" | "strong" => style.bold = true,
        "cite" | "em" | "i" | "var" => style.italic = true,
        "del" | "s" | "strike" => style.struck = true,
        "code" | "kbd" | "samp" | "tt" => style.code = true,
        "sup" => style.script = Script::Super,
        "sub" => style.script = Script::Sub,
        _ => {}
    }
    style
}

fn is_unseen(node: Node) -> bool {
    match node.name() {
        "head" | "rp" | "rt" | "script" | "style" | "svg" | "template" => true,
        "a" if means(node, "backlink") || node.has("class", "footnote-back") => true,
        // The number of a page in the printed book.
        "a" | "span" if means(node, "pagebreak") => true,
        _ => node.attribute("hidden").is_some(),
    }
}

/// Whether `epub:type` or an ARIA role gives an element this meaning.
fn means(node: Node, meaning: &str) -> bool {
    let lists = [node.prefixed_attribute("type"), node.attribute("role")];
    let mut words = lists.iter().flatten().flat_map(|list| list.split(' '));
    words.any(|word| word.trim_start_matches("doc-") == meaning)
}
