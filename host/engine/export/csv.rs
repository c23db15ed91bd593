//! RFC 4180, with cells that a spreadsheet takes as text.

use anyhow::Result;
use serde_json::Value;

use super::Row;

/// The text comes last, where its length pushes nothing out of sight.
pub const COLUMNS: [&str; 17] = [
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
    "text",
];

pub fn row(row: &Row) -> Result<Vec<u8>> {
    let mut values = serde_json::to_value(row)?;
    values["directives"] = row.directives.join(", ").into();
    values["handler"] = row
        .handler
        .as_ref()
        .map(|handler| handler.name.as_str())
        .into();
    Ok(line(COLUMNS.map(|column| match values[column].take() {
        Value::Null => String::new(),
        Value::String(text) => text,
        other => other.to_string(),
    })))
}

pub fn line(cells: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<u8> {
    let mut line = cells
        .into_iter()
        .map(|text| cell(text.as_ref()))
        .collect::<Vec<_>>()
        .join(",");
    line.push_str("\r\n");
    line.into_bytes()
}

fn cell(text: &str) -> String {
    // Many readers stop at a NUL, and the rest could steer a terminal.
    let text = text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), " ");
    let is_formula = text
        .trim_start()
        .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    let guard = if is_formula { "'" } else { "" };
    // In some countries a spreadsheet splits at semicolons, which would start a cell that has no guard.
    match text.contains([',', '"', '\n', '\t', ';']) {
        true => format!("\"{guard}{}\"", text.replace('"', "\"\"")),
        false => format!("{guard}{text}"),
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
