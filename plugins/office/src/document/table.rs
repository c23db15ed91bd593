//! A table that holds only its filled cells, so that gaps cost nothing.

use std::collections::BTreeSet;

use super::{Blocks, Document, Role, Text};

/// The filled cells of a row, by column. A merged cell is in the first column and row of its span.
#[derive(Default)]
pub struct Row(Vec<(u32, Text)>);

impl Row {
    /// Adds a cell. One whose column is taken, or is out of order, goes in the next.
    pub fn push(&mut self, column: u32, text: Text) {
        let first_free = self.0.last().map_or(0, |(last, _)| u64::from(*last) + 1);
        if let Ok(first_free) = u32::try_from(first_free)
            && !text.is_blank()
        {
            self.0.push((column.max(first_free), text));
        }
    }

    pub fn cells(&self) -> &[(u32, Text)] {
        &self.0
    }

    /// Copies the row, as far as the document has room.
    pub fn repeat(&self, document: &mut Document) -> Self {
        let cells = self.0.iter();
        Self(
            cells
                .map_while(|(column, text)| Some((*column, document.repeat(text)?)))
                .collect(),
        )
    }
}

#[derive(Default)]
pub struct Table(Vec<Row>);

impl Table {
    pub fn push(&mut self, mut row: Row) {
        if !row.0.is_empty() {
            row.0.shrink_to_fit();
            self.0.push(row);
        }
    }

    pub fn rows(&self) -> &[Row] {
        &self.0
    }

    /// The columns that have any text.
    pub fn columns(&self) -> BTreeSet<u32> {
        let mut columns = BTreeSet::new();
        columns.extend(
            self.0
                .iter()
                .flat_map(Row::cells)
                .map(|(column, _)| *column),
        );
        columns
    }

    pub fn into_cells(self) -> impl Iterator<Item = Text> {
        self.0
            .into_iter()
            .flat_map(|row| row.0)
            .map(|(_, text)| text)
    }
}

impl Blocks {
    /// Adds a sheet under its name, unless it is empty.
    pub fn push_sheet(&mut self, document: &mut Document, name: Text, mut table: Table) {
        if table.0.is_empty() {
            return;
        }
        self.push_paragraph(Role::Heading(2), name);
        // Sheets often start with a title, which would take the place of the header. In a narrow
        // table, a row with one cell may well be the header.
        if table.columns().len() > 2 {
            let titles = table.0.iter().position(|row| row.0.len() > 1).unwrap_or(0);
            for text in Table(table.0.drain(..titles).collect()).into_cells() {
                self.push_paragraph(Role::Body, text);
            }
        }
        self.push_table(document, table);
    }
}
