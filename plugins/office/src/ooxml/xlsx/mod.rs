//! Reads the sheets of an XLSX file as tables.

mod code;
mod formats;
mod strings;

use std::borrow::Cow;
use std::collections::HashMap;

use self::formats::Formats;
use self::strings::SharedStrings;
use super::relationships::Relationships;
use crate::document::{Blocks, Document, Row, Style, Table, Text};
use crate::package::Package;
use crate::xml::Node;

pub fn read(package: &mut Package, related: &Relationships, root: Node, document: &mut Document) {
    let counts_from_1904 = root.child("workbookPr").and_then(|it| it.flag("date1904"));
    let styles = related.read_kind(package, "styles");
    let formats = Formats::read(styles, counts_from_1904 == Some(true));
    let strings = SharedStrings::read(package, related);
    let mut body = Blocks::default();
    for sheet in root.child("sheets").into_iter().flat_map(Node::children) {
        if document.is_full() || package.is_spent() {
            break;
        }
        let is_shown = sheet
            .attribute("state")
            .is_none_or(|state| state == "visible");
        let Some(path) = related.path(sheet, "id").filter(|_| is_shown) else {
            continue;
        };
        let related = Relationships::of(package, &path);
        let Some(tree) = package.required(&path) else {
            continue;
        };
        let name = document.plain_text(&sheet.attribute("name").unwrap_or_default());
        let mut reader = Reader {
            document,
            formats: &formats,
            strings: &strings,
            urls: urls(tree.root(), &related),
        };
        let table = reader.table(tree.root());
        body.push_sheet(document, name, table);
    }
    document.body = body;
}

/// The URL of each linked cell, by a reference such as `B2`. A range gives its first cell.
fn urls<'a>(sheet: Node, related: &'a Relationships) -> HashMap<String, &'a str> {
    let links = sheet
        .child("hyperlinks")
        .into_iter()
        .flat_map(Node::children);
    links
        .filter_map(|link| {
            let reference = link.attribute("ref")?.split(':').next()?.into();
            Some((reference, related.url(link)?))
        })
        .collect()
}

struct Reader<'a> {
    document: &'a mut Document,
    formats: &'a Formats,
    strings: &'a SharedStrings,
    urls: HashMap<String, &'a str>,
}

impl<'a> Reader<'a> {
    fn table(&mut self, sheet: Node) -> Table {
        let mut table = Table::default();
        for node in sheet
            .child("sheetData")
            .into_iter()
            .flat_map(Node::children)
        {
            let mut row = Row::default();
            let mut column: u32 = 0;
            for cell in node.children_named("c") {
                if self.document.is_full() {
                    break;
                }
                let reference = cell.attribute("r").unwrap_or_default();
                column = column_of(&reference).unwrap_or(column);
                if cell.children().next().is_some() {
                    row.push(column, self.cell(cell, &reference));
                }
                column = column.saturating_add(1);
            }
            table.push(row);
        }
        table
    }

    fn cell(&mut self, cell: Node, reference: &str) -> Text {
        let format = cell.number("s").unwrap_or(0);
        let value = cell.child("v").map(Node::text).unwrap_or_default();
        let shown: Cow<str> = match cell.attribute("t").as_deref() {
            Some("s") => self.strings.get(&value).into(),
            Some("inlineStr") => cell
                .child("is")
                .map(strings::rich_text)
                .unwrap_or_default()
                .into(),
            Some("b") if value == "0" => "FALSE".into(),
            Some("b") if value == "1" => "TRUE".into(),
            Some("str" | "e" | "d") => value,
            _ => self.formats.show(&value, format).map_or(value, Cow::from),
        };
        let formula = cell.child("f").map(Node::text).unwrap_or_default();
        let url = self.urls.get(reference).copied().or(formula_url(&formula));
        let style = Style {
            struck: self.formats.is_struck(format),
            link: url.and_then(|url| self.document.link(url)),
            ..Style::default()
        };
        let mut text = Text::default();
        self.document.write(&mut text, &shown, style);
        text
    }
}

/// The URL of a `HYPERLINK` formula, if it is one whole string.
fn formula_url(formula: &str) -> Option<&str> {
    let (url, rest) = formula.strip_prefix("HYPERLINK(\"")?.split_once('"')?;
    rest.trim_start().starts_with([',', ')']).then_some(url)
}

/// The column, from 0, of a reference such as `AB12`.
fn column_of(reference: &str) -> Option<u32> {
    let mut letters = reference.bytes().take_while(u8::is_ascii_uppercase);
    let number = letters.try_fold(0_u32, |number, letter| {
        number
            .checked_mul(26)?
            .checked_add(u32::from(letter - b'A') + 1)
    });
    number?.checked_sub(1)
}
