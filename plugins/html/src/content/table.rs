//! Tells a table of data from one that lays out a page, and puts its cells on a grid.

use super::node_set::NodeSet;
use crate::tag::AttributeValue;
use crate::tree::Node;

const MAX_COLUMNS: usize = 64;
const MAX_ROWS: usize = 50_000;
/// The most text in a cell of data. A cell with more is a column of the page, unless the table has
/// header cells.
const MAX_CELL_BYTES: usize = 600;

/// The cells of a row, by column. A column is `None` if a cell from an earlier row or column spans
/// it.
pub type Row<'a> = Vec<Option<Node<'a>>>;

/// Returns the rows of a table of data. Returns `None` for a layout table, or if a Markdown table
/// cannot hold all of it.
pub fn grid<'a>(table: Node<'a>, kept: &NodeSet) -> Option<Vec<Row<'a>>> {
    let rows = read_rows(table, kept)?;
    let columns = rows.iter().map(Vec::len).max()?;
    if !(2..=MAX_COLUMNS).contains(&columns) || is_layout(table, &rows, kept) {
        return None;
    }
    Some(place_cells(rows))
}

/// Returns the cells of each row that has any. Returns `None` if the table has too many rows, text
/// outside its cells, or blocks that a Markdown cell cannot hold.
fn read_rows<'a>(table: Node<'a>, kept: &NodeSet) -> Option<Vec<Vec<Node<'a>>>> {
    let mut rows: Vec<Vec<Node>> = Vec::new();
    // The id just past the latest cell or caption.
    let mut cell_end = 0;
    for node in table.descendants().filter(|&node| kept.contains(node)) {
        match node.name() {
            "table" | "pre" => return None,
            _ if node.is_heading() => return None,
            "tr" if rows.len() == MAX_ROWS => return None,
            "tr" => rows.push(Vec::new()),
            "caption" => cell_end = node.span().end,
            "td" | "th" => {
                rows.last_mut()?.push(node);
                cell_end = node.span().end;
            }
            _ if node.id >= cell_end && !node.text().trim().is_empty() => return None,
            _ => {}
        }
    }
    rows.retain(|row| !row.is_empty());
    Some(rows)
}

/// Whether a table only lays out the page. One with header cells never does.
fn is_layout(table: Node, rows: &[Vec<Node>], kept: &NodeSet) -> bool {
    let cells = || rows.iter().flatten();
    if cells().any(|cell| cell.name() == "th") {
        return false;
    }
    rows.len() < 2
        || cells().any(|&cell| text_bytes(cell, kept) > MAX_CELL_BYTES)
        || table
            .attribute("role")
            .is_some_and(|role| role == "presentation")
}

fn text_bytes(cell: Node, kept: &NodeSet) -> usize {
    cell.descendants()
        .filter(|&node| kept.contains(node))
        .map(|node| node.text().trim().len())
        .sum()
}

/// Gives each cell its column, allowing for the `colspan` and `rowspan` of those before it.
fn place_cells(rows: Vec<Vec<Node>>) -> Vec<Row> {
    // For each column, the first row that no earlier cell spans.
    let mut first_free_row = [0; MAX_COLUMNS];
    let mut grid = Vec::new();
    for (row_index, cells) in rows.into_iter().enumerate() {
        let mut row = Vec::new();
        for cell in cells {
            while first_free_row
                .get(row.len())
                .is_some_and(|&free| free > row_index)
            {
                row.push(None);
            }
            let [colspan, rowspan] = cell.attributes(["colspan", "rowspan"]).map(parse_span);
            for free in first_free_row.iter_mut().skip(row.len()).take(colspan) {
                *free = row_index + rowspan;
            }
            row.push(Some(cell));
        }
        grid.push(row);
    }
    grid
}

/// Parses a `colspan` or a `rowspan`. One that is absent, invalid or zero counts as 1.
fn parse_span(value: AttributeValue) -> usize {
    let span = value.and_then(|value| value.trim().parse::<u16>().ok());
    usize::from(span.unwrap_or(1).max(1))
}
