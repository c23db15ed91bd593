//! Passes a document's blocks to the writer.

use crawlhost_markdown::{Content, Gap, Writer};

use super::inline::{self, Bold};
use crate::document::{Block, Blocks, Document, Marker, Role, Row, Table, Text};

/// The greatest number that CommonMark allows a list item.
const MAX_ITEM_NUMBER: u32 = 999_999_999;
/// A table with more empty cells than this for each filled one is written without its grid.
const MAX_GAPS_PER_CELL: u64 = 32;

/// Returns `None` if the Markdown is too large.
pub fn content(document: &Document) -> Option<Content> {
    let mut renderer = Renderer {
        document,
        writer: Writer::default(),
    };
    renderer.blocks(document.body.iter());
    for (index, note) in document.notes.iter().enumerate() {
        renderer.note(index + 1, note);
    }
    (!renderer.writer.is_full()).then(|| renderer.writer.finish())
}

struct Renderer<'a> {
    document: &'a Document,
    writer: Writer,
}

impl<'a> Renderer<'a> {
    fn blocks(&mut self, blocks: impl Iterator<Item = &'a Block>) {
        // Whether the last block was an item, and if so whether it had a number.
        let mut last_was_ordered = None;
        for block in blocks {
            if self.writer.is_full() {
                return;
            }
            let previous = last_was_ordered.take();
            match block {
                Block::Paragraph(role, text) => self.paragraph(*role, text),
                Block::Quote(blocks) => {
                    self.writer.end_block();
                    self.writer.indent("> ".into());
                    self.blocks(blocks.iter());
                    self.writer.outdent();
                }
                Block::Item { marker, blocks, .. } => {
                    last_was_ordered = Some(matches!(marker, Marker::Number(_)));
                    self.item(marker, blocks, previous == last_was_ordered);
                }
                Block::Table(table) => self.table(table),
            }
        }
    }

    fn paragraph(&mut self, role: Role, text: &Text) {
        match role {
            Role::Heading(level) => {
                self.writer.open_heading(level.clamp(1, 6).into());
                self.text(text, Bold::Dropped);
                self.writer.end_block();
            }
            Role::Code => {
                let code: String = text.runs().iter().map(|run| run.shown()).collect();
                self.writer.code_block(&code, "");
            }
            Role::Body | Role::Quote => {
                self.writer.end_block();
                self.text(text, Bold::Kept);
            }
        }
    }

    fn text(&mut self, text: &Text, bold: Bold) {
        inline::write(self.document, text, bold, &mut self.writer);
    }

    fn item(&mut self, marker: &Marker, blocks: &'a Blocks, follows_item: bool) {
        // Only a bullet or a 1 can interrupt a paragraph. Any other needs a blank line before it.
        let (written, can_interrupt) = match marker {
            Marker::Number(number) => (format!("{}. ", MAX_ITEM_NUMBER.min(*number)), *number == 1),
            _ => ("- ".into(), true),
        };
        self.writer.open_item(written, follows_item, can_interrupt);
        if let Marker::Label(label) = marker {
            self.writer.words(label);
            self.writer.gap(Gap::Space);
        }
        self.continue_line(blocks);
        self.writer.outdent();
    }

    fn note(&mut self, number: usize, blocks: &'a Blocks) {
        if blocks.is_empty() || self.writer.is_full() {
            return;
        }
        self.writer.open_footnote(&number.to_string());
        if matches!(blocks.iter().next(), Some(Block::Paragraph(Role::Body, _))) {
            self.writer.join_footnote();
        }
        self.continue_line(blocks);
        self.writer.outdent();
    }

    /// Writes blocks, of which a first paragraph goes on the current line.
    fn continue_line(&mut self, blocks: &'a Blocks) {
        let mut blocks = blocks.iter().peekable();
        if let Some(Block::Paragraph(Role::Body, text)) = blocks.peek() {
            self.text(text, Bold::Kept);
            blocks.next();
        }
        self.blocks(blocks);
    }

    fn table(&mut self, table: &Table) {
        let columns: Vec<_> = table.columns().into_iter().collect();
        let filled: usize = table.rows().iter().map(|row| row.cells().len()).sum();
        let area = columns.len() as u64 * table.rows().len() as u64;
        let is_sparse = area > filled as u64 * (MAX_GAPS_PER_CELL + 1);
        let underline = " --- |".repeat(columns.len());
        self.writer.end_block();
        for (index, row) in table.rows().iter().enumerate() {
            if self.writer.is_full() {
                return;
            } else if is_sparse || filled == 1 {
                self.row_as_paragraph(row);
            } else {
                self.row(row, &columns, (index == 0).then_some(&underline));
            }
        }
        self.writer.end_block();
    }

    /// Writes a row, which is the header if it has an underline.
    fn row(&mut self, row: &Row, columns: &[u32], underline: Option<&str>) {
        let bold = underline.map_or(Bold::Kept, |_| Bold::Dropped);
        let mut cells = row.cells().iter().peekable();
        self.writer.open_row();
        for column in columns {
            if let Some((_, text)) = cells.next_if(|(filled, _)| filled == column) {
                self.writer.gap(Gap::Space);
                self.text(text, bold);
            }
            self.writer.close_cell();
        }
        self.writer.close_row(underline);
    }

    fn row_as_paragraph(&mut self, row: &Row) {
        self.writer.end_block();
        for (_, text) in row.cells() {
            self.text(text, Bold::Kept);
            self.writer.gap(Gap::LineBreak);
        }
    }
}
