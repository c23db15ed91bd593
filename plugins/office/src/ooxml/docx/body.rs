//! Reads the paragraphs and tables of a DOCX file's body or of a note.

use std::collections::HashMap;

use super::fields::{self, Fields};
use super::lists::Lists;
use super::{formatting, number, symbol, value};
use crate::document::{Blocks, Document, Row, Style, Table, Text};
use crate::math;
use crate::ooxml::relationships::Relationships;
use crate::styles::{Formatting, Styles};
use crate::xml::Node;

pub struct Reader<'a> {
    pub document: &'a mut Document,
    /// Those of the part that is being read.
    pub related: &'a Relationships,
    pub styles: Styles,
    pub lists: Lists,
    pub fields: Fields,
    /// The index of each note that has a mark, by the name of that element and the note's ID.
    pub notes: HashMap<(String, i32), usize>,
}

#[derive(Default)]
struct Paragraph {
    text: Text,
    /// The text boxes that are anchored in it.
    boxes: Blocks,
}

impl Reader<'_> {
    pub fn blocks(&mut self, parent: Node) -> Blocks {
        let mut blocks = Blocks::default();
        self.read_blocks(parent, &mut blocks);
        blocks
    }

    fn read_blocks(&mut self, parent: Node, blocks: &mut Blocks) {
        for node in shown_children(parent) {
            match node.name() {
                _ if self.document.is_full() => return,
                "p" => self.paragraph(node, blocks),
                "tbl" => self.table(node, blocks),
                _ => self.read_blocks(node, blocks),
            }
        }
    }

    fn paragraph(&mut self, node: Node, blocks: &mut Blocks) {
        let properties = node.child("pPr");
        let formatting = properties.map_or(Formatting::default(), |properties| {
            formatting::of_paragraph(properties)
                .or(self.styles.get(value(properties, "pStyle").as_deref()))
        });
        let mut paragraph = Paragraph::default();
        self.inlines(node, formatting.paragraph_style(), &mut paragraph);
        let Paragraph { text, boxes } = paragraph;

        let end_mark = properties.and_then(|properties| properties.child("rPr"));
        if text.is_blank() && end_mark.is_some_and(|mark| mark.children().any(is_deletion)) {
            return;
        }
        let role = formatting.role.unwrap_or_default();
        let level = formatting.list_level.unwrap_or(0);
        match formatting
            .list
            .and_then(|list| self.lists.next(list, level))
        {
            Some((depth, Some(marker))) => {
                blocks.push_numbered(self.document, (depth, marker), role, text);
            }
            Some((depth, None)) if formatting.role.is_none() => {
                blocks.within(depth + 1).push_paragraph(role, text);
            }
            _ => blocks.push_paragraph(role, text),
        }
        blocks.append(boxes);
    }

    fn inlines(&mut self, parent: Node, style: Style, paragraph: &mut Paragraph) {
        for node in shown_children(parent) {
            let text = &mut paragraph.text;
            match node.name() {
                _ if self.document.is_full() => return,
                "r" => {
                    let style = self.run_style(node, style);
                    if !style.hidden {
                        self.inlines(node, style, paragraph);
                    }
                }
                "t" => self.write(text, &node.text().replace('\n', " "), style),
                "tab" | "ptab" => self.write(text, "\t", style),
                "br" | "cr" => self.write(text, "\n", style),
                "noBreakHyphen" => self.write(text, "-", style),
                "sym" | "symEx" => {
                    self.write(text, &String::from_iter(symbol::character(node)), style)
                }
                "oMath" => self.write(text, &math::linear(node), style),
                "footnoteReference" | "endnoteReference" => self.note_mark(node, text),
                "hyperlink" => {
                    let anchor = node.attribute("anchor");
                    let url = self.related.url(node).unwrap_or_default();
                    let link = self
                        .document
                        .link(&fields::with_anchor(url, anchor.as_deref()));
                    self.inlines(node, Style { link, ..style }, paragraph);
                }
                "fldSimple" => {
                    let instruction = node.attribute("instr").unwrap_or_default();
                    let link = fields::link(&instruction, self.document).or(style.link);
                    self.inlines(node, Style { link, ..style }, paragraph);
                }
                "fldChar" => {
                    let kind = node.attribute("fldCharType").unwrap_or_default();
                    self.fields.mark(&kind, self.document);
                }
                "instrText" => self.fields.push_instruction(&node.text()),
                "txbxContent" => self.read_blocks(node, &mut paragraph.boxes),
                // The last is the reading aid above a word in Chinese or Japanese.
                "pPr" | "rPr" | "rt" => {}
                _ => self.inlines(node, style, paragraph),
            }
        }
    }

    fn run_style(&self, run: Node, base: Style) -> Style {
        run.child("rPr").map_or(base, |properties| {
            let named = self.styles.get(value(properties, "rStyle").as_deref());
            formatting::of_run(properties).or(named).apply(base)
        })
    }

    fn write(&mut self, text: &mut Text, addition: &str, style: Style) {
        let link = style.link.or(self.fields.link());
        self.document.write(text, addition, Style { link, ..style });
    }

    fn note_mark(&mut self, node: Node, text: &mut Text) {
        let Some(id) = node.number("id") else { return };
        let key = (node.name().to_owned(), id);
        if let Some(index) = self
            .notes
            .get(&key)
            .copied()
            .or_else(|| self.document.add_note())
        {
            self.notes.insert(key, index);
            self.document.write_mark(text, index, "");
        }
    }

    fn table(&mut self, node: Node, blocks: &mut Blocks) {
        let rows = members(node, "tr");
        // A table of one cell is a frame around ordinary text.
        if let [row] = rows[..]
            && let [cell] = members(row, "tc")[..]
        {
            return self.read_blocks(cell, blocks);
        }
        let mut table = Table::default();
        for node in rows {
            let properties = node.child("trPr");
            let mut row = Row::default();
            let mut column: u32 = properties
                .and_then(|it| number(it, "gridBefore"))
                .unwrap_or(0);
            for cell in members(node, "tc") {
                row.push(column, self.blocks(cell).flatten());
                let span = cell.child("tcPr").and_then(|it| number(it, "gridSpan"));
                column = column.saturating_add(span.unwrap_or(1));
            }
            table.push(row);
        }
        blocks.push_table(self.document, table);
    }
}

fn is_deletion(node: Node) -> bool {
    matches!(node.name(), "del" | "moveFrom")
}

/// Leaves out deletions, and the copy of a drawing that is kept for older readers.
fn shown_children(parent: Node) -> impl Iterator<Item = Node> {
    parent.children().filter(|&node| match node.name() {
        "" | "Fallback" => false,
        "tr" => node.at(&["trPr", "del"]).is_none(),
        _ => !is_deletion(node),
    })
}

/// The rows of a table or the cells of a row, which content controls may wrap.
fn members<'a>(parent: Node<'a>, name: &str) -> Vec<Node<'a>> {
    let mut found = Vec::new();
    for node in shown_children(parent) {
        match node.name() {
            "sdt" | "sdtContent" | "customXml" => found.append(&mut members(node, name)),
            other if other == name => found.push(node),
            _ => {}
        }
    }
    found
}
