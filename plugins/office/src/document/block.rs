//! Paragraphs, and the blocks that hold them.

use std::ops::Range;

use super::{Document, Style, Table, Text};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Role {
    #[default]
    Body,
    /// Of a level from 1.
    Heading(u8),
    Quote,
    Code,
}

pub enum Marker {
    Bullet,
    Number(u32),
    /// One that Markdown has no form for, such as `(iv)` or `2.1`.
    Label(String),
}

impl Marker {
    pub fn label(&self) -> Option<String> {
        match self {
            Self::Bullet => None,
            Self::Number(number) => Some(format!("{number}.")),
            Self::Label(label) => Some(label.clone()),
        }
    }
}

pub enum Block {
    Paragraph(Role, Text),
    Quote(Blocks),
    /// A list is a run of these. An item nests in one of a lower level.
    Item {
        level: u8,
        marker: Marker,
        blocks: Blocks,
    },
    Table(Table),
}

/// A sequence of blocks, none of which is empty.
#[derive(Default)]
pub struct Blocks(Vec<Block>);

impl Blocks {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Block> {
        self.0.iter()
    }

    pub fn append(&mut self, mut other: Blocks) {
        self.0.append(&mut other.0);
    }

    fn push(&mut self, block: Block) {
        // Most sequences stay at one block.
        if self.0.is_empty() {
            self.0.reserve_exact(1);
        }
        self.0.push(block);
    }

    /// Adds a paragraph. Word processors have no other blocks for code and quotations, so
    /// neighbouring paragraphs of those are joined.
    pub fn push_paragraph(&mut self, role: Role, text: Text) {
        match (role, self.0.last_mut()) {
            (Role::Code, Some(Block::Paragraph(Role::Code, code))) => code.append(text, "\n"),
            _ if text.is_blank() => {}
            (Role::Quote, Some(Block::Quote(blocks))) => blocks.push_paragraph(Role::Body, text),
            (Role::Quote, _) => {
                self.push(Block::Quote(Blocks(vec![Block::Paragraph(
                    Role::Body,
                    text,
                )])));
            }
            _ => self.push(Block::Paragraph(role, text)),
        }
    }

    /// Adds a paragraph that has a bullet or a number. A heading stays a heading.
    pub fn push_numbered(
        &mut self,
        document: &mut Document,
        (level, marker): (u8, Marker),
        role: Role,
        mut text: Text,
    ) {
        if matches!(role, Role::Heading(_)) {
            if let Some(label) = marker.label().filter(|_| !text.is_blank()) {
                let title = std::mem::replace(&mut text, document.plain_text(&label));
                text.append(title, " ");
            }
            return self.push_paragraph(role, text);
        }
        let mut blocks = Blocks::default();
        blocks.push_paragraph(role, text);
        self.push_item(document, level, marker, blocks);
    }

    pub fn push_item(
        &mut self,
        document: &mut Document,
        level: u8,
        marker: Marker,
        blocks: Blocks,
    ) {
        if blocks.is_empty() {
            return;
        }
        let label_bytes = match &marker {
            Marker::Label(label) => label.len(),
            _ => 0,
        };
        document.charge(label_bytes, 1);
        self.within(level).push(Block::Item {
            level,
            marker,
            blocks,
        });
    }

    /// The blocks of the innermost last item that has a lower level than this.
    pub fn within(&mut self, level: u8) -> &mut Blocks {
        self.descend(0..level)
    }

    /// Levels must rise on the way, since a text box in an item may end with a list of its own.
    fn descend(&mut self, levels: Range<u8>) -> &mut Blocks {
        if !matches!(self.0.last(), Some(Block::Item { level, .. }) if levels.contains(level)) {
            return self;
        }
        match self.0.last_mut() {
            Some(Block::Item { level, blocks, .. }) => blocks.descend(*level + 1..levels.end),
            _ => unreachable!("the last block is an item"),
        }
    }

    pub fn push_quote(&mut self, document: &mut Document, blocks: Blocks) {
        if document.is_full() {
            self.append(blocks);
        } else if !blocks.is_empty() {
            document.charge(0, 1);
            self.push(Block::Quote(blocks));
        }
    }

    pub fn push_table(&mut self, document: &mut Document, table: Table) {
        if !table.rows().is_empty() {
            document.charge(0, 1);
            self.push(Block::Table(table));
        }
    }

    /// Joins the blocks into one text, for a cell, which can hold no more.
    pub fn flatten(self) -> Text {
        let mut all = Text::default();
        self.flatten_into(&mut all);
        all
    }

    fn flatten_into(self, all: &mut Text) {
        for block in self.0 {
            match block {
                Block::Paragraph(_, text) => all.append(text, "\n"),
                Block::Quote(blocks) => blocks.flatten_into(all),
                Block::Item { marker, blocks, .. } => {
                    let mut label = Text::default();
                    label.push(marker.label().as_deref().unwrap_or("•"), Style::default());
                    all.append(label, "\n");
                    blocks.flatten_into(all);
                }
                Block::Table(table) => table.into_cells().for_each(|text| all.append(text, "\n")),
            }
        }
    }
}
