//! Reads tables and sheets. A cell's paragraphs hold its number or date as it is shown.

use super::body::Reader;
use crate::document::{Blocks, Row, Table, Text};
use crate::xml::Node;

impl Reader<'_> {
    pub fn sheets(&mut self, spreadsheet: Node) -> Blocks {
        let mut blocks = Blocks::default();
        for sheet in spreadsheet.children_named("table") {
            if !self.styles.hides(sheet) {
                let name = self
                    .document
                    .plain_text(&sheet.attribute("name").unwrap_or_default());
                let table = self.grid(&rows(sheet));
                blocks.push_sheet(self.document, name, table);
            }
        }
        blocks
    }

    pub fn table(&mut self, node: Node, blocks: &mut Blocks) {
        let rows = rows(node);
        // A table of one cell is a frame around ordinary text.
        if let [row] = rows[..]
            && row.children_named("table-cell").count() == 1
        {
            return self.read_children(row, blocks);
        }
        let table = self.grid(&rows);
        blocks.push_table(self.document, table);
    }

    fn grid(&mut self, rows: &[Node]) -> Table {
        let mut table = Table::default();
        for &node in rows {
            let row = self.row(node);
            // Empty rows fill a sheet up to its millionth, and are not counted out.
            if !row.cells().is_empty() {
                for _ in 1..node.number::<u32>("number-rows-repeated").unwrap_or(1) {
                    if self.document.is_full() {
                        break;
                    }
                    table.push(row.repeat(self.document));
                }
                table.push(row);
            }
        }
        table
    }

    fn row(&mut self, node: Node) -> Row {
        let mut row = Row::default();
        let mut column: u32 = 0;
        for cell in node
            .children()
            .filter(|cell| cell.name().ends_with("table-cell"))
        {
            let count = cell.number("number-columns-repeated").unwrap_or(1).max(1);
            let end = column.saturating_add(count);
            // The others are covered by a merged cell.
            if cell.name() == "table-cell" && !self.document.is_full() {
                let text = self.cell(cell);
                if !text.is_blank() {
                    // The copies are equal, so they may as well come first.
                    for column in column..end - 1 {
                        let Some(copy) = self.document.repeat(&text) else {
                            break;
                        };
                        row.push(column, copy);
                    }
                    row.push(end - 1, text);
                }
            }
            column = end;
        }
        row
    }

    fn cell(&mut self, cell: Node) -> Text {
        if cell.children().next().is_none() {
            // A program may write the value alone.
            let names = [
                "date-value",
                "time-value",
                "boolean-value",
                "string-value",
                "value",
            ];
            let value = names.into_iter().find_map(|name| cell.attribute(name));
            return self.document.plain_text(&value.unwrap_or_default());
        }
        let mut text = self.blocks(cell).flatten();
        if self
            .styles
            .cells
            .get(cell.attribute("style-name").as_deref())
            .struck
            == Some(true)
        {
            text.strike();
        }
        text
    }
}

/// The rows of a table, which may be in groups.
fn rows(parent: Node) -> Vec<Node> {
    let mut found = Vec::new();
    for node in parent.children() {
        match node.name() {
            "table-row" => found.push(node),
            "table-header-rows" | "table-rows" | "table-row-group" => found.append(&mut rows(node)),
            _ => {}
        }
    }
    found
}
