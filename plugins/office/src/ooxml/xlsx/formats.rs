//! Shows numbers and dates as their cells do. A file stores a date as a count of days.

use std::collections::HashMap;

use ssfmt::{DateSystem, FormatOptions};

use super::code::Code;
use crate::xml::{Node, Tree};

/// Several times Excel's limit.
const MAX_CODES: usize = 2_000;
/// Beyond this a number has no exact digits left, and no format is applied.
const MAX_FORMATTED: f64 = 1e15;

#[derive(Default)]
pub struct Formats {
    cells: Vec<CellFormat>,
    codes: HashMap<u32, Code>,
    options: FormatOptions,
}

struct CellFormat {
    code: u32,
    is_struck: bool,
}

impl Formats {
    pub fn read(styles: Option<Tree>, counts_from_1904: bool) -> Self {
        let list = |name| {
            let list = styles.as_ref().and_then(|tree| tree.root().child(name));
            list.into_iter()
                .flat_map(Node::children)
                .filter(|node| !node.name().is_empty())
        };
        let is_struck = |font: Node| {
            font.child("strike")
                .is_some_and(|it| it.flag("val") != Some(false))
        };
        let struck_fonts: Vec<_> = list("fonts").map(is_struck).collect();
        let mut formats = Self::default();
        if counts_from_1904 {
            formats.options.date_system = DateSystem::Date1904;
        }
        for id in 0..=58 {
            formats.define(id, built_in_code(id).unwrap_or_default());
        }
        for node in list("numFmts").take(MAX_CODES) {
            if let Some((id, code)) = node.number("numFmtId").zip(node.attribute("formatCode")) {
                formats.define(id, &code);
            }
        }
        formats.cells.extend(list("cellXfs").map(|node| CellFormat {
            code: node.number("numFmtId").unwrap_or(0),
            is_struck: struck_fonts.get(node.number("fontId").unwrap_or(0)) == Some(&true),
        }));
        formats
    }

    fn define(&mut self, id: u32, code: &str) {
        match Code::parse(code) {
            Some(code) => self.codes.insert(id, code),
            None => self.codes.remove(&id),
        };
    }

    pub fn is_struck(&self, index: usize) -> bool {
        self.cells.get(index).is_some_and(|format| format.is_struck)
    }

    /// Returns `None` if the value is shown as it is stored.
    pub fn show(&self, value: &str, index: usize) -> Option<String> {
        let number = value
            .parse()
            .ok()
            .filter(|it: &f64| it.abs() < MAX_FORMATTED)?;
        let format = self
            .cells
            .get(index)
            .and_then(|cell| self.codes.get(&cell.code));
        let shown = format.and_then(|format| format.show(number, &self.options));
        // Excel stores 17 digits and shows 15, which makes 0.3 of 0.30000000000000004.
        shown.or_else(|| {
            let is_long = value.len() > 15 && number.abs() >= 1.0 / MAX_FORMATTED;
            let rounded: f64 = is_long.then(|| format!("{number:.14e}"))?.parse().ok()?;
            Some(rounded.to_string())
        })
    }
}

/// Some dates follow the reader's locale. For those, ISO 8601 is the form that cannot mislead.
fn built_in_code(id: u32) -> Option<&'static str> {
    match id {
        14 | 27..=31 | 34..=36 | 50..=58 => Some("yyyy-mm-dd"),
        22 => Some("yyyy-mm-dd hh:mm"),
        32 | 33 => Some("h:mm:ss"),
        // The currency is the reader's too.
        5 | 6 | 41 | 42 => Some("#,##0"),
        7 | 8 | 43 | 44 => Some("#,##0.00"),
        _ => ssfmt::format_code_from_id(id),
    }
}
