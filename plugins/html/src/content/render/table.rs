//! Tells a table of data from one that lays out a page, and puts its cells on a grid.

use super::code;
use crate::content::node_set::NodeSet;
use crate::tag::AttributeValue;
use crate::tree::Node;

const MAX_COLUMNS: usize = 64;
const MAX_ROWS: usize = 50_000;
/// The most text in a cell of data. A cell with more is a column of the page, unless the table has
/// header cells.
const MAX_CELL_BYTES: usize = 600;

/// A cell with more nodes than this is not repeated in the other places that it spans.
const MAX_REPEATED_NODES: usize = 32;

/// The cells of a row, by column. A column is `None` if a cell spans it and is not repeated there.
pub type Row<'a> = Vec<Option<Node<'a>>>;

pub struct Grid<'a> {
    pub rows: Vec<Row<'a>>,
    /// Whether the first row names the columns.
    pub has_header: bool,
}

/// Returns the rows of a table of data. Returns `None` for a layout table, or if a Markdown table
/// cannot hold all of it.
pub fn grid<'a>(table: Node<'a>, kept: &NodeSet) -> Option<Grid<'a>> {
    let rows = read_rows(table, kept)?;
    let columns = rows.iter().map(Vec::len).max()?;
    let has_header = is_header(&rows[0]);
    let min_columns = if has_header && rows.len() > 1 { 1 } else { 2 };
    if !(min_columns..=MAX_COLUMNS).contains(&columns) || is_layout(table, &rows, kept) {
        return None;
    }
    Some(Grid {
        rows: place_cells(rows),
        has_header,
    })
}

/// Whether every cell of a row that has text is a header cell, or is bold.
fn is_header(row: &[Node]) -> bool {
    let is_marked = |node: Node| matches!(node.name(), "th" | "thead" | "b" | "strong");
    let texts = row.iter().flat_map(|cell| cell.descendants());
    let mut texts = texts.filter(|node| !node.text().trim().is_empty());
    texts.all(|text| {
        text.ancestors()
            .take_while(|node| node.name() != "table")
            .any(is_marked)
    })
}

/// Returns the cells of each row that has any. Returns `None` if the table has too many rows, text
/// outside its cells, or blocks that a Markdown cell cannot hold.
fn read_rows<'a>(table: Node<'a>, kept: &NodeSet) -> Option<Vec<Vec<Node<'a>>>> {
    let mut rows: Vec<Vec<Node>> = Vec::new();
    // The id just past the latest cell or caption.
    let mut cell_end = 0;
    for node in table.descendants().filter(|&node| kept.contains(node)) {
        match node.name() {
            "table" => return None,
            "pre" if code::text(node, kept).trim().contains('\n') => return None,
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
    if cells().any(|cell| cell.name() == "th")
        || table.children().any(|child| child.name() == "thead")
    {
        return false;
    }
    rows.len() < 2
        || cells().any(|cell| cell.descendants().any(|node| node.name() == "pre"))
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

/// Gives each cell its column, and repeats it in the rows and columns that it spans, so that each row
/// can be read on its own.
fn place_cells<'a>(rows: Vec<Vec<Node<'a>>>) -> Vec<Row<'a>> {
    // For each column, the latest cell to repeat, and the first row that it does not span.
    let mut spans = [(None, 0); MAX_COLUMNS];
    let mut grid = Vec::new();
    for (row_index, cells) in rows.into_iter().enumerate() {
        let mut row = Vec::new();
        let fill = |row: &mut Row<'a>, spans: &[(Option<Node<'a>>, usize)]| {
            while let Some(&(cell, _)) = spans.get(row.len()).filter(|(_, end)| *end > row_index) {
                row.push(cell);
            }
        };
        for cell in cells {
            fill(&mut row, &spans);
            let [colspan, rowspan] = cell.attributes(["colspan", "rowspan"]).map(parse_span);
            let is_small =
                cell.span().len() <= MAX_REPEATED_NODES && cell.bytes() <= MAX_CELL_BYTES;
            for (offset, span) in spans.iter_mut().skip(row.len()).take(colspan).enumerate() {
                // A wide cell at the start of a row is its title, and no value of the other columns.
                let is_repeated = is_small && (offset == 0 || !row.is_empty());
                *span = (is_repeated.then_some(cell), row_index + rowspan);
            }
            row.push(Some(cell));
        }
        fill(&mut row, &spans);
        grid.push(row);
    }
    grid
}

/// Parses a `colspan` or a `rowspan`. One that is absent, invalid or zero counts as 1.
fn parse_span(value: AttributeValue) -> usize {
    let span = value.and_then(|value| value.trim().parse::<u16>().ok());
    usize::from(span.unwrap_or(1).max(1))
}
