//! Reads the texts of cells, which a workbook keeps once for all its sheets.

use crate::document::Script;
use crate::ooxml::relationships::Relationships;
use crate::package::Package;
use crate::xml::Node;

/// Twice what a document takes, since hidden sheets have their texts here too.
const MAX_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct SharedStrings {
    all: String,
    ends: Vec<usize>,
}

impl SharedStrings {
    pub fn read(package: &mut Package, related: &Relationships) -> Self {
        let mut strings = Self::default();
        let tree = related.read_kind(package, "sharedStrings");
        for item in tree
            .iter()
            .flat_map(|tree| tree.root().children_named("si"))
        {
            let text = rich_text(item);
            if strings.all.len() + text.len() > MAX_BYTES {
                let limit = MAX_BYTES >> 20;
                package.fail(format!(
                    "the cells hold over {limit} MiB of text, which was cut"
                ));
                break;
            }
            strings.all.push_str(&text);
            strings.ends.push(strings.all.len());
        }
        strings
    }

    /// The text for a cell's value, which is its index.
    pub fn get(&self, value: &str) -> &str {
        match value.trim().parse::<usize>() {
            Ok(index) if index < self.ends.len() => {
                let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
                &self.all[start..self.ends[index]]
            }
            _ => "",
        }
    }
}

/// Joins the runs of a text, and leaves out its reading aids.
pub fn rich_text(item: Node) -> String {
    let mut all = String::new();
    for node in item.children() {
        let text = match node.name() {
            "t" => node.text(),
            "r" => node.child("t").map(Node::text).unwrap_or_default(),
            _ => continue,
        };
        let alignment = node
            .at(&["rPr", "vertAlign"])
            .and_then(|it| it.attribute("val"));
        let script = match alignment.as_deref() {
            Some("superscript") => Script::Super,
            Some("subscript") => Script::Sub,
            _ => Script::Baseline,
        };
        let text = &text[..text.floor_char_boundary(MAX_BYTES.saturating_sub(all.len()))];
        all.push_str(&script.apply(&unescape(text)));
    }
    all
}

/// Replaces escapes such as `_x000D_`, which stand for what XML cannot hold.
fn unescape(mut text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    while let Some(at) = text.find('_') {
        let (before, rest) = text.split_at(at);
        let digits = rest
            .get(..7)
            .and_then(|it| it.strip_prefix("_x")?.strip_suffix('_'));
        let character = digits.and_then(|it| char::from_u32(u32::from_str_radix(it, 16).ok()?));
        plain.push_str(before);
        plain.push(character.unwrap_or('_'));
        text = &rest[if character.is_some() { 7 } else { 1 }..];
    }
    plain + text
}
