//! Writes CSV (RFC 4180), with cells that a spreadsheet never takes for a formula.

use anyhow::Result;
use serde_json::Value;

use super::row::Row;

/// The columns of a CSV export. The text comes last, where its length pushes nothing out of sight.
const COLUMNS: [&str; 20] = [
    "url",
    "status",
    "mime",
    "depth",
    "title",
    "fetched_at",
    "changed_at",
    "change",
    "digest",
    "duplicate_of",
    "near_duplicate_of",
    "referrer",
    "error",
    "directives",
    "handler",
    "fields",
    "view_of",
    "view_kind",
    "kept_share",
    "text",
];
const MARKDOWN_COLUMNS: [&str; 2] = ["markdown", "outline"];

pub fn columns(with_markdown: bool) -> impl Iterator<Item = &'static str> {
    let on_request = MARKDOWN_COLUMNS.into_iter().filter(move |_| with_markdown);
    COLUMNS.into_iter().chain(on_request)
}

/// Formats a row as a line with the [`columns`].
pub fn row(row: &Row) -> Result<Vec<u8>> {
    let mut values = serde_json::to_value(row)?;
    values["directives"] = row.directives.join(", ").into();
    let handler_name = row.handler.as_ref().map(|handler| handler.name.as_str());
    values["handler"] = handler_name.into();
    let cells = columns(row.on_request.is_some()).map(|column| match values[column].take() {
        Value::Null => String::new(),
        Value::String(text) => text,
        other => other.to_string(),
    });
    Ok(line(cells))
}

/// Escapes cells, and joins them into a line.
pub fn line(cells: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<u8> {
    let escaped: Vec<_> = cells
        .into_iter()
        .map(|cell| escape(cell.as_ref()))
        .collect();
    let mut line = escaped.join(",");
    line.push_str("\r\n");
    line.into_bytes()
}

/// Like [`line`], for JSON values. A number is no formula, and so keeps its minus as it is.
pub fn line_of_values(values: &[Value]) -> Vec<u8> {
    let cell = |value: &Value| match value {
        Value::Null => String::new(),
        Value::Number(number) => number.to_string(),
        Value::String(text) => escape(text),
        other => escape(&other.to_string()),
    };
    let cells: Vec<_> = values.iter().map(cell).collect();
    (cells.join(",") + "\r\n").into_bytes()
}

fn escape(text: &str) -> String {
    // Many readers stop at a NUL, and other control characters could send commands to a terminal.
    let text = text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), " ");
    let is_formula = text
        .trim_start()
        .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    let guard = if is_formula { "'" } else { "" };
    // In some countries a spreadsheet splits at semicolons, which would start a cell with no guard.
    let needs_quotes = text.contains([',', '"', '\n', '\t', ';']);
    if needs_quotes {
        format!("\"{guard}{}\"", text.replace('"', "\"\""))
    } else {
        format!("{guard}{text}")
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_cell_is_a_formula_or_splits() {
        let line = super::line([
            "=1+1",
            " @x",
            "\r-2",
            "a;=b",
            "say \"hi\",\nbye",
            "a\x1b[2J",
            "plain",
            "",
        ]);
        let expected = "'=1+1,' @x,' -2,\"a;=b\",\"say \"\"hi\"\",\nbye\",a [2J,plain,\r\n";
        assert_eq!(String::from_utf8(line).unwrap(), expected);
    }
}
