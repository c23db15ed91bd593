//! Reads a DOCX file as it would be with its tracked changes accepted.

mod body;
mod fields;
mod formatting;
mod lists;
mod symbol;

use std::borrow::Cow;
use std::collections::HashMap;

use self::body::Reader;
use self::lists::Lists;
use super::relationships::Relationships;
use crate::document::Document;
use crate::package::Package;
use crate::styles::Styles;
use crate::xml::{Node, Tree};

pub fn read(package: &mut Package, related: &Relationships, main: Tree, document: &mut Document) {
    let mut styles = Styles::default();
    if let Some(tree) = related.read_kind(package, "styles") {
        styles = formatting::read_styles(tree.root());
        let defaults = tree.root().at(&["docDefaults", "rPrDefault", "rPr"]);
        if let Some(tag) = defaults.and_then(|defaults| value(defaults, "lang")) {
            document.properties.default_language(&tag);
        }
    }
    let numbering = related.read_kind(package, "numbering");
    let mut reader = Reader {
        document,
        related,
        styles,
        lists: numbering
            .map(|tree| Lists::read(tree.root()))
            .unwrap_or_default(),
        fields: Default::default(),
        notes: HashMap::new(),
    };
    reader.document.body = reader.blocks(main.root());
    drop(main);

    let kinds = [
        ("footnotes", "footnoteReference"),
        ("endnotes", "endnoteReference"),
    ];
    let parts = kinds.map(|(kind, mark)| {
        let path = related.path_of_kind(kind)?;
        Some((Relationships::of(package, &path), path, mark))
    });
    for (related, path, mark) in parts.iter().flatten() {
        let Some(tree) = package.optional(path) else {
            continue;
        };
        reader.related = related;
        for note in tree.root().children() {
            let key = note.number("id").map(|id| (mark.to_string(), id));
            if let Some(index) = key.and_then(|key| reader.notes.get(&key).copied()) {
                reader.document.notes[index] = reader.blocks(note);
            }
        }
    }
}

/// The `w:val` of a child, which is how most properties are written.
fn value<'a>(node: Node<'a>, child: &str) -> Option<Cow<'a, str>> {
    node.child(child)?.attribute("val")
}

fn number<T: std::str::FromStr>(node: Node, child: &str) -> Option<T> {
    node.child(child)?.number("val")
}
