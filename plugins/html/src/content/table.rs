//! Tells a table of data from one that lays out a page, and puts its cells on a grid.

use super::survey::Kept;
use crate::tree::Node;

const MAX_COLUMNS: usize = 64;
const MAX_ROWS: usize = 50_000;
/// A cell with more text than this is a column of the page, unless the table has header cells.
const MAX_CELL_BYTES: usize = 600;

/// `None` stands where a cell spans more than one place.
pub type Row<'a> = Vec<Option<Node<'a>>>;

/// `None` if a Markdown table cannot hold all of it.
pub fn grid<'a>(table: Node<'a>, kept: &Kept) -> Option<Vec<Row<'a>>> {
    let mut rows: Vec<Vec<Node>> = Vec::new();
    let (mut cell_until, mut has_header, mut longest) = (0, false, 0);
    for node in table.descendants().filter(|&node| kept.has(node)) {
        match node.name() {
            "table" | "pre" => return None,
            _ if node.heading_level().is_some() => return None,
            "tr" if rows.len() == MAX_ROWS => return None,
            "tr" => rows.push(Vec::new()),
            "caption" => cell_until = node.span().end,
            name @ ("td" | "th") => {
                rows.last_mut()?.push(node);
                (cell_until, has_header) = (node.span().end, has_header || name == "th");
            }
            _ if node.id >= cell_until && !node.text().trim().is_empty() => return None,
            _ => {}
        }
    }
    for cell in rows.iter().flatten() {
        longest = longest.max(
            cell.descendants()
                .filter(|&it| kept.has(it))
                .map(|it| it.text().trim().len())
                .sum(),
        );
    }
    rows.retain(|row| !row.is_empty());
    let columns = rows.iter().map(Vec::len).max()?;
    let is_layout = rows.len() < 2
        || longest > MAX_CELL_BYTES
        || table.get("role").is_some_and(|it| it == "presentation");
    ((2..=MAX_COLUMNS).contains(&columns) && (has_header || !is_layout)).then(|| place(rows))
}

fn place(rows: Vec<Vec<Node>>) -> Vec<Row> {
    // For each column, the first row that no cell from above reaches into.
    let mut free_from = [0; MAX_COLUMNS];
    let mut grid = Vec::new();
    for (number, cells) in rows.into_iter().enumerate() {
        let mut row = Vec::new();
        for cell in cells {
            while free_from.get(row.len()).is_some_and(|&free| free > number) {
                row.push(None);
            }
            let spans = cell.attributes(["colspan", "rowspan"]);
            let [wide, tall] = spans.map(|span| {
                span.and_then(|it| it.trim().parse::<u16>().ok())
                    .unwrap_or(1)
                    .max(1)
            });
            free_from
                .iter_mut()
                .skip(row.len())
                .take(wide.into())
                .for_each(|free| *free = number + usize::from(tall));
            row.push(Some(cell));
        }
        grid.push(row);
    }
    grid
}
